"""When old and new graphs are mixed, the error blames what is older, and its advice is a cure."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest

import minitensor as mt


def build(lib=mt):
    v1 = lib.compat.v1
    with lib.Graph().as_default() as graph:
        km = v1.placeholder(lib.float32, [], name="km")
        rate = v1.Variable(2.0, name="rate")
        fare = lib.multiply(km, 3.0, name="fare")
    return SimpleNamespace(graph=graph, km=km, rate=rate, fare=fare, session=v1.Session("", graph))


def blamed(action):
    with pytest.raises(ValueError) as raised:
        action()
    lines = str(raised.value).splitlines()
    return {line.partition(" is stale")[0] for line in lines if " is stale" in line}


TITLES = ["This Session", "The fetch 'fare:0'", "A key of the feed, 'km:0',"]
MIXES = [ages for ages in itertools.product(range(3), repeat=3) if len(set(ages)) > 1]


def run(session, fetch, key):
    return session.session.run(fetch.fare, {key.km: 2})


@pytest.mark.parametrize("ages", MIXES)
def test_a_run_blames_all_that_is_older_and_renewing_that_cures_it(ages):
    builds = [build() for _ in range(3)]
    stale = blamed(lambda: run(*[builds[age] for age in ages]))
    assert stale == {title for title, age in zip(TITLES, ages, strict=True) if age < max(ages)}
    cured = [max(ages) if title in stale else age for title, age in zip(TITLES, ages, strict=True)]
    assert run(*[builds[age] for age in cured]) == 6


@pytest.mark.parametrize("ages", [(0, 1, 1), (1, 0, 1), (1, 1, 0)])
def test_a_run_raises_tensorflows_class(tf, ages):
    classes = []
    for lib in (tf, mt):
        builds = [build(lib), build(lib)]
        with pytest.raises(Exception) as raised:
            run(*[builds[age] for age in ages])
        classes.append(raised.type)
    assert issubclass(classes[1], classes[0])


USES = {
    "sum": (lambda a, b: a.km + b.fare, "'km:0'", "'fare:0'"),
    "expression": (lambda a, b: 2 * a.km + 3 * b.fare, "'km:0'", "'fare:0'"),
    "variable": (lambda a, b: a.rate * b.km, "'rate:0'", "'km:0'"),
    "assignment": (lambda a, b: a.rate.assign(b.km), "'rate:0'", "'km:0'"),
    "stack": (lambda a, b: mt.stack([a.km, b.fare]), "'km:0'", "'fare:0'"),
    "group": (lambda a, b: mt.group(a.km, b.fare), "'km'", "'fare'"),
    "gradients": (lambda a, b: mt.gradients(a.fare, [b.rate]), "'fare:0'", "'rate:0'"),
}


@pytest.mark.parametrize("use", USES)
def test_an_op_blames_its_older_input_in_either_place(use):
    action, first, second = USES[use]
    old, new = build(), build()
    assert blamed(lambda: action(old, new)) == {first}
    assert blamed(lambda: action(new, old)) == {second}
    with new.graph.as_default():
        assert blamed(lambda: action(old, new)) == {first}


def test_an_old_block_is_blamed_for_a_new_input():
    old, new = build(), build()
    with old.graph.as_default():
        assert blamed(lambda: new.km * 2.0) == {"The block that this line is in"}
        with new.km.graph.as_default():
            assert (new.km * 2.0).graph is new.graph


def test_a_branch_blames_the_old_tensor_that_it_captures():
    old, new = build(), build()
    assert blamed(lambda: mt.cond(new.km > 0, lambda: old.fare * 2, lambda: new.km)) == {"'fare:0'"}


def test_a_function_that_is_called_outside_the_graph_of_what_it_captures():
    taxi = build()
    double = mt.function(lambda: taxi.km * 2)
    with pytest.raises(TypeError, match="Call it in a block"):
        double()
    with taxi.km.graph.as_default():
        assert taxi.session.run(double(), {taxi.km: 2}) == 4


ASKS = ["op", "graph", "name", "value_index", "eval()", "consumers()"]


@pytest.mark.parametrize("ask", ASKS)
def test_an_eager_tensor_explains_what_only_a_symbolic_one_has(lib, ask):
    expected = NotImplementedError if ask.endswith("()") else AttributeError
    with pytest.raises(expected, match=r"is eager.*as_default" if lib is mt else "eager"):
        eval(f"x.{ask}", {"x": lib.constant(1.0)})


def test_set_shape_only_checks_an_eager_tensor(lib):
    lib.ones([2, 3]).set_shape([None, 3])
    with pytest.raises(ValueError):
        lib.ones([2, 3]).set_shape([3, 3])


@pytest.mark.parametrize(
    ("make", "shown"),
    [
        (lambda: mt.constant(502.4), "<Tensor of shape () and dtype float32>"),
        (lambda: mt.Variable([1.0, 2.0]), "<Variable of shape (2,) and dtype float32>"),
        (lambda: np.ones((2, 9)), "<ndarray of shape (2, 9) and dtype float64>"),
        (lambda: np.float64(502.4000244140625), "np.float64(502.4000244140625)"),
    ],
)
def test_a_fetch_that_is_refused_is_shown_so_that_it_can_be_read(make, shown):
    with pytest.raises(TypeError) as raised:
        build().session.run(make())
    assert f"Cannot fetch {shown}:" in str(raised.value)
