"""Every kind of op, by name. A class is checked as it comes in, so a mistake shows at once."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from minitensor.core.op import Op

Entry = TypeVar("Entry")

registry: dict[str, type[Op]] = {}
listeners: list[Callable[[type[Op]], None]] = []  # each is told of every new kind


def register(cls: type[Op]) -> None:
    """List a new kind of op, and find the gradient rule for each of its inputs."""
    forward = _defined(cls, "forward")
    names = cls.input_names or (_parameters(forward) if forward else ())
    rules = [f"backward_{name}" for name in names] or ["backward"]
    if not cls.input_names and not hasattr(cls, rules[0]):
        rules[0] = "backward"
    if forward or cls.input_names:
        _check_rules(cls, rules)
    if forward:
        # A class that is defined again, as in a notebook, takes its old place but no other's.
        earlier = registry.get(cls.__name__, cls)
        is_free = earlier.__module__ == cls.__module__
        registry[cls.__name__ if is_free else f"{cls.__module__}.{cls.__name__}"] = cls
    cls._rules = tuple(name if _defined(cls, name) else "" for name in rules)
    for listen in listeners:
        listen(cls)


def _defined(cls: type, name: str) -> Any:
    """A method, unless it is only the blank one that every op starts with."""
    method = getattr(cls, name, None)
    return None if getattr(method, "__qualname__", "") == f"Op.{name}" else method


def _parameters(method: Any) -> tuple[str, ...]:
    method = inspect.unwrap(method)
    if not inspect.isfunction(method):
        return ()
    return method.__code__.co_varnames[1 : method.__code__.co_argcount]


def _check_rules(cls: type[Op], rules: list[str]) -> None:
    own = [name for name in vars(cls) if name.startswith("backward") or name == "rules"]
    for name in own:
        problem = ""
        if name not in rules:
            problem = f"would never be called. The rules of this op are named {_listed(rules)}"
        elif _defined(cls, "gradients"):
            problem = "would never be called, since this op has a method `gradients`"
        elif (count := _input_count(cls)) and not _takes(getattr(cls, name), 2 + count):
            problem = "must take `upstream`, `out` and then each input of `forward`"
        if problem:
            raise TypeError(f"{cls.__name__}.{name} {problem}.")


def _input_count(cls: type[Op]) -> int:
    return len(cls.input_names or _parameters(cls.forward))


def _takes(method: Any, count: int) -> bool:
    if not inspect.isfunction(method):
        return callable(method)
    has_star = method.__code__.co_flags & inspect.CO_VARARGS
    required = len(_parameters(method)) - len(method.__defaults__ or ())
    return bool(has_star or required <= count <= len(_parameters(method)))


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def settings_of(op: Op) -> dict[str, Any]:
    """An op's settings, such as an axis. `type(op)(**settings)` makes the same op again."""
    return dict(vars(op))


def look_up(table: Mapping[Any, Entry], op: Op, default: Entry) -> Entry:
    """The entry for an op's class, or else for the nearest class that it inherits from."""
    return next((table[cls] for cls in type(op).__mro__ if cls in table), default)


def not_an_op(value: object) -> TypeError:
    """The error for something else in the place of an op."""
    if isinstance(value, type) and hasattr(value, "forward"):
        name = value.__name__
        return TypeError(f"{name} is a class. Add brackets to make an op of it: {name}().")
    return TypeError(
        f"Expected an op first, but got {type(value).__name__}. Write apply(MyOp(), x)."
    )
