"""Recorded steps as the nodes of a diagram."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from minitensor.autodiff.variable import ReadVariableOp, Variable
from minitensor.core import Operand, Step
from minitensor.viz.drawing import svg
from minitensor.viz.drawing.diagrams import Edge, Node


@dataclass
class Wiring:
    """A node for each step, and for each tensor that came from outside. Keys count from 0."""

    nodes: list[Node] = field(default_factory=list)
    tensors: list[list[Any]] = field(default_factory=list)  # what each node made
    steps: dict[str, Step] = field(default_factory=dict)
    makers: dict[int, Edge] = field(default_factory=dict)  # by the `id` of a tensor
    _first_reads: dict[int, Any] = field(default_factory=dict)  # by the `id` of a Variable

    def add_steps(self, steps: Iterable[Step], names: Mapping[int, str]) -> None:
        for step in steps:
            if isinstance(step.op, ReadVariableOp) and not self._was_assigned(step):
                # To a learner, a Variable and the value that was read from it are one thing.
                self.makers[id(step.outputs[0])] = self.find(step.op.variable, names)
            elif step.op.type != "Const":
                inputs = [self.find(x, names) for x in step.inputs]
                self.steps[self._add(step.op.type, "", inputs, list(step.outputs)).key] = step

    def _was_assigned(self, read: Step) -> bool:
        """Whether the Variable has a value now that differs from the one on its node."""
        first = self._first_reads.setdefault(id(read.op.variables[0]), read.outputs[0])
        return first.spec.value is not read.outputs[0].spec.value

    def value_of(self, x: Any) -> Any:
        """The array that the steps saw, though a Variable may have moved on since."""
        return self._first_reads.get(id(x), x)._host_array

    def find(self, x: Operand, names: Mapping[int, str]) -> Edge:
        """The edge that carries a tensor. One that no step made gets a node of its own."""
        if id(x) not in self.makers:
            is_variable = isinstance(x, Variable)
            own = getattr(x, "name", "").removesuffix(":0") if is_variable else "constant"
            title = names.get(id(x), own)
            node = self._add(title, "Variable" * (is_variable and title != "Variable"), [], [x])
            node.is_source = True
            node.color = svg.GREEN if is_variable else svg.BLUE if id(x) in names else svg.GREY
        return self.makers[id(x)]

    def _add(self, title: str, subtitle: str, inputs: list[Edge], made: list[Any]) -> Node:
        node = Node(str(len(self.nodes)), title, subtitle, inputs)
        self.nodes.append(node)
        self.tensors.append(made)
        self.makers |= {id(x): Edge(node.key, i) for i, x in enumerate(made)}
        return node
