"""A learner's copy of a notebook, and how a newer lesson is merged into it.

The copy's metadata holds a fingerprint of each cell as we wrote it, by the cell's id. That is
enough to tell who has changed a cell since: the learner, we, or both.
"""

from __future__ import annotations

import hashlib
import json
import sys
import uuid
from typing import Any, TypeAlias

Notebook: TypeAlias = dict[str, Any]
Cell: TypeAlias = dict[str, Any]

BOTH_CHANGED = (
    "> **Two versions.** An update corrected a cell that you had changed. Yours is above this "
    "note, and the new version is below. Yours may no longer fit the rest of the lesson. Delete "
    "the one that you do not want, and this note."
)
REMOVED = "> **Kept for you.** An update removed the cell below, but you had changed it."
WIDGET = "application/vnd.jupyter.widget-view+json"
KERNEL = {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"}

# What JupyterLab will hear from the kernel. If the file said less, opening it would change it.
_LANGUAGE = {
    "codemirror_mode": {"name": "ipython", "version": 3},
    "file_extension": ".py",
    "mimetype": "text/x-python",
    "name": "python",
    "nbconvert_exporter": "python",
    "pygments_lexer": "ipython3",
    "version": sys.version.split()[0],
}


def fingerprint(text: str) -> str:
    """A short name for this text and no other."""
    return hashlib.sha256(text.rstrip().encode(errors="replace")).hexdigest()[:10]


def _mark(cell: Cell) -> str:
    return fingerprint(cell["cell_type"] + "".join(cell["source"]))


def cell_marks(notebook: Notebook) -> dict[str, str]:
    """The fingerprint of each cell, by its id."""
    return {cell["id"]: _mark(cell) for cell in notebook["cells"]}


def outputs_mark(notebook: Notebook) -> str:
    """A fingerprint that changes when the notebook is run, but not when it is only saved."""
    shown = [
        (cell["execution_count"], "".join(out.get("text", "")), sorted(out.get("data", {})))
        for cell in notebook["cells"]
        for out in cell.get("outputs", [])
    ]
    return fingerprint(json.dumps(shown))


def recorded_marks(copy: Notebook) -> dict[str, str] | None:
    """The `cell_marks` of the lesson that this was copied from, if it says."""
    recorded = copy["metadata"].get("minitensor", {}).get("cells")
    return None if recorded is None else dict(pair.rsplit(":", 1) for pair in recorded.split())


def without_outputs(notebook: Notebook) -> Notebook:
    """The notebook as it is before any cell has run."""
    unrun: Cell = {"outputs": [], "execution_count": None}
    cells = [cell | unrun if "outputs" in cell else cell for cell in notebook["cells"]]
    return notebook | {"cells": cells}


def learners_copy(lesson: Notebook) -> Notebook:
    """It has no outputs, since they would give every prediction away."""
    # One string, because Jupyter sorts the keys of a dictionary, and the order matters.
    marks = " ".join(f"{name}:{mark}" for name, mark in cell_marks(lesson).items())
    ours = lesson["metadata"].get("minitensor", {}) | {"version": 2, "cells": marks}
    metadata = {"language_info": _LANGUAGE, "minitensor": ours}
    return without_outputs(lesson) | {"metadata": lesson["metadata"] | metadata}


def merge(copy: Notebook, old_marks: dict[str, str], lesson: Notebook) -> Notebook:
    """The new lesson, with all that the learner did to their copy of the old one."""
    new = learners_copy(lesson)
    theirs, following = _sort_cells(copy["cells"], old_marks, cell_marks(new))
    cells = following.get(None, [])
    for cell in new["cells"]:
        name = cell["id"]
        cells += _merge_cell(theirs.get(name), old_marks.get(name), cell) + following.get(name, [])
    ours = {key: new["metadata"][key] for key in ("language_info", "minitensor")}
    return new | {"cells": cells, "metadata": new["metadata"] | copy["metadata"] | ours}


def _sort_cells(
    cells: list[Cell], old_marks: dict[str, str], new_marks: dict[str, str]
) -> tuple[dict[str, Cell], dict[str | None, list[Cell]]]:
    """Find the lesson's cells by their ids, and the learner's own cells that follow each."""
    theirs: dict[str, Cell] = {}
    following: dict[str | None, list[Cell]] = {}
    last = None
    for cell in map(_without_widgets, _with_ids(cells, [*old_marks.items(), *new_marks.items()])):
        name = cell["id"]
        if name in new_marks:
            theirs[name], last = cell, name
        elif name not in old_marks:
            following.setdefault(last, []).append(cell)
        elif _mark(cell) != old_marks[name]:
            following.setdefault(last, []).extend([_note(REMOVED), _set_aside(cell)])
    return theirs, following


def _with_ids(cells: list[Cell], marks: list[tuple[str, str]]) -> list[Cell]:
    """Pasting a cell gives it a new id, and some editors drop them all. Its text gives it back."""
    present = {cell.get("id") for cell in cells}
    known = {name for name, _ in marks}
    named: dict[str, Cell] = {}
    for cell in cells:
        name = cell.get("id")
        if name not in known:
            lost = (x for x, mark in marks if mark == _mark(cell) and x not in present)
            name = next((x for x in lost if x not in named), name)
        cell = _renamed(cell) if name is None or name in named else cell | {"id": name}
        named[cell["id"]] = cell
    return list(named.values())


def _merge_cell(theirs: Cell | None, old_mark: str | None, ours: Cell) -> list[Cell]:
    if _mark(ours) == old_mark or (theirs and _mark(theirs) == _mark(ours)):
        return [_with_tags(theirs, ours["metadata"].get("tags", []))] if theirs else []
    if theirs is None or _mark(theirs) == old_mark:
        return [ours]
    # Ours comes last, since the cells below may rely on it.
    return [_set_aside(theirs), _note(BOTH_CHANGED), ours]


def _set_aside(cell: Cell) -> Cell:
    """It is the learner's own from now on. With this tag, Run All goes on even if it fails."""
    return _with_tags(_renamed(cell), ["raises-exception"] if "outputs" in cell else [])


def _with_tags(cell: Cell, more: list[str]) -> Cell:
    tags = sorted({*cell["metadata"].get("tags", []), *more})
    return cell | {"metadata": cell["metadata"] | {"tags": tags}} if tags else cell


def _without_widgets(cell: Cell) -> Cell:
    """A saved widget shows "model not found", and hides the still picture that is beside it."""
    for output in cell.get("outputs", []):
        if "text/html" in output.get("data", {}):
            output["data"].pop(WIDGET, None)
    return cell


def _renamed(cell: Cell) -> Cell:
    return cell | {"id": uuid.uuid4().hex}


def _note(words: str) -> Cell:
    return _renamed({"cell_type": "markdown", "metadata": {}, "source": [words]})


def as_text(notebook: Notebook) -> str:
    """The text of its file, laid out as Jupyter does."""
    return json.dumps(notebook, indent=1, sort_keys=True, ensure_ascii=False) + "\n"
