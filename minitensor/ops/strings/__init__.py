"""Ops on strings of bytes, and on the Unicode text in them."""

from minitensor.core.moved import forward_old_names

__getattr__ = forward_old_names(__name__)
