"""Reading an answer's compiled code: what the learner wrote, and what they took from elsewhere."""

from __future__ import annotations

import builtins
import dis
import functools
import inspect
import sys
from collections.abc import Mapping
from types import CodeType, FunctionType, ModuleType
from typing import Any

from minitensor.core import DType
from minitensor.explain.callers import Line

_ATTRIBUTES = ("LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR", "IMPORT_FROM")


async def _doing_nothing() -> None:
    """Each Python compiles this in its own way. A plain `def` takes some of the same steps."""


def _steps(function: Any) -> set[tuple[str, str]]:
    return {(x.opname, x.argrepr * ("CONST" in x.opname)) for x in dis.get_instructions(function)}


def is_empty(answer: Any) -> bool:
    """Whether this is a function with nothing in it but a docstring, `pass` or three dots."""
    return inspect.isfunction(answer) and _steps(answer) <= _steps(_doing_nothing) | {("NOP", "")}


def returns_nothing(code: CodeType, offset: int) -> bool:
    """Whether the instruction at this offset is the function's end, or a `return` with no value."""
    steps = [x for x in dis.get_instructions(code) if x.offset <= offset]
    if code.co_flags & inspect.CO_GENERATOR or not steps[-1].opname.startswith("RETURN_"):
        return False
    value = steps[-2] if steps[-1].opname == "RETURN_VALUE" else steps[-1]
    return "CONST" in value.opname and value.argrepr == "None"


@functools.lru_cache
def jumps_back(code: CodeType) -> dict[int, int]:
    """The offset of each jump back to the top of a loop, and the offset of that top."""
    return {x.offset: x.argval for x in dis.get_instructions(code) if x.opname == "JUMP_BACKWARD"}


def is_installed(names: Mapping[str, Any]) -> bool:
    """Whether these are the globals of a module of Python or of a package, and not a learner's."""
    return _is_installed(names.get("__name__"), names.get("__file__"))


@functools.cache
def _is_installed(module: str | None, file: str | None) -> bool:
    package, file = (module or "").partition(".")[0], str(file or "")
    is_package = "site-packages" in file or "dist-packages" in file
    return is_package or package == "minitensor" or package in sys.stdlib_module_names


def unwrapped(value: Any) -> Any:
    """The function or class that does the work, behind decorators and bound arguments."""
    if isinstance(value, functools.partial):
        return unwrapped(value.func)
    value = getattr(value, "__func__", value)
    return value if isinstance(value, type) else inspect.unwrap(value)


class Reading:
    """An answer, and every function and class of the learner's own that it refers to."""

    def __init__(self, answer: Any) -> None:
        self.codes: dict[int, CodeType] = {}  # by id, since hashing code is slow
        self._borrowed: list[tuple[str, Line | None]] = []
        self._attributes: list[tuple[str, Line]] = []  # of objects that only a run would tell
        self._own_attributes: set[str] = set()
        self._classes: set[type] = set()
        self._follow(answer, "", None)
        if inspect.isfunction(function := unwrapped(answer)):
            self._read_function(function)

    def borrowed(self) -> list[tuple[str, Line | None]]:
        """The names that stand for something which the learner did not write, with their lines."""
        return self._borrowed + [x for x in self._attributes if x[0] not in self._own_attributes]

    def _follow(self, value: Any, name: str, line: Line | None) -> None:
        if isinstance(value, list | tuple | dict):
            for item in filter(callable, value.values() if isinstance(value, dict) else value):
                self._follow(item, "", line)
            return
        value = unwrapped(value) if callable(value) and not _is_own(value) else value
        cls = value if isinstance(value, type) else type(value)
        if _is_own(value):
            self._read_function(value)
        elif any(map(_is_own, vars(cls).values())):
            self._read_class(cls)
        elif callable(value) or isinstance(value, ModuleType | DType):
            real = value.name if isinstance(value, DType) else getattr(value, "__name__", "")
            self._borrowed += [(name, line), (real.rpartition(".")[2], line)]

    def _read_class(self, cls: type) -> None:
        if cls not in self._classes:
            self._classes.add(cls)
            self._own_attributes |= vars(cls).keys()
            self._follow([*cls.__bases__, *vars(cls).values()], "", None)

    def _read_function(self, function: FunctionType) -> None:
        if id(code := function.__code__) in self.codes:
            return
        scope = {**vars(builtins), **function.__globals__}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            try:
                scope[name] = cell.cell_contents
            except ValueError:  # it has not been assigned yet
                scope.pop(name, None)
        self._read_code(code, scope)
        defaults = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
        self._follow(defaults, "", Line(code.co_filename, code.co_firstlineno))

    def _read_code(self, code: CodeType, outer: Mapping[str, Any]) -> None:
        self.codes[id(code)] = code
        scope = {name: value for name, value in outer.items() if name not in code.co_cellvars}
        value = None  # what the previous instruction loaded, if that is known
        for step in dis.get_instructions(code):
            name, owner, value = step.argval, value, None
            line = Line(code.co_filename, (step.positions and step.positions.lineno) or 0)
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_DEREF"):
                self._follow(value := scope.get(name), name, line)
            elif step.opname in _ATTRIBUTES:
                if isinstance(owner, ModuleType) and name in vars(owner):
                    self._follow(value := vars(owner)[name], name, line)
                else:
                    self._attributes.append((name, line))
            elif step.opname in ("STORE_ATTR", "STORE_NAME"):
                self._own_attributes.add(name)
        for inner in code.co_consts:
            if isinstance(inner, CodeType):
                self._read_code(inner, scope)


def _is_own(value: Any) -> bool:
    return inspect.isfunction(value) and not is_installed(value.__globals__)
