"""The choice between an op's NumPy forward, the same on several threads, and its numba kernel."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np

from minitensor.core import Array, Op
from minitensor.core.context import context
from minitensor.explain.callers import teach
from minitensor.kernels import numba_is_installed
from minitensor.runtime.eager import Wrapper


@contextmanager
def backend(name: str) -> Iterator[Counter[str]]:
    """Run the ops of a `with` block on "numpy", on "numba", or as the default "auto" chooses.

    Only some ops have a numba kernel, and only for float32; the rest always use NumPy. The block
    gets a `Counter` of the kernels that really ran in it. Without numba, as in a browser, "numba"
    gives a warning and runs on NumPy.

    >>> with mt.backend("numpy") as kernels:
    ...     probabilities = mt.nn.softmax([1.0, 2.0])
    >>> kernels
    Counter()
    """
    if name not in ("auto", "numpy", "numba"):
        raise ValueError(f'The back end is "numpy", "numba" or "auto", not {name!r}.')
    if name == "numba" and not numba_is_installed():
        teach("There is no numba here, so these ops run on NumPy, and no kernel is counted.")
        name = "auto"
    outer, calls = context.kernel_calls, Counter[str]()
    try:
        sizes = AtAnySize.switched_on() if name == "numba" else nullcontext()
        with sizes, context.override(backend=name, kernel_calls=calls):
            yield calls
    finally:
        if outer is not None:
            outer.update(calls)


def _own_forward(op: Op, *arrays: Array) -> Any:
    return op.forward(*arrays)


@functools.cache
def _ways(kind: type[Op]) -> tuple[Any, Callable[..., Any]]:
    """An op's kernel, if it has one, and its way with NumPy."""
    from minitensor.kernels import table  # it needs every family of ops, which are slow to import

    keep_freed_blocks()
    threaded = [table.THREADED[x] for x in kind.__mro__ if x in table.THREADED]
    return table.KERNELS.get(kind), [*threaded, _own_forward][0]


def choose_forward(op: Op, arrays: list[Array]) -> Callable[..., Any]:
    """Pick one of an op's ways to compute. They agree, except for rounding."""
    kind: Any = type(op)
    kernel, with_numpy = _ways(kind)
    if context.backend == "numpy":
        return _own_forward
    if kernel is None or not _suits(kernel, op, arrays):
        return with_numpy
    if context.kernel_calls is not None:
        context.kernel_calls[op.type] += 1
    return kernel.forward  # type: ignore[no-any-return]


def _suits(kernel: Any, op: Op, arrays: list[Array]) -> bool:
    if arrays[0].dtype != np.float32 or not all(x.size for x in arrays):
        return False
    return context.backend == "numba" or (kernel.wins(op, *arrays) and numba_is_installed())


class WithKernels(Wrapper):
    """The eager mode, with a faster way for large arrays where the tables of kernels have one."""

    depth = 0

    def forward_large(self, op: Op, arrays: list[Array]) -> Any:
        return choose_forward(op, arrays)(op, *arrays)


class AtAnySize(WithKernels):
    """The same for small arrays too, while some thread asks for "numba"."""

    depth, large = 1, 0


WithKernels.switch("always", True)


@functools.cache
def keep_freed_blocks() -> None:
    """Linux's allocator hands a large freed block back to the system, and is slow to get it again.

    Once it has seen a block of this size freed, it keeps the smaller ones.
    """
    np.empty(31 * 2**20, np.uint8)
