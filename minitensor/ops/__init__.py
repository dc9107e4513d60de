"""The ops, a folder for each family. Each op is a class, followed by the function users call."""

from minitensor.core.moved import forward_old_names

__getattr__ = forward_old_names(__name__)
