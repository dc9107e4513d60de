"""Other answers to the exercises of the tour."""

import numpy as np

import minitensor as mt
from tests.course.answers.marks import right, wrong


@right("negative_of")
def subtracts_from_16(images):
    return 16 - images


@right("negative_of")
def casts_to_float_first(images):
    return 16 - mt.cast(images, mt.float32)


@right("negative_of")
def casts_to_int_and_takes_abs(images):
    return abs(mt.cast(images, mt.int32) - 16)


@wrong("negative_of", "should be a tensor")
def negative_in_numpy(images):
    return 16 - images.numpy()


@wrong("negative_of", "Full ink is always 16")
def subtracts_from_the_darkest_pixel(images):
    return mt.reduce_max(images) - images


@wrong("negative_of", "not 255")
def subtracts_from_255(images):
    return 255 - images


@wrong("negative_of", "wrong way round")
def subtracts_16_in_floats(images):
    return mt.cast(images, mt.float32) - 16


@right("slope_at")
def tapes_a_variable(function, position):
    w = mt.Variable(position)
    with mt.GradientTape() as tape:
        y = function(w)
    return tape.gradient(y, w)


@right("slope_at")
def watches_a_constant(function, position):
    x = mt.constant(position)
    with mt.GradientTape() as tape:
        tape.watch(x)
        y = function(x)
    return tape.gradient(y, x)


@right("slope_at")
def tapes_in_float64(function, position):
    w = mt.Variable(position, dtype=mt.float64)
    with mt.GradientTape() as tape:
        y = function(w)
    return tape.gradient(y, w)


@wrong("slope_at", "should be a tensor")
def returns_the_slope_by_numpy(function, position):
    return tapes_a_variable(function, position).numpy()


@wrong("slope_at", "inside the `with` block")
def calls_outside_the_tape(function, position):
    w = mt.Variable(position)
    with mt.GradientTape() as tape:
        pass
    return tape.gradient(function(w), w)


@wrong("slope_at")
def drops_the_sign(function, position):
    return abs(tapes_a_variable(function, position))


@wrong("slope_at")
def rounds_the_position(function, position):
    return tapes_a_variable(function, float(int(position)))


def descend(number, start=1.0, steps=100, rate=0.02):
    w = mt.Variable(start)
    for _ in range(steps):
        with mt.GradientTape() as tape:
            error = (w * w - number) ** 2
        w.assign_sub(rate * tape.gradient(error, w))
    return w


@right("square_root")
def descends_in_a_helper(number):
    return descend(number)


@right("square_root")
def descends_with_its_own_derivative(number):
    w = mt.Variable(1.0)
    for _ in range(100):
        w.assign(w - 0.02 * 4 * w * (w**2 - number))
    return w


@right("square_root")
def descends_in_float64(number):
    return descend(number, start=np.float64(1))


@wrong("square_root", "exact root")
def takes_the_root_directly(number):
    return mt.Variable(number**0.5)


@wrong("square_root", "exact root")
def starts_at_the_root(number):
    return descend(number, start=number**0.5)


@wrong("square_root", "99 steps")
def takes_99_steps(number):
    return descend(number, steps=99)


@wrong("square_root")
def takes_500_steps(number):
    return descend(number, steps=500)


@wrong("square_root")
def halves_the_rate(number):
    return descend(number, rate=0.01)


@wrong("square_root", "exact root")
def uses_newtons_method(number):
    w = mt.Variable(1.0)
    for _ in range(100):
        w.assign((w + number / w) / 2)
    return w
