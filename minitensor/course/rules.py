"""Does an answer keep to the exercise's rules: no forbidden name, and no loop over the elements?

A loop over the elements is told from any other by how often it repeats. A loop over a few fixed
things repeats equally often for every input. One over the axes follows the rank.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

from minitensor.core import nest
from minitensor.course.comparing import Outcome, has_elements
from minitensor.course.reading import Reading
from minitensor.course.words import say
from minitensor.explain.callers import Line
from minitensor.viz.drawing.table import Table

_A_FEW = 30  # a cell has 26 neighbours in three dimensions
# These repeat a function that need not be the learner's, and then nothing is seen to repeat.
_IMPLICIT_LOOPS = {"map_fn", "while_loop", "vectorize", "frompyfunc", "apply_along_axis"}


def find_forbidden(
    answer: Any, without: Sequence[str], cases: Sequence[Any], outcomes: Sequence[Outcome]
) -> tuple[str, Line | None] | None:
    """What the answer uses and may not, in words, and where. The outcomes are its right ones."""
    for name, line in Reading(answer).borrowed() if without else ():
        if name in without and name != "loops":
            return f"`{name}`", line
        if name in _IMPLICIT_LOOPS and "loops" in without:
            return say("a loop"), line
    if "loops" in without and (line := _loop_over_elements(cases, outcomes)):
        return say("a loop"), line
    return None


def _loop_over_elements(cases: Sequence[Any], outcomes: Sequence[Outcome]) -> Line | None:
    allowed = _allowed_counts(cases, [outcome.value for outcome in outcomes])
    loops = {place: line for outcome in outcomes for place, line in outcome.loops.items()}
    for place, line in sorted(loops.items(), key=lambda loop: loop[1]):
        counts = [outcome.repeats.get(place, 0) for outcome in outcomes]
        if not any(_follows(counts, other) for other in allowed):
            return line
    return None


def _follows(counts: list[int], others: list[int]) -> bool:
    """Whether each count is the same small multiple of the other, give or take a first round."""
    pairs = [(count, other) for count, other in zip(counts, others, strict=True) if count]
    if not all(other for _, other in pairs):
        return False
    multiples = [{(count + extra) / other for count, other in pairs} for extra in (-1, 0, 1)]
    return any(len(found) == 1 and max(found) <= _A_FEW for found in multiples)


def _allowed_counts(cases: Sequence[Any], results: Sequence[Any]) -> list[list[int]]:
    """The numbers that a loop may follow, each with its value in every case."""
    found: list[dict[Hashable, int]] = [{"fixed": 1} for _ in cases]
    for position in range(max(map(len, cases))):
        arguments = [case[position] if position < len(case) else None for case in cases]
        # A whole number may be the width of a window. But it may also be the number of rows wanted.
        is_length = all(map(_is_a_length, arguments, results))
        for numbers, x in zip(found, arguments, strict=True):
            if isinstance(x, list | tuple) and x and all(map(has_elements, x)):
                numbers[position, "tensors"], x = len(x), x[0]
            if has_elements(x):
                numbers[position, "axes"] = Table.of(x).rank
            elif isinstance(x, int) and not is_length:
                numbers[position, "offsets"], numbers[position, "pairs of offsets"] = x, x * x
    return [[numbers.get(key, 0) for numbers in found] for key in set().union(*found)]


def _is_a_length(argument: Any, result: Any) -> bool:
    tensors = filter(has_elements, nest.flatten(result, whole=True))
    return isinstance(argument, int) and any(argument in Table.of(x).shape for x in tensors)
