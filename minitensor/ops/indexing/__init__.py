"""Ops that pick elements by their positions, or put them there."""

from minitensor.core.moved import forward_old_names

__getattr__ = forward_old_names(__name__)
