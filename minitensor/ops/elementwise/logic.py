"""Comparisons, which make bools; logic, which combines them; and `where`, which acts on them."""

from __future__ import annotations

from typing import Any

import numpy as np

from minitensor.core import Array, Op, Spec, Tensor, TensorLike, apply, dtypes, wrong_dtype
from minitensor.core.errors import DTypeError, ShapeError
from minitensor.core.spec import broadcast_shapes
from minitensor.explain.notes import paired
from minitensor.ops import creation
from minitensor.ops.conversion import as_tensor, convert_together, convert_with_hint
from minitensor.ops.elementwise.base import Binary, Unary
from minitensor.ops.overloads import elementwise


class Comparison(Binary):
    accepts = dtypes.REAL

    def infer(self, x: Spec, y: Spec) -> Spec:
        return Spec(super().infer(x, y).shape, dtypes.bool_)


class Equal(Comparison):
    accepts = dtypes.ANY

    def forward(self, x: Array, y: Array) -> Any:
        return x == y


@elementwise
def equal(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Compute `x == y` for each pair of elements.

    >>> print(mt.equal([1, 2, 3], 2))
    mt.Tensor([False  True False], shape=(3,), dtype=bool)
    """
    return apply(Equal(), *paired(*convert_together(x, y)), name=name)


class NotEqual(Comparison):
    accepts = dtypes.ANY

    def forward(self, x: Array, y: Array) -> Any:
        return x != y


@elementwise
def not_equal(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Compute `x != y` for each pair of elements.

    >>> print(mt.not_equal([1, 2, 3], 2))
    mt.Tensor([ True False  True], shape=(3,), dtype=bool)
    """
    return apply(NotEqual(), *paired(*convert_together(x, y)), name=name)


class Less(Comparison):
    def forward(self, x: Array, y: Array) -> Any:
        return x < y


def less(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Compute `x < y` for each pair of elements.

    >>> print(mt.less([1, 2, 3], 2))
    mt.Tensor([ True False False], shape=(3,), dtype=bool)
    """
    return apply(Less(), x, y, name=name)


class LessEqual(Comparison):
    def forward(self, x: Array, y: Array) -> Any:
        return x <= y


def less_equal(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Compute `x <= y` for each pair of elements.

    >>> print(mt.less_equal([1, 2, 3], 2))
    mt.Tensor([ True  True False], shape=(3,), dtype=bool)
    """
    return apply(LessEqual(), x, y, name=name)


class Greater(Comparison):
    def forward(self, x: Array, y: Array) -> Any:
        return x > y


def greater(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Compute `x > y` for each pair of elements.

    >>> print(mt.greater([1, 2, 3], 2))
    mt.Tensor([False False  True], shape=(3,), dtype=bool)
    """
    return apply(Greater(), x, y, name=name)


class GreaterEqual(Comparison):
    def forward(self, x: Array, y: Array) -> Any:
        return x >= y


def greater_equal(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Compute `x >= y` for each pair of elements.

    >>> print(mt.greater_equal([1, 2, 3], 2))
    mt.Tensor([False  True  True], shape=(3,), dtype=bool)
    """
    return apply(GreaterEqual(), x, y, name=name)


class LogicalAnd(Binary):
    accepts = dtypes.BOOL

    def forward(self, x: Array, y: Array) -> Any:
        return x & y


def logical_and(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Compute `x & y` on bools: true where both are true.

    >>> print(mt.logical_and([True, False], True))
    mt.Tensor([ True False], shape=(2,), dtype=bool)
    """
    return apply(LogicalAnd(), x, y, name=name)


class LogicalOr(Binary):
    accepts = dtypes.BOOL

    def forward(self, x: Array, y: Array) -> Any:
        return x | y


def logical_or(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Compute `x | y` on bools: true where at least one is true.

    >>> print(mt.logical_or([True, False], True))
    mt.Tensor([ True  True], shape=(2,), dtype=bool)
    """
    return apply(LogicalOr(), x, y, name=name)


class LogicalXor(Binary):
    accepts = dtypes.BOOL

    def forward(self, x: Array, y: Array) -> Any:
        return x ^ y


def logical_xor(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Compute `x ^ y` on bools: true where exactly one is true.

    >>> print(mt.math.logical_xor([True, False], True))
    mt.Tensor([False  True], shape=(2,), dtype=bool)
    """
    return apply(LogicalXor(), x, y, name=name)


class LogicalNot(Unary):
    accepts = dtypes.BOOL

    def forward(self, x: Array) -> Any:
        return ~x


def logical_not(x: TensorLike, name: str | None = None) -> Tensor:
    """Compute `~x` on bools.

    >>> print(mt.logical_not([True, False]))
    mt.Tensor([False  True], shape=(2,), dtype=bool)
    """
    return apply(LogicalNot(), x, name=name)


# On integers, Python's logical operators work on each bit.


class BitwiseAnd(LogicalAnd):
    accepts = dtypes.INTEGER


class BitwiseOr(LogicalOr):
    accepts = dtypes.INTEGER


class BitwiseXor(LogicalXor):
    accepts = dtypes.INTEGER


class Invert(LogicalNot):
    accepts = dtypes.INTEGER


def _conditions(x: TensorLike, y: TensorLike, sign: str) -> list[Tensor]:
    pair = convert_together(x, y)
    if pair[0].dtype.is_floating:
        raise DTypeError(
            f"{sign} takes bools or integers, not {pair[0].dtype.name}. It binds more tightly than "
            f"a comparison, so put each of those in parentheses: (x > 0) {sign} (x < 1)."
        )
    return pair


@elementwise
def and_operator(x: TensorLike, y: TensorLike) -> Tensor:
    """`x & y`."""
    x, y = _conditions(x, y, "&")
    return apply(BitwiseAnd() if x.dtype.is_integer else LogicalAnd(), x, y, name="and")


@elementwise
def or_operator(x: TensorLike, y: TensorLike) -> Tensor:
    """`x | y`."""
    x, y = _conditions(x, y, "|")
    return apply(BitwiseOr() if x.dtype.is_integer else LogicalOr(), x, y, name="or")


@elementwise
def xor_operator(x: TensorLike, y: TensorLike) -> Tensor:
    """`x ^ y`."""
    x, y = convert_together(x, y)
    return apply(BitwiseXor() if x.dtype.is_integer else LogicalXor(), x, y, name="xor")


@elementwise
def invert_operator(x: TensorLike) -> Tensor:
    """`~x`."""
    x = as_tensor(x)
    return apply(Invert() if x.dtype.is_integer else LogicalNot(), x)


@elementwise
def equal_operator(x: TensorLike, y: TensorLike) -> Tensor:
    """`x == y`. Unlike `equal`, it answers False for shapes that cannot be broadcast."""
    x, y = convert_together(x, y)
    try:
        return equal(x, y)
    except ShapeError:
        return creation.constant(False)


@elementwise
def not_equal_operator(x: TensorLike, y: TensorLike) -> Tensor:
    """`x != y`. Unlike `not_equal`, it answers True for shapes that cannot be broadcast."""
    x, y = convert_together(x, y)
    try:
        return not_equal(x, y)
    except ShapeError:
        return creation.constant(True)


class SelectV2(Op):
    broadcasts = True

    def forward(self, condition: Array, x: Array, y: Array) -> Array:
        return np.where(condition, x, y)

    def infer(self, condition: Spec, x: Spec, y: Spec) -> Spec:
        if condition.dtype is not dtypes.bool_:
            raise wrong_dtype("The condition of where", condition.dtype, dtypes.BOOL)
        dtype = self.check_dtypes(x, y)
        return Spec(broadcast_shapes(condition.shape, broadcast_shapes(x.shape, y.shape)), dtype)

    def backward_x(self, upstream: Tensor, out: Tensor, condition: Tensor, *_: Tensor) -> Tensor:
        return where(condition, upstream, 0)

    def backward_y(self, upstream: Tensor, out: Tensor, condition: Tensor, *_: Tensor) -> Tensor:
        return where(condition, 0, upstream)


class Where(Op):
    accepts = dtypes.NUMBER | dtypes.BOOL

    def forward(self, condition: Array) -> Array:
        return np.argwhere(condition)

    def infer(self, condition: Spec) -> Spec:
        self.check_dtypes(condition)
        if condition.shape == ():
            raise ShapeError("A scalar has no positions for where to list.")
        return Spec((None, None if condition.shape is None else len(condition.shape)), dtypes.int64)


def where(
    condition: TensorLike, x: TensorLike = None, y: TensorLike = None, name: str | None = None
) -> Tensor:
    """Take from `x` where the condition holds, and from `y` elsewhere.

    With only a condition, list the positions at which it holds, one to a row.

    >>> print(mt.where([True, False, True], [1, 2, 3], 0))
    mt.Tensor([1 0 3], shape=(3,), dtype=int32)
    >>> print(mt.where([True, False, True]))
    mt.Tensor(
    [[0]
     [2]], shape=(2, 1), dtype=int64)
    """
    if x is None and y is None:
        return apply(Where(), as_tensor(condition), name=name)
    if x is None or y is None:
        raise ValueError("where takes both x and y, or neither.")
    return _select(condition, x, y, name)


@elementwise
def _select(condition: TensorLike, x: TensorLike, y: TensorLike, name: str | None) -> Tensor:
    condition = convert_with_hint(condition, dtypes.bool_)
    return apply(SelectV2(), condition, *convert_together(x, y), name=name)
