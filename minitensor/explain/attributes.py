"""What people expect of a tensor, from NumPy or from graphs, and what to tell them instead."""

from __future__ import annotations

from typing import Any, NoReturn

from minitensor.core import EagerTensor, Tensor

EAGER_ADVICE = (
    "It is eager, and has its value already: call .numpy(). For a symbolic one, make it and its "
    "inputs inside `with graph.as_default():`."
)


class Absent:
    """An attribute that explains why it is not there. An object can still be given its own."""

    def __init__(self, summary: str, message: str) -> None:
        self.__doc__, self._message = summary, message

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        if instance is None:
            return self
        raise AttributeError(self._message)


def not_symbolic(name: str) -> str:
    """Why an eager tensor or Variable lacks what those of a graph have."""
    return f"Only what belongs to a graph has .{name}, and this does not. {EAGER_ADVICE}"


def add_graph_attributes(cls: type, *names: str) -> None:
    """Have a class of eager things explain that it lacks these."""
    for name in names:
        setattr(
            cls, name, Absent("Absent: only what belongs to a graph has it.", not_symbolic(name))
        )


def _refusal(name: str) -> Any:
    def refuse(self: Tensor, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError(not_symbolic(f"{name}()"))  # the class is TensorFlow's

    return refuse


add_graph_attributes(EagerTensor, "op", "graph", "name", "value_index")
for _name in "eval", "consumers":
    setattr(EagerTensor, _name, _refusal(_name))
Tensor.T = Absent(  # type: ignore[attr-defined]
    "Absent, as in TensorFlow. Write `mt.transpose(x)`.",
    "A tensor has no .T, here or in TensorFlow. Write mt.transpose(x).",
)
Tensor.assign = Absent(
    "On a slice of a Variable, `v[i].assign(value)` changes that part of the Variable.",
    "A tensor is immutable, so it has no assign. Only a Variable has, and a slice taken from one "
    "in a single step: v[i, j].assign(value), not v[i][j].",
)
