"""Laying a graph out in layers, from top to bottom, so that edges cross little and miss the nodes.

There are three stages: give each node a layer, order each layer, and then slide the nodes sideways
toward their neighbours. An edge that skips layers holds a thin place of its own in each of them.
A layer that is too wide for the page is split, as a long line of text would be.
"""

from __future__ import annotations

import itertools
import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

Point = tuple[float, float]
Neighbours = Mapping[Hashable, list[tuple[Hashable, float]]]
ACROSS, DOWN = 14, 26  # the room between nodes
LANE = 8  # and between edges that run side by side


class Link(NamedTuple):
    """An edge. `leaves` and `arrives` are how far right of each node's middle it is fixed."""

    source: str
    target: str
    leaves: float = 0
    arrives: float = 0


class Layout(NamedTuple):
    corners: dict[str, Point]
    routes: list[list[Point]]  # for each link, points from its source to its target
    width: float
    height: float


def arrange(sizes: Mapping[str, Point], links: Sequence[Link], room: float = math.inf) -> Layout:
    """Place nodes of these widths and heights, if possible in a column as wide as `room`.

    They are given in the order in which they were made.
    """
    widths = defaultdict[Hashable, float](float, {node: size[0] for node, size in sizes.items()})
    depth = _split_wide_layers(_depths(list(sizes), links), links, widths, room)
    layers, chains = _layers(depth, links)
    above: Neighbours = defaultdict(list)
    below: Neighbours = defaultdict(list)
    for link, chain in zip(links, chains, strict=True):
        for upper, lower in itertools.pairwise(chain):
            leaves = link.leaves if upper == link.source else 0
            shift = leaves - (link.arrives / 10 if lower == link.target else 0)
            above[lower].append((upper, shift))
            below[upper].append((lower, -shift))

    room = max([room, *(_widest(layer, widths) for layer in layers)])
    middles = _slide(layers, above, below, widths, room)
    left = min((x - widths[node] / 2 for node, x in middles.items()), default=0)
    middles = {node: x - left for node, x in middles.items()}
    heights = [max((sizes[n][1] for n in sizes if n in layer), default=0) for layer in layers]
    tops = [0.0, *itertools.accumulate(height + DOWN for height in heights)]

    def route(link: Link, chain: list[Hashable]) -> list[Point]:
        top, bottom = sorted([link.source, link.target], key=depth.__getitem__)
        leaves, arrives = (link.leaves, link.arrives) if top == link.source else (14, 14)
        x, first = middles[top] + leaves, depth[top]
        points = [(x, tops[first] + sizes[top][1]), (x, tops[first] + heights[first])]
        for layer, place in enumerate(chain[1:-1], first + 1):
            points += [(middles[place], tops[layer] + y) for y in (0, heights[layer])]
        points.append((middles[bottom] + arrives, tops[depth[bottom]]))
        return points if top == link.source else points[::-1]

    return Layout(
        {node: (middles[node] - widths[node] / 2, tops[depth[node]]) for node in sizes},
        list(map(route, links, chains)),
        max((x + widths[node] / 2 for node, x in middles.items()), default=0),
        max(tops[-1] - DOWN, 0),
    )


def _depths(nodes: list[str], links: Sequence[Link]) -> dict[str, int]:
    """Put each node below its inputs. Folded scopes can form a cycle, and then one edge runs up."""
    inputs = {node: {link.source for link in links if link.target == node} for node in nodes}
    joined = {node: inputs[node] | {x for x in nodes if node in inputs[x]} for node in nodes}
    depth: dict[str, int] = {}
    while waiting := [node for node in nodes if node not in depth]:
        node = next((n for n in waiting if inputs[n] <= depth.keys()), waiting[0])
        depth[node] = 1 + max((depth[x] for x in joined[node] if x in depth), default=-1)
    # Then lower each one to just above its first use, which keeps a constant beside its op.
    for node in reversed(depth):
        lower = [depth[x] for x in joined[node] if depth[x] > depth[node]]
        if lower and len(lower) >= len(joined[node]) - len(lower):
            depth[node] = min(lower) - 1
    used = sorted(set(depth.values()))
    return {node: used.index(depth[node]) for node in nodes}


def _split_wide_layers(
    depth: dict[str, int], links: Sequence[Link], widths: dict[Hashable, float], room: float
) -> dict[str, int]:
    """Move half of such a layer's nodes to a new one above it: those with the fewest inputs."""
    inputs = Counter(link.target for link in links)
    while True:
        for level, layer in enumerate(_layers(depth, links)[0]):
            nodes = sorted((x for x in layer if isinstance(x, str)), key=inputs.__getitem__)
            if len(nodes) > 1 and _widest(layer, widths) > room:
                raised = nodes[: len(nodes) // 2]
                depth = {x: d + (d >= level and x not in raised) for x, d in depth.items()}
                break
        else:
            return depth


def _layers(
    depth: dict[str, int], links: Sequence[Link]
) -> tuple[list[list[Hashable]], list[list[Hashable]]]:
    """What each layer holds, and the places that each edge passes."""
    layers: list[list[Hashable]] = [[] for _ in range(max(depth.values(), default=-1) + 1)]
    for node, level in depth.items():
        layers[level].append(node)
    return layers, [_chain(link, depth, layers) for link in links]


def _chain(link: Link, depth: dict[str, int], layers: list[list[Hashable]]) -> list[Hashable]:
    """The places that an edge passes, from the top. Edges of one tensor share them."""
    top, bottom = sorted([link.source, link.target], key=depth.__getitem__)
    bundle = (link.source, link.leaves) if top == link.source else link
    places = [(bundle, layer) for layer in range(depth[top] + 1, depth[bottom])]
    for place in places:
        if place not in layers[place[1]]:
            layers[place[1]].append(place)
    return [top, *places, bottom]


def _slide(
    layers: list[list[Hashable]],
    above: Neighbours,
    below: Neighbours,
    widths: dict[Hashable, float],
    room: float,
) -> dict[Hashable, float]:
    """Sweep up and down. Each node wants to be level with its neighbours in the last layer."""
    middles: dict[Hashable, float] = {}
    for layer in layers:
        middles |= _spread(layer, dict.fromkeys(layer, 0.0), widths, room)
    for sweep in range(9):
        neighbours = above if sweep % 2 else below
        for layer in layers if sweep % 2 else layers[::-1]:
            wanted = {}
            for node in layer:
                places = [middles[other] + shift for other, shift in neighbours[node]]
                wanted[node] = statistics.fmean(places or [middles[node]])
            layer.sort(key=wanted.__getitem__)
            middles |= _spread(layer, wanted, widths, room)
    return middles


def _widest(layer: list[Hashable], widths: dict[Hashable, float]) -> float:
    """The width that a layer needs, in whichever order it ends up."""
    nodes = [widths[x] for x in layer if widths[x]]
    wide_gaps = min(2 * len(nodes), len(layer) - 1)
    return math.fsum(nodes) + wide_gaps * ACROSS + (len(layer) - 1 - wide_gaps) * LANE


def _packed(layer: list[Hashable], widths: dict[Hashable, float]) -> tuple[list[float], float]:
    """With no room to spare: how far each middle is from the left end, and the whole width."""
    steps = [
        (widths[a] + widths[b]) / 2 + (ACROSS if widths[a] or widths[b] else LANE)
        for a, b in itertools.pairwise(layer)
    ]
    middles = list(itertools.accumulate(steps, initial=widths[layer[0]] / 2))
    return middles, middles[-1] + widths[layer[-1]] / 2


def _spread(
    layer: list[Hashable], wanted: dict[Hashable, float], widths: dict[Hashable, float], room: float
) -> dict[Hashable, float]:
    """Come as near to `wanted` as there is room for. Nodes that would touch move as one group."""
    packed, width = _packed(layer, widths)
    groups: list[list[float]] = []
    for node, place in zip(layer, packed, strict=True):
        groups.append([wanted[node] - place])
        while len(groups) > 1 and statistics.fmean(groups[-2]) > statistics.fmean(groups[-1]):
            groups[-2:] = [groups[-2] + groups[-1]]
    lefts = [statistics.fmean(group) for group in groups for _ in group]
    shifts = [max(-room / 2, min(left, room / 2 - width)) for left in lefts]
    return {node: x + shift for node, x, shift in zip(layer, packed, shifts, strict=True)}
