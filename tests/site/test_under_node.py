"""Every lesson that a browser is offered runs on the site's Pyodide, and says what it should."""

import configparser
import json
import re

import nbformat
import pytest

from minitensor.course import folder, progress
from tests.lab import CHECKOUT, write_notebook
from tests.site import host
from website import pyodide

pytestmark = pytest.mark.slow

ROOT = folder.shipped_lessons()
LESSONS = [x.path.as_posix() for x in progress.lessons_in(ROOT) if not x.needs_computer]
# Starting Python takes as long as ten short lessons. Training takes far longer than either.
BATCHES = {x: [x] for x in LESSONS if re.match(r"11_networks/[12]", x)}
BATCHES["the rest"] = [x for x in LESSONS if x not in BATCHES]
# Each lesson says that these lines differ without numba, or without Dask.
MAY_DIFFER = r"kernels that ran|alone  |two workers|one is killed|[\d,]+ rows, \d worker"
IN_ORDER = """
import threading, minitensor as mt, minitensor.compat.v1 as v1
assert list(mt.data.Dataset.range(9).map(lambda x: x * 2).prefetch(3).as_numpy_iterator()) == [
    *range(0, 18, 2)
]
threads = v1.ConfigProto(inter_op_parallelism_threads=4)
with v1.Session(graph=mt.Graph(), config=threads) as session:
    x = v1.placeholder(mt.float32)
    assert session.run([x + 1, x * 3], {x: 2.0}) == [3, 6]
assert threading.active_count() == 1
"""


@pytest.fixture(scope="module")
def runtime(tmp_path_factory):
    pyodide.build(place := tmp_path_factory.mktemp("pyodide"), offline=True)
    host.write_wheels(place)
    pyodide.write_lock(place, {})
    return place


def run(runtime, course, names):
    host.run_under_node(runtime, course, result := course / "result.json", *names)
    return json.loads(result.read_text("utf-8"))


def without_timings(text):
    (rules := configparser.ConfigParser()).read(CHECKOUT / "tests/nbval.cfg", "utf-8")
    for name in rules.sections():
        text = re.sub(rules[name]["regex"], rules[name]["replace"], text)
    return [x for x in text.splitlines() if not re.match(MAY_DIFFER, x)]


def differences(saved, ran):
    error = next((x.ename for x in saved.outputs if x.output_type == "error"), None)
    if error != ran["error"]:
        return [ran["text"][-2000:]]
    red = "".join(x.text for x in saved.outputs if x.get("name") == "stderr")
    if warned := [x for x in ran["warnings"] if x[:40] not in red and "no numba here" not in x]:
        return warned
    printed = "".join(x.text for x in saved.outputs if x.get("name") == "stdout")
    is_compared = "nbval-ignore-output" not in saved.metadata.get("tags", [])
    return [
        x for x in without_timings(printed * is_compared) if x not in without_timings(ran["text"])
    ]


@pytest.mark.apart
@pytest.mark.parametrize("batch", BATCHES)
def test_lessons(runtime, batch, tmp_path):
    folder.copy_missing(tmp_path)
    found, surprises = run(runtime, tmp_path, BATCHES[batch]), {}
    for name in BATCHES[batch]:
        print(f"{name}: {found[name]['seconds']:.0f} seconds")
        cells = [x for x in nbformat.read(ROOT / name, as_version=4).cells if "outputs" in x]
        for saved, ran in zip(cells, found[name]["cells"], strict=True):
            surprises[name, saved.id] = differences(saved, ran)
        assert len(found[name]["verdicts"]) >= 3, surprises
        surprises |= {(name, x): problem for x, problem in found[name]["verdicts"].items()}
    assert {place: problem for place, problem in surprises.items() if problem} == {}


def test_what_would_use_threads_runs_in_order(runtime, tmp_path):
    write_notebook(tmp_path / "a.ipynb", [IN_ORDER, "threading.Thread().start()"])
    works, control = run(runtime, tmp_path, ["a.ipynb"])["a.ipynb"]["cells"]
    assert (works, control["error"]) == (
        {"text": "", "warnings": [], "error": None},
        "RuntimeError",
    )


def test_the_published_lock_has_all_that_the_lessons_import(tmp_path):
    pyodide.build(tmp_path, offline=False)
    packages = json.loads((tmp_path / pyodide.LOCK).read_text("utf-8"))["packages"]
    needed = ["minitensor-edu", "ipython", "jedi", "micropip", "matplotlib", "pandas"]
    for name in needed:  # it grows meanwhile
        needed += {x.lower().replace("_", "-") for x in packages[name]["depends"]} - set(needed)
    fetched = {x for x in needed if packages[x]["file_name"].startswith("https://")}
    assert {"numpy", "contourpy", "h5py", *host.MODULES} <= fetched
    assert all((tmp_path / packages[x]["file_name"]).is_file() for x in set(needed) - fetched)
    assert not list(tmp_path.glob("*wasm32.whl"))
