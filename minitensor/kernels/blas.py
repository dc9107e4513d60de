"""Matrix products, and which threads compute them.

BLAS, the library behind NumPy's products, has threads of its own. Once woken, they spin for tens of
milliseconds, in the way of our kernels' threads and of other programs. So only a large product may
wake them.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from minitensor.core import Array
from minitensor.core.floats import quietly
from minitensor.kernels.threads import PRODUCTS_PER_ELEMENT, in_bands

# In multiplications. BLAS leaves a small product on one thread by itself. A large one takes a core
# a third of a millisecond.
SMALL, LARGE = 2**18, 2**24

_product = quietly(np.matmul)  # with no warning about an infinity


@functools.cache
def _libraries() -> list[Any]:
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


def _without_blas_threads(function: Callable[..., object], *arguments: Any, **options: Any) -> None:
    # The setting is the whole process's. Whichever thread lowers it restores it.
    lowered = [(blas, count) for blas in _libraries() if (count := blas.get_num_threads()) > 1]
    try:
        for blas, _ in lowered:
            blas.set_num_threads(1)
        function(*arguments, **options)
    finally:
        for blas, count in lowered:
            blas.set_num_threads(count)


def matmul(a: Array, b: Array, out: Array) -> None:
    """Write `a @ b` into `out`. A batch of small products is shared among our own threads."""
    rows, inner, columns = a.shape[-2], a.shape[-1], b.shape[-1]
    if out.size * inner <= SMALL or rows * inner * columns >= LARGE:
        _product(a, b, out)
    elif out.ndim == 2:
        _without_blas_threads(_product, a, b, out)
    else:
        whole = [np.broadcast_to(x, out.shape[:-2] + x.shape[-2:]) for x in (a, b)]
        work = out.size * inner // PRODUCTS_PER_ELEMENT
        _without_blas_threads(in_bands, _product, [*whole, out], work=work)


def product(a: Array, b: Array) -> Array:
    """`a @ b`, in a new array."""
    batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2]) if b.ndim > 2 else a.shape[:-2]
    out = np.empty((*batch, a.shape[-2], b.shape[-1]), a.dtype)
    if b.ndim == 2 and a.size and b.size:  # one tall product beats many small ones
        matmul(a.reshape(-1, len(b)), b, out.reshape(-1, b.shape[1]))
    else:
        matmul(a, b, out)
    return out
