"""Matrix products, and which threads compute them.

BLAS, the library behind NumPy's products, has threads of its own. Once woken, they spin for tens of
milliseconds, in the way of our kernels' threads and of other programs. So only a huge product may
wake them. Any other is cut into bands, each of which is a product on one thread.
"""

from __future__ import annotations

import functools
import sys
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from minitensor.core import Array
from minitensor.core.floats import without_warnings
from minitensor.kernels import numba_is_installed
from minitensor.kernels.buffers import empty
from minitensor.kernels.threads import PRODUCTS_PER_ELEMENT, in_bands

# In multiplications. BLAS leaves a small product on one thread by itself. A large one takes a core
# about as long as those threads spin.
SMALL, LARGE = 2**18, 2**31
# NumPy keeps Python's lock during a product with under 500 results, as a band might have.
FEW_RESULTS = 4096
# So many rows, times a matrix of more elements than a core's own cache holds, have a kernel.
FEW_ROWS, LARGE_MATRIX, MIN_SIDE = range(2, 17), 2**19, 256
LONG_ROW = 32  # from here on, `einsum` repays what it spends on each result


class _Lowered(threading.local):
    counts: dict[Any, int] | None = None  # while this thread holds BLAS to one: what it had before


_lowered = _Lowered()
_owed: dict[Any, int] = {}  # if Ctrl-C stops us from giving those back, the next product does


def _product(a: Array, b: Array, out: Array) -> None:
    without_warnings().run(np.matmul, a, b, out)  # of an infinity


@functools.cache
def _libraries() -> list[Any]:
    if sys.platform == "emscripten":  # there is no BLAS, and looking for one gives a warning
        return []
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


def _set_threads(counts: dict[Any, int]) -> None:
    for blas, count in counts.items():
        blas.set_num_threads(count)


def without_blas_threads(function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """Make a call in which only large products use the threads of BLAS.

    To switch them off and on takes as long as a small product. So a loop does it only once.
    """
    # The setting is the whole process's, and threadpoolctl lets only one thread change it.
    if _lowered.counts is not None or threading.current_thread() is not threading.main_thread():
        return function(*arguments, **options)
    _owed.update({blas: count for blas in _libraries() if (count := blas.get_num_threads()) > 1})
    try:
        _lowered.counts = _owed
        _set_threads(dict.fromkeys(_owed, 1))
        return function(*arguments, **options)
    finally:
        _lowered.counts = None
        _set_threads(_owed)
        _owed.clear()


def _large_product(a: Array, b: Array, out: Array) -> None:
    counts = _lowered.counts or {}
    try:
        _set_threads(counts)
        _product(a, b, out)
    finally:
        _set_threads(dict.fromkeys(counts, 1))


def _shared_product(a: Array, b: Array, out: Array) -> None:
    """Cut a batch into its products, or one product along its longest side."""
    rows, inner, columns = a.shape[-2], a.shape[-1], b.shape[-1]
    # With a single row, reading `b` from memory is all the work.
    work = out.size * inner // PRODUCTS_PER_ELEMENT + (a.size + b.size) // 8
    is_deep = inner > 2 * max(rows, columns) or out.size < FEW_RESULTS
    if out.ndim > 2:
        whole = [np.broadcast_to(x, out.shape[:-2] + x.shape[-2:]) for x in (a, b)]
        in_bands(_product, [*whole, out], work=work)
    elif not _lowered.counts:  # the program has held BLAS to one thread, or we cannot
        _product(a, b, out)
    elif is_deep and out.dtype != np.float16:  # in which the parts would each be rounded
        in_bands(lambda a, b, out: _product(a.T, b, out), [a.T, b], totals=[out], work=work)
    elif rows >= columns:
        in_bands(lambda a, out: _product(a, b, out), [a, out], work=work)
    else:
        in_bands(lambda b, out: _product(a, b.T, out.T), [b.T, out.T], work=work)


def product_without_blas(a: Array, b: Array, out: Array) -> None:
    """A browser's NumPy has only a plain loop for this. `einsum` has a better one, along memory."""
    if out.dtype in (np.float32, np.float64) and a.shape[-1] >= LONG_ROW:
        rows, columns = np.ascontiguousarray(a), np.ascontiguousarray(b.mT)
        without_warnings().run(np.einsum, "...ij,...kj->...ik", rows, columns, out=out)
    else:
        _product(a, b, out)


def _has_few_rows(a: Array, b: Array) -> bool:
    if b.size < LARGE_MATRIX or not (a.ndim == b.ndim == 2 and len(a) in FEW_ROWS):
        return False
    is_plain = b.dtype == np.float32 and b.flags.forc and b.flags.aligned
    return is_plain and min(b.shape) >= MIN_SIDE and numba_is_installed()


def matmul(a: Array, b: Array, out: Array) -> None:
    """Write `a @ b` into `out`."""
    if out.size * a.shape[-1] <= SMALL:
        _product(a, b, out)
    elif sys.platform == "emscripten":
        product_without_blas(a, b, out)
    elif _has_few_rows(a, b):
        from minitensor.kernels import few_rows  # numba is slow to import

        without_blas_threads(few_rows.matmul, a, b, out)
    elif a.shape[-2] * a.shape[-1] * b.shape[-1] >= LARGE:
        _large_product(a, b, out)
    else:
        without_blas_threads(_shared_product, a, b, out)


def product(a: Array, b: Array) -> Array:
    """`a @ b`, in a new array."""
    batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2]) if b.ndim > 2 else a.shape[:-2]
    out = empty((*batch, a.shape[-2], b.shape[-1]), a.dtype)
    if a.ndim > 2 == b.ndim and a.size and b.size:  # one tall product beats many small ones
        matmul(a.reshape(-1, len(b)), b, out.reshape(-1, b.shape[1]))
    else:
        matmul(a, b, out)
    return out
