"""Making and mapping ragged tensors."""

import typing as _typing

from minitensor.explain.absent import explain_absent as _explain_absent
from minitensor.ops.ragged.ragged_ops import constant, map_flat_values, stack

__all__ = ["constant", "map_flat_values", "stack"]

if not _typing.TYPE_CHECKING:  # a type checker should go on reporting names that are missing
    __getattr__ = _explain_absent(__name__)
