"""The parts of a graph. An Operation is a node, and the symbolic tensors are the edges.

A symbolic tensor holds no numbers. It is the name of a result that can be computed: "output 0 of
the node `add`".
"""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NoReturn

from minitensor.core import Array, Op, Spec, Tensor, TensorLike, TensorShape
from minitensor.core.context import context
from minitensor.core.errors import NoValueError, OperatorNotAllowedInGraphError
from minitensor.core.operand import next_id
from minitensor.core.spec import is_known, merge_shapes
from minitensor.explain.callers import Line
from minitensor.runtime.devices import Device

if TYPE_CHECKING:
    from minitensor.graph.graph import Graph


@dataclass
class NodeDef:
    """A node as plain data. An input that starts with ^ is only waited for."""

    name: str
    op: str
    input: list[str]
    device: str = ""

    def __repr__(self) -> str:
        fields = [("name", self.name), ("op", self.op), *[("input", name) for name in self.input]]
        fields += [("device", self.device)] if self.device else []
        return "".join(f'{field}: "{value}"\n' for field, value in fields)


@dataclass
class GraphDef:
    """A graph as plain data."""

    node: list[NodeDef]

    def __repr__(self) -> str:
        return "".join(f"node {{\n{textwrap.indent(str(node), '  ')}}}\n" for node in self.node)


class Operation:
    """A node of a graph: an op, the tensors that go into it, and the tensors that come out.

    >>> with mt.Graph().as_default():
    ...     total = mt.constant(1) + mt.constant(2)
    >>> total.op, [x.name for x in total.op.inputs]
    (<mt.Operation 'add' type=AddV2>, ['Const:0', 'Const_1:0'])
    """

    __slots__ = ("__dict__", "control_inputs", "graph", "inputs", "name", "outputs")

    def __init__(
        self,
        graph: Graph,
        name: str,
        inputs: tuple[SymbolicTensor, ...],
        control_inputs: list[Operation],  # nodes that must run first, though they pass no value
        outputs: list[SymbolicTensor],
        _op: Op,
        _index: int,  # a node's inputs are older than the node, so this is an order to run in
        _line: Line,
        _device: Device | None,  # None leaves it to whoever runs the graph
    ) -> None:
        self.graph, self.name, self.inputs, self.outputs = graph, name, inputs, outputs
        self.control_inputs, self.primitive, self.position = control_inputs, _op, _index
        self.line, self.requested_device = _line, _device

    @property
    def device(self) -> str:
        """The device that its block asked for, or "" if there was no block."""
        return "" if self.requested_device is None else f"/device:{self.requested_device}"

    @property
    def type(self) -> str:
        """The kind of op, such as "MatMul"."""
        return self.primitive.type

    @property
    def node_def(self) -> NodeDef:
        """This node as plain data."""
        sources = [x.op.name if x.value_index == 0 else x.name for x in self.inputs]
        waits = [f"^{node.name}" for node in self.control_inputs]
        return NodeDef(self.name, self.type, sources + waits, self.device)

    def values(self) -> tuple[SymbolicTensor, ...]:
        """The outputs, as a tuple."""
        return tuple(self.outputs)

    def run(self, feed_dict: Any = None, session: Any = None) -> None:
        """Run this node in a Session, by default the current one."""
        session_or_default(session).run(self, feed_dict)

    def __repr__(self) -> str:
        return f"<mt.Operation {self.name!r} type={self.type}>"

    def __str__(self) -> str:
        return str(self.node_def)


class SymbolicTensor(Tensor):
    """One output of a node. It has a dtype and what is known of its shape, but no elements."""

    def __init__(self, op: Operation, value_index: int, spec: Spec) -> None:
        self.op, self.value_index, self.owner, self.spec = op, value_index, op.graph, spec
        self._id = next_id()

    @property
    def name(self) -> str:
        """`node:output`, unique in the graph."""
        return f"{self.op.name}:{self.value_index}"

    @property
    def graph(self) -> Graph:
        """The graph that this tensor belongs to."""
        return self.op.graph

    @property
    def device(self) -> str:  # type: ignore[override]
        """The device that was asked for its node. Where it really runs is settled in each run."""
        return self.op.device

    def consumers(self) -> list[Operation]:
        """The nodes that use this tensor."""
        return [node for node in self.graph.nodes if any(x is self for x in node.inputs)]

    def eval(self, feed_dict: Any = None, session: Any = None) -> Any:
        """Compute this tensor in a Session, by default the current one."""
        return session_or_default(session).run(self, feed_dict)

    def set_shape(self, shape: Any) -> None:
        """Tell the graph more about this tensor's shape than it could work out."""
        problem = f"{self.name!r} cannot have this shape"
        merged = merge_shapes(self.spec.shape, TensorShape(shape).sizes, problem)
        self.spec = Spec(merged, self.dtype, self.spec.value)
        self.graph.asserted_shapes.add(id(self))

    @property
    def _array(self) -> NoReturn:  # type: ignore[override]
        advice = (
            "Return it from the traced function and look at it outside, or use mt.print."
            if self.graph.session_graph is None
            else "Compute it with session.run(x) or x.eval()."
        )
        raise NoValueError(
            f"{self.name!r} is symbolic: it has no value while the graph is built. {advice}"
        )

    def _setting(self, what: str) -> Array:
        if not has_value(self):
            raise NoValueError(
                f"{what} must be known while the graph is built, and {self.name!r} is not."
            )
        # The value is now baked into another node, where a feed would not reach it.
        for node in ancestors([self], stop=lambda x: not has_value(x)):
            self.graph.unfeedable.update(map(id, node.outputs))
        value: Array = self.spec.value
        return value

    def __int__(self) -> int:
        return int(self._setting("A Python integer") if has_value(self) else self._host_array)

    def __index__(self) -> int:
        if self.dtype.is_integer and not has_value(self):
            raise NoValueError(
                f"Python needs an integer now, but {self.name!r} has no value until the graph "
                "runs. In place of `for i in range(n)`, use mt.while_loop. In place of an index "
                "into a list, use mt.gather."
            )
        return super().__index__()

    def __len__(self) -> int:
        if self.graph.session_graph is not None:
            raise TypeError("A graph tensor has no len. Use x.shape[0], or mt.shape(x)[0].")
        return super().__len__()

    def __bool__(self) -> NoReturn:
        raise OperatorNotAllowedInGraphError(
            f"Python's `if` and `while` need an answer now, but {self.name!r} has no value until "
            "the graph runs. Put the decision in the graph:\n"
            "    mt.cond(test, lambda: a, lambda: b)          for if / else\n"
            "    mt.where(test, a, b)                         to choose element by element\n"
            "    mt.while_loop(test_fn, body_fn, [i, total])  for a loop\n"
            "For `and`, `or` and `not`, write &, | and ~."
        )

    def __iter__(self) -> Iterator[Tensor]:
        shape = self.spec.shape
        if shape is None or not is_known(shape[:1]):
            raise OperatorNotAllowedInGraphError(
                f"Python's `for` needs the length of {self.name!r} now, but that is not known "
                "until the graph runs. Use mt.while_loop."
            )
        return (self[i] for i in range(shape[0] or 0))

    # TensorFlow 1 programs use tensors as the keys of `feed_dict`, so there `==` means "is".
    # In a traced function it compares elements, as it does eagerly.

    def __eq__(self, other: TensorLike) -> Any:
        return super().__eq__(other) if self.graph.session_graph is None else self is other

    def __ne__(self, other: TensorLike) -> Any:
        return super().__ne__(other) if self.graph.session_graph is None else self is not other

    def __hash__(self) -> int:
        return super().__hash__() if self.graph.session_graph is None else id(self)

    def __str__(self) -> str:
        shape = "" if self.spec.shape is None else f"shape={self.shape}, "
        return f'Tensor("{self.name}", {shape}dtype={self.dtype.name})'

    def __repr__(self) -> str:
        return f"<mt.Tensor {self.name!r} shape={self.shape} dtype={self.dtype.name}>"


def has_value(x: Tensor) -> bool:
    """Whether every element is known without running the graph."""
    value = x.spec.value
    return value is not None and (value.dtype != object or not x.dtype.is_numeric)


def ancestors(
    tensors: Iterable[SymbolicTensor],
    nodes: Sequence[Operation] = (),
    stop: Callable[[SymbolicTensor], bool] = lambda x: False,
) -> list[Operation]:
    """Every node that these tensors and nodes need, oldest first. `stop` marks tensors on hand."""
    found: set[Operation] = set()
    pending = [*nodes, *[x.op for x in tensors if not stop(x)]]
    while pending:
        node = pending.pop()
        if node not in found and not (node.outputs and all(map(stop, node.outputs))):
            found.add(node)
            pending += [x.op for x in node.inputs if not stop(x)] + node.control_inputs
    return sorted(found, key=lambda node: node.position)


def session_or_default(session: Any) -> Any:
    """The Session that was passed, or else that of the innermost `with` block."""
    if session is None and not context.sessions:
        raise ValueError(
            "There is no default Session. Write `with tf.Session():` around this, or pass session=."
        )
    return context.sessions[-1] if session is None else session
