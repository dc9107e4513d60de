"""Managing memory by hand, as TensorFlow.js does: `dispose`, `tidy`, `keep` and `memory`.

Python frees tensors by itself, so here none of this is required. In a browser it is: the garbage
collector cannot see the memory of a WebGL texture.
"""

from __future__ import annotations

import inspect
import weakref
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from minitensor.core import Array, Operand, Tensor, nest
from minitensor.core.context import context
from minitensor.core.operand import next_id
from minitensor.explain.callers import learners_line
from minitensor.runtime import devices, gpu
from minitensor.runtime.placement import device_of
from minitensor.runtime.storage import alive, buffer_of, release, report

Result = TypeVar("Result")

_COUNTS = ("num_tensors", "num_data_buffers", "num_bytes")


@dataclass(frozen=True)
class MemoryInfo(Mapping[str, int]):
    """What `memory` counted. Read a count as `info.num_bytes` or as `info["num_bytes"]`.

    The counts are for all devices together. `info.by_device["CPU:0"]` has those for one.
    """

    num_tensors: int
    num_data_buffers: int
    num_bytes: int
    by_device: Mapping[str, MemoryInfo] = field(default_factory=dict, repr=False, compare=False)

    def __getitem__(self, key: str) -> int:
        if key not in _COUNTS:
            raise KeyError(key)
        return int(getattr(self, key))

    def __iter__(self) -> Iterator[str]:
        return iter(_COUNTS)

    def __len__(self) -> int:
        return len(_COUNTS)


def memory() -> MemoryInfo:
    """Count the live tensors and Variables, the buffers that they use, and the bytes in those.

    >>> x = mt.zeros([10, 10])
    >>> before = mt.memory()
    >>> row = x[0]
    >>> mt.memory().num_tensors - before.num_tensors, mt.memory().num_bytes - before.num_bytes
    (1, 0)
    """
    arrays = [x._array for x in alive()]
    # Counting is no reason to import CuPy.
    found = devices.available("CPU" if gpu.cupy is None else None)
    parts = {str(d): MemoryInfo(*_count([x for x in arrays if device_of(x) == d])) for d in found}
    tensors, buffers, size = (sum(part[key] for part in parts.values()) for key in _COUNTS)
    return MemoryInfo(tensors, buffers, size, parts)


def _count(arrays: list[Array]) -> tuple[int, int, int]:
    buffers = {id(buffer): buffer for buffer in map(buffer_of, arrays)}
    return len(arrays), len(buffers), sum(map(bytes_in, buffers.values()))


def bytes_in(buffer: Array) -> int:
    """The size of a buffer. For strings, it is that of their text."""
    return sum(map(len, buffer.flat)) if buffer.dtype == object else buffer.nbytes


def dispose(container: Any) -> None:
    """Dispose of a tensor or Variable, or of all those in a nest. Anything else is left alone.

    >>> x = mt.ones([3])
    >>> mt.dispose({"inputs": [x]})
    >>> x.is_disposed
    True
    """
    for x in nest.flatten(container):
        if isinstance(x, Operand):
            x.dispose()


def keep(result: Result) -> Result:
    """Put a tensor, or a nest of them, out of reach of every `tidy`, and return it.

    >>> mt.keep(mt.ones([3])).kept
    True
    """
    for x in nest.flatten(result):
        if not isinstance(x, Operand):
            raise TypeError(f"keep takes tensors, not {type(x).__name__}.")
        vars(x)["_kept"] = True
    return result


def tidy(fn: Callable[[], Result]) -> Result:
    """Call `fn`, and then dispose of the tensors that it made and did not return.

    Variables are spared, and so is whatever `keep` was called on, or a tape or a trace still needs.

    >>> made = []
    >>> def step():
    ...     made.append(mt.ones([3]))
    ...     return made[0] * 2
    >>> result = mt.tidy(step)
    >>> made[0].is_disposed, result.is_disposed
    (True, False)
    """
    if not callable(fn) or inspect.iscoroutinefunction(fn):
        raise TypeError("tidy takes a plain function of no arguments: mt.tidy(lambda: a * b).")
    scope, result = Scope(context.scope), None
    observers = context.observers if scope.outer else (*context.observers, _note_new)
    report("tidy starts")
    try:
        with context.override(scope=scope, observers=observers):
            result = fn()
        return result
    finally:
        report("fn returns")
        scope.clean_up(_ids_within(result))
        report("tidy ends")


class Scope:
    """One call of `tidy`: the tensors that were made in it, and whatever may still need them."""

    def __init__(self, outer: Scope | None) -> None:
        self.outer, self._first_id = outer, next_id()
        self.made = weakref.WeakValueDictionary[int, Operand]()
        self.holders = weakref.WeakSet[Any]()  # tapes and graphs

    def clean_up(self, returned: set[int]) -> None:
        needed = {id(x) for holder in self.holders for x in self._needed_by(holder)} | returned
        line = learners_line()
        for x in list(self.made.values()):
            if id(x) not in needed and not x.kept:
                release(x, "tidy", line)
            elif self.outer:  # now it is for the `tidy` around this one to decide
                self.outer.made[x.id] = x
        if self.outer:
            self.outer.holders |= self.holders

    def _needed_by(self, holder: Any) -> Iterator[Any]:
        yield from (outer for outer, _ in getattr(holder, "captures", {}).values())
        for step in reversed(getattr(holder, "steps", [])):
            if step.outputs and step.outputs[0].id < self._first_id:
                break
            yield from (*step.inputs, *step.outputs, *getattr(step.op, "used", ()))
        watched = getattr(holder, "watched", {})
        yield from (x for x in list(self.made.values()) if id(x) in watched)


def _note_new(x: Operand) -> None:
    if isinstance(x, Tensor):
        context.scope.made[x.id] = x
        context.scope.holders.update(tape for tape in context.tapes if hasattr(tape, "watched"))


def _ids_within(result: Any) -> set[int]:
    """Everything that a result holds: in containers, and in the attributes of objects."""
    seen: dict[int, Any] = {}
    pending = [result]
    while pending:
        item = pending.pop()
        if id(item) in seen:
            continue
        seen[id(item)] = item
        if isinstance(item, Mapping):
            pending += item.values()
        elif isinstance(item, list | tuple | set | frozenset | deque):
            pending += item
        elif not isinstance(item, Operand | type) and not inspect.ismodule(item):
            slots = [getattr(item, name, None) for name in getattr(item, "__slots__", ())]
            pending += [*getattr(item, "__dict__", {}).values(), *slots]
    return set(seen)
