"""The default graph, which TensorFlow 1 programs build without naming it, and the blocks on it."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any, TypeVar, cast

from minitensor.core import Operand, graph_for, nest
from minitensor.core.context import Context, context
from minitensor.graph.graph import Graph
from minitensor.graph.nodes import Operation
from minitensor.graph.placeholders import NoOp

Function = TypeVar("Function", bound=Callable[..., Any])

_default_graph = Graph()


def get_default_graph() -> Graph:
    """The graph that is being built or traced, or else the one that the whole program shares."""
    graph: Graph | None = vars(context).get("graph")
    for session in reversed(context.sessions):
        graph = graph or session._graph_to_build
    return graph or _default_graph


def reset_default_graph() -> None:
    """Start again with an empty default graph, in which names count from the beginning."""
    global _default_graph
    if vars(context).get("graph") is not None:
        raise AssertionError(
            "The default graph cannot be reset inside a graph's or Session's block."
        )
    _default_graph = Graph()
    if Context.graph is not None:
        Context.graph = _default_graph


def disable_eager_execution() -> None:
    """Make every op add a node to the default graph, until `enable_eager_execution`."""
    Context.graph = _default_graph


def enable_eager_execution() -> None:
    """Undo `disable_eager_execution`."""
    Context.graph = None


def executing_eagerly() -> bool:
    """Whether an op would run at once, and not be added to a graph.

    >>> mt.executing_eagerly()
    True
    """
    return context.graph is None


def in_default_graph(function: Function) -> Function:
    """Make a function build nodes: in the current graph, that of its arguments, or the default."""

    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        with context.override(graph=graph_of([*args, *kwargs.values()])):
            return function(*args, **kwargs)

    return cast(Function, wrapper)


def graph_of(arguments: list[Any]) -> Graph:
    """The graph in which version 1 would build an op on these arguments."""
    graph: Graph | None = vars(context).get("graph")
    for argument in arguments:
        for item in argument if isinstance(argument, list | tuple) else [argument]:
            if isinstance(item, nest.Composite):
                item = nest.flatten(item)[0]
            if graph is None and isinstance(item, Operand | Operation):
                graph = item.graph if isinstance(item, Operation) else item.owner
    return graph or get_default_graph()


@contextmanager
def name_scope(name: str) -> Iterator[str]:
    """Put `name/` before the names of the nodes and Variables made in a `with` block.

    >>> with mt.name_scope("layer"):
    ...     mt.Variable(0.0, name="bias").name
    'layer/bias:0'
    """
    if not isinstance(name, str):
        raise ValueError(f"The name of a scope is a string, not {name!r}.")
    prefix = name if name.endswith("/") or not name else f"{context.name_scope}{name}/"
    in_graph = nullcontext(prefix) if context.graph is None else context.graph.name_scope(name)
    with context.override(name_scope=prefix), in_graph as scope:
        yield scope


@contextmanager
def init_scope() -> Iterator[None]:
    """Step out of any trace and any tape for a `with` block, to make Variables that will last.

    >>> @mt.function
    ... def f():
    ...     with mt.init_scope():
    ...         print(mt.executing_eagerly())
    >>> f()
    True
    """
    home = None if context.graph is None else context.graph.session_graph
    with context.override(graph=home, tapes=()), control_dependencies(None):
        yield


def control_dependencies(control_inputs: Iterable[Any] | None) -> Any:
    """Make the nodes of a `with` block wait for these. Eager ops run in order anyway."""
    items = None if control_inputs is None else list(control_inputs)
    graph = context.graph or _symbolic_graph(items or [])
    return nullcontext() if graph is None else graph.control_dependencies(items)


def group(*inputs: Any, name: str | None = None) -> Operation | None:
    """Make one node that runs all of these. Eagerly they have run already, so it gives None."""
    items = nest.flatten(inputs)
    graph = context.graph or _symbolic_graph(items)
    if graph is None:
        return None
    with graph.control_dependencies(items):
        node: Operation = graph._add(NoOp(), [], name or "group_deps")
    return node


def no_op(name: str | None = None) -> Operation | None:
    """Make a node that does nothing."""
    return group(name=name or "NoOp")


def _symbolic_graph(items: list[Any]) -> Any:
    nodes = [item for item in items if isinstance(item, Operation)]
    return nodes[0].graph if nodes else graph_for(x for x in items if isinstance(x, Operand))
