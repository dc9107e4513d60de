"""Reshape keeps the elements in reading order. Transpose, drawn beside it, does not."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from minitensor.core import Array, Spec, TensorLike
from minitensor.core.context import context
from minitensor.ops.conversion import as_shape
from minitensor.ops.shapes.reshaping import Reshape
from minitensor.viz import typed
from minitensor.viz.drawing import grids, lettering, svg
from minitensor.viz.drawing.grids import Cell, Grid
from minitensor.viz.drawing.table import Index, Table
from minitensor.viz.view import Choice, Control, Drawing, Text, View

MAX_SHAPES = 60


def reshape(t: TensorLike, shape: TensorLike = None) -> View:
    """Show where a reshape puts each element, beside where a transpose does.

    >>> mt.viz.reshape(mt.zeros([2, 6]), [3, -1])
    <picture: mt.reshape(t, [3, -1]) turns shape (2, 6) into (3, 4).>
    """
    array = Table.dense(t).values
    if shape is None:
        others = [s for s in valid_shapes(array.size) if s != array.shape and 1 not in s]
        turned = array.shape[::-1]
        shape = turned if turned != array.shape else max(others[:3], key=len, default=turned)
    if not isinstance(shape, str | int):  # those two are as if typed in the box
        with context.override(graph=None, tapes=()):
            sizes = Table.dense(as_shape(shape)).values
        Reshape().infer(Spec.of(array), Spec.of(sizes))  # raises the op's own errors
        shape = grids.write_index(tuple(sizes.tolist()))
    return ReshapeView(array, str(shape))


def valid_shapes(size: int) -> list[Index]:
    """Shapes with this many elements: those of rank 1 and 2 first, and then of rank 3."""
    small = [n for n in range(1, math.isqrt(size) + 1) if size % n == 0]
    factors = sorted({*small, *[size // n for n in small]})
    shapes: list[Index] = [(size,), *[(n, size // n) for n in factors]]
    for a in factors[1:MAX_SHAPES]:
        rest = size // a
        shapes += [(a, b, rest // b) for b in factors[1:] if rest % b == 0 and b < rest]
    return shapes[:MAX_SHAPES]


class ReshapeView(View):
    def __init__(self, array: Array, shape: str) -> None:
        self._array, self._valid = array, valid_shapes(array.size)
        # The end of the first row is the element that moves most visibly.
        followed = _index(array.shape[-1] - 1, array.shape) if array.ndim and array.size else ()
        super().__init__(shape=shape, cell=grids.write_index(followed))

    def _shapes(self) -> tuple[Index, Any]:
        """The shape as it was typed, and with -1 worked out by the op's own rule."""
        asked = typed.integers(self._state["shape"])
        sizes = Spec.of(np.array(asked, np.int64))
        return asked, Reshape().infer(Spec.of(self._array), sizes).shape

    def _controls(self) -> list[Control]:
        asked, shape = self._shapes()
        shapes = tuple(map(str, dict.fromkeys([*self._valid, shape])))
        axes = ("no axis", *[f"axis {axis}" for axis in range(len(shape)) if self._array.size])
        free = f"axis {asked.index(-1)}" if -1 in asked and self._array.size else "no axis"
        return [
            Choice("valid", str(shape), shapes, "valid shapes"),
            Choice("unknown", free, axes, "write -1 for"),
            Text("shape", self._state["shape"]),
            Text("cell", self._state["cell"], "follow"),
        ]

    def _change(self, name: str, value: Any) -> None:
        if name == "unknown":
            sizes = enumerate(self._shapes()[1])
            value = grids.write_index(tuple(-1 if value == f"axis {i}" else n for i, n in sizes))
        elif name == "valid":
            value = grids.write_index(typed.integers(value))
        self._state["cell" if name == "cell" else "shape"] = value

    def _draw(self) -> Drawing:
        array, (asked, shape) = self._array, self._shapes()
        code = f"mt.reshape(t, {list(asked)})"
        followed = Table(array).read_index(self._state["cell"])
        number = None if followed is None else _number(followed, array.shape)
        panels = [self._panel("t", array.shape, number), self._panel(code, shape, number)]
        notes = [_explain_minus_one(asked, shape, array.size)]
        if followed is not None and number is not None:
            notes.append(
                f"{lettering.subscript('t', followed)} is number {number} in reading order. "
                f"Reshape keeps that number, so it goes to {list(_index(number, shape))}."
            )
        if array.ndim > 1:
            panel, note = self._transposed(shape, followed, number)
            panels.append(panel)
            notes.append(note)
        shown = grids.positions(array.size, 48, [] if number is None else [number])
        order = grids.strip(lambda i: self._cell(i, number), shown)
        boxes = [svg.wrap(panels, 32), svg.column([svg.code("reading order", bold=True), order], 2)]
        boxes.append(svg.paragraph("\n".join(filter(None, notes))))
        return Drawing(svg.column(boxes, 12), f"{code} turns shape {array.shape} into {shape}.")

    def _panel(self, title: str, shape: Index, followed: int | None) -> svg.Box:
        """The elements in reading order, in this shape."""
        # A stand-in has the shape, and spares a copy of a large tensor.
        table = Table(np.broadcast_to(False, shape))
        focus = () if followed is None else grids.around(_index(followed, shape))

        def cell(index: Index) -> Cell:
            return self._cell(_number(index, shape), followed)

        return grids.titled(title, Grid(table, cell, budget=120, focus=focus))

    def _cell(self, number: int, followed: int | None) -> Cell:
        """Later elements are darker, so the eye sees at once whether the order was kept."""
        index = _index(number, self._array.shape)
        return Cell(
            lettering.element(self._array[index]),
            svg.BLUE,
            0.05 + 0.45 * number / max(self._array.size - 1, 1),
            pinned=number == followed,
            key=str(number),
            click=("cell", grids.write_index(index)),
            tip=lettering.equation("t", index, self._array[index]),
        )

    def _transposed(
        self, shape: Index, followed: Index | None, number: int | None
    ) -> tuple[svg.Box, str]:
        own = self._array.shape
        order = _permutation_to(own, shape)
        code = "mt.transpose(t)" if order == sorted(order)[::-1] else f"mt.transpose(t, {order})"
        moved = followed and tuple(followed[axis] for axis in order)

        def cell(index: Index) -> Cell:
            source = tuple(index[order.index(axis)] for axis in range(len(own)))
            return self._cell(_number(source, own), number)

        table = Table(self._array.transpose(order))
        grid = Grid(table, cell, budget=120, focus=grids.around(moved))
        note = f"Transpose reorders its indices instead, so it goes to {list(moved or ())}."
        return grids.titled(code, grid), note if moved else ""


def _permutation_to(own: Index, shape: Index) -> list[int]:
    """An order of the axes that gives the same shape as the reshape, or else the reversed one."""
    axes = list(range(len(own)))[::-1]
    if sorted(own) != sorted(shape) or own == shape:
        return axes
    return [axes.pop([own[axis] for axis in axes].index(size)) for size in shape]


def _number(index: Index, shape: Index) -> int:
    return int(np.ravel_multi_index(index, shape))


def _index(number: int, shape: Index) -> Index:
    return tuple(map(int, np.unravel_index(number, shape)))


def _explain_minus_one(asked: Index, shape: Index, size: int) -> str:
    if -1 not in asked or size == 0:
        return ""
    others = [n for n in asked if n != -1]
    divisor = " \N{MULTIPLICATION SIGN} ".join(map(str, others))
    division = f" ÷ ({divisor})" if len(others) > 1 else f" ÷ {divisor}" * len(others)
    return f"-1 stands for what is left: {size} elements{division} = {shape[asked.index(-1)]}."
