"""Reading what is typed into a control. It is parsed, and never run."""

from __future__ import annotations

import re
import unicodedata
from typing import Any

import numpy as np

from minitensor.ops.indexing.subscripts import is_mask, parse_key

MAX_LENGTH = 300
_INTEGER = r"[+-]?\d{1,18}"


def _items(typed: str) -> list[str]:
    """The parts between the commas. `t[...]`, `[...]` or `(...)` may stand around them."""
    if len(typed) > MAX_LENGTH:
        raise ValueError(f"That is too long: the limit is {MAX_LENGTH} characters.")
    # A Chinese keyboard types wide commas and colons, and a word processor a long minus.
    plain = unicodedata.normalize("NFKC", typed).replace("\N{MINUS SIGN}", "-").strip()
    inner = re.fullmatch(r"\w*\[(.*)\]|\((.*)\)", plain)
    items = [item.strip() for item in (inner[inner.lastindex or 0] if inner else plain).split(",")]
    return items if items[-1] else items[:-1]


def integers(typed: str) -> tuple[int, ...]:
    """A shape or a position, such as `2, -1`."""
    numbers = [number for item in _items(typed) for number in item.split() or [""]]
    if not all(re.fullmatch(_INTEGER, number) for number in numbers):
        raise ValueError(f"Cannot read {typed!r}. Type whole numbers with commas between: 2, 3")
    return tuple(map(int, numbers))


def key(typed: str) -> tuple[Any, ...]:
    """What may stand in square brackets, such as `1, ::2, ...`."""
    return tuple(map(_key_item, _items(typed)))


def _key_item(item: str) -> Any:
    if item == "...":
        return ...
    if re.fullmatch(r"None|(\w+\.)?newaxis", item):
        return None
    parts = [part.strip() for part in item.split(":")]
    if item and len(parts) <= 3 and all(re.fullmatch(f"{_INTEGER}|None|", p) for p in parts):
        numbers = [None if part in ("", "None") else int(part) for part in parts]
        return numbers[0] if len(parts) == 1 else slice(*numbers)
    raise ValueError(
        f"Cannot read {item!r}. Between the commas, type a whole number, a slice such as 1:3 or "
        "::-1, three dots, or mt.newaxis."
    )


def write_key(items: tuple[Any, ...]) -> str:
    """Undo `key`."""
    return ", ".join(map(_write_item, items))


def _write_item(item: Any) -> str:
    if isinstance(item, slice):
        parts = [item.start, item.stop] + [item.step] * (item.step is not None)
        return ":".join("" if part is None else _write_item(part) for part in parts)
    if item is None or item is ...:
        return "mt.newaxis" if item is None else "..."
    if is_mask(item) or np.ndim(item):
        raise TypeError(
            "This picture takes whole numbers, slices, ... and mt.newaxis. For a mask or a list "
            "of positions, use viz.flow(mt.boolean_mask, t, mask) or viz.flow(mt.gather, t, list)."
        )
    parse_key(item)  # raises the op's own errors
    return str(int(item))
