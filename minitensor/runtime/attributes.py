"""The members of a tensor or a Variable that have to do with devices and memory.

`core` knows of neither, so they are added from here.
"""

from __future__ import annotations

from typing import Any

from minitensor.core import Array, Operand
from minitensor.explain.callers import learners_line
from minitensor.runtime import gpu, storage
from minitensor.runtime.placement import device_of, on_cpu


class _Members:
    @property
    def _host_array(self: Any) -> Array:
        array: Array = on_cpu(self._array)
        return array

    @property
    def device(self: Any) -> str:
        """The full name of the device whose memory holds the elements."""
        return device_of(self._array).full_name

    @property
    def data_id(self: Any) -> int:
        """The number of the buffer that holds the elements. Views of one buffer share it."""
        return storage.data_id(self._array)

    @property
    def kept(self: Any) -> bool:
        """Whether `mt.keep` has put it out of reach of `mt.tidy`."""
        return bool(getattr(self, "_kept", False))

    @property
    def is_disposed(self: Any) -> bool:
        """Whether it has let go of its elements."""
        return isinstance(self.spec, storage.Disposed)

    def dispose(self: Any) -> None:
        """Let go of the elements now. Their buffer is freed unless another tensor shares it."""
        storage.release(self, "dispose", learners_line())
        storage.report("dispose")

    async def array(self: Any) -> Any:
        """The same as `array_sync`, but other tasks can run while it waits for a GPU."""
        return (await self._fetch()).tolist()

    async def data(self: Any) -> Any:
        """The same as `data_sync`, but other tasks can run while it waits for a GPU."""
        return (await self._fetch()).flatten()

    async def _fetch(self: Any) -> Array:
        array: Array = self._leaving()._array
        if not gpu.holds(array):
            return array
        import asyncio  # slow to import, and whoever awaits this has done so already

        # The copy waits for the GPU. Another thread can do that, and leave the event loop free.
        fetched: Array = await asyncio.to_thread(on_cpu, array)
        return fetched


for _name, _member in vars(_Members).items():
    if not _name.startswith("__"):
        getattr(_member, "fget", _member).__qualname__ = f"Operand.{_name}"
        setattr(Operand, _name, _member)
