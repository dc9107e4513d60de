"""Elementwise functions that NumPy lacks, for float32."""

from __future__ import annotations

import numpy as np

from minitensor.core import Array
from minitensor.kernels import vector_math
from minitensor.kernels.jit import in_one_layout, kernel
from minitensor.kernels.threads import in_bands


@kernel()
def _erf(x: Array, out: Array) -> None:
    for i in range(len(x)):
        out[i] = vector_math.erf(x[i])


def erf(x: Array) -> Array:
    """The error function."""
    out = np.empty(x.shape, np.float32)
    in_bands(_erf, [in_one_layout(x).reshape(-1), out.reshape(-1)])
    return out
