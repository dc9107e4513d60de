"""The eager mode as a program gets it: with each extra only while that is in use.

Placement and the check for NaN each cost time on every op. So each is a wrapper around the mode,
which is put on when some thread has a reason to want it, and taken off when none has.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import ClassVar

from minitensor.core import Op, Spec
from minitensor.core.context import Context, context
from minitensor.core.dispatch import Eager
from minitensor.core.locks import new_lock

_lock = new_lock()
_reasons: dict[type[Wrapper], set[Hashable]] = {}


class Wrapper(Eager):
    """Does more than the mode inside it. All threads share it, so it asks `context` what to do."""

    depth: ClassVar[int]  # the lowest is innermost

    def __init__(self, inner: Eager) -> None:
        self.inner = inner

    @classmethod
    def is_on(cls) -> bool:
        return bool(_reasons.get(cls))

    @classmethod
    def switch(cls, reason: Hashable, is_on: bool) -> None:
        """Add a reason to have this wrapper, or take one away."""
        with _lock:
            was_on, reasons = cls.is_on(), _reasons.setdefault(cls, set())
            (reasons.add if is_on else reasons.discard)(reason)
            if cls.is_on() != was_on:
                _assemble()

    @classmethod
    @contextmanager
    def switched_on(cls) -> Iterator[None]:
        """Have it for one block."""
        reason = object()
        try:
            cls.switch(reason, True)
            yield
        finally:
            cls.switch(reason, False)


def _assemble() -> None:
    mode = Eager()
    for wrapper in sorted(_reasons, key=lambda wrapper: wrapper.depth):
        mode = wrapper(mode) if wrapper.is_on() else mode
    Context.mode = Context.eager = mode


def execute(op: Op, inputs: Sequence[Spec]) -> list[Spec]:
    """Compute an op with no tensors around its values, and no tape, as a graph's run does."""
    return list(map(Spec.of, context.eager.compute(op, inputs)))
