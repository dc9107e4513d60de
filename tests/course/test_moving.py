"""A lesson that is uploaded alone, and a learner's work that is taken elsewhere."""

import io
import json
import re
import subprocess
import sys
import zipfile

import nbformat
import pytest

import minitensor as mt
from minitensor.course import command, folder, packing, progress

ROOT = folder.shipped_lessons()
SOLVE = """
import minitensor as mt
exercises = mt.course.load("00_tour/exercises.py")
assert exercises is mt.course.load("00_tour/exercises.py")
assert exercises.negative_of.check(lambda images: 16 - images)
"""


def run(program, place):
    subprocess.run([sys.executable, "-c", program], cwd=place, check=True)


def test_no_lesson_counts_on_a_file_beside_it():
    for lesson in progress.lessons_in(ROOT):
        cells = nbformat.read(ROOT / lesson.path, as_version=4).cells
        code = "\n".join(cell.source for cell in cells if cell.cell_type == "code")
        assert f'course.load("{lesson.path.parent}/exercises.py")' in code
        for file in (ROOT / lesson.path.parent).glob("*.*"):
            beside = rf"^(import|from) {file.stem}\b|Path\(\"{file.name}\"\)"
            assert not re.search(beside, code, re.M), lesson.path


def test_a_lone_notebook_gets_its_chapter_and_keeps_its_progress(tmp_path):
    run(SOLVE, tmp_path)
    chapter = tmp_path / folder.DEFAULT_NAME / "00_tour"
    assert (chapter / ".solved/negative_of").exists()
    with (chapter / "exercises.py").open("a", encoding="utf-8") as file:
        file.write("mine = 1")
    run(f"{SOLVE}exercises.mine", tmp_path)
    project = "mt.course.load('14_your_framework/exercises.py').project"
    run(f"import minitensor as mt; {project}.open(1)", tmp_path)
    assert (chapter.with_name("14_your_framework") / "myframework.py").exists()


def test_the_file_beside_a_notebook_wins_unless_it_is_another_chapters(tmp_path):
    folder.copy_missing(tmp_path)
    run(SOLVE, tmp_path / "03_shapes")
    assert (tmp_path / "00_tour/.solved/negative_of").exists()
    run(SOLVE, (tmp_path / "00_tour").rename(tmp_path / "第一周"))
    assert not (tmp_path / "00_tour").exists() and not list(tmp_path.rglob(folder.DEFAULT_NAME))


def test_a_lone_notebook_works_where_nothing_can_be_written(tmp_path, monkeypatch):
    (tmp_path / folder.DEFAULT_NAME).touch()
    monkeypatch.chdir(tmp_path)
    assert (
        mt.course.chapters._home_of(folder.first_lesson().with_name("exercises.py")).parent == ROOT
    )


def test_a_file_that_the_course_lacks_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(FileNotFoundError, match="99_new"):
        mt.course.load("99_new/exercises.py")
    assert list(tmp_path.iterdir()) == []


def test_packed_work_goes_on_elsewhere(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    folder.copy_missing(home := tmp_path / "browser")
    run(SOLVE, home / "00_tour")
    tour = nbformat.read(home / folder.first_lesson(), as_version=4)
    tour.metadata.kernelspec.name, tour.cells[0].source = "python", "我的笔记"
    nbformat.write(tour, home / folder.first_lesson())
    (home / "broken.ipynb").write_bytes(b"\xff")
    logits = home / "15_gpt2/reference.json"  # as JupyterLite gives it
    logits.write_text(json.dumps(json.loads(logits.read_text("utf-8"))), "utf-8")
    (home / folder.OWN_FILES).rename(receipts := tmp_path / "receipts")
    zipfile.ZipFile(io.BytesIO(packing.pack(home))).extractall(tmp_path)
    command.main(["learn", str(course := tmp_path / folder.DEFAULT_NAME), "--no-launch"])
    said = capsys.readouterr().out
    assert "solved 1 of" in said and "They are up to date" in said and "Added" not in said
    tour = json.loads((course / folder.first_lesson()).read_text("utf-8"))
    assert tour["metadata"]["kernelspec"]["name"] == "python3" and "我的笔记" in str(tour)
    received = {x.name for x in course.glob(f"{folder.OWN_FILES}/received/*")}
    assert received == {x.name for x in receipts.glob("received/*")} != set()
    assert (course / "broken.ipynb").read_bytes() == b"\xff"


def test_too_much_is_not_packed(tmp_path):
    with (tmp_path / "large").open("wb") as file:
        file.truncate(packing.MEGABYTES * 10**6 + 1)
    with pytest.raises(ValueError, match="over 200 MB"):
        packing.pack(tmp_path)
