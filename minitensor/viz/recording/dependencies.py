"""Which input elements does each output element come from? Change one at a time, and see.

This needs no knowledge of the function, so it serves any op, any dtype and the learner's own code.
"""

from __future__ import annotations

import contextlib
import io
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minitensor.core import Array
from minitensor.core.context import context
from minitensor.core.floats import quietly
from minitensor.viz.drawing.table import Table
from minitensor.viz.recording.calls import Call

MAX_INPUTS, MAX_OUTPUTS = 400, 4000
WEAK, STRONG = 1, 2


class Probe:
    """`ties[i, o]` is STRONG if nudging input element `i` changes output element `o`.

    It is WEAK if that takes a big change, or if a zero among the inputs hides the tie. Elements are
    numbered in reading order, through all the inputs, and through all the outputs.
    """

    def __init__(self, call: Call) -> None:
        self._call, self.outputs = call.again, call.outputs
        _check_count([*call.inputs.values()], MAX_INPUTS, "inputs")
        _check_count(self.outputs, MAX_OUTPUTS, "results")
        with (
            context.override(tapes=(), graph=None, check_numerics=False),
            warnings.catch_warnings(action="ignore"),
            contextlib.redirect_stdout(io.StringIO()),
        ):
            self.ties = self._find_ties(call.values)

    @quietly
    def _find_ties(self, values: list[Array]) -> Array:
        if _differences(self.outputs, self._call(values)).any():
            raise ValueError("The function gave two results for the same inputs. Is it random?")
        nudged = self._perturb(values, _nudges)
        weak = self._perturb(values, _extremes)
        if any(x.dtype.kind in "iufc" and not x.all() for x in values):
            # A factor of 0 hides its partner. But a 0 may also be a position, as in `gather`. So
            # believe the test without zeros only for an output that keeps the ties it had.
            unhidden = self._perturb([_without_zeros(x) for x in values], _nudges)
            weak |= unhidden & (unhidden >= nudged).all(axis=0)
        return np.where(nudged, STRONG, weak * WEAK)

    def _perturb(self, values: list[Array], changes: Callable[[Any, Array], list[Any]]) -> Array:
        ties = np.zeros((sum(x.size for x in values), _size(self.outputs)), bool)
        before = self._try(values)
        if before is None or _shapes(before) != _shapes(self.outputs):
            return ties
        spots = [(which, i) for which, x in enumerate(values) for i in np.ndindex(x.shape)]
        for row, (which, index) in enumerate(spots):
            for other in changes(values[which][index], values[which]):
                changed = values[which].copy()
                changed[index] = other
                after = self._try([*values[:which], changed, *values[which + 1 :]])
                ties[row] |= False if after is None else _differences(before, after)
        return ties

    def _try(self, values: list[Array]) -> list[Table] | None:
        try:
            return self._call(values)
        except Exception:  # the changed value is not allowed, as a position past the end is not
            return None


def _size(tables: Sequence[Table]) -> int:
    return sum(table.values.size for table in tables)


def _check_count(tables: Sequence[Table], limit: int, what: str) -> None:
    if _size(tables) > limit:
        raise ValueError(
            f"viz.flow tests each element, so the {what} may have {limit:,} in all, and these have "
            f"{_size(tables):,}. Try the function on a small slice."
        )


def _nudges(value: Any, array: Array) -> list[Any]:
    if array.dtype.kind == "O":
        return [value + b"1", b"2" + value]
    if array.dtype.kind == "b":
        return [not value]
    if array.dtype.kind in "iu":
        return _clipped([int(value) + 1, int(value) - 1], array)
    step = (abs(value) / 128 or 1 / 128) * (1 + 1j if array.dtype.kind == "c" else 1)
    return [value + step, value - step] if np.isfinite(value) else [1]


def _extremes(value: Any, array: Array) -> list[Any]:
    """Values beyond all the others, on both sides, and zero."""
    if array.dtype.kind in "Ob":
        return [b""] * (array.dtype.kind == "O")
    far = 2 * int(abs(array[np.isfinite(array)].astype(complex)).max(initial=0)) + 8
    if array.dtype.kind in "iu":
        return _clipped([far, -far, 0], array)
    return [*np.array([far, -far, 0], float)]


def _clipped(numbers: list[int], array: Array) -> list[int]:
    limits = np.iinfo(array.dtype)
    return [min(max(number, limits.min), limits.max) for number in numbers]


def _without_zeros(array: Array) -> Array:
    return np.where(array == 0, array.dtype.type(1), array) if array.dtype.kind in "iufc" else array


def _shapes(tables: list[Table]) -> list[tuple[int, ...]]:
    return [table.values.shape for table in tables]


def _differences(before: list[Table], after: list[Table]) -> Array:
    """For each output element, whether it has changed, or is gone."""
    if len(before) != len(after):
        return np.ones(_size(before), bool)
    return np.concatenate([_changed(old, new) for old, new in zip(before, after, strict=True)])


def _changed(old: Table, new: Table) -> Array:
    same_rows = all(map(np.array_equal, old.splits, new.splits))
    if old.values.shape == new.values.shape and same_rows:
        return np.ravel(_differ(old.values, new.values))
    kept = {index: new[index] for index in new.indices()}
    return np.array([i not in kept or _differ(old[i], kept[i]) for i in old.indices()], bool)


def _differ(old: Any, new: Any) -> Any:
    return (old != new) & ((old == old) | (new == new))  # NaN that stays NaN has not changed
