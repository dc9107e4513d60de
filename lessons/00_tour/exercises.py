"""The exercises of the tour. Reading on gives the solutions away."""

import minitensor as mt
from minitensor.course import exercise


def in_any_dtype(function, *case):
    """The tour's tasks name no dtype, so every result is compared as float32."""
    result = function(*case)
    if not mt.is_tensor(result):
        return result
    values = mt.cast(result, mt.float32)
    return mt.Variable(values) if isinstance(result, mt.Variable) else values


def some_images():
    (images, _), _ = mt.datasets.digits()
    strong, faint = [[0, 16], [4, 9]], [[2, 11], [7, 3]]
    return [(mt.constant(x, mt.uint8),) for x in [strong, faint, images[:3]]]


@exercise(
    some_images,
    hints=["0 must become 16, 16 must become 0, and 4 must become 12."],
    observe=in_any_dtype,
)
def negative_of(images):
    return 16 - images


@negative_of.mistake("That is the wrong way round. A `uint8` cannot go below 0, so it wrapped.")
def _(images):
    return images - 16


@negative_of.mistake("Full ink is 16 in these images, not 255.")
def _(images):
    return 255 - images


@negative_of.mistake("A `uint8` has no negative values. Which subtraction turns 0 into 16?")
def _(images):
    return -images


@negative_of.mistake("That makes the ink negative. Which subtraction turns 0 into 16?")
def _(images):
    return -mt.cast(images, mt.float32)


@negative_of.mistake("That is the wrong way round: paper became -16, and it should be 16.")
def _(images):
    return mt.cast(images, mt.float32) - 16


@negative_of.mistake("Full ink is always 16, even in a faint image whose largest number is less.")
def _(images):
    return mt.reduce_max(images) - images


def cube(x):
    return x * x * x


@exercise(
    lambda: [(mt.square, 3.0), (cube, -2.0), (mt.sin, 0.0), (mt.square, -0.75)],
    hints=[
        "A tape watches Variables, so put the position in one.",
        "Call the function inside the `with` block, and ask for the gradient after it.",
    ],
    observe=in_any_dtype,
)
def slope_at(function, position):
    x = mt.Variable(position)
    with mt.GradientTape() as tape:
        y = function(x)
    return tape.gradient(y, x)


@slope_at.mistake("That is the function's value. We want its slope: ask a tape for the gradient.")
def _(function, position):
    return function(mt.constant(position))


@slope_at.mistake(
    "You got `None`. Is a `return` missing? If not, the tape saw no path: the position must be a "
    "Variable, and the call must be inside the `with` block."
)
def _(function, position):
    x = mt.constant(position)
    with mt.GradientTape() as tape:
        y = function(x)
    return tape.gradient(y, x)


@slope_at.mistake("A tape cannot follow a Python float. Put the position in a Variable first.")
def _(function, position):
    with mt.GradientTape() as tape:
        y = function(position)
    return tape.gradient(y, position)


@exercise(
    # For 0.09, the descent is still on its way after 100 steps. No short cut ends at that place.
    lambda: [(4.0,), (2.0,), (9.0,), (0.09,)],
    hints=[
        "Start from the loop in section 3. Only the error and the numbers change.",
        "The error is `(w * w - number) ** 2`. Each step needs a new tape.",
    ],
    observe=in_any_dtype,
)
def square_root(number):
    w = mt.Variable(1.0)
    for _ in range(100):
        with mt.GradientTape() as tape:
            error = (w * w - number) ** 2
        w.assign_sub(0.02 * tape.gradient(error, w))
    return w


def after_steps(count, number):
    w = 1.0
    for _ in range(count):
        w -= 0.02 * 4 * w * (w * w - number)
    return mt.Variable(w)


@square_root.mistake(
    "That is the exact root, but for a small number, 100 steps from 1.0 do not get so far. Take "
    "those steps, and return the place where they end."
)
def _(number):
    return mt.Variable(number**0.5)


@square_root.mistake("That is where one step leads. Take 100: is the `return` inside the loop?")
def _(number):
    return after_steps(1, number)


@square_root.mistake(
    "That is where 99 steps lead. `range(1, 100)` has 99, and `range(100)` has 100."
)
def _(number):
    return after_steps(99, number)


@square_root.mistake(
    "A gradient was `None`. Is the error computed inside the `with` block? And did you write "
    "`w = w - ...`? That makes `w` a plain tensor. `w.assign_sub(...)` keeps the Variable."
)
def _(number):
    w = mt.Variable(1.0)
    for _ in range(100):
        with mt.GradientTape() as tape:
            error = (w * w - number) ** 2
        w = w - 0.02 * tape.gradient(error, w)
    return w


@square_root.mistake("`w` heads for the number itself. The error must compare `w * w` with it.")
def _(number):
    w = mt.Variable(1.0)
    for _ in range(100):
        with mt.GradientTape() as tape:
            error = (w - number) ** 2
        w.assign_sub(0.02 * tape.gradient(error, w))
    return w
