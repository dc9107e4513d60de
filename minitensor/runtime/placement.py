"""Placement: choosing the device for an op, and copying its inputs there.

A tensor is on whichever device its array is: a NumPy array is on the CPU, and a CuPy array on a
GPU. Nothing else records it, so `.device` cannot be wrong.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from minitensor.core.context import context
from minitensor.core.dtypes import Array
from minitensor.core.errors import ResourceExhaustedError
from minitensor.core.spec import Spec
from minitensor.runtime import gpu
from minitensor.runtime.devices import CPU, Device, resolve

if TYPE_CHECKING:
    from minitensor.core.op import Op

# Makes an array, of the given dtype, from whatever a `forward` returned.
AsArray = Callable[[Any, Any], Array]


def place(op: Op, inputs: Sequence[Spec]) -> tuple[Sequence[Spec], AsArray]:
    """Bring an op's inputs to its device. Also return the function that puts its results there."""
    if not op.has_device:
        return inputs, _as_array_anywhere
    device = choose_device(op, inputs)
    moved: dict[tuple[int, Device], Spec] = {}  # `x * x` copies `x` once
    placed = []
    for i, x in enumerate(inputs):
        target = device if op.data_inputs is None or i < op.data_inputs else CPU
        if (id(x), target) not in moved:
            moved[id(x), target] = move(x, target)
        placed.append(moved[id(x), target])
    # An op with no data, such as a random draw, computes with NumPy. Only its result is moved.
    log_execution(op.type, CPU if op.data_inputs == 0 else device)
    if device == CPU:
        return placed, np.asarray
    gpu.select(device.number)
    return placed, functools.partial(_as_array_on, device)


def choose_device(op: Op, inputs: Sequence[Spec]) -> Device:
    """The block decides, unless the op belongs to a Variable, or can run only on the CPU."""
    device = resolve(op.variables[0].requested_device if op.variables else context.device)
    return device if device == CPU or op.runs_on_gpu(*inputs) else CPU


def device_of(array: Any) -> Device:
    """Where an array is."""
    return Device("GPU", array.device.id) if gpu.holds(array) else CPU


def move(x: Spec, device: Device) -> Spec:
    """The same tensor, with its elements on this device."""
    array = copy_to(x.value, device)
    return x if array is x.value else Spec(x.shape, x.dtype, array)


def copy_to(array: Any, device: Device) -> Any:
    """Copy an array to a device, unless it is there already. Text cannot leave the CPU."""
    source = device_of(array)
    if source == device or array.dtype == object:
        return array
    if context.log_placement:
        print(f"Copying {array.nbytes:,} bytes from {source} to {device}")
    try:
        if device == CPU:
            return array.get()  # waits until the GPU has computed it
        gpu.select(device.number)
        return gpu.cupy.asarray(array)
    except MemoryError as error:
        raise ResourceExhaustedError(
            f"{device} has no room for a tensor of shape {array.shape}. {error}"
        ) from None


def on_cpu(array: Any) -> Any:
    """The elements where Python and NumPy can read them."""
    return copy_to(array, CPU) if gpu.holds(array) else array


def log_execution(name: str, device: Device) -> None:
    """Print TensorFlow's line for an op, if that was asked for."""
    if context.log_placement:
        print(f"Executing op {name} in device {device.full_name}")


def _as_array_anywhere(result: Any, dtype: Any) -> Array:
    array: Array = (
        result.astype(dtype, copy=False) if gpu.holds(result) else np.asarray(result, dtype)
    )
    return array


def _as_array_on(device: Device, result: Any, dtype: Any) -> Array:
    array: Array = copy_to(_as_array_anywhere(result, dtype), device)
    return array
