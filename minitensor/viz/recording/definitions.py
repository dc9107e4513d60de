"""Finding a function or a class of the library by its name alone, in whichever file it is."""

from __future__ import annotations

import functools
import importlib
import re
from pathlib import Path
from typing import Any

_ROOT = Path(__file__).parents[2]
_FIRST = ["core", "ops", "autodiff", "runtime", "explain", "graph", "compiler", "kernels"]


def find_definition(name: str) -> Any:
    """Such as "Mul" or "Scatter.forward". A folder or a file can lead, as in "kernels/exp".

    If several have the name, it is the one nearest to the core.
    """
    place, _, dotted = name.rpartition("/")
    first, *members = dotted.split(".")
    definition = re.compile(rf"^(async def|def|class) {re.escape(first)}\b", re.MULTILINE)
    for parts in _modules():
        text = _ROOT.joinpath(*parts).with_suffix(".py").read_text("utf-8")
        if f"/{place}/" in f"//{'/'.join(parts)}/" and first and definition.search(text):
            module = importlib.import_module(".".join(["minitensor", *parts]))
            return functools.reduce(getattr, [first, *members], module)
    raise ValueError(
        f"minitensor has no function or class {name!r}. For your own, omit the quotes."
    )


def _modules() -> list[tuple[str, ...]]:
    found = [path.relative_to(_ROOT).with_suffix("").parts for path in _ROOT.rglob("*.py")]
    found = [parts for parts in found if "lessons" not in parts]
    return sorted(found, key=lambda parts: ([*_FIRST, parts[0]].index(parts[0]), parts))
