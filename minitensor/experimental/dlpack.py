"""DLPack, through which libraries exchange arrays."""

from minitensor.ops.interop import from_dlpack, to_dlpack

__all__ = [
    "from_dlpack", "to_dlpack",
]  # fmt: skip
