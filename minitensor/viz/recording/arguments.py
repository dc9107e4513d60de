"""Making tensors of a function's plain arguments, so that a tape can follow them.

An op gives a plain value the dtype that it needs: the same [0, 1] is float32 beside a weight, and
int32 as labels. Only the function knows which it will be. So we try the likeliest dtypes, and if
the function refuses those, the next likeliest.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from minitensor.autodiff.variable import Variable
from minitensor.core import DType, Operand, dtypes, nest
from minitensor.core.dtypes import INEXACT
from minitensor.core.operand import next_id
from minitensor.ops.conversion import as_tensor
from minitensor.runtime.storage import alive
from minitensor.viz.recording.calls import map_items

T = TypeVar("T")
_MAX_MIXED = 3  # of up to so many integer arguments, any may be a float while the others are not


@dataclass
class Leaf:
    """An argument, or an item of one that is a nest."""

    name: str  # such as `x` or `params['w']`
    value: Any
    dtype: DType | None = None  # if it is plain numbers, the dtype that they have by themselves


def call_with_tensors(
    call: Callable[[dict[str, Any], list[Leaf]], T], arguments: dict[str, Any]
) -> T:
    """Give `call` the arguments by name, with tensors for their plain numbers, and their leaves."""
    nests = {name: _as_leaves(name, value) for name, value in arguments.items()}
    leaves = nest.flatten(list(nests.values()))
    variables = [(x, x._array) for x in alive() if isinstance(x, Variable)]
    refusals = []
    for choice in dict.fromkeys(_choices(leaves)):
        made = [
            leaf if dtype is None else replace(leaf, value=as_tensor(leaf.value, dtype))
            for leaf, dtype in zip(leaves, choice, strict=True)
        ]
        values, start = (leaf.value for leaf in made), next_id()
        try:
            return call({name: nest.pack_as(x, values) for name, x in nests.items()}, made)
        except (TypeError, AttributeError, IndexError) as error:
            refusals.append((next_id() - start, error))
        for variable, before in variables:  # a call that was refused does not count
            if not variable.is_disposed and variable._array is not before:
                variable._store(before)
    # The call that made the most tensors got furthest, so its error is the function's own.
    raise max(refusals, key=lambda refusal: refusal[0])[1]


def _as_leaves(name: str, value: Any) -> Any:
    """The same nest, made of a `Leaf` for each of its leaves. A list of numbers is one leaf."""
    dtype = _own_dtype(value)
    if dtype is None and isinstance(value, Mapping | list | tuple):
        return map_items(_as_leaves, name, value)
    return Leaf(name, value, dtype)


def _own_dtype(value: Any) -> DType | None:
    """None for all that is passed as it is: a tensor, a nest of them, a flag, text, an object."""
    parts = nest.flatten(value)
    is_record = isinstance(value, Mapping) or hasattr(value, "_fields")
    if not parts or is_record or type(value) is bool or any(isinstance(x, Operand) for x in parts):
        return None
    try:
        dtype = as_tensor(value).dtype
    except (TypeError, ValueError):
        return None
    return None if dtype is dtypes.string else dtype


def _choices(leaves: list[Leaf]) -> Iterator[tuple[DType | None, ...]]:
    """A dtype for each leaf, or None to leave it as it is. The likeliest come first."""
    fixed = [x.dtype for x in nest.flatten([x.value for x in leaves]) if isinstance(x, Operand)]
    fixed += [x.dtype for x in leaves if x.dtype and not _is_python(x)]
    usual = next((dtype for dtype in fixed if dtype in dtypes.FLOAT), dtypes.float32)
    floats = INEXACT & {*fixed, *(x.dtype for x in leaves)}
    whole = [i for i, x in enumerate(leaves) if x.dtype in dtypes.INTEGER]
    some = [[*x] for n in (1, 2) for x in itertools.combinations(whole, n)]
    some = some if len(whole) <= _MAX_MIXED else []
    # Which integers become floats? None if possible. But in f(2, 3), nothing else has a gradient.
    literals = [i for i in whole if _is_python(leaves[i])]
    groups = [[], whole, *some] if floats else [literals, *some, [], whole]

    def choose(as_floats: list[int], dtype: DType | None) -> Iterator[DType | None]:
        for i, leaf in enumerate(leaves):
            if i in as_floats or (leaf.dtype in dtypes.FLOAT and _is_python(leaf)):
                yield dtype or usual
            else:
                yield dtype if dtype and leaf.dtype in dtypes.FLOAT else leaf.dtype

    for dtype, group in itertools.product([None, dtypes.float32, dtypes.float64], groups):
        yield tuple(choose(group, dtype))
    # At last, some are settings that no tensor can stand for: one of them, the integers, or all.
    first = tuple(choose(groups[0], None))
    for kept in [*([i] for i in reversed(range(len(leaves)))), whole, range(len(leaves))]:
        yield tuple(None if i in kept else dtype for i, dtype in enumerate(first))


def _is_python(leaf: Leaf) -> bool:
    return not hasattr(leaf.value, "__array__")
