"""Errors for things of different graphs that are used together.

Running a cell again makes a new graph, while Sessions, dictionaries and other cells' names still
refer to the old one. So whatever is not of the newest graph is to blame: it is *stale*.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from minitensor.explain.callers import current_line
from minitensor.graph.nodes import ancestors

_ADVICE = {
    "session": "Make a new Session for the newer graph, with Session(graph=tensor.graph), and "
    "initialize any Variables in it. Without graph=, a Session runs the default graph.",
    "graph": "Pass the newer graph, which is tensor.graph.",
    "fetch": "Fetch a tensor or node of the newer graph. If another cell made this one, or put it "
    "in a list, run that cell again.",
    "key": "Make the dictionary of feeds again, with tensors of the newer graph as its keys.",
    "input": "Make the stale one again in the newer graph, and use it there: write both in that "
    "graph's `with graph.as_default():` block.",
    "block": "Build in the newer graph: write this in a block `with tensor.graph.as_default():`.",
}


class ForeignTensorError(ValueError, TypeError):
    """A tensor was used outside its graph. TensorFlow raises either of these, by the occasion."""


class _Part(NamedTuple):
    role: str  # a key of _ADVICE
    title: str
    graph: Any
    origin: str = ""


def check_request(
    fetches: Sequence[Any], keys: Sequence[Any], *, session: Any = None, graph: Any = None
) -> None:
    """Check that fetches and the keys of a feed are all of the Session's graph, and of `graph`."""
    owners = [] if session is None else [_Part("session", "This Session", session.graph)]
    owners += [] if graph is None else [_Part("graph", "The graph that was passed", graph)]
    items = [*fetches, *keys]
    if len({x.graph for x in [*owners, *items]}) <= 1:
        return
    for x in items:
        if _is_trace(x.graph) and all(x.graph is not owner.graph for owner in owners):
            raise leaked_error(x)
    parts = [_part("fetch", f"The fetch {x.name!r}", x) for x in fetches]
    parts += [_part("key", f"A key of the feed, {x.name!r},", x) for x in keys]
    raise _stale_error(parts + owners)


def foreign_error(item: Any, graph: Any, others: Iterable[Any] = ()) -> Exception:
    """The error for using `item`, along with `others`, in a node of a graph that is not its own."""
    if _is_trace(item.graph):
        return leaked_error(item)
    if graph.session_graph is None:
        return ForeignTensorError(
            f"{item.name!r} belongs to another graph. It was made at {_node(item).line}\n"
            "This function was called outside that graph. Call it in a block "
            "`with tensor.graph.as_default():`."
        )
    symbolic = [x for x in [item, *others] if hasattr(x, "graph") and not _is_trace(x.graph)]
    inputs = map(_source, symbolic)
    parts = [_part("input", repr(x.name), x) for x in inputs if x is not None]
    if all(part.graph is not item.graph for part in parts):
        parts.append(_part("input", repr(item.name), item))
    if all(part.graph is not graph.session_graph for part in parts):
        parts.append(_Part("block", "The block that this line is in", graph.session_graph))
    return _stale_error(parts)


def leaked_error(item: Any) -> Exception:
    """The error for a tensor or node that is used after its trace has ended."""
    return ForeignTensorError(
        f"{item.name!r} was made inside a traced function, cond or while_loop, at "
        f"{_node(item).line}\nIt does not exist outside. Return it, and use what is returned."
    )


def _stale_error(parts: list[_Part]) -> Exception:
    newest = max(parts, key=lambda part: part.graph._number)
    stale: dict[str, _Part] = {}
    for part in parts:
        if part.graph is not newest.graph:
            stale.setdefault(part.role, part)
    lines = [f"{part.title} is stale: its graph is older.{part.origin}" for part in stale.values()]
    lines.append(f"{newest.title} belongs to another graph, which is newer.{newest.origin}")
    return ForeignTensorError("\n".join(lines + [_ADVICE[role] for role in stale]))


def _part(role: str, title: str, item: Any) -> _Part:
    return _Part(role, title, item.graph, f" It was made at {_node(item).line}")


def _source(item: Any) -> Any:
    """`item`, or what it was made from if this very line made it, as it does `2 * old`."""
    line = current_line()
    if _node(item).line != line:
        return item
    for node in reversed(ancestors([], [_node(item)])):
        for x in [*node.inputs, *node.primitive.variables]:
            if x.op.line != line:
                return x
    return None


def _node(item: Any) -> Any:
    return getattr(item, "op", item)


def _is_trace(graph: Any) -> bool:
    return graph.session_graph is not graph
