"""A gradient runs on the device of its forward op, and an error in it points at that op's line."""

from __future__ import annotations

from contextlib import AbstractContextManager
from typing import NamedTuple

from minitensor.core.context import context
from minitensor.explain.callers import Line
from minitensor.runtime.devices import Device


class Origin(NamedTuple):
    """Where an op ran. It serves as the `gradient_scope` of the op's step."""

    op_type: str
    device: Device | None
    line: Line | None = None  # known in a graph, and while numerics are checked

    def __call__(self) -> AbstractContextManager[None]:
        line = self.line._replace(gradient_of=self.op_type) if self.line else context.line
        return context.override(device=self.device, line=line)
