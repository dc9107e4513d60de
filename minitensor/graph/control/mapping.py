"""`map_fn`: call a function on each row, and stack the results. In a graph it is one loop node."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from minitensor.core import Spec, Tensor, TensorLike, as_dtype, graph_for, nest
from minitensor.core.context import context
from minitensor.core.errors import ConversionError, DTypeError, ShapeError, UnimplementedError
from minitensor.core.spec import merge_shapes
from minitensor.graph.control.recomputation import ControlFlow, RunBody
from minitensor.graph.tracing.signatures import TensorSpec
from minitensor.graph.tracing.tracer import FunctionGraph, trace
from minitensor.ops.composite import composite
from minitensor.ops.conversion import as_tensor, convert_with_hint
from minitensor.ops.creation import zeros
from minitensor.ops.ragged import ragged_ops
from minitensor.ops.ragged import ragged_tensor as ragged
from minitensor.ops.shapes.joining import stack, unstack


class Map(ControlFlow):
    def drive(self, own: Sequence[Tensor], run: RunBody) -> Sequence[Tensor]:
        return _map_rows(lambda *row: run(0, row), own, self.results)


def _row_count(inputs: Sequence[Any]) -> int | None:
    count: Any = (None,)
    for x in inputs:
        if x.shape.rank == 0:
            raise ShapeError(
                "map_fn goes through the rows of a tensor, and a scalar has none. A list counts as "
                "several inputs, so make it a tensor first."
            )
        count = merge_shapes(count, (x.shape[0],), "The inputs of map_fn must have as many rows")
    rows: int | None = count[0]
    return rows


def _map_rows(
    function: Callable[..., Sequence[Tensor]],
    inputs: Sequence[Any],
    expected: Sequence[Spec],
    join: Callable[[Any], Any] = stack,
) -> list[Tensor]:
    if _row_count(inputs) == 0:
        return [zeros([n or 0 for n in spec.shape or [0]], spec.dtype) for spec in expected]
    columns = [list(x) if isinstance(x, ragged.RaggedTensor) else unstack(x) for x in inputs]
    results = [function(*row) for row in zip(*columns, strict=True)]
    return [join(column) for column in zip(*results, strict=True)]


def _stack_ragged(rows: Sequence[Tensor]) -> Any:
    return ragged_ops.stack(rows) if rows[0].shape.rank else stack(rows)


@composite("map")
def map_fn(
    fn: Callable[[Any], Any],
    elems: TensorLike,
    dtype: Any = None,
    *,
    name: str | None = None,
    fn_output_signature: Any = None,
) -> Any:
    """Call `fn` on each row of `elems`, a tensor or a nest of them, and stack the results.

    If the results differ from `elems` in dtype or in nest, give their dtypes as
    `fn_output_signature` (or as `dtype`, its old name). Without that, ragged rows give ragged rows.

    >>> print(mt.map_fn(mt.reduce_sum, mt.constant([[1, 2], [3, 4]])))
    mt.Tensor([3 7], shape=(2,), dtype=int32)
    """
    is_ragged = isinstance(elems, ragged.RaggedTensor)
    inputs = [elems] if is_ragged else list(map(as_tensor, nest.flatten(elems, whole=True)))
    layout = None if is_ragged else elems
    signature = fn_output_signature or dtype or nest.pack_as(layout, [x.dtype for x in inputs])
    wanted = [
        as_dtype(x.dtype if isinstance(x, TensorSpec) else x) for x in nest.flatten(signature)
    ]

    def on_row(*row: Tensor) -> list[Tensor]:
        results = nest.flatten(fn(nest.pack_as(layout, row)), whole=True)
        if len(results) != len(wanted):
            raise ConversionError(
                f"fn returns {len(results)} tensor(s), not {len(wanted)}. {_SAY_SO}"
            )
        tensors = list(map(convert_with_hint, results, wanted))
        for x, expected in zip(tensors, wanted, strict=True):
            if x.dtype is not expected:
                raise DTypeError(f"fn returns {x.dtype.name}, not {expected.name}. {_SAY_SO}")
        return tensors

    if graph_for(nest.flatten(inputs)) is None:
        join = _stack_ragged if is_ragged and not (fn_output_signature or dtype) else stack
        results = _map_rows(on_row, inputs, [Spec((0,), dtype) for dtype in wanted], join)
    elif is_ragged:
        raise UnimplementedError("In a graph, map_fn takes no ragged tensor. Use .to_tensor().")
    else:
        results = _add_node(on_row, inputs, name)
    return nest.pack_as(signature, results)


_SAY_SO = "Say what it returns, as in fn_output_signature=mt.float32."


def _add_node(on_row: Callable[..., Any], inputs: list[Any], name: str | None) -> list[Tensor]:
    count = _row_count(inputs)
    rows = [("Placeholder", Spec(x.shape[1:].sizes, x.dtype)) for x in inputs]
    body = trace(on_row, FunctionGraph("map", context.graph), rows)
    results = tuple(Spec(([count] + x.shape).sizes, x.dtype) for x in body.outputs)  # noqa: RUF005
    return list(Map((body,), len(inputs), results).add_node(inputs, name))
