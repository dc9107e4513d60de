"""From whatever was given to `fit`, to batches of tensors."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import Any

import minitensor as mt
from minitensor.core import nest
from minitensor.data.dataset import kept_on_cpu
from minitensor.runtime.blocks import made_on_cpu


def as_tensors(data: Any) -> Any:
    """Lists of numbers are one tensor. Arrays in a list or a dictionary are several inputs."""
    if isinstance(data, dict):
        return {key: as_tensors(value) for key, value in data.items()}
    if isinstance(data, list | tuple) and data and all(len(getattr(x, "shape", ())) for x in data):
        return tuple(map(as_tensors, data))
    with mt.device(None):
        return None if data is None else mt.convert_to_tensor(data)


def count_rows(data: Any) -> int:
    """The number of examples, which every tensor must agree on."""
    shapes = [x.shape for x in nest.flatten(data) if x is not None]
    counts = {shape[0] if shape.rank else 0 for shape in shapes}
    if len(counts) != 1 or 0 in counts:
        raise ValueError(
            "The inputs and labels need the same number of rows, and at least one, but have "
            f"shapes {', '.join(map(str, shapes))}."
        )
    return int(counts.pop())


def rows(data: Any, which: Any) -> Any:
    """Some rows of each tensor, by a slice or by positions."""

    def pick(x: Any) -> Any:
        return x if x is None else x[which] if isinstance(which, slice) else mt.gather(x, which)

    return nest.map_leaves(pick, data)


class Batches:
    """The batches of one epoch after another. Each is a pair of inputs and labels."""

    def __init__(self, x: Any, y: Any, batch_size: int | None, steps: int | None = None) -> None:
        self._size, self._steps = 32 if batch_size is None else batch_size, steps
        if self._size < 1 or (steps is not None and steps < 1):
            raise ValueError("The batch size and the number of steps must be at least 1.")
        self._dataset = x if isinstance(x, mt.data.Dataset) else None
        self._left_over: Iterator[Any] = iter(())
        if self._dataset is None:
            self._data = kept_on_cpu((as_tensors(x), as_tensors(y)))
            self._whole: float = math.ceil(count_rows(self._data) / self._size)
        elif y is not None or batch_size is not None:
            raise ValueError(
                "A Dataset brings its own labels and batches. Give no y or batch_size."
            )
        else:
            self._whole = self._dataset._length
        if self._whole == 0 or (self._whole == math.inf and steps is None):
            raise ValueError(
                "This Dataset is empty or endless. For an endless one, say how many steps."
            )

    def __len__(self) -> int:
        return self._steps or int(self._whole)

    def epoch(self, seed: Any = None, shuffle: bool = False) -> Iterator[tuple[Any, Any]]:
        """One pass. With a number of steps, an epoch goes on from where the last one stopped."""
        passes = (self._pass(seed and (*seed, turn), shuffle) for turn in itertools.count())
        for _ in range(len(self)):
            if (batch := next(self._left_over, None)) is None:
                self._left_over = made_on_cpu(next(passes))
                batch = next(self._left_over)
            yield batch

    def from_the_start(self) -> Iterator[tuple[Any, Any]]:
        """One pass, which forgets where the last one stopped."""
        self._left_over = iter(())
        return self.epoch()

    def _pass(self, seed: Any, shuffle: bool) -> Iterator[tuple[Any, Any]]:
        if self._dataset is not None:
            yield from map(_as_pair, self._dataset._elements(seed))
            return
        count = count_rows(self._data)
        if shuffle:
            key = [seed[0] + seed[2], seed[1]]
            order = mt.argsort(mt.random.stateless_uniform([count], key, dtype=mt.float64))
        for start in range(0, count, self._size):
            part = slice(start, start + self._size)
            yield rows(self._data, order[part] if shuffle else part)


def _as_pair(element: Any) -> tuple[Any, Any]:
    parts = element if isinstance(element, tuple) else (element,)
    if len(parts) > 2:
        raise ValueError("A Dataset for a model gives inputs, or pairs of inputs and labels.")
    if any(x.shape.rank == 0 for x in nest.flatten(parts)):
        raise ValueError("This Dataset gives single examples. Call .batch(32) on it.")
    return parts[0], parts[1] if len(parts) > 1 else None


def split(x: Any, y: Any, fraction: float) -> tuple[Any, Any]:
    """Hold out the last rows."""
    if isinstance(x, mt.data.Dataset) or not 0 < fraction < 1:
        raise ValueError("validation_split is a fraction between 0 and 1, and takes no Dataset.")
    data = as_tensors(x), as_tensors(y)
    kept = math.floor(count_rows(data) * (1 - fraction))
    with mt.device(None):
        return rows(data, slice(kept)), rows(data, slice(kept, None))


def for_validation(data: Any, batch_size: int | None, steps: int | None) -> Batches | None:
    """Read the argument `validation_data`."""
    if data is None or isinstance(data, mt.data.Dataset):
        return None if data is None else Batches(data, None, None, steps)
    if not isinstance(data, tuple | list) or len(data) != 2:
        raise ValueError("validation_data is a pair, (x, y), or a Dataset.")
    return Batches(data[0], data[1], batch_size, steps)
