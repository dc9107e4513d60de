"""A Python file as a list of its top-level statements, and the edits that we may make to it.

Above each part that we put in a learner's file stands a label, with a fingerprint of its text. A
part is ours only while the two agree. So any change makes it theirs, with no record to keep.
"""

from __future__ import annotations

import ast
import dis
import functools
import linecache
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from types import CodeType

from minitensor.course.notebooks import fingerprint

GIVEN, OURS, TO_WRITE = "given", "ours, until you write it", "yours to write"
_LABEL = re.compile(rf"# ({GIVEN}|{OURS}|{TO_WRITE}) \[([0-9a-f]+)\]\s*")
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


@dataclass(frozen=True)
class Part:
    """One top-level statement. Its lines are `lines[start:end]`, with its label if it has one."""

    node: ast.stmt
    text: str
    start: int
    end: int
    label: str  # empty, unless we wrote this part and it has not been changed since
    file: str

    @functools.cached_property
    def names(self) -> list[str]:
        """The names that it defines."""
        if isinstance(self.node, _DEFINITIONS):
            return [self.node.name]
        if isinstance(self.node, ast.Import | ast.ImportFrom):
            return [x.asname or x.name.partition(".")[0] for x in self.node.names]
        if isinstance(self.node, ast.Assign | ast.AnnAssign):
            found = [x for x in ast.walk(self.node) if isinstance(x, ast.Name)]
            return [x.id for x in found if isinstance(x.ctx, ast.Store)]
        return []

    @property
    def is_definition(self) -> bool:
        return isinstance(self.node, _DEFINITIONS)

    @property
    def is_import(self) -> bool:
        return isinstance(self.node, ast.Import | ast.ImportFrom)

    @property
    def bases(self) -> list[str]:
        return [ast.unparse(base) for base in getattr(self.node, "bases", [])]

    @functools.cached_property
    def code(self) -> CodeType:
        return compile(ast.Module([self.node], []), self.file, "exec", dont_inherit=True)

    @functools.cached_property
    def uses(self) -> list[str]:
        """The global names that it reads."""
        return global_names(self.code)

    @property
    def imports(self) -> set[str]:
        """The packages that it imports, at any depth."""
        return {x.argval.partition(".")[0] for x in _steps(self.code) if x.opname == "IMPORT_NAME"}

    @property
    def is_unwritten(self) -> bool:
        """Whether its functions hold nothing but docstrings, `pass` and three dots."""
        bodies = [line for function in _functions(self.node) for line in function.body]
        return self.is_definition and all(map(_does_nothing, bodies))

    def stub(self) -> str:
        """Its text, with three dots for the body of each function. Docstrings stay."""
        lines, top = self.text.split("\n"), self.node.lineno
        for function in reversed(_functions(self.node)):
            first = function.body[0]
            kept = (first.end_lineno or 0) if ast.get_docstring(function) else first.lineno - 1
            dots = " " * first.col_offset + "..."
            lines[kept - top + 1 : (function.end_lineno or 0) - top + 1] = [dots]
        return "\n".join(lines)


def global_names(code: CodeType) -> list[str]:
    """The global names that some code reads, in its functions too."""
    loads = ("LOAD_GLOBAL", "LOAD_NAME")
    return list(dict.fromkeys(x.argval for x in _steps(code) if x.opname in loads))


def _steps(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _steps(inner)


def _functions(node: ast.stmt) -> list[ast.FunctionDef | ast.AsyncFunctionDef]:
    members = node.body if isinstance(node, ast.ClassDef) else [node]
    return [x for x in members if isinstance(x, ast.FunctionDef | ast.AsyncFunctionDef)]


def _does_nothing(line: ast.stmt) -> bool:
    is_constant = isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant)
    return is_constant or isinstance(line, ast.Pass)


def _mark(text: str) -> str:
    return fingerprint(text)[:6]


def labelled(text: str, label: str) -> str:
    """The text of a part, under its label."""
    return f"# {label} [{_mark(text)}]\n{text}"


@functools.lru_cache(maxsize=8)
def split(text: str, origin: str) -> tuple[Part, ...]:
    """The parts of a text. It raises SyntaxError for whatever Python would not import."""
    # Each version has a name of its own, so that a traceback shows the lines that really ran.
    file, lines = f"version-{_mark(text)}/{origin}", text.split("\n")
    compile(text, file, "exec", dont_inherit=True)
    linecache.cache[file] = (len(text), None, [line + "\n" for line in lines], file)
    found = []
    for node in ast.parse(text).body:
        start = min(x.lineno for x in [node, *getattr(node, "decorator_list", [])]) - 1
        end = node.end_lineno or node.lineno
        body = "\n".join(lines[start:end])
        above = _LABEL.fullmatch(lines[start - 1]) if start else None
        label = above[1] if above and above[2] == _mark(body) else ""
        found.append(Part(node, body, start - bool(above), end, label, file))
    return tuple(found)


def find(parts: Sequence[Part], name: str) -> Part | None:
    """The part that defines a name: the last one, and the learner's before any of ours."""
    matches = [part for part in parts if name in part.names]
    return next(reversed([x for x in matches if not x.label] or matches), None)


def own(parts: Sequence[Part], name: str) -> Part | None:
    """The learner's own version of a piece, if they have begun one."""
    part = find(parts, name)
    return part if part and not part.label and not part.is_unwritten else None


def helpers(part: Part, among: Sequence[Part]) -> list[Part]:
    """Those of the other parts that this one needs, directly or not, in their order."""
    needed = [part]
    for user in needed:  # it grows meanwhile
        for name in user.uses:
            if (found := find(among, name)) and found not in needed:
                needed.append(found)
    return [x for x in among if x in needed[1:]]


def replace(text: str, part: Part, new: str) -> str:
    """The text with one part of ours replaced. This is the only edit that removes anything."""
    if not part.label:
        raise ValueError(f"`{part.names[0]}` is the learner's, and is never replaced.")
    lines = text.split("\n")
    return "\n".join([*lines[: part.start], *([new] if new else []), *lines[part.end :]])


def supersede(text: str, part: Part, new: str) -> str:
    """The text with one part of the learner's turned into a comment, and a new one after it."""
    lines = text.split("\n")
    old = [f"# {line}" if line else "#" for line in lines[part.start : part.end]]
    kept = [f"# Your earlier version of `{part.names[0]}`:", *old]
    return "\n".join([*lines[: part.start], *kept, "", "", new, *lines[part.end :]])


def insert(text: str, after: Part | None, new: str) -> str:
    """The text with a new part, after an old one or else at the top."""
    if after is None:
        return f"{new}\n\n{text}"
    lines, end = text.split("\n"), after.end
    while end < len(lines) and lines[end][:1].isspace():  # a comment that ends a function
        end += 1
    return "\n".join([*lines[:end], "", "", new, *lines[end:]])
