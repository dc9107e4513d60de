"""A lesson's cell that keeps to TensorFlow's names works there too. `portable.py` has the rule."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec

import nbformat
import pytest

from minitensor.course import folder
from tests.lab import CHECKOUT, write_notebook

ROOT = folder.shipped_lessons()
LESSONS = [x for x in folder.lesson_files() if x.suffix == ".ipynb" and x.parent.name]
# The rule's own test: cells, each with what must become of it.
SAMPLE = {
    "import minitensor as mt\nfrom minitensor import keras, viz": "left out",
    "x = mt.constant([1.0, 2.0])\nassert 'tensorflow' in type(x).__module__": "ran",
    "keras.losses.SparseCategoricalCrossentropy()([0], [[9.0, 2.0]])": "failed",
    "viz.tensor(x)\nx + mt.constant([1, 2])": "failed",
    "[x].shape": "failed",
    "never_made + x": "failed",
    "y = mt.tensor([1])": "left out",
    "def twice():\n    return 2 * y": "left out",
    "twice()": "left out",
    "y = x + 1\ny * 2": "ran",
    "mt.function(lambda t: t.square())(y)": "left out",
    "kept = []\nkept.append(mt.scalar(1))": "left out",
    "kept[0]": "left out",
    "import huggingface_hub": "left out",
    "import subprocess, sys\nsubprocess.run([sys.executable, '-V'])": "left out",
    "z = x + 0\nwhile True:\n    z += 1": "left out",
    "x * 2": "ran",
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """All in one process, which is not this one, since lessons change global settings."""
    if not (os.environ.get("MINITENSOR_REQUIRE_TENSORFLOW") or find_spec("tensorflow")):
        pytest.skip("needs `uv run --group tensorflow pytest`")
    place = tmp_path_factory.mktemp("portable")
    write_notebook(place / "sample.ipynb", SAMPLE)
    paths = [place / "sample.ipynb", *[ROOT / file for file in LESSONS]]
    command = [sys.executable, "-m", "tests.course.portable", place / "results.json", *paths]
    subprocess.run(command, cwd=CHECKOUT, check=True, timeout=900)
    written = json.loads((place / "results.json").read_text("utf-8"))
    return dict(zip(["sample", *LESSONS], written.values(), strict=True))


def verdict(result):
    if result["error"]:
        return "failed"
    return "left out" if result["left out"] else "ran" if result["ran"] else "plain Python"


def cells_of(file):
    return [x for x in nbformat.read(ROOT / file, as_version=4).cells if x.cell_type == "code"]


@pytest.mark.slow
def test_the_rule_tells_a_failure_from_what_is_not_portable(results):
    assert dict(zip(SAMPLE, map(verdict, results["sample"].values()), strict=True)) == SAMPLE


@pytest.mark.parametrize("file", LESSONS, ids=str)
@pytest.mark.slow
def test_a_portable_cell_fails_on_tensorflow_just_if_it_fails_here(results, file):
    surprises = {}
    for cell in cells_of(file):
        result = results[file][cell.id]
        fails_here = any(output.output_type == "error" for output in cell.outputs)
        if verdict(result) == ("ran" if fails_here else "failed"):
            surprises[cell.id] = result["error"] or "It raises nothing."
    assert surprises == {}


@pytest.mark.slow
def test_a_good_share_of_the_cells_is_portable(results):
    """From the first tensor to networks. Later chapters are mostly about what is ours alone."""
    files = [file for file in LESSONS if int(file.parent.name[:2]) <= 11]
    found = [
        results[x][cell.id] for x in files for cell in cells_of(x) if ".check(" not in cell.source
    ]
    whole = sum(verdict(result) in ("ran", "failed") for result in found)
    partly = sum(verdict(result) == "left out" and result["ran"] > 0 for result in found)
    print(f"Of {len(found)} cells, {whole} ran on TensorFlow in full, and {partly} in part.")
    assert whole > 0.35 * len(found) and whole + partly > 0.5 * len(found)
