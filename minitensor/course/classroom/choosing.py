"""The lessons that a teacher names, and the exercises that belong to them."""

from __future__ import annotations

import functools
import re
from pathlib import Path
from typing import Any

from minitensor.course import chapters, folder, notebooks, parts, progress
from minitensor.course.checking import Exercise

BLANK = re.compile(r"^( +)\.\.\.[ \t]*$", re.M)


class Problem(Exception):
    """A command cannot go on. The message is for the teacher."""


def find_lessons(names: list[str]) -> list[Path]:
    """A name is one of our lessons, as "3.1", a chapter, as "3", a notebook or a folder."""
    return list(dict.fromkeys(path.resolve() for name in names for path in _find(name)))


def _find(name: str) -> list[Path]:
    root, path = folder.shipped_lessons(), Path(name).expanduser()
    if re.fullmatch(r"tour|\d+(\.\d+)?", name):
        number = "0" if name == "tour" else ".".join(str(int(x)) for x in name.split("."))
        ours = [x for x in folder.lesson_files() if x.suffix == ".ipynb" and x.parent.name]
        found = [root / x for x in ours if number in map(progress.number_of, (x, x.parent))]
    else:
        found = sorted(path.glob("*.ipynb")) if path.is_dir() else [path] * path.is_file()
    if not found:
        raise Problem(
            f"There is no lesson {name}. Give a number from the index, such as 3.1 for a lesson "
            "or 3 for a chapter, or the path of a notebook."
        )
    return found


def read_notebook(path: Path) -> Any:
    """A notebook, with each cell's source as one text."""
    import nbformat

    try:
        notebook = nbformat.reads(path.read_text("utf-8-sig"), as_version=4)
        # nbformat lets a cell without a type or a source by. Taking its fingerprint does not.
        notebooks.cell_marks({"cells": [{"id": ""} | cell for cell in notebook.cells]})
    except Exception as error:  # nbformat raises many kinds, as the damage has it
        raise Problem(f"{path.name} cannot be read as a notebook.") from error
    return notebook


def short_name(path: Path) -> str:
    """The lesson 03_shapes/1_reshape.ipynb is "03_1_reshape", which needs no folder."""
    chapter = re.match(r"\d+_", path.parent.name)
    return f"{chapter[0] if chapter else ''}{path.stem}"


@functools.cache
def exercises_in(file: Path) -> dict[str, Exercise]:
    """The exercises of one `exercises.py`, by name."""
    if not file.is_file():
        raise Problem(f"The exercises should be in {file}, which is not there.")
    try:
        module = chapters.import_file(file, f"exercises_{notebooks.fingerprint(str(file))}")
    except Exception as error:
        raise Problem(f"{file} raised {error!r}.") from error
    return {name: value for name, value in vars(module).items() if isinstance(value, Exercise)}


def exercise_named(name: str, lesson: Path) -> Exercise:
    """An exercise that a lesson checks."""
    found = exercises_in(lesson.with_name("exercises.py"))
    if name not in found:
        raise Problem(f"{lesson.name} checks `{name}`, but the exercises.py beside it has none.")
    return found[name]


def blank_for(name: str, source: str, lesson: Path) -> tuple[parts.Part, str]:
    """Where a cell defines an answer, and that text with `...` for what a teacher has solved."""
    try:
        part = parts.find(parts.split(source, lesson.name), name)
    except SyntaxError as error:
        raise Problem(f"In {lesson.name}, the cell of `{name}` is not Python: {error}") from None
    if part is None or not part.is_definition:
        raise Problem(f"In {lesson.name}, `{name}` should be defined in the cell that checks it.")
    return part, part.text if BLANK.search(part.text) else part.stub()
