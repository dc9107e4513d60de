"""What square brackets select: in the tensor, in the result, and in the buffer that both share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from minitensor.core import Array, Spec, TensorLike
from minitensor.ops.indexing.subscripts import StridedSlice, parse_key
from minitensor.runtime.storage import buffer_of
from minitensor.viz import typed
from minitensor.viz.drawing import grids, lettering, svg
from minitensor.viz.drawing.grids import Cell, Grid
from minitensor.viz.drawing.table import Index, Table
from minitensor.viz.view import Control, Drawing, Slider, Text, View


def indexing(t: TensorLike, key: Any = None) -> View:
    """Show what `t[key]` selects, and where that is in storage. `key` may be text, as "1, ::2".

    >>> mt.viz.indexing(mt.zeros([3, 4]), "1:, ::2")
    <picture: t[1:, ::2] selects 4 of 12 elements, and has shape (2, 2).>
    """
    array = Table.dense(t).values
    if key is None:
        key = tuple(slice(n // 3, n) if axis else n // 2 for axis, n in enumerate(array.shape[:3]))
        key = key if array.size else ...
    if not isinstance(key, str):
        key = typed.write_key(tuple(key) if isinstance(key, tuple | list) else (key,))
    return IndexingView(array, key)


class IndexingView(View):
    def __init__(self, array: Array, key: str) -> None:
        self._array = array
        super().__init__(key=key)

    def _key(self) -> tuple[Any, ...]:
        key = typed.key(self._state["key"])
        StridedSlice(parse_key(key)[0]).infer(Spec.of(self._array))  # raises the op's own errors
        return key

    def _controls(self) -> list[Control]:
        """A slider for each number that was typed."""
        controls: list[Control] = [Text("key", self._state["key"], "index")]
        for axis, (_, item) in _by_axis(self._key(), self._array.ndim).items():
            size = self._array.shape[axis]
            if isinstance(item, int):
                controls.append(Slider(f"axis_{axis}", item, -size, size - 1, f"axis {axis}"))
            for part in ("start", "stop", "step"):
                if (value := getattr(item, part, None)) is not None:
                    reach = max(size, abs(value))
                    # A step cannot be 0, so its slider keeps to one side.
                    low, high = (1, reach) if value > 0 else (-reach, -1)
                    ends = (low, high) if part == "step" else (-reach, reach)
                    controls.append(Slider(f"{part}_{axis}", value, *ends, f"axis {axis} {part}"))
        return controls

    def _change(self, name: str, value: Any) -> None:
        if name != "key":
            key, (part, axis) = list(self._key()), name.split("_")
            place, item = _by_axis(tuple(key), self._array.ndim)[int(axis)]
            if part != "axis":
                parts = {"start": item.start, "stop": item.stop, "step": item.step} | {part: value}
                value = slice(*parts.values())
            key[place] = value
            value = typed.write_key(tuple(key))
        self._state["key"] = value

    def _draw(self) -> Drawing:
        array, key = self._array, self._key()
        code = f"t[{typed.write_key(key) or '()'}]"
        result = array[key if ... in key else (*key, ...)]  # a view, even of a single element
        chosen = [range(size) for size in array.shape]
        for axis, (_, item) in _by_axis(key, array.ndim).items():
            picked = chosen[axis][item]
            chosen[axis] = picked if isinstance(picked, range) else range(picked, picked + 1)

        def is_chosen(index: Index) -> bool:
            return all(i in positions for i, positions in zip(index, chosen, strict=True))

        focus = [list(positions[:3]) for positions in chosen]
        whole = Grid(Table(array), _cells(array, is_chosen), focus=focus, budget=160)
        part = Grid(Table(result), _cells(result, lambda _: True), budget=160)
        panels = [grids.titled("t", whole), grids.titled(code, part)]
        boxes = [svg.wrap(panels, 36), _storage(array, result, code)]
        description = (
            f"{code} selects {result.size:,} of {lettering.count(array.size, 'element')}, and has "
            f"shape {result.shape}."
        )
        return Drawing(svg.column(boxes, 16), description)


def _by_axis(key: tuple[Any, ...], rank: int) -> dict[int, tuple[int, Any]]:
    """For each axis that the key names: which of its items does, and that item."""
    found, axis = {}, 0
    for place, item in enumerate(key):
        if item is ...:
            axis += rank - (len(key) - key.count(None) - 1)
        elif item is not None:
            found[axis] = place, item
            axis += 1
    return found


def _layout(view: Array) -> tuple[int, tuple[int, ...]]:
    """The offset and the strides of a view, in elements."""
    offset = view.ctypes.data - buffer_of(view).ctypes.data
    return offset // view.itemsize, tuple(stride // view.itemsize for stride in view.strides)


def _place(view: Array, index: Index) -> int:
    offset, strides = _layout(view)
    return offset + sum(i * stride for i, stride in zip(index, strides, strict=True))


def _cells(view: Array, is_chosen: Callable[[Index], bool]) -> Callable[[Index], Cell]:
    """An element has the same key in every panel: its place in the buffer."""

    def cell(index: Index) -> Cell:
        text, place = lettering.element(view[index]), _place(view, index)
        tip = f"{lettering.exact(view[index])}, at place {place} in the buffer"
        if is_chosen(index):
            return Cell(text, svg.BLUE, 0.28, outlined=True, key=str(place), tip=tip)
        return Cell(text, faint=True, key=str(place), tip=tip)

    return cell


def _storage(array: Array, result: Array, code: str) -> svg.Box:
    flat = buffer_of(array).ravel(order="K")
    used = np.zeros(flat.size, bool)
    offset, strides = _layout(result)
    if result.size:
        # A broadcast axis visits one place again and again. Once is enough.
        shape = [size if stride else 1 for size, stride in zip(result.shape, strides, strict=True)]
        np.ndarray(shape, bool, used, offset, strides)[...] = True
    cell = _cells(flat, lambda index: bool(used[index]))
    shown = grids.positions(flat.size, 60, np.flatnonzero(used)[:30].tolist())
    lines = [svg.code("the buffer", bold=True), grids.strip(lambda i: cell((i,)), shown)]
    if flat.size > 60:
        lines.append(svg.text(f"Showing 60 of {flat.size:,} places.", size=11, faint=True))
    if result.size:
        lines += [_addressing("t", array), _addressing(code, result)]
        lines.append(svg.paragraph(_VIEW if result.ndim else _ONE, faint=True))
    return svg.column(lines, 4)


_VIEW = "Nothing is copied. An element's place is the offset, plus each index times its stride."
_ONE = "One element was selected. Its place is the offset."


def _addressing(name: str, view: Array) -> svg.Box:
    offset, strides = _layout(view)
    facts = svg.colored_code([(f"offset {offset}, strides ", None), *grids.shape_parts(strides)])
    return svg.wrap([svg.paragraph(f"{name}:", mono=True), facts])
