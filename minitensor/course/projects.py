"""A project: one file of the learner's own, which grows over a chapter.

The finished file is the *reference*. Its stages are lessons. Some of its parts are *pieces*, which
the learner writes, and the others are given. See docs/learner/projects.md.
"""

from __future__ import annotations

import ast
import contextlib
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from minitensor.course import folder, parts
from minitensor.course.checking import Cases
from minitensor.course.own_file import FileProblem, OwnFile
from minitensor.course.parts import Part
from minitensor.course.pieces import Piece
from minitensor.course.reviews import Entry, Review
from minitensor.course.running import REFERENCE
from minitensor.course.words import say
from minitensor.viz.view import View
from minitensor.viz.views.listings import SourceView

_HEADING = re.compile(r"# --- (\d+)\. (.+) ---")
_OPENING = '''"""{title}

This file is yours, to edit and to keep. What we put in it stands under a label, as in "# given".
Change such a part, and it is yours too, whatever its label says: the course replaces only what
is still exactly as it wrote it.
Delete a part, and ours comes back when you next run a lesson.
"""

{imports}
'''


class Project:
    """The reference, and the learner's file of the name `module` beside it."""

    def __init__(self, reference: Path, module: str, title: str) -> None:
        text = reference.read_text("utf-8-sig")
        self.chapter, self._module = reference.resolve().parent, module
        self.reference = {x.names[0]: x for x in parts.split(text, REFERENCE) if x.names}
        lines = text.split("\n")
        self._headings = {i: x for i, line in enumerate(lines) if (x := _HEADING.fullmatch(line))}
        imports = [x for x in self.reference.values() if x.is_import]
        block = "\n".join(lines[imports[0].start : imports[-1].end]) if imports else ""
        self._opening = _OPENING.format(title=title, imports=block)
        self._pieces: dict[str, Piece] = {}
        # The originals are shared by all who run them, and are what gets packaged.
        is_original = self.chapter.parent == folder.shipped_lessons()
        self.file = OwnFile(f"{module}.py", None if is_original else self.chapter)

    def piece(
        self,
        cases: Cases,
        *,
        hints: Sequence[str],
        observe: Callable[..., Any] | None = None,
        tolerance: float = 1e-4,
    ) -> Callable[[Any], Piece]:
        """Make an exercise of the reference's part that has the decorated function's name.

        That function takes a case, and returns what is expected. `observe(module, *case)` returns
        the same from a module that has the learner's piece in it. By default it calls the piece.
        """

        def register(expect: Any) -> Piece:
            piece = Piece(self, expect, cases, hints, observe, tolerance)
            self._pieces[expect.__name__] = piece
            return piece

        return register

    def open(self, stage: int) -> Any:
        """Begin a lesson. The result acts as the learner's module, and follows their edits."""
        self._grow(stage, stage - 1)
        with contextlib.suppress(FileProblem):  # that has just been said
            if warning := self._changes(self.file.read()):
                print(warning)
        return _Live(self, stage)

    def review(self, stage: int) -> Review:
        """End a lesson: fill in what they have skipped, and show their pieces beside ours."""
        try:
            self.file.read()
        except FileProblem as problem:
            advice = say("Your work is still in the file. Fix that, and run this cell again.")
            return Review(self.file.name, [], stage, f"{problem} {advice}")
        self._grow(stage, stage)
        own, rows = self._read(), []
        for name, ours in self.reference.items():
            if name in self._pieces and self.stage_of(name) <= stage:
                theirs = parts.own(own, name)
                is_right = theirs is not None and self._pieces[name].accepts(theirs, own)
                title = self._heading(name)[2]
                rows.append(Entry(name, self.stage_of(name), title, ours, theirs, is_right))
        return Review(self.file.name, rows, stage, self._changes(own))

    def show(self, *names: str) -> View:
        """A listing of some parts that are given."""
        code = "\n\n\n".join(self.reference[name].text for name in names)
        return SourceView({"everything": code}, " and ".join(names), self._module)

    def source(self, stage: int) -> str:
        """The text of what `open` runs: their file, with ours for each piece that does not work."""
        return "\n\n\n".join(part.text for part in self._working(stage)) + "\n"

    def stage_of(self, name: str) -> int:
        """The lesson in which a part of the reference enters the file."""
        return 0 if self.reference[name].is_import else int(self._heading(name)[1])

    def grown(self, text: str, stage: int, finished: int) -> str:
        """The text with every part up to a stage. Those after `finished` are left to write."""
        text, before = text if text.strip() else self._opening, None
        own = self.file.split(text)
        for name in self.reference:
            if self.stage_of(name) > stage:
                break
            changed = self._with_part(text, own, name, before, self.stage_of(name) <= finished)
            if changed != text:
                text, own = changed, self.file.split(changed)
            before = parts.find(own, name)
        return text

    def _with_part(
        self, text: str, own: Sequence[Part], name: str, before: Part | None, fill: bool
    ) -> str:
        ours, present = self.reference[name], parts.find(own, name)
        if name not in self._pieces:
            new = ours.text if ours.is_import else parts.labelled(ours.text, parts.GIVEN)
        elif fill or (present and present.label == parts.OURS):
            new = parts.labelled(ours.text, parts.OURS)
        else:
            new = parts.labelled(ours.stub(), parts.TO_WRITE)
        if present is None:
            heading = "" if ours.is_import else self._heading(name)[0] + "\n\n\n"
            return parts.insert(text, before, heading * (heading.strip() not in text) + new)
        if present.label:
            return parts.replace(text, present, new)
        # They have written their own beside ours. If ours came later, Python would take that.
        spare = next((x for x in own if x.label and name in x.names), None)
        return parts.replace(text, spare, "") if spare else text

    def _changes(self, own: Sequence[Part]) -> str:
        """A warning of the given parts that they have changed, since no check looks at those."""
        changed = [
            f"`{name}`"
            for name, ours in self.reference.items()
            if name not in self._pieces and not ours.is_import
            if (part := parts.find(own, name)) and not part.label
            if ast.dump(part.node) != ast.dump(ours.node)
        ]
        if not changed:
            return ""
        return say(
            "In {file}, you have changed what was given: {names}. The lessons use your version, "
            "and no check looks at it. To get ours back, delete yours from the file, save it, and "
            "run this cell again.",
            file=self.file.name,
            names=", ".join(changed),
        )

    def _heading(self, name: str) -> re.Match[str]:
        return [x for i, x in self._headings.items() if i < self.reference[name].start][-1]

    def _grow(self, stage: int, finished: int) -> None:
        try:
            self.file.edit(lambda text: self.grown(text, stage, finished))
        except FileProblem as problem:
            print(problem, say("It is left as it is."))

    def _read(self) -> Sequence[Part]:
        try:
            return self.file.read()
        except FileProblem as problem:
            print(problem, say("Until that is fixed, the lesson runs on our framework."))
            return ()

    def _working(self, stage: int) -> list[Part]:
        own, working = self._read(), []
        for part in own:
            name = next((x for x in part.names if x in self._pieces), None)
            if name is None:
                working.append(part)
            elif part is parts.find(own, name):
                working.append(self._usable(name, own))
        place = 0
        for name, ours in self.reference.items():  # what they have deleted
            if not parts.find(working, name) and self.stage_of(name) <= stage:
                working.insert(place, ours)
            if present := parts.find(working, name):
                place = working.index(present) + 1
        return working

    def _usable(self, name: str, own: Sequence[Part]) -> Part:
        theirs = parts.own(own, name)
        if theirs and self._pieces[name].accepts(theirs, own):
            return theirs
        if theirs:
            file = self.file.name
            print(
                say("`{name}` in {file} is not right yet, so ours stands in.", name=name, file=file)
            )
        return self.reference[name]


class _Live:
    """The learner's module. It looks at their file whenever one of its names is asked for."""

    def __init__(self, project: Project, stage: int) -> None:
        self._project, self._stage = project, stage
        self._module = ModuleType(project._module)
        self._content: bytes | None = None
        self._classes: dict[str, str] = {}  # the text that each class was made from

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._current(), name)

    def __dir__(self) -> list[str]:
        return dir(self._current())

    def __repr__(self) -> str:
        return f"<your {self._project.file.name}>"

    def _current(self) -> ModuleType:
        try:
            content = self._project.file.content()
        except FileProblem:
            content = b""
        if content != self._content:
            self._run(self._project._working(self._stage))
            self._content = content
        return self._module

    def _run(self, working: Sequence[Part]) -> None:
        remade: set[str] = set()
        for part in working:
            name = part.names[0] if part.names else ""
            # An unchanged class is kept, or the notebook's objects would be of an old one.
            if part.text == self._classes.get(name) and not remade & set(part.bases):
                continue
            try:
                exec(part.code, vars(self._module))
            except Exception as error:
                place = {"number": part.node.lineno, "file": self._project.file.name}
                raised = say("Line {number} of {file} raised {error!r}.", error=error, **place)
                print(raised, say("The lesson goes on without it."))
                if name in self._project.reference:
                    exec(self._project.reference[name].code, vars(self._module))
            if isinstance(vars(self._module).get(name), type) and part.is_definition:
                self._classes[name] = part.text
                remade.add(name)
