"""Answers to the exercises of chapter 12."""

import functools
import math

import numpy as np

import minitensor as mt
from minitensor.kernels import vector_math
from tests.course.answers.marks import right, wrong

f32 = np.float32


@right("leaky_relu")
def leaky_with_max(x, out):
    for i, value in enumerate(x):
        out[i] = max(value, 0.1 * value)


@wrong("leaky_relu", "afterwards")
def leaky_changing_its_input(x, out):
    for i in range(len(x)):
        if x[i] < 0:
            x[i] /= 10
        out[i] = x[i]


@wrong("leaky_relu", "NaN")
def leaky_adding_to_out(x, out):
    for i in range(len(x)):
        out[i] += max(x[i], x[i] / 10)


@wrong("leaky_relu", "write the loop")
def leaky_without_a_loop(x, out):
    out[:] = np.maximum(x, x / 10)


@right("silu")
def silu_with_tanh(x, out):
    for i in range(len(x)):
        out[i] = f32(0.5) * x[i] * (f32(1) + vector_math.tanh(f32(0.5) * x[i]))


@wrong("silu", "C library")
def silu_with_a_power(x, out):
    for i in range(len(x)):
        out[i] = x[i] / (f32(1) + f32(math.e) ** -x[i])


@wrong("silu", "overflows")
def silu_that_overflows(x, out):
    for i in range(len(x)):
        power = vector_math.exp(x[i])
        out[i] = x[i] * power / (f32(1) + power)


@right("lane_totals")
def lanes_by_bincount(x, lanes):
    return np.bincount(np.arange(len(x)) % lanes, x, lanes).astype(f32)


@wrong("lane_totals", "afterwards")
def lanes_adding_into_the_input(x, lanes):
    totals = x[:lanes] if len(x) >= lanes else np.pad(x, (0, lanes - len(x)))
    for i in range(lanes, len(x)):
        totals[i % lanes] += x[i]
    return totals


def series(m, terms=5):
    s = (m - 1) / (m + 1)
    return 2 * sum(s**k / k for k in range(1, 2 * terms, 2))


@right("my_log")
def log_from_the_fraction(x):
    exponent, fraction = np.divmod(x.view(np.uint32), 2**23)
    return (f32(exponent) - 127) * 0.6931472 + series(1 + f32(fraction) / 2**23)


@wrong("my_log")
def log_with_an_unsigned_exponent(x):
    n = (x.view(np.uint32) >> 23) - 127
    return f32(n * 0.6931472 + series(x / 2.0**n))


@right("fair_bands")
def bands_with_the_long_ones_first(rows, count):
    return [(band[0], band[-1] + 1) for band in np.array_split(range(rows), count)]


@wrong("fair_bands")
def bands_that_rounding_cuts_short(rows, count):
    size = rows / count
    return [(int(i * size), int((i + 1) * size)) for i in range(count)]


@right("least_time")
def time_for_each_element(n, operations, cores):
    return n * max(0.4, operations / cores / 10)


@wrong("least_time")
def time_rounded_down(n, operations, cores):
    return float(max(8 * n // 20, n * operations // (10 * cores)))


@right("in_blocks")
def blocks_by_splitting(steps, x, size):
    blocks = np.split(x, range(size, len(x), size))
    return np.concatenate([functools.reduce(lambda v, f: f(v), steps, b) for b in blocks])


@wrong("in_blocks", "order of the calls")
def blocks_of_even_size(steps, x, size):
    blocks = np.array_split(x, math.ceil(len(x) / size))
    return np.concatenate([functools.reduce(lambda v, f: f(v), steps, b) for b in blocks])


@wrong("in_blocks", "written over")
def blocks_written_over_the_input(steps, x, size):
    for start in range(0, len(x), size):
        for step in steps:
            x[start : start + size] = step(x[start : start + size])
    return x


@right("joint_variance")
def variance_merged_in_turn(parts):
    seen = centre = squares = 0
    for count, mean, variance in parts:
        gap = mean - centre
        squares += count * variance + gap**2 * seen * count / (seen + count)
        seen += count
        centre += gap * count / seen
    return squares / seen


@wrong("joint_variance")
def variance_round_the_plain_mean_of_means(parts):
    n, m, v = np.transpose(parts)
    return np.average(v + (m - m.mean()) ** 2, weights=n)


@right("unfused_bytes")
def bytes_by_known_names(steps, n):
    names = {"x"} | {step[0] for step in steps}
    return 4 * n * sum(1 + len({a, b} & names) for _, a, _, b in steps)


@wrong("unfused_bytes")
def bytes_knowing_only_positive_numbers(steps, n):
    return 4 * n * sum(1 + sum(not w[0].isdigit() for w in {a, b}) for _, a, _, b in steps)


@wrong("unfused_bytes")
def bytes_counting_letters(steps, n):
    return 4 * n * sum(1 + sum(map(str.isalpha, set(a + b))) for _, a, _, b in steps)


@right("merge_steps")
def merge_by_searching(steps):
    kept, rest = [], list(steps)
    while rest:
        step, *rest = rest
        if same := [old[0] for old in kept if old[1:] == step[1:]]:
            rest = [tuple(same[0] if word == step[0] else word for word in s) for s in rest]
        else:
            kept.append(step)
    return kept


def merge(steps, key):
    first, names, kept = {}, {}, []
    for name, a, sign, b in steps:
        a, b = names.get(a, a), names.get(b, b)
        names[name] = first.setdefault(key(a, sign, b), name)
        if names[name] == name:
            kept.append((name, a, sign, b))
    return kept


@wrong("merge_steps", "same order")
def merge_sums_and_products_in_any_order(steps):
    return merge(steps, lambda *words: frozenset(words) if words[1] in "+*" else words)


@wrong("merge_steps")
def merge_only_neighbours(steps):
    names, kept = {}, []
    for name, a, sign, b in steps:
        work = names.get(a, a), sign, names.get(b, b)
        if kept and kept[-1][1:] == work:
            names[name] = kept[-1][0]
        else:
            kept.append((name, *work))
    return kept


@wrong("merge_steps")
def merge_by_replacing_text(steps):
    kept, rest = [], list(steps)
    while rest:
        step, *rest = rest
        if same := [old[0] for old in kept if old[1:] == step[1:]]:
            rest = [tuple(word.replace(step[0], same[0]) for word in s) for s in rest]
        else:
            kept.append(step)
    return kept


@right("chroma")
def chroma_as_half_the_gaps(r, g, b):
    return (abs(r - g) + abs(g - b) + abs(b - r)) / 2


@wrong("chroma", "traffic")
def chroma_stacked_on_the_last_axis(r, g, b):
    channels = mt.stack([r, g, b], axis=1)
    return mt.reduce_max(channels, axis=1) - mt.reduce_min(channels, axis=1)


def loop_of(lines):
    return "def loop(x, out):\n  for i in range(len(x)):\n    " + "\n    ".join(lines)


@right("write_loop")
def loop_with_one_expression(steps):
    texts = {"x": "x[i]"}
    for name, a, sign, b in steps:
        texts[name] = f"({texts.get(a, a)} {sign} {texts.get(b, b)})"
    return loop_of([f"out[i] = {texts[name]}"])


@wrong("write_loop", "x[i]s")
def loop_replacing_every_letter_x(steps):
    lines = [f"{name} = {a} {sign} {b}".replace("x", "x[i]") for name, a, sign, b in steps]
    return loop_of([*lines, f"out[i] = {steps[-1][0]}"])


@wrong("write_loop", "each element")
def loop_for_each_step(steps):
    lines = ["def loop(x, out):"]
    for name, *words in steps:
        formula = " ".join(f"{word}[i]" if word.isalpha() else word for word in words)
        lines.append(f"{name} = [{formula} for i in range(len(x))]")
    return "\n  ".join([*lines, f"for i in range(len(x)): out[i] = {steps[-1][0]}[i]"])
