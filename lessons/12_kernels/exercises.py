"""The exercises of the chapter on kernels. Reading on gives the solutions away."""

import contextlib
import dis
import functools
import itertools
import math
import re

import numpy as np

import minitensor as mt
from minitensor import viz
from minitensor.course import exercise

with contextlib.suppress(ImportError):  # only the first lesson's exercises need numba
    import numba

    from minitensor.kernels import vector_math

f32 = np.float32


def arrays(*rows):
    return [(np.array(row, f32),) for row in rows]


# From a Python loop to machine code


@functools.lru_cache(16)
def compiled(function, checks_indices):
    plain = getattr(function, "py_func", function)  # the learner may have compiled it already
    return numba.njit(plain, error_model="numpy", boundscheck=checks_indices)


def fill(function, x):
    kernel, out = compiled(function, True), np.full_like(x, np.nan)
    kernel(x, out)
    has_loop = any("BACKWARD" in step.opname for step in dis.get_instructions(kernel.py_func))
    return {
        "the array `out`": out,
        "the array `x` afterwards": x,
        "whether it fills `out` with no loop": not (has_loop or np.isnan(out).all()),
    }


@exercise(
    lambda: arrays([-10, 3], [2, -5, 0, -20, 7]),
    hints=[
        "Start with `for i in range(len(x)):`, as `bump` does.",
        "Assign to `out[i]` in both cases. `a if test else b` does that in one line.",
    ],
    observe=fill,
)
def leaky_relu(x, out):
    for i in range(len(x)):
        out[i] = x[i] if x[i] > 0 else x[i] / 10


@leaky_relu.mistake(
    "`out` still holds the NaN that it started with. Write `out[i] = ...`, and return nothing."
)
def _(x, out):
    return np.where(x > 0, x, x / 10)


@leaky_relu.mistake(
    "Only the negative elements were written. `out` does not start as a copy of `x`."
)
def _(x, out):
    for i in range(len(x)):
        if x[i] < 0:
            out[i] = x[i] / 10


@leaky_relu.mistake("That is a plain ReLU. A negative element should keep a tenth of its value.")
def _(x, out):
    for i in range(len(x)):
        out[i] = max(x[i], 0)


@leaky_relu.mistake("The values are right. Now write the loop over the elements yourself.")
def _(x, out):
    out[:] = np.where(x > 0, x, x / 10)


def fill_and_inspect(function, x):
    facts, kernel = fill(function, x), compiled(function, False)
    kernel(x.copy(), np.empty_like(x))
    code = kernel.inspect_llvm(kernel.signatures[0])
    return facts | {
        "whether it calls the C library": bool(
            re.search(r"@(llvm\.|__svml_)?(exp|pow|sinh|cosh|tanh)", code)
        ),
        "whether it computes in float64": bool(re.search(r"= f(add|sub|mul|div) .*double", code)),
    }


@exercise(
    lambda: arrays([0, 1], [-3, -0.5, 0.25, 2, 8], [-100, -20, 20, 100]),
    hints=["Use `vector_math.exp`.", "Write the 1 as `f32(1)`."],
    observe=fill_and_inspect,
)
def silu(x, out):
    for i in range(len(x)):
        out[i] = x[i] / (f32(1) + vector_math.exp(-x[i]))


@silu.mistake("The values are right, but the loop calls the C library. Use `vector_math.exp`.")
def _(x, out):
    for i in range(len(x)):
        out[i] = x[i] / (f32(1) + math.exp(-x[i]))


@silu.mistake("The values are right, but it computes in float64. Put `f32` around each number.")
def _(x, out):
    for i in range(len(x)):
        out[i] = x[i] / (1 + vector_math.exp(-x[i]))


@silu.mistake("The values are right. Now use `vector_math.exp`, and put `f32` around each number.")
def _(x, out):
    for i in range(len(x)):
        out[i] = x[i] / (1 + math.exp(-x[i]))


@silu.mistake("For a large `x`, `exp(x)` overflows, and inf / inf is NaN. Use `exp(-x)`.")
def _(x, out):
    for i in range(len(x)):
        out[i] = x[i] * vector_math.exp(x[i]) / (f32(1) + vector_math.exp(x[i]))


@exercise(
    lambda: [
        (np.array([1, 2, 3, 4, 5], f32), 2),
        (np.arange(8, dtype=f32), 4),
        (np.arange(19, dtype=f32), 8),
        (np.array([5, 6, 7, 8, 9, 10], f32), 8),
    ],
    hints=[
        "Start from `np.zeros(lanes, f32)`.",
        "Element `i` goes to lane `i % lanes`. Or: lane `k` gets the slice `x[k::lanes]`.",
    ],
    observe=lambda function, x, lanes: {
        "the result": function(x, lanes),
        "the array `x` afterwards": x,
    },
)
def lane_totals(x, lanes):
    totals = np.zeros(lanes, f32)
    for start in range(0, len(x), lanes):
        group = x[start : start + lanes]
        totals[: len(group)] += group
    return totals


@lane_totals.mistake("The last elements, which do not fill all the lanes, were left out.")
def _(x, lanes):
    return x[: len(x) // lanes * lanes].reshape(-1, lanes).sum(axis=0)


@lane_totals.mistake("The length need not be a multiple of `lanes`, so `reshape` alone fails.")
def _(x, lanes):
    return x.reshape(-1, lanes).sum(axis=0)


@lane_totals.mistake("Each lane got a stretch of neighbours. Neighbours go to different lanes.")
def _(x, lanes):
    return np.array([part.sum() for part in np.array_split(x, lanes)], f32)


@exercise(
    lambda: arrays([1, 2, 8], [0.3, 1.5, 1.999, 10], [1e-30, 0.001, 0.75, 12345, 3e38]),
    hints=[
        "`x.view(np.int32) >> 23` is the exponent bits, as the sign bit is 0. They hold n + 127.",
        "Once you have n, `m` is `x` with n taken off its exponent: subtract `n << 23` from the "
        "bits, and view them as floats again.",
        "The logarithm is n * ln(2) + ln(m). `n.astype(f32)` keeps the result in float32.",
    ],
    without=["log", "log2", "log10", "log1p", "frexp"],
)
def my_log(x):
    bits = x.view(np.int32)
    n = (bits >> 23) - 127
    m = (bits - (n << 23)).view(f32)
    s = (m - 1) / (m + 1)
    return n.astype(f32) * 0.6931472 + 2 * (s + s**3 / 3 + s**5 / 5 + s**7 / 7 + s**9 / 9)


def log_series(m, powers=(1, 3, 5, 7, 9)):
    return 2 * sum(((m - 1) / (m + 1)) ** k / k for k in powers)


@my_log.mistake("The series is good only near 1. First split `x` into 2**n and `m`.")
def _(x):
    return log_series(x)


@my_log.mistake("Every result is about 88 too large. The exponent bits hold n + 127, and not n.")
def _(x):
    return np.log(x) + f32(127 * math.log(2))


@my_log.mistake("The results are close, but the series stops too soon. Take five terms.")
def _(x):
    half, n = np.frexp(x)
    return (n - 1).astype(f32) * 0.6931472 + log_series(2 * half, powers=(1, 3))


@my_log.mistake("The logarithm of 2**n is n * ln(2), and not n.")
def _(x):
    half, n = np.frexp(x)
    return (n - 1).astype(f32) + log_series(2 * half)


@my_log.mistake("The values are right, but float64, as int32 with a float is. Use `.astype(f32)`.")
def _(x):
    return np.log(x.astype(np.float64))


# Threads and bandwidth


def share_out(function, rows, count):
    bands = [range(start, stop) for start, stop in function(rows, count)]
    sizes = list(map(len, bands))
    return {
        "the number of bands": len(bands),
        "the list of the rows, band after band": str([row for band in bands for row in band]),
        "whether the sizes differ by at most 1": max(sizes) - min(sizes) <= 1,
    }


@exercise(
    lambda: [(4, 2), (5, 2), (11, 4), (3, 3), (7, 1), (9, 4), (15, 11)],
    hints=[
        "A band stops where the next one starts. So you need `count + 1` edges, from 0 to `rows`.",
        "Edge `i` belongs at `i / count` of the way. Multiply first, and round down last.",
    ],
    observe=share_out,
)
def fair_bands(rows, count):
    return [(rows * i // count, rows * (i + 1) // count) for i in range(count)]


@fair_bands.mistake("When `count` does not divide `rows`, the last rows are in no band.")
def _(rows, count):
    return [(rows // count * i, rows // count * (i + 1)) for i in range(count)]


@fair_bands.mistake(
    "One band gets all the extra rows, and the others must wait for it. Share them."
)
def _(rows, count):
    return itertools.pairwise([*(rows // count * i for i in range(count)), rows])


@exercise(
    lambda: [
        (10, 1, 1),
        (10, 100, 1),
        (10, 100, 4),
        (1000, 100, 64),
        (1000, 2, 8),
        (7, 3, 1),
        (3, 25, 2),
    ],
    hints=[
        "Work out two times: one to move the bytes, and one for the arithmetic.",
        "The two go on at once, so the longer one decides. Only one of them shrinks with `cores`.",
    ],
)
def least_time(n, operations, cores):
    return max(8 * n / 20, n * operations / (10 * cores))


@least_time.mistake("Moving and computing overlap. Take the longer time, and not the sum.")
def _(n, operations, cores):
    return 8 * n / 20 + n * operations / (10 * cores)


@least_time.mistake("The cores share the bandwidth. More of them shorten only the arithmetic.")
def _(n, operations, cores):
    return max(8 * n / 20, n * operations / 10) / cores


@least_time.mistake("Each element is read and also written, which makes 8 bytes.")
def _(n, operations, cores):
    return max(4 * n / 20, n * operations / (10 * cores))


def watch_steps(function, x, size):
    calls = []

    def step(name, formula):
        def run(block):
            calls.append(f"{name} on {len(block)}")
            return formula(block)

        return run

    result = function([step("add", lambda a: a + 1), step("square", np.square)], x, size)
    return {
        "the result": result,
        "the order of the calls": ", ".join(calls),
        "the array `x` afterwards": x,
    }


@exercise(
    lambda: [(np.arange(n, dtype=f32), size) for n, size in [(4, 2), (7, 3), (5, 9)]],
    hints=[
        "`range(0, len(x), size)` gives the starts. A slice may reach past the end.",
        "The loop over the blocks goes outside, and the loop over the steps inside.",
    ],
    observe=watch_steps,
)
def in_blocks(steps, x, size):
    out = np.empty_like(x)
    for start in range(0, len(x), size):
        block = x[start : start + size]
        for step in steps:
            block = step(block)
        out[start : start + size] = block
    return out


@in_blocks.mistake("Each step passes over the whole array. Finish one block before the next.")
def _(steps, x, size):
    for step in steps:
        x = np.concatenate([step(x[i : i + size]) for i in range(0, len(x), size)])
    return x


@in_blocks.mistake("The result is right, but the steps were given the whole array, and no blocks.")
def _(steps, x, size):
    return steps[1](steps[0](x))


@in_blocks.mistake("The result is right, but it was written over `x`. Give it an array of its own.")
def _(steps, x, size):
    x[:] = in_blocks._solution(steps, x, size)
    return x


def summaries(*bands):
    return ([(len(band), float(np.mean(band)), float(np.var(band))) for band in bands],)


@exercise(
    lambda: [
        summaries([1, 3]),
        summaries([0, 0], [4, 4]),
        summaries([1], [2, 4, 9], [0, 10]),
        summaries([1e9, 1e9 + 2], [1e9 + 5, 1e9 + 6, 1e9 + 7]),
    ],
    hints=[
        "First find the mean of all the numbers. A band counts as much as it has elements.",
        "Within one band, the mean squared distance from any number c is the band's variance plus "
        "the square of (the band's mean - c).",
    ],
)
def joint_variance(parts):
    total = sum(count for count, _, _ in parts)
    centre = sum(count * mean for count, mean, _ in parts) / total
    return sum(count * (variance + (mean - centre) ** 2) for count, mean, variance in parts) / total


@joint_variance.mistake("That is the spread within the bands. Their means differ too.")
def _(parts):
    counts, _, variances = np.array(parts).T
    return np.average(variances, weights=counts)


@joint_variance.mistake("The bands differ in size, so weight each by its count.")
def _(parts):
    _, means, variances = np.array(parts).T
    return variances.mean() + means.var()


@joint_variance.mistake(
    "The algebra is right, but near 1e9 the squares lose the digits that matter. Subtract the "
    "mean before you square."
)
def _(parts):
    total = sum(count for count, _, _ in parts)
    centre = sum(count * mean for count, mean, _ in parts) / total
    return sum(count * (variance + mean**2) for count, mean, variance in parts) / total - centre**2


# Fusion


def programs(*texts):
    """Each step is written as "a = x * x"."""
    steps = [[step.split() for step in text.split(", ")] for text in texts]
    return [([(name, left, sign, right) for name, _, left, sign, right in one],) for one in steps]


@exercise(
    lambda: [
        (*steps, n)
        for steps, n in zip(
            programs(
                "a = x * 2",
                "a = x * x, b = a + x",
                "a = 1 - x, b = a * x, c = b / 0.5",
                "low = -2 * x, high = low * low, top = 3 - high",
            ),
            [10, 100, 1000, 7],
            strict=True,
        )
    ],
    hints=[
        "A step writes one array, and reads one for each different name among its operands.",
        "A set holds each operand once. `operand.isalpha()` is true for a name.",
    ],
)
def unfused_bytes(steps, n):
    total = 0
    for _, left, _, right in steps:
        names = {operand for operand in (left, right) if operand.isalpha()}
        total += (len(names) + 1) * 4 * n
    return total


@unfused_bytes.mistake("`x * x` reads `x` only once.")
def _(steps, n):
    return sum(1 + left.isalpha() + right.isalpha() for _, left, _, right in steps) * 4 * n


@unfused_bytes.mistake("`0.5` and `-2` are numbers too, though `isdigit` says no. Try `isalpha`.")
def _(steps, n):
    return sum(1 + len({x for x in step[1::2] if not x.isdigit()}) for step in steps) * 4 * n


@unfused_bytes.mistake("That is what the steps read. Each also writes its result.")
def _(steps, n):
    return sum(len({*filter(str.isalpha, step[1::2])}) for step in steps) * 4 * n


@unfused_bytes.mistake("That is the number of elements. A float32 takes 4 bytes.")
def _(steps, n):
    return sum(1 + len({*filter(str.isalpha, step[1::2])}) for step in steps) * n


@exercise(
    lambda: programs(
        "a = x * x, b = x * x, c = a + b",
        "a = x - 1, b = 1 - x, c = x + 1, d = a * b, e = d / c",
        "a = x * 2, b = x * 2, c = a + 1, d = b + 1, e = c * d",
        "a = x + 1, b = 1 + x, c = x + 1, cc = b * c, d = x + 1, e = cc / d",
    ),
    hints=[
        "Keep two dictionaries: from `(left, sign, right)` to the name that holds it, and from "
        "each dropped name to the name that replaces it.",
        "Replace a step's operands first, and only then look whether you have seen it.",
    ],
    observe=lambda function, steps: {"the list of steps": str(list(map(tuple, function(steps))))},
)
def merge_steps(steps):
    seen, replaced, kept = {}, {}, []
    for name, left, sign, right in steps:
        work = (replaced.get(left, left), sign, replaced.get(right, right))
        if work in seen:
            replaced[name] = seen[work]
        else:
            seen[work] = name
            kept.append((name, *work))
    return kept


def first_of_each(steps):
    return {step[1:]: step[0] for step in reversed(steps)}


@merge_steps.mistake("A step is dropped, but later steps still use its name. Replace it there.")
def _(steps):
    return [step for step in steps if first_of_each(steps)[step[1:]] == step[0]]


@merge_steps.mistake("Replacing names can make two more steps equal. Replace before you compare.")
def _(steps):
    same = {step[0]: first_of_each(steps)[step[1:]] for step in steps}
    return [tuple(same.get(x, x) for x in step) for step in steps if same[step[0]] == step[0]]


@merge_steps.mistake("Merge two steps only if their operands are in the same order, even for `+`.")
def _(steps):
    first = {}  # for each sum or product, the order that came first
    ordered = [
        (name, *first.setdefault(frozenset(work), work)) if work[1] in "+*" else (name, *work)
        for name, *work in steps
    ]
    return merge_steps._solution(ordered)


def run_and_count(function, r, g, b):
    picture = viz.fusion(function, *[mt.TensorSpec([1_000_000])] * 3)
    return {
        "the result": function(r, g, b),
        "the traffic for a million pixels": re.findall(r"[\d.]+ \w?B", picture.description)[-1],
    }


@exercise(
    lambda: [
        tuple(map(mt.constant, channels))
        for channels in [
            ([1.0, 0.5], [0.0, 0.5], [0.25, 0.5]),
            ([0.5, 0.0, 0.75], [1.0, 0.25, 0.5], [0.75, 1.0, 0.0]),
            zip(*itertools.permutations([0.25, 0.5, 1.0]), strict=True),
        ]
    ],
    hints=[
        "`mt.stack` copies all three channels into a new tensor, and it is not elementwise.",
        "`mt.maximum` and `mt.minimum` are elementwise. Each takes two tensors.",
    ],
    observe=run_and_count,
)
def chroma(r, g, b):
    return mt.maximum(mt.maximum(r, g), b) - mt.minimum(mt.minimum(r, g), b)


@chroma.mistake("The values are right, but the stacked tensor is still written and read. Avoid it.")
def _(r, g, b):
    channels = mt.stack([r, g, b])
    return mt.reduce_max(channels, axis=0) - mt.reduce_min(channels, axis=0)


@chroma.mistake("That is the largest channel. Subtract the smallest.")
def _(r, g, b):
    return mt.maximum(mt.maximum(r, g), b)


class Watched:
    """An array that notes each index that is used, and allows no arithmetic on the whole."""

    def __init__(self, values, visits):
        self.values, self.visits, self.shape = values, visits, (len(values),)

    def __len__(self):
        return len(self.values)

    def __getitem__(self, i):
        value = self.values[i]
        self.visits.append(i)
        return value

    def __setitem__(self, i, value):
        self.values[i] = value
        self.visits.append(i)


def run_the_source(function, steps):
    names, visits, out = {}, [], [math.nan] * 3
    try:
        exec(function(steps), names)
    except SyntaxError as error:  # the learner cannot see the source, so a line's number is no help
        raise SyntaxError(f"{error.msg}, in the line `{(error.text or '').strip()}`") from None
    names["loop"](Watched([2.0, 3.0, 5.0], visits), Watched(out, visits))
    return {
        "the array `out`, for x = [2, 3, 5],": np.array(out, f32),
        "whether it finishes each element before the next": visits == sorted(visits),
    }


@exercise(
    lambda: programs(
        "a = x * 2",
        "a = x * x, b = a + 1, c = 1 / b",
        "s = x - 1, xs = s * x, u = xs + x, v = u / s",
        "a = -2 * x, b = a - -0.5",
    ),
    hints=[
        "Collect the lines in a list, each with its spaces in front, and join them with `\\n`.",
        "An f-string turns a step into a line. Only the operand `x` needs an index: `x[i]`.",
        "The last line stores the name of the last step in `out[i]`, inside the loop.",
    ],
    observe=run_the_source,
)
def write_loop(steps):
    lines = ["def loop(x, out):", "    for i in range(len(x)):"]
    for name, left, sign, right in steps:
        left, right = ("x[i]" if operand == "x" else operand for operand in (left, right))
        lines.append(f"        {name} = {left} {sign} {right}")
    lines.append(f"        out[i] = {steps[-1][0]}")
    return "\n".join(lines)


def loop_around(steps, last, element="x[i]"):
    lines = [
        re.sub(r"\bx\b", element, f"        {name} = {' '.join(work)}") for name, *work in steps
    ]
    return "\n".join(["def loop(x, out):", "    for i in range(len(x)):", *lines, last])


@write_loop.mistake("Inside the loop, the operand `x` means one element. Write it as `x[i]`.")
def _(steps):
    return loop_around(steps, f"        out[i] = {steps[-1][0]}", element="x")


@write_loop.mistake("The name `xs` became `x[i]s`. Replace only an operand that is exactly `x`.")
def _(steps):
    return write_loop._solution(steps).replace("xs", "x[i]s")


@write_loop.mistake("Nothing is stored. End the body of the loop with `out[i] = ...`.")
def _(steps):
    return loop_around(steps, "")


@write_loop.mistake("Only the last element is stored. Indent that line, so that it is in the loop.")
def _(steps):
    return loop_around(steps, f"    out[i] = {steps[-1][0]}")
