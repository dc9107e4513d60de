"""`mt.function`: from a Python function to a graph for each signature."""

from minitensor.core.moved import forward_old_names

__getattr__ = forward_old_names(__name__)
