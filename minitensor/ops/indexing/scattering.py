"""Putting values at addresses. The result is a changed copy, and the gradient is a gather.

An address may come up more than once. The ops differ in what they do then.
"""

from __future__ import annotations

from typing import ClassVar

import numpy as np

from minitensor.core import Array, Gradients, Spec, Step, Tensor, TensorLike, apply, dtypes
from minitensor.core.spec import merge_shapes
from minitensor.ops import creation
from minitensor.ops.composite import composite
from minitensor.ops.conversion import as_indices, as_tensor, convert_together
from minitensor.ops.elementwise import casting, logic
from minitensor.ops.indexing import gathering
from minitensor.ops.indexing.addressing import Addressing
from minitensor.ops.shapes import copying


class Scatter(Addressing):
    accepts = dtypes.NUMBER
    combine: ClassVar[np.ufunc]

    def forward(self, x: Array, indices: Array, updates: Array) -> Array:
        result = x.copy()
        self.combine.at(result, self.numpy_key(x, indices), updates)  # `+=` would skip repeats
        return result

    def infer(self, x: Spec, indices: Spec, updates: Spec) -> Spec:
        picked = self.picked_shape(x.shape, indices.shape)
        merge_shapes(picked, updates.shape, "The updates must have the shape of what they update")
        return Spec(x.shape, self.check_dtypes(x, updates))

    def backward(
        self, upstream: Tensor, out: Tensor, x: Tensor, indices: Tensor, updates: Tensor
    ) -> Tensor:
        return upstream

    def backward_updates(
        self, upstream: Tensor, out: Tensor, x: Tensor, indices: Tensor, updates: Tensor
    ) -> Tensor:
        return self.pick(upstream, indices)

    def pick(self, x: Tensor, indices: Tensor) -> Tensor:
        return apply(gathering.GatherNd(self.axis, self.batch_dims), x, indices)


def _scatter(
    op: Scatter, tensor: TensorLike, indices: TensorLike, updates: TensorLike, name: str | None
) -> Tensor:
    x, updates = convert_together(tensor, updates)
    return apply(op, x, as_indices(indices, "The indices", gathering.POSITIONS), updates, name=name)


class TensorScatterAdd(Scatter):
    combine = np.add


def tensor_scatter_nd_add(
    tensor: TensorLike, indices: TensorLike, updates: TensorLike, name: str | None = None
) -> Tensor:
    """Copy `tensor`, and add `updates` at the addresses in `indices`.

    >>> print(mt.tensor_scatter_nd_add([1, 2, 3], [[0], [2]], [10, 0]))
    mt.Tensor([11  2  3], shape=(3,), dtype=int32)
    """
    return _scatter(TensorScatterAdd(), tensor, indices, updates, name)


class TensorScatterSub(Scatter):
    combine = np.subtract

    def backward_updates(
        self, upstream: Tensor, out: Tensor, x: Tensor, indices: Tensor, updates: Tensor
    ) -> Tensor:
        return -self.pick(upstream, indices)


def tensor_scatter_nd_sub(
    tensor: TensorLike, indices: TensorLike, updates: TensorLike, name: str | None = None
) -> Tensor:
    """Copy `tensor`, and subtract `updates` at the addresses in `indices`.

    >>> print(mt.tensor_scatter_nd_sub([1, 2, 3], [[0], [2]], [10, 0]))
    mt.Tensor([-9  2  3], shape=(3,), dtype=int32)
    """
    return _scatter(TensorScatterSub(), tensor, indices, updates, name)


class TensorScatterUpdate(Scatter):
    accepts = dtypes.ANY

    def forward(self, x: Array, indices: Array, updates: Array) -> Array:
        result = x.copy()
        # NumPy writes in the order of storage, so the copies make sure that the last one wins.
        result[self.numpy_key(x, indices.copy())] = updates.copy()[()]
        return result

    def backward(
        self, upstream: Tensor, out: Tensor, x: Tensor, indices: Tensor, updates: Tensor
    ) -> Tensor:
        return apply(self, upstream, indices, creation.zeros_like(updates))

    def backward_updates(
        self, upstream: Tensor, out: Tensor, x: Tensor, indices: Tensor, updates: Tensor
    ) -> Tensor:
        # Scatter each update's own number, to see which were overwritten by a later one.
        numbers = copying.numbered(updates)
        survivors = apply(self, creation.zeros_like(x, numbers.dtype), indices, numbers)
        survived = logic.equal(self.pick(survivors, indices), numbers)
        return logic.where(survived, self.pick(upstream, indices), 0)


def tensor_scatter_nd_update(
    tensor: TensorLike, indices: TensorLike, updates: TensorLike, name: str | None = None
) -> Tensor:
    """Copy `tensor`, with `updates` at the addresses in `indices`. At one address, the last wins.

    >>> print(mt.tensor_scatter_nd_update([1, 2, 3], [[0], [2]], [10, 0]))
    mt.Tensor([10  2  0], shape=(3,), dtype=int32)
    """
    return _scatter(TensorScatterUpdate(), tensor, indices, updates, name)


class ScatterExtreme(Scatter):
    """As in `reduce_max`, the values that tie for an address share its gradient."""

    accepts = dtypes.REAL

    def gradients(self, step: Step, upstreams: Gradients, wanted: list[bool]) -> Gradients:
        (x, indices, updates), out = step.inputs, step.outputs[0]
        x_won = casting.cast(logic.equal(x, out), x.dtype)
        update_won = casting.cast(logic.equal(updates, self.pick(out, indices)), x.dtype)
        share = upstreams[0] / tensor_scatter_nd_add(x_won, indices, update_won)
        return [share * x_won, None, self.pick(share, indices) * update_won]


class TensorScatterMax(ScatterExtreme):
    combine = np.maximum


def tensor_scatter_nd_max(
    tensor: TensorLike, indices: TensorLike, updates: TensorLike, name: str | None = None
) -> Tensor:
    """Copy `tensor`, and at each address keep the larger of its value and the update.

    >>> print(mt.tensor_scatter_nd_max([1, 2, 3], [[0], [2]], [10, 0]))
    mt.Tensor([10  2  3], shape=(3,), dtype=int32)
    """
    return _scatter(TensorScatterMax(), tensor, indices, updates, name)


class TensorScatterMin(ScatterExtreme):
    combine = np.minimum


def tensor_scatter_nd_min(
    tensor: TensorLike, indices: TensorLike, updates: TensorLike, name: str | None = None
) -> Tensor:
    """Copy `tensor`, and at each address keep the smaller of its value and the update.

    >>> print(mt.tensor_scatter_nd_min([1, 2, 3], [[0], [2]], [10, 0]))
    mt.Tensor([1 2 0], shape=(3,), dtype=int32)
    """
    return _scatter(TensorScatterMin(), tensor, indices, updates, name)


@composite("ScatterNd")
def scatter_nd(
    indices: TensorLike, updates: TensorLike, shape: TensorLike, name: str | None = None
) -> Tensor:
    """Start from zeros of this shape, and add `updates` at the addresses in `indices`.

    >>> print(mt.scatter_nd([[3], [1], [3]], [10, 20, 5], [5]))
    mt.Tensor([ 0 20  0 15  0], shape=(5,), dtype=int32)
    """
    updates = as_tensor(updates)
    if updates.dtype is dtypes.bool_:
        counts = scatter_nd(indices, casting.cast(updates, dtypes.int32), shape)
        return casting.cast(counts, dtypes.bool_, name)
    return tensor_scatter_nd_add(creation.zeros(shape, updates.dtype), indices, updates, name)
