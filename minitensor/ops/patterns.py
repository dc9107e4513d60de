"""Tensors with a pattern, composed from simpler ops."""

from __future__ import annotations

from typing import Any

from minitensor.core import Tensor, TensorLike, apply, dtypes
from minitensor.ops import creation
from minitensor.ops.composite import composite
from minitensor.ops.conversion import as_indices, as_integer, as_shape, convert_in_order
from minitensor.ops.elementwise import arithmetic, casting, logic
from minitensor.ops.linalg import matrices
from minitensor.ops.reductions import reducing
from minitensor.ops.shapes import joining, reshaping


@composite("eye")
def eye(
    num_rows: TensorLike,
    num_columns: TensorLike = None,
    batch_shape: TensorLike = None,
    dtype: Any = dtypes.float32,
    name: str | None = None,
) -> Tensor:
    """Make an identity matrix, or a batch of them: ones on the diagonal, and zeros elsewhere.

    >>> print(mt.eye(2, 3))
    mt.Tensor(
    [[1. 0. 0.]
     [0. 1. 0.]], shape=(2, 3), dtype=float32)
    """
    rows = as_indices(num_rows, "num_rows")
    columns = rows if num_columns is None else as_indices(num_columns, "num_columns")
    shape: TensorLike = [casting.cast(size, dtypes.int64) for size in (rows, columns)]
    if batch_shape is not None:
        shape = joining.concat([casting.cast(as_shape(batch_shape), dtypes.int64), shape], 0)
    return matrices.band_part(creation.ones(shape, dtype), 0, 0, name)


@composite("linspace")
def linspace(
    start: TensorLike, stop: TensorLike, num: TensorLike, name: str | None = None, axis: int = 0
) -> Tensor:
    """Make `num` evenly spaced values from `start` to `stop`, both included, along a new axis.

    >>> print(mt.linspace(0.0, 1.0, 5))
    mt.Tensor([0.   0.25 0.5  0.75 1.  ], shape=(5,), dtype=float32)
    """
    first, last = (reshaping.expand_dims(x, -1) for x in convert_in_order(start, stop))
    num = as_indices(num, "num")
    counts, gaps = creation.range(num), arithmetic.maximum(num - 1, 1)
    step = (last - first) / casting.cast(gaps, first.dtype)
    first, last, steps = (casting.cast(x, step.dtype) for x in (first, last, counts))
    # Rounding could make the last value miss `stop`.
    values = logic.where(logic.equal(counts, gaps), last, first + step * steps)
    return apply(reshaping.MoveAxis(-1, as_integer(axis, "The axis")), values, name=name)


@composite("meshgrid")
def meshgrid(*args: TensorLike, indexing: str = "xy", name: str | None = None) -> list[Tensor]:
    """Give the coordinates of every point of a grid: one tensor for each vector of positions.

    With "ij", vector `i` runs along axis `i`. With "xy", the first two swap, as on a plot.

    >>> x, y = mt.meshgrid([1, 2, 3], [10, 20])
    >>> print(x + y)
    mt.Tensor(
    [[11 12 13]
     [21 22 23]], shape=(2, 3), dtype=int32)
    """
    if indexing not in ("xy", "ij"):
        raise ValueError(f'indexing is "xy" or "ij", not {indexing!r}.')
    vectors = [reshaping.reshape(x, [-1]) for x in args]
    order = list(range(len(vectors)))
    if indexing == "xy":
        order[:2] = order[:2][::-1]
    shape = [reshaping.size(vectors[i]) for i in order]
    return [
        reshaping.broadcast_to(reshaping.reshape(x, [-1 if j == i else 1 for j in order]), shape)
        for i, x in enumerate(vectors)
    ]


@composite("SequenceMask")
def sequence_mask(
    lengths: TensorLike,
    maxlen: TensorLike = None,
    dtype: Any = dtypes.bool_,
    name: str | None = None,
) -> Tensor:
    """For each length, make a row that is true at that many first positions.

    >>> print(mt.sequence_mask([1, 3]))
    mt.Tensor(
    [[ True False False]
     [ True  True  True]], shape=(2, 3), dtype=bool)
    """
    lengths = casting.cast(as_indices(lengths, "The lengths", dtypes.INTEGER), dtypes.int64)
    if maxlen is None:
        maxlen = arithmetic.maximum(reducing.reduce_max(lengths), 0)
    positions = creation.range(as_indices(maxlen, "maxlen"), dtype=dtypes.int64)
    mask = positions < reshaping.expand_dims(lengths, -1)
    return reshaping.identity(casting.cast(mask, dtype), name)
