"""What a learner sees after a check: the verdict, a failing input, and folded hints."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from minitensor.core.floats import quietly
from minitensor.course.comparing import Outcome, compare, has_elements, mismatches
from minitensor.course.words import later, say
from minitensor.explain.callers import Line
from minitensor.viz.drawing import grids, lettering, svg
from minitensor.viz.drawing.table import Index, Table
from minitensor.viz.view import Drawing, as_image, missing_packages

_LOOKS = {
    "untouched": ("○", later("not started"), svg.GREY),
    "wrong": ("✗", later("not yet"), svg.ORANGE),
    "right": ("✓", later("correct"), svg.GREEN),
}


@dataclass
class Failure:
    problem: str
    inputs: dict[str, Any]
    expected: Outcome
    actual: Outcome
    tolerance: float


class Report:
    """The result of a check. It keeps only text, so it holds no tensor alive."""

    def __init__(
        self,
        name: str,
        status: str,
        message: str,
        failure: Failure | None,
        hints: list[str],
        solution: str,
        line: Line | None = None,
    ) -> None:
        self._name, self._status, self._message = name, status, message
        self._hints, self._solution = hints, solution
        self._problem = failure.problem if failure and failure.problem != message else ""
        self._error = _describe(failure.actual.error if failure else None, line)
        self._picture = as_image(_draw(failure)) if failure and not missing_packages() else ""
        self._lead = self._note = ""

    def _leading(self, lead: str) -> Report:
        """The same report, after a remark that must be read before the verdict."""
        self._lead = lead
        return self

    def _noting(self, note: str) -> Report:
        """The same report, with a remark under the verdict."""
        self._note = note
        return self

    @property
    def passed(self) -> bool:
        """Whether the answer is right."""
        return self._status == "right"

    def __bool__(self) -> bool:
        return self.passed

    def _verdict(self, name: str) -> str:
        return say("{name}: {verdict}.", name=name, verdict=say(_LOOKS[self._status][1]))

    def __repr__(self) -> str:
        verdict = f"{self._verdict(self._name)} {self._message}"
        return "\n".join(
            filter(None, [self._lead, verdict, self._problem, self._error, self._note])
        )

    def _repr_html_(self) -> str:
        mark, _, color = _LOOKS[self._status]
        heading = svg.tag("b", prose(f"{mark} {self._verdict(f'`{self._name}`')}"))
        parts = [svg.tag("p", f"{heading} {prose(self._message)}", style="margin: 0 0 4px 0")]
        if self._lead:
            parts.insert(0, svg.tag("p", prose(self._lead), style="margin: 0 0 4px 0"))
        if self._problem and not self._error:
            parts.append(svg.tag("p", prose(self._problem), style="margin: 0 0 4px 0"))
        if self._note:
            parts.append(svg.tag("p", prose(self._note), style="margin: 0 0 4px 0"))
        parts += [_listing(self._error) if self._error else "", self._picture]
        for number, hint in enumerate([] if self.passed else self._hints, 1):
            parts.append(_folded(say("Hint {number}", number=number), prose(hint)))
        if self._solution:  # homework has none
            title = say("Our solution") if self.passed else say("Solution")
            parts.append(_folded(title, _listing(self._solution)))
        style = f"border-left: 4px solid {color}; padding: 4px 12px"
        return svg.tag("div", "".join(parts), style=style, class_=svg.NO_MATH)


def prose(words: str) -> str:
    """Words as HTML, with what stands in backticks as code."""
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", svg.escape(words))


def _listing(code: str) -> str:
    return svg.preformatted(code, style="margin: 6px 0; font-family: monospace; word-break: normal")


def _folded(title: str, markup: str) -> str:
    return svg.tag("details", svg.tag("summary", title, style="cursor: pointer") + markup)


def _describe(error: BaseException | None, line: Line | None) -> str:
    place = [say("At {line}", line=line)] if line else []
    words = [] if error is None else [f"{type(error).__name__}: {str(error)[:2000]}"]
    return "\n".join(place + words)


@quietly
def _draw(failure: Failure) -> Drawing:
    inputs = [_value(name, value) for name, value in failure.inputs.items()]
    expected, actual = failure.expected.value, failure.actual.value
    what, expected, actual = _failing_part(expected, actual, failure.tolerance)
    results = [_value(say("expected") + what, expected)]
    if failure.actual.error is None and not failure.actual.stopped:
        results.append(_value(say("yours"), actual, _marks(expected, actual, failure.tolerance)))
    title = svg.text(say("The smallest input that fails:"), size=12, faint=True)
    boxes = [title, svg.wrap(inputs, 28)] if inputs else []
    description = f"{say('The failing input, the expected result and yours.')} {failure.problem}"
    return Drawing(svg.column([*boxes, svg.wrap(results, 28)], 10), description)


def _failing_part(expected: Any, actual: Any, tolerance: float) -> tuple[str, Any, Any]:
    """Of several results, only the first wrong one is worth drawing."""
    keys = []
    if isinstance(expected, Mapping) and isinstance(actual, Mapping):
        keys = [key for key in expected if key in actual]
    elif _holds_tensors(expected) and isinstance(actual, list | tuple):
        keys = list(range(len(expected))) if len(actual) == len(expected) else []
    for key in keys:
        if compare(expected[key], actual[key], "it", tolerance):
            inner, expected, actual = _failing_part(expected[key], actual[key], tolerance)
            name = say("item {index}", index=key) if isinstance(key, int) else key
            return f", {name}{inner}", expected, actual
    return "", expected, actual


def _holds_tensors(value: Any) -> bool:
    return isinstance(value, list | tuple) and any(map(has_elements, value))


def _marks(expected: Any, actual: Any, tolerance: float) -> Table | None:
    """Which elements are wrong, if that can be said."""
    if not (has_elements(expected) and has_elements(actual)):
        return None
    ours, theirs = Table.of(expected), Table.of(actual)
    if ours.values.shape != theirs.values.shape or ours.dtype is not theirs.dtype:
        return None
    return Table(mismatches(ours.values, theirs.values, tolerance), theirs.splits)


def _value(name: str, value: Any, marks: Table | None = None) -> svg.Box:
    if _holds_tensors(value) or (isinstance(value, Mapping) and _holds_tensors([*value.values()])):
        items = list(value.items() if isinstance(value, Mapping) else enumerate(value))
        return svg.wrap([_value(f"{name}[{key!r}]", item) for key, item in items[:8]], 28)
    if not has_elements(value):
        is_function = hasattr(value, "__code__")
        words = say("the function {name}", name=value.__name__) if is_function else repr(value)
        words = "\n".join(lettering.shorten(words, 400).split("\n")[:12])
        return svg.column([svg.code(name, bold=True), svg.paragraph(words, 360, mono=True)], 4)
    table = Table.of(value)

    def cell(index: Index) -> grids.Cell:
        is_wrong = marks is not None and bool(marks[index])
        text = lettering.element(table[index])
        return grids.Cell(text, svg.ALARM, 0.25, outlined=True) if is_wrong else grids.Cell(text)

    dtype = svg.text(table.dtype.name, size=11, faint=True)
    return grids.titled(name, grids.Grid(table, cell, width=520, budget=100), dtype)
