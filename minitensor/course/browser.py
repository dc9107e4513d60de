"""Where JupyterLite's kernel must behave as Jupyter's does, for a lesson to work."""

from __future__ import annotations

import sys
from typing import Any


def go_on_after_expected_errors() -> None:
    """JupyterLite ends Run All at any error, even in a cell that is tagged as failing on purpose.

    So there the traceback is printed, which looks the same, and the cell counts as having run.
    """
    if (lite := sys.modules.get("pyodide_kernel")) is None:
        return
    shell, report = lite.ipython_shell, lite.ipython_shell._showtraceback

    def show(kind: Any, error: Any, lines: list[str]) -> None:
        if shell.kernel.get_parent()["content"].get("stop_on_error", True):
            report(kind, error, lines)
        else:
            print(*lines, sep="\n", file=sys.stderr)

    shell._showtraceback = show
