"""What a student handed in, made fit to mark: whatever they renamed, deleted or saved it with."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import Any

import nbformat

from minitensor.course.classroom import choosing
from minitensor.course.words import say

MEGABYTES = 100


def prepare(handed_in: Path, source: Path, target: Path) -> list[str]:
    """Write each of the assignment's notebooks to `target`. Return remarks for the teacher."""
    target.mkdir(parents=True)
    remarks, originals = [], sorted(source.glob("*.ipynb"))
    for original in originals:
        ours = choosing.read_notebook(original)
        theirs, remark = _find(handed_in, original.name, [x.name for x in originals], ours)
        remarks += [remark] * bool(remark)
        cells = theirs.cells if theirs else [nbformat.v4.new_markdown_cell(remark)]
        notebook = nbformat.v4.new_notebook(cells=_repaired(cells, ours), metadata=ours.metadata)
        nbformat.write(notebook, target / original.name)
    if (timestamp := handed_in / "timestamp.txt").is_file():  # nbgrader's, for lateness
        shutil.copy(timestamp, target)
    return remarks


def _find(handed_in: Path, name: str, expected: list[str], ours: Any) -> tuple[Any, str]:
    """Their version of a notebook: the one of that name, or else the latest with its exercises."""
    files = [x for x in handed_in.rglob("*.ipynb") if ".ipynb_checkpoints" not in x.parts]
    files = sorted(filter(Path.is_file, files), key=lambda x: x.stat().st_mtime, reverse=True)
    if named := [file for file in files if file.name == name]:
        theirs = _read(named[0])
        return theirs, "" if theirs else say("{file} cannot be read.", file=name)
    definitions = {f"def {x}(" for x, cell in _by_role(ours).items() if _is_answer(cell)}
    for file in files:
        theirs = None if file.name in expected else _read(file)
        if theirs and any(x in cell.source for cell in theirs.cells for x in definitions):
            return theirs, say("{other} was marked as {file}.", other=file.name, file=name)
    return None, say("{file} is missing.", file=name)


def _read(file: Path) -> Any:
    try:
        return choosing.read_notebook(file) if file.stat().st_size <= MEGABYTES * 1e6 else None
    except choosing.Problem:
        return None


def _role_of(cell: Any) -> str:
    return str(cell.metadata.get("nbgrader", {}).get("grade_id", ""))


def _by_role(notebook: Any) -> dict[str, Any]:
    return {_role_of(cell): cell for cell in notebook.cells if _role_of(cell)}


def _is_answer(cell: Any) -> bool:
    return bool(cell.metadata.nbgrader.solution)


def _repaired(cells: list[Any], ours: Any) -> list[Any]:
    """Their texts, with our metadata. A test that they have lost is put back after its answer."""
    waiting, repaired = _by_role(ours), []
    for cell in cells:
        if cell.cell_type == "code":
            new = nbformat.v4.new_code_cell(cell.source)
        else:
            new = nbformat.v4.new_markdown_cell(cell.source)
        if original := waiting.pop(_role_of(cell), None):
            new.metadata = original.metadata
        repaired.append(new)
    for role, test in waiting.items():
        if test.metadata.nbgrader.grade and not _is_answer(test):
            check = f".{role.removesuffix('-mark')}.check("
            after = [i for i, cell in enumerate(repaired, 1) if check in cell.source]
            repaired.insert(max(after, default=len(repaired)), test)
    return repaired
