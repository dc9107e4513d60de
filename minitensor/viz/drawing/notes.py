"""Words about values, and the panel above a diagram that says what happens at this step."""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from minitensor.runtime.placement import on_cpu
from minitensor.viz.drawing import lettering, svg

_MARGIN = 8
_ROOM = svg.WIDTH - 2 * _MARGIN


class Phrase(NamedTuple):
    """Some words as they are drawn, and the same words with nothing rounded."""

    text: str
    exact: str

    @property
    def tip(self) -> str:
        """What to show on pointing, if that says more."""
        return "" if self.exact == self.text else self.exact


def value(array: Any, limit: int = 22) -> Phrase:
    """The elements of a tensor."""
    return Phrase(lettering.brief(array, limit), lettering.in_full(array))


def size(number: int) -> Phrase:
    """A number of bytes."""
    text = lettering.size_in_bytes(number)
    return Phrase(text, f"{number:,} B" if lettering.ROUNDED in text else text)


def say(*parts: str | Phrase, between: str = "") -> Phrase:
    """Join plain words and phrases."""
    phrases = [Phrase(part, part) if isinstance(part, str) else part for part in parts]
    return Phrase(between.join(x.text for x in phrases), between.join(x.exact for x in phrases))


def update(variable: Any, new: Any, old: Any = None) -> Phrase:
    """Such as "sets w = 0.9 (it was 1)"."""
    was = "" if old is None else say(" (it was ", value(on_cpu(old)), ")")
    return say(f"sets {lettering.shorten(variable.name[:-2], 60)} = ", value(on_cpu(new)), was)


def paragraph(phrase: Phrase, width: float = svg.WIDTH, **style: Any) -> svg.Box:
    """Draw a phrase, with its real values on pointing."""
    return svg.tipped(svg.paragraph(phrase.text, width, **style), phrase.tip)


def at_most(count: int, lines: Sequence[Phrase]) -> list[Phrase]:
    """The first lines, and how many are left out."""
    return [*lines[:count], *[say(f"and {len(lines) - count:,} more")] * (len(lines) > count)]


class Note(NamedTuple):
    """What a panel says. A line that ends in a full stop is prose, and any other is code."""

    title: str
    lines: Sequence[Phrase]
    color: str | None = None


def panel(note: Note, height: float) -> svg.Box:
    """A note in a frame. Give every step the same `height`, and what is under it stays put."""
    words = _words(note)
    room = svg.Box(_ROOM, max(words.height, height), words.markup)
    return svg.framed(room, margin=_MARGIN, stroke_opacity=0.4)


def tallest(notes: Iterable[Note]) -> float:
    """The height that these notes need. To set them all would be slow, so it picks the longest."""

    def rows(note: Note) -> float:
        lines = [part for line in note.lines for part in line.text.split("\n")]
        return sum(1 + len(line) // 60 + len(line) / 1000 for line in [note.title, *lines])

    return max(_words(note).height for note in heapq.nlargest(20, notes, key=rows))


def _words(note: Note) -> svg.Box:
    lines = [paragraph(x, _ROOM, mono=not x.text.endswith("."), size=12) for x in note.lines]
    return svg.column([svg.paragraph(note.title, _ROOM, note.color, bold=True), *lines], 1)
