"""The hidden test of one exercise, which runs in a student's notebook on the teacher's side."""

from __future__ import annotations

import contextlib
import io
from pathlib import Path
from typing import Any

from minitensor.core.context import context
from minitensor.course.checking import Exercise
from minitensor.course.classroom import choosing, further
from minitensor.course.reading import Reading
from minitensor.course.reports import Report
from minitensor.course.words import say

MARKING = "marking"  # the teacher's folder of solutions, beside nbgrader's own
EARNED = {"minitensor": {"earned": True}}  # the metadata of a right answer's report


class NoMark(AssertionError):
    """nbgrader gives no mark to a cell that raises."""

    def _render_traceback_(self) -> list[str]:
        return [say("This answer earns no mark.")]  # the report above it says why


def judge(exercise: Exercise, answer: Any) -> Report:
    """Check an answer on all the inputs. The report gives no hint and no solution."""
    with context.override(graph=None, tapes=()):
        report = exercise._judge(answer)
        if callable(answer) and any(x == "_solution" for x, _ in Reading(answer).borrowed()):
            message = say("It calls the exercise's own solution. Write yours.")
            report = Report(exercise._solution.__name__, "wrong", message, None, [], "")
        elif report.passed and (cases := further.further_cases(exercise))():
            again = further.with_cases(exercise, cases)
            again._without = ()  # the rules have been checked, on cases that were made for them
            if not (second := again._judge(answer)).passed:
                lead = say("It is right on your copy's inputs, but not on others.")
                report = second._leading(lead)
    report._hints, report._solution = [], ""
    return report


def grade(file: str, name: str, answer: Any) -> None:
    """Show the verdict on an answer, and raise unless it is right. `file` is in `marking`."""
    from IPython.display import display

    places = [place / MARKING / file for place in Path.cwd().parents]
    if not (path := next(filter(Path.is_file, places), None)):
        raise FileNotFoundError(f"The teacher's {MARKING}/{file} is in no folder above this one.")
    # nbgrader would take a mere warning for a failure.
    with contextlib.redirect_stderr(io.StringIO()):
        report = judge(choosing.exercises_in(path)[name], answer)
    display(report, metadata=EARNED if report.passed else {})  # type: ignore[no-untyped-call]
    if not report.passed:
        why = say("not started") if report._status == "untouched" else report._message
        raise NoMark(f"{report._lead} {why}".strip())
