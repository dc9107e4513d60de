"""Commands for a message to quote. They name this very Python, whatever the shell's PATH holds."""

from __future__ import annotations

import importlib.util
import os
import sys


def command_line(*words: object) -> str:
    """The words, quoted as the user's shell needs them."""
    import shlex  # these two are slow to import, and only a message needs them
    import subprocess

    return (subprocess.list2cmdline if os.name == "nt" else shlex.join)(map(str, words))


def install_command(*packages: str) -> str:
    """What installs these packages beside minitensor. An environment made by uv has no pip."""
    if importlib.util.find_spec("pip"):
        return command_line(sys.executable, "-m", "pip", "install", *packages)
    return command_line("uv", "pip", "install", "--python", sys.executable, *packages)
