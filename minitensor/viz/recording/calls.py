"""One call of a function: which arguments are its inputs, and how to call it with other values.

An argument reaches the function in the form that it was given, so ops convert it as they always do.
A Python value is an input if an op took it as a tensor. Otherwise it is a setting, as an axis is.
"""

from __future__ import annotations

import contextlib
import functools
import inspect
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from minitensor.autodiff.variable import ReadVariableOp, Variable
from minitensor.core import Array, DType, EagerTensor, Operand, Step, nest
from minitensor.core.context import context
from minitensor.core.dtypes import FROM_NUMPY
from minitensor.core.errors import OpError
from minitensor.ops.arrays import to_array
from minitensor.ops.conversion import as_tensor
from minitensor.ops.dataframes import is_table
from minitensor.ops.ragged import ragged_tensor as ragged
from minitensor.viz.drawing.table import Table


class SideEffectError(ValueError):
    """The function does something that must not be repeated."""


def first_call(function: Callable[..., Any], args: Sequence[Any], keywords: Any) -> Call:
    """Call an op with the arguments as they are, and other functions with tensors if that works.

    `lambda a, b: a + b` is meant to add two lists up, and not to join them.
    """
    is_op = inspect.isfunction(function) and str(function.__module__).startswith("minitensor.")
    if is_op or all(isinstance(x, Operand | nest.Composite) for x in args):
        return Call(function, args, keywords)
    attempts = [[as_tensor(x) if _is_convertible(x) else x for x in args], args]
    # A list of tensors is stacked only for a function that cannot take it as a list.
    if any(isinstance(x, list | tuple) and _holds_tensors(x) for x in args):
        with contextlib.suppress(OpError):
            attempts.append(list(map(as_tensor, args)))
    errors: list[Exception] = []
    for attempt in attempts:
        try:
            return Call(function, attempt, keywords)
        except SideEffectError:
            raise
        except Exception as error:
            errors.append(error)
    # If an op refused the arguments as they were given, that is the error which the caller knows.
    raise errors[1] if isinstance(errors[1], OpError) else errors[0]


class Call:
    """Runs the function, and notes its steps, its inputs, its settings and its outputs."""

    def __init__(self, function: Callable[..., Any], args: Sequence[Any], keywords: Any) -> None:
        self._function, self._count = function, len(args)
        self._given = by_parameter(function, args) | keywords
        self.steps: list[Step] = []
        self.inputs: dict[str, Table] = {}  # as the ops took them, perhaps in another dtype
        self.values: list[Array] = []  # as they were given
        self.settings: dict[str, Any] = {}
        # The function gets copies of Variables, so that an assignment is refused without harm.
        args, keywords = _with_copies(args), _with_copies(keywords)
        # A tensor that an op takes, and that nobody made, was converted from a Python value.
        self._known = set(map(id, nest.flatten([args, keywords])))
        self._converted: list[Array] = []
        with context.override(tapes=(self,), graph=None):
            self.outputs = _tables(function(*args, **keywords))
        with warnings.catch_warnings(action="ignore"):  # the call has given them already
            for name, value in self._given.items():
                self._classify(name, value)
        if not self.inputs and args and _is_convertible(args[0]):  # `mt.shape` needs no op
            name = next(iter(self._given))
            self._add(name, self.settings.pop(name), Table.of(args[0]))

    def _record(self, step: Step) -> None:
        if step.op.stateful and not isinstance(step.op, ReadVariableOp):
            raise SideEffectError(
                f"viz.flow runs the function many times, so it may not draw, assign or print, and "
                f"this one uses {step.op.type}. Do that outside, and pass the result in."
            )
        fresh = [x for x in step.inputs if isinstance(x, EagerTensor) and id(x) not in self._known]
        self._converted += [x._host_array for x in fresh]
        self._known |= set(map(id, [*fresh, *step.outputs]))
        self.steps.append(step)  # which also keeps those ids from being used again

    def _classify(self, name: str, value: Any) -> None:
        if isinstance(value, Operand | nest.Composite):
            self._add(name, value, Table.of(value))
        elif isinstance(value, Mapping | list | tuple) and not _is_convertible(value):
            map_items(self._classify, name, value if isinstance(value, Mapping) else list(value))
        elif dtype := self._dtype_taken(value):
            self._add(name, value, Table(to_array(value, dtype)))
        elif hasattr(value, "__array__") and _is_convertible(value) and np.ndim(value):
            self._add(name, value, Table.of(value))
        else:
            self.settings[name] = value

    def _add(self, name: str, given: Any, table: Table) -> None:
        self.inputs[name] = table
        if isinstance(given, Operand | nest.Composite) or table.values.dtype == object:
            self.values.append(table.values)
        else:
            self.values.append(to_array(given) if is_table(given) else np.array(given))

    def _dtype_taken(self, value: Any) -> DType | None:
        """The dtype in which an op took this value or one of its items. Its own comes first."""
        for dtype in [None, *dict.fromkeys(FROM_NUMPY[x.dtype] for x in self._converted)]:
            with contextlib.suppress(OpError):
                array = to_array(value, dtype)
                taken = (x for x in self._converted if x.dtype == array.dtype)
                if any(np.array_equal(array, x, array.dtype.kind in "fc") for x in taken):
                    return FROM_NUMPY[array.dtype]
        items = value if isinstance(value, list | tuple) else ()
        return next(filter(None, map(self._dtype_taken, items)), None)

    def again(self, values: Sequence[Array]) -> list[Table]:
        """The outputs, for other values of the inputs."""
        changed = dict(zip(self.inputs, values, strict=True))
        pairs = [(name, self._replace(changed, name, given)) for name, given in self._given.items()]
        args = [value for _, value in pairs[: self._count]]
        return _tables(self._function(*args, **dict(pairs[self._count :])))

    def _replace(self, changed: dict[str, Array], name: str, given: Any) -> Any:
        if name in changed:
            return _in_form_of(given, changed[name])
        if name in self.settings:
            return given
        return map_items(functools.partial(self._replace, changed), name, given)


def by_parameter(function: Callable[..., Any], args: Sequence[Any]) -> dict[str, Any]:
    """Positional arguments, by what the function calls them."""
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:  # a function that is written in C
        parameters = []
    names = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    names += [f"input{i}" for i in range(len(names), len(args))]
    return dict(zip(names, args, strict=False))


def map_items(function: Callable[[str, Any], Any], name: str, items: Any) -> Any:
    """Map over a list, a tuple or a dictionary. Each item comes with a name, such as `x[0]`."""
    if isinstance(items, Mapping):
        return {key: function(f"{name}[{key!r}]", item) for key, item in items.items()}
    return _sequence_like(items, [function(f"{name}[{i}]", item) for i, item in enumerate(items)])


def _tables(result: Any) -> list[Table]:
    results = [x for x in nest.flatten(result, whole=True) if x is not None]
    if not results:
        raise ValueError("The function returned nothing. It must return a tensor, or several.")
    return list(map(Table.of, results))


def _with_copies(arguments: Any) -> Any:
    return nest.map_leaves(
        lambda x: Variable(Table.of(x).values) if isinstance(x, Variable) else x, arguments
    )


def _holds_tensors(value: Any) -> bool:
    return any(isinstance(x, Operand) for x in nest.flatten(value))


def _is_convertible(value: Any) -> bool:
    """Whether this is data that could become one tensor, and holds none."""
    try:
        return not _holds_tensors(value) and to_array(value) is not None
    except OpError:
        return False


def _sequence_like(given: Any, items: list[Any]) -> Any:
    return type(given)(*items) if hasattr(given, "_fields") else type(given)(items)


def _in_form_of(given: Any, values: Array) -> Any:
    """These values as the same kind of thing: a list for a list, a Variable for a Variable."""
    if isinstance(given, ragged.RaggedTensor):
        return ragged.assemble(_in_form_of(given.values, values), given.row_splits)
    if isinstance(given, Operand):
        return Variable(values) if isinstance(given, Variable) else as_tensor(values)
    if isinstance(given, list | tuple):
        return _sequence_like(given, [_in_form_of(x, values[i, ...]) for i, x in enumerate(given)])
    if is_table(given):
        return type(given)(values, *given.axes)
    if isinstance(given, str):
        return values.item().decode("utf-8", "surrogateescape")
    if isinstance(given, np.ndarray | np.generic) and values.dtype != object:
        return values.astype(given.dtype)
    return values if hasattr(given, "__array__") else values.tolist()
