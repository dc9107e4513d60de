"""`minitensor assign`: lessons become the source of an nbgrader assignment, and its release."""

from __future__ import annotations

import ast
import re
import shutil
import tempfile
import textwrap
from pathlib import Path
from typing import Any

import nbformat

from minitensor.course import notebooks, progress
from minitensor.course.checking import Exercise
from minitensor.course.classroom import choosing, sealing
from minitensor.course.classroom.choosing import Problem
from minitensor.course.classroom.grading import MARKING
from minitensor.course.classroom.nbgrading import Classroom
from minitensor.course.pieces import Piece
from minitensor.course.words import say

_LOADING = re.compile(r'^(\w+) = (?:\w+\.)*course\.load\("[^"]*"\).*|^import (exercises)\b.*', re.M)
_LESSON_LINK = re.compile(r"\[([^\[\]]*)\]\((?!\w+:)[^()]*\.ipynb(#[^()]*)?\)")


def assign(classroom: Classroom, lessons: list[Path]) -> int:
    """Make the assignment, and count its exercises. If it fails, its name stays free."""
    if classroom.source.exists():
        raise Problem(f"{classroom.source} exists. Choose another name, or delete that folder.")
    with tempfile.TemporaryDirectory() as scratch:
        source, marking = Path(scratch, "source"), Path(scratch, MARKING)
        count = _write_source(classroom.assignment, lessons, source, marking)
        shutil.copytree(source, classroom.source)
        solutions = classroom.root / MARKING / classroom.assignment
        shutil.copytree(marking, solutions, dirs_exist_ok=True)
    try:
        classroom.make_release()
    except BaseException:
        shutil.rmtree(classroom.source)
        raise
    return count


def _write_source(assignment: str, lessons: list[Path], source: Path, marking: Path) -> int:
    homes, count = list(dict.fromkeys(lesson.parent for lesson in lessons)), 0
    for number, home in enumerate(homes, 1):
        module = "exercises" if len(homes) == 1 else f"exercises_{number}"
        key, names, texts = f"{assignment}/{module}/exercises.py", [], []
        for lesson in [x for x in lessons if x.parent == home]:
            notebook, found = _as_homework(lesson, module, key)
            texts += [cell.source for cell in notebook.cells]
            _put(
                source / f"{choosing.short_name(lesson)}.ipynb", nbformat.writes(notebook).encode()
            )
            names += found
        checks = sealing.students_file(home / "exercises.py", list(dict.fromkeys(names)))
        _put(source / f"{module}.py", checks.encode())
        _copy_named_files(home, "\n".join([*texts, checks]), source)
        _put(marking / module / "exercises.py", (home / "exercises.py").read_bytes())
        _copy_named_files(home, _text_of(home / "exercises.py"), marking / module)
        count += len(names)
    return count


def _put(path: Path, content: bytes) -> None:
    if path.exists() and path.read_bytes() != content:
        raise Problem(
            f"Two of the lessons have a file {path.name}. Rename one, or assign them apart."
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def _text_of(script: Path) -> str:
    return script.read_text("utf-8-sig", "replace")


def _copy_named_files(home: Path, text: str, target: Path) -> None:
    """The files beside a lesson that it imports, or whose names it gives in code or in a link."""
    every = [x.relative_to(home) for x in home.rglob("*") if x.is_file() and x.suffix != ".ipynb"]
    waiting = [x for x in every if not any(part.startswith((".", "__")) for part in x.parts)]
    while named := [x for x in waiting if x.name != "exercises.py" and _is_named(x, text)]:
        for file in named:
            waiting.remove(file)
            _put(target / file, (home / file).read_bytes())
            text += _text_of(home / file) if file.suffix == ".py" else ""


def _is_named(file: Path, text: str) -> bool:
    name, stem = re.escape(file.name), re.escape(file.stem)
    as_module = rf"""|^\s*(import|from) {stem}\b|["']{stem}["']""" * (file.suffix == ".py")
    return bool(re.search(rf"""["'(/]{name}["')]{as_module}""", text, re.M))


def _as_homework(lesson: Path, module: str, key: str) -> tuple[Any, list[str]]:
    """The teacher's version of a notebook, and the names of its exercises."""
    cells, names = [], []
    for cell in notebooks.without_outputs(choosing.read_notebook(lesson))["cells"]:
        cells.append(cell := nbformat.from_dict(cell))
        if cell.cell_type != "code":
            cell.source = _LESSON_LINK.sub(r"\1", cell.source)
            continue
        if re.search(r"^\s*@[\w.]*\bexercise\(", cell.source, re.M):
            raise Problem(f"{lesson.name} has a solution in a cell. Move it to exercises.py.")
        cell.source = _LOADING.sub(lambda x: _import(x[1] or x[2], module), cell.source)
        for name in dict.fromkeys(progress.CHECK.findall(cell.source)):
            _open_for_answer(cell, name, choosing.exercise_named(name, lesson), lesson)
            cells.append(_test_cell(name, key))
            names.append(name)
    if not names or len(set(names)) < len(names):
        raise Problem(f"{lesson.name} should check each of its exercises in one cell, with "
                      "`exercises.NAME.check(NAME)`, and have one at least.")  # fmt: skip
    for position, cell in enumerate(cells):
        cell.id = f"cell-{position}"
    return nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": notebooks.KERNEL}), names


def _import(name: str, module: str) -> str:
    """A plain import, since `load` would fall back on the course's file, with its solutions."""
    return f"import {module} as {name}" if name == "exercises" != module else f"import {name}"


def _open_for_answer(cell: Any, name: str, exercise: Exercise, lesson: Path) -> None:
    """Put nbgrader's marks around the blank. A plain function gets its solution between them."""
    if isinstance(exercise, Piece):
        raise Problem(
            f"{lesson.name} cannot be homework: each of its pieces is checked among our solutions "
            "of the others, so a student's copy would need those."
        )
    if "nbgrader" in cell.metadata:
        raise Problem(f"In {lesson.name}, `{name}` should have a cell of its own.")
    part, stub = choosing.blank_for(name, cell.source, lesson)
    is_plain = part.stub() == stub and not isinstance(part.node, ast.ClassDef)
    body = _body_of(exercise._source()) if is_plain else "..."
    region = f"### BEGIN SOLUTION\n{body}\n### END SOLUTION"
    marked = choosing.BLANK.sub(lambda blank: textwrap.indent(region, blank[1]), stub, count=1)
    cell.source = cell.source.replace(part.text, marked)
    cell.metadata.nbgrader = _role(name, solution=True)


def _body_of(source: str) -> str:
    function: Any = ast.parse(source).body[0]
    first = function.body[0]
    if first.lineno == function.lineno:
        return "\n".join(map(ast.unparse, function.body))
    start = min(x.lineno for x in [first, *getattr(first, "decorator_list", [])])
    return textwrap.dedent("\n".join(source.split("\n")[start - 1 :]))


def _test_cell(name: str, key: str) -> Any:
    lines = [
        "# " + say("`{name}` is worth one mark. It will also be tried on other inputs.", name=name),
        "### BEGIN HIDDEN TESTS",
        "from minitensor.course import classroom",
        "",
        f"classroom.grade({key!r}, {name!r}, {name})",
        "### END HIDDEN TESTS",
    ]
    role = _role(f"{name}-mark", grade=True, locked=True, points=1)
    return nbformat.v4.new_code_cell("\n".join(lines), metadata={"nbgrader": role})


def _role(name: str, **facts: Any) -> dict[str, Any]:
    nothing = dict.fromkeys(["grade", "locked", "solution", "task"], False)
    # nbgrader takes only ASCII in an id.
    identifier = name.encode("ascii", "backslashreplace").decode().replace("\\", "-")
    return {"grade_id": identifier, "schema_version": 3, **nothing, **facts}
