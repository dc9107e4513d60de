"""Jacobians, built row by row.

A backward sweep gives the gradient of one weighted sum of the target. With weights that are 1 for
one element and 0 for the rest, that is the gradient of this one element: a row of the Jacobian.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from minitensor.autodiff.sweep import Totals, backpropagate, gradient_of
from minitensor.core import Operand, Step, Tensor
from minitensor.core.dtypes import INEXACT
from minitensor.core.errors import ShapeError
from minitensor.core.spec import Shape, is_known, merge_shapes
from minitensor.ops.conversion import as_tensor
from minitensor.ops.creation import one_hot, zeros
from minitensor.ops.shapes.joining import concat, stack
from minitensor.ops.shapes.reshaping import broadcast_to, reshape, shape_of


def jacobian(
    steps: list[Step], target: Tensor, sources: Sequence[Operand]
) -> tuple[list[Tensor | None], Totals]:
    """The Jacobian for each source, or None if it has none. The last sweep's totals tell why."""
    rows, totals = _rows(steps, target, target.spec.shape, sources)
    matrices = [
        _assemble(found, 0, _joined_shape(target, source, 0), source)
        for found, source in zip(rows, sources, strict=True)
    ]
    return matrices, totals


def zero_jacobian(target: Tensor, source: Operand) -> Tensor:
    """The Jacobian of a target that does not depend on the source."""
    return zeros(_joined_shape(target, source, 0), source.dtype)


def batch_jacobian(steps: list[Step], target: Tensor, source: Operand) -> Tensor:
    """One Jacobian for each example. If they are independent, one sweep gives a row of each."""
    shapes: Any = target.spec.shape, source.spec.shape
    if any(shape is None or len(shape) < 2 for shape in shapes):
        raise ShapeError(
            "batch_jacobian needs a target and a source of rank 2 or more, with the batch first, "
            f"but got shapes {target.shape} and {source.shape}."
        )
    merge_shapes(shapes[0][:1], shapes[1][:1], "The target and the source must share a batch size")
    shape = _joined_shape(target, source, 1)
    result = _assemble(_rows(steps, target, shapes[0][1:], [source])[0][0], 1, shape, source)
    return zeros(shape, source.dtype) if result is None else result


def _rows(
    steps: list[Step], target: Tensor, shape: Shape, sources: Sequence[Operand]
) -> tuple[list[list[Tensor | None]], Totals]:
    """For each source, its gradients when each element of `shape` in turn is given weight 1."""
    if not is_known(shape):
        raise ShapeError(
            f"A Jacobian takes one sweep for each element, so the target's shape, {target.shape}, "
            "must be known. Reshape the target to fixed sizes."
        )
    totals: Totals = {}
    if target.dtype not in INEXACT:
        return [[None] for _ in sources], totals
    count = math.prod(shape)
    rows: list[list[Tensor | None]] = [[] for _ in sources]
    for i in range(count):
        seed = broadcast_to(reshape(one_hot(i, count, dtype=target.dtype), shape), shape_of(target))
        totals = backpropagate(steps, [target], [seed], sources)
        for found, source in zip(rows, sources, strict=True):
            found.append(gradient_of(source, totals))
    return rows, totals


def _assemble(
    rows: list[Tensor | None], axis: int, shape: Tensor, source: Operand
) -> Tensor | None:
    if not rows:
        return zeros(shape, source.dtype)
    return None if rows[0] is None else reshape(stack(rows, axis), shape)


def _joined_shape(target: Tensor, source: Operand, batch_axes: int) -> Tensor:
    return concat([shape_of(target), shape_of(as_tensor(source))[batch_axes:]], axis=0)
