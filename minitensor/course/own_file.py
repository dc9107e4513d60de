"""The learner's own file on disk: read as their editor saved it, and written back the same way."""

from __future__ import annotations

import codecs
from collections.abc import Callable
from pathlib import Path

from minitensor.course import parts
from minitensor.course.words import say
from minitensor.state.files import replace_whole


class FileProblem(Exception):
    """The file cannot be used as it is. The message is for the learner."""


class OwnFile:
    """With no folder, the text is only kept in memory."""

    def __init__(self, name: str, folder: Path | None) -> None:
        self.name, self.path, self._memory = name, folder and folder / name, b""

    def content(self) -> bytes:
        """Its bytes at this moment, since an editor or another kernel may change it at any time."""
        try:
            return self.path.read_bytes() if self.path else self._memory
        except FileNotFoundError:
            return b""
        except OSError as error:
            problem = say("{file} cannot be read: {why}.", file=self.name, why=error.strerror)
            raise FileProblem(problem) from None

    def read(self) -> tuple[parts.Part, ...]:
        """Its parts at this moment."""
        return self.split(self._decode(self.content()))

    def split(self, text: str) -> tuple[parts.Part, ...]:
        """The parts of a version of this file."""
        try:
            return parts.split(text, self.name)
        except (SyntaxError, ValueError) as error:
            number = getattr(error, "lineno", None)
            line = "".join(text.split("\n")[number - 1 : number]).strip() if number else ""
            place = say(" in line {number}, `{line}`", number=number, line=line) if number else ""
            why = getattr(error, "msg", error)
            problem = say(
                "{file} has a syntax error{place}: {why}.", file=self.name, place=place, why=why
            )
            raise FileProblem(problem) from None

    def edit(self, change: Callable[[str], str]) -> None:
        """Read, change and write in one go. If nothing changes, the file is not touched."""
        content = self.content()
        old = self._decode(content)
        self.split(old)
        if (new := change(old)) == old:
            return
        self.split(new)
        new = new.replace("\n", "\r\n") if b"\r\n" in content else new
        data = new.encode("utf-8-sig" if content.startswith(codecs.BOM_UTF8) else "utf-8")
        if self.content() != content:  # someone else was quicker
            self.edit(change)
        elif self.path is None:
            self._memory = data
        else:
            try:
                replace_whole(self.path, data)
            except OSError as error:
                problem = say(
                    "{file} cannot be written: {why}.", file=self.name, why=error.strerror
                )
                raise FileProblem(problem) from None

    def _decode(self, content: bytes) -> str:
        try:
            return content.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
        except UnicodeDecodeError:
            problem = say(
                "{file} is not in UTF-8. Save it again from your editor, with the encoding UTF-8.",
                file=self.name,
            )
            raise FileProblem(problem) from None
