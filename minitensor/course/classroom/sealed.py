"""An exercise in a student's copy. It knows what the solution gave, and not how."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from minitensor.course.checking import Cases, Exercise
from minitensor.course.classroom import results
from minitensor.course.comparing import Outcome


class _Sealed(Exercise):
    """Its `_solution` is an empty function, which only names the exercise and its inputs."""

    _results: str
    _messages: Sequence[tuple[str, str]]

    def _expected(self) -> list[Outcome]:
        return list(results.loads(self._results))

    def _known_mistakes(self, seconds: float) -> Iterator[tuple[str, list[Outcome]]]:
        return ((message, results.loads(kept)) for message, kept in self._messages)

    def _source(self) -> str:
        return ""


def sealed(
    cases: Cases,
    *,
    count: int,
    expected: str,
    mistakes: Sequence[tuple[str, str]],
    hints: Sequence[str],
    observe: Callable[..., Any] | None = None,
    without: Sequence[str] = (),
    tolerance: float = 1e-4,
) -> Callable[[Any], Exercise]:
    """What `minitensor assign` writes for `exercise`. It checks the first `count` cases."""

    def seal(empty: Any) -> Exercise:
        made = _Sealed(empty, lambda: cases()[:count], hints, observe, without, tolerance, None)
        made._results, made._messages = expected, mistakes
        return made

    return seal
