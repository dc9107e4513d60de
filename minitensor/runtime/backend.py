"""The choice between an op's NumPy forward, the same on several threads, and its numba kernel."""

from __future__ import annotations

import functools
import importlib.util
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np

from minitensor.core import Array, Op
from minitensor.core.context import context
from minitensor.core.errors import UnimplementedError
from minitensor.core.registry import look_up
from minitensor.runtime.eager import Wrapper


@contextmanager
def backend(name: str) -> Iterator[Counter[str]]:
    """Run the ops of a `with` block on "numpy", on "numba", or as the default "auto" chooses.

    Only some ops have a numba kernel, and only for float32; the rest always use NumPy. The block
    gets a `Counter` of the kernels that really ran in it.

    >>> with mt.backend("numpy") as kernels:
    ...     probabilities = mt.nn.softmax([1.0, 2.0])
    >>> kernels
    Counter()
    """
    if name not in ("auto", "numpy", "numba"):
        raise ValueError(f'The back end is "numpy", "numba" or "auto", not {name!r}.')
    if name == "numba" and not numba_is_installed():
        raise UnimplementedError(
            'numba is not installed. Install it, or use mt.backend("auto"), which works without.'
        )
    outer, calls = context.kernel_calls, Counter[str]()
    try:
        sizes = AtAnySize.switched_on() if name == "numba" else nullcontext()
        with sizes, context.override(backend=name, kernel_calls=calls):
            yield calls
    finally:
        if outer is not None:
            outer.update(calls)


@functools.cache
def numba_is_installed() -> bool:
    """Look for numba without importing it, which is slow."""
    return importlib.util.find_spec("numba") is not None


def choose_forward(op: Op, arrays: list[Array]) -> Callable[..., Any]:
    """Pick one of an op's ways to compute. They agree, except for rounding."""
    from minitensor.kernels import table  # it needs every family of ops, which are slow to import

    if context.backend == "numpy":
        return op.forward
    kernel = table.KERNELS.get(type(op))
    if kernel is None or not _suits(kernel, op, arrays):
        return functools.partial(look_up(table.THREADED, op, table.on_one_thread), op)
    if context.kernel_calls is not None:
        context.kernel_calls[op.type] += 1
    return functools.partial(kernel.forward, op)


def _suits(kernel: Any, op: Op, arrays: list[Array]) -> bool:
    if arrays[0].dtype != np.float32 or not all(x.size for x in arrays):
        return False
    return context.backend == "numba" or (kernel.wins(op, *arrays) and numba_is_installed())


class WithKernels(Wrapper):
    """The eager mode, with a faster way for large arrays where the tables of kernels have one."""

    depth = 0

    def forward_large(self, op: Op, arrays: list[Array]) -> Any:
        keep_freed_blocks()
        return choose_forward(op, arrays)(*arrays)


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
