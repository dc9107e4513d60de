"""Ops on ragged tensors. Each is ordinary ops on the values, and some arithmetic on the splits.

So ragged tensors need no gradient rules and no graph support of their own.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minitensor.core import Operand, Tensor, TensorLike, apply, dtypes
from minitensor.core.errors import ConversionError, ShapeError, UnimplementedError
from minitensor.core.spec import MAX_RANK, check_axes, check_axis, check_size
from minitensor.ops import checks, creation
from minitensor.ops.arrays import RaggedError
from minitensor.ops.conversion import (
    as_indices,
    as_integer,
    as_tensor_or_composite,
    convert_with_hint,
)
from minitensor.ops.elementwise import arithmetic, casting, logic
from minitensor.ops.indexing import gathering, scattering, sorting
from minitensor.ops.overloads import overload
from minitensor.ops.ragged import ragged_indexing
from minitensor.ops.ragged import ragged_tensor as ragged
from minitensor.ops.reductions import reducing
from minitensor.ops.shapes import copying, joining, reshaping


def constant(
    pylist: Any, dtype: Any = None, ragged_rank: int | None = None, *, name: str | None = None
) -> Any:
    """Make a ragged tensor from nested lists, which may differ in length but not in depth.

    Only the first `ragged_rank` axes after the rows may be ragged. By default, all may.

    >>> mt.ragged.constant([["a"], ["b", "c"]])
    <mt.RaggedTensor [[b'a'], [b'b', b'c']]>
    """
    depth = _depth(pylist, 0)
    levels = max(depth - 1, 0) if ragged_rank is None else ragged_rank
    if levels < 0:
        raise ValueError(f"ragged_rank cannot be {levels}.")
    values, all_lengths = pylist, []
    for _ in range(levels):
        if not _is_row(values) or not all(map(_is_row, values)):
            raise ShapeError(
                f"For {levels} ragged axes, each value must be {levels + 1} lists deep."
            )
        all_lengths.append([len(row) for row in values])
        check_size((sum(all_lengths[-1]),))
        values = [item for row in values for item in row]
    made: Any = creation.constant(values, dtype, name=name)
    for lengths in reversed(all_lengths):
        splits = creation.constant(np.cumsum([0, *lengths], dtype=np.int64))
        made = ragged.assemble(made, splits)
    return made


def _is_row(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or np.ndim(value) > 0


def _depth(value: Any, above: int) -> int:
    if isinstance(value, Operand | ragged.RaggedTensor):
        raise ConversionError("ragged.constant takes plain lists. For tensors, use ragged.stack.")
    if above > MAX_RANK:
        raise ShapeError(f"This list is nested more than {MAX_RANK} deep, or contains itself.")
    if isinstance(value, np.ndarray) and value.dtype != object:
        return value.ndim
    if isinstance(value, int | float | str | bytes) or not _is_row(value):
        return 0
    distinct = {id(item): item for item in value}.values()
    return 1 + max((_depth(item, above + 1) for item in distinct), default=0)


def stack(values: Sequence[TensorLike]) -> ragged.RaggedTensor:
    """Make each of these tensors one row of a ragged tensor.

    >>> mt.ragged.stack([mt.range(3), mt.range(1)])
    <mt.RaggedTensor [[0, 1, 2], [0]]>
    """
    rows = [as_tensor_or_composite(row) for row in values]
    if any(ragged.known_rank(row) > 1 for row in rows):
        rows = [ragged.as_ragged(row) for row in rows]
    joined = joining.concat(rows, 0)
    lengths = joining.stack([ragged.row_count(row, dtypes.int64) for row in rows])
    return ragged.assemble(joined, ragged.splits_for(lengths))


def map_flat_values(op: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Call `op` with each ragged argument's `flat_values`, and put the result back into rows.

    >>> mt.ragged.map_flat_values(mt.cumsum, mt.ragged.constant([[1, 2], [3]]))
    <mt.RaggedTensor [[1, 3], [6]]>
    """
    rows = [x for x in (*args, *kwargs.values()) if isinstance(x, ragged.RaggedTensor)]
    if not rows:
        return op(*args, **kwargs)
    args, kwargs = _each(lambda x: getattr(x, "flat_values", x), args, kwargs)
    return functools.reduce(_with_same_rows, rows).with_flat_values(op(*args, **kwargs))


def _each(function: Callable[[Any], Any], args: Any, kwargs: Any) -> tuple[Any, Any]:
    return [function(x) for x in args], {key: function(x) for key, x in kwargs.items()}


def map_elements(function: Callable[..., Any], args: Any, kwargs: Any) -> ragged.RaggedTensor:
    """Apply an elementwise function one level down, to the values."""
    given = [*args, *kwargs.values()]
    raggeds = [x for x in given if isinstance(x, ragged.RaggedTensor)]
    rank = ragged.known_rank(raggeds[0])
    if any(ragged.known_rank(x) != rank for x in raggeds):
        raise ShapeError("Ragged tensors can be combined only if they have one rank.")
    # An axis that is known to have size 1 is stretched, like that of an ordinary tensor.
    model = functools.reduce(_with_same_rows, [x for x in raggeds if x._width != 1] or raggeds)
    args, kwargs = _each(lambda x: _for_each_value(x, model, rank), args, kwargs)
    return model._rewrap(function(*args, **kwargs))


def _with_same_rows(a: ragged.RaggedTensor, b: ragged.RaggedTensor) -> ragged.RaggedTensor:
    if a.row_splits is b.row_splits:
        return a
    problem = "Ragged tensors can be combined only if their rows have the same lengths"
    other = casting.cast(b.row_splits, a.row_splits.dtype)
    splits, other = checks.with_one_shape([a.row_splits, other], problem)
    splits = checks.require(splits, logic.equal(splits, other), f"{problem}.")
    return ragged.assemble(a.values, splits, a._width)


def _for_each_value(x: Any, model: ragged.RaggedTensor, rank: int) -> Any:
    """Broadcast an argument to the model's rows, so that it lines up with the model's values."""
    if isinstance(x, ragged.RaggedTensor):
        is_stretched = x._width == 1 and model._width != 1
        return gathering.gather(x.values, model.value_rowids()) if is_stretched else x.values
    if not isinstance(x, Operand | np.ndarray | list | tuple):
        return x  # a number, or a setting such as a name
    dense = convert_with_hint(x, model.dtype)
    if ragged.known_rank(dense) <= rank - 2:
        return dense
    if ragged.known_rank(dense) > rank:
        raise ShapeError(f"Cannot broadcast {dense.shape} with a ragged tensor of lower rank.")
    dense = dense[(None,) * (rank - ragged.known_rank(dense))]
    rows, columns = joining.unstack(reshaping.shape(dense, model.row_splits.dtype)[:2])
    has_rows = logic.equal(rows, 1) | logic.equal(rows, model.nrows())
    has_columns = logic.equal(columns, 1) | logic.equal(columns, model.row_lengths())
    dense = checks.require(
        dense,
        has_rows & reducing.reduce_all(has_columns),
        f"Cannot broadcast {dense.shape} with a ragged tensor of shape {model.shape}. For one "
        "value for each row, use a column, with 1 for the ragged axis.",
    )
    # On an axis of size 1, every position is 0.
    addresses = [model.value_rowids() % rows, model._columns() % columns]
    return gathering.gather_nd(dense, joining.stack(addresses, axis=1))


_version_of = functools.partial(overload, kind=ragged.RaggedTensor)


@_version_of(reshaping.size)
def _size(input: Any, out_type: Any = None, name: str | None = None) -> Tensor:
    return reshaping.size(input.flat_values, out_type, name)


@_version_of(reshaping.rank)
def _rank(input: Any, name: str | None = None) -> Tensor:
    return arithmetic.add(reshaping.rank(input.flat_values), input.ragged_rank, name)


@_version_of(arithmetic.add_n)  # type: ignore[has-type]
def _add_n(inputs: Any, name: str | None = None) -> Tensor:
    if not isinstance(inputs, list | tuple):
        raise ValueError("add_n takes a list of at least one tensor.")
    return reshaping.identity(functools.reduce(arithmetic.add, inputs), name)


@_version_of(gathering.gather)  # type: ignore[has-type]
def _gather(
    params: Any, indices: Any, *, axis: Any = None, batch_dims: int = 0, name: str | None = None
) -> Any:
    if batch_dims or (axis is not None and as_integer(axis, "The axis")):
        raise UnimplementedError("With ragged tensors, gather works only along axis 0.")
    if isinstance(indices, ragged.RaggedTensor):
        return indices._rewrap(gathering.gather(params, indices.values))
    indices = as_indices(indices, "The indices")
    if ragged.known_rank(indices) > 1:
        return _gather(params, ragged.as_ragged(indices))
    rows = ragged_indexing.gather_rows(params, reshaping.reshape(indices, [-1]))
    return rows if indices.ndim else rows.values


@_version_of(joining.concat)
def _concat(values: Any, axis: Any, name: str | None = None) -> Any:
    items = values if isinstance(values, list | tuple) else [values]
    parts = [ragged.as_ragged(x) for x in items]
    axis = check_axis(as_integer(axis, "The axis"), ragged.known_rank(parts[0]))
    if axis > 1:
        model = functools.reduce(_with_same_rows, parts)
        return model._rewrap(joining.concat([x.values for x in parts], axis - 1))
    joined = joining.concat([x.values for x in parts], 0)
    lengths = [casting.cast(x.row_lengths(), dtypes.int64) for x in parts]
    if axis == 0:
        return ragged.assemble(joined, ragged.splits_for(joining.concat(lengths, 0)))
    ids = joining.concat([casting.cast(x.value_rowids(), dtypes.int64) for x in parts], 0)
    splits = ragged.splits_for(arithmetic.add_n(lengths))
    return ragged.assemble(gathering.gather(joined, sorting.argsort(ids)), splits)


@_version_of(reducing.apply_reduction)  # type: ignore[has-type]
def _reduce(op: reducing.Reduction, x: Any, name: str | None = None) -> Any:
    """The mean of integers is a float here."""
    if isinstance(op, reducing.Mean):
        total = reducing.Sum(op.axes, op.keepdims)
        return _reduce(total, x) / _reduce(total, creation.ones_like(x))
    # These can go one axis at a time, and have a value to pad with that changes nothing.
    kinds = reducing.Sum, reducing.Prod, reducing.Max, reducing.Min, reducing.All, reducing.Any
    if type(op) not in kinds:
        raise RaggedError(f"{op.type} has no version for ragged tensors. Pad with .to_tensor().")
    axes = sorted(check_axes(op.axes, ragged.known_rank(x)), reverse=True)
    if len(axes) == x.shape.rank:
        everything = apply(type(op)(None, False), x.flat_values)
        return reshaping.reshape(everything, [1] * len(axes)) if op.keepdims else everything
    for axis in axes:
        x = _reduce_axis(type(op), x, axis, op.keepdims)
    return x


def _reduce_axis(kind: type[reducing.Reduction], x: Any, axis: int, keepdims: bool) -> Any:
    if not isinstance(x, ragged.RaggedTensor):
        return apply(kind((axis,), keepdims), x)
    if axis > 1:
        return x._rewrap(_reduce_axis(kind, x.values, axis - 1, keepdims))
    if axis == 1:
        reduced = _combine(kind, x.values, x.value_rowids(), x.nrows())
        return reduced[:, None] if keepdims else reduced
    reduced = _combine(kind, x, creation.zeros_like(x.row_lengths()), 1)[0]
    return reduced[None] if keepdims else reduced


def _combine(kind: type[reducing.Reduction], x: Any, ids: Tensor, count: TensorLike) -> Any:
    """Reduce the rows of `x` that share an id, into row number `id` of `count` rows."""
    if isinstance(x, ragged.RaggedTensor):
        longest = arithmetic.maximum(_combine(reducing.Max, x.row_lengths(), ids, count), 0)
        splits = ragged.splits_for(longest)
        inner_ids = copying.repeat(gathering.gather(splits, ids), x.row_lengths()) + x._columns()
        return ragged.assemble(_combine(kind, x.values, inner_ids, splits[-1]), splits)
    # What is left in a row that nothing goes into: the reduction of no elements.
    nothing = apply(kind((0,), False), x[:0])
    scatter = {
        reducing.Sum: scattering.tensor_scatter_nd_add,
        reducing.Max: scattering.tensor_scatter_nd_max,
        reducing.Min: scattering.tensor_scatter_nd_min,
    }.get(kind)
    if scatter is None:  # pad each group to the length of the longest, and reduce as usual
        order = sorting.argsort(ids)
        groups = ragged.RaggedTensor.from_value_rowids(
            gathering.gather(x, order), gathering.gather(ids, order), count
        )
        return apply(kind((1,), False), groups.to_tensor(reshaping.stop_gradient(nothing)))
    start = copying.repeat(reshaping.stop_gradient(nothing)[None], count, 0)
    return scatter(start, ids[:, None], x)
