"""The map of the course, read from the notebooks themselves, and what the learner has solved.

A solved exercise leaves an empty file of its name in `.solved`, beside its chapter's notebooks.
"""

from __future__ import annotations

import contextlib
import itertools
import json
import os
import re
import sys
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from minitensor.course.folder import lesson_files, shipped_lessons
from minitensor.course.words import say, translated
from minitensor.viz.drawing import svg
from minitensor.viz.view import missing_packages

CHECK = re.compile(r"\bexercises\.(\w+)\.check\(")
TITLE = re.compile(r"\s*# +(.+)")
# Under the title, in any language: *25 minutes. Read first: [Slices](1_slices.ipynb).*
_OPENING = re.compile(r"\s*# .+\n\s*[*_][^\d\n]{0,8}(\d+) ?[^\W\d]+[.。](.*)[*_]")


class Lesson(NamedTuple):
    path: Path  # within the course's folder
    title: str
    minutes: int
    needs: list[str]  # the numbers of other lessons, such as "2.1"
    exercises: list[str]
    needs_computer: bool = False  # whether it is too much for a Python in a browser


def read_lesson(folder: Path, path: Path) -> Lesson | None:
    """A lesson opens with its title, and says how many minutes it takes. Others give None."""
    try:
        notebook = json.loads((folder / path).read_text("utf-8-sig"))
        sources = ["".join(cell["source"]) for cell in notebook["cells"]]
        # Where a teacher has changed the opening line, the index says what the reader sees.
        facts = notebook.get("metadata", {}).get("minitensor", {}) | _facts_in(sources[0])
        minutes, links = int(facts["minutes"]), facts.get("read_first", [])
        needs = [number_of(Path(os.path.normpath(path.parent / link))) for link in links]
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return None
    if not (title := TITLE.match(sources[0])):
        return None
    names = list(dict.fromkeys(CHECK.findall("\n".join(sources))))
    return Lesson(path, title[1].strip(), minutes, needs, names, bool(facts.get("needs_computer")))


def _facts_in(opening: str) -> dict[str, Any]:
    if not (found := _OPENING.match(opening)):
        return {}
    links = re.findall(r"\]\(([^)]+\.ipynb)\)", found[2])
    return {"minutes": int(found[1])} | ({"read_first": links} if links else {})


def number_of(path: Path) -> str:
    """The lesson 02_indexing/1_slices.ipynb is "2.1"."""
    return ".".join(str(int(found[0])) for part in path.parts if (found := re.match(r"\d+", part)))


def mark_solved(chapter: Path, name: str) -> None:
    """Note that an exercise is solved. In a folder that is read-only, a check still works."""
    with contextlib.suppress(OSError):
        (chapter / ".solved").mkdir(exist_ok=True)
        (chapter / ".solved" / name).touch()


def lessons_in(folder: Path) -> list[Lesson]:
    """The lessons of a learner's folder, in order. A renamed copy of one does not count again."""
    shipped = set(lesson_files())
    paths = [path.relative_to(folder) for path in folder.glob("[0-9]*/*.ipynb")]
    found: dict[tuple[Path, str], Lesson] = {}
    for path in sorted(paths, key=lambda path: (path not in shipped, path)):
        # A teacher may have added an exercise, and a learner may have deleted the opening.
        lesson = read_lesson(folder, path)
        if lesson := lesson or (read_lesson(shipped_lessons(), path) if path in shipped else None):
            found.setdefault((path.parent, lesson.title), lesson)
    return sorted(found.values(), key=lambda lesson: lesson.path)


class Overview:
    """A table of the lessons, and of the exercises that are solved.

    A count that was saved would be false tomorrow. So a notebook saves only the lessons, and shows
    the count while its kernel runs.
    """

    def __init__(self, folder: Path) -> None:
        self._folder, self._lessons = folder.resolve(), lessons_in(folder)

    def _solved(self) -> dict[Path, list[bool]]:
        """For each lesson, which of its exercises. In a browser, each look at a file is slow."""
        names = {}
        for chapter in {lesson.path.parent for lesson in self._lessons}:
            with contextlib.suppress(OSError):
                names[chapter] = {x.name for x in (self._folder / chapter / ".solved").iterdir()}
        return {
            lesson.path: [x in names.get(lesson.path.parent, ()) for x in lesson.exercises]
            for lesson in self._lessons
        }

    def __repr__(self) -> str:
        return _count(self._solved())

    def _html(self, with_progress: bool) -> str:
        titles = ["", say("Lesson"), say("Minutes"), say("Read first")]
        titles += [say("Exercises solved")] * with_progress
        rows, solved = [_row("th", titles)], self._solved() if with_progress else {}
        for chapter, lessons in itertools.groupby(self._lessons, lambda x: x.path.parent):
            name = svg.tag("b", svg.escape(translated(chapter_name(chapter))))
            rows.append(_row("td", ["", name, *[""] * (len(titles) - 2)]))
            cells = [_cells(lesson, solved.get(lesson.path, [])) for lesson in lessons]
            rows += [_row("td", row[: len(titles)]) for row in cells]
        heading = (
            _count(solved) if with_progress else say("Run this cell to see what you have solved.")
        )
        parts = svg.tag("p", svg.tag("b", heading)) + svg.tag("table", "".join(rows))
        return svg.tag("div", parts, class_=svg.NO_MATH)

    def _repr_mimebundle_(self, **options: Any) -> Any:
        if missing_packages():
            return {"text/html": self._html(with_progress=True)}
        from minitensor.viz.widget import Live  # importing ipywidgets takes a while

        live = Live(lambda: {"markup": self._html(with_progress=True), "controls": []})
        live.keep_refreshing()  # exercises are solved in other notebooks
        return live.output("<the map of the course>", self._html(False))


def _count(solved: dict[Path, list[bool]]) -> str:
    every = [is_solved for lesson in solved.values() for is_solved in lesson]
    return say(
        "You have solved {solved} of {total} exercises.", solved=sum(every), total=len(every)
    )


def _cells(lesson: Lesson, solved: list[bool]) -> list[str]:
    link = svg.tag("a", svg.escape(lesson.title), href=quote(lesson.path.as_posix()))
    if lesson.needs_computer and sys.platform == "emscripten":
        link += f" ({say('needs a real computer')})"
    marks = "".join("●" if is_solved else "○" for is_solved in solved)
    return [number_of(lesson.path), link, str(lesson.minutes), ", ".join(lesson.needs), marks]


def _row(kind: str, cells: list[str]) -> str:
    return svg.tag("tr", "".join(svg.tag(kind, x or " ", style="text-align: left") for x in cells))


def chapter_name(chapter: Path) -> str:
    """The folder 02_indexing is "Indexing"."""
    words = chapter.name.partition("_")[2].replace("_", " ").capitalize()
    return words.replace("Gpt2", "GPT-2") or chapter.name


def course_at(folder: str | os.PathLike[str]) -> Path:
    """The folder that a learner has named, if it has lessons."""
    home = Path(folder).expanduser()
    if not any(home.glob("[0-9]*/*.ipynb")):
        raise FileNotFoundError(
            f"There are no lessons in {home.resolve()}. Give the folder that holds index.ipynb."
        )
    return home


def overview(folder: str | os.PathLike[str] = ".") -> Overview:
    """List the lessons in a course folder, with their times and the exercises that are solved."""
    return Overview(course_at(folder))
