"""A teacher's folder, and notebooks as students hand them in."""

import csv
import re

import nbformat

from minitensor.course import command

OWN_EXERCISES = """
import minitensor as mt
from minitensor.course import exercise
from secret import the_answer


def tables():
    return [(mt.constant([[1.0, 2.0], [3.0, 8.0]]),), (mt.reshape(mt.range(12.0), [3, 4]),)]


@exercise(tables, hints=["`axis` names the axis that goes away."], without=["loops"])
def column_means(table):
    return the_answer(table)  # the mean over axis 0


@column_means.mistake("Those are the means of the rows.")
def _(table):
    return mt.reduce_mean(table, axis=1)


@mt.course.exercise(
    lambda: [("ab",), ("",), ("茶水",)], hints=["Try `word[::-1]`.", "Slice it."]
)
def backward(word):
    return word[::-1]
"""
RIGHT = {"column_means": "return mt.reduce_mean(table, 0)", "backward": "return word[::-1]"}


def minitensor(*arguments):
    command.main(list(map(str, arguments)))


def write_own_lesson(home):
    """The teacher has solved the first exercise, and saved the lesson with its outputs."""
    (home / "data").mkdir(parents=True)
    (home / "exercises.py").write_text(OWN_EXERCISES, "utf-8")
    secret = "import minitensor as mt\ndef the_answer(x): return mt.reduce_mean(x, axis=0)"
    (home / "secret.py").write_text(secret, "utf-8")
    (home / "data/rain.csv").write_text("1,2", "utf-8")
    (home / "salaries.csv").write_text("3,4", "utf-8")
    cells = [
        "import exercises\nimport minitensor as mt\nprint(open('data/rain.csv').read())",
        'def column_means(table):\n    """One each."""\n    return mt.reduce_mean(table, axis=0)\n'
        "\n\nexercises.column_means.check(column_means)",
        "def backward(word):\n    ...\n\n\nexercises.backward.check(backward)",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    notebook.cells[1].outputs = [nbformat.v4.new_output("stream", text="mt.reduce_mean(table)")]
    notebook.cells.insert(0, nbformat.v4.new_markdown_cell("# 平均\n\nSee [this](../a/b.ipynb)."))
    nbformat.write(notebook, home / "平均 means.ipynb")
    return home / "平均 means.ipynb"


def answered(released, answers):
    """The released notebook, with some blanks filled in."""
    notebook = nbformat.read(released, as_version=4)
    for cell in notebook.cells:
        if (name := cell.metadata.get("nbgrader", {}).get("grade_id")) in answers:
            body = answers[name].replace("\n", "\n    ")
            cell.source, count = re.subn(r"(?m)(?<=^    )\.\.\.$", lambda _, x=body: x, cell.source)
            assert count == 1
    return notebook


def hand_in(course, student, assignment, name, notebook):
    path = course / "submitted" / student / assignment / name
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(notebook, path)
    return path


def read_marks(course, assignment):
    with (course / "marks" / f"{assignment}.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row["student"]: row for row in csv.DictReader(file)}
