"""The choice between an op's NumPy forward, the same on several threads, and its numba kernel."""

from __future__ import annotations

import functools
import importlib.util
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from minitensor.core.context import context
from minitensor.core.errors import UnimplementedError
from minitensor.core.op import MIN_KERNEL_SIZE as MIN_KERNEL_SIZE
from minitensor.core.op import Op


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
        with context.override(backend=name, kernel_calls=calls):
            yield calls
    finally:
        if outer is not None:
            outer.update(calls)


@functools.cache
def numba_is_installed() -> bool:
    """Look for numba without importing it, which is slow."""
    return importlib.util.find_spec("numba") is not None


def choose_forward(op: Op, arrays: list[Any]) -> Callable[..., Any]:
    """Pick one of an op's ways to compute. They agree, except for rounding."""
    if context.backend == "numpy" or not isinstance(arrays[0], np.ndarray):
        return op.forward
    if not (op.has_kernel and _suits_kernel(op, arrays)):
        return op.threaded_forward
    if context.kernel_calls is not None:
        context.kernel_calls[op.type] += 1
    return op.numba_forward


def _suits_kernel(op: Op, arrays: list[Any]) -> bool:
    if arrays[0].dtype != np.float32 or not all(x.size for x in arrays):
        return False
    return context.backend == "numba" or (op.kernel_wins(*arrays) and numba_is_installed())
