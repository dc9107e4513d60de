"""Where things went that released lessons, or the released manual, refer to by their place.

A learner's copy of a lesson does not change when the library does. This file is imported only when
such a name is asked for.
"""

from __future__ import annotations

import importlib
from types import SimpleNamespace
from typing import Any

MODULES = {
    "core.absent": "explain.absent",
    "core.arrays": "ops.arrays",
    "core.memory": "runtime.memory",
    "core.placement": "runtime.placement",
    "core.tables": "ops.dataframes",
    "ops.activations": "ops.nn.activations",
    "ops.arithmetic": "ops.elementwise.arithmetic",
    "ops.contractions": "ops.linalg.contractions",
    "ops.convolution": "ops.nn.convolution",
    "ops.scattering": "ops.indexing.scattering",
    "ops.softmax": "ops.nn.softmax",
    "ops.sorting": "ops.indexing.sorting",
    "ops.trigonometry": "ops.elementwise.trigonometry",
    "ops.variable": "autodiff.variable",
}
# Modules that became folders, and the file in each that has what they had.
FOLDERS = {
    "graph.tracing": "tracer",
    "ops.elementwise": "base",
    "ops.indexing": "subscripts",
    "ops.reductions": "reducing",
    "ops.shapes": "reshaping",
    "ops.strings": "bytewise",
}


def find(package: str, name: str) -> Any:
    """What `package.name` stands for now."""
    place = package.removeprefix("minitensor.")
    if f"{place}.{name}" in MODULES:
        return _module(MODULES[f"{place}.{name}"])
    if place in FOLDERS and hasattr(module := _module(f"{place}.{FOLDERS[place]}"), name):
        return getattr(module, name)
    if (place, name) == ("core", "storage"):  # shown for how live tensors are found
        return SimpleNamespace(Stored=SimpleNamespace(_register=_module("runtime.storage").alive))
    raise AttributeError(f"module {package!r} has no attribute {name!r}")


def _module(name: str) -> Any:
    return importlib.import_module(f"minitensor.{name}")
