"""Running a student's notebook, so that a cell which hangs or crashes costs only itself."""

from __future__ import annotations

import copy
import sys
from typing import Any

import nbformat
from nbclient.exceptions import CellTimeoutError, DeadKernelError
from nbgrader import preprocessors

from minitensor.course.classroom.grading import EARNED
from minitensor.course.words import say

ATTEMPTS = 3  # each leaves out one more cell
GIGABYTES = 8
CHARACTERS = 2_000_000  # of one cell's output


class Execute(preprocessors.Execute):  # type: ignore[misc]
    """A stuck kernel may not answer an interrupt. So it is ended, and a new one starts afresh."""

    def __init__(self, timeout: int) -> None:
        super().__init__(timeout=timeout, interrupt_on_timeout=False, error_on_timeout={})
        self.shutdown_kernel, self.raise_on_iopub_timeout = "immediate", False
        self.extra_arguments = ["--log-level=CRITICAL"]

    def preprocess(self, notebook: Any, resources: Any) -> tuple[Any, Any]:
        self._left_out: dict[int, str] = {}
        for _ in range(ATTEMPTS):
            attempt, self._position = copy.deepcopy(notebook), 0
            try:
                super().preprocess(attempt, resources)
                break
            except CellTimeoutError:
                why = say("This cell was stopped after {seconds} seconds.", seconds=self.timeout)
            except DeadKernelError:
                why = say("This cell crashed Python.")
            self._left_out[self._position] = why
        for position, cell in enumerate(attempt.cells):
            if position in self._left_out:
                cell.outputs = [_error(self._left_out[position])]
            elif _is_ours(cell) and not _has_verdict(
                cell
            ):  # nbgrader would take silence for a pass
                cell.outputs.append(_error(say("The test of this answer did not run.")))
        return attempt, resources

    def preprocess_cell(self, cell: Any, resources: Any, position: int) -> Any:
        self._position, self._room = position, CHARACTERS
        if position == 0 and sys.platform == "linux":
            import resource

            resource.prlimit(self.km.provisioner.pid, resource.RLIMIT_DATA, (GIGABYTES << 30,) * 2)
        if position in self._left_out:
            return cell, resources
        return super().preprocess_cell(cell, resources, position)

    def output(self, outputs: Any, message: Any, *rest: Any) -> Any:
        """A loop that prints would otherwise fill the teacher's memory."""
        self._room -= len(str(message["content"]))
        is_kept = self._room >= 0 or message["msg_type"] == "error"
        return super().output(outputs, message, *rest) if is_kept else None


def _is_ours(cell: Any) -> bool:
    return (
        bool(cell.metadata.get("nbgrader", {}).get("grade")) and "classroom.grade(" in cell.source
    )


def _has_verdict(cell: Any) -> bool:
    return any(x.output_type == "error" or x.get("metadata") == EARNED for x in cell.outputs)


def _error(words: str) -> Any:
    return nbformat.v4.new_output("error", ename="NoMark", evalue=words, traceback=[words])
