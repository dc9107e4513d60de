"""The Graph: a list of nodes, with the rules for naming them.

While a graph is being built, it is the dispatcher's mode, and makes a node of each op. `_add`
calls the same `infer` that eager mode does, so a mistake is reported at the line that makes it.
"""

from __future__ import annotations

import functools
import inspect
import itertools
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Self

from minitensor.core import Op, Spec, Tensor
from minitensor.core.context import context
from minitensor.core.op import GradientScope
from minitensor.explain.callers import current_line
from minitensor.explain.notes import READ_FROM
from minitensor.graph.nodes import GraphDef, Operation, SymbolicTensor
from minitensor.graph.stale import foreign_error
from minitensor.graph.static_values import with_static_value
from minitensor.ops.creation import Const
from minitensor.runtime import blocks
from minitensor.runtime.origins import Origin

_VALID_NAME = re.compile(r"[A-Za-z0-9.][A-Za-z0-9_.\\/>-]*")
_graph_numbers = itertools.count()


class _Blocks(threading.local):
    """What the `with` blocks around a new node say."""

    scope: str = ""
    control_inputs: tuple[Operation, ...] = ()


class Graph:
    """A computation, written down. Ops in `with graph.as_default():` add nodes to it.

    >>> graph = mt.Graph()
    >>> with graph.as_default():
    ...     total = mt.constant(1.0) + mt.constant(2.0)
    >>> print(total)
    Tensor("add:0", shape=(), dtype=float32)
    >>> [node.name for node in graph.get_operations()]
    ['Const', 'Const_1', 'add']
    """

    def __init__(self) -> None:
        self.seed: int | None = None
        self._number = next(_graph_numbers)  # higher for a newer graph
        # The graph whose Sessions hold the Variables. It is None for a trace of eager code.
        self.session_graph: Graph | None = self
        self.nodes: list[Operation] = []
        self._by_name: dict[str, Operation] = {}
        self._name_counts: dict[str, int] = {}
        self._around = _Blocks()
        self._lock = threading.RLock()
        self._finalized = False
        self._variables: list[Any] = []
        self._stream_numbers = itertools.count()
        # Each tensor from outside, with the one that stands for it here.
        self.captures: dict[int, tuple[Tensor, SymbolicTensor]] = {}
        self.unfeedable: set[int] = set()
        self.asserted_shapes: set[int] = set()  # tensors whose shape was given by `set_shape`

    @contextmanager
    def as_default(self) -> Iterator[Self]:
        """Add the ops of a `with` block to this graph, and do not run them."""
        with context.override(graph=self):
            yield self

    def get_operations(self) -> list[Operation]:
        """The nodes, in the order in which they were added."""
        return list(self.nodes)

    def as_graph_def(self) -> GraphDef:
        """The nodes as plain data: the name, the kind of op and the inputs of each."""
        return GraphDef([node.node_def for node in self.nodes])

    def get_operation_by_name(self, name: str) -> Operation:
        """Find a node, such as "add"."""
        if ":" in name:
            raise ValueError(f"{name!r} names a tensor. Its node is {name.split(':')[0]!r}.")
        if name not in self._by_name:
            raise KeyError(f"This graph has no node {name!r}. See graph.get_operations().")
        return self._by_name[name]

    def get_tensor_by_name(self, name: str) -> SymbolicTensor:
        """Find a tensor, such as "add:0"."""
        node_name, colon, index = name.partition(":")
        if not colon or not index.isdecimal():
            raise ValueError(
                f"A tensor's name is node:output, as in '{node_name}:0', not {name!r}."
            )
        outputs = self.get_operation_by_name(node_name).outputs
        if int(index) >= len(outputs):
            raise KeyError(f"There is no {name!r}: that node has {len(outputs)} output(s).")
        return outputs[int(index)]

    def finalize(self) -> None:
        """Refuse any more nodes. This catches a training loop that grows the graph by mistake."""
        self._finalized = True

    @contextmanager
    def name_scope(self, name: str | None) -> Iterator[str]:
        """Put `name/` before the names of new nodes. A name that ends in / is used as it is."""
        before = self._around.scope
        try:
            if name and not name.endswith("/"):
                name = self._unique_name(name) + "/"
            self._around.scope = name or ""
            yield self._around.scope
        finally:
            self._around.scope = before

    @contextmanager
    def control_dependencies(self, control_inputs: Iterable[Any] | None) -> Iterator[None]:
        """Make new nodes wait for these nodes or tensors. None lifts the outer blocks' waits."""
        before = self._around.control_inputs
        nodes = [] if control_inputs is None else [*before, *self._as_nodes(control_inputs)]
        try:
            self._around.control_inputs = tuple(dict.fromkeys(nodes))
            yield
        finally:
            self._around.control_inputs = before

    def device(self, device_name_or_function: str | None) -> AbstractContextManager[None]:
        """Ask for a device for the nodes of a `with` block, as `mt.device` does."""
        return blocks.device(device_name_or_function)

    def _as_nodes(self, items: Iterable[Any]) -> list[Operation]:
        nodes: list[Any] = [getattr(item, "op", item) for item in items]
        for node in nodes:
            if not isinstance(node, Operation):
                raise TypeError(
                    f"A node can wait for nodes and symbolic tensors, not for {node!r}."
                )
        for node in nodes:
            if node.graph is not self:
                raise foreign_error(node, self, nodes)
        return nodes

    def _unique_name(self, name: str) -> str:
        """`add`, then `add_1`. As in TensorFlow, `Add` counts as the same name."""
        full = self._around.scope + name
        if not _VALID_NAME.fullmatch(full):
            raise ValueError(
                f"{name!r} cannot name a node. Use the letters A to Z, digits and _ . - /, and "
                "start with a letter or a digit."
            )
        with self._lock:
            unique = full
            while unique.lower() in self._name_counts:
                unique = f"{full}_{self._name_counts[full.lower()]}"
                self._name_counts[full.lower()] += 1
            self._name_counts[unique.lower()] = 1
        return unique

    def _run(self, op: Op, inputs: Sequence[Tensor], name: str | None) -> Sequence[Tensor]:
        return list(self._add(op, inputs, name).outputs)

    def _gradient_scope(self, op: Op) -> GradientScope:
        return Origin(op.type, context.device, current_line())

    def _add(self, op: Op, inputs: Sequence[Tensor], name: str | None) -> Operation:
        """Check an op, and make a node of it."""
        self._check_open(inputs)
        self._check_variables(op, inputs)
        for x in inputs:
            if x.owner is not None and not self._can_use(x.owner):
                raise foreign_error(x, self, [*inputs, *op.variables])
        specs = op.infer(*[x.spec for x in inputs])
        if isinstance(specs, Spec):
            specs = (with_static_value(op, inputs, specs),)
        name = self._node_name(name or type(op).__name__)
        edges = tuple(
            x if x.owner is self else self._capture(x, f"{name}/{_input_name(type(op).forward, i)}")
            for i, x in enumerate(inputs)
        )
        return self._append(op, edges, name, specs)

    def _check_open(self, inputs: Sequence[Tensor]) -> None:
        if self._finalized:
            raise RuntimeError("This graph is finalized, so no node can be added to it.")

    def _can_use(self, graph: Graph) -> bool:
        """Whether the tensors of a graph may be inputs here."""
        return graph is self

    def _node_name(self, name: str) -> str:
        if name.endswith("/") and name[:-1] not in self._by_name:
            return name[:-1]  # a name scope has reserved it
        return self._unique_name(name.rstrip("/"))

    def _append(self, op: Op, inputs: Any, name: str, specs: Sequence[Spec]) -> Operation:
        waits = list(self._around.control_inputs)
        with self._lock:
            index, line = len(self.nodes), current_line()
            node = Operation(self, name, inputs, waits, [], op, index, line, context.device)
            node.outputs += [SymbolicTensor(node, i, spec) for i, spec in enumerate(specs)]
            self.nodes.append(node)
            self._by_name[name] = node
        return node

    def _capture(self, x: Tensor, name: str) -> SymbolicTensor:
        """Bring in a tensor from outside. An eager one, such as the 1 of `x + 1`, is a constant."""
        if id(x) not in self.captures:
            op = self._stand_in(x)
            spec = Spec(x.spec.shape, x.dtype, op.value) if isinstance(op, Const) else x.spec
            if context.scope is not None:
                context.scope.holders.add(self)
            with self.name_scope(None), self.control_dependencies(None):
                node = self._append(op, (), self._unique_name(name), [spec])
            self.captures[id(x)] = x, node.outputs[0]
        return self.captures[id(x)][1]

    def _stand_in(self, x: Tensor) -> Op:
        return Const(x._host_array)

    def _check_variables(self, op: Op, inputs: Sequence[Tensor]) -> None:
        eager = [name for x in inputs if x.owner is None and (name := READ_FROM.read(x))]
        for variable in op.variables:
            if variable.owner is None:
                eager.append(variable.name)
            elif variable.owner is not self:
                raise foreign_error(variable, self, [*inputs, *op.variables])
        if eager:
            raise EagerVariableError(
                f"The Variable {eager[0]!r} was made eagerly, but a graph's Variables live in its "
                "Sessions. Make it under the graph, with v1.Variable. To use its present value as "
                "a constant, pass v.numpy()."
            )

    def _variable_class(self) -> Any:
        # Imported late, because that class builds on this one.
        from minitensor.graph.sessions.variables import GraphVariable

        return GraphVariable


class EagerVariableError(RuntimeError, ValueError):
    """An eager Variable was used in a graph that Sessions run."""


@functools.cache
def _input_name(forward: Callable[..., Any], index: int) -> str:
    """The name of an argument of the op's `forward`, for the constant that is passed as it."""
    names = inspect.getfullargspec(forward).args[1:]
    return names[index] if index < len(names) else f"values_{index}"
