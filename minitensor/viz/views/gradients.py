"""Step through a function forward, and then backward."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any

from minitensor.core import nest
from minitensor.core.context import context
from minitensor.viz.drawing import diagrams, folding, lettering, notes, svg
from minitensor.viz.drawing.diagrams import Line, Node
from minitensor.viz.drawing.notes import Note, Phrase
from minitensor.viz.recording.arguments import Leaf, call_with_tensors
from minitensor.viz.recording.backpropagation import Replay
from minitensor.viz.recording.calls import by_parameter
from minitensor.viz.view import Control, Drawing, Slider, View, require_packages


def backprop(fn: Callable[..., Any], *args: Any, **kwargs: Any) -> View:
    """Step through a call of `fn` and its gradient: each value, each local rule, each sum.

    The gradients are for the arguments, and for the trainable Variables that `fn` reads. Plain
    numbers, lists and arrays become tensors of the dtypes that `fn` needs: labels stay integers.
    To find those dtypes, it may have to call `fn` more than once.

    >>> mt.viz.backprop(lambda x, y: x * y + x, 2.0, 3.0)
    <picture: Backpropagation. ∇x = 4; ∇y = 2>
    """
    require_packages()
    if not callable(fn):
        raise TypeError("Give a function, and then its arguments: viz.backprop(mt.square, 3.0).")
    if any(getattr(x, "owner", None) is not None for x in nest.flatten([args, kwargs])):
        raise TypeError("viz.backprop needs values. For a graph's tensor, use viz.graph.")
    positional = by_parameter(fn, args)
    if twice := positional.keys() & kwargs.keys():
        raise TypeError(f"The argument {min(twice)!r} is given both by position and by name.")

    def replay(given: dict[str, Any], leaves: list[Leaf]) -> Replay:
        by_name = {name: given[name] for name in kwargs}
        return Replay(lambda: fn(*[given[name] for name in positional], **by_name), leaves)

    with context.override(tapes=(), graph=None):
        return BackpropView(call_with_tensors(replay, positional | kwargs))


class BackpropView(View):
    """It keeps texts only, so that the tensors of the replay can be freed."""

    def __init__(self, replay: Replay) -> None:
        self._frames, self._seed_frame = replay.frames, replay.seed_frame
        self._nodes, self._broken = replay.wiring.nodes, replay.broken
        self._values = [list(map(replay.brief, made)) for made in replay.wiring.tensors]
        self._longest: dict[tuple[str, Any], str] = {}
        # A click on a node goes to its backward step, or else to its forward one.
        self._frame_of = {
            frame.node: i for i, frame in enumerate(self._frames) if frame.edge in (None, 0)
        }
        for frame in self._frames:
            for place, total in frame.totals.items():
                self._longest[place] = max(self._longest.get(place, ""), total.text, key=len)
        self._panel_height = notes.tallest(map(self._note, range(len(self._frames))))
        super().__init__(step=len(self._frames) - 1)

    def _controls(self) -> list[Control]:
        return [Slider("step", self._state["step"], 0, len(self._frames) - 1, steps=True)]

    def _draw(self) -> Drawing:
        step = self._state["step"]
        frame, is_last = self._frames[step], step == len(self._frames) - 1
        totals = {
            place: text for past in self._frames[: step + 1] for place, text in past.totals.items()
        }
        to_come = {later.node for later in self._frames[step + 1 : self._seed_frame]}
        nodes = [self._node(node, totals, node.key in to_come, is_last) for node in self._nodes]
        if frame.node:
            active = nodes[int(frame.node)]
            active.pinned = True
            for i, edge in enumerate(active.inputs):
                if frame.edge is None:
                    active.inputs[i] = edge._replace(color=svg.FORWARD)
                elif frame.edge == i:
                    active.inputs[i] = edge._replace(color=svg.BACKWARD, backward=True)
        shown, left_out = folding.window(nodes, self._focus(step), lambda node: node.click)
        note = self._note(step)
        legend = [("value", svg.FORWARD), (" flows down.  ", None), ("∇ gradient", svg.BACKWARD)]
        boxes = [notes.panel(note, self._panel_height), diagrams.draw(shown)]
        boxes.append(svg.spans([*legend, (" flows up.", None)], 11))
        boxes += [svg.paragraph(left_out, size=11, faint=True)] * bool(left_out)
        summary = lettering.shorten("; ".join(x.text for x in note.lines).replace("\n", " "), 400)
        title = "Backpropagation" if is_last else frame.title
        return Drawing(svg.column(boxes, 12), f"{title}. {summary}")

    def _note(self, step: int) -> Note:
        frame, color = self._frames[step], svg.FORWARD if step < self._seed_frame else svg.BACKWARD
        return Note(frame.title, notes.at_most(12, frame.lines), color)

    def _focus(self, step: int) -> str:
        """The node that must be in sight. The backward pass starts at the result."""
        if step == self._seed_frame:
            return next(iter(self._frames[step].totals), (self._nodes[-1].key,))[0]
        return self._frames[step].node or (min(self._broken, key=int, default="") if step else "")

    def _node(self, node: Node, totals: dict[Any, Phrase], is_to_come: bool, is_last: bool) -> Node:
        outputs = []
        for i, value in enumerate(self._values[int(node.key)]):
            lines, place = [Line(value.text, svg.FORWARD, is_to_come, tip=value.tip)], (node.key, i)
            if place in self._longest:
                total, room = notes.say("∇ ", totals.get(place, "")), f"∇ {self._longest[place]}"
                lines.append(Line(total.text, svg.BACKWARD, place not in totals, room, total.tip))
            outputs.append(lines)
        return dataclasses.replace(
            node,
            inputs=list(node.inputs),
            outputs=outputs,
            broken=is_last and node.key in self._broken,
            click=("step", self._frame_of.get(node.key, 0)),
        )
