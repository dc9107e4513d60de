"""The threaded forwards and the summing kernels give what the plain NumPy forwards give."""

import numpy as np
import pytest
import threadpoolctl

import minitensor as mt
from minitensor.kernels import banded, blas, threads

LARGE = banded.MIN_ELEMENTS


def on(backend, function, *arrays):
    with mt.backend(backend):
        return function(*map(mt.constant, arrays)).numpy()


def normal(*shape, dtype=np.float32):
    return (np.random.default_rng(sum(shape)).standard_normal(shape) * 3).astype(dtype)


@pytest.mark.parametrize(
    "shape", [(LARGE + 1,), (1, 3, LARGE // 2), (LARGE // 8 + 1, 8), (LARGE // 4, 2, 3)]
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32])
@pytest.mark.parametrize(
    "function",
    [
        lambda x: x + x,
        lambda x: 2 - x * x[..., :1],
        lambda x: x / x,
        lambda x: x[0] - x,
        lambda x: mt.reshape(x, [-1])[: x.shape[-1]] - x,
        lambda x: x // 2,
        lambda x: mt.maximum(x, 1) > mt.abs(x),
        lambda x: mt.nn.relu(mt.transpose(x)),
        lambda x: mt.math.log(mt.sigmoid(mt.cast(x, mt.float64)) - 0.5),
        lambda x: mt.nn.softplus(mt.cast(x, mt.float32)),
    ],
)
def test_elementwise_ops_on_threads(function, dtype, shape):
    x = normal(*shape, dtype=dtype)
    expected, result = on("numpy", function, x), on("auto", function, x)
    assert type(result) is np.ndarray
    np.testing.assert_array_equal(result, expected, strict=True)


def test_a_threaded_op_holds_only_its_own_elements():
    x = mt.ones([LARGE])
    before = mt.memory().num_bytes
    y = x + x
    assert type(y._host_array) is np.ndarray
    assert mt.memory().num_bytes - before == 4 * LARGE


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ((16, 128, 64), (16, 64, 96)),
        ((1, 16, 128, 64), (3, 1, 64, 96)),
        ((512, 256), (5, 256, 32)),
        ((0, 512, 256), (1, 256, 512)),
        ((4, 0, 256), (4, 256, 512)),
        ((4, 64, 256), (256, 32)),
        ((4, 64, 256), (256, 0)),
        ((2, 256, 256), (2, 256, 256)),
        ((1, 3001), (3001, 700)),
        ((1, 701), (701, 3001)),
        ((31, 901), (901, 33)),
        ((3001, 701), (701, 1)),
    ],
)
@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_batches_of_products_on_threads(a, b, dtype):
    a, b = normal(*a, dtype=dtype), normal(*b, dtype=dtype)
    flipped = on("auto", lambda a, b: mt.matmul(a, b, transpose_b=True), a, b.mT)
    np.testing.assert_allclose(on("auto", mt.matmul, a, b), a @ b, atol=1e-2, strict=True)
    np.testing.assert_allclose(flipped, a @ b, atol=1e-2, strict=True)


@pytest.mark.parametrize(
    ("equation", "a", "b"),
    [
        ("bqhd,bkhd->bhqk", (3, 50, 4, 16), (3, 60, 4, 16)),
        ("abc,cde->eabd", (9, 40, 64), (64, 4, 8)),
        ("ij,ij->", (100, 90), (100, 90)),
        ("ij,ij->j", (100, 90), (100, 90)),
        ("ij,j->i", (1000, 900), (900,)),
        ("ij,jk->k", (100, 90), (90, 5)),
        ("iij,jk->ik", (30, 30, 20), (20, 5)),
        ("...ij,...jk->...ik", (1, 100, 90), (3, 90, 5)),
        ("ijk,jl->ikl", (0, 90, 2), (90, 100)),
        ("ijk,jl->ikl", (3, 90, 0), (90, 100)),
    ],
)
def test_einsum_and_its_gradients_as_matrix_products(equation, a, b):
    def with_gradients(backend):
        inputs = [mt.constant(normal(*shape, dtype=np.float64)) for shape in (a, b)]
        with mt.backend(backend), mt.GradientTape() as tape:
            tape.watch(inputs)
            out = mt.einsum(equation, *inputs)
            return [out, *tape.gradient(mt.sin(out), inputs)]

    for found, expected in zip(with_gradients("auto"), with_gradients("numpy"), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-7, strict=True)


@pytest.mark.parametrize("exponent", [2, 3, -1, 0.5, 2.5, 0, [2]])
def test_powers(exponent):
    x = np.append(normal(LARGE), np.float32([np.inf, -np.inf, np.nan, 0]))
    found, expected = (on(name, lambda x: x**exponent, x) for name in ("auto", "numpy"))
    np.testing.assert_allclose(found, expected, rtol=3e-7, strict=True)


@pytest.mark.parametrize("k", [0, 1, 7, 3000])
@pytest.mark.parametrize("kind", ["distinct", "ties", "ties at the top", "nan", "int32"])
def test_top_k(kind, k):
    x = normal(2, 3, 3000)
    x = {"ties": x.round(), "int32": (x * 1e6).astype("int32")}.get(kind, x)
    x[0, 1, [5, 900, 33]] = {"nan": np.nan, "ties at the top": 99}.get(kind, x[0, 1, [5, 900, 33]])
    found, expected = (
        on(name, lambda x: mt.math.top_k(x, k).indices, x) for name in ("auto", "numpy")
    )
    np.testing.assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize("axis", [-1, 0])
def test_log_softmax(axis):
    x = normal(300, 70) * 30
    x[:3, 0] = -np.inf, np.inf, np.nan
    found, expected = (
        on(name, lambda x: mt.nn.log_softmax(x, axis), x) for name in ("numba", "numpy")
    )
    np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-6, strict=True)


def blas_threads():
    return {x["num_threads"] for x in threadpoolctl.threadpool_info() if x["user_api"] == "blas"}


@pytest.mark.skipif(not blas_threads(), reason="this BLAS does not let its threads be set")
@pytest.mark.parametrize(("rows", "during"), [(64, 1), (256, 2)])
def test_only_a_large_product_gets_the_threads_of_blas(rows, during, monkeypatch):
    seen = []

    def interrupted(*arrays):
        seen.append(blas_threads())
        raise KeyboardInterrupt

    monkeypatch.setattr(blas, "_product", interrupted)
    monkeypatch.setattr(blas, "LARGE", 256**3)
    monkeypatch.setattr(threads, "thread_count", lambda: 1)
    blas._libraries.cache_clear()  # another test may have imported a second BLAS
    with threadpoolctl.threadpool_limits(2, "blas"):
        with pytest.raises(KeyboardInterrupt):
            mt.ones([rows, 256]) @ mt.ones([256, 256])
        assert (seen, blas_threads()) == ([{during}], {2})


@pytest.mark.skipif(not blas_threads(), reason="this BLAS does not let its threads be set")
@pytest.mark.parametrize(("limit", "bands"), [(1, 1), (2, 3)])
def test_a_product_is_not_shared_if_blas_is_held_to_one_thread(limit, bands, monkeypatch):
    seen = []
    monkeypatch.setattr(blas, "_product", lambda *arrays: seen.append(blas_threads()))
    blas._libraries.cache_clear()
    with threadpoolctl.threadpool_limits(limit, "blas"):
        mt.ones([256, 256]) @ mt.ones([256, 256])
    assert seen == [{1}] * bands


@pytest.mark.skipif(not blas_threads(), reason="this BLAS does not let its threads be set")
def test_threads_that_an_interrupt_kept_from_blas_come_back(monkeypatch):
    def interrupted(counts):
        raise KeyboardInterrupt

    blas._libraries.cache_clear()
    with threadpoolctl.threadpool_limits(2, "blas"):
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            blas.without_blas_threads(patch.setattr, blas, "_set_threads", interrupted)
        assert blas_threads() == {1}
        mt.ones([256, 256]) @ mt.ones([256, 256])
        assert blas_threads() == {2}


@pytest.mark.skipif(not blas_threads(), reason="this BLAS does not let its threads be set")
def test_a_compiled_loop_holds_blas_back_except_for_its_large_products(monkeypatch):
    seen, product = [], blas._product

    def noting(a, b, out):
        seen.append((len(a), blas_threads()))
        product(a, b, out)

    @mt.function(jit_compile=True)
    def multiply(small, large):
        for _ in mt.range(2):
            large = large @ large
            small = small @ large
        return small

    monkeypatch.setattr(blas, "_product", noting)
    monkeypatch.setattr(blas, "LARGE", 256**3)
    monkeypatch.setattr(threads, "thread_count", lambda: 1)
    blas._libraries.cache_clear()
    with threadpoolctl.threadpool_limits(2, "blas"):
        multiply(mt.ones([64, 256]), mt.eye(256))
        assert (seen, blas_threads()) == ([(256, {2}), (64, {1})] * 2, {2})


@pytest.mark.parametrize("axis", [None, 0, 1, -1, (0, 1), (0, 2), (1, 2), ()])
@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize("shape", [(3, 1, 5), (90, 100, 70)])
def test_sums_and_means(axis, keepdims, shape):
    x = normal(*shape)
    for ours, exact in [(mt.reduce_sum, np.sum), (mt.reduce_mean, np.mean)]:
        result = on("numba", lambda x, f=ours: f(x, axis, keepdims), x)
        expected = exact(x, axis, np.float64, keepdims=keepdims).astype(np.float32)
        np.testing.assert_allclose(result, expected, rtol=1e-6, atol=1e-9, strict=True)


def test_rows_are_added_as_often_as_they_are_named():
    x, updates = normal(5, 4, 3), normal(6, 3)
    indices = np.array([[0, 1], [4, 3], [0, 1], [2, 2], [0, 1], [4, 0]])
    with mt.backend("numba") as calls:
        result = mt.tensor_scatter_nd_add(x, indices, updates)
        with pytest.raises(mt.errors.InvalidArgumentError):
            mt.tensor_scatter_nd_add(x, indices + 1, updates)
    assert calls["TensorScatterAdd"] >= 1
    np.add.at(x, tuple(indices.T), updates)
    np.testing.assert_allclose(result, x, rtol=1e-6)


@pytest.mark.parametrize("function", [mt.math.erf, mt.sigmoid, mt.tanh])
def test_functions_with_a_kernel(function):
    x = np.array([[-np.inf, -3, -0.0], [1e-20, 0.9, np.nan]], np.float32)
    np.testing.assert_allclose(on("numba", function, x), on("numpy", function, x), rtol=4e-7)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.complex64])
@pytest.mark.parametrize(
    "shapes", [[(5, 3), (3, 4)], [(5, 40), (40, 7)], [(2, 1, 5, 33), (3, 33, 4)]]
)
def test_a_browsers_product_is_numpys(shapes, dtype):
    rng = np.random.default_rng(0)
    a, b = (rng.integers(-3, 4, shape[::-1]).astype(dtype).T for shape in shapes)
    blas.product_without_blas(a, b, out := np.empty_like(a @ b))
    np.testing.assert_array_equal(out, a @ b)
