"""A second opinion on a gradient: nudge each input a little, and see how the output moves."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minitensor.autodiff.tape import GradientTape
from minitensor.core import Array, Tensor, dtypes, nest
from minitensor.ops.conversion import as_tensor
from minitensor.ops.elementwise.casting import cast
from minitensor.ops.reductions.reducing import reduce_sum

NUDGE = 1e-6


def check_gradients(
    function: Callable[..., Any], inputs: Sequence[Array], order: int = 1, tolerance: float = 1e-5
) -> None:
    """Raise an AssertionError unless the tape agrees with finite differences, up to `order`.

    The inputs must be float64 or complex128, since a nudge would be lost in float32's rounding.

    >>> check_gradients(mt.tanh, [np.array([0.5, -1.0])], order=2)
    """
    for level in range(1, order + 1):
        total = _weighted_total(function, seed=level)
        function = _gradient_of(total)
        for i, gradient in enumerate(function(*map(as_tensor, inputs))):
            np.testing.assert_allclose(
                gradient.numpy(),
                _finite_differences(total, inputs, i),
                rtol=tolerance,
                atol=tolerance,
                equal_nan=False,
                strict=True,
                err_msg=f"The gradient of order {level} is wrong for input {i}.",
            )


def _weighted_total(function: Callable[..., Any], seed: int) -> Callable[..., Tensor]:
    """Boil the outputs down to one number. Uneven weights keep two errors from cancelling."""

    def total(*inputs: Tensor) -> Tensor:
        rng = np.random.default_rng(seed)
        result = as_tensor(0, dtypes.float64)
        for out in nest.flatten(function(*inputs)):
            if out.dtype in dtypes.INEXACT:
                real, imaginary = rng.uniform(0.5, 1.5, (2, *out.shape))
                weights = real + 1j * imaginary if out.dtype.is_complex else real
                result += cast(reduce_sum(out * weights), dtypes.float64)
        return result

    return total


def _gradient_of(total: Callable[..., Tensor]) -> Callable[..., Any]:
    def gradient(*inputs: Tensor) -> Any:
        with GradientTape() as tape:
            tape.watch(inputs)
            result = total(*inputs)
        return tape.gradient(result, inputs, unconnected_gradients="zero")

    return gradient


def _finite_differences(total: Callable[..., Tensor], inputs: Sequence[Array], i: int) -> Array:
    def nudged(index: tuple[int, ...], step: complex) -> float:
        moved = [np.array(x) for x in inputs]
        moved[i][index] += step
        return float(total(*map(as_tensor, moved)))

    gradient = np.zeros_like(inputs[i])
    for index in np.ndindex(gradient.shape):
        for direction in (1, 1j) if np.iscomplexobj(gradient) else (1,):
            rise = nudged(index, NUDGE * direction) - nudged(index, -NUDGE * direction)
            gradient[index] += direction * rise / (2 * NUDGE)
    return gradient
