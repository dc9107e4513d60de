"""The exercises of the chapter on dtypes. Reading on gives the solutions away."""

import itertools

import numpy as np

import minitensor as mt
from minitensor.course import exercise


def pair(a, b, dtype):
    return mt.constant(a, dtype), mt.constant(b, dtype)


# Integers and casts


@exercise(
    lambda: [
        pair([10, 30], [30, 10], mt.uint8),
        pair([[0, 255, 7], [200, 20, 128]], [[255, 0, 7], [20, 200, 127]], mt.uint8),
    ],
    hints=[
        "In `uint8`, 10 - 30 wraps around to 236.",
        "The differences run from -255 to 255. Subtract in a dtype that holds them all.",
    ],
)
def change(before, after):
    difference = mt.cast(after, mt.int32) - mt.cast(before, mt.int32)
    return mt.cast(abs(difference), mt.uint8)


WRAPPED = "the subtraction wrapped around. Widen both frames first, and then use `abs`."


@change.mistake(f"Where a pixel got darker, {WRAPPED}")
def _(before, after):
    return after - before


@change.mistake(f"Where a pixel got brighter, {WRAPPED}")
def _(before, after):
    return before - after


@change.mistake("A `uint8` is never negative, so `abs` refuses it. Widen before you subtract.")
def _(before, after):
    return abs(after - before)


@change.mistake("Small changes are right, but large ones wrap. Subtract in more than 8 bits.")
def _(before, after):
    return mt.cast(abs(mt.cast(after, mt.int8) - mt.cast(before, mt.int8)), mt.uint8)


@change.mistake("The values are right. Now narrow them to `uint8` again.")
def _(before, after):
    return abs(mt.cast(after, mt.int32) - mt.cast(before, mt.int32))


@exercise(
    lambda: [
        (mt.constant([0.0, 0.25, 1.0]),),
        (mt.constant([[-0.2, 0.001, 0.999], [1.2, 0.75, 3.0]]),),
        (mt.constant([1000.0, -1000.0, 0.1234, 0.91, 0.61, 0.0021, 1.003]),),
    ],
    hints=[
        "0.25 gives 63.75, which must become 64. What does a cast make of it?",
        "Round and clip while the values are still floats. The cast comes last.",
    ],
)
def to_pixels(values):
    nearest = mt.round(values * 255)
    return mt.cast(mt.clip_by_value(nearest, 0, 255), mt.uint8)


@to_pixels.mistake("Some pixels are 1 too low, because a cast truncates. Round first.")
def _(values):
    return mt.cast(mt.clip_by_value(values * 255, 0, 255), mt.uint8)


@to_pixels.mistake("The values outside the range wrapped around. Clip before you cast to `uint8`.")
def _(values):
    return mt.cast(mt.cast(mt.round(values * 255), mt.int32), mt.uint8)


@to_pixels.mistake("Every pixel is 0 or 255. Multiply first, while the fractions are still there.")
def _(values):
    return mt.cast(mt.clip_by_value(values, 0, 1), mt.uint8) * 255


@to_pixels.mistake("Every pixel is 0 or 255. Multiply first, and round afterwards.")
def _(values):
    return mt.cast(mt.round(mt.clip_by_value(values, 0, 1)) * 255, mt.uint8)


@exercise(
    lambda: [
        pair([200, 3], [100, 5], mt.uint8),
        pair([255, 0, 255, 4], [255, 255, 2, 7], mt.uint8),
        pair([-128, 127, -128, -3, 100], [127, 127, -128, 0, -101], mt.int8),
        pair([2**63 - 1, -(2**63), 2**60 + 1], [2**63 - 3, 2**63 - 1, 2**60 + 5], mt.int64),
        pair([[2**31 - 1, -7], [-5, 6]], [[2**31 - 2, -2], [-1, -9]], mt.int32),
        pair([2**64 - 1, 2**63, 1], [2**64 - 3, 2, 2**64 - 1], mt.uint64),
    ],
    hints=[
        "Halve first, and add afterwards. Half of one plus half of the other always fits.",
        "Try that on 3 and 5, on 3 and 4, and on 2 and 4. When is it too low?",
        "`a % 2` is what `a // 2` dropped. Two such remainders add up to a whole.",
    ],
)
def midpoint(a, b):
    return a // 2 + b // 2 + (a % 2 + b % 2) // 2


@midpoint.mistake("The sum wrapped around before it was halved.")
def _(a, b):
    return (a + b) // 2


@midpoint.mistake("Nearly. When both numbers are odd, two halves are lost, so you are 1 too low.")
def _(a, b):
    return a // 2 + b // 2


@midpoint.mistake(
    "The difference can wrap around too: when it is too large, or unsigned and below 0."
)
def _(a, b):
    return a + (b - a) // 2


@midpoint.mistake("Widening works for the narrow dtypes, but a sum in 64 bits still wraps.")
def _(a, b):
    return mt.cast((mt.cast(a, mt.int64) + mt.cast(b, mt.int64)) // 2, a.dtype)


# Floats


@exercise(
    lambda: [
        (mt.constant([0.5, 0.1]),),
        (mt.constant([[2048.0, 2049.0, 2050.0], [-6.5, 70000.0, 1e-9]]),),
        (mt.constant([1 + 2**-23, 1 + 2**-10, 0.0, 65504.0, 65536.0, 2**-24, 2**-25]),),
    ],
    hints=[
        "Try the cast, and see whether anything changed.",
        "A cast from `float16` to `float32` never changes a value, so compare in `float32`.",
    ],
)
def fits_float16(values):
    there_and_back = mt.cast(mt.cast(values, mt.float16), mt.float32)
    return there_and_back == values


@fits_float16.mistake(
    "You got `True` everywhere. Were both sides rounded? Compare with the values as they came."
)
def _(values):
    return mt.cast(values, mt.float16) == mt.cast(values, mt.float16)


@fits_float16.mistake("That checks the range alone. 0.1 is in range, but it is rounded.")
def _(values):
    return abs(values) <= 65504


# Ways to get more bits, and ways to have a library do the careful part.
WIDENING = ["cast", "as_type", "astype", "float", "float32", "float64", "double", "numpy"]
ADDING_UP = ["reduce_sum", "sum", "fsum", "cumsum", "add_n", "reduce_mean", "mean"]
ADDING_UP += ["matmul", "mat_mul", "matvec", "einsum", "tensordot", "norm"]


@exercise(
    lambda: [
        pair([3, 300], [4, 400], mt.float16),
        pair([0, 0, 7], [0, 5, 0], mt.float16),
        pair([200, 0.03, 0, 3000], [190, 0, 40000, 0.05], mt.float16),
        pair(
            [[40000, 1, 0.03], [30000, 0.5, 20000]], [[40000, 30000, 0.04], [2, 1.2, 9]], mt.float16
        ),
    ],
    hints=[
        "Shrink the triangle, find its long side, and enlarge that by the same factor.",
        "No one factor suits all triangles. Divide each by the larger of its own two sides.",
        "Where both sides are 0, that is 0 / 0. Divide by 1 there instead.",
    ],
    without=[*WIDENING, "hypot"],
    tolerance=5e-3,
)
def long_side(a, b):
    larger = mt.maximum(a, b)
    scale = mt.where(larger == 0, mt.ones_like(larger), larger)
    return scale * mt.sqrt((a / scale) ** 2 + (b / scale) ** 2)


@long_side.mistake("The squares overflow to `inf`. Make the sides smaller before you square them.")
def _(a, b):
    return mt.sqrt(a * a + b * b)


@long_side.mistake("Only one case is left: where both sides are 0, you get NaN. Is there a 0 / 0?")
def _(a, b):
    scale = mt.maximum(a, b)
    return scale * mt.sqrt((a / scale) ** 2 + (b / scale) ** 2)


def long_sums():
    uneven = 1 + np.arange(8192) % 7 / 4 + np.arange(8192) / 8192
    vectors = [[1.0, 2.0, 1.5, 3.0], [2.5], np.full(4096, 0.1), uneven]
    return [(mt.constant(vector, mt.float16),) for vector in vectors]


@exercise(
    long_sums,
    hints=[
        "Little is lost when you add two numbers of about the same size.",
        "Think of a tournament: add the values in pairs, and then add those sums in pairs.",
        "One `+` of two slices does a whole round, and halves the length.",
    ],
    without=[*WIDENING, *ADDING_UP],
    tolerance=1e-2,
)
def careful_sum(values):
    while values.shape[0] > 1:
        values = values[0::2] + values[1::2]
    return values[0]


@careful_sum.mistake(
    "The total stopped growing, as the clock did. Do not add the values to one total, one by one."
)
def _(values):
    return mt.constant(sum(values.numpy()))


@careful_sum.mistake("The sum is right, but it is in a vector of length 1. Take the element out.")
def _(values):
    return mt.reduce_sum(values, keepdims=True)


# Promotion


@exercise(
    lambda: [
        (mt.constant([3, 10]), mt.constant(0.5)),
        (mt.constant([200, 7, 1], mt.uint8), mt.constant(1.5, mt.float16)),
        (mt.constant([[1.5], [2.25]]), mt.constant(2.5, mt.float64)),
        (mt.constant([8.5, -3.0], mt.float64), mt.constant(0.25)),
        (mt.constant([1e40, 0.5], mt.float64), mt.constant(1.5, mt.float64)),
    ],
    hints=[
        "One of the two must be cast. Which one, if no fraction may be lost?",
        "The second argument of `mt.cast` can be another tensor's dtype.",
    ],
)
def exchange(amounts, rate):
    return mt.cast(amounts, rate.dtype) * rate


@exchange.mistake("You cast the rate, so it lost its fraction. Cast the amounts instead.")
def _(amounts, rate):
    return amounts * mt.cast(rate, amounts.dtype)


@exchange.mistake("That works only while the rate is `float32`. Ask the rate for its dtype.")
def _(amounts, rate):
    return mt.cast(amounts, mt.float32) * rate


@exchange.mistake("Your result is always `float32`. It should have the dtype of the rate.")
def _(amounts, rate):
    return mt.cast(amounts, mt.float32) * mt.cast(rate, mt.float32)


@exchange.mistake("You multiplied in the dtype of the amounts, so the rate lost its fraction.")
def _(amounts, rate):
    return mt.cast(amounts * mt.cast(rate, amounts.dtype), rate.dtype)


@exchange.mistake("On its way through `float32`, a large `float64` amount overflowed.")
def _(amounts, rate):
    return mt.cast(mt.cast(amounts, mt.float32) * mt.cast(rate, mt.float32), rate.dtype)


def graded_guesses():
    return [
        (mt.constant([[0.1, 0.9, 0.0], [0.8, 0.1, 0.1]]), mt.constant([1, 2])),
        (mt.one_hot([2, 0, 1, 1], 3), mt.constant([2, 0, 1, 0], mt.int64)),
        # In uint8, the guess 259 would wrap around to the label 3.
        (mt.one_hot([259, 5, 7, 0], 300), mt.constant([3, 5, 8, 1], mt.uint8)),
        # 300 right guesses are too many to count in 8 bits.
        (mt.one_hot([0, 1, 1, 1] * 100, 2) - 2, mt.ones([400], mt.int16)),
    ]


@exercise(
    graded_guesses,
    hints=[
        "`argmax` gives `int64`, and `==` needs one dtype. Which side can be cast with no loss?",
        "The mean of ones and zeros is the share of ones, if they are floats.",
    ],
)
def accuracy(scores, labels):
    right = mt.argmax(scores, axis=1) == mt.cast(labels, mt.int64)
    return mt.reduce_mean(mt.cast(right, mt.float32))


@accuracy.mistake("The guesses are `int64`, and the labels may not be. Cast before you compare.")
def _(scores, labels):
    return mt.reduce_mean(mt.cast(mt.argmax(scores, axis=1) == labels, mt.float32))


@accuracy.mistake(
    "A wrong guess counted as right: in `uint8`, 259 wraps around to 3. Widen the labels, and do "
    "not narrow the guesses."
)
def _(scores, labels):
    right = mt.cast(mt.argmax(scores, axis=1), labels.dtype) == labels
    return mt.reduce_mean(mt.cast(right, mt.float32))


@accuracy.mistake("The mean of integers is truncated. Cast the bools to `float32`.")
def _(scores, labels):
    right = mt.argmax(scores, axis=1) == mt.cast(labels, mt.int64)
    return mt.reduce_mean(mt.cast(right, mt.int32))


@accuracy.mistake(
    "The value is right, but it is `float64`, which is what `/` makes of wide integers."
)
def _(scores, labels):
    right = mt.argmax(scores, axis=1) == mt.cast(labels, mt.int64)
    return mt.reduce_sum(mt.cast(right, mt.int32)) / len(right)


@accuracy.mistake("You got 0 each time. Was the share an integer before it became a float?")
def _(scores, labels):
    right = mt.argmax(scores, axis=1) == mt.cast(labels, mt.int64)
    return mt.cast(mt.reduce_mean(mt.cast(right, mt.int32)), mt.float32)


@accuracy.mistake("The count of right guesses wrapped around. 8 bits cannot count past 255.")
def _(scores, labels):
    right = mt.argmax(scores, axis=1) == mt.cast(labels, mt.int64)
    return mt.cast(mt.reduce_sum(mt.cast(right, mt.uint8)), mt.float32) / len(right)


DTYPES = [mt.uint8, mt.int8, mt.uint16, mt.int16, mt.float16]
DTYPES += [mt.uint32, mt.int32, mt.float32, mt.uint64, mt.int64, mt.float64]


@exercise(
    lambda: list(itertools.product(DTYPES, repeat=2)),
    hints=[
        "Write a helper, `holds(wide, narrow)`, and try each dtype of the list with it.",
        "The helper has four cases, since each dtype is an integer or a float. An integer dtype "
        "never holds a float dtype.",
        "For integers in a float, the float's `.max` is not the limit. Its gaps are.",
    ],
)
def safe_dtype(a, b):
    whole_up_to = {mt.float16: 2**11, mt.float32: 2**24, mt.float64: 2**53}

    def holds(wide, narrow):
        if narrow.is_floating:
            return wide.is_floating and wide.size >= narrow.size
        if wide.is_floating:
            return max(-narrow.min, narrow.max) <= whole_up_to[wide]
        return wide.min <= narrow.min and narrow.max <= wide.max

    for dtype in DTYPES:
        if holds(dtype, a) and holds(dtype, b):
            return dtype
    return None


@safe_dtype.mistake(
    "That is NumPy's rule, which falls back on `float64`. But `float64` does not hold every 64-bit "
    "integer, so some pairs have no answer."
)
def _(a, b):
    return mt.as_dtype(np.promote_types(a.name, b.name))


@safe_dtype.mistake(
    "That compares the ranges alone. A float has gaps: `float32` reaches far past `int32`, but it "
    "skips 16,777,217."
)
def _(a, b):
    low, high = min(int(a.min), int(b.min)), max(int(a.max), int(b.max))
    needs_float = a.is_floating or b.is_floating
    candidates = [dtype for dtype in DTYPES if dtype.is_floating or not needs_float]
    return next(dtype for dtype in candidates if int(dtype.min) <= low and high <= int(dtype.max))


@safe_dtype.mistake(
    "`.min` and `.max` are not enough. An integer dtype holds no fractions, and a float dtype "
    "skips whole numbers long before its `.max`."
)
def _(a, b):
    low, high = min(a.min, b.min), max(a.max, b.max)
    return next((dtype for dtype in DTYPES if dtype.min <= low and high <= dtype.max), None)
