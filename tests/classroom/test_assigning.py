"""`minitensor assign`: what a student gets, and what a student does not."""

import ast
import runpy
import warnings

import nbformat
import numpy as np
import pytest

import minitensor as mt
from minitensor.course import folder, progress
from minitensor.course.classroom import choosing, further, grading, results, sealing
from minitensor.course.comparing import compare
from tests.classroom.students import minitensor, write_own_lesson
from tests.course.answers import marks
from tests.course.test_exercises import CHAPTERS, _small_heap  # noqa: F401

ROOT = folder.shipped_lessons()


def text_of(home):
    return "\n".join(x.read_text("utf-8") for x in sorted(home.rglob("*.*")) if x.suffix != ".pyc")


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    home = tmp_path_factory.mktemp("a teacher")
    minitensor("assign", "week 1", write_own_lesson(home / "mine"), "--course", home)
    return home


def test_a_teachers_own_lesson_loses_every_solution_and_keeps_its_data(own):
    release = own / "release/week 1"
    files = {x.relative_to(release).as_posix() for x in release.rglob("*.*") if x.suffix != ".pyc"}
    assert files == {"平均 means.ipynb", "exercises.py", "data/rain.csv"}
    for trace in "reduce_mean", "the_answer", "secret", "axis 0", "[::-1]", "HIDDEN", "b.ipynb":
        assert trace not in text_of(release)
    assert "One each." in text_of(release) and "Slice it." in text_of(release)


def test_a_students_copy_checks_answers_and_names_mistakes(own):
    exercise = runpy.run_path(own / "release/week 1/exercises.py")["column_means"]
    assert exercise.check(lambda table: mt.reduce_sum(table, 0) / len(table))
    wrong = exercise.check(lambda table: mt.reduce_mean(table, -1))
    assert "means of the rows" in repr(wrong) and "<img" in wrong._repr_html_()
    assert "Hint 1" in wrong._repr_html_() and "Solution" not in wrong._repr_html_()
    assert "without a loop" in repr(exercise.check(lambda table: sum(table) / len(table)))
    assert not exercise.check(lambda table: exercise._solution(table))


@pytest.mark.parametrize("name", ["column_means", "backward"])
def test_a_table_of_the_results_in_a_students_copy_earns_nothing(own, name):
    theirs = runpy.run_path(own / "release/week 1/exercises.py")[name]
    pairs = zip(theirs._cases(), theirs._expected(), strict=True)
    table = {str(*case): outcome.value for case, outcome in pairs}
    assert theirs.check(lambda x: table[str(x)])
    ours = choosing.exercises_in(own / "marking/week 1/exercises/exercises.py")[name]
    assert not grading.judge(ours, lambda x: table[str(x)])
    assert not grading.judge(ours, lambda x: ours._solution(x))


def test_an_author_may_give_the_further_inputs():
    @mt.course.exercise(lambda: [(1,), (2,)], hints=[], further=lambda: [(10,)])
    def double(x):
        return 2 * x

    assert further.shown_count(double) == 2
    assert grading.judge(double, lambda x: x + x)
    assert "not on others" in repr(grading.judge(double, lambda x: 2**x))


def test_lessons_of_two_chapters_keep_their_own_checks(tmp_path):
    minitensor("assign", "mixed", "tour", "3.1", "03.2", "--course", tmp_path)
    release = tmp_path / "release/mixed"
    names = ["00_tour.ipynb", "03_1_reshape.ipynb", "03_2_transpose.ipynb"]
    assert sorted(x.name for x in release.iterdir()) == [*names, "exercises_1.py", "exercises_2.py"]
    assert "import exercises_2 as exercises" in (release / names[2]).read_text("utf-8")
    assert "course.load" not in text_of(release) and "def discs" not in text_of(release)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["a", "99"], "no lesson 99"),
        (["a", "3.1", "nothing.ipynb"], "no lesson nothing"),
        (["../a", "3.1"], "Name the assignment"),
        (["a", "3.1", "14.2"], "cannot be homework"),
        (["a", ROOT / "glossary.ipynb"], "have one at least"),
        (["a", ROOT / "00_tour/exercises.py"], "cannot be read as a notebook"),
    ],
)
def test_bad_input_is_refused_and_leaves_nothing(tmp_path, arguments, words):
    with pytest.raises(SystemExit, match=words):
        minitensor("assign", *arguments, "--course", tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_an_assignment_is_never_overwritten(own):
    before = text_of(own / "source")
    with pytest.raises(SystemExit, match="Choose another name"):
        minitensor("assign", "week 1", "3.1", "--course", own)
    assert text_of(own / "source") == before


def test_inputs_that_need_a_solution_are_refused(tmp_path):
    (file := tmp_path / "exercises.py").write_text(
        "from minitensor.course import exercise\n"
        "@exercise(lambda: [(1,), (2,)], hints=[])\ndef a(x): return x + 1\n"
        "@exercise(lambda: [(a._solution(1),), (5,)], hints=[])\ndef b(a): return -a\n",
        "utf-8",
    )
    with pytest.raises(choosing.Problem, match="use `a`"):
        sealing.students_file(file, ["b"])


def test_results_are_kept_with_their_kinds():
    values = [
        *(mt.ones([2, 0], x) for x in (mt.uint8, mt.float16, mt.complex64, mt.bool)),
        mt.constant([[b"\xff\x00", b""]]),
        mt.constant("茶"),
        mt.Variable([np.nan, np.inf]),
        mt.ragged.constant([[[1], []], []]),
        {"a fact": (1, 2.5, None, True, b"b", "s", 1j), (1, 2): [np.float32(0.1), np.eye(2)]},
        {mt.int8},
        mt.TensorShape([2, None]),
    ]
    for value in values:
        assert compare(results.loads(results.dumps(value)), value, "it", 0) is None
    assert isinstance(results.loads(results.dumps(values[6])), mt.Variable)


@pytest.mark.slow
@pytest.mark.apart
@pytest.mark.parametrize("chapter", [x for x in CHAPTERS if x != "14_your_framework"])
def test_every_chapter_can_be_homework(chapter, tmp_path):
    """No solution gets out, and no right answer loses its mark on the further inputs."""
    minitensor("assign", "all", chapter[:2], "--course", tmp_path)
    release, ours = tmp_path / "release/all", choosing.exercises_in(ROOT / chapter / "exercises.py")
    theirs = choosing.exercises_in(release / "exercises.py")
    assert theirs.keys() == ours.keys()
    checks = (release / "exercises.py").read_text("utf-8")
    blanks = {}
    for path in release.glob("*.ipynb"):
        for cell in nbformat.read(path, as_version=4).cells:
            assert not cell.get("outputs")
            blanks |= dict.fromkeys(progress.CHECK.findall(cell.source), cell.source)
    __import__(f"tests.course.answers.{chapter.partition('_')[2]}")
    answers = marks.BY_MODULE[f"tests.course.answers.{chapter.partition('_')[2]}"]
    with warnings.catch_warnings(action="ignore"):
        for name, exercise in ours.items():
            body = ast.parse(exercise._source()).body[0].body
            lines = " ".join(" ".join(map(ast.unparse, body)).split())
            assert lines not in " ".join(checks.split()), name
            assert "\n    ...\n" in blanks[name] and theirs[name]._judge(exercise._solution), name
        for name, answer, is_right, _ in answers:
            if is_right and (cases := further.further_cases(ours[name]))():
                on_further = further.with_cases(ours[name], cases)
                on_further._without = ()
                assert on_further._judge(answer), answer.__name__
