"""Trigonometric and hyperbolic functions, and their inverses. Angles are in radians."""

from __future__ import annotations

from typing import Any

import numpy as np

from minitensor.core import Array, Tensor, TensorLike, apply, dtypes
from minitensor.ops.elementwise import transcendental
from minitensor.ops.elementwise.base import Binary, Unary


class Sin(Unary):
    def forward(self, x: Array) -> Any:
        return np.sin(x)

    def backward(self, upstream: Tensor, out: Tensor, x: Tensor) -> Tensor:
        return upstream * cos(x)


def sin(x: TensorLike, name: str | None = None) -> Tensor:
    """Compute the sine of angles in radians.

    >>> print(mt.sin([0.0, np.pi / 2]))
    mt.Tensor([0. 1.], shape=(2,), dtype=float32)
    """
    return apply(Sin(), x, name=name)


class Cos(Unary):
    def forward(self, x: Array) -> Any:
        return np.cos(x)

    def backward(self, upstream: Tensor, out: Tensor, x: Tensor) -> Tensor:
        return upstream * -sin(x)


def cos(x: TensorLike, name: str | None = None) -> Tensor:
    """Compute the cosine of angles in radians.

    >>> print(mt.cos([0.0, np.pi]))
    mt.Tensor([ 1. -1.], shape=(2,), dtype=float32)
    """
    return apply(Cos(), x, name=name)


class Tanh(Unary):
    def forward(self, x: Array) -> Any:
        return np.tanh(x)

    def backward(self, upstream: Tensor, out: Tensor, x: Tensor) -> Tensor:
        return upstream * (1 - out * out)


def tanh(x: TensorLike, name: str | None = None) -> Tensor:
    """Compute the hyperbolic tangent, which squeezes every real number between -1 and 1.

    >>> print(mt.tanh([-20.0, 0.0, 20.0]))
    mt.Tensor([-1.  0.  1.], shape=(3,), dtype=float32)
    """
    return apply(Tanh(), x, name=name)


class Tan(Unary):
    def forward(self, x: Array) -> Any:
        return np.tan(x)

    def backward(self, upstream: Tensor, out: Tensor, x: Tensor) -> Tensor:
        return upstream * (1 + out * out)


def tan(x: TensorLike, name: str | None = None) -> Tensor:
    """Compute the tangent.

    >>> print(mt.tan([0.0]))
    mt.Tensor([0.], shape=(1,), dtype=float32)
    """
    return apply(Tan(), x, name=name)


class Sinh(Unary):
    def forward(self, x: Array) -> Any:
        return np.sinh(x)

    def backward(self, upstream: Tensor, out: Tensor, x: Tensor) -> Tensor:
        return upstream * cosh(x)


def sinh(x: TensorLike, name: str | None = None) -> Tensor:
    """Compute the hyperbolic sine.

    >>> print(mt.sinh([0.0, np.inf]))
    mt.Tensor([ 0. inf], shape=(2,), dtype=float32)
    """
    return apply(Sinh(), x, name=name)


class Cosh(Unary):
    def forward(self, x: Array) -> Any:
        return np.cosh(x)

    def backward(self, upstream: Tensor, out: Tensor, x: Tensor) -> Tensor:
        return upstream * sinh(x)


def cosh(x: TensorLike, name: str | None = None) -> Tensor:
    """Compute the hyperbolic cosine.

    >>> print(mt.cosh([0.0, np.inf]))
    mt.Tensor([ 1. inf], shape=(2,), dtype=float32)
    """
    return apply(Cosh(), x, name=name)


class Asin(Unary):
    def forward(self, x: Array) -> Any:
        return np.arcsin(x)

    def backward(self, upstream: Tensor, out: Tensor, x: Tensor) -> Tensor:
        return upstream / transcendental.sqrt(1 - x * x)


def asin(x: TensorLike, name: str | None = None) -> Tensor:
    """Find the angle whose sine is `x`.

    >>> print(mt.asin([0.0, 2.0]))
    mt.Tensor([ 0. nan], shape=(2,), dtype=float32)
    """
    return apply(Asin(), x, name=name)


class Acos(Unary):
    def forward(self, x: Array) -> Any:
        return np.arccos(x)

    def backward(self, upstream: Tensor, out: Tensor, x: Tensor) -> Tensor:
        return -upstream / transcendental.sqrt(1 - x * x)


def acos(x: TensorLike, name: str | None = None) -> Tensor:
    """Find the angle whose cosine is `x`.

    >>> print(mt.acos([1.0, 2.0]))
    mt.Tensor([ 0. nan], shape=(2,), dtype=float32)
    """
    return apply(Acos(), x, name=name)


class Atan(Unary):
    def forward(self, x: Array) -> Any:
        return np.arctan(x)

    def backward(self, upstream: Tensor, out: Tensor, x: Tensor) -> Tensor:
        return upstream / (1 + x * x)


def atan(x: TensorLike, name: str | None = None) -> Tensor:
    """Find the angle whose tangent is `x`.

    >>> print(mt.atan([0.0]))
    mt.Tensor([0.], shape=(1,), dtype=float32)
    """
    return apply(Atan(), x, name=name)


class Asinh(Unary):
    def forward(self, x: Array) -> Any:
        return np.arcsinh(x)

    def backward(self, upstream: Tensor, out: Tensor, x: Tensor) -> Tensor:
        return upstream / cosh(out)


def asinh(x: TensorLike, name: str | None = None) -> Tensor:
    """Undo `sinh`.

    >>> print(mt.asinh([0.0, np.inf]))
    mt.Tensor([ 0. inf], shape=(2,), dtype=float32)
    """
    return apply(Asinh(), x, name=name)


class Acosh(Unary):
    def forward(self, x: Array) -> Any:
        return np.arccosh(x)

    def backward(self, upstream: Tensor, out: Tensor, x: Tensor) -> Tensor:
        return upstream / sinh(out)


def acosh(x: TensorLike, name: str | None = None) -> Tensor:
    """Undo `cosh`.

    >>> print(mt.acosh([1.0, np.inf]))
    mt.Tensor([ 0. inf], shape=(2,), dtype=float32)
    """
    return apply(Acosh(), x, name=name)


class Atanh(Unary):
    def forward(self, x: Array) -> Any:
        return np.arctanh(x)

    def backward(self, upstream: Tensor, out: Tensor, x: Tensor) -> Tensor:
        return upstream / (1 - x * x)


def atanh(x: TensorLike, name: str | None = None) -> Tensor:
    """Undo `tanh`.

    >>> print(mt.atanh([0.0, 1.0]))
    mt.Tensor([ 0. inf], shape=(2,), dtype=float32)
    """
    return apply(Atanh(), x, name=name)


class Atan2(Binary):
    accepts = dtypes.FLOAT
    input_names = ("height", "width")

    def forward(self, y: Array, x: Array) -> Any:
        return np.arctan2(y, x)

    def backward_height(self, upstream: Tensor, out: Tensor, y: Tensor, x: Tensor) -> Tensor:
        return upstream * x / (x * x + y * y)

    def backward_width(self, upstream: Tensor, out: Tensor, y: Tensor, x: Tensor) -> Tensor:
        return upstream * -y / (x * x + y * y)


def atan2(y: TensorLike, x: TensorLike, name: str | None = None) -> Tensor:
    """Find the angle of the point `(x, y)`, from -π to π.

    >>> print(mt.atan2([0.0, 0.0], [1.0, -1.0]) / np.pi)
    mt.Tensor([0. 1.], shape=(2,), dtype=float32)
    """
    return apply(Atan2(), y, x, name=name)
