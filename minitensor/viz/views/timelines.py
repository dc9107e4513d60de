"""When each node of a run ran, with a lane for each thread."""

from __future__ import annotations

import itertools

from minitensor.graph.sessions.run_options import RunMetadata, TimelineEvent
from minitensor.viz.drawing import lettering, notes, svg
from minitensor.viz.drawing.notes import Phrase, say
from minitensor.viz.view import Control, Drawing, Slider, View

MAX_BARS, LANE, SPAN = 400, 30, svg.WIDTH - 80


def timeline(run_metadata: RunMetadata) -> View:
    """Show which ops of a run went side by side. Pass the RunMetadata to `Session.run` first.

    >>> v1, metadata = mt.compat.v1, mt.compat.v1.RunMetadata()
    >>> with v1.Session(graph=mt.Graph()) as session:
    ...     _ = session.run(-mt.constant(1), run_metadata=metadata)
    >>> mt.viz.timeline(metadata)
    <picture: 1 op ran on 1 thread, at most 1 at a time.>
    """
    if not isinstance(run_metadata, RunMetadata) or not run_metadata.timeline:
        raise ValueError(
            "There is no timeline yet. Make metadata = v1.RunMetadata(), and call "
            "session.run(fetches, run_metadata=metadata)."
        )
    return TimelineView(sorted(run_metadata.timeline, key=lambda event: event.start))


class TimelineView(View):
    def __init__(self, events: list[TimelineEvent]) -> None:
        self._events = events
        self._longest = sorted(range(len(events)), key=lambda i: events[i].start - events[i].end)
        super().__init__(op=self._longest[0])

    def _controls(self) -> list[Control]:
        return [Slider("op", self._state["op"], 0, len(self._events) - 1, steps=True)]

    def _draw(self) -> Drawing:
        events, chosen = self._events, self._state["op"]
        total = max(event.end for event in events) or 1e-9
        threads = 1 + max(event.thread for event in events)
        shown = sorted({chosen, *self._longest[:MAX_BARS]})
        bars = "".join(_bar(events[i], i, i == chosen, SPAN / total) for i in shown)
        names = [svg.fit(svg.text(f"thread {i}", size=12), 62, LANE, 0) for i in range(threads)]
        lanes = [svg.Box(SPAN, LANE, svg.rect(SPAN, LANE, svg.GREY, 0.07))] * threads
        chart = svg.column(lanes, 4)
        end = svg.fit(notes.paragraph(_time(total), size=11, faint=True), SPAN - 20, 16, 1)
        scale = svg.row([svg.fit(svg.text("0", size=11, faint=True), 20, 16, 0), end], 0)
        chart = svg.column([chart._replace(markup=chart.markup + bars), scale], 2)
        moments = sorted([(e.start, 1) for e in events] + [(e.end, -1) for e in events])
        most = max(1, *itertools.accumulate(change for _, change in moments))
        description = (
            f"{lettering.count(len(events), 'op')} ran on {lettering.count(threads, 'thread')}, "
            f"at most {most} at a time."
        )
        left_out = f" Only the {MAX_BARS} longest are drawn." * (len(events) > MAX_BARS)
        heading = svg.paragraph(description + left_out, bold=True)
        chart = svg.row([svg.column(names, 4), chart])
        details = notes.paragraph(self._explain(events[chosen]))
        return Drawing(svg.column([heading, chart, details]), description)

    def _explain(self, event: TimelineEvent) -> Phrase:
        beside = [
            lettering.shorten(other.name, 40)
            for other in self._events
            if other is not event and other.start < event.end and event.start < other.end
        ]
        name, took = lettering.shorten(event.name, 80), _time(event.end - event.start)
        company = f"beside {lettering.listed(beside, 5)}" if beside else "alone"
        return say(f"{name} ({event.type}) took ", took, f". It ran {company}.")


def _time(seconds: float) -> Phrase:
    """The clock counts nanoseconds, so six decimals hold all that it measured."""
    short, full = f"{seconds * 1000:,.2f}", f"{seconds * 1000:,.6f}"
    if full == f"{short}0000":
        return say(f"{short} ms")
    return Phrase(f"{lettering.ROUNDED}{short} ms", f"{full} ms")


def _bar(event: TimelineEvent, number: int, is_chosen: bool, scale: float) -> str:
    width = max((event.end - event.start) * scale, 1.5)
    markup = svg.rect(width, LANE, svg.FORWARD, 0.25, stroke=svg.FORWARD)
    markup += svg.pin(width, LANE) if is_chosen else ""
    if (room := int(width - 6) // 7) > 3:
        label = svg.code(lettering.shorten(event.name, room), size=11)
        markup += svg.fit(label, width, LANE).markup
    tip = lettering.shorten(event.name, 80)
    bar = svg.live(svg.Box(width, LANE, markup), str(number), click=("op", number), tip=tip)
    return svg.at(bar, event.start * scale, event.thread * (LANE + 4))
