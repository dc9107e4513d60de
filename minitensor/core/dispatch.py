"""The dispatcher: every op in the library goes through `apply_many`."""

from __future__ import annotations

import contextvars
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from minitensor.core.context import context
from minitensor.core.errors import ResourceExhaustedError
from minitensor.core.op import Op, Step
from minitensor.core.operand import Operand
from minitensor.core.spec import Spec
from minitensor.core.tensor import EagerTensor, Tensor
from minitensor.explain.numerics import check_outputs
from minitensor.runtime import devices
from minitensor.runtime.backend import MIN_KERNEL_SIZE, choose_forward
from minitensor.runtime.placement import AsArray, place


def apply(op: Op, *inputs: Tensor, name: str | None = None) -> Tensor:
    """Apply an op that has one output."""
    try:
        return apply_many(op, inputs, name)[0]
    except Exception:
        check_arguments(op, inputs)  # only after a failure, so that a right call pays nothing
        raise


def apply_many(op: Op, inputs: Sequence[Tensor], name: str | None = None) -> Sequence[Tensor]:
    """Run an op, or add it to a graph. Then tell the active tapes."""
    graph = graph_for(inputs)
    outputs: list[Tensor] = []
    if graph is None:
        specs = []
        for x in inputs:  # for one or two items, a loop takes half as long as a comprehension
            specs.append(x.spec)
        for result in quiet().run(execute, op, specs):
            outputs.append(EagerTensor(result))
    else:
        check_arguments(op, inputs)
        outputs += graph._add(op, inputs, name).outputs
    if tapes := context.tapes:
        wants_line = graph is not None or context.check_numerics
        line = context.current_line() if wants_line else None
        step = Step(op, inputs, outputs, line, context.device)
        for tape in tapes:
            tape._record(step)
    return outputs


def check_arguments(op: object, inputs: Sequence[object]) -> None:
    """Refuse anything but an op and tensors. A graph would take a Variable for a constant."""
    if isinstance(op, type) and issubclass(op, Op):
        problem = f"{op.__name__} is a class. Add brackets to make an op of it: {op.__name__}()."
    elif not isinstance(op, Op):
        problem = f"Expected an op first, but got {type(op).__name__}. Write apply(MyOp(), x)."
    elif others := [type(x).__name__ for x in inputs if not isinstance(x, Tensor)]:
        problem = f"{op.type} takes tensors, but got {others[0]}. Use mt.convert_to_tensor(x)."
    else:
        return
    raise TypeError(problem) from None


def graph_for(inputs: Iterable[Operand]) -> Any:
    """The graph that is being built, or else that of a symbolic input, or else None."""
    if (graph := context.graph) is not None:
        return graph
    for x in inputs:
        if x.owner is not None:
            return x.owner
    return None


def execute(op: Op, inputs: Sequence[Spec]) -> list[Spec]:
    """Check the inputs of an op, which must all have values, and compute its outputs."""
    as_array: AsArray = np.asarray
    if devices.in_use:
        inputs, as_array = place(op, inputs)
    expected = op.infer(*inputs)
    arrays, size = [], 0
    for x in inputs:
        arrays.append(x.value)
        size += x.value.size
    has_choice = size >= MIN_KERNEL_SIZE or op.has_kernel
    forward = choose_forward(op, arrays) if has_choice else op.forward
    try:
        results = forward(*arrays)
        if isinstance(expected, Spec):
            outputs = [_with_value(expected, results, as_array)]
        else:
            outputs = [_with_value(*pair, as_array) for pair in zip(expected, results, strict=True)]
    except MemoryError as error:
        raise ResourceExhaustedError(f"{op.type} ran out of memory. {error}") from None
    if context.check_numerics:
        check_outputs(op, inputs, outputs)
    return outputs


# In a tensor framework, 1 / 0 is infinity and log(-1) is NaN, and neither is worth a warning.
quietly = np.errstate(all="ignore")
# NumPy keeps that setting in a context variable. To enter a context where it is set already takes
# a tenth of the time of setting it.
quiet = contextvars.Context().run(quietly(contextvars.copy_context)).copy


def _with_value(expected: Spec, result: object, as_array: AsArray) -> Spec:
    # NumPy hands back scalars in place of 0-d arrays, and widens small integers when it sums them.
    array = as_array(result, expected.dtype.numpy_dtype)
    return Spec(array.shape, expected.dtype, array)
