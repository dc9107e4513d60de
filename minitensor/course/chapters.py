"""How a lesson finds its chapter's files, even when it has been uploaded without them."""

from __future__ import annotations

import functools
import importlib.util
import sys
from pathlib import Path
from types import ModuleType

from minitensor.course import folder


@functools.cache
def load(file: str) -> ModuleType:
    """Import a file of the course, such as "03_shapes/exercises.py".

    It is the one beside the notebook. A notebook that stands alone, as on Colab, gets a copy of its
    chapter's files in the folder `minitensor-lessons`.
    """
    path = _home_of(Path(file)) / Path(file).name
    return import_file(path, path.stem)


def import_file(path: Path, name: str) -> ModuleType:
    """Run a file as the module of this name."""
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise ValueError(f"{path} is not a Python file.")
    sys.path.append(str(path.parent))  # it may import its neighbours
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _home_of(file: Path) -> Path:
    here, ours = Path.cwd(), folder.lesson_files()
    is_another_chapter = here.name != file.parent.name and Path(here.name, file.name) in ours
    if (here / file.name).is_file() and not is_another_chapter:
        return here
    if file not in ours:
        raise FileNotFoundError(
            f"There is no {file.name} beside this notebook, and the course has no {file}. "
            "Is the lesson newer than this minitensor?"
        )
    course = folder.course_around(here) or here / folder.DEFAULT_NAME
    try:
        for other in ours:
            is_needed = other.parent == file.parent and other.suffix != ".ipynb"
            if is_needed and not (course / other).exists():
                folder.copy_file(course, other)
    except OSError:  # the folder is read-only, so no progress is kept
        course = folder.shipped_lessons()
    return course / file.parent
