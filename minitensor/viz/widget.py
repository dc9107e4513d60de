"""The live form of an output, which takes the place of its still form while a kernel runs.

JupyterLab saves a widget as a reference to the kernel, and shows "model not found" once that kernel
is gone. So there the output is only the still, in an `<mt-live>` element, and `widget.js` finds
that element. The notebook saves nothing but the still.
"""

from __future__ import annotations

import asyncio
import contextlib
import sys
import time
import uuid
from collections.abc import Callable
from typing import Any

import anywidget
import traitlets
from IPython.core.getipython import get_ipython

from minitensor.viz.drawing import lettering, svg
from minitensor.viz.view import asset


class Live(anywidget.AnyWidget):
    """`draw()` gives the markup and the controls. `change(name, value)` works one control."""

    _esm = asset("picture.js") + asset("widget.js")
    _css = asset("picture.css")

    anchor = traitlets.Unicode().tag(sync=True)
    # One trait, so that the browser never has a picture without the controls that belong to it.
    shown = traitlets.Dict().tag(sync=True)

    def __init__(
        self, draw: Callable[[], dict[str, Any]], change: Callable[[str, Any], None] | None = None
    ) -> None:
        super().__init__(anchor=f"mt-{uuid.uuid4().hex}", shown=draw())
        self._draw, self._change = draw, change
        self.on_msg(lambda _, request, __: self._answer(**request))

    def refresh(self) -> None:
        self.shown = self.shown | self._draw()

    def keep_refreshing(self) -> None:
        """Draw again every second, whenever the kernel is idle. Only a change is sent."""
        start = time.monotonic()
        self.refresh()
        pause = max(1, 10 * (time.monotonic() - start))  # where that is slow, cells come first
        with contextlib.suppress(RuntimeError):  # outside a kernel, there is no event loop
            asyncio.get_running_loop().call_later(pause, self.keep_refreshing)

    def _answer(self, name: str, value: Any, ticket: str) -> None:
        """The browser waits for its ticket before it asks again, so every request must get one."""
        problem = ""
        try:
            if self._change:
                self._change(name, value)
        except Exception as error:
            problem = "\n".join(map(lettering.visible, (str(error) or repr(error)).split("\n")))
        finally:
            self.shown = self._draw() | {"ticket": ticket, "problem": problem}

    def output(self, summary: str, still: str) -> Any:
        """What `_repr_mimebundle_` returns: the forms, with their metadata if there is any."""
        forms = {"text/plain": summary, **self.forms(still)}
        # Colab loads a widget's script only if anywidget's metadata asks it to.
        _, metadata = self._repr_mimebundle_() or ({}, {})
        return (forms, metadata) if metadata else forms

    def forms(self, still: str) -> dict[str, Any]:
        """The output of a cell that shows this, by MIME type."""
        if _asked_by_jupyterlab():
            return {"text/html": svg.tag("mt-live", svg.tag("div", still), data_anchor=self.anchor)}
        # Colab and VS Code run no script of a widget that is not displayed.
        reference = {"version_major": 2, "version_minor": 0, "model_id": self.model_id}
        return {"text/html": still, "application/vnd.jupyter.widget-view+json": reference}


def _asked_by_jupyterlab() -> bool:
    """JupyterLab, and Notebook 7, send `deletedCells` with each cell that they ask to run."""
    shell: Any = get_ipython()
    in_browser = "pyodide_kernel" in sys.modules  # JupyterLite keeps the request elsewhere
    request = shell.kernel.get_parent() if in_browser else getattr(shell, "parent_header", {})
    return "deletedCells" in request.get("metadata", {})
