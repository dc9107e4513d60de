"""Rounding, and telling ordinary floats from NaN and infinity.

A rounded value is flat between its steps, so these ops pass no gradient on.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from minitensor.core import Array, Spec, Tensor, TensorLike, apply, dtypes
from minitensor.ops.elementwise.base import Unary


class Floor(Unary):
    accepts = dtypes.FLOAT

    def forward(self, x: Array) -> Any:
        return np.floor(x)


def floor(x: TensorLike, name: str | None = None) -> Tensor:
    """Round down.

    >>> print(mt.floor([1.7, -1.2]))
    mt.Tensor([ 1. -2.], shape=(2,), dtype=float32)
    """
    return apply(Floor(), x, name=name)


class Ceil(Unary):
    accepts = dtypes.FLOAT

    def forward(self, x: Array) -> Any:
        return np.ceil(x)


def ceil(x: TensorLike, name: str | None = None) -> Tensor:
    """Round up.

    >>> print(mt.math.ceil([1.2, -1.7]))
    mt.Tensor([ 2. -1.], shape=(2,), dtype=float32)
    """
    return apply(Ceil(), x, name=name)


class Round(Unary):
    accepts = dtypes.REAL

    def forward(self, x: Array) -> Any:
        return np.round(x)


def round(x: TensorLike, name: str | None = None) -> Tensor:
    """Round to the nearest whole number. A half goes to the even one.

    >>> print(mt.round([0.5, 1.5, 2.5, 2.6]))
    mt.Tensor([0. 2. 2. 3.], shape=(4,), dtype=float32)
    """
    return apply(Round(), x, name=name)


class FloatTest(Unary):
    accepts = dtypes.FLOAT

    def infer(self, x: Spec) -> Spec:
        return Spec(super().infer(x).shape, dtypes.bool_)


class IsNan(FloatTest):
    def forward(self, x: Array) -> Any:
        return np.isnan(x)


def is_nan(x: TensorLike, name: str | None = None) -> Tensor:
    """Ask which elements are NaN. `x == np.nan` cannot: NaN equals nothing.

    >>> print(mt.math.is_nan([1.0, np.inf, np.nan]))
    mt.Tensor([False False  True], shape=(3,), dtype=bool)
    """
    return apply(IsNan(), x, name=name)


class IsInf(FloatTest):
    def forward(self, x: Array) -> Any:
        return np.isinf(x)


def is_inf(x: TensorLike, name: str | None = None) -> Tensor:
    """Ask which elements are infinite.

    >>> print(mt.math.is_inf([1.0, np.inf, np.nan]))
    mt.Tensor([False  True False], shape=(3,), dtype=bool)
    """
    return apply(IsInf(), x, name=name)


class IsFinite(FloatTest):
    def forward(self, x: Array) -> Any:
        return np.isfinite(x)


def is_finite(x: TensorLike, name: str | None = None) -> Tensor:
    """Ask which elements are neither infinite nor NaN.

    >>> print(mt.math.is_finite([1.0, np.inf, np.nan]))
    mt.Tensor([ True False False], shape=(3,), dtype=bool)
    """
    return apply(IsFinite(), x, name=name)
