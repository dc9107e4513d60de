"""An exercise whose answer becomes a part of the learner's own file.

The answer is judged by its source, which runs among our versions of all the other parts. So it
cannot lean on a name that only the notebook has, and is never blamed for a fault elsewhere.
"""

from __future__ import annotations

import ast
import builtins
import inspect
import linecache
import math
import re
import warnings
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any

from minitensor.core.context import context
from minitensor.course import demands, limits, parts, running
from minitensor.course.checking import Cases, Exercise
from minitensor.course.comparing import Outcome, difference
from minitensor.course.notebooks import fingerprint
from minitensor.course.own_file import FileProblem
from minitensor.course.parts import Part
from minitensor.course.reports import Failure, Report
from minitensor.course.words import in_english, say
from minitensor.explain.callers import Line

if TYPE_CHECKING:
    from minitensor.course.projects import Project

_HOME = "_project_module"  # an attribute of a piece that has been placed: the module around it


class _Refused(Exception):
    """The answer cannot stand in a file. The message is for the learner."""


class Piece(Exercise):
    """One function or class of a project. Make it with `Project.piece`."""

    def __init__(
        self,
        project: Project,
        expect: Any,
        cases: Cases,
        hints: Sequence[str],
        observe: Callable[..., Any] | None,
        tolerance: float,
    ) -> None:
        self._project, self._expect, self._name = project, expect, expect.__name__
        self._ours = project.reference[self._name]
        self._verdicts: dict[tuple[str, ...], bool] = {}
        self._symptoms: list[tuple[str, str]] = []
        self._float32_advice = ""
        self._loop_rule: tuple[str, Cases] | None = None

        def watch(answer: Any, *case: Any) -> Any:
            return observe(vars(answer)[_HOME], *case) if observe else answer(*case)

        solution = self._place([self._ours])
        super().__init__(solution, cases, hints, watch, (), tolerance, project.chapter)

    def slip(self, message: str, *edits: str) -> None:
        """Name a mistake, as edits of our version: a text, what replaces it, and so on in pairs."""
        text = self._ours.text
        for old, new in zip(edits[::2], edits[1::2], strict=True):
            if old not in text:
                raise ValueError(f"Our `{self._name}` has no {old!r} to replace.")
            text = text.replace(old, new)
        self.mistake(message)(self._place(parts.split(text, "a mistake")))

    def symptom(self, pattern: str, message: str) -> None:
        """Name a mistake by its error or complaint, for when the rest of an answer may differ."""
        self._symptoms.append((pattern, message))

    def keeps_float32(self, advice: str) -> None:
        """Try each case in float32 too, and refuse an answer that then gives float64."""
        self._float32_advice = advice

    def limits_loops(self, message: str, small_and_large: Cases) -> None:
        """Refuse an answer with a loop that repeats more often in the second of these two cases."""
        self._loop_rule = message, small_and_large

    def check(self, answer: Any, *, replace: str = "") -> Report:
        """Judge the cell's answer, or the file's. A right one from the cell replaces ours there.

        It replaces the learner's own only if `replace` is the code that a report has offered.
        """
        file = self._project.file
        try:
            own = file.read()
        except FileProblem as problem:
            advice = say("Fix that, and run this cell again.")
            return super().check(answer)._noting(f"{problem} {advice}")
        theirs, report = parts.own(own, self._name), super().check(answer)
        if theirs is None:
            return report._noting(self._save(answer, replace)) if report.passed else report
        if report._status == "wrong":
            note = say("This is about the cell. Your version in {file} stays.", file=file.name)
            return report._noting(note)
        in_file = self._with_helpers(theirs, own)
        if not report.passed:
            lead = say(
                "This is about your version in {file}, and not about the cell.", file=file.name
            )
            return super().check(in_file)._leading(lead)
        needed = self._from_cell(answer)
        if {x.text for x in needed} == {x.text for x in in_file}:
            return super().check(in_file)._noting(say("It is in {file}.", file=file.name))
        if replace == (code := self._code(file.content(), needed)):
            return report._noting(self._save(answer, replace))
        lead = say(
            "The cell's answer is right. But {file} has another version of yours, which stays, "
            "and the verdict below is about that one.",
            file=file.name,
        )
        return super().check(in_file)._leading(f"{lead} {self._how_to_replace(code)}")

    def _code(self, content: bytes, needed: Sequence[Part]) -> str:
        """It fits one answer and one state of the file. So, left in a cell, it never acts again."""
        return fingerprint(repr([content, [x.text for x in needed]]))[:6]

    def _how_to_replace(self, code: str) -> str:
        call = f'exercises.{self._name}.check({self._name}, replace="{code}")'
        return say(
            "To put the cell's version in its place, make the cell's last line `{call}` and run "
            "it. The old version then stays in the file, as a comment.",
            call=call,
        )

    def accepts(self, part: Part, own: Sequence[Part]) -> bool:
        """Whether this part of their file is right. Nothing is shown."""
        needed = self._with_helpers(part, own)
        key = tuple(x.text for x in needed)
        if key not in self._verdicts:
            try:
                with context.override(graph=None, tapes=()):
                    outcomes = self._run_quietly(placed := self._place(needed), limits.SECONDS)
                    failure = self._smallest_failure(self._expected(), outcomes)
                    self._verdicts[key] = not (failure or self._unmet(placed))
            except _Refused:
                self._verdicts[key] = False
        return self._verdicts[key]

    def _judge(self, answer: Any) -> Report:
        """The answer is a cell's function or class, or parts of the file, or is placed already."""
        try:
            if callable(answer) and _HOME not in getattr(answer, "__dict__", {}):
                answer = _Parts(self._from_cell(answer))
            if isinstance(answer, _Parts):
                answer = _unwritten if answer[-1].is_unwritten else self._place(answer)
        except _Refused as refusal:
            return Report(self._name, "wrong", str(refusal), None, self._hints, self._source())
        report = super()._judge(answer)
        if report.passed and (unmet := self._unmet(answer)):
            message, line = unmet
            return Report(self._name, "wrong", message, None, self._hints, self._source(), line)
        return report

    def _unmet(self, placed: Any) -> tuple[str, Line | None] | None:
        """For an answer with the right values: what else is wrong with it, and where."""

        def run(cases: Any, count_loops: bool = False) -> list[Outcome]:
            with warnings.catch_warnings(action="ignore"):
                options = {"silent": True, "count_loops": count_loops}
                return running.run(self._observe, placed, cases, limits.SECONDS, **options)

        if self._loop_rule:
            message, cases = self._loop_rule
            outcomes = run(cases(), count_loops=True)
            if outcomes[-1].stopped:
                return outcomes[-1].stopped, outcomes[-1].line
            if line := demands.growing_loop(outcomes):
                return f"{say('The values are right.')} {message}", line
        for outcome in run(demands.in_float32(self._cases())) if self._float32_advice else ():
            if outcome.error or outcome.stopped:
                why = outcome.stopped or say("It raised {error}.", error=repr(outcome.error))
                return f"{say('It is right for float64, but not for float32.')} {why}", outcome.line
            if what := demands.widened(outcome.value):
                words = say("But from float32 inputs, we got float64 for {what}.", what=what)
                return f"{say('The values are right.')} {words} {self._float32_advice}", None
        return None

    def _explain(
        self, answer: Any, failure: Failure, outcomes: list[Outcome], seconds: float
    ) -> tuple[str, Failure]:
        message, shown = super()._explain(answer, failure, outcomes, seconds)
        if message == failure.problem:
            with in_english():
                problem = difference(failure.expected, failure.actual, failure.tolerance)
            seen = f"{failure.actual.stopped or problem} {failure.actual.error or ''}"
            message = next((x for sign, x in self._symptoms if re.search(sign, seen)), message)
        return message, shown

    def _expected(self) -> list[Outcome]:
        with warnings.catch_warnings(action="ignore"):
            return running.run(_call, self._expect, self._cases(), math.inf, silent=True)

    def _input_names(self, count: int) -> list[str]:
        return list(inspect.signature(self._expect).parameters)[:count]

    def _source(self) -> str:
        return self._ours.text

    def _place(self, needed: Sequence[Part]) -> Any:
        """Run the reference with these parts for our version, and return the piece."""
        if any("minitensor" in part.imports for part in needed):
            raise _Refused(
                say("Your file is to work without minitensor, so do not import it there.")
            )
        module = ModuleType("yours")
        for ours in self._project.reference.values():
            for part in needed if ours is self._ours else [ours]:
                try:
                    exec(part.code, vars(module))
                except Exception as error:
                    why = say(
                        "Defining `{name}` raised {error!r}.", name=part.names[0], error=error
                    )
                    raise _Refused(why) from None
        piece = vars(module)[self._name]
        if not (inspect.isfunction(piece) or inspect.isclass(piece)):
            raise _Refused(say("Write `{name}` with `def` or `class`.", name=self._name))
        setattr(piece, _HOME, module)
        return piece

    def _extras(self, among: Sequence[Part]) -> list[Part]:
        """The parts that define something which the reference has not."""
        return [x for x in among if set(x.names) - self._project.reference.keys()]

    def _with_helpers(self, part: Part, own: Sequence[Part]) -> _Parts:
        return _Parts([*parts.helpers(part, self._extras(own)), part])

    def _from_cell(self, answer: Any) -> list[Part]:
        """The helpers that the answer needs, from the file and from its cell, and then itself."""
        function = _function_in(answer)
        source = "".join(linecache.getlines(function.__code__.co_filename)) if function else ""
        cell = parts.split(source, "your cell")
        part = parts.find(cell, self._name)
        if not (function and part and part.is_definition and answer.__name__ == self._name):
            kind = "class" if isinstance(self._ours.node, ast.ClassDef) else "def"
            start = f"{kind} {self._name}"
            raise _Refused(say("Write it in the cell, beginning with `{start}`.", start=start))
        try:
            in_file = self._extras(self._project.file.read())
        except FileProblem:
            in_file = []
        needed = [*parts.helpers(part, [*in_file, *self._extras(cell)]), part]
        known = {*self._project.reference, *vars(builtins), *(n for x in needed for n in x.names)}
        for name in [name for x in needed for name in x.uses]:
            if name not in known and name in function.__globals__:
                why = say(
                    "`{name}` is a name of this notebook, which your file will not have. Use "
                    "the file's own names, with no `my.` before them, or define a helper in "
                    "this cell.",
                    name=name,
                )
                raise _Refused(why)
        for helper in parts.helpers(part, cell):
            ours = self._project.reference.get(name := helper.names[0])
            if ours and ours.text != helper.text and not _is_borrowed(helper):
                why = say(
                    "`{name}` is a part of the framework, so this cell cannot define it too. "
                    "Give your helper another name.",
                    name=name,
                )
                raise _Refused(why)
        return needed

    def _save(self, answer: Any, replace: str) -> str:
        """Put a right answer in the file. Return what to tell the learner."""
        file, needed = self._project.file, self._from_cell(answer)
        stage = self._project.stage_of(self._name)
        remark = ""

        def with_answer(text: str) -> str:
            nonlocal remark
            code = self._code(file.content(), needed)
            text = self._project.grown(text, stage, stage - 1)
            own = file.split(text)
            present = parts.find(own, self._name)
            if present is None or not (present.label or replace == code):
                begun = say(
                    "You have begun another `{name}` in {file}, which stays.",
                    name=self._name,
                    file=file.name,
                )
                raise FileProblem(f"{begun} {self._how_to_replace(code)}")
            new = []
            for helper in needed[:-1]:
                rivals = [parts.find(own, name) for name in helper.names]
                if not all(rivals):
                    new.append(helper)
                if not helper.is_import and any(x and x.text != helper.text for x in rivals):
                    clash = say(
                        "{file} has another `{name}`.", file=file.name, name=helper.names[0]
                    )
                    raise FileProblem(f"{clash} {say('Rename one of the two.')}")
            written = "\n\n\n".join(x.text for x in [*new, needed[-1]])
            if present.label:
                return parts.replace(text, present, written)
            remark = " " + say("Your earlier version is above it, as a comment.")
            return parts.supersede(text, present, written)

        try:
            file.edit(with_answer)
        except FileProblem as problem:
            return f"{say('It is not saved.')} {problem}"
        if file.path is None:
            return say(
                "These are the course's originals, so no file is kept. Use `minitensor learn`."
            )
        return say("It is now in {file}.", file=file.name) + remark


class _Parts(list[Part]):
    """A piece that is to be judged, after its helpers."""


def _unwritten() -> None: ...


def _call(function: Any, *case: Any) -> Any:
    return function(*case)


def _function_in(answer: Any) -> Any:
    """The function itself, or a method of the class: only a function knows where its source is."""
    members = vars(answer).values() if inspect.isclass(answer) else [inspect.unwrap(answer)]
    return next(filter(inspect.isfunction, members), None)


def _is_borrowed(part: Part) -> bool:
    """Whether it only fetches a name, as `import numpy as np` and `Tensor = my.Tensor` do."""
    value = getattr(part.node, "value", None)
    items = value.elts if isinstance(value, ast.Tuple) else [value]
    return part.is_import or all(isinstance(x, ast.Attribute) for x in items)
