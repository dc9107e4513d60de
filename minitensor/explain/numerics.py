"""Catching the first NaN or infinity, at the op that makes it."""

from __future__ import annotations

from collections.abc import Sequence

from minitensor.core import Array, Op, Spec
from minitensor.core.context import Context, context
from minitensor.core.errors import NumericsError
from minitensor.core.op import GradientScope
from minitensor.explain.callers import current_line
from minitensor.ops.checks import describe_non_finite
from minitensor.runtime.eager import Wrapper
from minitensor.runtime.origins import Origin

_SAFE_INPUT = (
    "Make the input safe, not the output: mt.where does not help afterwards, because both of its "
    "branches are differentiated, and 0 * inf is NaN."
)
_ADVICE = {
    "Sqrt": "The square root has no value below 0, and an infinite slope at 0. For a length, use "
    "mt.norm or a plain sum of squares, or add a small number first.",
    "Log": "The logarithm is finite only above 0. For a loss, use a cross-entropy that takes "
    f"logits. {_SAFE_INPUT}",
    "Pow": f"A power may have overflowed, or have a base that is 0 or negative. {_SAFE_INPUT}",
    "RealDiv": "For a divisor that may be 0, use mt.math.divide_no_nan.",
    "Exp": "exp overflows easily. mt.sigmoid, mt.nn.softmax and mt.reduce_logsumexp avoid that.",
}


def enable_check_numerics() -> None:
    """From now on, raise an error at the first op that gives a NaN or an infinity.

    The error names the op and its line. In a gradient, it names the op that is being
    differentiated, and the line of its forward pass.

    >>> mt.debugging.enable_check_numerics()
    >>> try:
    ...     mt.math.log(0.0)
    ... except mt.errors.InvalidArgumentError as error:
    ...     print(str(error).split(",")[0])
    Log gave infinity in 1 of 1 elements
    >>> mt.debugging.disable_check_numerics()
    """
    Context.check_numerics = True
    Checking.switch("enabled", True)


def disable_check_numerics() -> None:
    """Undo `enable_check_numerics`."""
    Context.check_numerics = False
    Checking.switch("enabled", False)


class Checking(Wrapper):
    """Looks at the outputs of every op."""

    depth = 3

    def _gradient_scope(self, op: Op) -> GradientScope:
        return Origin(op.type, context.device, current_line())

    def compute(self, op: Op, inputs: Sequence[Spec]) -> list[Array]:
        outputs = self.inner.compute(op, inputs)
        if context.check_numerics:
            check_outputs(op, inputs, list(map(Spec.of, outputs)))
        return outputs


def check_outputs(op: Op, inputs: Sequence[Spec], outputs: Sequence[Spec]) -> None:
    """Raise an error if an op has given a NaN or an infinity."""
    problem = next(filter(None, map(describe_non_finite, outputs)), None)
    if problem is None or not inputs:  # a constant may hold them on purpose
        return
    line = current_line()
    culprit = f"The gradient of {line.gradient_of}" if line.gradient_of else op.type
    message = f"{culprit} gave {problem}, at {line._replace(gradient_of='')}"
    if inherited := next(filter(None, map(describe_non_finite, inputs)), None):
        raise NumericsError(f"{message}\nIts input had {inherited} already. Check the data.")
    raise NumericsError(f"{message}\n{_ADVICE.get(line.gradient_of or op.type, '')}".rstrip())
