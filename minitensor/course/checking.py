"""An exercise: a solution, inputs to try, and the mistakes that people usually make.

A learner's function is judged by what it does. If it does just what a known mistake does, on every
input, then it gets that mistake's message.
"""

from __future__ import annotations

import ast
import inspect
import math
import sys
import textwrap
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from minitensor.core.context import context
from minitensor.course import limits, progress, reading, rules, running
from minitensor.course.comparing import Outcome, difference, size_of
from minitensor.course.reports import Failure, Report
from minitensor.course.words import later, say
from minitensor.explain.callers import Line, without_library
from minitensor.graph.autograph.calls import is_rewriting_of

Cases = Callable[[], Sequence[tuple[Any, ...]]]

_UNTOUCHED = later("Write your answer, and run the cell again.")
_SLOWER = 50  # an answer may take so many times as long as the solution


class Exercise:
    """One exercise. Make it with `@exercise`, and give the learner's function to `check`."""

    def __init__(
        self,
        solution: Any,
        cases: Cases,
        hints: Sequence[str],
        observe: Callable[..., Any] | None,
        without: Sequence[str],
        tolerance: float,
        chapter: Path | None,
        further: Cases | None = None,
    ) -> None:
        self._solution, self._cases, self._hints = solution, cases, list(hints)
        self._observe = observe or (lambda function, *case: function(*case))
        self._without, self._tolerance, self._chapter = without, tolerance, chapter
        self._further = further
        self._mistakes: list[tuple[str, Any]] = []

    def mistake(self, message: str) -> Callable[[Any], Any]:
        """Decorate a wrong answer. A learner whose answer behaves like it is told `message`."""

        def register(wrong: Any) -> Any:
            self._mistakes.append((message, wrong))
            return wrong

        return register

    def check(self, answer: Any) -> Report:
        """Try the learner's function on every case. It reports an error, and never raises it."""
        try:
            with context.override(graph=None, tapes=()):  # the cases are made here too
                report = self._judge(answer)
        except KeyboardInterrupt as interrupt:
            raise _shortened(interrupt, answer) from None
        if report.passed and self._chapter:
            progress.mark_solved(self._chapter, self._solution.__name__)
        return report

    def _judge(self, answer: Any) -> Report:
        def report(
            status: str, message: str, failure: Failure | None = None, line: Line | None = None
        ) -> Report:
            name = self._solution.__name__
            return Report(name, status, message, failure, self._hints, self._source(), line)

        if not callable(answer):
            message = say("Give `check` the function itself, with no `()` after its name.")
            return report("wrong", message)
        if reading.is_empty(answer):
            return report("untouched", say(_UNTOUCHED))
        expected = self._expected()
        if errors := [x.error for x in expected if x.error is not None or x.stopped]:
            raise RuntimeError("This exercise's own solution fails.") from errors[0]
        seconds = max([limits.SECONDS, *(_SLOWER * x.seconds for x in expected)])
        outcomes = self._run(answer, seconds, count_loops="loops" in self._without)
        if all(x.is_unwritten for x in outcomes):
            return report("untouched", say(_UNTOUCHED))
        if failure := self._smallest_failure(expected, outcomes):
            message, failure = self._explain(answer, failure, outcomes, seconds)
            return report("wrong", message, failure, failure.actual.line)
        if broken := rules.find_forbidden(answer, self._without, self._cases(), outcomes):
            what, line = broken
            message = say("The results are right. Now get them without {what}.", what=what)
            return report("wrong", message, line=line)
        return report("right", say("It passed all {count} checks.", count=len(outcomes)))

    def _expected(self) -> list[Outcome]:
        return self._run_quietly(self._solution, math.inf)

    def _run(self, function: Any, seconds: float, **options: bool) -> list[Outcome]:
        # The cases are made anew for each function, since it may change their Variables.
        outcomes = running.run(self._observe, function, self._cases(), seconds, **options)
        for outcome in outcomes:
            outcome.has_no_value = _ends_with_no_value(function, outcome)
        return outcomes

    def _run_quietly(self, function: Any, seconds: float) -> list[Outcome]:
        with warnings.catch_warnings(action="ignore"):
            return self._run(function, seconds, silent=True)

    def _smallest_failure(self, right: list[Outcome], outcomes: list[Outcome]) -> Failure | None:
        failures = []
        for case, expected, actual in zip(self._cases(), right, outcomes, strict=False):
            if problem := actual.stopped or difference(expected, actual, self._tolerance):
                inputs = dict(zip(self._input_names(len(case)), case, strict=True))
                failures.append(Failure(problem, inputs, expected, actual, self._tolerance))
        return min(failures, key=lambda x: (not x.actual.stopped, size_of(x.inputs)), default=None)

    def _explain(
        self, answer: Any, failure: Failure, outcomes: list[Outcome], seconds: float
    ) -> tuple[str, Failure]:
        """The most helpful thing to say of a failure, and the failure as it is to be shown."""
        actual = failure.actual
        if actual.stopped:
            return actual.stopped, failure
        forgot = actual.has_no_value and not failure.expected.has_no_value
        for message, known in self._known_mistakes(seconds):
            # A missing `return` can look like a mistake from afar: neither gives a gradient, say.
            if forgot and not any(x.has_no_value for x in known):
                continue
            pairs = zip(known, outcomes, strict=False)
            if not any(x.stopped or difference(x, y, self._tolerance) for x, y in pairs):
                return message, failure
        if forgot:  # what `observe` then made of the None is beside the point
            message = _missing_return(say("Your function"), actual)
            return message, replace(failure, problem=message, actual=Outcome())
        if helpers := _helpers_to_blame(failure):
            return _missing_return(f"`{helpers[-1]}`", actual), failure
        return failure.problem, failure

    def _known_mistakes(self, seconds: float) -> Iterator[tuple[str, list[Outcome]]]:
        for message, wrong in self._mistakes:
            yield message, self._run_quietly(wrong, seconds)

    def _input_names(self, count: int) -> list[str]:
        _, *observed = inspect.signature(self._observe).parameters.values()
        if observed and observed[0].kind is observed[0].VAR_POSITIONAL:
            observed = list(inspect.signature(self._solution).parameters.values())
        return [*[p.name for p in observed], *[f"input {i}" for i in range(count)]][:count]

    def _source(self) -> str:
        """The solution, without `@exercise`, but with any other decorator."""
        text = textwrap.dedent(inspect.getsource(self._solution))
        definition: Any = ast.parse(text).body[0]
        last = definition.decorator_list[0].end_lineno if definition.decorator_list else 0
        return "\n".join(text.split("\n")[last:]).rstrip()

    def __repr__(self) -> str:
        return f"<the exercise {self._solution.__name__}: give your function to its check method>"


def _ends_with_no_value(function: Any, outcome: Outcome) -> bool:
    own = getattr(reading.unwrapped(function), "__code__", None)
    ends = [(x, at) for x, at in outcome.gave_none if x is own or is_rewriting_of(x, own)]
    return any(reading.returns_nothing(code, at) for code, at in ends)


def _helpers_to_blame(failure: Failure) -> list[str]:
    """If None is what went wrong, the functions that gave it where those of the solution do not."""
    if "None" not in f"{failure.problem} {failure.actual.error or ''}":
        return []
    harmless = {"__init__", *(code.co_name for code, _ in failure.expected.gave_none)}
    suspects = [(code, at) for code, at in failure.actual.gave_none if code.co_name not in harmless]
    return [code.co_name for code, at in suspects if reading.returns_nothing(code, at)]


def _missing_return(who: str, outcome: Outcome) -> str:
    sentences = [say("{who} ends without a value, so it gives None.", who=who)]
    sentences.append(say("Is a `return` missing?"))
    if outcome.has_printed:
        sentences.append(say("Printing only shows a value, and does not hand it back."))
    return " ".join(sentences)


def _shortened(interrupt: KeyboardInterrupt, answer: Any) -> KeyboardInterrupt:
    """The learner pressed the stop button. Tell them where their code was, and not ours."""
    line = running.line_of(interrupt, reading.Reading(answer))
    words = (
        say("you stopped the check at {line}", line=line) if line else say("you stopped the check.")
    )
    vars(interrupt)["_render_traceback_"] = lambda: [f"KeyboardInterrupt: {words}"]  # for IPython
    return interrupt.with_traceback(without_library(interrupt.__traceback__))


def exercise(
    cases: Cases,
    *,
    hints: Sequence[str],
    observe: Callable[..., Any] | None = None,
    without: Sequence[str] = (),
    tolerance: float = 1e-4,
    further: Cases | None = None,
) -> Callable[[Any], Exercise]:
    """Decorate a solution, to make an exercise of it.

    `cases` returns a list of argument tuples. By default the results of the calls are compared.
    To compare something else, such as a gradient, give `observe(function, *case)`, which may return
    a dictionary of named facts. `without` lists names that the answer may not use, or "loops"
    to forbid loops over the elements. `further` gives more cases, for marking homework.

    >>> @mt.course.exercise(lambda: [(mt.ones([2, 3]),)], hints=["Which axis should go?"])
    ... def column_sums(x):
    ...     return mt.reduce_sum(x, axis=0)
    >>> column_sums
    <the exercise column_sums: give your function to its check method>
    """
    if not callable(cases) or isinstance(hints, str) or isinstance(without, str):
        raise TypeError('Write @exercise(lambda: [(x, y), ...], hints=["..."], without=["..."]).')
    # Progress is kept beside the file that defines the exercise. A notebook's cell has no file.
    file = sys._getframe(1).f_globals.get("__file__")
    chapter = Path(file).resolve().parent if file else None
    settings = cases, hints, observe, without, tolerance, chapter, further
    return lambda solution: Exercise(solution, *settings)
