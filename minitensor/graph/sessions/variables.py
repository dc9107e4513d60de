"""Variables that belong to a graph. The graph only names them: each Session holds the values."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from minitensor.autodiff.variable import AssignVariableOp, ReadVariableOp, Variable
from minitensor.core import Array, Op, Tensor, TensorLike, apply, graph_for
from minitensor.core.context import context
from minitensor.core.errors import FailedPreconditionError
from minitensor.core.operand import next_id
from minitensor.graph.default import get_default_graph, group, in_default_graph
from minitensor.graph.graph import Graph
from minitensor.graph.nodes import Operation, session_or_default
from minitensor.ops.conversion import as_tensor
from minitensor.ops.creation import constant
from minitensor.runtime.placement import on_cpu


class GraphVariable(Variable):
    """A Variable whose value lives in a Session. It has none until its `initializer` is run.

    An assignment does nothing yet. It returns a tensor, and happens when that tensor is run.

    >>> v1 = mt.compat.v1
    >>> with v1.Session(graph=mt.Graph()) as session:
    ...     counter = v1.Variable(0, name="counter")
    ...     step = counter.assign_add(1)
    ...     session.run(counter.initializer)
    ...     print(session.run(step), session.run(step))
    1 2
    """

    initializer: Operation
    op: Operation

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        if context.graph is not None and context.graph.session_graph is None:
            return Variable(*args, **kwargs)  # a trace of eager code has no Sessions
        return object.__new__(cls)

    __init__ = in_default_graph(Variable.__init__)

    def _start(self, value: Tensor, name: str) -> None:
        graph = context.graph.session_graph
        self.owner, self._id = graph, next_id()
        self.requested_device = context.device or context.callers_device  # each run resolves it
        if context.graph is not graph:  # made inside a traced function, a cond or a while_loop
            value = as_tensor(on_cpu(context.graph._lift_variable(value)))
        with graph.as_default(), graph.control_dependencies(None), graph.name_scope(name) as scope:
            self._name = f"{scope[:-1]}:0"
            self.initial_value = (
                value if value.owner else constant(value._host_array, name="initial_value")
            )
            self.initializer = graph._add(AssignVariableOp(self), [self.initial_value], "Assign")
            self.op = graph._add(ReadVariableOp(self), [], scope)
        graph._variables.append(self)

    @property
    def graph(self) -> Graph:
        """The graph that this Variable belongs to."""
        graph: Graph = self.owner
        return graph

    @property
    def device(self) -> str:  # type: ignore[override]
        """The device that its block asked for, or "" if there was no block."""
        return "" if self.requested_device is None else f"/device:{self.requested_device}"

    def _load(self) -> Array:
        run = self._running()
        value: Array | None = run.fed_variables.get(id(self), run.variables.get(id(self)))
        if value is None:
            raise FailedPreconditionError(
                f"The Variable {self.name!r} is uninitialized in this Session. It was made at "
                f"{self.op.line}\nRun global_variables_initializer() first, in each Session. That "
                "node covers only the Variables that existed when it was built."
            )
        return value

    def _store(self, value: Array) -> None:
        self._running().variables[id(self)] = value

    def _running(self) -> Any:
        if context.run is None:
            raise FailedPreconditionError(
                f"The Variable {self.name!r} has a value only in a Session."
            )
        return context.run

    def read_value(self) -> Tensor:
        """A tensor for the value that this Variable has when the node is run."""
        with context.override(graph=graph_for([self])):
            return apply(ReadVariableOp(self))

    def initialized_value(self) -> Tensor:
        """A tensor with which another Variable can start from the same value as this one."""
        return self.initial_value

    def _update(
        self, op: Op, value: TensorLike, name: str | None, read_value: bool, *positions: Tensor
    ) -> Any:
        graph = graph_for([self])
        with graph.as_default():
            inputs = [as_tensor(value, self.dtype), *positions]
            if not read_value:
                return graph._add(op, inputs, name)
            with graph.control_dependencies([graph._add(op, inputs, None)]):
                return apply(ReadVariableOp(self), name=name)

    def eval(self, session: Any = None) -> Any:
        """The value in a Session, by default the current one."""
        return session_or_default(session).run(self)

    def __eq__(self, other: TensorLike) -> Any:
        return self is other

    def __ne__(self, other: TensorLike) -> Any:
        return self is not other

    def __hash__(self) -> int:
        return id(self)

    def __repr__(self) -> str:
        return f"<mt.Variable {self.name!r} shape={self.shape} dtype={self.dtype.name}>"


def global_variables(scope: str | None = None) -> list[GraphVariable]:
    """The default graph's Variables, or those whose names begin with `scope`."""
    return [v for v in get_default_graph()._variables if v.name.startswith(scope or "")]


def trainable_variables(scope: str | None = None) -> list[GraphVariable]:
    """Those of `global_variables` that an optimizer should adjust."""
    return [variable for variable in global_variables(scope) if variable.trainable]


@in_default_graph
def variables_initializer(var_list: Iterable[GraphVariable], name: str = "init") -> Any:
    """Make a node that gives each of these Variables its initial value."""
    return group([variable.initializer for variable in var_list], name=name)


def global_variables_initializer() -> Any:
    """Make a node that initializes every Variable that the default graph has so far."""
    return variables_initializer(global_variables())
