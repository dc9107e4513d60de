"""Point at an element of a function's result, and see the input elements that it came from."""

from __future__ import annotations

import reprlib
from collections.abc import Callable
from typing import Any

import numpy as np

from minitensor.core.context import context
from minitensor.ops.nn.convolution import Conv2D
from minitensor.ops.nn.pooling import Pooling
from minitensor.viz.drawing import grids, lettering, svg
from minitensor.viz.drawing.grids import Cell, Grid, Layout
from minitensor.viz.drawing.table import Table
from minitensor.viz.recording.calls import Call, first_call
from minitensor.viz.recording.dependencies import STRONG, WEAK, Probe
from minitensor.viz.view import Control, Drawing, Text, View, require_packages

_IMAGES = Layout((0, 3, 1, 2), ("image", "row", "column", "channel"))
_IMAGE = Layout((2, 0, 1), ("row", "column", "channel"))
_FILTERS = Layout((3, 2, 0, 1), ("row", "column", "channel", "filter"))


def flow(fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> View:
    """Show which input elements each element of `fn(*args, **kwargs)` comes from, and the reverse.

    It changes each element in turn and runs `fn` again, so the inputs may have 400 in all. An op
    gets the arguments as they are. Your own function gets lists and arrays as tensors, unless it
    fails on those.

    >>> mt.viz.flow(mt.matmul, [[1, 2], [3, 4]], [[5, 6], [7, 8]])
    <picture: result[0, 0] comes from a[0, 0], a[0, 1], b[0, 0] and b[1, 0].>
    """
    require_packages()
    if not callable(fn) or not (args or kwargs):
        raise TypeError("Give a function, and then its tensors: viz.flow(mt.matmul, a, b).")
    with context.override(graph=None, tapes=()):
        return FlowView(first_call(fn, args, kwargs))


def _layout(table: Table, call: Call) -> Layout | None:
    """How to draw a tensor that has the shape of the images or the filters of a sliding window."""
    steps = [step for step in call.steps if isinstance(step.op, Conv2D | Pooling)]
    images = [x.spec for step in steps for x in (step.inputs[0], *step.outputs)]
    filters = [step.inputs[1].spec for step in steps if isinstance(step.op, Conv2D)]
    if any(x.value is table.values for x in filters):  # filters may have the shape of the images
        return _FILTERS
    if any(x.shape == table.shape for x in images):
        return _IMAGES
    if any(x.shape == table.shape for x in filters):
        return _FILTERS
    return _IMAGE if any(x.shape == (1, *table.shape) for x in images) else None


class FlowView(View):
    def __init__(self, call: Call) -> None:
        names, outputs = list(call.inputs), call.outputs
        stem = "output" if "result" in names else "result"
        results = [f"{stem}{i}" if len(outputs) > 1 else stem for i in range(len(outputs))]
        self._tables = call.inputs | dict(zip(results, outputs, strict=True))
        self._layouts = {name: _layout(table, call) for name, table in self._tables.items()}
        self._input_names, self._ties = names, Probe(call).ties
        self._fixed = ", ".join(f"{name}={reprlib.repr(x)}" for name, x in call.settings.items())
        # Every element has a number: the inputs' first, and then the outputs'.
        self._elements = [(name, i) for name, t in self._tables.items() for i in t.indices()]
        self._numbers = {element: number for number, element in enumerate(self._elements)}
        first = self._elements[len(self._ties) :] or self._elements
        super().__init__(cell=lettering.subscript(*first[0]) if first else "")

    def _controls(self) -> list[Control]:
        return [Text("cell", self._state["cell"], "element")]

    def _chosen(self) -> int | None:
        words = self._state["cell"].strip()
        if not words:
            return None
        # The name of a tensor in a list has brackets of its own.
        name = next((x for x in self._tables if words == x), words.rpartition("[")[0].strip())
        if name not in self._tables:
            example = lettering.subscript(*self._elements[-1]) if self._elements else "result[0]"
            raise ValueError(f"Name an element of {', '.join(self._tables)}, such as {example}.")
        index = self._tables[name].read_index(words.removeprefix(name))
        return None if index is None else self._numbers[name, index]

    def _tied_to(self, number: int | None) -> dict[int, int]:
        """The elements on the other side that this one is tied to, and how strongly."""
        if number is None:
            return {}
        inputs = len(self._ties)
        ties = self._ties[number] if number < inputs else self._ties[:, number - inputs]
        first = inputs if number < inputs else 0
        return {first + int(i): int(ties[i]) for i in np.flatnonzero(ties)}

    def _draw(self) -> Drawing:
        chosen = self._chosen()
        lit = ({} if chosen is None else {chosen: STRONG}) | self._tied_to(chosen)
        panels = [self._panel(name, lit) for name in self._tables]
        # The arrow stays with the first result, whichever line that lands on.
        arrow, first = svg.text("→", size=22, faint=True), len(self._input_names)
        arrow = svg.fit(arrow, 22, min(panels[first].height, 88))
        panels[first] = svg.row([arrow, panels[first]], 12)
        sentence = self._sentence(chosen)
        method = "Found by changing each input element in turn. Click on a cell to read about it."
        method += f" Not changed: {self._fixed}." * bool(self._fixed)
        if (self._ties == WEAK).any():
            method += " Solid: a nudge changes the result."
            method += " Dashed: it takes a big change, or inputs that are not 0."
        notes = [svg.paragraph(sentence), svg.paragraph(method, size=12, faint=True)]
        return Drawing(svg.column([svg.wrap(panels, 18), *notes], 8), sentence)

    def _panel(self, name: str, lit: dict[int, int]) -> svg.Box:
        table, is_input = self._tables[name], name in self._input_names

        def cell(index: tuple[int, ...]) -> Cell:
            number, code = self._numbers[name, index], lettering.subscript(name, index)
            # The browser follows a link both ways, so only the outputs need carry them.
            ties = {} if is_input else self._tied_to(number)
            return Cell(
                lettering.element(table[index]),
                svg.GREY if is_input else svg.FORWARD,
                0.12,
                pinned=number in lit,
                weakly=lit.get(number) == WEAK,
                key=str(number),
                links=[f"{other}{'?' * (tie == WEAK)}" for other, tie in ties.items()],
                click=("cell", code),
                tip=lettering.equation(name, index, table[index]),
            )

        indices = [self._elements[number][1] for number in lit if self._elements[number][0] == name]
        focus = [list(positions) for positions in zip(*indices, strict=True)]
        budget = 400 if is_input else 240 // (len(self._tables) - len(self._input_names)) + 8
        grid = Grid(table, cell, svg.WIDTH - 34, budget, focus, layout=self._layouts[name])
        return grids.titled(name, grid)

    def _sentence(self, chosen: int | None) -> str:
        if chosen is None:
            return "Point at an element, or click on it."
        tied, is_input = self._tied_to(chosen), chosen < len(self._ties)
        strong, weak = ([n for n in tied if tied[n] == tie] for tie in (STRONG, WEAK))
        name = lettering.subscript(*self._elements[chosen])
        verb, may = ("goes into", "can reach") if is_input else ("comes from", "can be changed by")
        if not strong:
            return f"{name} {may} {self._list(weak)}." if weak else f"No tie was found for {name}."
        more = f" It also {may} {self._list(weak)}." if weak else ""
        return f"{name} {verb} {self._list(strong)}.{more}".replace("also can", "can also")

    def _list(self, numbers: list[int]) -> str:
        names = [lettering.subscript(*self._elements[number]) for number in numbers]
        names = names if len(names) <= 9 else [*names[:8], f"{len(names) - 8} more"]
        return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
