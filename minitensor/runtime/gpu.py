"""The GPU back end, which is CuPy: NumPy's functions, on arrays in an NVIDIA card's memory.

NumPy hands a call such as `np.exp(x)` on to whichever library `x` belongs to. So an op's `forward`
runs on a GPU as it is written, and all that is left for this file is to find CuPy.
"""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable
from typing import Any

from minitensor.core import Array

cupy: Any = None  # the module, once a GPU has been asked for and found


@functools.cache
def _search() -> tuple[int, str]:
    """Count the GPUs, and say what went wrong, if anything. This imports CuPy, which is slow."""
    global cupy
    try:
        module = importlib.import_module("cupy")
        found = int(module.cuda.runtime.getDeviceCount())
    except Exception as error:  # there may be no card, or a driver that does not suit CuPy
        is_absent = isinstance(error, ModuleNotFoundError) and error.name == "cupy"
        return 0, "" if is_absent else f"CuPy is installed, but says: {str(error).strip()}"
    cupy = module if found else None
    return found, ""


def count() -> int:
    """The number of GPUs that can be used."""
    return _search()[0]


def advice() -> str:
    """What to tell someone who asks for a GPU that is not there."""
    found, trouble = _search()
    if found:
        return f"This machine has {found}, and the first is GPU:0."
    return f"A GPU needs an NVIDIA card and CuPy: see docs/devices.md. {trouble}"


def holds(array: object) -> bool:
    """Whether an array is in the memory of a GPU."""
    return cupy is not None and isinstance(array, cupy.ndarray)


def special_function(name: str) -> Callable[[Array], Array]:
    """A function that NumPy lacks, such as "erf"."""
    function: Callable[[Array], Array] = getattr(
        importlib.import_module("cupyx.scipy.special"), name
    )
    return function


def select(index: int) -> None:
    """Choose the GPU on which this thread makes arrays and starts kernels."""
    if count() > 1:
        cupy.cuda.Device(index).use()
