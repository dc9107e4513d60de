"""The elements of a tensor, dense or ragged, as the pictures read them."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from typing import Any, TypeAlias

from minitensor.core import Array, DType, Operand, TensorLike, nest
from minitensor.core.context import context
from minitensor.core.dtypes import FROM_NUMPY
from minitensor.ops.conversion import as_tensor
from minitensor.ops.ragged.ragged_tensor import RaggedTensor
from minitensor.viz import typed
from minitensor.viz.drawing import lettering

Index: TypeAlias = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Table:
    """It holds arrays and no tensor, so a picture adds nothing to `mt.memory()`."""

    values: Array
    splits: tuple[Array, ...] = ()  # for each ragged axis, where its rows start

    @staticmethod
    def of(value: TensorLike) -> Table:
        if isinstance(value, RaggedTensor):
            inner = Table.of(value.values)
            return Table(inner.values, (Table.of(value.row_splits).values, *inner.splits))
        if isinstance(value, Operand | nest.Composite) and getattr(value, "owner", None):
            raise TypeError(
                "A graph's tensor has no elements to draw. Use viz.graph(x), or run it."
            )
        with context.override(graph=None, tapes=()):
            return Table((value if isinstance(value, Operand) else as_tensor(value))._host_array)

    @staticmethod
    def dense(value: TensorLike) -> Table:
        table = Table.of(value)
        if table.splits:
            raise TypeError("This picture needs a rectangular tensor. Pad it with .to_tensor().")
        return table

    @property
    def dtype(self) -> DType:
        return FROM_NUMPY[self.values.dtype]

    @property
    def shape(self) -> tuple[int | None, ...]:
        if not self.splits:
            return tuple(self.values.shape)
        return (len(self.splits[0]) - 1, *[None] * len(self.splits), *self.values.shape[1:])

    @property
    def rank(self) -> int:
        return len(self.shape)

    def length(self, outer: Index) -> int:
        """How many positions the next axis has, after these."""
        size = self.shape[len(outer)]
        if size is not None:
            return size
        splits, row = self.splits[len(outer) - 1], self.locate(outer)[0]
        return int(splits[row + 1] - splits[row])

    def locate(self, index: Index) -> Index:
        """Where an element is in `values`."""
        for splits in self.splits[: len(index) - 1]:
            index = (int(splits[index[0]]) + index[1], *index[2:])
        return index

    def __getitem__(self, index: Index) -> Any:
        return self.values[self.locate(index)]

    def indices(self, outer: Index = ()) -> Any:
        """The index of each element, in reading order."""
        if len(outer) == self.rank or self.values.size == 0:
            return iter([outer] * bool(self.values.size))
        inner = (self.indices((*outer, i)) for i in range(self.length(outer)))
        return itertools.chain.from_iterable(inner)

    def read_index(self, words: str) -> Index | None:
        """The position that was typed, or None for nothing."""
        numbers = typed.integers(words)
        if not numbers:
            return None if self.rank else ()
        if len(numbers) != self.rank:
            needed = lettering.count(self.rank, "number")
            raise ValueError(f"A position in shape {self.shape} has {needed}, one for each axis.")
        index: Index = ()
        for axis, number in enumerate(numbers):
            size = self.length(index)
            if not -size <= number < size:
                raise ValueError(f"{number} is outside axis {axis}, whose size there is {size}.")
            index += (number % size,)
        return index
