"""A student's `exercises.py`: of the teacher's, only what makes the inputs and observes a call."""

from __future__ import annotations

import ast
import contextlib
import copy
import math
from pathlib import Path
from typing import Any

from minitensor.course import limits, parts
from minitensor.course.checking import Exercise
from minitensor.course.classroom import choosing, further, results
from minitensor.course.classroom.choosing import Problem

_OPENING = '''"""The checks for your homework. Keep this file beside the notebooks.

It holds inputs and their results, and no solution. Your marks come from these and further inputs.
"""

from minitensor.course.classroom import sealed
'''


def students_file(file: Path, names: list[str]) -> str:
    """The text of the file, for these exercises."""
    statements = ast.parse(file.read_text("utf-8-sig")).body
    exercises = choosing.exercises_in(file)
    sealed = [_seal(_definition(statements, name), exercises[name]) for name in names]
    helpers = _needed_by(
        [x for definition in sealed for x in definition.decorator_list], statements
    )
    if used := exercises.keys() & {name for x in helpers for name in _defined_by(x)}:
        raise Problem(
            f"In {file}, the inputs or the `observe` of an exercise use `{min(used)}`, so a "
            "student's copy would need its solution. Write them without it."
        )
    return "\n\n\n".join([_OPENING.strip(), *map(ast.unparse, [*helpers, *sealed])]) + "\n"


def _definition(statements: list[ast.stmt], name: str) -> Any:
    for node in reversed(statements):
        decorators = getattr(node, "decorator_list", [])
        if name in _defined_by(node) and decorators and isinstance(decorators[0], ast.Call):
            return node
    raise Problem(f"To be homework, `{name}` must be defined under `@exercise(...)`.")


def _seal(definition: Any, exercise: Exercise) -> Any:
    """An empty function under `@sealed(...)`, with the results of the solution and the mistakes."""
    count = further.shown_count(exercise)
    shown = further.with_cases(exercise, lambda: exercise._cases()[:count])
    facts = {
        "hints": [x for x in exercise._hints if not _gives_away(x, definition)],
        "count": count,
        "expected": _expected(shown, definition.name),
        "mistakes": _mistakes(shown, definition),
    }
    call = copy.copy(definition.decorator_list[0])
    call.func = ast.Name("sealed")
    call.keywords = [x for x in call.keywords if x.arg not in ("hints", "further")]
    call.keywords += [ast.keyword(key, _parsed(repr(value)).value) for key, value in facts.items()]
    empty = _parsed(f"def {definition.name}({', '.join(_parameters(exercise))}): ...")
    empty.decorator_list = [call]
    return empty


def _parsed(statement: str) -> Any:
    return ast.parse(statement).body[0]


def _parameters(exercise: Exercise) -> list[str]:
    names = exercise._input_names(max(map(len, exercise._cases())))
    return [name.replace(" ", "_") for name in names]


def _expected(exercise: Exercise, name: str) -> str:
    outcomes = exercise._run_quietly(exercise._solution, math.inf)
    if failed := [x.error or x.stopped for x in outcomes if x.error is not None or x.stopped]:
        raise Problem(f"The solution of `{name}` fails on one of its inputs: {failed[0]!r}")
    try:
        return results.dumps(outcomes)
    except TypeError as error:
        raise Problem(
            f"`{name}` gives {error}, which a student's copy cannot hold. Give it an `observe` "
            "that returns tensors, arrays, numbers or texts."
        ) from None


def _mistakes(exercise: Exercise, definition: Any) -> list[tuple[str, str]]:
    kept = []
    for message, outcomes in exercise._known_mistakes(limits.SECONDS):
        if not _gives_away(message, definition):
            with contextlib.suppress(TypeError):  # it is still named in the feedback
                kept.append((message, results.dumps(outcomes)))
    return kept


def _gives_away(words: str, definition: Any) -> bool:
    """Whether a text quotes all of a solution that is one expression."""
    body = definition.body[bool(ast.get_docstring(definition)) :]
    if len(body) > 1 or not (value := getattr(body[0], "value", None)):
        return False

    def plain(code: str) -> str:
        return code.replace(" ", "").replace("mt.", "").replace('"', "'")

    return plain(ast.unparse(value)) in plain(words)


def _defined_by(statement: ast.stmt) -> set[str]:
    """The names that a statement of a module binds, or may change, as `table[0] = 1` does."""
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return {statement.name}
    names = set()
    for node in ast.walk(statement):
        if isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            names.add(node.name)
        elif isinstance(getattr(node, "ctx", None), ast.Store):
            names |= {x.id for x in ast.walk(node) if isinstance(x, ast.Name)}
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            owner = getattr(node.value.func, "value", None)  # as in `cases.append(...)`
            names |= {owner.id} if isinstance(owner, ast.Name) else set()
    return names - {"_"}


def _globals_read_by(node: ast.AST) -> set[str]:
    """A function's parameter may have the name of an exercise, and is not a use of it."""
    code = compile(ast.unparse(node), "exercises.py", "exec", dont_inherit=True)
    return set(parts.global_names(code))


def _needed_by(users: list[ast.AST], statements: list[ast.stmt]) -> list[ast.stmt]:
    """The statements that these need, directly or not, in their order."""
    needed = list(users)
    for user in needed:  # it grows meanwhile
        names = _globals_read_by(user)
        needed += [x for x in statements if x not in needed and _defined_by(x) & names]
    return [x for x in statements if x in needed]
