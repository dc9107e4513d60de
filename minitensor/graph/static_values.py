"""Working out small integer tensors while a graph is built, so that more shapes are known.

In `reshape(x, [shape(x)[0], 4])` the new shape is computed by other nodes. Running just those on
what is known, with None for the rest, shows that the result is `(None, 4)`.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from minitensor.core import Op, Spec, Tensor
from minitensor.core.context import context
from minitensor.core.errors import OpError
from minitensor.core.floats import quietly
from minitensor.core.spec import MAX_RANK, is_known
from minitensor.graph.nodes import has_value
from minitensor.graph.placeholders import Placeholder, PlaceholderWithDefault
from minitensor.ops.indexing.subscripts import StridedSlice
from minitensor.ops.random.sampling import StatelessRandom
from minitensor.ops.shapes.joining import ConcatV2, Pack
from minitensor.ops.shapes.reshaping import Identity
from minitensor.runtime.eager import execute
from minitensor.runtime.placement import on_cpu

# These only move elements about, so they can run on a shape with unknown sizes in it.
_MOVE_ELEMENTS = (Identity, Pack, ConcatV2, StridedSlice)


def is_foldable(op: Op) -> bool:
    """Whether a graph may work out its value in advance, given inputs that are known."""
    is_special = isinstance(op, Placeholder | PlaceholderWithDefault | StatelessRandom)
    return not (op.stateful or is_special or hasattr(op, "bodies"))


def with_static_value(op: Op, inputs: Sequence[Tensor], out: Spec) -> Spec:
    """Add to the spec of an op's one output whatever is known of its elements."""
    if any(out is x.spec for x in inputs):  # `infer` may say "like this input"
        out = Spec(out.shape, out.dtype)
    if not out.dtype.is_integer or not _is_small(out) or not is_foldable(op):
        return out
    value = on_cpu(out.value) if out.value is not None else _compute(op, inputs)
    if value is not None and None not in value.ravel().tolist():
        value = value.astype(out.dtype.numpy_dtype)
    return Spec(out.shape, out.dtype, value)


def _is_small(spec: Spec) -> bool:
    return is_known(spec.shape) and math.prod(spec.shape) <= MAX_RANK


@quietly
def _compute(op: Op, inputs: Sequence[Tensor]) -> np.ndarray | None:
    specs = [x.spec for x in inputs]
    if not all(map(_is_small, specs)):
        return None
    try:
        if all(map(has_value, inputs)):
            with context.override(device=None, log_placement=False):
                return np.asarray(on_cpu(execute(op, specs)[0].value))
        if isinstance(op, _MOVE_ELEMENTS):
            return np.asarray(op.forward(*map(_with_gaps, specs)), object)
    except (OpError, TypeError):
        pass  # a division by zero, which is the run's to report, or an index that is unknown
    return None


def _with_gaps(spec: Spec) -> np.ndarray:
    assert is_known(spec.shape)
    return np.full(spec.shape, on_cpu(spec.value), object)
