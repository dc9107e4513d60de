"""Inputs that a student's copy does not check, so that an answer cannot be a table of results."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np

from minitensor.autodiff.variable import Variable
from minitensor.core import Array, Operand
from minitensor.course import limits
from minitensor.course.checking import Cases, Exercise
from minitensor.course.comparing import Outcome, difference, has_elements
from minitensor.ops.creation import constant

_FACTOR = 0.875  # exact in binary. It keeps signs, order and ties, and what lies from 0 to 1.


def with_cases(exercise: Exercise, cases: Cases) -> Exercise:
    """The same exercise, on other inputs."""
    other = copy.copy(exercise)
    other._cases = cases
    return other


def further_cases(exercise: Exercise) -> Cases:
    """The author's own, or else those variations of the cases that give a new result."""
    if exercise._further is not None:
        return exercise._further

    def varied() -> list[Any]:
        return [_vary(case) for case in exercise._cases()]

    known = exercise._expected()
    tried = with_cases(exercise, varied)._run_quietly(exercise._solution, limits.SECONDS)
    new = [i for i, outcome in enumerate(tried) if _is_new(outcome, known, exercise._tolerance)]
    return lambda: [case for i, case in enumerate(varied()) if i in new]


def shown_count(exercise: Exercise) -> int:
    """How many cases a student's copy checks. With no further ones, the last is held back."""
    count = len(exercise._cases())
    return count if further_cases(exercise)() else max(count - 1, 1)


def _is_new(outcome: Outcome, known: list[Outcome], tolerance: float) -> bool:
    has_worked = outcome.error is None and not outcome.stopped
    return has_worked and all(difference(other, outcome, tolerance) for other in known)


def _vary(value: Any) -> Any:
    """Shapes, dtypes and settings, such as an axis or a rate, stay as they are."""
    if type(value) in (list, tuple):
        return type(value)(map(_vary, value))
    if isinstance(value, np.ndarray):
        return _vary_array(value)
    if not (isinstance(value, Operand) and has_elements(value)):
        return value
    array = _vary_array(np.asarray(value))
    return Variable(array, value.trainable) if isinstance(value, Variable) else constant(array)


def _vary_array(array: Array) -> Array:
    """Floats shrink. Probabilities, masks and whatever is not a float change places instead."""
    if array.dtype.kind == "f" and not _are_shares(array):
        return np.asarray(array * array.dtype.type(_FACTOR))
    is_sorted = array.ndim == 1 and list(array) == sorted(array)  # the task may promise that
    return array if is_sorted or not array.ndim else np.roll(array, 1, axis=0)


def _are_shares(array: Array) -> bool:
    with np.errstate(all="ignore"):
        return bool(np.isin(array, (0, 1)).all() or np.allclose(np.atleast_1d(array).sum(-1), 1))
