"""Max pooling and its gradient, for float32. `ops/nn/pooling.py` has the NumPy.

NumPy passes over the images once for each place in the window. These loops pass once. The innermost
runs along the channels, which lie side by side in memory. An index that is unsigned needs no
check for counting from the end.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from minitensor.core import Array
from minitensor.kernels.jit import kernel
from minitensor.kernels.threads import in_bands
from minitensor.kernels.vector_math import maximum


@kernel()
def _largest(padded: Array, out: Array, geometry: Any) -> None:
    rows, columns, down, across, _, _ = geometry
    for n, y in np.ndindex(out.shape[:2]):
        out[n, y].reshape(-1)[:] = -np.inf
        for i, j in np.ndindex(rows, columns):
            for x in range(out.shape[2]):
                row, column = np.uint64(y * down + i), np.uint64(x * across + j)
                for c in range(out.shape[3]):
                    out[n, y, x, c] = maximum(padded[n, row, column, c], out[n, y, x, c])


@kernel()
def _route_gradient(padded: Array, slope: Array, largest: Array, out: Array, geometry: Any) -> None:
    rows, columns, down, across, _, _ = geometry
    for n in range(len(slope)):
        out[n].reshape(-1)[:] = 0
        for y in range(slope.shape[1]):
            left = slope[n, y].copy()  # the part of the slope that no pixel has claimed
            for i, j in np.ndindex(rows, columns):
                for x in range(slope.shape[2]):
                    row, column = np.uint64(y * down + i), np.uint64(x * across + j)
                    for c in range(slope.shape[3]):
                        wins, share = padded[n, row, column, c] == largest[n, y, x, c], left[x, c]
                        out[n, row, column, c] += share if wins else np.float32(0)
                        left[x, c] = np.float32(0) if wins else share


def max_pool(window: Any, padded: Array, output: tuple[int, ...]) -> Array:
    """The largest pixel of each window."""
    out = np.empty(output, np.float32)
    arrays = [np.ascontiguousarray(padded), out]
    in_bands(_largest, arrays, [window.numbers()], work=padded.size // 4)
    return out


def max_pool_gradient(window: Any, slope: Array, padded: Array, largest: Array) -> Array:
    """The gradient for the padded images."""
    out = np.empty(padded.shape, np.float32)
    arrays = [*map(np.ascontiguousarray, (padded, slope, largest)), out]
    in_bands(_route_gradient, arrays, [window.numbers()], work=padded.size // 2)
    return out
