"""A mode of your own: another meaning for every op, within one `with` block."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

from minitensor.core.context import context
from minitensor.core.op import GradientScope, Op
from minitensor.core.tensor import EagerTensor, Tensor


class Mode:
    """In its `with` block, each op that would be computed at once goes to its `run`.

    >>> class Naming(mt.extend.Mode):
    ...     def run(self, op, inputs, name):
    ...         print(op.type)
    ...         return super().run(op, inputs, name)
    >>> with Naming():
    ...     y = mt.exp(1.0) * 2
    Exp
    Mul
    """

    _block: Any = None

    def run(self, op: Op, inputs: Sequence[Tensor], name: str | None) -> Sequence[Tensor]:
        """Give the op's outputs. This one asks the mode around the block, as ops in here do."""
        outputs: Sequence[Tensor] = context.mode._run(op, inputs, name)
        return outputs

    def _run(self, op: Op, inputs: Sequence[Tensor], name: str | None) -> Sequence[Tensor]:
        # The tapes will be told of this op, so they must not see the ops that stand in for it.
        with context.override(mode=self._outer or context.eager, tapes=()):
            outputs = self.run(op, inputs, name)
        if not (isinstance(outputs, list | tuple) and all(isinstance(x, Tensor) for x in outputs)):
            raise TypeError(f"{type(self).__name__}.run must return a list of tensors.")
        # A tape tells tensors apart by identity, so an input that is handed back needs a new one.
        return [EagerTensor(x._array) for x in outputs]

    def _gradient_scope(self, op: Op) -> GradientScope:
        gradient_scope: GradientScope = (self._outer or context.eager)._gradient_scope(op)
        return gradient_scope

    def __enter__(self) -> Self:
        if self._block is not None:
            raise ValueError("This mode is already in use. To nest modes, make a second one.")
        self._outer = None if context.mode is context.eager else context.mode
        self._block = context.override(mode=self)
        self._block.__enter__()
        return self

    def __exit__(self, *exception: object) -> None:
        block, self._block = self._block, None
        block.__exit__(None, None, None)
