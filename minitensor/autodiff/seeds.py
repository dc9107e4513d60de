"""Gradients that the user supplies: checked, and put in the form that the sweep passes back."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from minitensor.core import Gradients, Operand, Tensor, TensorLike, nest
from minitensor.core.dtypes import COMPLEX, INEXACT
from minitensor.core.errors import DTypeError
from minitensor.core.spec import merge_shapes
from minitensor.ops.conversion import convert_like
from minitensor.ops.elementwise.casting import conj


def flatten_seeds(output_gradients: Any, targets: Sequence[Operand]) -> Gradients:
    """List one seed, or None, for each target."""
    given = [None] * len(targets) if output_gradients is None else nest.flatten(output_gradients)
    if len(given) != len(targets):
        raise ValueError(
            f"There are {len(given)} output gradients for {len(targets)} target(s). A list counts "
            "as several: to give one with many elements, make it a tensor."
        )
    seeds = [
        check_gradient_fits(seed, x, "An output gradient")
        if seed is not None and x.dtype in INEXACT
        else None
        for seed, x in zip(given, targets, strict=True)
    ]
    return conjugates(seeds)


def conjugates(gradients: Gradients) -> Gradients:
    """Go from TensorFlow's complex gradients to the sweep's, or back. See `sweep.gradient_of`."""
    return [conj(x) if x is not None and x.dtype in COMPLEX else x for x in gradients]


def check_gradient_fits(value: TensorLike, x: Operand, what: str) -> Tensor:
    """Convert a gradient for `x` that a user supplied. A wrong shape would broadcast silently."""
    gradient = convert_like(value, x.dtype)
    if gradient.dtype is not x.dtype:
        raise DTypeError(f"{what} is {gradient.dtype.name}, but its tensor is {x.dtype.name}.")
    merge_shapes(x.spec.shape, gradient.spec.shape, f"{what} must have the shape of its tensor")
    return gradient
