"""The tensor: a NumPy array that never changes.

Because nothing writes to the array, tensors can share storage freely: a reshape, a slice or a
transpose is only a new way to read the same bytes. A tensor does not know where it came from.
Remembering that is the tape's job.
"""

from __future__ import annotations

import reprlib
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from minitensor.core.context import context
from minitensor.core.dtypes import Array
from minitensor.core.operand import Operand
from minitensor.core.spec import Spec, merge_shapes
from minitensor.core.tensor_shape import TensorShape

EAGER_ADVICE = (
    "It is eager, and has its value already: call .numpy(). For a symbolic one, make it and its "
    "inputs inside `with graph.as_default():`."
)


class Tensor(Operand):
    """An immutable array whose elements all have one dtype. Make one with `mt.constant`.

    >>> mt.constant([[1, 2], [3, 4]])[0] * 10
    <mt.Tensor: shape=(2,), dtype=int32, numpy=array([10, 20], dtype=int32)>
    """

    _assign: Callable[..., Any] | None = None  # set on a slice of a Variable
    # Three notes on how it was made, which serve only to explain mistakes.
    _read_from: str | None = None  # the name of the Variable that an op read it from
    _stepped_from: str | None = None  # the name of `w`, if it is `w - step` or `w + step`
    _has_new_axis = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        raise TypeError("Make a tensor with mt.constant(values), not by calling mt.Tensor.")

    def _read(self) -> Tensor:
        return self

    def _setting(self, what: str) -> Array:
        """The elements, for use as a setting of an op (an axis, say) and not as an input."""
        return self._host_array

    @property
    def ndim(self) -> int | None:
        """The number of axes."""
        return self.shape.rank

    @property
    def assign(self) -> Callable[..., Any]:
        """On a slice of a Variable, `v[i].assign(value)` changes that part of the Variable."""
        if self._assign is None:
            raise AttributeError(
                "A tensor is immutable, so it has no assign. Only a Variable has, and a slice "
                "taken from one in a single step: v[i, j].assign(value), not v[i][j]."
            )
        return self._assign

    @property
    def T(self) -> NoReturn:
        """Absent, as in TensorFlow. Write `mt.transpose(x)`."""
        raise AttributeError("A tensor has no .T, here or in TensorFlow. Write mt.transpose(x).")

    def __len__(self) -> int:
        shape = self.spec.shape
        if shape == ():
            raise TypeError("A scalar tensor has no length, and nothing to loop over.")
        if shape is None or shape[0] is None:
            raise TypeError("The length of this tensor is not known yet. Use mt.shape(x)[0].")
        return shape[0]

    def __index__(self) -> int:
        if not self.dtype.is_integer:
            raise TypeError(f"Only an integer tensor can be an index. This is {self.dtype.name}.")
        return int(self)


def only_in_graphs(name: str) -> Any:
    """An attribute that only symbolic tensors have. Reading it explains that."""

    def refuse(self: Operand) -> NoReturn:
        raise AttributeError(_explain_not_symbolic(name))

    return property(refuse)


def _explain_not_symbolic(name: str) -> str:
    return f"Only what belongs to a graph has .{name}, and this does not. {EAGER_ADVICE}"


class EagerTensor(Tensor):
    """A tensor whose elements have been computed."""

    op = only_in_graphs("op")
    graph = only_in_graphs("graph")
    name = only_in_graphs("name")
    value_index = only_in_graphs("value_index")

    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self._scope = context.scope
        self._register()

    @property
    def _array(self) -> Array:
        array: Array = self.spec.value
        return array

    def eval(self, feed_dict: Any = None, session: Any = None) -> NoReturn:
        """Absent, as in TensorFlow. Write `x.numpy()`."""
        raise NotImplementedError(_explain_not_symbolic("eval()"))

    def consumers(self) -> NoReturn:
        """Absent, as in TensorFlow: an eager tensor does not know what uses it."""
        raise NotImplementedError(_explain_not_symbolic("consumers()"))

    def set_shape(self, shape: Any) -> None:
        """Only check the shape, since all of it is known already."""
        merge_shapes(self.spec.shape, TensorShape(shape).sizes, "A tensor cannot change shape")

    def __reduce__(self) -> tuple[Any, ...]:
        return EagerTensor, (Spec.of(self._host_array),)

    def __str__(self) -> str:
        if self.is_disposed:
            return repr(self)
        elements = _start_on_own_line(str(self._host_array))
        return f"mt.Tensor({elements}, shape={self.shape}, dtype={self.dtype.name})"

    def __repr__(self) -> str:
        return f"<mt.Tensor: shape={self.shape}, dtype={self.dtype.name}, {show_elements(self)}>"

    def __format__(self, format_spec: str) -> str:
        if format_spec:
            return format(self._item("number for formatting"), format_spec)
        return format(self._host_array)


def show_elements(x: Operand) -> str:
    """The last part of the repr of a tensor or a Variable."""
    if x.is_disposed:
        return "disposed"
    array = x._host_array
    return "numpy=" + _start_on_own_line(repr(array if array.ndim else array.item()))


class _Brief(reprlib.Repr):
    def repr_instance(self, x: Any, level: int) -> str:
        # `reprlib` cuts the middle out of a long repr, which leaves nothing that can be read.
        text = repr(x)
        if len(text) <= 60 and "\n" not in text:
            return text
        if isinstance(x, Operand | np.ndarray):
            kind = "Tensor" if isinstance(x, Tensor) else type(x).__name__
            return f"<{kind} of shape {x.shape} and dtype {x.dtype.name}>"
        return f"<{type(x).__name__} object>"


def show_briefly(value: Any) -> str:
    """A short repr for a message. A long tensor or array is given by its shape and dtype."""
    return _Brief().repr(value)


def _start_on_own_line(text: str) -> str:
    # Otherwise the first row of a matrix would not line up with the others.
    return f"\n{text}" if "\n" in text else text
