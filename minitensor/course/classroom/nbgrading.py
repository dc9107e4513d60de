"""One assignment in a teacher's folder, and the three steps of nbgrader's that are run on it."""

from __future__ import annotations

import logging
import re
import warnings
from pathlib import Path
from typing import Any

from nbgrader import converters, preprocessors
from nbgrader.api import Gradebook
from nbgrader.coursedir import CourseDirectory
from sqlalchemy.exc import SAWarning
from traitlets.config.loader import Config, PyFileConfigLoader

from minitensor.course.classroom.choosing import Problem
from minitensor.course.classroom.executing import Execute


def _refuse_wildcards(folder: Path) -> None:
    if re.search(r"[\[*?]", str(folder)):
        raise Problem(f"nbgrader cannot read a path with [, * or ? in it. Rename {folder}.")


class Classroom:
    """The folder is laid out as nbgrader's, and its `nbgrader_config.py` counts, if it has one."""

    def __init__(self, root: Path, assignment: str) -> None:
        if not re.fullmatch(r"\w[\w .-]*(?<![ .])", assignment):
            raise Problem(
                f"Name the assignment with letters, digits and -, and not {assignment!r}."
            )
        self.root, self.assignment = root.expanduser().resolve(), assignment
        _refuse_wildcards(self.root)
        self._config = Config({"ClearSolutions": {"code_stub": {"python": "..."}}})
        if (settings := self.root / "nbgrader_config.py").is_file():
            self._config.merge(PyFileConfigLoader(str(settings)).load_config())
        self._places = self._directory()
        self.source = self.place("source")
        self.release = self.place("release")

    def _directory(self, **settings: str) -> Any:
        place = {"root": str(self.root), "assignment_id": self.assignment}
        return CourseDirectory(config=self._config, **place, **settings)

    def place(self, step: str, student: str = ".") -> Path:
        """The assignment's folder at one step, such as "submitted"."""
        folder = getattr(self._places, f"{step}_directory")
        return Path(self._places.format_path(folder, student, self.assignment))

    def students(self) -> list[str]:
        """Those who have a folder for this assignment."""
        names = [x.name for x in (self.root / self._places.submitted_directory).glob("*")]
        return sorted(name for name in names if self.place("submitted", name).is_dir())

    def gradebook(self) -> Any:
        """nbgrader's database, to use in a `with` block."""
        return Gradebook(self._places.db_url, self._places.course_id)

    def make_release(self) -> None:
        """Make the students' copy, with neither the solutions nor the hidden tests."""
        self._run(converters.GenerateAssignment, self._directory())

    def autograde(self, student: str, submitted: str, seconds: int) -> None:
        """Run one student's notebooks, which are in the folder `submitted`."""
        _refuse_wildcards(self.place("submitted", student))
        steps = converters.Autograde.autograde_preprocessors.default()
        steps = [Execute(timeout=seconds) if x is preprocessors.Execute else x for x in steps]
        places = self._directory(student_id=student, submitted_directory=submitted)
        self._run(converters.Autograde, places, autograde_preprocessors=steps)

    def write_feedback(self, student: str) -> None:
        """Make a page of each marked notebook. The student may be "*"."""
        self._run(converters.GenerateFeedback, self._directory(student_id=student))

    def _run(self, step: Any, places: Any, **settings: Any) -> None:
        log = logging.getLogger(__name__)
        log.setLevel(logging.ERROR)  # it would warn of each test that it puts back
        try:
            with warnings.catch_warnings(action="ignore", category=SAWarning):  # nbgrader's own
                step(places, config=self._config.copy(), log=log, force=True, **settings).start()
        except converters.NbGraderException as error:
            raise Problem(f"nbgrader could not go on. {error}") from None
