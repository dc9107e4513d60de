"""What a model prints: its summary, and its progress."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np


def as_numbers(logs: Any) -> dict[str, Any]:
    """What a step returned, as floats. A result of several numbers is a NumPy array."""
    if not isinstance(logs, Mapping):
        raise TypeError(f'A step returns a dictionary, such as {{"loss": loss}}, not {logs!r}.')
    numbers: dict[str, Any] = {}
    for name, value in logs.items():
        if isinstance(value, Mapping):
            numbers |= as_numbers(value)
        else:
            array = np.asarray(value)
            numbers[name] = float(array.item()) if array.size == 1 else array
    return numbers


def describe(logs: Mapping[str, Any]) -> str:
    """Such as "loss: 0.2500 - accuracy: 0.9100"."""
    parts = {name: float(np.mean(value)) for name, value in as_numbers(logs).items()}
    return " - ".join(
        f"{k}: {x:.4f}" if x == 0 or abs(x) > 1e-3 else f"{k}: {x:.4e}" for k, x in parts.items()
    )


class Progress:
    """`verbose` 1 or "auto" gives a bar and a last line, 2 only the line, and 0 nothing.

    With a `total` of 0, for unknown, the bar is only a count.
    """

    def __init__(self, verbose: Any, title: str, total: int) -> None:
        if verbose not in ("auto", 0, 1, 2):
            raise ValueError(f'verbose is "auto", 0, 1 or 2, not {verbose!r}.')
        self._verbose, self._title, self._bar = verbose, title, None
        if verbose in ("auto", 1):
            # Text, since a widget would be an error in a saved notebook. There, stderr is red.
            from tqdm import tqdm

            if sys.platform == "emscripten":
                tqdm.monitor_interval = 0  # or it warns that it cannot start its thread
            in_notebook = type(sys.stdout).__module__.startswith(("ipykernel", "pyodide_kernel"))
            file = sys.stdout if in_notebook else sys.stderr
            self._bar = tqdm(total=total or None, desc=title, unit="batch", leave=False, file=file)

    def advance(self, logs: Mapping[str, Any]) -> None:
        if self._bar is not None:
            self._bar.set_postfix_str(describe(logs), refresh=False)
            self._bar.update()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def report(self, logs: Mapping[str, Any]) -> None:
        if self._verbose:
            print(f"{self._title} - {describe(logs)}")
