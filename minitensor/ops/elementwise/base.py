"""What elementwise ops share: one dtype, and broadcasting.

Broadcasting uses an input many times over. The gradient of something used many times is the sum
of the gradients of its uses, so the way back from a broadcast is a sum: `unbroadcast`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from minitensor.core import Array, Op, Spec, Tensor, TensorLike, apply, apply_many, dtypes
from minitensor.core.nest import Composite
from minitensor.core.spec import broadcast_shapes, is_known
from minitensor.ops.conversion import convert_together


class Elementwise(Op):
    """Each element of the output depends on one element of each input."""

    _convert = staticmethod(convert_together)

    def _convert_and_apply(self, values: Sequence[TensorLike], name: str | None) -> Tensor:
        for x in values:
            if isinstance(x, Composite):  # such as a ragged tensor, which knows its own elements
                mapped: Tensor = x._map_elements(apply, (self, *values), {"name": name})
                return mapped
        return apply_many(self, self._convert(*values), name)[0]


class Unary(Elementwise):
    """An op that maps each element of `x` to one element of the output. Its rule is `backward`."""

    accepts = dtypes.INEXACT

    def infer(self, x: Spec) -> Spec:
        return Spec(x.shape, self.check_dtypes(x))


class Binary(Elementwise):
    """An op on pairs of elements. Its rules, `backward_x` and `backward_y`, ignore broadcasting."""

    accepts = dtypes.NUMBER
    broadcasts = True
    input_names: ClassVar[tuple[str, ...]] = ("x", "y")

    def infer(self, x: Spec, y: Spec) -> Spec:
        if x.shape == y.shape and x.dtype is y.dtype and x.dtype in self.accepts:
            return x  # the usual case: the output is like the inputs
        dtype = self.check_dtypes(x, y)
        return Spec(broadcast_shapes(x.shape, y.shape), dtype)


def add_up(x: Array, axes: tuple[int, ...] | None, keepdims: bool = False) -> Array:
    """Sum over axes. float16 is summed in float32, since in float16, 2048 + 1 is 2048."""
    total: Array = x.sum(axes, np.float32 if x.dtype == np.float16 else None, keepdims=keepdims)
    return total


class Unbroadcast(Op):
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
    # In a graph, two sizes that are both unknown may yet turn out to differ.
    if gradient.spec.shape == shape and is_known(shape):
        return gradient
    return apply(Unbroadcast(), gradient, like)
