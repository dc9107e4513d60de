"""Other answers to the exercises of the chapter on dtypes."""

import math

import numpy as np

import minitensor as mt
from tests.course.answers.marks import right, wrong

DTYPES = [mt.uint8, mt.int8, mt.uint16, mt.int16, mt.float16]
DTYPES += [mt.uint32, mt.int32, mt.float32, mt.uint64, mt.int64, mt.float64]


@right("change")
def larger_minus_smaller(before, after):
    return mt.maximum(before, after) - mt.minimum(before, after)


@wrong("change", "more than 8 bits")
def smaller_of_both_wrapped_differences(before, after):
    return mt.minimum(before - after, after - before)


@wrong("change", "wrapped around")
def widened_after_subtracting(before, after):
    return mt.cast(abs(mt.cast(before - after, mt.int32)), mt.uint8)


@right("to_pixels")
def half_added_and_truncated(values):
    return mt.cast(mt.clip_by_value(values, 0.0, 1.0) * 255 + 0.5, mt.uint8)


@wrong("to_pixels")
def scaled_by_256(values):
    return mt.cast(mt.clip_by_value(values * 256, 0, 255), mt.uint8)


@wrong("to_pixels")
def clipped_after_a_cast_to_int16(values):
    return mt.cast(mt.clip_by_value(mt.cast(mt.round(values * 255), mt.int16), 0, 255), mt.uint8)


@wrong("to_pixels", "round afterwards")
def rounded_before_scaling(values):
    return mt.cast(mt.round(mt.clip_by_value(values, 0.0, 1.0)) * 255, mt.uint8)


@right("midpoint")
def halves_and_remainders(a, b):
    return a // 2 + b // 2 + (a % 2) * (b % 2)


@right("midpoint")
def in_python_integers(a, b):
    exact = (a.numpy().astype(object) + b.numpy().astype(object)) // 2
    return mt.constant(np.array(exact, a.numpy().dtype))


@wrong("midpoint")
def half_the_way_from_the_smaller(a, b):
    low, high = mt.minimum(a, b), mt.maximum(a, b)
    return low + (high - low) // 2


@wrong("midpoint")
def through_float64(a, b):
    return mt.cast(mt.floor((mt.cast(a, mt.float64) + mt.cast(b, mt.float64)) / 2), a.dtype)


@wrong("midpoint")
def halves_in_int64(a, b):
    x, y = mt.cast(a, mt.int64), mt.cast(b, mt.int64)
    return mt.cast(x // 2 + y // 2 + (x % 2) * (y % 2), a.dtype)


@wrong("fits_float16")
def relatively_unchanged(values):
    return abs(mt.cast(mt.cast(values, mt.float16), mt.float32) - values) <= 1e-6 * abs(values)


@right("fits_float16")
def difference_is_zero(values):
    return mt.cast(mt.cast(values, mt.float16), mt.float32) - values == 0


@wrong("fits_float16")
def not_rounded_down(values):
    return mt.cast(mt.cast(values, mt.float16), mt.float32) >= values


@right("long_side")
def ratio_of_small_to_large(a, b):
    large, small = mt.maximum(a, b), mt.minimum(a, b)
    return mt.where(large == 0, large, large * mt.sqrt(1 + (small / large) ** 2))


@right("long_side")
def three_fixed_scales(a, b):
    large = mt.maximum(a, b)
    one = mt.ones_like(a)
    s = mt.where(large > 128, 256 * one, one)
    s = mt.where(large > 16384, 1024 * one, s)
    return s * mt.sqrt((a / s) ** 2 + (b / s) ** 2)


@wrong("long_side")
def one_fixed_scale(a, b):
    return 256 * mt.sqrt((a / 256) ** 2 + (b / 256) ** 2)


@wrong("long_side")
def scaled_by_the_sum(a, b):
    s = mt.maximum(a + b, 0.01)
    return s * mt.sqrt((a / s) ** 2 + (b / s) ** 2)


@wrong("long_side", "`numpy`")
def widened_by_constant(a, b):
    x, y = mt.constant(a.numpy(), "float32"), mt.constant(b.numpy(), "float32")
    return mt.constant(mt.sqrt(x * x + y * y).numpy(), a.dtype)


@wrong("long_side", "`numpy`")
def left_to_numpy_hypot(a, b):
    return mt.constant(np.hypot(a, b))


@right("careful_sum")
def by_recursion(values):
    if len(values) == 1:
        return values[0]
    return by_recursion(values[::2] + values[1::2])


@right("careful_sum")
def with_kahans_correction(values):
    total = lost = values[0] * 0
    for value in values:
        step = value - lost
        after = total + step
        total, lost = after, (after - total) - step
    return total


@right("careful_sum")
def total_named_sum(values):
    sum = values
    while len(sum) > 1:
        sum = sum[::2] + sum[1::2]
    return sum[0]


@wrong("careful_sum", "stopped growing")
def smallest_first(values):
    total = values[0] * 0
    for value in mt.sort(values):
        total = total + value
    return total


@wrong("careful_sum", "`numpy`")
def total_in_a_python_float(values):
    total = 0.0
    for value in values.numpy().tolist():
        total += value
    return mt.constant(total, mt.float16)


@wrong("careful_sum", "`sum`")
def sum_method(values):
    return values.sum()


@right("careful_sum")
def rounds_counted_by_log2(values):
    for _ in range(int(math.log2(len(values)))):
        values = values[::2] + values[1::2]
    return values[0]


@wrong("careful_sum", "`fsum`")
def left_to_fsum(values):
    return mt.constant(math.fsum(values.numpy()), mt.float16)


@right("exchange")
def product_in_float64(amounts, rate):
    return mt.cast(mt.cast(amounts, mt.float64) * mt.cast(rate, mt.float64), rate.dtype)


@wrong("exchange", "lost its fraction")
def rate_cast_to_amounts(amounts, rate):
    return mt.cast(amounts * mt.cast(rate, amounts.dtype), rate.dtype)


@wrong("exchange", "overflowed")
def product_in_float32(amounts, rate):
    return mt.cast(mt.cast(amounts, mt.float32) * mt.cast(rate, mt.float32), rate.dtype)


@right("accuracy")
def counted_and_divided(scores, labels):
    hits = mt.argmax(scores, axis=1) == mt.cast(labels, mt.int64)
    return mt.reduce_sum(mt.cast(hits, mt.float32)) / len(labels)


@wrong("accuracy", "259 wraps")
def both_as_uint8(scores, labels):
    hits = mt.cast(mt.argmax(scores, axis=1), mt.uint8) == mt.cast(labels, mt.uint8)
    return mt.reduce_mean(mt.cast(hits, mt.float32))


@wrong("accuracy", "0 each time")
def mean_of_integers(scores, labels):
    hits = mt.argmax(scores, axis=1) == mt.cast(labels, mt.int64)
    return mt.cast(mt.reduce_mean(mt.cast(hits, mt.int32)), mt.float32)


@wrong("accuracy")
def counted_in_uint8(scores, labels):
    hits = mt.argmax(scores, axis=1) == mt.cast(labels, mt.int64)
    return mt.reduce_sum(mt.cast(hits, mt.uint8)) / mt.cast(len(labels), mt.uint8)


@wrong("accuracy", "past 255")
def count_in_uint8(scores, labels):
    hits = mt.argmax(scores, axis=1) == mt.cast(labels, mt.int64)
    return mt.cast(mt.reduce_sum(mt.cast(hits, mt.uint8)), mt.float32) / len(labels)


@right("safe_dtype")
def by_numpys_safe_casts(a, b):
    def holds(wide, x):
        if x.is_integer and wide.is_floating:
            return x.size < wide.size
        return np.can_cast(x.name, wide.name)

    return next((d for d in DTYPES if holds(d, a) and holds(d, b)), None)


@wrong("safe_dtype")
def later_in_the_list(a, b):
    return max(a, b, key=DTYPES.index)
