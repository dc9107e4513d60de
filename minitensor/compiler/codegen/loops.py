"""Writing the source of one fused group's loop.

The loop reads its sizes from its arrays, so one piece of machine code serves every batch size, and
every layer that does the same arithmetic. Names are numbered, and never taken from the program.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from minitensor.compiler.codegen.formulas import SERIES, formula, number, variable
from minitensor.compiler.codegen.python import as_python
from minitensor.compiler.fusion import Fused
from minitensor.compiler.nests import INDICES, Extent, extent, find_nest, is_reduction
from minitensor.compiler.program import size
from minitensor.graph.nodes import Operation
from minitensor.ops.creation import Const
from minitensor.ops.reductions.reducing import Max

STEPS_OF_A_SERIES = 12


class Parameter(NamedTuple):
    tensor: Any
    name: str
    levels: list[int]  # the loops whose indices it takes
    is_output: bool


def is_literal(x: Any) -> bool:
    """Whether this is a number that the program wrote, and that a loop can have written in it."""
    return type(x.op.primitive) is Const and size(x) == 1


def indent(lines: Iterable[str], depth: int = 1) -> list[str]:
    """Move lines to the right."""
    return ["    " * depth + line for line in lines]


def as_tuple(items: Iterable[object]) -> str:
    """The code for a tuple."""
    parts = list(map(str, items))
    return f"({parts[0]},)" if len(parts) == 1 else f"({', '.join(parts)})"


class Loop:
    """The loop for a group: its `parameters`, the `sizes` of its levels, and its `body`."""

    def __init__(self, group: Fused) -> None:
        nest = find_nest(group.nodes)
        assert nest is not None
        self._nodes, self._rows = group.nodes, nest.rows
        inputs = [x for x in group.inputs if not is_literal(x)]
        self._levels = _levels(nest.space, [*map(extent, inputs + group.outputs), nest.rows or ()])
        self.sizes = [math.prod(n for _, n in level) for level in self._levels]
        depth = len(self._levels_of(nest.rows)) if nest.rows else max(len(self._levels) - 1, 0)
        self._outer, self._inner = range(depth), range(depth, len(self._levels))

        parameters = [
            Parameter(x, f"{prefix}{i}", self._levels_of(extent(x)), prefix == "out")
            for prefix, tensors in [("in", inputs), ("out", group.outputs)]
            for i, x in enumerate(tensors)
        ]
        # In the order that `in_bands` passes them.
        self.parameters = sorted(parameters, key=lambda p: (0 not in p.levels, p.is_output))
        self._arrays = {id(p.tensor): p for p in parameters}
        # The code that gives each tensor's value, at the point that the writing has reached.
        self._code = {id(x): as_python(number(x.spec.value)) for x in group.inputs if is_literal(x)}
        self._code |= {id(p.tensor): _element(p.name, p.levels) for p in parameters[: len(inputs)]}
        self._series = 0
        self._start: list[str] = []
        self._end: list[str] = []
        self.body = self._write()

    def shape_of(self, parameter: Parameter) -> tuple[int, ...]:
        """The shape in which the loop wants an array: one axis for each index."""
        return tuple(self.sizes[level] for level in parameter.levels) or (1,)

    @property
    def work(self) -> int:
        """About how long it takes, in elements of a softmax, whose loop has some 20 steps."""
        steps = len(self._nodes) + len(self.parameters) + STEPS_OF_A_SERIES * self._series
        return math.prod(self.sizes) * steps // 20

    def _levels_of(self, axes: Extent) -> list[int]:
        return [i for i, level in enumerate(self._levels) if level[0] in axes]

    def _write(self) -> list[str]:
        sweeps = self._assign_sweeps()
        row: list[str] = []
        for sweep in range(max(sweeps.values()) + 1):
            nodes = [node for node in self._nodes if sweeps[node] == sweep]
            row += [line for n in nodes if self._is_per_row(n) for line in self._compute(n)]
            later = {id(x) for n in self._nodes if sweeps[n] > sweep for x in n.inputs}
            row += self._sweep([node for node in nodes if not self._is_per_row(node)], later)
        sizes = [f"n{INDICES[level]} = {self._size(level)}" for level in range(len(self.sizes))]
        return [*sizes, *self._start, *_nested(self._outer, row), *self._end]

    def _size(self, level: int) -> str:
        holder = next(p for p in self.parameters if level in p.levels)
        return f"{holder.name}.shape[{holder.levels.index(level)}]"

    def _is_per_row(self, node: Operation) -> bool:
        return extent(node.outputs[0]) == self._rows and not is_reduction(node)

    def _reduces_row(self, node: Operation) -> bool:
        return extent(node.outputs[0]) == self._rows and is_reduction(node)

    def _assign_sweeps(self) -> dict[Operation, int]:
        """Decide in which sweep over the row each node runs."""
        sweeps: dict[Operation, int] = {}
        for node in self._nodes:  # first, as early as possible
            ready = [sweeps[x.op] + self._reduces_row(x.op) for x in node.inputs if x.op in sweeps]
            sweeps[node] = max(ready, default=0)
        last = max(sweep for node, sweep in sweeps.items() if not self._is_per_row(node))
        for node in reversed(self._nodes):  # then as late as possible, so that less is kept
            if extent(node.outputs[0]) != self._rows:
                users = [n for n in self._nodes if any(x.op is node for x in n.inputs)]
                sweeps[node] = min((sweeps[user] for user in users), default=last)
        return sweeps

    def _sweep(self, nodes: Sequence[Operation], needed_later: set[int]) -> list[str]:
        """One pass over a row, with what comes before it and after it."""
        before: list[str] = []
        inside: list[str] = []
        after: list[str] = []
        kept = {}
        for node in nodes:
            if self._reduces_row(node):
                first, each, last = self._reduce_row(node)
                before, inside, after = [*before, first], [*inside, each], after + last
            elif is_reduction(node):
                inside.append(self._add_to_total(node))
            else:
                inside += self._compute(node)
                if id(node.outputs[0]) in needed_later:
                    kept[id(node.outputs[0])] = self._keep(node, inside)
        self._code |= kept
        return [*before, *_nested(self._inner, inside), *after] if nodes else []

    def _name(self, node: Operation, prefix: str) -> str:
        return f"{prefix}{self._nodes.index(node)}"

    def _compute(self, node: Operation) -> list[str]:
        term = formula(node, [variable(self._code[id(x)], x) for x in node.inputs])
        self._series += sum(part.kind in SERIES for part in term.walk())
        return self._define(node, as_python(term))

    def _define(self, node: Operation, code: str) -> list[str]:
        name = self._code[id(node.outputs[0])] = self._name(node, "v")
        if out := self._arrays.get(id(node.outputs[0])):
            return [f"{name} = {code}", f"{_element(out.name, out.levels)} = {name}"]
        return [f"{name} = {code}"]

    def _keep(self, node: Operation, lines: list[str]) -> str:
        """A later sweep needs this value. If it is no output, it gets a buffer of one row."""
        if out := self._arrays.get(id(node.outputs[0])):
            return _element(out.name, out.levels)
        name, dtype = self._name(node, "row"), node.outputs[0].dtype.numpy_dtype.name
        self._start.append(f"{name} = np.empty({_sizes(self._inner)}, np.{dtype})")
        lines.append(f"{_element(name, self._inner)} = {self._name(node, 'v')}")
        return _element(name, self._inner)

    def _reduce_row(self, node: Operation) -> tuple[str, str, list[str]]:
        value = self._code[id(node.inputs[0])]
        if isinstance(node.primitive, Max):
            top = self._name(node, "top")
            each = f"{top} = max({top}, sort_key({value}))"
            return f"{top} = sort_key(-inf)", each, self._define(node, f"from_key({top})")
        total, dtype = self._name(node, "total"), node.outputs[0].dtype.name
        each = f"{total} = accumulate({total}, {value})"
        return f"{total} = 0.0", each, self._define(node, f"{dtype}({total})")

    def _add_to_total(self, node: Operation) -> str:
        out, total = self._arrays[id(node.outputs[0])], self._name(node, "total")
        self._start.append(f"{total} = {f'np.zeros({_sizes(out.levels)})' if out.levels else 0.0}")
        total = _element(total, out.levels) if out.levels else total
        self._end += _nested(out.levels, [f"{_element(out.name, out.levels)} = {total}"])
        return f"{total} = accumulate({total}, {self._code[id(node.inputs[0])]})"


def _levels(space: Extent, extents: list[Extent]) -> list[Extent]:
    """Neighbouring axes are one loop if every array has both or neither. Long loops vectorize."""
    runs = itertools.groupby(space, key=lambda axis: [axis in one for one in extents])
    return [tuple(axes) for _, axes in runs]


def _element(name: str, levels: Iterable[int]) -> str:
    return f"{name}[{', '.join(INDICES[level] for level in levels) or 0}]"


def _sizes(levels: Iterable[int]) -> str:
    return as_tuple(f"n{INDICES[level]}" for level in levels)


def _nested(levels: Sequence[int], lines: list[str]) -> list[str]:
    for index in [INDICES[level] for level in reversed(levels)]:
        lines = [f"for {index} in range(n{index}):", *indent(lines)]
    return lines
