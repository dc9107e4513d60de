"""One tensor, laid out along its axes."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from minitensor.core import TensorLike, nest
from minitensor.core.floats import quietly
from minitensor.viz.drawing import grids, lettering, svg
from minitensor.viz.drawing.grids import Cell, Grid
from minitensor.viz.drawing.table import Index, Table
from minitensor.viz.view import Control, Drawing, Text, View, as_image, missing_packages

MAX_TILES = 2500


def tensor(t: TensorLike) -> View:
    """Draw a tensor of any rank and dtype, or a ragged one, as nested grids.

    >>> mt.viz.tensor(mt.zeros([2, 3, 4]))
    <picture: A tensor of shape (2, 3, 4) and dtype float32.>
    """
    return TensorView(Table.of(t))


class TensorView(View):
    def __init__(self, table: Table) -> None:
        self._table = table
        super().__init__(cell="")

    def _controls(self) -> list[Control]:
        return [Text("cell", self._state["cell"], "position")] if self._table.rank else []

    def _draw(self) -> Drawing:
        table = self._table
        chosen = table.read_index(self._state["cell"]) if table.rank else None
        shade = _shading(table)

        def cell(index: Index) -> Cell:
            plain, typed = shade(index), grids.write_index(index)
            plain.key, plain.pinned = typed.replace(", ", "_") or "t", index == chosen
            plain.click = ("cell", typed) if index else None
            plain.tip = lettering.equation("t", index, table[index])
            return plain

        grid = _numbers_or_tiles(table, cell, focus=grids.around(chosen))
        shape = svg.colored_code([("shape ", None), *grids.shape_parts(table.shape)], bold=True)
        facts = [f"rank {table.rank}", f"size {table.values.size:,}", f"dtype {table.dtype.name}"]
        heading = svg.wrap([shape, *[svg.code(fact, bold=True) for fact in facts]], 24)
        boxes = [heading, grids.axis_legend(table.rank), grid.draw()]
        if grid.tile:
            boxes.append(svg.paragraph(_SHADES, size=11, faint=True))
        if chosen is not None:
            equation = lettering.equation("t", chosen, table[chosen], 400)
            boxes.append(svg.paragraph(equation, mono=True))
        return Drawing(svg.column(boxes, 6), _describe(table))


_SHADES = (
    "A stronger colour is further from 0: blue above it, orange below. Red is NaN or infinity."
)


def _describe(table: Table) -> str:
    kind = "ragged tensor" if table.splits else "tensor"
    return f"A {kind} of shape {table.shape} and dtype {table.dtype.name}."


def _numbers_or_tiles(table: Table, cell: Callable[[Index], Cell], focus: list[list[int]]) -> Grid:
    """A small image is better seen whole, in shades, than as a few of its numbers."""
    grid, values = Grid(table, cell, budget=300, focus=focus), table.values
    is_image = values.ndim >= 2 and not table.splits and values.dtype.kind in "biuf"
    if not is_image or values.size > MAX_TILES or min(values.shape[-2:]) <= 4:
        return grid
    if grid.is_whole and not (grid.wraps and values.shape[-1] > 12):
        return grid

    def tile(index: Index) -> Cell:
        made = cell(index)
        made.text, made.tint = "", made.tint * 2 - 0.08
        return made

    tiles = Grid(table, tile, budget=MAX_TILES, tile=11 if values.shape[-1] <= 42 else 7)
    return tiles if tiles.is_whole else grid


def _shading(table: Table) -> Callable[[Index], Cell]:
    """Cells that are the more strongly coloured, the further their value is from 0."""
    values, is_real = table.values, table.values.dtype.kind in "biuf"
    # A sample is enough to set the scale, and is quick however large the tensor is.
    spots = np.linspace(0, values.size - 1, min(values.size, MAX_TILES)).astype(np.int64)
    sample = abs(values.flat[spots].astype(np.float64)) if is_real else np.zeros(0)
    largest = float(sample[np.isfinite(sample)].max(initial=0)) or 1.0

    def shade(index: Index) -> Cell:
        value = table[index]
        text = lettering.element(value)
        if not is_real:
            return Cell(text)
        if not np.isfinite(value):
            return Cell(text, svg.ALARM, 0.4, outlined=True)
        strength = round(min(abs(float(value)) / largest, 1) * 20) / 20
        return Cell(text, svg.ORANGE if value < 0 else svg.BLUE, 0.07 + 0.4 * strength)

    return shade


@quietly
def beside_text(t: TensorLike) -> str | None:
    """HTML for a tensor that ends a notebook cell: its usual text, and a small picture."""
    if missing_packages() or any(x.owner or x.is_disposed for x in nest.flatten(t)):
        return None
    table = Table.of(t)
    grid = Grid(table, _shading(table), width=420, budget=64).draw()
    picture = as_image(Drawing(grid, _describe(table)))
    style = "display: inline-block; vertical-align: top; margin: 0 24px 0 0; font-family: monospace"
    text = svg.preformatted(repr(t), style=style, class_=svg.NO_MATH)
    return text + svg.tag("div", picture, style=style)
