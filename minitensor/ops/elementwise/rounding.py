"""Rounding, and telling ordinary floats from NaN and infinity.

A rounded value is flat between its steps, so these ops pass no gradient on.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from minitensor.core import dtypes
from minitensor.core.dispatch import apply
from minitensor.core.dtypes import Array
from minitensor.core.operand import TensorLike
from minitensor.core.spec import Spec
from minitensor.core.tensor import Tensor
from minitensor.ops.conversion import as_tensor
from minitensor.ops.elementwise.base import Unary, elementwise


class Floor(Unary):
    accepts = dtypes.FLOAT

    def forward(self, x: Array) -> Any:
        return np.floor(x)


@elementwise
def floor(x: TensorLike, name: str | None = None) -> Tensor:
    """Round down.

    >>> print(mt.floor([1.7, -1.2]))
    mt.Tensor([ 1. -2.], shape=(2,), dtype=float32)
    """
    return apply(Floor(), as_tensor(x), name=name)


class Ceil(Unary):
    accepts = dtypes.FLOAT

    def forward(self, x: Array) -> Any:
        return np.ceil(x)


@elementwise
def ceil(x: TensorLike, name: str | None = None) -> Tensor:
    """Round up.

    >>> print(mt.math.ceil([1.2, -1.7]))
    mt.Tensor([ 2. -1.], shape=(2,), dtype=float32)
    """
    return apply(Ceil(), as_tensor(x), name=name)


class Round(Unary):
    accepts = dtypes.REAL

    def forward(self, x: Array) -> Any:
        return np.round(x)


@elementwise
def round(x: TensorLike, name: str | None = None) -> Tensor:
    """Round to the nearest whole number. A half goes to the even one.

    >>> print(mt.round([0.5, 1.5, 2.5, 2.6]))
    mt.Tensor([0. 2. 2. 3.], shape=(4,), dtype=float32)
    """
    return apply(Round(), as_tensor(x), name=name)


class FloatTest(Unary):
    accepts = dtypes.FLOAT

    def infer(self, x: Spec) -> Spec:
        return Spec(super().infer(x).shape, dtypes.bool_)


class IsNan(FloatTest):
    def forward(self, x: Array) -> Any:
        return np.isnan(x)


@elementwise
def is_nan(x: TensorLike, name: str | None = None) -> Tensor:
    """Ask which elements are NaN. `x == np.nan` cannot: NaN equals nothing.

    >>> print(mt.math.is_nan([1.0, np.inf, np.nan]))
    mt.Tensor([False False  True], shape=(3,), dtype=bool)
    """
    return apply(IsNan(), as_tensor(x), name=name)


class IsInf(FloatTest):
    def forward(self, x: Array) -> Any:
        return np.isinf(x)


@elementwise
def is_inf(x: TensorLike, name: str | None = None) -> Tensor:
    """Ask which elements are infinite.

    >>> print(mt.math.is_inf([1.0, np.inf, np.nan]))
    mt.Tensor([False  True False], shape=(3,), dtype=bool)
    """
    return apply(IsInf(), as_tensor(x), name=name)


class IsFinite(FloatTest):
    def forward(self, x: Array) -> Any:
        return np.isfinite(x)


@elementwise
def is_finite(x: TensorLike, name: str | None = None) -> Tensor:
    """Ask which elements are neither infinite nor NaN.

    >>> print(mt.math.is_finite([1.0, np.inf, np.nan]))
    mt.Tensor([ True False False], shape=(3,), dtype=bool)
    """
    return apply(IsFinite(), as_tensor(x), name=name)
