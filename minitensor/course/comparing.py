"""How an answer differs from the expected one: in kind, then shape, then dtype, then values."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from types import CodeType
from typing import Any

import numpy as np

from minitensor.autodiff.variable import Variable
from minitensor.core import Array, Operand, TensorShape, nest
from minitensor.core.errors import ConversionError
from minitensor.course.words import later, say, say_of, translated
from minitensor.explain.callers import Line
from minitensor.ops.ragged.ragged_tensor import RaggedTensor
from minitensor.viz.drawing.table import Table


@dataclass
class Outcome:
    """What one call gave, or the error that it raised, and what was seen while it ran."""

    value: Any = None
    error: BaseException | None = None
    stopped: str = ""  # why it was not let finish
    line: Line | None = None  # where it raised, or was stopped
    seconds: float = 0.0
    has_printed: bool = False
    has_no_value: bool = False  # the function ended with no `return`, or with a bare one
    gave_none: dict[tuple[CodeType, int], None] = field(default_factory=dict)  # where, in order
    repeats: dict[Hashable, int] = field(default_factory=dict)  # how often each place was reached
    loops: dict[Hashable, Line] = field(default_factory=dict)  # the places that are loops

    @property
    def is_unwritten(self) -> bool:
        return type(self.error) is NotImplementedError


def difference(expected: Outcome, actual: Outcome, tolerance: float) -> str | None:
    """The first difference, in words, or None if there is none."""
    if expected.error is None and actual.error is None:
        return compare(expected.value, actual.value, say("the result"), tolerance)
    if repr(expected.error) == repr(actual.error):
        return None
    return say("It raised {error}.", error=type(actual.error).__name__)


def compare(expected: Any, actual: Any, what: str, tolerance: float) -> str | None:
    """Compare two values, which `what` names."""
    expected, actual = _plain(expected, expected), _plain(actual, expected)
    if not _fits(expected, actual):
        problem = _should_be(what, _kind_in_words(expected), _kind_in_words(actual))
        is_forgotten = actual is None and what == say("the result")
        return f"{problem} {say('Is a `return` missing?')}" if is_forgotten else problem
    if isinstance(expected, Mapping):
        if expected.keys() != actual.keys():
            message = later("{what} should have the keys {expected}, not {actual}.")
            return _sentence(message, what, expected=list(expected), actual=list(actual))
        # The keys of an observation are phrases, such as "the gradient".
        names = {k: translated(str(k)) if " " in str(k) else f"{what}[{k!r}]" for k in expected}
        parts = [(expected[k], actual[k], names[k]) for k in expected]
    elif isinstance(expected, list):
        if len(expected) != len(actual):
            items = say_of("{count:,} item", "{count:,} items", len(expected))
            message = later("{what} should have {items}, but has {actual}.")
            return _sentence(message, what, items=items, actual=len(actual))
        item = translated(later("item {index} of {what}"))
        parts = [(x, actual[i], item.format(index=i, what=what)) for i, x in enumerate(expected)]
    elif has_elements(expected):
        return _compare_tables(Table.of(expected), Table.of(actual), what, tolerance)
    else:
        return _compare_values(expected, actual, what, tolerance)
    return next(filter(None, (compare(*part, tolerance) for part in parts)), None)


def has_elements(value: Any) -> bool:
    """Whether it is a computed tensor that is not disposed of, or an array that could be one."""
    if isinstance(value, np.ndarray):
        try:
            Table.of(value)
        except ConversionError:
            return False
        return True
    if not isinstance(value, Operand | RaggedTensor):
        return False
    return not any(x.owner is not None or x.is_disposed for x in nest.flatten(value))


def _plain(value: Any, expected: Any) -> Any:
    """A tuple or a shape is as good as a list, and any scalar as good as a Python number."""
    if isinstance(value, tuple) or (isinstance(value, TensorShape) and value.rank is not None):
        return list(value)
    is_dense = isinstance(value, Operand | np.ndarray) and has_elements(value)
    is_scalar = is_dense and value.shape == ()
    if isinstance(value, np.generic) or (is_scalar and isinstance(expected, int | float | bytes)):
        return np.asarray(value).item()
    return value


def _kind(value: Any) -> tuple[str, str]:
    """Words for what it is, and a name that goes into them. No translation changes a verdict."""
    if isinstance(value, Operand | RaggedTensor) and not has_elements(value):
        is_disposed = any(x.is_disposed for x in nest.flatten(value))
        return later("a disposed tensor") if is_disposed else later("a symbolic tensor"), ""
    if isinstance(value, np.ndarray) and not has_elements(value):
        return later("a NumPy array of dtype {name}"), str(value.dtype)
    for cls, name in _KINDS.items():
        if isinstance(value, cls):
            return name, ""
    return ("None", "") if value is None else (later("of the type {name}"), type(value).__name__)


def _kind_in_words(value: Any) -> str:
    message, name = _kind(value)
    return say(message, name=name)


_KINDS: dict[Any, str] = {
    Variable: later("a Variable"),
    Operand: later("a tensor"),
    RaggedTensor: later("a ragged tensor"),
    np.ndarray: later("a NumPy array"),
    bool: later("True or False"),
    int | float | complex: later("a Python number"),
    bytes: later("bytes"),
    str: later("a str"),
    list: later("a list or a tuple"),
    Mapping: later("a dictionary"),
}


def _fits(expected: Any, actual: Any) -> bool:
    kinds = _kind(expected), _kind(actual)
    return kinds[0] == kinds[1] or kinds == (("a tensor", ""), ("a Variable", ""))


def _sentence(message: str, what: str, **values: object) -> str:
    words = say(message, what=what, **values)
    return words[0].upper() + words[1:]


def _should_be(what: str, expected: str, actual: str) -> str:
    message = later("{what} should be {expected}, but it is {actual}.")
    return _sentence(message, what, expected=expected, actual=actual)


def _compare_values(expected: Any, actual: Any, what: str, tolerance: float) -> str | None:
    if isinstance(expected, float | complex):
        same = not mismatches(np.array(expected), np.array(actual, complex), tolerance)
    else:
        same = expected == actual
    if same:
        return None
    if isinstance(expected, bool) and what.lower().startswith("whether "):
        answers = [say("yes") if x else say("no") for x in (expected, actual)]
        checked = say("We checked {what}.", what="w" + what[1:])
        return f"{checked} {_should_be(say('the answer'), *answers)}"
    expected, actual = _rounded(expected, actual)
    return _should_be(what, repr(expected), repr(actual))


def _rounded(*pair: Any) -> tuple[Any, ...]:
    """Two numbers with six digits each, unless they would then look the same."""
    short = tuple(float(f"{x:.6g}") if isinstance(x, float | np.floating) else x for x in pair)
    return pair if short[0] == short[1] else short


def _compare_tables(expected: Table, actual: Table, what: str, tolerance: float) -> str | None:
    if expected.shape != actual.shape:
        message = later("{what} should have the shape {expected}, but it has {actual}.")
        return _sentence(message, what, expected=expected.shape, actual=actual.shape)
    if not all(map(np.array_equal, expected.splits, actual.splits)):
        return _sentence(later("{what} has rows of the wrong lengths."), what)
    if expected.dtype is not actual.dtype:
        return _should_be(what, expected.dtype.name, actual.dtype.name)
    if wrong := int(mismatches(expected.values, actual.values, tolerance).sum()):
        if not expected.rank:
            ours, theirs = _rounded(expected[()], actual[()])
            return _should_be(what, str(ours), str(theirs))
        part = _wrong_part(wrong, expected.values.size)
        return _sentence(later("{what} has the right shape, but {part}."), what, part=part)
    return None


def _wrong_part(wrong: int, size: int) -> str:
    if size == 1:
        return say("its only element is wrong")
    return say_of(
        "{count} of its {size} elements is wrong",
        "{count} of its {size} elements are wrong",
        wrong,
        size=size,
    )


def mismatches(expected: Array, actual: Array, tolerance: float) -> Array:
    """Where two arrays of one shape differ by more than rounding."""
    if expected.dtype.kind not in "fc":
        return np.asarray(expected != actual)
    with np.errstate(all="ignore"):
        return np.asarray(~np.isclose(actual, expected, tolerance, tolerance / 10, equal_nan=True))


def size_of(inputs: Any) -> int:
    """How many elements there are in all."""
    leaves = nest.flatten(inputs, whole=True)
    return sum(Table.of(x).values.size if has_elements(x) else 1 for x in leaves)
