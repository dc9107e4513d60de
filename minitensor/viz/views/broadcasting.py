"""Broadcasting: line the shapes up from the right, and stretch each size of 1."""

from __future__ import annotations

import contextlib
from typing import Any

import numpy as np

from minitensor.core import Array, Spec, TensorLike
from minitensor.core.context import context
from minitensor.core.errors import DTypeError, OpError
from minitensor.ops.conversion import convert_together
from minitensor.ops.elementwise.arithmetic import Add, Mul, Sub
from minitensor.ops.ragged.ragged_tensor import RaggedTensor
from minitensor.viz import typed
from minitensor.viz.drawing import grids, lettering, svg
from minitensor.viz.drawing.grids import Cell, Grid
from minitensor.viz.drawing.table import Index, Table
from minitensor.viz.view import Choice, Control, Drawing, Text, View

_OPS = {"+": Add(), "-": Sub(), "*": Mul()}
_VERBS = {"+": "added", "-": "subtracted", "*": "multiplied"}


def broadcast(a: TensorLike, b: TensorLike) -> View:
    """Show how two tensors are stretched to one shape, or on which axis that fails.

    The arguments are converted as in `a + b`: what is not a tensor takes on its partner's dtype.

    >>> mt.viz.broadcast(mt.zeros([3, 1]), mt.zeros([4]))
    <picture: The shapes (3, 1) and (4,) broadcast to (3, 4).>
    """
    # If they have no dtype in common, each keeps its own, and the picture says what is wrong.
    with context.override(graph=None, tapes=()), contextlib.suppress(OpError):
        if not any(isinstance(x, RaggedTensor) for x in (a, b)):
            a, b = convert_together(a, b)
    return BroadcastView(Table.dense(a).values, Table.dense(b).values)


def _refusal(operator: str, a: Array, b: Array) -> str:
    """What the op says if it does not take these dtypes, or else nothing."""
    try:
        _OPS[operator].infer(Spec((), Table(a).dtype), Spec((), Table(b).dtype))
    except DTypeError as error:
        return str(error)
    return ""


def _with_new_axis(name: str, array: Array) -> dict[str, Array]:
    """A tensor as it is, and with one more axis in each place, by the code that does that."""
    places = range(array.ndim + 1 if 0 < array.ndim < 5 else 0)
    return {name: array} | {
        f"{name}[{':, ' * axis}mt.newaxis]": np.expand_dims(array, axis) for axis in places
    }


class BroadcastView(View):
    def __init__(self, a: Array, b: Array) -> None:
        self._forms = {"a": _with_new_axis("a", a), "b": _with_new_axis("b", b)}
        self._refusals = {operator: _refusal(operator, a, b) for operator in _OPS}
        self._operators = tuple(x for x in _OPS if not self._refusals[x]) or tuple(_OPS)
        super().__init__(a="a", operator="+", b="b", cell="")

    def _controls(self) -> list[Control]:
        return [
            Choice("a", self._state["a"], tuple(self._forms["a"]), "left"),
            Choice("operator", self._state["operator"], self._operators),
            Choice("b", self._state["b"], tuple(self._forms["b"]), "right"),
            Text("cell", self._state["cell"], "position"),
        ]

    def _change(self, name: str, value: Any) -> None:
        if name in self._forms:
            self._state["cell"] = ""  # it may be outside the new shape
        if name == "cell":
            typed.integers(value)  # refuse nonsense even while there is no result to look in
        self._state[name] = value

    def _draw(self) -> Drawing:
        names = {side: self._state[side] for side in self._forms}
        arrays = {name: self._forms[side][name] for side, name in names.items()}
        a, b = arrays.values()
        rank = max(a.ndim, b.ndim)
        sizes = zip(_padded(a.shape, rank), _padded(b.shape, rank), strict=True)
        shape = [m if n == 1 else n if m in (1, n) else None for n, m in sizes]
        code = f" {self._state['operator']} ".join(arrays)
        alignment = _alignment(arrays, code, shape)
        opening = f"The shapes {a.shape} and {b.shape}"
        if None in shape:
            axis = max(axis for axis in range(rank) if shape[axis] is None) - rank
            problem = (
                f"{opening} do not broadcast: on axis {axis}, the sizes {a.shape[axis]} and "
                f"{b.shape[axis]} differ, and neither is 1."
            )
            panels = [_plain(name, array) for name, array in arrays.items()]
            boxes = [alignment, svg.paragraph(problem, color=svg.ALARM), svg.wrap(panels, 24)]
            return Drawing(svg.column(boxes, 12), problem)
        boxes = [alignment, *self._stretched(arrays, code, np.broadcast_shapes(a.shape, b.shape))]
        description = f"{opening} broadcast to {tuple(shape)}."
        kinds = [Table(array).dtype.name for array in (a, b)]
        if refusal := self._refusals[self._state["operator"]]:
            problem = f"But {' and '.join(kinds)} cannot be {_VERBS[self._state['operator']]}."
            description += f" {problem}"
            words = f"{problem} {refusal}\nThe result shows only which elements would meet."
            boxes.insert(1, svg.paragraph(words, color=svg.ALARM))
        else:
            boxes.append(svg.paragraph(f"a, b and the result are all {kinds[0]}.", faint=True))
        return Drawing(svg.column(boxes, 12), description)

    def _stretched(self, arrays: dict[str, Array], code: str, shape: Index) -> list[svg.Box]:
        tables = [Table(np.broadcast_to(array, shape)) for array in arrays.values()]
        chosen = tables[0].read_index(self._state["cell"])
        options: dict[str, Any] = {"budget": 120, "focus": grids.around(chosen)}

        def sources(index: Index) -> list[Index]:
            return [_source(index, array.shape) for array in arrays.values()]

        def keys(index: Index) -> list[str]:
            return [f"{side}{list(x)}".replace(" ", "") for side, x in enumerate(sources(index))]

        def operand(side: int) -> Grid:
            def cell(index: Index) -> Cell:
                source = sources(index)[side]
                is_real = _padded(source, len(shape), 0) == index
                return Cell(
                    lettering.element(tables[side][index]),
                    (svg.GREEN, svg.PURPLE)[side],
                    0.25,
                    outlined=True,
                    ghost=not is_real,
                    pinned=index == chosen
                    or (is_real and chosen is not None and sources(chosen)[side] == source),
                    weakly=not is_real,
                    key=keys(index)[side],
                    tip=lettering.equation(list(arrays)[side], source, tables[side][index]),
                )

            return Grid(tables[side], cell, **options)

        def result(index: Index) -> Cell:
            position = grids.write_index(index)
            values = self._combine(*[table[index] for table in tables])
            return Cell(
                ", ".join(map(lettering.element, values)),
                pinned=index == chosen,
                key=f"r{position}".replace(" ", ""),
                links=keys(index),
                click=("cell", position),
                tip=", ".join(map(lettering.exact, values)),
            )

        panels = [
            grids.titled(f"{name}, stretched" if array.shape != shape else name, operand(side))
            for side, (name, array) in enumerate(arrays.items())
        ]
        panels.append(grids.titled(code, Grid(tables[0], result, **options)))
        notes = ["A dashed cell is not stored. It is a solid one, read again."] * any(
            array.size < tables[0].values.size for array in arrays.values()
        )
        if chosen is not None:
            parts = map(lettering.subscript, arrays, sources(chosen))
            notes.append(f"At {list(chosen)}, the result is made of {' and '.join(parts)}.")
        return [svg.wrap(panels, 24), svg.paragraph("\n".join(notes)) if notes else svg.Box(0, 0)]

    def _combine(self, x: Any, y: Any) -> list[Any]:
        """The element of the result, or the two that the op refuses to combine."""
        operator = self._state["operator"]
        return [x, y] if self._refusals[operator] else [_OPS[operator].forward(x, y)]


def _padded(values: Index, rank: int, filler: int = 1) -> Index:
    return (filler,) * (rank - len(values)) + values


def _source(index: Index, shape: Index) -> Index:
    """Which element of a tensor of this shape is read at a position of the result."""
    own = index[len(index) - len(shape) :]
    return tuple(0 if size == 1 else i for i, size in zip(own, shape, strict=True))


def _plain(name: str, array: Array) -> svg.Box:
    def cell(index: Index) -> Cell:
        value = array[index]
        return Cell(lettering.element(value), tip=lettering.equation(name, index, value))

    return grids.titled(name, Grid(Table(array), cell, budget=120))


def _alignment(arrays: dict[str, Array], code: str, shape: list[int | None]) -> svg.Box:
    """The sizes in columns, with what becomes of each."""
    rank, height = len(shape), grids.CELL_HEIGHT
    names = [svg.code(name, bold=True) for name in [*arrays, code]]
    margin = max(name.width for name in names)
    columns = [svg.column([svg.fit(name, margin, height, 1) for name in names], 4)]
    for axis, size in enumerate(shape):
        color = svg.ALARM if size is None else svg.axis_color(axis)
        cells = []
        for array in arrays.values():
            own, is_added = _padded(array.shape, rank)[axis], axis < rank - array.ndim
            text = f"1 → {size}" if size not in (None, own) else str(own)
            cells.append(Cell(text, color, 0.15, outlined=True, ghost=is_added))
        cells.append(Cell("no fit" if size is None else str(size), color, 0.4, outlined=True))
        width = grids.cell_width(cells) + 10
        columns.append(svg.column([cell.draw(width) for cell in cells], 4))
    rule = "Shapes are lined up from the right. A missing size counts as 1, and a 1 stretches."
    return svg.wrap([svg.wrap(columns, 6), svg.paragraph(rule, 280, faint=True)], 24, align=0.5)
