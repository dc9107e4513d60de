"""A tensor as nested grids. The last axis runs across, the one before it down, the rest are blocks.

Columns that do not fit across go on below. A large tensor shows a few positions of each axis, with
dots for the others.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from minitensor.viz.drawing import lettering, svg
from minitensor.viz.drawing.svg import Box
from minitensor.viz.drawing.table import Index, Table

CELL_HEIGHT, GAP = 24, 2


@dataclass
class Cell:
    """How one element is drawn. `key`, `links`, `click` and `tip` are as in `svg.live`."""

    text: str
    color: str = svg.GREY
    tint: float = 0.1
    outlined: bool = False
    faint: bool = False
    ghost: bool = False
    pinned: bool = False
    weakly: bool = False
    key: str | None = None
    links: Sequence[str] = ()
    click: tuple[str, Any] | None = None
    tip: str = ""

    def draw(self, width: float, height: float = CELL_HEIGHT) -> Box:
        face = svg.rect(
            width,
            height,
            self.color,
            0 if self.ghost else min(self.tint, 0.08) if self.pinned else self.tint,
            stroke=self.color if self.outlined or self.ghost else None,
            stroke_dasharray="3 3" if self.ghost else None,
        )
        glow = svg.pin(width, height, self.weakly) if self.pinned else ""
        label = svg.tag(
            "text",
            svg.escape(self.text),
            x=width / 2,
            y=height / 2 + 4.5,
            text_anchor="middle",
            opacity=0.6 if self.faint or self.ghost else None,
            font_style="italic" if self.ghost else None,
            **{"xml:space": "preserve" if "  " in self.text else None},
        )
        box = Box(width, height, face + glow + (label if self.text else ""))
        if self.key:
            return svg.live(box, self.key, self.links, self.click, self.tip)
        return svg.tipped(box, self.tip)


def cell_width(cells: Sequence[Cell]) -> int:
    """A width in which all of these fit."""
    widest = max((lettering.width(cell.text, mono=True) for cell in cells), default=0)
    return max(28, math.ceil(widest * 13) + 10)


def positions(size: int, limit: int, focus: Sequence[int] = ()) -> list[int | None]:
    """Choose up to `limit` positions: the focus, and then the two ends. None marks a gap."""
    if size <= limit:
        return list(range(size))
    ends = [i for pair in zip(range(limit), range(size - 1, -1, -1), strict=False) for i in pair]
    chosen = sorted(list(dict.fromkeys([*[i for i in focus if i < size], *ends]))[:limit])
    shown: list[int | None] = []
    for before, i in zip([-1, *chosen], chosen, strict=False):
        shown += [i] if i == before + 1 else [None, i]
    return shown if chosen[-1] == size - 1 else [*shown, None]


class Layout(NamedTuple):
    """Another way to lay a dense tensor out than along its axes in their order."""

    order: tuple[int, ...]  # the axes: those of the blocks, then down, then across
    names: tuple[str, ...]  # what each axis of the tensor counts


@dataclass
class Grid:
    """Draws one table, asking `cell` how each element should look."""

    table: Table
    cell: Callable[[Index], Cell]
    width: float = svg.WIDTH
    budget: int = 240  # the most cells to draw
    focus: Sequence[Sequence[int]] = ()  # for each axis, positions that should not be left out
    tile: int = 0  # if set, cells are squares of this size, with no room for text
    layout: Layout | None = None
    cells: dict[Index, Cell] = field(init=False, default_factory=dict)

    def __post_init__(self) -> None:
        # From here on, an axis and an index are those of the drawing, unless they are called own.
        self._own_axes = self.layout.order if self.layout else tuple(range(self.table.rank))
        self._drawn = self.table
        if self.layout:
            self._drawn = Table(self.table.values.transpose(self._own_axes))
        if self.table.values.size > self.budget:
            self.budget //= 2  # a summary should be quick to take in
        self._cell_height, self._gap = (self.tile, 1) if self.tile else (CELL_HEIGHT, GAP)
        self._limits = self._share_budget()
        self._collect()
        # Only now is it known how wide a cell is, and so how many fit across. What is a summary
        # anyway gets fewer columns, and what is whole stays so.
        while not self.is_whole and self._limits[-1] > 2 and self.wraps:
            self._limits[-1] -= 1
            self._collect()

    @property
    def is_whole(self) -> bool:
        return len(self.cells) == self.table.values.size

    @property
    def wraps(self) -> bool:
        """Whether some columns have to go on below."""
        rows = {index[:-1] for index in self.cells if index}
        return max((len(self._shown(row)) for row in rows), default=0) > self._across()

    def _across(self) -> int:
        """How many cells fit in a line, inside the frames and beside the numbers of the rows."""
        rank = self.table.rank
        digits = max((len(str(index[-2])) for index in self.cells if rank > 1), default=0)
        room = self.width - 14 * max(rank - 2, 0) - (7 * digits + 4) + self._gap
        return max(int(room // (self._cell_width + self._gap)), 1)

    def _share_budget(self) -> list[int]:
        table, cap = self._drawn, 64 if self.tile else 24
        longest = [int((splits[1:] - splits[:-1]).max(initial=0)) for splits in table.splits]
        limits = [max(1, min(longest.pop(0) if n is None else n, cap)) for n in table.shape]
        # A block costs room of its own, however few cells it has.
        while math.prod(limits) > self.budget or math.prod(limits[:-2]) > self.budget / 8:
            weights = [
                n * (3 if axis < len(limits) - 2 else 1) * (n > 1) for axis, n in enumerate(limits)
            ]
            if math.prod(limits) <= self.budget:
                weights = weights[:-2]
            limits[weights.index(max(weights))] -= 1
        return limits

    def _shown(self, outer: Index) -> list[int | None]:
        axis, size = len(outer), self._drawn.length(outer)
        if self._drawn.shape[axis] is None:  # ragged rows have no last column in common
            return [*range(min(size, self._limits[axis])), *[None] * (size > self._limits[axis])]
        focus = self.focus[self._own_axes[axis]] if self.focus else ()
        return positions(size, self._limits[axis], focus)

    def _collect(self) -> None:
        indices: list[Index] = [()]
        for _ in range(self.table.rank):
            indices = [(*up, i) for up in indices for i in self._shown(up) if i is not None]
        self.cells = {i: self.cells.get(i) or self.cell(self._own_index(i)) for i in indices}
        last = max((index[-1] for index in indices if index), default=0)
        self._cell_width = self.tile or max(cell_width([*self.cells.values()]), len(str(last)) * 7)

    def _own_index(self, index: Index) -> Index:
        return tuple(i for _, i in sorted(zip(self._own_axes, index, strict=True)))

    def _color(self, axis: int) -> str:
        return svg.axis_color(self._own_axes[axis])

    def draw(self) -> Box:
        """The grids, and under them a note if elements are left out."""
        grids = self._block((), self.width) if self.table.rank else self._cell(())
        if self.is_whole:
            return grids
        note = f"Showing {len(self.cells):,} of {self.table.values.size:,} elements."
        return svg.column([grids, svg.text(note, size=11, faint=True)], 3)

    def _block(self, outer: Index, width: float) -> Box:
        axis = len(outer)
        if self._drawn.length(outer) == 0:
            return svg.text("empty", size=11, faint=True)
        if self.table.rank - axis <= 2:
            return self._matrix(outer)
        color, blocks = self._color(axis), []
        name = self.layout.names[self._own_axes[axis]] if self.layout else f"axis {axis}:"
        for i in self._shown(outer):
            if i is None:
                blocks.append(svg.code("…", color))
            else:
                label = svg.text(f"{name} {i}", color, 11, bold=True)
                inside = svg.column([label, self._block((*outer, i), width - 14)], 1)
                blocks.append(svg.framed(inside, color, 0.03, stroke_opacity=0.6))
        return svg.wrap(blocks, 8, width, align=0.5 * (not self.table.splits))

    def _matrix(self, outer: Index) -> Box:
        is_vector = self.table.rank == 1
        rows = [] if is_vector else self._shown(outer)
        longest = self._shown(outer) if is_vector else self._longest(outer, rows)
        count = math.ceil(len(longest) / self._across()) or 1
        step = math.ceil(len(longest) / count) or 1
        bands = []
        for start in range(0, len(longest) or 1, step):
            columns = slice(start, start + step)
            ticks = self._ticks(longest[columns])
            if is_vector:
                bands.append(svg.column([ticks, self._row(outer, columns)], 0))
            else:
                bands.append(self._band(outer, rows, columns, ticks))
        return svg.column(bands, 10)

    def _longest(self, outer: Index, rows: list[int | None]) -> list[int | None]:
        return max((self._shown((*outer, i)) for i in rows if i is not None), key=len)

    def _band(self, outer: Index, rows: list[int | None], columns: slice, ticks: Box) -> Box:
        """Some columns of a matrix, without the ragged rows that end before them."""
        height = self._cell_height
        if columns.start:
            rows = [i for i in rows if i is None or self._shown((*outer, i))[columns]]
        lines = [Box(0, height) if i is None else self._row((*outer, i), columns) for i in rows]
        labels = [self._tick(i, self.table.rank - 2, "⋮") for i in rows]
        margin = max(label.width for label in labels)
        side = svg.column([svg.fit(x, margin, height, 1) for x in labels], self._gap)
        return svg.row([side, svg.column([ticks, svg.column(lines, self._gap)], 0)], 4, 1)

    def _tick(self, i: int | None, axis: int, dots: str) -> Box:
        if self.tile and i is not None and i % 4:
            return Box(0, 0)
        return svg.code(dots if i is None else str(i), self._color(axis), 11)

    def _ticks(self, shown: Sequence[int | None]) -> Box:
        ticks = [self._tick(i, self.table.rank - 1, " ") for i in shown]
        return svg.row([svg.fit(tick, self._cell_width, 16) for tick in ticks], self._gap)

    def _row(self, outer: Index, columns: slice) -> Box:
        if self._drawn.length(outer) == 0:
            return svg.fit(svg.text("empty", size=11, faint=True), 36, CELL_HEIGHT)
        dots = svg.fit(svg.code("…", faint=True), self._cell_width, self._cell_height)
        shown = self._shown(outer)[columns]
        return svg.row([dots if i is None else self._cell((*outer, i)) for i in shown], self._gap)

    def _cell(self, index: Index) -> Box:
        return self.cells[index].draw(self._cell_width, self._cell_height)


def shape_parts(shape: Sequence[int | None]) -> list[tuple[str, str | None]]:
    """A shape for `svg.spans`, with each size in the colour of its axis."""
    parts: list[tuple[str, str | None]] = [("(", None)]
    for axis, size in enumerate(shape):
        parts += [(", " * (axis > 0), None), (str(size), svg.axis_color(axis))]
    return [*parts, ("," * (len(shape) == 1) + ")", None)]


def titled(title: str, grid: Grid, *notes: Box) -> Box:
    """A grid under its name and its shape."""
    name = svg.paragraph(title, mono=True, bold=True)
    shape = svg.colored_code(shape_parts(grid.table.shape))
    heading = [svg.wrap([name, shape], 10, max(grid.width, 300))]
    if grid.layout:
        *_, down, across = grid.layout.order
        ways = {down: f"↓ axis {down}, ", across: f"→ axis {across}"}
        heading.append(svg.spans([(way, svg.axis_color(axis)) for axis, way in ways.items()], 11))
    return svg.column([*heading, grid.draw(), *notes], 4)


def strip(cell: Callable[[int], Cell], shown: list[int | None]) -> Box:
    """Cells in one numbered line, which wraps."""
    cells = {i: cell(i) for i in shown if i is not None}
    width = max(cell_width([*cells.values()]), 7 * len(str(max(cells, default=0))))
    dots = svg.fit(svg.code("…", faint=True), width, CELL_HEIGHT)

    def numbered(i: int) -> Box:
        return svg.column([svg.code(str(i), size=11, faint=True), cells[i].draw(width)], 0, 0.5)

    return svg.wrap([dots if i is None else numbered(i) for i in shown], GAP, align=1)


def axis_legend(rank: int) -> Box:
    """Which way each axis runs."""
    ways = [*["blocks"] * (rank - 2), "↓ down", "→ across"][-rank:] if rank else []
    labels = [f"axis {axis} {way}" for axis, way in enumerate(ways)]
    return svg.wrap([svg.text(x, svg.axis_color(axis), 12) for axis, x in enumerate(labels)], 12)


def around(index: Index | None) -> list[list[int]]:
    """The focus that keeps one element in sight."""
    return [[i] for i in index or ()]


def write_index(index: Index) -> str:
    """A position as it would be typed."""
    return ", ".join(map(str, index))
