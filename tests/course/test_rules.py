"""What `without` refuses, and what it lets pass. Each Python compiles these in its own way."""

import functools
import itertools
import textwrap

import numpy as np
import pytest

import minitensor as mt
from minitensor.course import exercise


def tables():
    return [(mt.reshape(mt.range(a * b), [a, b]),) for a, b in [(1, 2), (2, 5), (1, 3)]]


def judge(source, without, cases=tables):
    """The report on `answer`, which is defined as by `exec`, with no source for anyone to read."""
    names = {"mt": mt, "np": np, "functools": functools, "itertools": itertools}
    exec(source, names)

    @exercise(cases, hints=[], without=without)
    def task(x, *more):
        return x

    return task.check(names["answer"])


def judge_body(body, cases=tables):
    # Python copies a short ending into each branch, and jumps only to a long one.
    ending = "y = abs(1) + abs(2)\nreturn x if y else abs(x)"
    body = textwrap.indent(f"{body}\n{ending}", "    ")
    return judge(f"def answer(x, *more):\n{body}", ["loops"], cases)


@pytest.mark.parametrize(
    "body",
    [
        "with mt.GradientTape():\n    x + 1",
        "try:\n    x[1]\nexcept mt.errors.InvalidArgumentError:\n    x + 1",
        "[2 * s for s in x.shape]",
        "[2 * s for s in mt.shape(x)]",
        "tuple(map(int, x.shape))",
        "mt.shape(x).numpy().tolist()",
        "rows, columns = mt.shape(x)",
        "sum(1 for s in x.shape if s > 1)",
        "for axis in range(x.ndim):\n    if x.shape[axis] > 1:\n        mt.reduce_sum(x, axis)",
        "[s for s in x.shape if s > 1]",
        "for s in x.shape:\n    if s == 1:\n        continue\n    x + s",
        "sum(x + i + j for i in (-1, 0, 1) for j in (-1, 0, 1))",
        "for part in [x, x + 1]:\n    part + 1",
        "n = 3\nwhile n:\n    n -= 1",
        "if len(x) > 1:\n    [x + i for i in (1, 2)]",
        "def f(y):\n    return y + 1\nf(x)\nif len(x) > 1:\n    f(x)",
        "def f(y):\n    return f(y[0]) if y.ndim else y\nf(x)",
        "mt.add_n(mt.unstack(x, axis=1))",
    ],
)
def test_what_does_not_go_over_the_elements_passes(body):
    assert judge_body(body)


@pytest.mark.parametrize(
    ("body", "line"),
    [
        ("for row in x:\n    pass", 2),
        ("x + 1\nfor i in range(len(x)):\n    x[i]", 3),
        ("for axis in (0, 1):\n    for i in range(x.shape[axis]):\n        pass", 3),
        ("[x[i] for i in range(x.shape[0])]", 2),
        ("{i: 0 for i in range(x.shape[1])}", 2),
        ("mt.add_n([row + 1 for row in mt.unstack(x)])", 2),
        ("any(v < 0 for row in x.numpy() for v in row)", 2),
        ("sum(x.numpy().tolist()[0])", 2),
        ("sum(x)", 2),
        ("max(x[0])", 2),
        ("list(map(mt.reduce_sum, x.numpy()))", 2),
        ("list(map(lambda v: v, x.numpy()[0]))", 2),
        ("functools.reduce(mt.add, mt.unstack(x[0]))", 2),
        ("mt.map_fn(mt.reduce_sum, x)", 2),
        ("np.vectorize(abs)(x.numpy())", 2),
        ("i = 0\nwhile i < len(x):\n    i += 1", 3),
        ("i = 0\nwith mt.GradientTape():\n    while i < x.shape[1]:\n        i += 1", 4),
        ("def f(y):\n    return f(y[1:]) if len(y) else 0\nf(x)", 3),
        ("def f(y):\n    for row in y:\n        yield row\nlist(f(x))", 3),
        ("for i in range(100):\n    x[i : i + 1]", 2),
    ],
)
def test_a_loop_over_the_elements_is_refused_at_its_line(body, line):
    assert repr(judge_body(body)).endswith(f"without a loop.\nAt line {line}")


def test_a_loop_may_follow_the_rank_or_a_list_of_tensors_but_not_a_list_of_numbers():
    def cases():
        sizes = [([4], 3, 2), ([2, 3], 5, 7), ([5, 1, 2], 2, 3)]
        return [(mt.ones(shape), [mt.ones([2])] * n, [1] * m) for shape, n, m in sizes]

    assert judge_body("[s + d for s in x.shape for d in (-1, 1)]", cases)
    assert judge_body("sum(more[0])\nfor y in more[0]:\n    y + 1", cases)
    assert not judge_body("for y in more[1]:\n    y + 1", cases)
    assert not judge_body("for row in x:\n    row + 1", cases)


def test_a_loop_may_go_over_a_window_but_not_over_the_rows_of_the_result():
    def cases():
        return [(mt.ones([rows, 6]), rows, size) for rows, size in [(4, 2), (7, 2), (5, 3)]]

    assert judge_body("[x[i::2, j::2] for i in range(more[1]) for j in range(more[1])]", cases)
    assert not judge_body("[x[i] for i in range(more[0])]", cases)


@pytest.mark.parametrize(
    "helper",
    [
        "def rows(x):\n    return [row for row in x]",
        "@functools.wraps(abs)\ndef rows(x): return [row for row in x]",
        "@mt.function\ndef rows(x): return [x[i] for i in range(x.shape[0])]",
        "class Rows:\n    def __call__(self, x): return [row for row in x]\nrows = Rows()",
        "def f(x):\n    return [row for row in x]\nrows = functools.partial(f)",
    ],
)
def test_a_loop_is_found_in_a_helper(helper):
    report = judge(f"{helper}\nanswer = lambda x: mt.stack(rows(x))", ["loops"])
    assert repr(report).endswith("without a loop.\nAt line 2")


@pytest.mark.parametrize(
    "source",
    [
        "def repeat(x): return x\ndef answer(x): return repeat(x)",
        "def answer(x):\n    def repeat(y): return y\n    return repeat(x)",
        "repeat = 1\ndef answer(x): return x * repeat",
        "def answer(x):\n    repeat = mt.identity\n    return (lambda: repeat(x))()",
        "class A:\n    def repeat(self, x): return x\ndef answer(x): return A().repeat(x)",
        "def repeat(x): return x\nanswer = repeat",
        "def unused(x): return mt.repeat(x, 1)\ndef answer(x): return x",
    ],
)
def test_the_learners_own_names_are_never_forbidden(source):
    assert judge(source, ["repeat"])


@pytest.mark.parametrize(
    "source",
    [
        "\ndef answer(x): return mt.repeat(x, 1, 0)",
        "\ndef answer(x): return mt.constant(x.numpy().repeat(1, 0))",
        "from minitensor import repeat\ndef answer(x): return repeat(x, 1, 0)",
        "from minitensor import repeat as r\ndef answer(x): return r(x, 1, 0)",
        "r = np.repeat\ndef answer(x): return mt.constant(r(x, 1, 0))",
        "r = functools.partial(mt.repeat, axis=0)\ndef answer(x): return r(x, 1)",
        "def answer(x):\n    from minitensor import repeat as r\n    return r(x, 1, 0)",
        "\ndef answer(x, r=mt.repeat): return r(x, 1, 0)",
        "def make(r):\n    return lambda x: r(x, 1, 0)\nanswer = make(mt.repeat)",
        "def repeat(x):\n    return mt.repeat(x, 1, 0)\ndef answer(x): return repeat(x)",
    ],
)
def test_a_forbidden_function_is_refused_under_any_name(source):
    assert repr(judge(source, ["repeat"])).endswith("without `repeat`.\nAt line 2")


def test_the_forbidden_function_itself_is_no_answer():
    assert repr(judge("answer = mt.identity", ["identity"])).endswith("without `identity`.")
