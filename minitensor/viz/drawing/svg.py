"""Drawing, as pure functions. A `Box` is some SVG and the room that it takes.

Boxes are put in rows and columns to make larger boxes, so nothing can overlap by accident. Ink is
`currentColor` and fills are translucent, so one drawing suits both the light and the dark theme.
"""

from __future__ import annotations

import html
import itertools
import math
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from minitensor.viz.drawing import lettering

INK = "currentColor"
# After Okabe and Ito's palette for colour-blind readers, at a lightness that shows on both themes.
BLUE, ORANGE, GREEN, PURPLE, OCHRE = "#1a80c4", "#cc6208", "#0b8f68", "#b563a4", "#9c7d00"
FORWARD, BACKWARD, ALARM, GREY, GLOW = "#0d8a9c", "#d4498b", "#e0452b", "#808890", "#f5b700"
MARGIN = 10
WIDTH = 590 - 2 * MARGIN  # with its margins, a picture fits beside the sidebar on a small screen
# Without this class, JupyterLab would read text between two dollar signs as mathematics.
NO_MATH = "tex2jax_ignore mathjax_ignore"

_SANS = "Helvetica,Arial,'Liberation Sans',sans-serif"
_MONO = "Menlo,Consolas,'DejaVu Sans Mono','Liberation Mono',monospace"


class Box(NamedTuple):
    width: float
    height: float
    markup: str = ""


def axis_color(axis: int) -> str:
    """An axis has the same colour in every picture."""
    return (BLUE, ORANGE, GREEN, PURPLE, OCHRE)[axis % 5]


def tag(name: str, content: str = "", /, **attributes: Any) -> str:
    """One element. `content` is markup. An attribute is escaped, or left out if it is None."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{_attribute(value)}"'
        for key, value in attributes.items()
        if value is not None
    )
    return f"<{name}{written}>{content}</{name}>" if content else f"<{name}{written}/>"


def _attribute(value: Any) -> str:
    return f"{round(value, 2):g}" if isinstance(value, float) else escape(str(value))


def escape(words: str) -> str:
    """Make any text safe to stand in SVG or HTML."""
    return html.escape(lettering.visible(words))


def preformatted(words: str, **attributes: Any) -> str:
    """HTML for text that keeps its lines."""
    return tag("pre", "\n".join(map(escape, words.split("\n"))), **attributes)


def at(box: Box, x: float, y: float) -> str:
    """The markup of a box, moved."""
    if not box.markup or x == y == 0:
        return box.markup
    return tag("g", box.markup, transform=f"translate({x:.1f} {y:.1f})")


def rect(width: float, height: float, fill: str = "none", tint: float = 0, **more: Any) -> str:
    """A rectangle with soft corners. `tint` is how strong its fill is, from 0 to 1."""
    return tag("rect", width=width, height=height, fill=fill, fill_opacity=tint, **{"rx": 3} | more)


def line(points: Iterable[tuple[float, float]], color: str = GREY, **more: Any) -> str:
    """Straight lines through these points."""
    path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    return tag("polyline", points=path, stroke=color, **{"fill": "none"} | more)


def text(words: str, color: str | None = None, size: int = 13, **style: Any) -> Box:
    """One line of text."""
    return spans([(words, color)], size, **style)


def code(words: str, color: str | None = None, size: int = 13, **style: Any) -> Box:
    """One line of code or numbers."""
    return spans([(words, color)], size, mono=True, **style)


def spans(
    parts: Sequence[tuple[str, str | None]],
    size: int = 13,
    mono: bool = False,
    bold: bool = False,
    faint: bool = False,
) -> Box:
    """One line of text in several colours."""
    words = "".join(part for part, _ in parts)
    content = "".join(
        tag("tspan", escape(part), fill=color) if color else escape(part) for part, color in parts
    )
    style = {
        "font_size": None if size == 13 else size,
        "font_weight": "bold" if bold else None,
        "opacity": 0.72 if faint else None,
        "xml:space": "preserve" if "  " in words or words.startswith(" ") else None,
    }
    # Mono is the root's font, since a picture has many more numbers than sentences.
    markup = tag("text", content, y=size * 1.05, font_family=None if mono else _SANS, **style)
    width = lettering.width(words, mono) * size * _stretch(mono, bold)
    return Box(width, size * 1.45, markup if words else "")


def _stretch(mono: bool | None, bold: bool | None) -> float:
    return 1.08 if bold and not mono else 1


def colored_code(parts: Sequence[tuple[str, str | None]], **style: Any) -> Box:
    """Code in several colours. If it is too long for a line, it goes on below."""
    whole = spans(parts, mono=True, **style)
    if whole.width <= WIDTH or len(parts) == 1:
        return whole
    half = len(parts) // 2
    return column([colored_code(parts[:half], **style), colored_code(parts[half:], **style)], 0)


def paragraph(words: str, width: float = WIDTH, color: str | None = None, **style: Any) -> Box:
    """Text that is broken into lines."""
    ems = width / style.get("size", 13) / _stretch(style.get("mono"), style.get("bold"))
    lines = lettering.break_lines(words, ems, style.get("mono", False))
    return column([text(part, color, **style) for part in lines], gap=0)


def row(boxes: Sequence[Box], gap: float = 8, align: float = 0) -> Box:
    """Side by side. `align` is 0 for level tops, 0.5 for middles and 1 for bottoms."""
    height = max((box.height for box in boxes), default=0)
    lefts = [0.0, *itertools.accumulate(box.width + gap for box in boxes)]
    placed = [at(b, x, (height - b.height) * align) for b, x in zip(boxes, lefts, strict=False)]
    return Box(max(lefts[-1] - gap, 0), height, "".join(placed))


def column(boxes: Sequence[Box], gap: float = 8, align: float = 0) -> Box:
    """One under another. `align` is 0 for the left, 0.5 for the centre and 1 for the right."""
    boxes = [box for box in boxes if box.height]
    width = max((box.width for box in boxes), default=0)
    tops = [0.0, *itertools.accumulate(box.height + gap for box in boxes)]
    placed = [at(b, (width - b.width) * align, y) for b, y in zip(boxes, tops, strict=False)]
    return Box(width, max(tops[-1] - gap, 0), "".join(placed))


def wrap(
    boxes: Sequence[Box], gap: float = 8, width: float = WIDTH, align: float = 0, leading: float = 0
) -> Box:
    """In a row, which goes on below when it is full. `leading` is the least gap between rows."""
    rows: list[list[Box]] = [[]]
    for box in boxes:
        if rows[-1] and math.fsum(other.width + gap for other in rows[-1]) + box.width > width:
            rows.append([])
        rows[-1].append(box)
    return column([row(part, gap, align) for part in rows], max(min(gap, 14), leading))


def fit(box: Box, width: float, height: float, align: float = 0.5) -> Box:
    """Give a box more room, and set it in the middle. `align` moves it left or right."""
    return Box(width, height, at(box, (width - box.width) * align, (height - box.height) / 2))


def framed(box: Box, color: str = GREY, tint: float = 0.05, margin: float = 6, **more: Any) -> Box:
    """A box with a border."""
    width, height = box.width + 2 * margin, box.height + 2 * margin
    border = rect(width, height, color, tint, **{"stroke": color, "rx": 6} | more)
    return Box(width, height, border + at(box, margin, margin))


def live(
    box: Box,
    key: str | None = None,
    links: Iterable[str] = (),
    click: tuple[str, Any] | None = None,
    tip: str = "",
    **more: Any,
) -> Box:
    """Make a box answer to the pointer.

    Pointing at it lights all that share its `key`, all that it `links` to and all that link to it.
    A `click` gives a value to one of the view's controls.
    """
    markup = tag(
        "g",
        (tag("title", escape(tip)) if tip else "") + box.markup,
        data_key=key,
        data_links=" ".join(links) or None,
        data_set=click and f"{click[0]}={click[1]}",
        **more,
    )
    return box._replace(markup=markup)


def tipped(box: Box, tip: str) -> Box:
    """Show these words while the pointer rests on a box: the real value of a rounded one, say."""
    return live(box, tip=tip) if tip else box


def pin(width: float, height: float, dashed: bool = False, rx: float = 3) -> str:
    """The highlight on what was last clicked. It hides while the pointer lights other things."""
    dashes, tint = ("4 3", 0.14) if dashed else (None, 0.42)
    outline = {"stroke": INK, "stroke_width": 1.6, "stroke_dasharray": dashes}
    return rect(width, height, GLOW, tint, rx=rx, class_="pin", **outline)


def document(box: Box, description: str, on_paper: bool) -> str:
    """A whole SVG file. On paper it has a white background; otherwise it takes on the theme's."""
    if re.search(rf">[^<]*{lettering.ROUNDED}-?\d", box.markup):  # in text, and not in a tag
        # A picture on paper may be shown as an image, which does not answer to the pointer.
        advice = "" if on_paper else " Point at it to see its real value."
        legend = text(f"{lettering.ROUNDED} marks a rounded number.{advice}", size=11, faint=True)
        box = column([box, legend], 6)
    width, height = round(box.width + 2 * MARGIN), round(box.height + 2 * MARGIN)
    paper = rect(width, height, "#fff", 1, rx=6) if on_paper else ""
    return tag(
        "svg",
        paper + at(box, MARGIN, MARGIN),
        xmlns="http://www.w3.org/2000/svg",
        width=width,
        height=height,
        viewBox=f"0 0 {width} {height}",
        role="img",
        aria_label=description,
        color="#1f2328" if on_paper else None,
        fill=INK,
        font_family=_MONO,
        font_size=13,
    )
