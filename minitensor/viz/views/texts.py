"""Text at three levels: what a reader sees, Unicode's code points, and the stored bytes."""

from __future__ import annotations

import itertools
import unicodedata
from dataclasses import replace

from minitensor.core import TensorLike
from minitensor.viz.drawing import grids, lettering, svg
from minitensor.viz.drawing.grids import Cell
from minitensor.viz.drawing.table import Table
from minitensor.viz.view import Control, Drawing, Slider, Text, View

MAX_POINTS = 64
_LEVELS = [
    ("characters", svg.BLUE, 44),
    ("code points", svg.ORANGE, 24),
    ("UTF-8 bytes", svg.GREEN, 24),
]
_BYTE_WIDTH, _GAP = 26, 3


def text(s: TensorLike) -> View:
    """Line up the characters, the code points and the UTF-8 bytes of one string.

    >>> mt.viz.text("e\\u0301!")
    <picture: 2 characters, 3 code points and 4 bytes.>
    """
    table = Table.dense(s)
    if table.rank or not isinstance(table[()], bytes):
        raise TypeError(
            f"viz.text takes one string, not {table.dtype.name} of shape {table.shape}."
        )
    return TextView(table[()])


class TextView(View):
    def __init__(self, data: bytes) -> None:
        # A text box cannot hold invalid bytes or line breaks, so the bytes are kept beside it.
        super().__init__(data=data, text=lettering.visible(_opening(data)), point=0)

    def _characters(self) -> list[str]:
        found = list(lettering.characters(_opening(self._state["data"])))
        totals = itertools.accumulate(map(len, found))
        whole = [x for x, total in zip(found, totals, strict=True) if total <= MAX_POINTS]
        return whole or [x[:MAX_POINTS] for x in found[:1]]

    def _controls(self) -> list[Control]:
        last = max(len("".join(self._characters())) - 1, 0)
        return [
            Text("text", self._state["text"]),
            Slider("point", self._state["point"], 0, last, "code point"),
        ]

    def _change(self, name: str, value: str) -> None:
        if name == "text":
            self._state |= {"data": value.encode("utf-8", "surrogatepass"), "point": 0}
        self._state[name] = value

    def _draw(self) -> Drawing:
        characters, chosen = self._characters(), self._state["point"]
        points = "".join(characters)
        starts = [0, *itertools.accumulate(map(len, characters))]
        stacks = [_stack(x, first, chosen) for x, first in zip(characters, starts, strict=False)]
        boxes = [svg.paragraph(lettering.visible(points), size=18), _levels(characters, stacks)]
        shown, total = len(_bytes(points)), len(self._state["data"])
        invalid = sum(map(_is_invalid, points))
        description = (
            f"{lettering.count(len(characters) - invalid, 'character')}, "
            f"{lettering.count(len(points) - invalid, 'code point')} and "
            f"{lettering.count(shown, 'byte')}{f' ({invalid} not UTF-8)' * bool(invalid)}."
        )
        description += f" These are the first of {total:,} bytes." * (shown < total)
        boxes.append(svg.paragraph(description, bold=True))
        boxes += [_explain(points[chosen])] if points else []
        return Drawing(svg.column(boxes, 10), description)


def _levels(characters: list[str], stacks: list[svg.Box]) -> svg.Box:
    """The stacks beside the names of the levels, or under them if they need several lines."""
    names = [svg.text(name, color, 12, bold=True) for name, color, _ in _LEVELS]
    side = [svg.fit(name, 78, level[2], 1) for name, level in zip(names, _LEVELS, strict=True)]
    line = svg.row([svg.column(side, grids.GAP), svg.row(stacks, _GAP)], 10)
    if line.width <= svg.WIDTH:
        return line
    words: list[list[svg.Box]] = [[]]
    for character, stack in zip(characters, stacks, strict=True):
        words[-1].append(stack)
        words += [[]] * character.isspace()
    # A word stays on one line, unless it is longer than one.
    pieces = []
    for word in words:
        row = svg.row(word, _GAP)
        pieces += [row] if 0 < row.width <= svg.WIDTH else word
    legend = svg.row([svg.text("From the top of each line:", size=12, faint=True), *names], 12)
    return svg.column([legend, svg.wrap(pieces, _GAP, leading=14)], 6)


def _opening(data: bytes) -> str:
    return data[: 16 * MAX_POINTS].decode("utf-8", "surrogateescape")


def _bytes(words: str) -> bytes:
    return words.encode("utf-8", "surrogateescape")


def _is_invalid(point: str) -> bool:
    return "\udc80" <= point <= "\udcff"


def _name(point: str) -> str:
    if _is_invalid(point):
        return f"The byte {_bytes(point).hex().upper()} is not part of any UTF-8 character."
    return f"U+{ord(point):04X} {unicodedata.name(point, '')}".strip()


def _stack(character: str, first: int, chosen: int) -> svg.Box:
    """One character over its code points, each over its bytes."""
    numbers = range(first, first + len(character))
    glyph = svg.text("?" if _is_invalid(character[0]) else character.replace(" ", "␣"), size=24)
    least = (glyph.width + 8) / len(character)
    points = [_point(x, n, n == chosen, least) for x, n in zip(character, numbers, strict=True)]
    below = svg.wrap(points, grids.GAP)
    face = svg.rect(below.width, 44, svg.BLUE, 0.14) + svg.fit(glyph, below.width, 44).markup
    top = svg.live(svg.Box(below.width, 44, face), f"c{first}", map(str, numbers), ("point", first))
    return svg.column([top, below], grids.GAP)


def _point(point: str, number: int, is_chosen: bool, least_width: float) -> svg.Box:
    data, is_invalid = _bytes(point), _is_invalid(point)
    top = Cell(f"U+{ord(point):04X}", svg.ORANGE, 0.16, pinned=is_chosen, key=str(number))
    top.click, top.tip = ("point", number), _name(point)
    if is_invalid:
        top.text, top.color = "invalid", svg.ALARM
    color = svg.ALARM if is_invalid else svg.GREEN
    cells = [replace(top, text=f"{byte:02X}", color=color) for byte in data]
    width = max(grids.cell_width([top]) - 4, len(data) * (_BYTE_WIDTH + grids.GAP), least_width)
    each = (width + grids.GAP) / len(data) - grids.GAP
    below = svg.row([cell.draw(each) for cell in cells], grids.GAP)
    return svg.column([top.draw(width), below], grids.GAP)


def _explain(point: str) -> svg.Box:
    """The bits of one code point, spread over its bytes."""
    if _is_invalid(point):
        return svg.text(_name(point), svg.ALARM)
    parts: list[tuple[str, str | None]] = []
    for byte in _bytes(point):
        pattern = f"{byte:08b}"
        marker = pattern.index("0") + 1
        parts += [(pattern[:marker], svg.GREEN), ("·", None), (pattern[marker:] + "  ", svg.ORANGE)]
    note = "Before each dot is UTF-8's marker. The bits after the dots spell the code point."
    lines = [svg.paragraph(_name(point), mono=True), svg.spans(parts, mono=True, bold=True)]
    return svg.column([*lines, svg.paragraph(note, size=12, faint=True)], 2)
