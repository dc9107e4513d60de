"""What elementwise ops share: one dtype, and broadcasting.

Broadcasting uses an input many times over. The gradient of something used many times is the sum
of the gradients of its uses, so the way back from a broadcast is a sum: `unbroadcast`.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, ParamSpec

import numpy as np

from minitensor.core import dtypes
from minitensor.core.dispatch import apply
from minitensor.core.dtypes import Array
from minitensor.core.errors import teach
from minitensor.core.nest import Composite
from minitensor.core.op import Op, Rule
from minitensor.core.spec import Spec, broadcast_shapes, check_axes, is_known
from minitensor.core.tensor import Tensor

Arguments = ParamSpec("Arguments")

MIN_SUM_SIZE = 2**18  # NumPy sums fewer elements too quickly to repay importing numba


class Elementwise(Op):
    """Each element of the output depends on one element of each input, so threads can share."""

    def threaded_forward(self, *arrays: Array) -> Any:
        from minitensor.kernels import banded

        return self.forward(*arrays) if self.stateful else banded.on_threads(self.forward, arrays)


class Unary(Elementwise):
    """An op that maps each element of `x` to one element of the output."""

    accepts = dtypes.INEXACT

    def infer(self, x: Spec) -> Spec:
        return Spec(x.shape, self.check_dtypes(x))


class Binary(Elementwise):
    """An op on pairs of elements. Its two gradient rules can ignore broadcasting."""

    accepts = dtypes.NUMBER
    broadcasts = True

    def infer(self, x: Spec, y: Spec) -> Spec:
        dtype = self.check_dtypes(x, y)
        return Spec(x.shape if x.shape == y.shape else broadcast_shapes(x.shape, y.shape), dtype)

    def rules(self) -> tuple[Rule, Rule]:
        return self.backward_x, self.backward_y

    def backward_x(self, upstream: Tensor, out: Tensor, x: Tensor, y: Tensor) -> Tensor | None:
        return None

    def backward_y(self, upstream: Tensor, out: Tensor, x: Tensor, y: Tensor) -> Tensor | None:
        return None


def elementwise(function: Callable[Arguments, Tensor]) -> Callable[Arguments, Tensor]:
    """Let a function take ragged tensors too: it works on their values, and the rows stay."""

    @functools.wraps(function)
    def wrapper(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Tensor:
        for x in (*args, *kwargs.values()) if kwargs else args:
            if isinstance(x, Composite):
                mapped: Tensor = x._map_elements(wrapper, args, kwargs)
                return mapped
        return function(*args, **kwargs)

    return wrapper


def paired(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """Pass on two tensors that are to be compared pair by pair, with a warning if they won't be."""
    a, b = x.spec.shape, y.spec.shape
    if a is None or b is None or len(a) + len(b) != 3:
        return x, y
    column, (tall, flat) = (x, (a, b)) if len(a) == 2 else (y, (b, a))
    # In `x[:, mt.newaxis] - x`, a table of all the differences is just what is wanted.
    if flat and tall == (flat[0], 1) and flat[0] not in (0, 1) and not column._has_new_axis:
        teach(
            f"The shapes {a} and {b} broadcast to {flat * 2}, which compares every element of one "
            "with every element of the other. To compare them in pairs, drop the column's last "
            "axis with mt.squeeze(x, axis=1). If you do want the table, write v[mt.newaxis, :]."
        )
    return x, y


class Summing(Op):
    """An op that adds up along axes of its first input."""

    has_kernel = True

    def kernel_wins(self, x: Array, *like: Array) -> bool:
        return x.size >= MIN_SUM_SIZE and x.flags.c_contiguous


def add_up(x: Array, axes: tuple[int, ...] | None, keepdims: bool = False) -> Array:
    """Sum over axes. float16 is summed in float32, since in float16, 2048 + 1 is 2048."""
    total: Array = x.sum(axes, np.float32 if x.dtype == np.float16 else None, keepdims=keepdims)
    return total


def add_up_in_numba(x: Array, axes: tuple[int, ...] | None, keepdims: bool = False) -> Array:
    """The same, with a kernel."""
    from minitensor.kernels import sums

    axes = check_axes(axes, x.ndim)
    totals = sums.add_up(x, axes).reshape([1 if i in axes else n for i, n in enumerate(x.shape)])
    return totals if keepdims else totals.squeeze(axes)


class Unbroadcast(Summing):
    """Sum `x` down to the shape of `like`. It is an op because a graph may not know that shape."""

    def forward(self, x: Array, like: Array) -> Array:
        if x.shape == like.shape:
            return x
        return add_up(x, self.stretched_axes(x, like)).reshape(like.shape)

    def stretched_axes(self, x: Array, like: Array) -> tuple[int, ...]:
        padded = (1,) * (x.ndim - like.ndim) + like.shape
        return tuple(axis for axis, size in enumerate(padded) if size == 1)

    def infer(self, x: Spec, like: Spec) -> Spec:
        return Spec(like.shape, x.dtype)

    def backward(self, upstream: Tensor, out: Tensor, x: Tensor, like: Tensor) -> Tensor:
        return apply(BroadcastLike(), upstream, x)

    def numba_forward(self, x: Array, like: Array) -> Array:
        return add_up_in_numba(x, self.stretched_axes(x, like)).reshape(like.shape)


class BroadcastLike(Op):
    """Stretch `x` to the shape of `like`."""

    broadcasts = True

    def forward(self, x: Array, like: Array) -> Array:
        return np.broadcast_to(x, like.shape)

    def infer(self, x: Spec, like: Spec) -> Spec:
        return Spec(like.shape, x.dtype)

    def backward(self, upstream: Tensor, out: Tensor, x: Tensor, like: Tensor) -> Tensor:
        return upstream


def unbroadcast(gradient: Tensor, like: Tensor) -> Tensor:
    """Sum a gradient over the axes that broadcasting added to `like`, or stretched."""
    shape = like.spec.shape
    if gradient.spec.shape == shape and is_known(shape):
        return gradient
    return apply(Unbroadcast(), gradient, like)
