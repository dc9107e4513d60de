"""Drawing boxes and arrows. Graphs, tapes and backpropagation all end up here.

A node is a card. Under it hangs a label for each tensor that it makes, and the edges start there.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from minitensor.viz.drawing import layout, lettering, svg
from minitensor.viz.drawing.svg import Box

MAX_LABELS, MAX_TITLE = 3, 24


class Edge(NamedTuple):
    source: str
    output: int | None = 0  # None if it carries no tensor
    color: str | None = None
    backward: bool = False
    faded: bool = False


class Line(NamedTuple):
    """A line of a label. One that is `hidden` keeps its room, so that nothing jumps later."""

    text: str
    color: str | None = None
    hidden: bool = False
    room: str = ""  # a longer text that it will have at another step
    tip: str = ""


@dataclass
class Node:
    key: str
    title: str
    subtitle: str = ""
    inputs: list[Edge] = field(default_factory=list)
    outputs: list[list[Line]] = field(default_factory=list)
    color: str = svg.GREY
    is_source: bool = False  # drawn round: a placeholder, a constant or a Variable
    is_constant: bool = False
    is_group: bool = False  # drawn as a stack of cards
    faded: bool = False
    pinned: bool = False
    broken: bool = False
    click: tuple[str, Any] | None = None
    tip: str = ""


def draw(nodes: Sequence[Node], room: float = svg.WIDTH) -> Box:
    """Lay the nodes out, if possible no wider than `room`, and join them."""
    numbers = {node.key: f"n{i}" for i, node in enumerate(nodes)}
    cards = {x.key: svg.live(_card(x), numbers[x.key], click=x.click, tip=x.tip) for x in nodes}
    boxes, ports = {}, {}
    for node in nodes:
        boxes[node.key], ports[node.key] = _with_labels(cards[node.key], node)
    edges, links = [], []
    for node in nodes:
        # Inputs arrive from left to right in their own order, which matters for `a - b`.
        reach = min(cards[node.key].width - 30, 26 * (len(node.inputs) - 1)) * (not node.is_group)
        for i, edge in enumerate(node.inputs):
            arrives = reach * (i / (len(node.inputs) - 1) - 0.5) if reach else 0
            own = ports[edge.source]
            leaves = own[min(edge.output, len(own) - 1)] if edge.output is not None and own else 0
            edges.append(edge._replace(faded=edge.faded or node.faded))
            links.append(layout.Link(edge.source, node.key, leaves, arrives))
    sizes = {key: (box.width, box.height) for key, box in boxes.items()}
    placed = layout.arrange(sizes, links, room - 4)
    markup = []
    for i in sorted(range(len(edges)), key=lambda i: bool(edges[i].color)):  # coloured ones on top
        ends = [numbers[links[i].source], numbers[links[i].target]]
        markup.append(_arrow(edges[i], placed.routes[i], f"e{i}", ends))
    for node in nodes:
        box = boxes[node.key]
        box = box._replace(markup=svg.tag("g", box.markup, opacity=0.35)) if node.faded else box
        markup.append(svg.at(box, *placed.corners[node.key]))
    return Box(placed.width + 4, placed.height, "".join(markup))


def _card(node: Node) -> Box:
    lines = [svg.code(lettering.shorten(node.title, MAX_TITLE), size=12, bold=True)]
    if node.subtitle:
        lines.append(svg.text(lettering.shorten(node.subtitle, 32), size=11, faint=True))
    if node.broken:
        lines.append(svg.text("the path breaks here", svg.ALARM, 11, bold=True))
    words = svg.column(lines, -2, 0.5)
    width, height = max(words.width + 22, 48), words.height + 8
    color, corner = svg.ALARM if node.broken else node.color, height / 2 if node.is_source else 5
    dashes = "5 3" if node.broken else None
    face = svg.rect(width, height, color, 0.14, stroke=color, rx=corner, stroke_dasharray=dashes)
    if node.is_group:
        behind = [(4, 0), (4, -3), (width + 3, -3), (width + 3, height - 4), (width, height - 4)]
        face += svg.line(behind, color, stroke_linejoin="round")
    face += svg.pin(width, height, rx=corner) if node.pinned else ""
    return Box(width, height, face + svg.fit(words, width, height).markup)


def _with_labels(card: Box, node: Node) -> tuple[Box, list[float]]:
    """A card with its labels, and how far each label is from the middle."""
    outputs = node.outputs
    if len(outputs) > MAX_LABELS:
        outputs = [*outputs[: MAX_LABELS - 1], [Line(f"{len(outputs) - MAX_LABELS + 1} more")]]
    if not outputs:
        return card, []
    labels = [svg.column(list(map(_line, lines)), -2, 0.5) for lines in outputs]
    height = max(label.height for label in labels)
    below = svg.row([label._replace(height=height) for label in labels], 10)
    widths = [label.width for label in labels]
    rights = itertools.accumulate(width + 10 for width in widths)
    ports = [x - 10 - (width + below.width) / 2 for x, width in zip(rights, widths, strict=True)]
    whole = svg.column([card, below], 6, 0.5)
    middle, reach = whole.width / 2, card.width / 2 - 12
    stems = [
        [(middle + max(-reach, min(x, reach)), card.height), (middle + x, card.height + 7)]
        for x in ports
    ]
    return whole._replace(markup=whole.markup + "".join(map(svg.line, stems))), ports


def _line(line: Line) -> Box:
    shown = svg.code(line.text, line.color, 11, bold=bool(line.color), faint=not line.color)
    box = svg.fit(shown, max(shown.width, svg.code(line.room, size=11).width), shown.height)
    if line.hidden:  # the edge runs on through the empty room
        return box._replace(markup=svg.line([(box.width / 2, 1), (box.width / 2, box.height)]))
    return svg.tipped(box, line.tip)


def _arrow(edge: Edge, route: list[layout.Point], key: str, ends: list[str]) -> str:
    route = route[::-1] if edge.backward else route
    (x, y), down = route[-1], 1 if route[-1][1] > route[0][1] else -1
    # Stop short of the head, so that the line meets it straight on.
    route = [(a, min(b * down, y * down - 6) * down) for a, b in route]
    path = f"M{route[0][0]:.0f} {route[0][1]:.0f}"
    for (x0, y0), (x1, y1) in itertools.pairwise(route):
        bend = f"C{x0:.0f} {(y0 + y1) / 2:.0f} {x1:.0f} {(y0 + y1) / 2:.0f} {x1:.0f} {y1:.0f}"
        path += f"V{y1:.0f}" if round(x0) == round(x1) else bend
    color, x = edge.color or svg.GREY, round(x)
    width, dashes = 2.4 if edge.color else 1.2, "4 4" if edge.output is None else None
    style = {"stroke": color, "stroke_width": width, "stroke_dasharray": dashes}
    stroke = svg.tag("path", d=path, fill="none", **style)
    head = svg.line([(x - 4, y - 7 * down), (x + 4, y - 7 * down), (x, y)], "none", fill=color)
    return svg.live(Box(0, 0, stroke + head), key, ends, opacity=0.3 if edge.faded else None).markup
