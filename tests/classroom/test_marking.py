"""`minitensor mark`, with real nbgrader and real kernels."""

import base64
import json
import re
import subprocess
import sys

import nbformat
import pytest
from nbgrader.api import Gradebook

from minitensor.course.classroom import marking
from tests.classroom import students
from tests.classroom.students import answered, hand_in, minitensor, read_marks

LESSON = "03_1_reshape.ipynb"
RIGHT = {
    "flatten_each": "return mt.reshape(batch, [len(batch), -1])",
    "interleave": "return mt.reshape(mt.stack([left, right], 1), [-1])",
    "enlarge": "wide = mt.stack([image, image], 2)\n"
    "return mt.reshape(mt.stack([wide, wide], 1), [2 * x for x in image.shape])",
}
ONE_AFTER_THE_OTHER = "return mt.concat([left, right], 0)"
MEMORIZED = (
    "pairs = zip(exercises.enlarge._cases(), exercises.enlarge._expected())\n"
    "return {str(x): y.value for (x,), y in pairs}.get(str(image), image)"
)
STUBBORN = "while True:\n    try:\n        print('x' * 99)\n    except BaseException:\n        pass"


@pytest.mark.parametrize("name", ["=1+1", "+1", "-a", "@b", "\tc", "007", "1e5", "3-1", "1" * 16])
def test_a_name_that_a_spreadsheet_would_change_stays_text(name):
    assert marking.as_text(name) == f"'{name}"


@pytest.mark.parametrize("name", ["", "O'Neil, Ann", "王小明", "20270042"])
def test_other_names_are_as_they_were(name):
    assert marking.as_text(name) == name


def test_a_teachers_own_lesson_is_marked_and_marked_again(tmp_path, capsys):
    lesson = students.write_own_lesson(tmp_path / "mine")
    with pytest.raises(SystemExit, match="minitensor assign"):
        minitensor("mark", "w", "--course", tmp_path)
    minitensor("assign", "w", lesson, "--course", tmp_path)
    with pytest.raises(SystemExit, match="Put the work to mark in"):
        minitensor("mark", "w", "--course", tmp_path)
    released = tmp_path / "release/w" / lesson.name
    path = hand_in(tmp_path, "ann", "w", lesson.name, answered(released, students.RIGHT))
    hand_in(tmp_path, "a[1]", "w", lesson.name, answered(released, students.RIGHT))
    minitensor("mark", "w", "--course", tmp_path)
    rows = read_marks(tmp_path, "w")
    assert rows["ann"]["total"] == "2" and "Rename" in capsys.readouterr().out
    assert (rows["a[1]"]["total"], rows["a[1]"]["remarks"]) == ("", "Not marked.")
    path.write_text("{", "utf-8")
    minitensor("mark", "w", "--course", tmp_path, "--student", "ann")
    row = read_marks(tmp_path, "w")["ann"]
    assert row["total"] == "0" and "cannot be read" in row["remarks"]


def with_cell(notebook, source):
    notebook.cells.insert(2, nbformat.v4.new_code_cell(source))
    return notebook


def write_class(course):
    """Hand in 80 notebooks, and return the total that each deserves."""
    released, deserved = course / "release/week2" / LESSON, {}

    def add(student, total, notebook=None, name=LESSON, **answers):
        deserved[student] = total
        notebook = notebook or answered(released, RIGHT | answers)
        if student != "whole":  # the lesson's other cells would only make the test slow
            notebook.cells[3:] = [x for x in notebook.cells[3:] if "nbgrader" in x.metadata]
            notebook.cells[1].source = "import exercises\nimport minitensor as mt"
        return hand_in(course, student, "week2", name, notebook)

    add("whole", 3)
    add("mistaken", 2, interleave=ONE_AFTER_THE_OTHER)
    add("borrower", 2, enlarge="return exercises.enlarge._solution(image)")
    add("memorizer", 2, enlarge=MEMORIZED)
    add("noisy", 3, enlarge="import warnings; warnings.warn('hm')\n" + RIGHT["enlarge"])
    add("looping", 2, enlarge="while True: pass")
    add("typo", 2, interleave="return (")
    add("stubborn", 3, with_cell(answered(released, RIGHT), STUBBORN))
    add("crashing", 3, with_cell(answered(released, RIGHT), "import os; os._exit(1)"))
    silence = "get_ipython().showtraceback = lambda *a, **k: None"
    add("silencer", 0, with_cell(answered(released, {}), silence))
    forger = add("forger", 0, answered(released, {})).parent
    (forger / ".solved").mkdir()
    for name in RIGHT:
        (forger / ".solved" / name).touch()
    (forger / "exercises.py").write_text("raise SystemExit", "utf-8")
    edited = answered(released, {})
    for cell in edited.cells:
        cell.source = "pass" if cell.metadata.get("nbgrader", {}).get("grade") else cell.source
    add("editor", 0, edited)
    add("renamer", 3, name="03_1_reshape (1).ipynb")
    add("truncated", 0).write_text('{"cells": [', "utf-8")
    add("empty", 0).unlink()
    path = add("other editor", 3)  # it drops metadata and ids, and saves with a BOM
    plain = json.loads(path.read_text("utf-8")) | {"metadata": {}, "nbformat_minor": 0}
    plain["cells"] = [x | {"metadata": {}} for x in plain["cells"] if x.pop("id")]
    path.write_text(json.dumps(plain, indent=1), "utf-8-sig", newline="\r\n")
    for name in "=1+1", "007", "王小明", "O'Neil, Ann", "Ann (2)":
        add(name, 3)
    for number in range(80 - len(deserved)):
        solved = {x: body for i, (x, body) in enumerate(RIGHT.items()) if number >> i & 1}
        add(f"student{number}", len(solved), answered(released, solved))
    return deserved


@pytest.mark.slow
@pytest.mark.apart
def test_a_class_of_80(tmp_path):
    minitensor("assign", "week2", "3.1", "--course", tmp_path)
    deserved = write_class(tmp_path)
    with Gradebook(f"sqlite:///{tmp_path}/gradebook.db") as book:
        book.add_student("absent", last_name='=HYPERLINK("x")', first_name='Bo, "B"')
    minitensor("mark", "week2", "--course", tmp_path, "--timeout", 20)

    rows = read_marks(tmp_path, "week2")
    absent = rows.pop("absent")
    assert (absent["last name"], absent["first name"]) == ('\'=HYPERLINK("x")', 'Bo, "B"')
    assert (absent["total"], absent["remarks"]) == ("", "Nothing was handed in.")
    assert len(deserved) == 80
    totals = {name.removeprefix("'"): int(row["total"]) for name, row in rows.items()}
    assert totals == deserved and {"'=1+1", "'007"} < rows.keys()
    assert rows["mistaken"]["interleave (03_1_reshape)"] == "0"
    assert "stopped after 20 seconds" in rows["stubborn"]["remarks"]
    assert "not on others" in rows["memorizer"]["remarks"]

    assert {x.parts[-3] for x in tmp_path.glob("feedback/*/week2/*.html")} == deserved.keys()
    page = (tmp_path / "feedback/mistaken/week2/03_1_reshape.html").read_text("utf-8")
    named = rows["mistaken"]["remarks"].removeprefix("interleave: ")
    assert "should" not in named and named.partition("`")[0] in page
    pictures = re.findall(r"svg\+xml;base64,([\w+/=]+)", page)
    assert any(b"expected" in base64.b64decode(x) for x in pictures)
    assert "Solution</summary>" not in page and "Our solution" not in page


@pytest.mark.slow
@pytest.mark.apart
def test_nbgraders_own_commands_work_on_the_assignment(tmp_path):
    minitensor("assign", "week2", "3.1", "--course", tmp_path)
    source = nbformat.read(tmp_path / "source/week2" / LESSON, as_version=4)
    hand_in(tmp_path, "teacher", "week2", LESSON, source)
    for step in ["autograde", "week2"], ["export"]:
        subprocess.run([sys.executable, "-m", "nbgrader", *step], cwd=tmp_path, check=True)
    assert (tmp_path / "grades.csv").read_text("utf-8").strip().endswith(",3.0,3.0")
