"""The map of the course, and the marks that solved exercises leave in a learner's folder."""

import re
import runpy
import shutil
from pathlib import Path

import nbformat
import pytest

import minitensor as mt
from minitensor.course import folder, progress

TOUR = folder.first_lesson()


@pytest.fixture
def home(tmp_path):
    folder.copy_missing(tmp_path)
    return tmp_path


def negative_of(home):
    return runpy.run_path(home / TOUR.with_name("exercises.py"))["negative_of"]


def table(home):
    return mt.course.overview(home)._html(with_progress=True)


def row(home, number):
    rows = [re.findall(r"<td[^>]*>(.*?)</td>", line) for line in table(home).split("<tr>")]
    (found,) = [cells for cells in rows if cells[:1] == [number]]
    return found[1:]


def edit(path, opening, *code):
    path.parent.mkdir(exist_ok=True)
    cells = [nbformat.v4.new_markdown_cell(opening), *map(nbformat.v4.new_code_cell, code)]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), path)


def test_the_map_in_the_index_has_every_lesson(home):
    opening = nbformat.read(home / "index.ipynb", as_version=4).cells[0].source
    links = re.findall(r"\[(.+?)\]\((.+?)\)", opening.partition("## The map")[2])
    assert links == [(x.title, x.path.as_posix()) for x in progress.lessons_in(home)]


def test_a_notebook_saves_the_lessons_and_no_count(home):
    saved = str(mt.course.overview(home)._repr_mimebundle_())
    assert "1_slices.ipynb" in saved
    assert not re.search(r"\d+ of \d+|○|●", saved)


def test_every_lesson_is_listed_after_those_that_it_needs(home):
    lessons = progress.lessons_in(home)
    notebooks = [x for x in folder.lesson_files() if x.suffix == ".ipynb" and x.parent.name]
    assert [lesson.path for lesson in lessons] == notebooks
    numbers = [progress.number_of(path) for path in notebooks]
    for i, lesson in enumerate(lessons):
        assert set(lesson.needs) <= set(numbers[:i]) and bool(lesson.needs) == bool(i), lesson.path


def test_only_a_right_answer_leaves_a_mark_and_it_stays(home):
    exercise = negative_of(home)
    exercise.check(lambda images: None)
    exercise.check(lambda images: 255 - images)
    assert row(home, "0")[-1] == "○○○"
    exercise.check(lambda images: 16 - images)
    exercise.check(lambda images: images)
    assert row(home, "0")[-1] == "●○○"
    assert repr(mt.course.overview(home)).startswith("You have solved 1 of ")


def test_a_check_works_where_no_mark_can_be_left(home):
    (home / TOUR.with_name(".solved")).touch()
    assert negative_of(home).check(lambda images: 16 - images).passed
    assert row(home, "0")[-1] == "○○○"


def test_an_exercise_outside_a_file_leaves_no_mark(tmp_path, monkeypatch):
    def same(x):
        return x

    monkeypatch.chdir(tmp_path)
    exercise = eval("mt.course.exercise(lambda: [(1,)], hints=[])", {"mt": mt})(same)
    assert exercise.check(same).passed
    assert list(tmp_path.iterdir()) == []


def test_a_teachers_lesson_is_listed_and_its_title_stays_text(home):
    opening = "# a | b] <i>\n\n*15 minutes. Read first: [x](../02_indexing/1_slices.ipynb).*"
    edit(home / "99_our_class/2_new one.ipynb", opening, *["exercises.a.check(a)"] * 2)
    link = '<a href="99_our_class/2_new%20one.ipynb">a | b] &lt;i&gt;</a>'
    assert row(home, "99.2") == [link, "15", "2.1", "○"]
    assert "<b>Our class</b>" in table(home)


def test_an_exercise_that_a_teacher_adds_to_a_lesson_is_counted(home):
    notebook = nbformat.read(home / TOUR, as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell("exercises.extra.check(extra)"))
    nbformat.write(notebook, home / TOUR)
    assert row(home, "0")[-1] == "○○○○"


def test_copies_scribbles_and_broken_files_change_nothing(home):
    before = table(home)
    shutil.copy(home / TOUR, home / TOUR.with_name("tour-Copy1.ipynb"))
    edit(home / TOUR.with_name("Untitled.ipynb"), "My notes")
    for i, text in enumerate(["", "[]", "{}", '{"cells": []}']):
        (home / TOUR.with_name(f"broken{i}.ipynb")).write_text(text, encoding="utf-8")
    assert table(home) == before
    edit(home / TOUR, "The opening is gone.")
    assert table(home) == before


def test_a_folder_without_lessons_is_refused(home):
    with pytest.raises(FileNotFoundError, match=r"holds index\.ipynb"):
        mt.course.overview(home / TOUR.parent)


@pytest.mark.parametrize(("path", "number"), [("00_a/b.ipynb", "0"), ("10_a/3_b.ipynb", "10.3")])
def test_numbers(path, number):
    assert progress.number_of(Path(path)) == number
