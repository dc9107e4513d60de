"""Compiled functions on a GPU. On the stand-in, each kernel's C++ is compiled and run."""

import re

import numpy as np
import pytest
from hypothesis import given, settings

import minitensor as mt
from minitensor.compiler.codegen import cuda, formulas
from minitensor.core import dtypes
from minitensor.core.dispatch import apply
from minitensor.ops.elementwise.base import Binary, Unary
from tests.compiler.test_same_results import check_program, programs
from tests.ops.test_table import subclasses
from tests.table.case import assert_same

OPS = sorted(
    (
        op
        for op in subclasses(Unary) | subclasses(Binary)
        if op.__module__.startswith("minitensor.ops") and op.forward is not Unary.forward
    ),
    key=lambda op: op.__name__,
)


def awkward_values(dtype):
    if dtype.is_floating:
        return [0.0, -0.0, 0.5, 1, -1.5, 2.5, 30, 1e-20, np.inf, -np.inf, np.nan]
    return [False, True] if dtype.is_bool else [0, 1, 2, 7, dtype.max, dtype.min, dtype.max - 1]


def every_elementwise_op(x, y):
    # These refuse some integers, and so have no formula.
    refusing = () if x.dtype.is_floating else ("Pow", "FloorDiv", "FloorMod")
    ops = [op for op in OPS if x.dtype in op.accepts and op.__name__ not in refusing]
    chosen = mt.where(mt.equal(x, y), x, y)  # each op is given a neighbour to be fused with
    results = [apply(op(), *[chosen, x][: 1 + issubclass(op, Binary)]) for op in ops]
    results += [mt.cast(chosen, to) for to in (mt.bool, mt.float32, mt.float64)]
    results += [] if x.dtype.is_floating else [mt.cast(chosen, to) for to in (mt.int8, mt.uint64)]
    numbers = [mt.constant(np.array(n, x.dtype.name)) for n in awkward_values(x.dtype)]
    return results + [mt.where(mt.equal(x, y), n, chosen) for n in numbers]


@pytest.mark.parametrize("name", sorted(cuda.TYPES))
def test_every_elementwise_op_on_awkward_values(gpu, name):
    values = np.array(awkward_values(dtypes.as_dtype(name)), name)
    compiled, y = mt.function(every_elementwise_op, jit_compile=True), mt.constant(values)
    for value in values:  # few at a time, since some functions are fused only then
        x = mt.constant(np.full_like(values, value))
        with mt.device("GPU:0"):
            results = compiled(x, y)
        for actual, expected in zip(results, every_elementwise_op(x, y), strict=True):
            assert_same(actual, expected)


def test_every_function_that_a_formula_can_use_gets_into_those_kernels(machine):
    functions = formulas.INSTRUCTIONS | formulas.ONE_AT_A_TIME | set(cuda.FUNCTIONS)
    with mt.device("GPU:0"):
        mt.function(every_elementwise_op, jit_compile=True)(mt.ones([1]), mt.ones([3]))
    called = set(re.findall(r"(\w+)\(", "".join(machine.kernels)))
    assert {cuda.FUNCTIONS.get(name, name) for name in functions} <= called


def test_random_programs(gpu):
    @settings(max_examples=settings().max_examples // 3)
    @given(programs())
    def check(drawn):
        with mt.device("GPU:0"):
            check_program(*drawn)

    check()


def test_an_elementwise_group_is_one_kernel_and_nothing_is_copied(machine):
    def f(x, bias):
        return mt.nn.gelu(x + bias, approximate=True) * 2.5

    with mt.device("GPU:0"):
        x, bias = mt.random.normal([50, 40]), mt.ones([40])
        machine.forget()
        result = mt.function(f, jit_compile=True)(x, bias)
    assert (len(machine.kernels), machine.uploads, machine.downloads) == (1, [], [])
    assert_same(result, f(x, bias))


def test_a_group_is_cut_at_each_reduction(machine):
    with mt.device("GPU:0"):
        x = mt.random.normal([50, 40])
        result = mt.function(lambda x: mt.nn.softmax(x * 2 + 1) * 3, jit_compile=True)(x)
    assert len(machine.kernels) == 3  # before the maximum, before the sum, and after it
    assert_same(result, mt.nn.softmax(x * 2 + 1) * 3)


def test_numba_is_never_given_a_gpu_array(gpu):
    pytest.importorskip("numba")
    with mt.backend("numba") as kernels, mt.device("GPU:0"):
        assert mt.nn.softmax(mt.ones([400, 400])).device.endswith("GPU:0")
    assert not kernels
