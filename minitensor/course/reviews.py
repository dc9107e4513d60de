"""The end of a project's lesson: whose each piece is, and the learner's code beside ours."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from minitensor.course.parts import Part
from minitensor.course.reports import prose
from minitensor.course.words import say
from minitensor.viz.drawing import svg

_CHIP = "padding: 0 6px; margin: 2px; display: inline-block; font-family: monospace"
_CODE = "margin: 2px 0 8px 0; font-family: monospace; font-size: 12px; word-break: normal"


class Entry(NamedTuple):
    name: str
    stage: int
    title: str  # of the stage
    ours: Part
    theirs: Part | None
    is_right: bool

    @property
    def look(self) -> tuple[str, str, str]:
        """A mark, its meaning and its colour."""
        if self.is_right:
            return "●", say("yours"), svg.GREEN
        if self.theirs:
            return "✗", say("yours, but not right yet, so the lessons use ours"), svg.ORANGE
        return "○", say("ours, until you write it"), svg.GREY


class Review:
    """A map of the pieces so far, and both versions of one stage's and of any wrong one.

    With no entries, it is only the warning.
    """

    def __init__(self, file: str, entries: Sequence[Entry], stage: int, warning: str = "") -> None:
        self._file, self._entries, self._warning = file, entries, warning
        self._latest = [x for x in entries if x.stage == stage or (x.theirs and not x.is_right)]
        self._skipped = [x.name for x in entries if x.stage < stage and not x.theirs]

    def _summary(self) -> str:
        right = sum(entry.is_right for entry in self._entries)
        wrong = ", ".join(x.name for x in self._entries if x.theirs and not x.is_right)
        facts = {"file": self._file, "right": right, "total": len(self._entries)}
        count = say("{file}: you wrote {right} of its {total} pieces so far.", **facts)
        rest = say("Not counted, since not right yet: {names}.", names=wrong)
        return f"{count} {rest}" if wrong else count

    def __repr__(self) -> str:
        if not self._entries:
            return self._warning
        lines = [f"{x.look[0]} {x.name}: {x.look[1]}" for x in self._latest]
        if self._skipped:
            lines.append(
                "○ " + say("ours, from earlier lessons: {names}", names=", ".join(self._skipped))
            )
        return "\n".join(filter(None, [self._warning, self._summary(), *lines]))

    def _repr_html_(self) -> str:
        style = f"border-left: 4px solid {svg.ORANGE}; padding: 4px 12px"
        blocks = [svg.tag("p", prose(self._warning), style=style)] if self._warning else []
        if not self._entries:
            return svg.tag("div", "".join(blocks), class_=svg.NO_MATH)
        blocks.append(svg.tag("p", svg.tag("b", svg.escape(self._summary()))))
        for (stage, title), group in itertools.groupby(self._entries, lambda x: (x.stage, x.title)):
            heading = svg.escape(f"{stage}. {title}: ")
            blocks.append(svg.tag("div", heading + "".join(map(_chip, group))))
        legend = dict.fromkeys(f"{x.look[0]} {x.look[1]}" for x in self._entries)
        blocks.append(svg.tag("p", "; ".join(legend), style="margin: 8px 0"))
        return svg.tag("div", "".join(blocks + list(map(_both, self._latest))), class_=svg.NO_MATH)


def _chip(entry: Entry) -> str:
    mark, _, color = entry.look
    style = f"{_CHIP}; border: 1px solid {color}; border-radius: 4px"
    return svg.tag("span", svg.escape(f"{mark} {entry.name}"), style=style)


def _both(entry: Entry) -> str:
    """Ours stays folded until they have a right version, since it is the solution."""
    versions = [(say("Yours"), entry.theirs)] * bool(entry.theirs) + [(say("Ours"), entry.ours)]
    columns = [
        svg.tag(
            "div",
            svg.tag("b", whose) + svg.preformatted(part.text, style=_CODE),
            style="flex: 1 1 420px; min-width: 0",
        )
        for whose, part in versions
        if part
    ]
    words = say("yours beside ours") if entry.theirs else say("ours (this is the solution)")
    title = svg.tag("code", svg.escape(entry.name)) + f": {words}"
    summary = svg.tag("summary", title, style="cursor: pointer")
    body = svg.tag("div", "".join(columns), style="display: flex; flex-wrap: wrap; gap: 0 16px")
    return f"<details{' open' * entry.is_right}>{summary}{body}</details>"
