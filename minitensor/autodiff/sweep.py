"""Backpropagation: the chain rule, applied to a list of steps from last to first.

Steps are listed in the order in which they ran. So when the loop comes to a step, it has already
seen every use of that step's outputs, and their gradients are complete. It is a loop and not a
recursion, so a long computation needs no deep stack.

Tensors are told apart by `id`, since `==` compares their elements.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import zip_longest

from minitensor.core.context import context
from minitensor.core.dispatch import graph_for
from minitensor.core.dtypes import INEXACT
from minitensor.core.errors import DTypeError
from minitensor.core.op import Gradients, Step
from minitensor.core.operand import Operand, TensorLike
from minitensor.core.spec import merge_shapes
from minitensor.core.tensor import Tensor
from minitensor.ops.conversion import as_tensor, convert_like
from minitensor.ops.creation import ones_like
from minitensor.ops.elementwise.base import unbroadcast
from minitensor.ops.elementwise.casting import conj

DeadEnds = list[tuple[Step, Operand]]


def backpropagate(
    steps: Iterable[Step],
    targets: Sequence[Tensor],
    seeds: Sequence[TensorLike],
    sources: Sequence[Operand],
    dead_ends: DeadEnds | None = None,
) -> list[Tensor | None]:
    """Find the gradient of `sum(targets * seeds)` for each source. A seed of None means ones.

    `dead_ends` gets each step that was given a gradient and passed none on, with that input.
    """
    path = steps_from(sources, steps)
    totals: dict[int, Tensor] = {}
    for target, seed in zip(targets, seeds, strict=True):
        if target.dtype in INEXACT:
            _accumulate(totals, target, _check_seed(seed, target))

    source_ids = {id(source) for source in sources}
    for step, wanted in reversed(path):
        # No earlier step needs these gradients, so let go of all but the ones that were asked for.
        upstreams = [
            totals.get(id(out)) if id(out) in source_ids else totals.pop(id(out), None)
            for out in step.outputs
        ]
        if all(upstream is None for upstream in upstreams):
            continue
        with _on_behalf_of(step):
            gradients = step_back(step, upstreams, wanted)
            for x, gradient, is_wanted in zip_longest(step.inputs, gradients, wanted):
                if is_wanted and gradient is not None:
                    fitted = unbroadcast(gradient, x) if step.op.broadcasts else gradient
                    _accumulate(totals, x, fitted)
                elif is_wanted and dead_ends is not None:
                    dead_ends.append((step, x))
    return [totals.get(id(source)) for source in sources]


def steps_from(sources: Sequence[Operand], steps: Iterable[Step]) -> list[tuple[Step, list[bool]]]:
    """Keep the steps that depend on a source, and note through which of their inputs."""
    reached = {id(source) for source in sources if source.dtype in INEXACT}
    path = []
    for step in steps:
        wanted = [id(x) in reached for x in step.inputs]
        if any(wanted):
            path.append((step, wanted))
            reached.update([id(out) for out in step.outputs if out.dtype in INEXACT])
    return path


def _on_behalf_of(step: Step) -> AbstractContextManager[None]:
    """A gradient runs on the device of its forward op, and an error in it points at that line."""
    if step.line is None:
        same_device = step.device is context.device
        return nullcontext() if same_device else context.override(device=step.device)
    return context.override(line=step.line._replace(gradient_of=step.op.type), device=step.device)


def _accumulate(totals: dict[int, Tensor], x: Operand, gradient: Tensor) -> None:
    # A tensor that was used in several places gets the sum of the gradients from all of them.
    totals[id(x)] = totals[id(x)] + gradient if id(x) in totals else gradient


def step_back(step: Step, upstreams: Gradients, wanted: list[bool]) -> Gradients:
    """Apply the gradient rules of one step."""
    if step.op.holomorphic and step.outputs[0].dtype.is_complex:
        # A complex gradient is upstream * conj(derivative). Conjugating before and after a rule
        # gives just that, so the rules can be written as they are for real numbers.
        return _conjugate(step.op.gradients(step, _conjugate(upstreams), wanted))
    return step.op.gradients(step, upstreams, wanted)


def _conjugate(gradients: Gradients) -> Gradients:
    return [None if gradient is None else conj(gradient) for gradient in gradients]


def _check_seed(seed: TensorLike, target: Tensor) -> Tensor:
    if seed is None:
        is_number = target.spec.shape == () and graph_for([target]) is None
        return as_tensor(1, target.dtype) if is_number else ones_like(target)
    return check_gradient_fits(seed, target, "An output gradient")


def check_gradient_fits(value: TensorLike, x: Operand, what: str) -> Tensor:
    """Convert a gradient for `x` that a user supplied. A wrong shape would broadcast silently."""
    gradient = convert_like(value, x.dtype)
    if gradient.dtype is not x.dtype:
        raise DTypeError(f"{what} is {gradient.dtype.name}, but its tensor is {x.dtype.name}.")
    merge_shapes(x.spec.shape, gradient.spec.shape, f"{what} must have the shape of its tensor")
    return gradient
