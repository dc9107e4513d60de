"""Memory over time: the bytes in use, and under them a bar for the life of each tensor."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

from minitensor.viz.drawing import lettering, notes, svg
from minitensor.viz.drawing.notes import Note, say
from minitensor.viz.recording.allocations import MAX_MOMENTS, Life, Watcher
from minitensor.viz.view import Control, Drawing, Slider, View, require_packages

MAX_ROWS, ROW, CHART, LEFT = 20, 20, 84, 236
SPAN = svg.WIDTH - LEFT - 16


def memory(fn: Callable[..., Any], *args: Any, **kwargs: Any) -> View:
    """Call `fn` once on these arguments, and show the tensors and bytes alive after each op.

    >>> mt.viz.memory(lambda: mt.transpose(mt.constant([[1.0, 2.0]])))
    <picture: The peak is 8 B. At the end, 1 tensor and 8 B are left.>
    """
    require_packages()
    if not callable(fn):
        raise TypeError("Give a function to call, as in viz.memory(lambda: a * b + c).")
    return MemoryView(Watcher(functools.partial(fn, *args, **kwargs)))


class MemoryView(View):
    def __init__(self, watcher: Watcher) -> None:
        self._lives, self._moments = watcher.lives, watcher.moments
        self._is_cut_short = watcher.is_cut_short
        self._peak = max(moment.size for moment in self._moments)
        self._pitch = SPAN / len(self._moments)
        self._freed: dict[int | None, list[Life]] = {}
        for life in self._lives:
            self._freed.setdefault(life.gone, []).append(life)
        self._panel_height = notes.tallest(map(self._narrate, range(len(self._moments))))
        super().__init__(step=[moment.size for moment in self._moments].index(self._peak))

    def _controls(self) -> list[Control]:
        return [Slider("step", self._state["step"], 0, len(self._moments) - 1, steps=True)]

    def _draw(self) -> Drawing:
        step, end = self._state["step"], self._moments[-1]
        numbers = self._nearest(step)
        rows = [self._row(number) for number in numbers]
        chart = svg.column([self._chart(), self._counts(), *rows], 2)
        cursor = svg.Box(0, 0, svg.pin(max(self._pitch, 2), CHART + 20, dashed=True))
        x = LEFT + (step + 0.5) * self._pitch
        needle = svg.line([(x, CHART + 52), (x, chart.height)], svg.INK, stroke_dasharray="2 3")
        extras = self._scopes(chart.height) + svg.at(cursor, LEFT + step * self._pitch, 0) + needle
        chart = chart._replace(markup=svg.tag("g", extras, pointer_events="none") + chart.markup)
        left = f". At the end, {lettering.count(end.tensors, 'tensor')} and "
        summary = say("The peak is ", notes.size(self._peak), left, notes.size(end.size))
        summary = say(summary, " are left.")
        footer = [_LEGEND]
        if len(numbers) < len(self._lives):
            footer.append(
                f"Showing {len(numbers)} of {len(self._lives):,} tensors, those nearest this step."
            )
        if self._is_cut_short:
            footer.append(f"After {MAX_MOMENTS:,} steps, only the end was measured.")
        boxes = [notes.panel(self._narrate(step), self._panel_height)]
        boxes += [notes.paragraph(summary, bold=True), chart]
        boxes.append(svg.paragraph(" ".join(footer), size=11, faint=True))
        return Drawing(svg.column(boxes), summary.text)

    def _nearest(self, step: int) -> list[int]:
        """The tensors that are alive at a step come first, and then those made closest to it."""

        def distance(number: int) -> tuple[bool, int]:
            life = self._lives[number]
            return not life.born <= step < (life.gone or step + 1), abs(life.born - step)

        return sorted(sorted(range(len(self._lives)), key=distance)[:MAX_ROWS])

    def _chart(self) -> svg.Box:
        # More moments than pixels: each column shows the highest of those that it covers.
        each = math.ceil(len(self._moments) / 100)
        bars = []
        for first in range(0, len(self._moments), each):
            covered = self._moments[first : first + each]
            top = max(covered, key=lambda moment: moment.size)
            width, height = self._pitch * len(covered), CHART * top.size / (self._peak or 1)
            bar = svg.rect(width - (width > 6), height, svg.BLUE, 0.55, y=CHART - height, rx=0)
            part = svg.Box(width, CHART, svg.rect(width, CHART) + bar)
            tip = f"{top.label}: {notes.size(top.size).exact}"
            part = svg.live(part, f"m{first}", click=("step", first + covered.index(top)), tip=tip)
            bars.append(svg.at(part, LEFT + first * self._pitch, 20))
        peak = say("bytes in use   ", notes.size(self._peak))
        for words, y in (peak, 14), (say("0"), CHART + 6):
            label = svg.tipped(svg.text(words.text, size=11), words.tip)
            bars.append(svg.at(svg.fit(label, LEFT - 8, 16, 1), 0, y))
        bars.append(svg.line([(LEFT, 20), (LEFT, CHART + 20), (LEFT + SPAN, CHART + 20)]))
        return svg.Box(LEFT + SPAN + 16, CHART + 28, "".join(bars))

    def _counts(self) -> svg.Box:
        """The number of live tensors, at as many moments as there is room for."""
        every = math.ceil((8 + 7 * len(str(len(self._lives)))) / self._pitch)
        parts = [svg.fit(svg.text("live tensors", size=11), LEFT - 8, ROW, 1).markup]
        for i, moment in enumerate(self._moments[::every]):
            label = svg.fit(svg.code(str(moment.tensors), size=11), self._pitch, ROW)
            parts.append(svg.at(label, LEFT + i * every * self._pitch, 0))
        return svg.Box(LEFT + SPAN, ROW + 4, "".join(parts))

    def _scopes(self, height: float) -> str:
        """A band behind each tidy scope."""
        starts, bands = [], []
        for i, moment in enumerate(self._moments):
            if moment.label == "tidy starts":
                starts.append(i)
            elif moment.label == "tidy ends" and starts:
                first = starts.pop()
                width, top = (i - first) * self._pitch, min(len(starts), 1) * 17
                band = svg.rect(
                    width, height - top, svg.GREEN, 0.07, stroke=svg.GREEN, stroke_opacity=0.6
                )
                if width > 34 and len(starts) < 2:
                    band += svg.at(svg.text("tidy", svg.GREEN, 11, bold=True), 4, 0)
                bands.append(svg.at(svg.Box(0, 0, band), LEFT + (first + 0.5) * self._pitch, top))
        return "".join(bands[:200])

    def _row(self, number: int) -> svg.Box:
        life = self._lives[number]
        left = LEFT + life.born * self._pitch
        width = max(((life.gone or len(self._moments)) - life.born) * self._pitch, 2)
        dashes, tint = ("3 2", 0.06) if life.is_view else (None, 0.45)
        bar = svg.rect(
            width, 12, svg.BLUE, tint, x=left, y=4, stroke=svg.BLUE, stroke_dasharray=dashes
        )
        size = say("view") if life.is_view else notes.size(life.size)
        label = svg.code(f"{lettering.shorten(life.label, 25)} {size.text:>8}", size=11)
        markup = bar + svg.fit(label, LEFT - 8, ROW, 1).markup + _ending(life, left + width)
        row = svg.Box(LEFT + SPAN + 16, ROW, markup)
        # Buffers are numbered for the whole process. This number is the same in every run.
        first = [other.buffer for other in self._lives].index(life.buffer)
        tip = f"{life.label}: {size.exact}"
        return svg.live(row, f"b{first}", click=("step", life.born), tip=tip)

    def _narrate(self, step: int) -> Note:
        moment = self._moments[step]
        alive = f"{lettering.count(moment.tensors, 'tensor')} alive, in "
        words = say(alive, notes.size(moment.size), ".")
        if gone := self._freed.get(step):
            words = say(words, f" {gone[0].cause} freed {lettering.count(len(gone), 'tensor')}.")
        return Note(f"Step {step}: {moment.label}", [words], svg.BLUE)


_LEGEND = (
    "Each bar is the life of a tensor that the function made. A dashed one is a view: it shares a "
    "buffer, and adds no bytes. A cross marks dispose or tidy, an arrow outlives the call, and "
    "Python frees the others when nothing refers to them."
)


def _ending(life: Life, x: float) -> str:
    if life.gone is None:
        return svg.line([(x + 2, 4), (x + 10, 10), (x + 2, 16)], "none", fill=svg.BLUE)
    if life.cause == "Python":
        return ""
    strokes = [[(x + 2, 6), (x + 10, 14)], [(x + 2, 14), (x + 10, 6)]]
    return "".join(svg.line(points, svg.ALARM, stroke_width=2) for points in strokes)
