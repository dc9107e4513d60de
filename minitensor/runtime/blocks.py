"""`with device(...)` only notes a wish. `placement.py` grants it, op by op."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

from minitensor.core.context import Context, context
from minitensor.runtime.devices import CPU, Device, LogicalDevice, as_switch, parse
from minitensor.runtime.placement import Placing

Item = TypeVar("Item")


def device(device_name: str | LogicalDevice | None) -> AbstractContextManager[None]:
    """Run the ops of a `with` block, and make its Variables, on "CPU:0" or on "GPU:0".

    An input that is on another device is copied. Outside any block, and with a name of None, ops
    run on the CPU. If the device is absent, they run on the CPU too, with one warning.

    >>> with mt.device("CPU:0"):
    ...     (mt.constant(1.0) + 2).device
    '/job:localhost/replica:0/task:0/device:CPU:0'
    """
    if device_name is None:
        return Block(None)
    wanted = parse(device_name)
    if wanted is None:
        return nullcontext()
    return Block(wanted)


class Block(threading.local):
    """A program may keep one, as `gpu = mt.device("GPU:0")`, and enter it many times."""

    def __init__(self, wanted: Device | None) -> None:
        self._wanted = wanted
        self._outer: list[Device | None] = []

    def __enter__(self) -> None:
        self._outer.append(context.device)
        context.device = self._wanted
        self._switch(True)

    def __exit__(self, *error: object) -> None:
        self._switch(False)
        context.device = self._outer.pop()

    def _switch(self, is_on: bool) -> None:
        if self._wanted not in (None, CPU):
            Placing.switch((id(self._outer), len(self._outer)), is_on)


def set_log_device_placement(enabled: bool) -> None:
    """Print a line for each op that runs, with its device, and one for each copy between devices.

    >>> mt.debugging.set_log_device_placement(True)
    >>> total = mt.add(1, 2)
    Executing op AddV2 in device /job:localhost/replica:0/task:0/device:CPU:0
    >>> mt.debugging.set_log_device_placement(False)
    """
    Context.log_placement = as_switch(enabled)
    Placing.switch("the log", Context.log_placement)


def get_log_device_placement() -> bool:
    """Whether each op's device is being printed.

    >>> mt.debugging.get_log_device_placement()
    False
    """
    return Context.log_placement


def made_on_cpu(items: Iterator[Item]) -> Iterator[Item]:
    """Compute each item on the CPU, whichever block the loop over them is in."""
    while True:
        with nullcontext() if context.device is None else context.override(device=None):
            try:
                item = next(items)
            except StopIteration:
                return
        yield item
