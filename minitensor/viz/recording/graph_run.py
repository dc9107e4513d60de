"""Running a graph for a picture: the same plan as a real run, with each node's results noted.

It works on copies of the Variables, so that looking at a training step does not train.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from minitensor.autodiff.variable import AssignVariableOp
from minitensor.core import Spec, nest
from minitensor.core.context import context
from minitensor.graph.executor import Plan, Task, run_task
from minitensor.graph.graph import Graph
from minitensor.graph.nodes import Operation, ancestors
from minitensor.graph.sessions.session import RunState, Session
from minitensor.graph.tracing.concrete import ConcreteFunction, traced_leaves, with_values
from minitensor.graph.tracing.signatures import conform
from minitensor.ops.random.streams import Generators
from minitensor.runtime.placement import on_cpu
from minitensor.viz.drawing import notes
from minitensor.viz.drawing.notes import Phrase


@dataclass
class Run:
    """Values are kept as short texts, by the name of their tensor."""

    order: list[Operation] = field(default_factory=list)
    needed: set[str] = field(default_factory=set)
    fed: set[str] = field(default_factory=set)
    values: dict[str, Phrase] = field(default_factory=dict)
    shapes: dict[str, Any] = field(default_factory=dict)
    updates: dict[str, list[Phrase]] = field(default_factory=dict)  # by the name of the node

    def note(self, x: Any, result: Spec) -> None:
        self.values.setdefault(x.name, notes.value(on_cpu(result.value)))
        self.shapes.setdefault(x.name, result.shape)

    def follow(self, plan: Plan, feeds: list[tuple[Any, Spec]], wanted: list[Any]) -> None:
        for x, value in feeds:
            self.fed.add(x.name)
            self.note(x, value)
        tensors = [x for x in wanted if not isinstance(x, Operation)]
        targets = [x for x in wanted if isinstance(x, Operation)]
        nodes = ancestors(tensors, targets, stop=lambda x: x.name in self.fed)
        used = [x for node in nodes for x in node.inputs] + tensors
        self.needed = {node.name for node in nodes} | {x.op.name for x in used}
        for node in nodes:
            if node.type == "Const":
                self.note(node.outputs[0], node.outputs[0].spec)
        plan.run([value for _, value in feeds], self._perform)

    def _perform(self, task: Task, values: list[Any]) -> None:
        before = [(variable, _held(variable)) for variable in task.op.variables]
        run_task(task, values)
        self.updates[task.node.name] = [
            notes.update(variable, _held(variable), old)
            for variable, old in before
            if isinstance(task.op, AssignVariableOp) or _held(variable) is not old
        ]
        self.order.append(task.node)
        for x, place in zip(task.node.outputs, task.outputs, strict=True):
            self.note(x, values[place])


def _held(variable: Any) -> Any:
    """The value of a Variable, or None if it is not initialized."""
    return variable._array if variable.owner is None else context.run.variables.get(id(variable))


def run_graph(graph: Graph, fetches: Any, feed_dict: Any, session: Session | None) -> Run:
    """Start from the Variables of `session`, or without one from their initial values."""
    scratch = Session(graph=graph)
    if session is None:
        scratch._generators = Generators(graph.seed or 0)  # the same picture every time
        for variable in graph._variables:
            scratch.run(variable.initializer, feed_dict)
    else:
        session.run([])  # it may be closed
        scratch._variables = dict(session._variables)
    wanted, given = scratch._read_request(fetches, feed_dict)
    feeds, fed_variables = scratch._read_feeds(given)
    run = Run()
    state = RunState(scratch._variables, fed_variables, Generators(graph.seed or 0))
    with context.override(run=state, device=None):
        run.follow(scratch._plan(list(feeds), wanted), list(feeds.items()), wanted)
    return run


def run_function(function: ConcreteFunction, feed_dict: Mapping[str, Any]) -> Run:
    """Run a trace on values that are given by the names of its arguments or its placeholders."""
    body, run = function._body, Run()
    with context.override(graph=None, tapes=()):
        values = [x.spec for x in _arguments(function, feed_dict)]
    values += [x.spec for x in nest.flatten(body.captured)]
    saved = [variable._load() for variable in body.variables]
    try:
        feeds = list(zip(body.inputs, values, strict=True))
        run.follow(body.plan, feeds, [*body.outputs, *body.effects])
    finally:
        for variable, value in zip(body.variables, saved, strict=True):
            variable._store(value)
    return run


def _arguments(function: ConcreteFunction, feed_dict: Mapping[Any, Any]) -> list[Any]:
    """Convert and check the values as a call of the function would."""
    given = {str(getattr(k, "name", k)).removesuffix(":0"): x for k, x in feed_dict.items()}
    inputs = [x.op.name for x in function._body.inputs[: len(function.inputs)]]
    expected = function._expected
    needed = [name for name, value in expected.items() if traced_leaves({name: value})]
    if given.keys() == set(inputs):
        expected = dict(zip(inputs, traced_leaves(expected), strict=True))
    elif not set(needed) <= given.keys() <= expected.keys():
        raise ValueError(f"feed_dict needs a value for each of {needed}, and for no others.")
    fitted = {name: conform(name, x, given[name]) for name, x in expected.items() if name in given}
    return with_values(traced_leaves(fitted))
