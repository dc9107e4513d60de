"""Complex numbers, and their parts.

The gradient for `x + iy` is the gradient for `x`, plus `i` times the gradient for `y`. On its way
back through the rules it is the conjugate of that, so the usual derivative of `exp` or `*` serves.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from minitensor.core import Array, Spec, Tensor, TensorLike, apply, dtypes
from minitensor.ops.composite import composite
from minitensor.ops.conversion import as_tensor, convert_like
from minitensor.ops.elementwise import casting, logic, trigonometry
from minitensor.ops.elementwise.base import Binary, Unary
from minitensor.ops.overloads import elementwise


class Complex(Binary):
    accepts = frozenset({dtypes.float32, dtypes.float64})

    def forward(self, x: Array, y: Array) -> Array:
        # In `x + 1j * y`, an infinite y would make the real part NaN.
        shape = np.broadcast_shapes(x.shape, y.shape)
        joined = np.empty(shape, np.result_type(x.dtype, np.complex64), like=x)
        joined.real, joined.imag = x, y
        return joined

    def infer(self, x: Spec, y: Spec) -> Spec:
        parts = super().infer(x, y)
        is_single = parts.dtype is dtypes.float32
        return Spec(parts.shape, dtypes.complex64 if is_single else dtypes.complex128)

    def backward_x(self, upstream: Tensor, out: Tensor, x: Tensor, y: Tensor) -> Tensor:
        return real(upstream)

    def backward_y(self, upstream: Tensor, out: Tensor, x: Tensor, y: Tensor) -> Tensor:
        return -imag(upstream)


def complex(real: TensorLike, imag: TensorLike, name: str | None = None) -> Tensor:
    """Make complex numbers from their two parts.

    >>> print(mt.complex([1.0, 2.0], 3.0))
    mt.Tensor([1.+3.j 2.+3.j], shape=(2,), dtype=complex64)
    """
    return apply(Complex(), real, imag, name=name)


@elementwise
def real(input: TensorLike, name: str | None = None) -> Tensor:
    """Take the real part.

    >>> print(mt.math.real([1 + 2j]))
    mt.Tensor([1.], shape=(1,), dtype=float64)
    """
    x = as_tensor(input)
    return casting.cast(x, x.dtype.real_dtype, name or "Real")


class Imag(Unary):
    accepts = dtypes.NUMBER

    def forward(self, x: Array) -> Any:
        return np.imag(x).copy()

    def infer(self, x: Spec) -> Spec:
        return Spec(x.shape, self.check_dtypes(x).real_dtype)

    def backward(self, upstream: Tensor, out: Tensor, x: Tensor) -> Tensor | None:
        return complex(0, -upstream) if x.dtype.is_complex else None


def imag(input: TensorLike, name: str | None = None) -> Tensor:
    """Take the imaginary part, which is 0 for real numbers.

    >>> print(mt.math.imag([1 + 2j]))
    mt.Tensor([2.], shape=(1,), dtype=float64)
    """
    return apply(Imag(), input, name=name)


@elementwise
@composite("Angle")
def angle(input: TensorLike, name: str | None = None) -> Tensor:
    """Find the angle in the complex plane, from -π to π.

    >>> print(mt.math.angle([1j, -1]) / np.pi)
    mt.Tensor([0.5 1. ], shape=(2,), dtype=float64)
    """
    x = as_tensor(input)
    if x.dtype.is_complex:
        return trigonometry.atan2(imag(x), real(x), name)
    return logic.where(x < 0, convert_like(math.pi, x.dtype), 0, name)
