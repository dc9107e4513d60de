"""Ops that rearrange elements: reshaping, joining, repeating and padding."""

from minitensor.core.moved import forward_old_names

__getattr__ = forward_old_names(__name__)
