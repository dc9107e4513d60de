"""People run a cell twice, go back to earlier ones, and start again without a new kernel."""

import math
import os
import time

import nbformat
import pytest
from nbclient import NotebookClient

from minitensor.course import folder

ROOT = folder.shipped_lessons()
NOTEBOOKS = [file for file in folder.lesson_files() if file.suffix == ".ipynb"]
# Seconds. A cell that takes longer runs only on the two ways down, or CI would take too long.
LONG = math.inf if os.environ.get("MINITENSOR_RERUN_ALL") else 3


def run_cells(file):
    """Each code cell twice, then all from the bottom up, and then all from the top again."""
    cells = [x for x in nbformat.read(ROOT / file, as_version=4).cells if x.cell_type == "code"]
    notebook, visits, quick = nbformat.v4.new_notebook(), [], []
    place = {"metadata": {"path": (ROOT / file).parent}}
    client = NotebookClient(notebook, allow_errors=True, resources=place)

    def visit(name, cell):
        notebook.cells.append(nbformat.v4.new_code_cell(cell.source))
        start = time.monotonic()
        visits.append((name, cell, client.execute_cell(notebook.cells[-1], len(visits))))
        return time.monotonic() - start

    with client.setup_kernel():
        for cell in cells:
            if visit("first", cell) < LONG:
                quick.append(cell)
                visit("second", cell)
        for cell in reversed(quick):
            visit("going back", cell)
        for cell in cells:
            visit("whole again", cell)
    return visits


def errors_of(cell):
    return [output.ename for output in cell.outputs if output.output_type == "error"]


@pytest.mark.apart
@pytest.mark.parametrize("file", NOTEBOOKS, ids=str)
@pytest.mark.slow
def test_a_cell_raises_what_it_did_the_first_time(file):
    surprises = [
        (saved.id, visit, [output.get("evalue") for output in ran.outputs])
        for visit, saved, ran in run_cells(file)
        if errors_of(ran) != errors_of(saved)
    ]
    assert surprises == []
