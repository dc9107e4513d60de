"""Notes on how a tensor was made or used. They change no result, and serve only to explain."""

from __future__ import annotations

from typing import Any, NamedTuple

from minitensor.core import Tensor
from minitensor.core.context import context
from minitensor.core.operand import copy_listeners
from minitensor.explain.callers import learners_line, teach


class Note(NamedTuple):
    """One kind of note. It is kept on the tensor, so that it goes when the tensor does."""

    attribute: str

    def write(self, x: Tensor, value: Any) -> Tensor:
        setattr(x, self.attribute, value)
        return x

    def read(self, x: object) -> Any:
        return getattr(x, self.attribute, None)


READ_FROM = Note("_read_from")  # the name of the Variable that an op read it from
STEPPED_FROM = Note("_stepped_from")  # the name of `w`, if it is `w - step` or `w + step`
HAS_NEW_AXIS = Note("_has_new_axis")
COPIED_AT = Note("_copied_at")  # the line at which it became NumPy's, while a tape was recording


def _note_copy(x: Tensor) -> None:
    if context.tapes:
        COPIED_AT.write(x, learners_line())


copy_listeners.append(_note_copy)


def paired(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """Pass on two tensors that are to be compared pair by pair, with a warning if they won't be."""
    a, b = x.spec.shape, y.spec.shape
    if a is None or b is None or len(a) + len(b) != 3:
        return x, y
    column, (tall, flat) = (x, (a, b)) if len(a) == 2 else (y, (b, a))
    # In `x[:, mt.newaxis] - x`, a table of all the differences is just what is wanted.
    is_table = flat and tall == (flat[0], 1) and flat[0] not in (0, 1)
    if is_table and not HAS_NEW_AXIS.read(column):
        teach(
            f"The shapes {a} and {b} broadcast to {flat * 2}, which compares every element of one "
            "with every element of the other. To compare them in pairs, drop the column's last "
            "axis with mt.squeeze(x, axis=1). If you do want the table, write v[mt.newaxis, :]."
        )
    return x, y
