"""What was written against a release keeps working: programs, and a learner's lessons."""

from pathlib import Path

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient

from tests import processes
from tests.released import interface
from tests.released.folders import unpack_version_1

HERE = Path(__file__).parent


def split(words):
    by_position, _, keywords = words.partition("*")
    return by_position.split(), keywords.split()


def test_every_released_name_takes_the_calls_that_it_took():
    now = dict(interface.public_things())
    for line in (HERE / "interface_1.txt").read_text("utf-8").splitlines():
        path, _, words = line.partition(" ")
        assert path in now
        if words:
            (old, old_keywords), (new, keywords) = map(
                split, [words, interface.parameters(now[path])]
            )
            names = [[word.rstrip("=") for word in part] for part in (old, new, new + keywords)]
            assert names[1][: len(old)] == names[0], path
            assert {word.rstrip("=") for word in old_keywords} <= set(names[2]), path
            assert {word for word in new + keywords if "=" not in word} <= {*old, *old_keywords}, (
                path
            )


def test_an_op_that_is_written_as_the_first_manual_said():
    from minitensor.autodiff.checker import check_gradients
    from minitensor.core.dispatch import apply
    from minitensor.ops.conversion import as_tensor
    from minitensor.ops.elementwise import Unary

    class Cube(Unary):
        def forward(self, x):
            return x**3

        def backward(self, upstream, out, x):
            return upstream * 3 * x * x

    check_gradients(lambda x: apply(Cube(), as_tensor(x)), [np.array([0.5, -2.0])], order=2)
    assert apply(Cube(), as_tensor(2.0), name=None).numpy() == 8


def test_old_names_are_loaded_only_when_one_is_asked_for():
    program = """
import sys, minitensor as mt
mt.keras, mt.viz, mt.compat, mt.course, mt.extend
print("minitensor._old_names" in sys.modules)
print(mt.ops.arithmetic.Mul.__name__, "minitensor._old_names" in sys.modules)
"""
    assert processes.run(program) == "False\nMul True\n"


@pytest.fixture(scope="module")
def old_course(tmp_path_factory):
    return unpack_version_1(tmp_path_factory.mktemp("version_1"))


@pytest.mark.apart
@pytest.mark.parametrize("chapter", range(14))
@pytest.mark.slow
def test_an_unchanged_chapter_runs_and_takes_its_own_solutions(old_course, chapter):
    (folder,) = old_course.glob(f"{chapter:02}_*")
    for path in sorted(folder.glob("*.ipynb")):
        notebook = nbformat.read(path, as_version=4)
        solve = nbformat.v4.new_code_cell(SOLVE_ALL)
        notebook.cells += [solve] * (path == min(folder.glob("*.ipynb")))
        NotebookClient(notebook, resources={"metadata": {"path": folder}}).execute()
    assert len(list((folder / ".solved").iterdir())) >= 3


SOLVE_ALL = """
for task in vars(exercises).values():
    if isinstance(task, __import__("minitensor").course.Exercise):
        assert (report := task.check(task._solution)).passed, report
"""
