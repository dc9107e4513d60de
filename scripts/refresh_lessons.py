"""Run the notebooks and save their outputs, ready to commit.

uv run python scripts/refresh_lessons.py [NOTEBOOK ...]
"""

import os
import re
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from minitensor.course.folder import lesson_files, shipped_lessons
from minitensor.course.notebooks import KERNEL, WIDGET

# Whatever else Jupyter notes, such as the version of Python, would change from machine to machine.
METADATA = {"kernelspec": KERNEL, "language_info": {"name": "python"}}
# A warning names the temporary file from which its cell was run.
CELL_FILE = re.compile(r"\S*ipykernel_\d+[/\\]\d+\.py:")


def tidy(output: nbformat.NotebookNode) -> None:
    """Take out what means nothing without the kernel that made it."""
    # A saved widget shows "model not found". Without it, the reader gets the static picture.
    output.get("data", {}).pop(WIDGET, None)
    if "text" in output:
        output.text = CELL_FILE.sub("line ", output.text)


def refresh(path: Path) -> None:
    """Execute one notebook in its own folder, and write it back."""
    notebook = nbformat.read(path, as_version=4)
    resources = {"metadata": {"path": path.parent}}
    NotebookClient(
        notebook, record_timing=False, coalesce_streams=True, resources=resources
    ).execute()
    facts = {key: value for key, value in notebook.metadata.items() if key == "minitensor"}
    notebook.metadata = nbformat.from_dict(METADATA | facts)
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            tidy(output)
    nbformat.write(notebook, path)


if __name__ == "__main__":
    os.environ["LANGUAGE"] = "C"  # the checker would speak the language of this machine
    every = [shipped_lessons() / file for file in lesson_files() if file.suffix == ".ipynb"]
    for path in [Path(argument) for argument in sys.argv[1:]] or every:
        refresh(path)
        print(f"Refreshed {path}")
