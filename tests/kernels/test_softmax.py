"""What the op table's small inputs do not reach: blocks, threads, accuracy and the disk cache."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import minitensor as mt
from minitensor.kernels.table import MIN_KERNEL_SIZE
from tests.processes import run

pytest.importorskip("numba")


def everything(logits, labels):
    logits = mt.Variable(logits)
    with mt.GradientTape(persistent=True) as tape:
        sparse = mt.nn.sparse_softmax_cross_entropy_with_logits(labels, logits)
        dense = mt.nn.softmax_cross_entropy_with_logits(mt.one_hot(labels, logits.shape[1]), logits)
    slopes = [tape.gradient(loss, logits) for loss in (sparse, dense)]
    return [mt.nn.softmax(logits), sparse, dense, *slopes]


@pytest.mark.parametrize("shape", [(40_001, 10), (301, 1003), (3, 300_000), (150_000, 1)])
@pytest.mark.parametrize("threads", [1, 3])
def test_large_inputs_match_float64(shape, threads, monkeypatch):
    monkeypatch.setattr("minitensor.kernels.threads.thread_count", lambda: threads)
    rng = np.random.default_rng(0)
    logits = rng.normal(-500, 5, shape).astype(np.float32)
    labels = rng.integers(shape[1], size=shape[0])
    with mt.backend("auto") as kernels:
        results = everything(logits, labels)
    assert len(kernels) == 3
    for actual, expected in zip(results, everything(logits.astype(float), labels), strict=True):
        np.testing.assert_allclose(actual, expected, rtol=3e-6, atol=3e-7)


def test_callers_on_several_threads():
    logits = mt.random.normal([2000, 100], seed=1)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(mt.nn.softmax, [logits] * 8))
    assert all(np.array_equal(result, mt.nn.softmax(logits)) for result in results)


def test_which_side_runs():
    small, large = mt.ones([4, 4]), mt.ones([MIN_KERNEL_SIZE, 1])
    for name, x, count in [
        ("auto", small, 0),
        ("auto", large, 1),
        ("numpy", large, 0),
        ("numba", small, 1),
        ("numba", mt.cast(large, mt.float64), 0),
    ]:
        with mt.backend(name) as kernels:
            mt.nn.softmax(x)
        assert kernels.total() == count
    with mt.backend("auto") as kernels:
        mt.nn.softmax(large, axis=0)
    assert not kernels


def test_a_block_restores_the_choice_and_reports_to_the_outer_one():
    with mt.backend("numpy") as outer:
        with pytest.raises(KeyboardInterrupt), mt.backend("numba"):
            mt.nn.softmax([1.0])
            raise KeyboardInterrupt
        mt.nn.softmax([1.0])
    assert outer == {"Softmax": 1}
    with pytest.raises(ValueError, match="numba"), mt.backend("gpu"):
        pass


def test_without_numba():
    program = """
import sys
sys.modules["numba"] = None
import minitensor as mt
print(float(mt.nn.softmax(mt.ones([100_000, 2]))[0, 0]))
print(float(mt.function(mt.square, jit_compile=True)(mt.constant(3.0))))
import warnings
with warnings.catch_warnings(record=True) as caught, mt.backend("numba") as kernels:
    print(float(mt.nn.softmax([1.0, 1.0])[0]), dict(kernels), caught[0].filename, caught[0].message)
"""
    assert run(program).startswith("0.5\n9.0\n0.5 {} <string> There is no numba here")


def test_a_second_process_loads_the_kernel_from_disk(tmp_path):
    program = """
import minitensor as mt
from minitensor.kernels.softmax import _normalize
mt.nn.softmax(mt.ones([100_000, 2]))
print(sum(_normalize.stats.cache_hits.values()))
"""
    assert [run(program, MINITENSOR_CACHE_DIR=str(tmp_path)).strip() for _ in range(2)] == [
        "0",
        "1",
    ]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork")
def test_a_forked_child_gets_threads_of_its_own():
    program = """
import os, minitensor as mt
x = mt.ones([400_000, 2])
mt.nn.softmax(x)
if os.fork() == 0:
    print(float(mt.nn.softmax(x)[-1, 0]), flush=True)
    os._exit(0)
os.wait()
"""
    assert run(program, NUMBA_NUM_THREADS="2").strip() == "0.5"
