"""Answers that never end, flood the page, or try to leave."""

import asyncio
import builtins
import gc
import importlib
import sys
import textwrap
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import nbclient
import nbformat
import pytest

import minitensor as mt
from minitensor.core.context import context
from minitensor.course import exercise, limits

TOO_LONG = "task: not yet. It ran for too long, so it was stopped. Does a loop never end?"
CUT = "\n[The rest of your answer's output is not shown.]\n"


@pytest.fixture
def short_limit(monkeypatch):
    monkeypatch.setattr(limits, "SECONDS", 0.05)


def check(body, **options):
    names = {"mt": mt, "sys": sys, "time": time, "warnings": warnings}
    exec(f"def answer(x):\n{textwrap.indent(body, '    ')}", names)

    @exercise(lambda: [(mt.ones([2]),), (mt.ones([3]),)], hints=[], **options)
    def task(x):
        return x

    return task.check(names["answer"])


@pytest.mark.parametrize(
    "body",
    [
        "while True: pass",
        "while x is not None:\n    x = x + 0",
        "while True:\n    time.sleep(0.01)",
        "[0 for _ in iter(int, 1) if False]",
        "while True:\n    try:\n        x + 1\n    except Exception:\n        pass",
        "while True:\n    try:\n        while True: pass\n    except:\n        pass",
        "while True:\n    try:\n        spin()\n    except BaseException:\n        continue",
        "try:\n    while True: pass\nexcept:\n    return x",
        "mt.while_loop(lambda i: True, lambda i: [i], [x])",
        "mt.function(lambda: mt.while_loop(lambda i: i[0] > 0, lambda i: [i + 0], [x]))()",
        "max(mt.data.Dataset.range(3).repeat())",
    ],
)
def test_an_endless_answer_is_stopped(body, short_limit):
    spin = "def spin():\n    while True: pass\n" * ("spin" in body)
    assert repr(check(spin + body)).startswith(f"{TOO_LONG}\nAt line ")


def test_it_is_stopped_once_at_its_loop_and_leaves_everything_as_it_was(short_limit, capsys):
    body = """print("called")
    kept = []
    with mt.GradientTape(), mt.device("CPU:0"):
        while True:
            with mt.GradientTape() as tape, mt.name_scope("inner"):
                kept.append(x + 1)""".replace("\n    ", "\n")
    gc.collect()
    memory, write, ask = mt.memory(), sys.stdout.write, builtins.input
    tracers = sys.gettrace(), threading.gettrace(), sys.getprofile()
    with mt.GradientTape():
        settings = context.tapes, context.device, context.name_scope
        assert repr(check(body, without=["loops"])) == f"{TOO_LONG}\nAt line 5"
        assert (context.tapes, context.device, context.name_scope) == settings
    assert (sys.gettrace(), threading.gettrace(), sys.getprofile()) == tracers
    assert (mt.memory(), sys.stdout.write, builtins.input) == (memory, write, ask)
    assert capsys.readouterr().out == "called\n"


def test_the_limit_holds_in_a_module_that_is_being_imported(short_limit, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    source = f"from {__name__} import check\nreport = check('for _ in range(10**8): pass')"
    (tmp_path / "homework.py").write_text(source, encoding="utf-8")
    importlib.import_module("homework")
    assert repr(sys.modules.pop("homework").report).startswith(TOO_LONG)


def test_a_debuggers_trace_function_is_put_back(short_limit):
    def tracer(frame, event, arg):
        return None

    before = sys.gettrace()
    sys.settrace(tracer)
    try:
        check("while True: pass")
        assert sys.gettrace() is tracer
    finally:
        sys.settrace(before)


def test_a_coroutine_is_stopped_in_the_thread_that_runs_it(short_limit):
    def in_a_thread(function):
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, function()).result()

    @exercise(lambda: [()], hints=[], observe=in_a_thread)
    async def task():
        return 1

    async def answer():
        while True:
            await asyncio.sleep(0)

    assert repr(task.check(answer)).startswith(TOO_LONG)


def test_a_slow_solution_raises_the_limit(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    monkeypatch.setattr(time, "process_time", lambda: clock[0])

    def work(seconds):
        for _ in range(seconds):
            clock[0] += 1
        return 1

    @exercise(lambda: [()], hints=[])
    def task():
        return work(2)

    assert task.check(lambda: work(90))
    assert repr(task.check(lambda: work(110))).startswith(TOO_LONG)


def test_a_loop_that_fills_the_memory_is_stopped(monkeypatch):
    monkeypatch.setattr(limits, "MEGABYTES", 20)
    report = check("kept = []\nfor _ in range(2000):\n    kept.append(b'x' * 10**6)")
    assert "more than 20 MB of memory" in repr(report)


def test_a_few_prints_are_shown_and_many_do_not_spoil_a_right_answer(capsys):
    assert check("print(len(x))\nprint('!', file=sys.stderr)\nreturn x")
    assert capsys.readouterr() == ("2\n3\n", "!\n!\n")
    assert check("for i in range(500):\n    print(i)\nreturn x")
    assert capsys.readouterr().out == "".join(f"{i}\n" for i in range(100)) + CUT
    assert check("print('a' * 10**6, file=sys.stderr)\nreturn x")
    assert capsys.readouterr() == (CUT, "a" * 10_000)


@pytest.mark.parametrize("call", ["sys.exit()", "exit()", "quit(1)", "input('Which? ')"])
def test_leaving_and_asking_get_a_verdict(call):
    name = "input" if "input" in call else "exit"
    verdict, line = repr(check(f"x = x + 0\n{call}")).split("\n")
    assert f"not yet. It called `{name}`" in verdict and line == "At line 3"


def test_a_real_kernel_survives_and_its_page_stays_short():
    setup = """
import warnings
import minitensor as mt
mt.course.limits.SECONDS = 0.3
@mt.course.exercise(lambda: [(1,), (2,)], hints=[])
def task(x):
    return x
"""
    bodies = {
        "while True: print(x)": "At line 2: while True: print(x)",
        "while True: display(x)": "too long",
        "while True: warnings.warn(str(x := x + 1))": "too long",
        "exit()": "It called `exit`",
        "quit()": "It called `exit`",
        "input()": "It called `input`",
        "raise KeyboardInterrupt": "you stopped the check at line 2: raise KeyboardInterrupt",
        "return x": "correct",
    }
    sources = [setup, *(f"def answer(x):\n    {body}\ntask.check(answer)" for body in bodies)]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    nbclient.execute(notebook, allow_errors=True, timeout=300)
    for cell, words in zip(notebook.cells[1:], bodies.values(), strict=True):
        *before, last = cell.outputs
        said = "\n".join(last.traceback) if "traceback" in last else last.data["text/plain"]
        assert words in said and said.count("\n") <= 1
        assert sum(x.get("text", "\n").count("\n") for x in before) <= limits.LINES + 2
