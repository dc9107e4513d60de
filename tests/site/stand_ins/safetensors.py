"""Enough of safetensors for a checkpoint. The real one could not see the files of a Pyodide."""

import contextlib


class SafetensorError(Exception):
    pass


def safe_open(file, framework):
    return contextlib.nullcontext()
