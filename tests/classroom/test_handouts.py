"""`minitensor handout`: questions on one page, answers on another, and nothing about a screen."""

import base64
import html
import re

import nbformat
import pytest

from minitensor.course import folder, progress
from minitensor.course.classroom import choosing, handouts
from tests.classroom.students import minitensor, write_own_lesson

ROOT = folder.shipped_lessons()


def words_of(page):
    """All that a reader sees, in the pictures too."""
    text = page.read_text("utf-8")
    pictures = [base64.b64decode(x).decode() for x in re.findall(r"svg\+xml;base64,([^\"]+)", text)]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", " ".join([text, *pictures]))).split())


@pytest.mark.parametrize("lesson", progress.lessons_in(ROOT), ids=lambda x: str(x.path))
def test_every_lesson_prints_with_its_answers_apart(lesson, tmp_path):
    pages = handouts.write(ROOT / lesson.path, tmp_path)
    questions, answers = map(words_of, pages)
    for page in questions, answers:
        assert not re.findall(
            r"not started|Point at|Click on|Check your prediction|\*\*[A-Z]", page
        )
    numbers = re.findall(r"Question (\d+)", questions)
    assert (
        numbers == re.findall(r"Question (\d+)", answers) == [*map(str, range(1, len(numbers) + 1))]
    )
    text = "\n".join(cell.source for cell in choosing.read_notebook(ROOT / lesson.path).cells)
    assert len(numbers) == text.count("<details>") + len(lesson.exercises)
    for name in lesson.exercises:
        solution = " ".join(choosing.exercise_named(name, ROOT / lesson.path)._source().split())
        assert solution in answers and solution not in questions
    assert not re.search(r"<m\w+[^>]*>\\[a-z]", pages[0].read_text("utf-8"))  # LaTeX left undrawn


def test_a_predicted_output_is_among_the_answers(tmp_path):
    minitensor("handout", "tour", "--to", tmp_path)
    questions, answers = (words_of(tmp_path / f"00_tour{x}.html") for x in ("", "_answers"))
    assert "mt.Tensor(-6.0" in answers and "mt.Tensor(-6.0" not in questions
    assert "It is a 6." in answers and "It is a 6." not in questions
    assert "after step 6" in questions and "<math" in (tmp_path / "00_tour.html").read_text("utf-8")


def test_what_a_teacher_has_solved_is_not_among_the_questions(tmp_path):
    questions = words_of(handouts.write(write_own_lesson(tmp_path), tmp_path)[0])
    assert "One each." in questions and "reduce_mean" not in questions


def test_a_lesson_without_outputs_is_run_and_its_text_stays_text(tmp_path):
    lesson = write_own_lesson(tmp_path)
    notebook = nbformat.read(lesson, as_version=4)
    notebook.cells[2:] = [nbformat.v4.new_code_cell("print('<b>' + 'old' * 2)"), notebook.cells[3]]
    notebook.cells[0].source = "# a </title> b\n\n![rain](data/rain.csv) $\\frac{1}{$ $\\text{<i>}$"
    nbformat.write(notebook, lesson)
    page = handouts.write(lesson, tmp_path)[0].read_text("utf-8")
    assert "&lt;b&gt;oldold" in page and "<title>a &lt;/title&gt; b</title>" in page
    assert "base64,MSwy" in page and "<i>" not in page


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("A sum. **Point at an element**, and `a.b` lights\nup. Rows add.", "A sum. Rows add."),
        ("**Point at a share.** Each is small.", "**Look at a share.** Each is small."),
        ("Run the cell, and click on it.\nSee?", "See?"),
        ("Put a click into it. The marks\npoint at two sizes.", None),
        ("```\nClick on it.\n```", None),
    ],
)
def test_only_sentences_that_ask_for_the_mouse_are_left_out(text, left):
    assert handouts.without_invitations(text) == (left or text)
