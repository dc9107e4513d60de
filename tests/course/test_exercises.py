"""Every exercise of the course, with its solution, its untouched cell and its usual mistakes."""

import ast
import functools
import gc
import importlib.util
import sys
import warnings

import nbformat
import pytest

from minitensor.course import Exercise, folder
from tests.course.answers import marks

ROOT = folder.shipped_lessons()
CHAPTERS = sorted(path.parent.name for path in ROOT.glob("*/exercises.py"))


@pytest.fixture(autouse=True, scope="module")
def _small_heap():
    """Some exercises collect garbage often. Spare them the objects that other tests have left."""
    gc.collect()
    gc.freeze()
    yield
    gc.unfreeze()


@pytest.fixture(params=CHAPTERS)
def chapter(request):
    return ROOT / request.param


@functools.cache
def exercises_of(chapter):
    spec = importlib.util.spec_from_file_location(chapter.name, chapter / "exercises.py")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return {name: value for name, value in vars(module).items() if isinstance(value, Exercise)}


def exercise_cells(path):
    cells = nbformat.read(path, as_version=4).cells
    return [cell for cell in cells if cell.cell_type == "code" and ".check(" in cell.source]


def test_each_solution_passes_on_several_inputs(chapter):
    for name, exercise in exercises_of(chapter).items():
        report = exercise._judge(exercise._solution)
        assert report.passed, report
        assert len(exercise._cases()) >= 2 and exercise._hints, name


@pytest.mark.slow
def test_each_mistake_gets_its_own_message(chapter):
    for name, exercise in exercises_of(chapter).items():
        messages = [message for message, _ in exercise._mistakes]
        assert len(set(messages)) == len(messages) > 0, name
        with warnings.catch_warnings(action="ignore"):
            reports = [exercise._judge(wrong) for _, wrong in exercise._mistakes]
        assert [report._message for report in reports] == messages


@pytest.mark.slow
def test_other_answers_get_true_verdicts(chapter):
    module = importlib.import_module(f"tests.course.answers.{chapter.name.partition('_')[2]}")
    answers, exercises = marks.BY_MODULE[module.__name__], exercises_of(chapter)
    assert {name for name, *_ in answers} == set(exercises)
    untrue = []
    for name, answer, passes, words in answers:
        with warnings.catch_warnings(action="ignore"):
            report = exercises[name]._judge(answer)
        if report.passed != passes or words not in repr(report):
            untrue.append((answer.__name__, report))
    assert untrue == []


def test_each_exercise_is_in_one_cell_that_is_untouched(chapter):
    used = []
    for path in chapter.glob("*.ipynb"):
        cells = exercise_cells(path)
        assert len(cells) >= 3, path
        for cell in cells:
            # nbval shows that running the cell still gives this saved output.
            name, _, verdict = cell.outputs[-1].data["text/plain"].partition(": ")
            assert verdict.startswith("not started"), (path, name)
            used.append(name)
    assert sorted(used) == sorted(exercises_of(chapter))


def test_a_shown_solution_works_when_it_is_pasted_into_its_lesson(chapter):
    """It may use only the names that the notebook has, and none that `exercises.py` alone has."""
    exercises = exercises_of(chapter)
    for path in chapter.glob("*.ipynb"):
        cells = nbformat.read(path, as_version=4).cells
        defined = set()
        for cell in [cell for cell in cells if cell.cell_type == "code"]:
            defined |= names_defined_in(cell.source)
            if ".check(" in cell.source:
                name = cell.outputs[-1].data["text/plain"].partition(":")[0]
                source = exercises[name]._source()
                loaded = {x.id for x in ast.walk(ast.parse(source)) if isinstance(x, ast.Name)}
                assert loaded - names_defined_in(source) - defined - set(__builtins__) == set(), (
                    name
                )


def names_defined_in(source):
    tree = compile(source, "cell", "exec", ast.PyCF_ONLY_AST | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(node, ast.FunctionDef | ast.ClassDef | ast.alias | ast.ExceptHandler):
            names.add(getattr(node, "asname", None) or node.name)
        elif isinstance(node, ast.arg):
            names.add(node.arg)
    return names
