"""Ops that combine the elements along some axes."""

from minitensor.core.moved import forward_old_names

__getattr__ = forward_old_names(__name__)
