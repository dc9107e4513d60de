"""Turning the arguments of an op into tensors.

One rule matters most: a tensor never changes its dtype to suit another. Only a value that has no
dtype of its own yet, such as the 2 in `x * 2`, takes on that of the tensor beside it.
"""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from minitensor.core import EagerTensor, Operand, Tensor, TensorLike, TensorShape, dtypes, graph_for
from minitensor.core.dtype_errors import TEXT_ADVICE, wrong_dtype
from minitensor.core.dtypes import DType
from minitensor.core.errors import ConversionError, DTypeError
from minitensor.core.nest import Composite
from minitensor.explain.reprs import show_briefly
from minitensor.ops.arrays import HoldsTensorError, to_array


def as_tensor(value: TensorLike, dtype: DType | None = None) -> Tensor:
    """Make a tensor of `value`, unless it is one. The dtype, if given, is required."""
    if isinstance(value, Operand):
        if dtype is not None and dtype is not value.dtype:
            raise ConversionError(
                f"Expected {dtype.name}, but this tensor is {value.dtype.name}. "
                f"Convert it with mt.cast(x, {dtype!r})."
            )
        return value._read()
    if isinstance(value, TensorShape):
        return as_shape(value) if dtype is None else as_tensor(value.as_list(), dtype)
    try:
        return EagerTensor(to_array(value, dtype))
    except HoldsTensorError as found:
        inner_dtype = found.dtype
    # Imported late, because `joining` needs this module in order to load.
    from minitensor.ops.elementwise import casting
    from minitensor.ops.shapes import joining

    packed = joining.stack([convert_like(item, inner_dtype) for item in value], name="packed")
    return packed if dtype is None else casting.cast(packed, dtype)


def convert_like(value: TensorLike, dtype: DType) -> Tensor:
    """Convert the partner of a tensor of this dtype. If it is a tensor too, the op checks it."""
    if isinstance(value, Operand):
        return value._read()
    try:
        return as_tensor(value, dtype)
    except ConversionError:
        own = as_tensor(value).dtype
    message = f"This tensor is {dtype.name}, and cannot be combined with {show_briefly(value)}."
    if dtypes.string not in (own, dtype):
        message += (
            " Dtypes are never promoted for you: convert the tensor first, with "
            f"mt.cast(x, {own!r})."
        )
    else:
        message += f" {TEXT_ADVICE}"
    raise DTypeError(message)


def convert_together(*values: TensorLike) -> list[Tensor]:
    """Convert values that must share a dtype: that of the first tensor, or else the first value."""
    for value in values:
        if isinstance(value, Operand):
            dtype = value.spec.dtype
            return [convert_like(value, dtype) for value in values]
    return convert_in_order(*values)


def convert_in_order(first: TensorLike, *others: TensorLike) -> list[Tensor]:
    """Convert values that must share the dtype of the first, even if that is not a tensor.

    TensorFlow's `add` and `matmul` work this way. A program that they refuse should fail here too.
    """
    tensor = as_tensor(first)
    return [tensor, *[convert_like(other, tensor.spec.dtype) for other in others]]


def convert_for_add(*values: TensorLike) -> list[Tensor]:
    """TensorFlow lets `add(1, floats)` through in a graph, but not eagerly."""
    x, y = values
    is_strict = not isinstance(x, Operand) and isinstance(y, Operand) and not graph_for([y])
    return convert_in_order(x, y) if is_strict else convert_together(x, y)


def as_tensor_or_composite(value: TensorLike, dtype: DType | None = None) -> Any:
    """Like `as_tensor`, but a value of several tensors, such as a ragged one, stays as it is."""
    return value if isinstance(value, Composite) else as_tensor(value, dtype)


def convert_with_hint(value: TensorLike, hint: DType) -> Tensor:
    """Convert to the hinted dtype if the value allows it, and otherwise to its own."""
    with contextlib.suppress(ConversionError):
        return as_tensor(value, hint)
    return as_tensor(value)


def as_float(value: TensorLike, function: str, accepted: frozenset[DType] = dtypes.FLOAT) -> Tensor:
    """Convert the input of a function that makes sense only for floats."""
    tensor = as_tensor(value)
    if tensor.dtype not in accepted:
        raise wrong_dtype(f"The input of {function}", tensor.dtype, accepted)
    return tensor


def as_indices(value: TensorLike, what: str, accepted: frozenset[DType] = dtypes.INDEX) -> Tensor:
    """Convert an argument that holds positions or sizes. `what` names it in errors."""
    tensor = as_tensor(value)
    if tensor.spec.shape == (0,) and isinstance(value, Sequence):
        return as_tensor([], dtypes.int32)  # an empty list would otherwise be float32
    if tensor.dtype not in accepted:
        raise wrong_dtype(what, tensor.dtype, accepted)
    return tensor


def as_shape(shape: TensorLike) -> Tensor:
    """Convert an argument that is a shape. It is a tensor so that a graph can compute it."""
    if isinstance(shape, TensorShape):
        shape = shape.as_list()
    if isinstance(shape, list | tuple):
        if any(size is None for size in shape):
            raise ConversionError(
                f"The shape {list(shape)} holds None. In a graph, x.shape[0] is None until the "
                "graph runs: use mt.shape(x)[0], or let reshape work one size out with -1."
            )
        if all(type(size) is int and abs(size) < 2**31 for size in shape):
            return EagerTensor(np.array(shape, np.int32))
    tensor = as_tensor(shape)
    if tensor.dtype.is_floating and tensor.spec.shape != (0,):
        raise DTypeError(
            f"A shape cannot be {tensor.dtype.name}: sizes are whole numbers. n / 2 is always a "
            "float, so write n // 2, or convert the sizes with mt.cast(x, mt.int32)."
        )
    return as_indices(shape if tensor.dtype.is_floating else tensor, "A shape")


def as_integer(value: TensorLike, what: str) -> int:
    """Read an argument, such as an axis, that is a setting of the op and not one of its inputs."""
    if type(value) is int:
        return value
    array = as_indices(value, what, dtypes.INTEGER)._setting(what)
    if array.ndim:
        raise DTypeError(f"{what} must be a single integer, but has shape {array.shape}.")
    return int(array)


def as_axes(axis: TensorLike) -> tuple[int, ...]:
    """Read one axis, or a list of them."""
    if type(axis) is int:
        return (axis,)
    return tuple(as_indices(axis, "An axis", dtypes.INTEGER)._setting("An axis").ravel().tolist())


def as_index_dtype(out_type: Any) -> DType:
    """Read an argument that chooses between int32, the default, and int64."""
    dtype = dtypes.int32 if out_type is None else dtypes.as_dtype(out_type)
    if dtype not in dtypes.INDEX:
        raise wrong_dtype("The out_type", dtype, dtypes.INDEX)
    return dtype


def is_tensor(x: Any) -> bool:
    """Whether `x` is a tensor or a Variable.

    >>> mt.is_tensor(mt.constant(1)), mt.is_tensor(np.array(1))
    (True, False)
    """
    return isinstance(x, Operand)
