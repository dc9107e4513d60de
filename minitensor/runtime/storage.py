"""Where a tensor's elements are: in a buffer, which its views share.

Python frees a buffer when nothing refers to it any more. So to dispose of a tensor is only to drop
its reference, and to count memory is to look at the tensors that are still alive.
"""

from __future__ import annotations

import functools
import itertools
import weakref
from typing import Any, NoReturn

import numpy as np

from minitensor.core.context import context
from minitensor.core.dtypes import Array
from minitensor.core.errors import DisposedError
from minitensor.core.spec import Spec
from minitensor.explain.callers import Line, learners_line
from minitensor.runtime.placement import device_of, on_cpu

# Every eager tensor and Variable that has its elements, by `id`, oldest first.
live: dict[int, weakref.ref[Stored]] = {}
next_id = itertools.count().__next__
_forget = live.pop

# Linux's allocator hands a large freed block back to the system, and to get it again takes longer
# than to compute on it. Once it has seen a block of this size freed, it keeps the smaller ones.
np.empty(31 * 2**20, np.uint8)

_data_ids: dict[int, int] = {}
_next_data_id = itertools.count().__next__


class Stored:
    """The part of a tensor or a Variable that has to do with memory."""

    spec: Spec
    _id = -1
    _kept = False
    _scope: object = None  # the `tidy` that will dispose of it
    _holders: frozenset[weakref.ref[Any]] = frozenset()  # tapes and graphs that need it

    def _register(self) -> None:
        self._id = number = next_id()
        # A `__del__` written in Python would now and then swallow a KeyboardInterrupt.
        live[number] = weakref.ref(self, functools.partial(_forget, number))

    @property
    def _array(self) -> Array:
        """The elements themselves, on whichever device they are."""
        raise NotImplementedError

    @property
    def _host_array(self) -> Array:
        """The elements as a NumPy array. It is a copy only if they are on a GPU."""
        array: Array = on_cpu(self._array)
        return array

    @property
    def device(self) -> str:
        """The full name of the device whose memory holds the elements."""
        return device_of(self._array).full_name

    @property
    def id(self) -> int:
        """A number of its own. Later tensors have higher ones."""
        return self._id

    @property
    def data_id(self) -> int:
        """The number of the buffer that holds the elements. Views of one buffer share it."""
        buffer = buffer_of(self._array)
        if id(buffer) not in _data_ids:
            _data_ids[id(buffer)] = _next_data_id()
            weakref.finalize(buffer, _data_ids.pop, id(buffer))
        return _data_ids[id(buffer)]

    @property
    def strides(self) -> tuple[int, ...]:
        """For each axis, how many elements further on in the buffer its next position is."""
        array = self._array
        return tuple(stride // array.itemsize for stride in array.strides)

    @property
    def kept(self) -> bool:
        """Whether `mt.keep` has put it out of reach of `mt.tidy`."""
        return self._kept

    @property
    def is_disposed(self) -> bool:
        """Whether it has let go of its elements."""
        return isinstance(self.spec, Disposed)

    def dispose(self) -> None:
        """Let go of the elements now. Their buffer is freed unless another tensor shares it."""
        self._dispose("dispose", learners_line())
        context.report("dispose")

    def _dispose(self, by: str, line: Line) -> None:
        # A symbolic tensor is not in the list, and has nothing to free.
        if live.pop(self._id, None) is not None:
            self.spec = Disposed(self.spec, by, line)


class Disposed(Spec):
    """What is left of a disposed tensor. Every use asks for `value`, so one check serves all."""

    def __init__(self, spec: Spec, by: str, line: Line) -> None:
        self.shape, self.dtype, self._by, self._line = spec.shape, spec.dtype, by, line

    @property
    def value(self) -> NoReturn:
        advice = "\nReturn it from the function, or call mt.keep on it." * (self._by == "tidy")
        raise DisposedError(
            f"This {self.dtype.name} tensor of shape {self.shape} is disposed. Its elements were "
            f"freed by {self._by}, at {self._line}{advice}"
        )


def buffer_of(array: Any) -> Any:
    """The array that owns the memory which this one shows."""
    while getattr(array, "base", None) is not None:
        array = array.base
    return array


def hold(holder: object, *needed: Stored) -> None:
    """Keep `tidy` from taking these tensors for as long as `holder` exists."""
    if context.scope is not None:
        for x in needed:
            if x._scope is not None:
                x._holders |= {weakref.ref(holder)}
