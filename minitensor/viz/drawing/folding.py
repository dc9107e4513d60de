"""Making a large diagram small: a name scope folds into one node, and so does what is far away."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any

from minitensor.viz.drawing import lettering, svg
from minitensor.viz.drawing.diagrams import MAX_TITLE, Edge, Node

MAX_SHOWN, COMFORTABLE = 36, 20
PAGE_OPS, PAGE_NODES, LEAD = 4, 12, 1  # the most on a page, and how many are shown before it
EARLIER, LATER = "<earlier>", "<later>"


class Scopes:
    """The name scopes among some nodes. A scope is written with its slash, as "layer/"."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        paths = {node.key: prefixes(node.key) for node in nodes}
        known = {scope for path in paths.values() for scope in path}
        for name, path in paths.items():
            path += [f"{name}/"] * (f"{name}/" in known)  # a scope's result takes the scope's name
        self.sizes = Counter(scope for path in paths.values() for scope in path)
        # The 2 of `x * 2` is named mul/y, but that makes no scope worth folding.
        ops = Counter(s for node in nodes for s in paths[node.key] if not node.is_constant)
        self.paths = {name: [s for s in path if ops[s] > 1] for name, path in paths.items()}

    def shown_as(self, name: str, opened: Collection[str]) -> str:
        """The outermost folded scope around a node, or else the node itself."""
        return next((scope for scope in self.paths[name] if scope not in opened), name)

    def members(self, key: str) -> list[str]:
        """The nodes in a scope, or a node by itself."""
        return [name for name, path in self.paths.items() if name == key or key in path]

    def open_while_small(self, shut: Collection[str]) -> set[str]:
        """Open one level after another, while the picture stays easy to take in."""
        opened: set[str] = set()
        while True:
            shown = {self.shown_as(name, opened) for name in self.paths}
            wider = opened | {x for x in shown if x in self.sizes and x not in shut}
            if wider == opened or len({self.shown_as(n, wider) for n in self.paths}) > COMFORTABLE:
                return opened
            opened = wider


def prefixes(name: str) -> list[str]:
    """The scopes around a name, outermost first."""
    return [name[: i + 1] for i, letter in enumerate(name) if letter == "/"]


def scope_title(scope: str) -> str:
    """What the card of a folded scope says. Of a long name, the end tells the most."""
    *outer, own, _ = scope.split("/")
    return f"+ …/{own}/" if outer and len(scope) + 2 > MAX_TITLE else f"+ {scope}"


def merge(
    nodes: Sequence[Node], group_of: Callable[[str], str], make: Callable[[str, list[Node]], Node]
) -> list[Node]:
    """Replace each group of nodes by the one that `make` gives, and lead the edges to it."""
    groups = {node.key: group_of(node.key) for node in nodes}
    members: dict[str, list[Node]] = {}
    for node in nodes:
        members.setdefault(groups[node.key], []).append(node)
    by_key = {node.key: node for node in nodes}
    merged = {
        key: replace(by_key[key], inputs=[]) if key in by_key else make(key, inside)
        for key, inside in members.items()
    }
    labels: dict[tuple[str, int], int] = {}  # for a tensor that leaves a group, its label there
    for node in nodes:
        for edge in node.inputs:
            source, target = merged[groups[edge.source]], merged[groups[node.key]]
            if source is target:
                continue
            output = edge.output
            if source.key not in by_key and output is not None:
                if (edge.source, output) not in labels:
                    labels[edge.source, output] = len(source.outputs)
                    source.outputs.append(by_key[edge.source].outputs[output])
                output = min(labels[edge.source, output], 2)
            faded = edge.faded or node.faded
            redirected = edge._replace(source=source.key, output=output, faded=faded)
            _add_edge(target, redirected, may_repeat=target.key in by_key and len(node.inputs) <= 4)
    return list(merged.values())


def _add_edge(node: Node, edge: Edge, may_repeat: bool) -> None:
    """`x * x` keeps both of its edges. A group needs only one of a kind: the most telling."""
    alike = [i for i, other in enumerate(node.inputs) if other[:2] == edge[:2]]
    if may_repeat or not alike:
        node.inputs.append(edge)
    elif edge.color or (node.inputs[alike[0]].faded and not edge.faded):
        node.inputs[alike[0]] = edge


def group(key: str, title: str, members: list[Node], click: tuple[str, Any] | None) -> Node:
    """The node that stands for several."""
    is_variable = any(node.subtitle == f"reads {key[:-1]}" for node in members)
    return Node(
        key,
        title,
        "Variable" if is_variable else lettering.count(len(members), "node"),
        color=svg.GREEN if is_variable else svg.PURPLE,
        is_group=True,
        faded=all(node.faded for node in members),
        pinned=any(node.pinned for node in members),
        broken=any(node.broken for node in members),
        click=click,
        tip=key.strip("<>"),
    )


def window(
    nodes: Sequence[Node], focus: str, click: Callable[[Node], tuple[str, Any] | None]
) -> tuple[list[Node], str]:
    """Keep some nodes from just before the focus on, and say what was left out.

    What is left out on each side becomes a group, with the `click` for its nearest node.
    """
    if len(nodes) <= MAX_SHOWN:
        return list(nodes), ""
    order = {node.key: i for i, node in enumerate(nodes)}
    start = _page_start(nodes, order.get(focus, 0))
    first = max(0, min(start - LEAD, len(nodes) - 2 * PAGE_OPS))
    kept = range(first, min(first + COMFORTABLE, len(nodes)))

    def group_of(key: str) -> str:
        return key if order[key] in kept else EARLIER if order[key] < first else LATER

    def make(key: str, members: list[Node]) -> Node:
        return group(key, key.strip("<>"), members, click(members[-1 if key == EARLIER else 0]))

    words = f"Showing {len(kept)} of {len(nodes):,} nodes, in the order in which they were made."
    return merge(nodes, group_of, make), words


def _page_start(nodes: Sequence[Node], place: int) -> int:
    """The window moves a page at a time, so most steps leave it still, and none is far down."""
    start = ops = 0
    for i, node in enumerate(nodes[: place + 1]):
        if ops == PAGE_OPS or i - start == PAGE_NODES:
            start, ops = i, 0
        ops += not node.is_source
    return start
