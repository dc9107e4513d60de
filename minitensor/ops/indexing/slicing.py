"""`slice` and `strided_slice`: square brackets, for when the positions are in vectors."""

from __future__ import annotations

import builtins
from typing import Any

from minitensor.core import Array, Op, Spec, Tensor, TensorLike, apply
from minitensor.core.errors import ShapeError
from minitensor.core.spec import one_for_each_axis
from minitensor.ops.composite import composite
from minitensor.ops.conversion import as_indices, as_tensor
from minitensor.ops.indexing import subscripts
from minitensor.ops.shapes import joining, padding, reshaping


class Slice(Op):
    def forward(self, x: Array, begin: Array, size: Array) -> Any:
        pairs = zip(begin.tolist(), size.tolist(), strict=True)
        return x[tuple(builtins.slice(b, None if n == -1 else b + n) for b, n in pairs)]

    def infer(self, x: Spec, begin: Spec, size: Spec) -> Spec:
        starts, counts = one_for_each_axis(x, "begin and size", begin, size)
        if starts is None or counts is None:
            return Spec(None, x.dtype)
        axes = zip(x.shape or (None,) * len(starts), starts, counts, strict=True)
        return Spec(tuple(_length(axis, *sizes) for axis, sizes in enumerate(axes)), x.dtype)

    def backward(
        self, upstream: Tensor, out: Tensor, x: Tensor, begin: Tensor, _: Tensor
    ) -> Tensor:
        after = reshaping.shape(x, begin.dtype) - reshaping.shape(out, begin.dtype) - begin
        return padding.pad(upstream, joining.stack([begin, after], axis=1))


def _length(axis: int, size: int | None, start: int | None, count: int | None) -> int | None:
    end = (start or 0) + max(count or 0, 0)
    if (start or 0) < 0 or (count or 0) < -1 or (size is not None and end > size):
        raise ShapeError(
            f"Cannot take {count} from position {start} of axis {axis}, which has size {size}. "
            "Unlike square brackets, slice does not count from the end or stop at it."
        )
    if count != -1:
        return count
    return None if size is None or start is None else size - start


def slice(
    input_: TensorLike, begin: TensorLike, size: TensorLike, name: str | None = None
) -> Tensor:
    """Take `size[i]` positions from `begin[i]` on, for each axis `i`. -1 takes all that are left.

    >>> print(mt.slice([[1, 2, 3], [4, 5, 6]], begin=[1, 1], size=[1, -1]))
    mt.Tensor([[5 6]], shape=(1, 2), dtype=int32)
    """
    positions = as_indices(begin, "begin"), as_indices(size, "size")
    return apply(Slice(), as_tensor(input_), *positions, name=name)


@composite("StridedSlice")
def strided_slice(
    input_: TensorLike,
    begin: TensorLike,
    end: TensorLike,
    strides: TensorLike = None,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
    *,
    name: str | None = None,
) -> Tensor:
    """Take `begin[i]:end[i]:strides[i]` on each axis `i`.

    Bit `i` of a mask leaves out that item's begin or its end, or makes the item `...`,
    `mt.newaxis` or the single index `begin[i]`.

    >>> print(mt.strided_slice([0, 1, 2, 3, 4, 5], [1], [6], [2]))
    mt.Tensor([1 3 5], shape=(3,), dtype=int32)
    """
    starts, stops = _items(begin), _items(end)
    steps = [None] * len(starts) if strides is None else _items(strides)
    if not len(starts) == len(stops) == len(steps):
        raise ShapeError("begin, end and strides must have one length.")

    def item(i: int) -> Any:
        if ellipsis_mask >> i & 1:
            return ...
        if new_axis_mask >> i & 1:
            return None
        if shrink_axis_mask >> i & 1:
            return starts[i]
        start = None if begin_mask >> i & 1 else starts[i]
        return builtins.slice(start, None if end_mask >> i & 1 else stops[i], steps[i])

    key, tensors = subscripts.parse_key(tuple(map(item, range(len(starts)))))
    return apply(subscripts.StridedSlice(key), as_tensor(input_), *tensors, name=name)


def _items(vector: TensorLike) -> list[Any]:
    tensor = as_indices(vector, "The positions")
    tensor.spec.integers()
    return list(tensor) if tensor.owner is not None else list(tensor._host_array)
