"""Ops that work element by element. `base.py` has what they share."""

from minitensor.core.moved import forward_old_names

__getattr__ = forward_old_names(__name__)
