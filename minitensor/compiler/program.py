"""What a pass works on: a graph, with the tensors that go into it and those that come out.

A pass changes nothing. It goes through the nodes in order and builds a new graph, as a trace does,
so its rules are written in ordinary ops. The result of any pass can be drawn, and can be run.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from minitensor.core import Op, Spec, Tensor
from minitensor.core.context import context
from minitensor.core.errors import OpError
from minitensor.core.spec import is_known
from minitensor.graph.executor import Plan, name_the_node
from minitensor.graph.graph import Graph
from minitensor.graph.nodes import Operation, SymbolicTensor
from minitensor.graph.placeholders import Placeholder
from minitensor.graph.tracing.replay import copy
from minitensor.graph.tracing.tracer import FunctionGraph

# Given an old node and its new inputs, a rule gives the new outputs, or None to copy the node.
Rule: TypeAlias = Callable[[Operation, list[Any]], Sequence[Tensor] | None]


class Program(NamedTuple):
    graph: Graph
    inputs: list[SymbolicTensor]
    outputs: list[SymbolicTensor]

    @property
    def nodes(self) -> list[Operation]:
        """The nodes that compute something, in an order in which they can run."""
        return [node for node in self.graph.nodes if not isinstance(node.primitive, Placeholder)]

    @property
    def effects(self) -> list[Operation]:
        return [node for node in self.graph.nodes if node.primitive.stateful]

    def plan(self) -> Plan:
        """A way to run it node by node."""
        return Plan(self.inputs, self.outputs, self.effects)


class Builder:
    """A program that is being made from an old one. `specs` may say more about the inputs."""

    def __init__(self, old: Program, specs: Sequence[Spec] | None = None) -> None:
        self.old, self.graph = old, FunctionGraph("compiled", None)
        self.new: dict[int, Any] = {}  # what stands for each old tensor
        for x, spec in zip(old.inputs, specs or [x.spec for x in old.inputs], strict=True):
            self.add(Placeholder(spec.shape, spec.dtype), [], [x], x.op)

    def add(self, op: Op, inputs: Sequence[Any], outputs: Sequence[Any], origin: Operation) -> None:
        """Add one node. The inputs and outputs are named by their old tensors."""
        with context.override(line=origin.line):
            node = self.graph._add(op, [self.new[id(x)] for x in inputs], origin.name)
        self.new.update(zip(map(id, outputs), node.outputs, strict=True))

    def finish(self) -> Program:
        inputs, outputs = ([self.new[id(x)] for x in xs] for xs in self.old[1:])
        return Program(self.graph, inputs, outputs)


def rewrite(
    program: Program,
    rule: Rule,
    nodes: Sequence[Operation] | None = None,
    specs: Sequence[Spec] | None = None,
) -> Program:
    """Build a new program, by asking `rule` what each node should become."""
    builder = Builder(program, specs)
    for node in program.nodes if nodes is None else nodes:
        inputs = [builder.new[id(x)] for x in node.inputs]
        try:
            with context.override(graph=builder.graph, tapes=(), line=node.line, device=None):
                outputs = rule(node, inputs)
                outputs = copy(node, inputs) if outputs is None else outputs
        except OpError as error:
            name_the_node(error, node)
            raise
        builder.new.update(zip(map(id, node.outputs), outputs, strict=True))
    return builder.finish()


def has_shapes(node: Operation) -> bool:
    """Whether every size is known. After a mask, for one, some depend on the data."""
    return all(is_known(x.spec.shape) for x in [*node.inputs, *node.outputs])


def shape(x: Any) -> tuple[int, ...]:
    """The shape of a tensor, where every size is known."""
    sizes: tuple[int, ...] = x.spec.shape
    return sizes


def size(x: Any) -> int:
    """The number of its elements."""
    return math.prod(shape(x))
