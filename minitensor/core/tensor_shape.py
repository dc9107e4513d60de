"""`TensorShape`, the object that users get from `tensor.shape`.

Inside the library a shape is a plain tuple (see `spec.py`). This class adds TensorFlow's methods.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable, Iterator
from typing import Any, overload

from minitensor.core.errors import ShapeError
from minitensor.core.spec import Shape, compatible, is_known, merge_shapes, show_shape


class TensorShape:
    """The size of each axis. A size is None if unknown; `TensorShape(None)` has unknown rank.

    >>> shape = mt.TensorShape([None, 8, 8])
    >>> shape.rank, shape[1:], shape.is_compatible_with([32, 8, 8])
    (3, TensorShape([8, 8]), True)
    """

    __slots__ = ("sizes",)
    sizes: Shape

    def __init__(self, dims: Any) -> None:
        if dims is None or isinstance(dims, TensorShape):
            self.sizes = None if dims is None else dims.sizes
        else:
            self.sizes = tuple(map(_as_size, dims if isinstance(dims, Iterable) else [dims]))

    @property
    def rank(self) -> int | None:
        """The number of axes, or None if that is unknown."""
        return None if self.sizes is None else len(self.sizes)

    ndims = rank

    def as_list(self) -> list[int | None]:
        """The sizes, as a list."""
        if self.sizes is None:
            raise ShapeError("This shape has an unknown rank, so its sizes cannot be listed.")
        return list(self.sizes)

    def num_elements(self) -> int | None:
        """The product of the sizes, or None if any is unknown."""
        return math.prod(self.sizes) if is_known(self.sizes) else None

    def is_fully_defined(self) -> bool:
        """Whether the rank and every size are known."""
        return is_known(self.sizes)

    def is_compatible_with(self, other: Any) -> bool:
        """Whether one tensor could have both this shape and `other`."""
        return compatible(self.sizes, TensorShape(other).sizes)

    def assert_is_compatible_with(self, other: Any) -> None:
        """Raise a `ValueError` unless one tensor could have both this shape and `other`."""
        self.merge_with(other)

    def merge_with(self, other: Any) -> TensorShape:
        """Combine what two descriptions of one shape know."""
        shapes = self.sizes, TensorShape(other).sizes
        return TensorShape(merge_shapes(*shapes, "These shapes are not compatible"))

    def concatenate(self, other: Any) -> TensorShape:
        """The axes of this shape, followed by those of `other`."""
        first, second = self.sizes, TensorShape(other).sizes
        return TensorShape(None if first is None or second is None else first + second)

    def __add__(self, other: Any) -> TensorShape:
        return self.concatenate(other)

    def __radd__(self, other: Any) -> TensorShape:
        return TensorShape(other).concatenate(self)

    @overload
    def __getitem__(self, key: int) -> int | None: ...
    @overload
    def __getitem__(self, key: slice) -> TensorShape: ...
    def __getitem__(self, key: int | slice) -> int | TensorShape | None:
        if isinstance(key, slice):
            return TensorShape(None if self.sizes is None else self.sizes[key])
        if self.sizes is not None and not -len(self.sizes) <= key < len(self.sizes):
            raise IndexError(f"The shape {self} has no axis {key}.")
        return None if self.sizes is None else self.sizes[key]

    def __iter__(self) -> Iterator[int | None]:
        return iter(self.as_list())

    def __len__(self) -> int:
        return len(self.as_list())

    def __bool__(self) -> bool:
        return self.sizes is not None

    def __eq__(self, other: object) -> bool:
        try:
            return self.sizes == TensorShape(other).sizes
        except (TypeError, ValueError):
            return False

    def __hash__(self) -> int:
        return hash(self.sizes)

    def __repr__(self) -> str:
        return f"TensorShape({None if self.sizes is None else list(self.sizes)})"

    def __str__(self) -> str:
        return show_shape(self.sizes)


def _as_size(value: Any) -> int | None:
    if value is None:
        return None
    if not hasattr(value, "__index__"):
        raise TypeError(f"The size of an axis is an integer or None, not {value!r}.")
    size = operator.index(value)
    if size < 0:
        raise ShapeError(f"The size of an axis cannot be {size}. Write None for an unknown size.")
    return size
