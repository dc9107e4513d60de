"""Settings shared by the unit tests and the doctests."""

import os
from importlib.util import find_spec
from pathlib import PurePath

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

import minitensor as mt
from minitensor.runtime.placement import ON_A_GPU, Placing

_shared = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=60, derandomize=True, **_shared)
settings.register_profile("thorough", max_examples=1000, **_shared)
settings.load_profile("quick")  # for the other, pass --hypothesis-profile=thorough

# Hypothesis mixes in constants from whichever modules happen to be imported, so that even a seeded
# test would draw other inputs after any edit, or in another order of tests.
providers._get_local_constants = providers.Constants

os.environ["LANGUAGE"] = "C"  # the saved outputs are in English
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# On some processors TensorFlow would swap in Intel's kernels, which treat NaN and errors otherwise.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")

# Each worker has one core. In the processes that it starts, threads would spin on another's.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("NUMBA_NUM_THREADS", "1")

CHAPTER_WITH_A_MODEL = "15_gpt2"

# The search for doctests imports every file. These need TensorFlow, JupyterHub or Pyodide.
collect_ignore_glob = ["tests/course/portable.py", "docs/*.py"]
collect_ignore_glob += ["tests/site/in_pyodide.py", "tests/site/stand_ins/*"]
# CI must have the extras. Elsewhere, the tests that need one are left out.
if not (os.environ.get("MINITENSOR_REQUIRE_EXTRAS") or find_spec("nbgrader")):
    collect_ignore_glob += ["tests/classroom/test_*ing.py", "minitensor/course/classroom/*"]
if not (os.environ.get("MINITENSOR_REQUIRE_EXTRAS") or find_spec("jupyterlite_core")):
    collect_ignore_glob += ["tests/site/*"]


@pytest.hookimpl(tryfirst=True)  # before xdist reads the groups
def pytest_collection_modifyitems(items):
    """One worker runs a whole file, in order and with its fixtures, unless its tests go `apart`."""
    for item in items:
        if not item.get_closest_marker("apart"):
            item.add_marker(pytest.mark.xdist_group(item.nodeid.partition("::")[0]))
    # The reruns of the first lessons are short. With those last, the workers end together.
    reruns = [item for item in items if item.path.name == "test_reruns.py"]
    items[:] = [item for item in items if item.path.name != "test_reruns.py"] + reruns[::-1]
    # CI must download the pretrained model. Elsewhere the tests that need it are skipped.
    if not os.environ.get("MINITENSOR_REQUIRE_MODEL"):
        for item in filter(_needs_the_model, items):
            reason = "downloads 354 MB: set MINITENSOR_REQUIRE_MODEL=1"
            item.add_marker(pytest.mark.skip(reason=reason))


def _needs_the_model(item):
    """A marked test, a cell of that chapter, or a rerun of one of its notebooks."""
    is_rerun = item.path.name == "test_reruns.py" and hasattr(item, "callspec")
    file = item.callspec.params.get("file", "") if is_rerun else item.path
    is_its_notebook = PurePath(file).match(f"{CHAPTER_WITH_A_MODEL}/*.ipynb")
    return is_its_notebook or item.get_closest_marker("model") is not None


@pytest.fixture(autouse=True, scope="session")
def _names_for_doctests(doctest_namespace):
    doctest_namespace.update(mt=mt, np=np)


@pytest.fixture(autouse=True)
def _placing_ends_with_the_test():
    """Or one example that uses a GPU would send all later tests down the slower path."""
    yield
    Placing.switch(ON_A_GPU, False)


@pytest.fixture(scope="session")
def tf():
    """Real TensorFlow. CI must have it; elsewhere the tests that need it are skipped."""
    if os.environ.get("MINITENSOR_REQUIRE_TENSORFLOW"):
        import tensorflow

        return tensorflow
    return pytest.importorskip("tensorflow", reason="needs `uv run --group tensorflow pytest`")


@pytest.fixture(params=["minitensor", "tensorflow"])
def lib(request):
    """Each library in turn. A test that passes on both shows that they behave alike."""
    return mt if request.param == "minitensor" else request.getfixturevalue("tf")
