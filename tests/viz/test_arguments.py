"""A picture takes the arguments that its op takes, and shows the op's result in the op's dtype."""

import functools
import itertools
import operator

import numpy as np
import pandas as pd
import pytest

import minitensor as mt
from minitensor import viz
from minitensor.viz.drawing import lettering
from tests.viz.gallery import counting, floats
from tests.viz.test_views import tips, words

pytestmark = pytest.mark.filterwarnings("ignore::minitensor.core.errors.TeachingWarning")

FORMS = [
    2, 0.1, True, "a", 2**40, 1j, [1, 2], (0.1, 2), [[1], [2]], ["a", "b"], range(2),
    np.array([10, 20]), np.array([0.1, 2.5]), np.array([200, 100], np.uint8), np.array(["a", "b"]),
    np.float64(0.1), np.int8(3), [np.float32(1), np.float32(2)],
    pd.Series([1, 2]), pd.DataFrame({"a": [1], "b": [2.5]}),
    mt.constant([[1], [2]]), mt.constant([0.1, 2]), mt.constant(0.1, mt.float64),
    mt.constant([200], mt.uint8), mt.constant([True]), mt.constant("a"), mt.Variable([1.0, 2.0]),
    [mt.constant(1.0), 2],
]  # fmt: skip
REFUSALS = (TypeError, ValueError, mt.errors.OpError)


def attempt(function, *args):
    try:
        return function(*args)
    except REFUSALS as error:
        return error


def assert_shows(view, result):
    assert view._tables["result"].dtype is result.dtype
    np.testing.assert_array_equal(view._tables["result"].values, result.numpy())


@pytest.mark.parametrize("a", FORMS, ids=range(len(FORMS)))
def test_broadcast_computes_what_the_operator_does(a):
    spellings = [("+", operator.add, mt.add), ("*", operator.mul, mt.multiply)]
    for b, (sign, between_tensors, function) in itertools.product(FORMS, spellings):
        op = between_tensors if mt.is_tensor(a) or mt.is_tensor(b) else function
        result, view = attempt(op, a, b), viz.broadcast(a, b)
        attempt(functools.partial(view.set, operator=sign))
        is_refused = view.settings["operator"] != sign or "cannot be" in view.description
        assert is_refused == isinstance(result, Exception), (b, sign)
        if not is_refused:
            expected = list(map(lettering.exact, np.asarray(result).flat))
            assert tips(view)[-len(expected) :] == expected, (b, sign)
            assert f"are all {result.dtype.name}." in words(view)


@pytest.mark.parametrize("a", FORMS, ids=range(len(FORMS)))
@pytest.mark.parametrize("op", [mt.add, mt.maximum])
def test_flow_computes_what_the_op_does(op, a):
    for b in FORMS:
        result, view = attempt(op, a, b), attempt(viz.flow, op, a, b)
        if isinstance(result, Exception):
            assert (type(view), str(view)) == (type(result), str(result))
        else:
            assert_shows(view, result)
            # A list that holds a tensor is drawn item by item, in that tensor's dtype.
            whole = [table for name, table in view._tables.items() if "[" not in name]
            assert {table.dtype for table in whole} == {result.dtype}
            assert {name[0] for name in view._input_names} == {"x", "y"}


X = floats(2, 2)


@pytest.mark.parametrize(
    ("function", "args", "kwargs", "inputs"),
    [
        (mt.matmul, [mt.ones([1, 2]), np.ones((2, 1))], {}, ["a", "b"]),
        (mt.matmul, [X, X], {"transpose_b": True}, ["a", "b"]),
        (mt.matmul, [], {"b": [[1], [2]], "a": X}, ["b", "a"]),
        (mt.reduce_sum, [[[0, 0], [0, 0]], 0], {}, ["input_tensor"]),
        (mt.concat, [[X, [[5, 6]]], 0], {}, ["values[0]", "values[1]"]),
        (mt.concat, [[[1], [2, 3]], 0], {}, ["values[0]", "values[1]"]),
        (mt.stack, [[[1, 2], [3, 4]]], {}, ["values"]),
        (mt.einsum, ["ij->j", X], {}, ["input1"]),
        (mt.cast, [[1.5], mt.int32], {}, ["x"]),
        (mt.size, [[1, 2]], {}, ["input"]),
        (mt.where, [[True, False], X, 0], {}, ["condition", "x", "y"]),
        (mt.gather, [X, np.array([1])], {"axis": 1}, ["params", "indices"]),
        (mt.multiply, [mt.ragged.constant([[1.0], [2.0, 3.0]]), 2], {}, ["x", "y"]),
        (lambda x, k: x * k, [X, 2], {}, ["x", "k"]),
        (lambda x, n: x / n + x[n], [X, 1], {}, ["x", "n"]),
        (lambda x, f: f(x), [X, mt.square], {}, ["x"]),
        (lambda v: v.read_value(), [mt.Variable([1.0])], {}, ["v"]),
        (lambda xs: mt.concat(xs, 0), [[X, X]], {}, ["xs[0]", "xs[1]"]),
        (lambda d: d["a"] * d["b"], [{"a": X, "b": 2}], {}, ["d['a']", "d['b']"]),
        (lambda t: mt.square(t["a"]), [pd.DataFrame({"a": [1.0, 2.0]})], {}, ["t"]),
        (mt.function(lambda x, y: x * y), [X, 2], {}, ["x", "y"]),
    ],
)
def test_flow_tells_inputs_from_settings(function, args, kwargs, inputs):
    view, result = viz.flow(function, *args, **kwargs), function(*args, **kwargs)
    assert view._input_names == inputs
    assert_shows(view, getattr(result, "flat_values", result))
    for element in view._elements:
        name = lettering.subscript(*element)
        assert name in view.set(cell=name).description


def test_flow_gives_tensors_to_a_function_that_was_written_for_them():
    assert_shows(viz.flow(lambda a, b: a + b, [1, 2], [10, 20]), mt.constant([11, 22]))
    assert_shows(viz.flow(lambda m: m @ m, [X[0], X[1]]), X @ X)
    with pytest.raises(ValueError, match=r"\(1, 2\)"):
        viz.flow(lambda a, b: a @ b, [[1, 2]], [[1, 2]])


def test_flow_names_its_settings_and_changes_no_variable():
    assert "axis=1" in words(viz.flow(mt.reduce_sum, X, axis=1))
    assert viz.flow(mt.multiply, X, 2).description == "result[0, 0] comes from x[0, 0] and y."
    count = mt.Variable(0)
    with pytest.raises(ValueError, match="may not draw, assign"):
        viz.flow(lambda v: v.assign_add(1), count)
    assert count.numpy() == 0


@pytest.mark.parametrize("value", FORMS, ids=range(len(FORMS)))
def test_one_tensor_is_converted_as_ops_convert_it(value):
    t = mt.convert_to_tensor(value)
    for draw in viz.tensor, viz.reshape, viz.indexing:
        assert words(draw(value)) == words(draw(t))


@pytest.mark.parametrize(
    "shape",
    [
        [3, -1], (6,), [[2, 3]], [2.0, 3.0], [True, 6], [None, 3], [], [4], np.array([3, 2]),
        np.array([3, 2], np.uint8), mt.constant([1, 6]), mt.TensorShape([3, 2]),
        [mt.constant(3), 2],
    ],
)  # fmt: skip
def test_reshape_takes_the_shapes_that_the_op_takes(shape):
    result, view = (attempt(f, counting(2, 3), shape) for f in (mt.reshape, viz.reshape))
    if isinstance(result, Exception):
        assert (type(view), str(view)) == (type(result), str(result))
    else:
        assert view.description.endswith(f"into {tuple(result.shape)}.")


def test_reshape_reads_a_lone_size_as_its_box_does_and_shows_the_right_call():
    assert viz.reshape(counting(2, 3), 6).description.startswith("mt.reshape(t, [6])")


@pytest.mark.parametrize(
    "key",
    [
        np.int8(1), mt.constant(1), mt.Variable(1), np.array(1), [1, 2], [slice(None), 0], (), 1.0,
        slice(np.int64(1), mt.constant(2)), slice(0.5), mt.constant(1.0), 2, np.array([0, 1]),
    ],
)  # fmt: skip
def test_indexing_takes_the_positions_that_brackets_take(key):
    result, view = (attempt(f, counting(2, 3), key) for f in (operator.getitem, viz.indexing))
    assert isinstance(view, Exception) == isinstance(result, Exception)
    if not isinstance(result, Exception):
        assert view.description.endswith(f"has shape {tuple(result.shape)}.")
