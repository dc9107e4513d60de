import numpy as np
import pytest

import minitensor as mt


def gradients(lib, function, *values):
    xs = [lib.constant(value) for value in values]
    with lib.GradientTape() as tape:
        tape.watch(xs)
        y = function(*xs)
    return [None if g is None else float(g) for g in tape.gradient(y, xs)]


def test_the_rule_replaces_the_body(lib):
    @lib.custom_gradient
    def product(a, b, *, factor):
        return a * b, lambda upstream: (upstream * factor, None)

    assert gradients(lib, lambda a, b: 2 * product(a, b, factor=7), 1.0, 2.0) == [14, None]


def test_the_body_may_use_numpy(lib):
    square = lib.custom_gradient(lambda x: (np.square(x.numpy()), lambda g: g * 2 * x))
    assert gradients(lib, square, 3.0) == [6]


def test_nested_arguments_and_unused_results(lib):
    @lib.custom_gradient
    def pair(xs):
        return (xs[0] * 2, xs[1] * 3), lambda g, h: [g * 5 + h, h]

    assert gradients(lib, lambda a, b: pair([a, b])[0], 1.0, 1.0) == [5, 0]


def test_a_method(lib):
    class Layer:
        factor = 4.0

        @lib.custom_gradient
        def call(self, x):
            return x + 1, lambda upstream: upstream * self.factor

    assert gradients(lib, Layer().call, 1.0) == [4]


def test_variables(lib):
    w, x = lib.Variable(3.0), lib.Variable(2.0)

    @lib.custom_gradient
    def scale(x):
        return x * w, lambda upstream, variables: (upstream * 5, [upstream * 9] * len(variables))

    with lib.GradientTape() as tape:
        y = scale(x)
    assert list(map(float, tape.gradient(y, [x, w]))) == [5, 9]
    with pytest.raises(TypeError, match="variables"):
        lib.custom_gradient(lambda x: (x * w, lambda upstream: upstream))(1.0)


def test_second_order_through_a_value_from_the_body(lib):
    @lib.custom_gradient
    def exp(x):
        e = lib.exp(x)
        return e, lambda upstream: upstream * e

    def slope(x):
        with lib.GradientTape() as tape:
            tape.watch(x)
            y = exp(x)
        return tape.gradient(y, x)

    assert gradients(lib, slope, 1.0) == pytest.approx([np.e])


def test_too_few_gradients(lib):
    with pytest.raises(ValueError, match="2"):
        gradients(lib, lib.custom_gradient(lambda a, b: (a * b, lambda g: g)), 1.0, 2.0)


def test_a_gradient_of_the_wrong_shape_is_refused():
    with pytest.raises(mt.errors.ShapeError, match="custom gradient"):
        gradients(mt, mt.custom_gradient(lambda a: (a, lambda g: mt.ones([2]))), 1.0)


def test_complex_gradients_through_a_custom_rule_a_seed_and_a_loop(lib):
    @lib.custom_gradient
    def turned(z):
        return z * z, lambda upstream: upstream * (1 + 2j) * z

    @lib.function(autograph=False)
    def looped(z):
        return lib.while_loop(lambda i, z: i < 2, lambda i, z: (i + 1, z * z + 1j), [0, z])[1]

    z, seed = lib.Variable(1 + 1j), lib.constant(2 - 1j)
    with lib.GradientTape(persistent=True) as tape:
        first, second = turned(3j * z) * 1j, looped(z)
    assert complex(tape.gradient(first, z, seed)) == pytest.approx(9 * (4 + 3j) * (1 - 1j))
    assert complex(tape.gradient(second, z, seed)) == pytest.approx((2 - 1j) * (-12 - 12j))
