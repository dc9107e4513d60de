"""Chapter 14 from end to end: a learner solves it, and their file reads digits on its own."""

import ast
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient

import minitensor as mt
from minitensor.course import folder, parts
from tests.course.answers.your_framework import RIGHT

CHAPTER = folder.shipped_lessons() / "14_your_framework"
DIGITS = Path(mt.datasets.__file__).with_name("mnist_5k.npz")
ALONE = """
import runpy, sys
sys.modules.update(minitensor=None, numba=None)
runpy.run_path("train_digits.py")
"""


@pytest.fixture
def chapter(tmp_path):
    return shutil.copytree(CHAPTER, tmp_path / CHAPTER.name, ignore=shutil.ignore_patterns(".*"))


@pytest.fixture(scope="module")
def ours():
    return runpy.run_path(CHAPTER / "exercises.py")["project"].open(9)


def percent_right(chapter):
    said = subprocess.check_output([sys.executable, "-c", ALONE, DIGITS], cwd=chapter, text=True)
    assert "minitensor was imported: False" in said and said.count("an epoch at") == 5
    return float(re.search(r"right on ([\d.]+)%", said)[1])


def solved(path):
    """The lesson with right answers typed in, and without the slow cells that only time things."""
    notebook = nbformat.read(path, as_version=4)
    notebook.cells = [x for x in notebook.cells if "tags" not in x.metadata]
    for cell in notebook.cells:
        if check := re.search(r"exercises\.(\w+)\.check\(.*", cell.source):
            cell.source = f"{RIGHT[check[1]]}\n\n\n{check[0]}"
    return notebook


def texts(cell):
    return "".join(x.get("text") or x.data["text/plain"] for x in cell.get("outputs", []))


@pytest.mark.slow
def test_a_learner_writes_every_piece_and_reaches_95_percent(chapter):
    for path in sorted(chapter.glob("*.ipynb")):
        notebook = solved(path)
        NotebookClient(notebook, resources={"metadata": {"path": chapter}}).execute()
        for cell in notebook.cells:
            assert "stands in" not in texts(cell)
            if ".check(" in cell.source:
                assert "It is now in myframework.py" in texts(cell), texts(cell)
    assert f"you wrote {len(RIGHT)} of its {len(RIGHT)}" in "".join(map(texts, notebook.cells))
    assert {x.name for x in (chapter / ".solved").iterdir()} == RIGHT.keys()
    written = parts.split((chapter / "myframework.py").read_text("utf-8"), "")
    assert {x.label for x in written} == {"", parts.GIVEN}
    assert percent_right(chapter) >= 95


@pytest.mark.slow
def test_a_learner_who_skips_everything_gets_the_reference_and_95_percent(chapter):
    runpy.run_path(chapter / "exercises.py")["project"].review(9)
    theirs, reference = [
        [ast.dump(x) for x in ast.parse((chapter / name).read_text("utf-8")).body[1:]]
        for name in ["myframework.py", "reference.py"]
    ]
    assert theirs == reference
    assert percent_right(chapter) >= 95


def test_the_reference_is_short_and_needs_numpy_alone():
    text = (CHAPTER / "reference.py").read_text("utf-8")
    imports = {x.names[0]: x.imports for x in parts.split(text, "") if x.imports}
    assert imports == {"math": {"math"}, "np": {"numpy"}, "fuse": {"numba"}}
    assert text.count("\n") < 600


def test_each_exercise_cell_is_the_stub_in_the_file():
    reference = runpy.run_path(CHAPTER / "exercises.py")["project"].reference
    for path in CHAPTER.glob("*.ipynb"):
        for cell in nbformat.read(path, as_version=4).cells:
            if check := re.search(r"exercises\.(\w+)\.check\(", cell.source):
                stub = ast.parse(reference[check[1]].stub()).body[0]
                assert ast.dump(ast.parse(cell.source).body[0]) == ast.dump(stub)


def test_the_given_operators_agree_with_minitensor(ours):
    def formula(x, w, reshape, transpose, mean):
        y = (2 - x) / (w**2 + 1) + 3 / (-x * x - 1)
        return mean(np.eye(2)[::-1] @ transpose(reshape(y, 3, 2)) * np.arange(3.0), -1) ** 2

    arrays = np.linspace(-1, 2, 6).reshape(2, 3), np.array([0.5, -2.0, 3.0])
    tensors, variables = list(map(ours.Tensor, arrays)), list(map(mt.Variable, arrays))
    with ours.Tape() as tape:
        y = formula(*tensors, ours.Tensor.reshape, ours.Tensor.transpose, ours.Tensor.mean)
    with mt.GradientTape() as real:
        z = formula(
            *variables, lambda x, *shape: mt.reshape(x, shape), mt.transpose, mt.reduce_mean
        )
    for got, expected in zip(tape.gradient(y, tensors), real.gradient(z, variables), strict=True):
        np.testing.assert_allclose(got, expected)


def test_a_fused_loop_broadcasts_and_refuses_other_ops(ours):
    x, y = np.arange(6, dtype=np.float32).reshape(2, 3).T, np.array([1, 4], np.float32)
    fused = ours.fuse(lambda x, y: ours.apply(ours.relu, x - y) ** 2 / y, x, y)
    np.testing.assert_allclose(fused(x, y), np.maximum(x - y, 0) ** 2 / y, strict=True)
    with pytest.raises(ValueError, match="reduce_sum"):
        ours.fuse(lambda x: x.sum(0), x)
