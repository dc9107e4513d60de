"""Compiled code gives the values and the gradients of eager mode."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import minitensor as mt
from minitensor.core import nest
from minitensor.core.floats import quietly
from minitensor.kernels import vector_math
from tests.graph.test_table_in_graphs import assert_same_results, eagerly
from tests.table.case import REFUSALS, over
from tests.table.rows import TABLE

pytestmark = pytest.mark.filterwarnings("ignore::minitensor.TeachingWarning")


@pytest.fixture
def loops_in_python(monkeypatch, request):
    """Run the generated source without numba, which makes thousands of programs affordable."""
    if request.config.getoption("--hypothesis-profile") != "thorough":
        monkeypatch.setattr("minitensor.compiler.runtime.machine_code", quietly)
        for name in "maximum", "minimum":  # numba would hand back a Python int, with no dtype
            monkeypatch.setattr(vector_math, name, getattr(vector_math, name).py_func)


@over(TABLE)
@pytest.mark.slow
def test_every_row_of_the_op_table(case, loops_in_python):
    compared = []

    @settings(max_examples=20)
    @given(case.calls)
    def check(call):
        def compiled():
            own = call.with_variables(mt)
            run = mt.function(lambda xs: case.run_with_gradients(mt, own, xs), jit_compile=True)
            return run([mt.constant(x) for x in call.arrays])

        try:
            expected = eagerly(case, call)
        except REFUSALS:
            with pytest.raises(REFUSALS):
                compiled()
        else:
            assert_same_results(case, compiled(), expected)
            compared.append(call)

    check()
    assert compared


def along(reduce, keepdims):
    def step(x, y, n):
        axes = [axis for axis in range(x.ndim) if n >> axis & 1] or None
        return reduce(x, axes, keepdims=keepdims)

    return step


def product(x, y, n):
    rows = mt.reshape(x, [-1, x.shape[-1] if x.ndim else 1])
    return mt.matmul(rows, mt.tanh(rows), transpose_a=n % 2, transpose_b=1 - n % 2) * 0.1


def fitted(y, x):
    """`y` if it broadcasts with `x`, and otherwise its mean."""
    pairs = zip(x.shape[::-1], y.shape[::-1], strict=False)
    return y if all(m == n or 1 in (m, n) for m, n in pairs) else mt.reduce_mean(y)


# Each is smooth and keeps its values moderate, so that a last digit cannot grow into a large error.
STEPS = [
    lambda x, y, n: x + y,
    lambda x, y, n: x - y,
    lambda x, y, n: x * mt.tanh(y),
    lambda x, y, n: x / (1.5 + mt.sin(y)),
    lambda x, y, n: mt.sigmoid(x) * n,
    lambda x, y, n: mt.exp(-mt.square(x)),
    lambda x, y, n: mt.math.log(2 + mt.cos(x)),
    lambda x, y, n: mt.sqrt(1 + x**2),
    lambda x, y, n: mt.atan(x),
    lambda x, y, n: mt.nn.softplus(x),
    lambda x, y, n: mt.where(mt.reshape(mt.range(mt.size(x)), mt.shape(x)) % 3 == n % 3, x, y),
    lambda x, y, n: mt.cast(mt.cast(x, mt.float64) * 0.5, mt.float32),
    lambda x, y, n: mt.stop_gradient(x) * mt.ones_like(y),
    lambda x, y, n: mt.nn.softmax(x, n % x.ndim) if x.ndim else x,
    lambda x, y, n: mt.nn.log_softmax(x) if x.ndim else x,
    lambda x, y, n: x - along(mt.reduce_mean, True)(x, y, n),
    lambda x, y, n: x - mt.reduce_mean(x * y, -1, keepdims=True) if x.ndim else x,
    lambda x, y, n: along(mt.reduce_sum, n % 2)(x, y, n // 2) * 0.25,
    lambda x, y, n: along(mt.reduce_logsumexp, n % 2)(x, y, n // 2),
    lambda x, y, n: along(mt.math.reduce_variance, n % 2)(mt.tanh(x), y, n // 2),
    lambda x, y, n: mt.transpose(x),
    lambda x, y, n: mt.reshape(x, x.shape[::-1]),
    lambda x, y, n: mt.broadcast_to(x, [2, *x.shape]) if x.ndim < 4 else x[1:] if len(x) > 1 else x,
    product,
]


@st.composite
def programs(draw):
    space = draw(st.lists(st.sampled_from([1, 2, 3, 5, 19]), max_size=3))
    shapes = [space]
    for _ in range(2):
        stretched = [draw(st.sampled_from([size, 1])) for size in space]
        shapes.append(stretched[draw(st.integers(0, len(space))) :])
    back = st.integers(1, 6)
    step = st.tuples(
        st.sampled_from(STEPS), st.sampled_from([1, 1, 1, 2, 4]), back, st.integers(0, 15)
    )
    steps = draw(st.lists(step, min_size=3, max_size=12))

    def program(*inputs):
        values = list(inputs[::-1])
        with mt.GradientTape() as tape:
            tape.watch(inputs)
            for function, i, j, n in steps:
                x, y = values[-min(i, len(values))], values[-min(j, len(values))]
                values.append(function(x, fitted(y, x), n) if x.size < 2000 else mt.reduce_mean(x))
            total = mt.reduce_sum(mt.sin(values[-1])) + mt.reduce_mean(values[-3])
        return values[-1], values[-3], tape.gradient(total, inputs, unconnected_gradients="zero")

    rng = np.random.default_rng(draw(st.integers(0, 100)))
    return program, [mt.constant(rng.normal(size=shape), mt.float32) for shape in shapes]


def check_program(program, inputs):
    compiled = mt.function(program, jit_compile=True)(*inputs)
    for actual, expected in zip(*map(nest.flatten, [compiled, program(*inputs)]), strict=True):
        assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
        scale = max(1, abs(expected.numpy()).max())
        np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-4 * scale)


@settings(max_examples=settings().max_examples // 3)
@given(programs())
def test_random_graphs(drawn):
    check_program(*drawn)


@pytest.mark.slow
def test_many_more_random_graphs_split_among_threads(loops_in_python, monkeypatch):
    monkeypatch.setattr("minitensor.kernels.threads.thread_count", lambda: 3)
    for module in "kernels.threads", "compiler.codegen.calls":
        monkeypatch.setattr(f"minitensor.{module}.MIN_WORK_PER_THREAD", 1)
    for module in "compiler.codegen.calls", "compiler.codegen.buffers":
        monkeypatch.setattr(f"minitensor.{module}.TINY", 1)  # so that buffers are reused too

    @settings(max_examples=300)
    @given(programs())
    def check(drawn):
        check_program(*drawn)

    check()


FLOATS = [0.0, -0.0, 1, -1, 0.5, 2.5, -3.5, 7, 1e-40, 1e-3, 50, -200, 3e38, np.inf, -np.inf, np.nan]
OF_FLOATS = [
    mt.add, mt.subtract, mt.multiply, mt.divide, mt.maximum, mt.minimum, mt.math.floordiv, mt.less,
    mt.less_equal, mt.greater, mt.greater_equal, mt.equal, mt.not_equal, mt.math.divide_no_nan,
    lambda x, y: [mt.abs(x), -x, mt.sign(x), mt.sqrt(x), mt.math.rsqrt(x), mt.math.reciprocal(x)],
    lambda x, y: [mt.floor(x), mt.math.ceil(x), mt.round(x), mt.nn.relu(x), mt.nn.relu6(x)],
    lambda x, y: [mt.math.is_nan(x), mt.math.is_inf(x), mt.math.is_finite(x), mt.cast(x, mt.bool)],
    lambda x, y: [mt.nn.elu(x), mt.nn.softplus(x), mt.pow(x, y), mt.atan2(x, y)],
    lambda x, y: [mt.cast(x, mt.float32), mt.cast(x, mt.float64)],
    lambda x, y: [mt.tan(x), mt.sinh(x), mt.cosh(x), mt.asin(x), mt.acos(x), mt.atan(x)],
    lambda x, y: [mt.asinh(x), mt.acosh(x), mt.atanh(x), mt.exp(x), mt.math.log(x), mt.tanh(x)],
    lambda x, y: [x**power for power in (-2, -1, 0.5, 1, 2, 3, 4)],
    lambda x, y: [mt.reduce_max(x * y, 1), mt.reduce_min(x + y, 1), mt.nn.softmax(x + y)],
]  # fmt: skip
OF_INTEGERS = [
    mt.add, mt.subtract, mt.multiply, mt.divide, mt.maximum, mt.minimum, mt.less, mt.equal,
    lambda x, y: [x & y, x | y, x ^ y, ~x, mt.square(x), x * 3 > 0, x + 1 > x],
    lambda x, y: [mt.where(x > y, x, 1), mt.cast(x > y, x.dtype)],
    lambda x, y: [mt.cast(x, d) for d in (mt.bool, mt.int8, mt.uint32, mt.int64, mt.float32)],
    lambda x, y: [(x > 0) & (y > 0), (x > 0) | ~(y > 0), (x > 0) ^ (y > 0)],
    lambda x, y: [] if x.dtype.is_unsigned else [-x, mt.abs(x), mt.sign(x)],
]  # fmt: skip


@pytest.mark.parametrize(
    "dtype", ["float32", "float64", "int8", "uint8", "int32", "int64", "uint64"]
)
def test_machine_code_agrees_on_extreme_values(dtype):
    if is_float := "float" in dtype:
        values, functions = np.array(FLOATS, dtype), OF_FLOATS
    else:
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        values, functions = (
            np.array([0, 1, 2, low, low + 1, high // 2, high, 7], dtype),
            OF_INTEGERS,
        )

    def everything(x, y):
        return nest.flatten([function(x, y) for function in functions])

    compiled = mt.function(everything, jit_compile=True)
    grids = np.meshgrid(values, values, indexing="ij")
    for x, y in zip(*[grid.reshape(-1, 16, 4) for grid in grids], strict=True):
        pairs = zip(compiled(x, y), everything(mt.constant(x), mt.constant(y)), strict=True)
        for i, (actual, expected) in enumerate(pairs):
            assert actual.dtype is expected.dtype
            if is_float and actual.dtype.is_floating:
                np.testing.assert_allclose(actual, expected, 1e-6, 1e-37, err_msg=f"result {i}")
            else:
                np.testing.assert_equal(actual.numpy(), expected.numpy(), f"result {i}")
