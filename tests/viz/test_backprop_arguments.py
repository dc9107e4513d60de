"""Whatever the arguments are, `viz.backprop` must agree with a real call under a real tape."""

import collections

import numpy as np
import pytest

import minitensor as mt
from minitensor import viz
from minitensor.viz.drawing import lettering
from tests.viz.test_views import words

c = mt.constant
LOGITS = [[1.0, 2.0, 0.5], [0.0, -1.0, 3.0]]
Pair = collections.namedtuple("Pair", "w b")


def entropy(logits, labels):
    return mt.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits)


def keras_entropy(logits, labels):
    return mt.keras.losses.SparseCategoricalCrossentropy(from_logits=True)(labels, logits)


def product(x, y):
    return x * y + x


def reduced(x, how, square=False, axis=None):
    return {"sum": mt.reduce_sum, "max": mt.reduce_max}[how](x * x if square is True else x, axis)


def only_plain(x, gain):
    return x * {0.5: 3.0}[gain]


def f64(value):
    return c(value, mt.float64)


# A function, what the picture is given, and what a tape would be given.
CASES = {
    "ints": (product, [2, 3], [c(2.0), c(3.0)]),
    "a float and an int": (product, [2.0, 3], [c(2.0), c(3.0)]),
    "an int list": (mt.square, [[1, 2]], [c([1.0, 2.0])]),
    "an int list as a factor": (product, [[1, 2], 0.5], [c([1.0, 2.0]), c(0.5)]),
    "an int array as a factor": (product, [c(0.5), np.arange(2)], [c(0.5), c([0.0, 1.0])]),
    "labels": (entropy, [LOGITS, [0, 2]], [c(LOGITS), [0, 2]]),
    "labels in an array": (entropy, [np.array(LOGITS), np.array([0, 2])], [f64(LOGITS), [0, 2]]),
    "labels that could be cast": (keras_entropy, [LOGITS, [0, 2]], [c(LOGITS), [0, 2]]),
    "int logits and labels": (entropy, [[[1, 2]], [0]], [c([[1.0, 2.0]]), [0]]),
    "a count": (lambda x, n: sum(x**i for i in range(n)), [2, 3], [c(2.0), 3]),
    "a shape": (mt.reshape, [LOGITS, (3, 2)], [c(LOGITS), (3, 2)]),
    "an index": (lambda x, i: x[i] * [1.0, 5.0][i], [[1.0, 2.0], 1], [c([1.0, 2.0]), 1]),
    "float64 beside float32": (product, [c(0.1), np.float64(0.7)], [c(0.1), c(0.7)]),
    "a float beside float64": (product, [0.1, f64(0.7)], [f64(0.1), f64(0.7)]),
    "float64 inside": (lambda x: x * x * f64(0.7), [0.1], [f64(0.1)]),
    "float16": (product, [0.5, c(3, mt.float16)], [c(0.5, mt.float16), c(3, mt.float16)]),
    "text, a flag and an axis": (reduced, [LOGITS, "max", True, 1], [c(LOGITS), "max", True, 1]),
    "a mask": (mt.boolean_mask, [[1.0, 2.0], [True, False]], [c([1.0, 2.0]), [True, False]]),
    "a function and None": (lambda x, f, _: f(x), [0.5, mt.sin, None], [c(0.5), mt.sin, None]),
    "a setting": (only_plain, [2.0, 0.5], [c(2.0), 0.5]),
    "a Variable": (product, [mt.Variable(2.0), 3], [c(2.0), c(3.0)]),
    "a tensor twice": (product, [c(2.0)] * 2, [c(2.0)] * 2),
    "a Variable twice": (product, [mt.Variable(2.0)] * 2, [c(2.0)] * 2),
    "a dictionary": (
        lambda p: entropy(p["x"] * p["gain"], p["y"]),
        [{"x": LOGITS, "y": [0, 2], "gain": mt.Variable(2.0)}],
        [{"x": c(LOGITS), "y": [0, 2], "gain": c(2.0)}],
    ),
    "a list of arrays": (
        lambda p: p[0] @ p[0] + p[1],
        [[np.ones((2, 2)), np.ones(2)]],
        [[f64(np.ones((2, 2))), f64(np.ones(2))]],
    ),
    "a named tuple": (lambda p: p.w * p.b, [Pair(2.0, 3.0)], [Pair(c(2.0), c(3.0))]),
}


def last_value(view):
    return view._values[-1][0].exact


def gradients(view):
    lines = [line.exact for line in view._frames[-1].lines]
    return [line.partition(" = ")[2] for line in lines if line.startswith("∇") and " = " in line]


@pytest.mark.parametrize("name", CASES)
def test_values_and_gradients_are_a_tapes(name):
    function, given, real = CASES[name]
    sources = [x for x in mt.core.nest.flatten(real) if mt.is_tensor(x)]
    with mt.GradientTape() as tape:
        tape.watch(sources)
        result = function(*real)
    view = viz.backprop(function, *given)
    assert last_value(view) == lettering.in_full(np.asarray(result))
    expected = tape.gradient(result, sources)
    assert gradients(view) == [lettering.in_full(np.asarray(x)) for x in expected]
    assert "the path breaks" not in words(view)


def test_keyword_arguments():
    view = viz.backprop(reduced, x=[1.0, 2.0], how="sum", square=True)
    assert view.description == "Backpropagation. ∇x = [2 4]"
    with pytest.raises(TypeError, match="both by position and by name"):
        viz.backprop(product, 1.0, x=2.0)


def test_every_argument_is_named():
    x = c(2.0)
    assert "∇x = 5; ∇y = 5; x and y are one tensor" in viz.backprop(product, x, x).description
    assert "∇p['b'][1] = 4" in viz.backprop(lambda p: p["b"][1] ** 2, {"b": [1.0, x]}).description
    assert "∇labels is None. It is int32" in viz.backprop(entropy, LOGITS, [0, 2]).description
    assert "gain has no gradient" in viz.backprop(only_plain, 2.0, 0.5).description


def test_a_ragged_argument_has_one_gradient():
    view = viz.backprop(lambda x: x * x, mt.ragged.constant([[1.0, 2.0], [3.0]]))
    assert view.description == "Backpropagation. ∇x = [2 4 6]"


def test_a_refused_call_changes_no_variable():
    calls = mt.Variable(0)

    def counted(x, y):
        calls.assign_add(1)
        return x * y

    view = viz.backprop(counted, 2.0, 3)
    assert int(calls) == 1
    assert "sets Variable = 1" in view.set(step=1).description


def test_the_error_is_the_functions_own():
    with pytest.raises(AttributeError, match="no_such_thing"):
        viz.backprop(lambda x, y: (x * y).no_such_thing, 2.0, 3)
