"""The matrix product inside a compiled step on tiny tensors."""

from __future__ import annotations

from minitensor.core import Array
from minitensor.kernels.jit import inline


@inline()
def tiny_matmul(a: Array, b: Array, out: Array) -> None:
    """The product by its definition. For a few thousand multiplications, that beats a call."""
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            total = 0.0
            for k in range(a.shape[1]):
                total += a[i, k] * b[k, j]
            out[i, j] = total
