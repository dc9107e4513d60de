import numpy as np
import pytest

import minitensor as mt
from minitensor.autodiff.checker import check_gradients


def branching(tf, x, y):
    return tf.cond(tf.reduce_sum(x) > 0, lambda: tf.sin(x) * y, lambda: x * x * y * y)


def looping(tf, x, y):
    return tf.while_loop(lambda i, z: i < 3, lambda i, z: (i + 1, tf.tanh(z * y) + x), (0, x))[1]


def nested(tf, x, y):
    def turn(i, z):
        return i + 1, tf.cond(tf.equal(i, 0), lambda: looping(tf, z, y), lambda: z * x)

    return tf.while_loop(lambda i, z: i < 9, turn, (0, x), maximum_iterations=2)[1]


def with_derivatives(tf, program, x, y):
    with tf.GradientTape() as outer:
        outer.watch(y)
        with tf.GradientTape() as inner:
            inner.watch([x, y])
            out = program(tf, x, y)
        first = inner.gradient(out, [x, y])
    return [out, *first, outer.gradient(first[0], y)]


PROGRAMS = pytest.mark.parametrize("program", [branching, looping, nested])
INPUTS = pytest.mark.parametrize("x", [np.array([0.5, 1.0]), np.array([-0.5, 0.25])])
Y = np.array(0.75)


@PROGRAMS
@INPUTS
def test_every_mode_agrees_with_tensorflow(tf, program, x):
    expected = with_derivatives(tf, program, tf.constant(x), tf.constant(Y))
    inputs = mt.constant(x), mt.constant(Y)
    with mt.compat.v1.Session(graph=mt.Graph()) as session:
        placeholders = tuple(mt.compat.v1.placeholder(mt.float64) for _ in range(2))
        out = program(mt, *placeholders)
        first = mt.gradients(out, placeholders)
        in_session = session.run(
            [out, *first, *mt.gradients(first[0], placeholders[1])], {placeholders: (x, Y)}
        )
    for results in [
        in_session,
        with_derivatives(mt, program, *inputs),
        mt.function(with_derivatives)(mt, program, *inputs),
        with_derivatives(mt, mt.function(program), *inputs),
    ]:
        for actual, reference in zip(results, expected, strict=True):
            np.testing.assert_allclose(actual, reference)


@PROGRAMS
def test_gradients_of_third_order(program):
    traced = mt.function(lambda x, y: program(mt, x, y))
    check_gradients(traced, [np.array([0.5]), Y], order=3)


def test_only_the_chosen_branch_has_effects(lib):
    a, b = lib.Variable(0), lib.Variable(0)
    choose = lib.function(lambda p: lib.cond(p, lambda: a.assign_add(1), lambda: b.assign_add(1)))
    for p in True, True, False:
        choose(lib.constant(p))
    assert (int(a), int(b)) == (2, 1)


def test_a_gradient_sees_the_first_runs_state_and_repeats_no_effect(capsys):
    w = mt.Variable(2.0)

    @mt.function
    def f(x):
        def turn(i, z):
            z = z * w * mt.random.uniform([], 1, 2)
            w.assign_add(1.0)
            mt.print(i)
            return i + 1, z

        return mt.while_loop(lambda i, z: i < 2, turn, (0, x))[1]

    x = mt.Variable(1.0)
    with mt.GradientTape() as tape:
        y = f(x)
    for_x, for_w = tape.gradient(y, [x, w])
    assert float(for_x) == pytest.approx(float(y))
    assert float(for_w) == pytest.approx(float(y) * (1 / 2 + 1 / 3))
    assert (float(w), capsys.readouterr().err) == (4, "0\n1\n")


def test_a_size_may_change_only_with_shape_invariants(lib):
    def grow(**options):
        def turn(i, x):
            return i + 1, lib.concat([x, x], 0)

        return lib.while_loop(lambda i, x: i < 3, turn, (0, lib.ones([1])), **options)[1]

    shapes = (lib.TensorShape([]), lib.TensorShape([None]))
    assert lib.function(lambda: grow(shape_invariants=shapes))().shape == [8]
    with pytest.raises(ValueError):
        lib.function(lambda: grow())()


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda p: mt.cond(p, lambda: 1, lambda: 1.0), "returns int32, and false_fn returns float"),
        (lambda p: mt.cond(p, 1, 2), "are functions"),
        (lambda p: mt.cond([p, p], lambda: 1, lambda: 2), "reduce_all"),
        (lambda p: mt.while_loop(lambda i: p, lambda i: i / 2, [1]), "must stay int32"),
        (lambda p: mt.while_loop(lambda i: p, lambda i: [i, i], [1]), "its body returns 2"),
    ],
)
def test_message(mistake, message):
    with pytest.raises((TypeError, ValueError), match=message):
        mt.function(mistake)(mt.constant(True))
