"""`cond` and `while_loop`: `if` and `while` for tensors that have no value yet.

Eagerly they are just that. In a graph, each function is traced once, and one node holds the traces.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from minitensor.core import Spec, Tensor, TensorLike, TensorShape, dtypes, nest, wrong_dtype
from minitensor.core.context import context
from minitensor.core.errors import ConversionError, ShapeError
from minitensor.core.spec import Shape, common_shape, covers, show_shape
from minitensor.graph.control.recomputation import ControlFlow, RunBody
from minitensor.graph.nodes import Operation
from minitensor.graph.tracing.tracer import Body, FunctionGraph, trace
from minitensor.ops.composite import composite
from minitensor.ops.conversion import as_indices, as_tensor, convert_with_hint
from minitensor.ops.elementwise.logic import logical_and


class If(ControlFlow):
    def drive(self, own: Sequence[Tensor], run: RunBody) -> Sequence[Tensor]:
        return run(0 if _as_test(own[0]) else 1, [])


class While(ControlFlow):
    def drive(self, own: Sequence[Tensor], run: RunBody) -> Sequence[Tensor]:
        while _as_test(run(0, own)[0]):
            own = run(1, own)
        return own


def _as_test(value: TensorLike) -> Tensor:
    test = as_tensor(value)
    if test.shape.num_elements() not in (None, 1):
        raise ShapeError(
            f"A condition must be a single value, but this has shape {test.shape}. Reduce it with "
            "mt.reduce_all or mt.reduce_any, or choose element by element with mt.where."
        )
    return test


@composite("cond")
def cond(
    pred: TensorLike,
    true_fn: Callable[[], Any] | None = None,
    false_fn: Callable[[], Any] | None = None,
    name: str | None = None,
) -> Any:
    """Return `true_fn()` if `pred` holds, and otherwise `false_fn()`. Only that branch runs.

    In a graph, both must return the same nest, with the same dtypes.

    >>> x = mt.constant(-2.0)
    >>> print(mt.cond(x > 0, lambda: x, lambda: -x))
    mt.Tensor(2.0, shape=(), dtype=float32)
    """
    if not callable(true_fn) or not callable(false_fn):
        raise TypeError("The branches of cond are functions: mt.cond(test, lambda: a, lambda: b).")
    if context.graph is None:
        return true_fn() if _as_test(pred) else false_fn()
    test = _as_test(pred)
    first, second = _trace_branch(true_fn, "true_fn"), _trace_branch(false_fn, "false_fn")
    if _outline(first.results) != _outline(second.results):
        raise ConversionError(
            "The branches of cond must return the same nest and dtypes, but true_fn returns "
            f"{_outline(first.results)}, and false_fn returns {_outline(second.results)}."
        )
    results = [
        Spec(common_shape(a.spec.shape, b.spec.shape), a.dtype)
        for a, b in zip(first.outputs, second.outputs, strict=True)
    ]
    return first.pack(If((first, second), 1, tuple(results)).add_node([test], name))


def _trace_branch(branch: Callable[[], Any], name: str) -> Body:
    def fetchable() -> Any:
        # A branch may return a node, such as a training step. A Session needs a tensor for it.
        return nest.map_leaves(_stand_for_node, branch())

    return trace(fetchable, FunctionGraph(name, context.graph))


def _stand_for_node(value: Any) -> Any:
    if not isinstance(value, Operation):
        return value
    if value.graph is not context.graph:
        raise ValueError(
            f"{value.name!r} was made outside the branch. Make it inside, to run it only then."
        )
    return True


def _outline(results: Any) -> Any:
    """The nest, with a dtype for each tensor. A tuple counts as a list."""
    if isinstance(results, list | tuple):
        return [_outline(item) for item in results]
    if isinstance(results, nest.Composite):
        return "ragged", _outline(results._parts())
    if isinstance(results, dict):
        return {key: _outline(item) for key, item in results.items()}
    return None if results is None else results.dtype.name


def while_loop(
    cond: Callable[..., Any],
    body: Callable[..., Any],
    loop_vars: Sequence[Any],
    shape_invariants: Any = None,
    *,
    maximum_iterations: TensorLike = None,
    name: str | None = None,
) -> Any:
    """Repeat `loop_vars = body(*loop_vars)` while `cond(*loop_vars)` holds, and return them.

    In a graph, each loop variable keeps its dtype and shape. To let a size change, give a
    `TensorShape` with None for it, in `shape_invariants`.

    >>> n, power = mt.while_loop(lambda n, p: p < 100, lambda n, p: (n + 1, p * 2), (0, 1))
    >>> print(int(n), int(power))
    7 128
    """
    if not callable(cond) or not callable(body):
        raise TypeError("The cond and body of while_loop are functions of the loop variables.")
    if not isinstance(loop_vars, list | tuple) or not loop_vars:
        raise ConversionError("loop_vars is a list or tuple of the starting values, such as [0].")
    start = [as_tensor(x) for x in nest.flatten(loop_vars)]
    shapes = _invariants(shape_invariants, start)

    def test(*values: Tensor) -> Tensor:
        return _as_test(cond(*nest.pack_as(loop_vars, values)))

    def turn(*values: Tensor) -> list[Tensor]:
        results = nest.flatten(body(*nest.pack_as(loop_vars, values)))
        if len(results) != len(values):
            raise ValueError(
                f"The loop has {len(values)} variable(s), but its body returns {len(results)}."
            )
        return [convert_with_hint(new, old.dtype) for new, old in zip(results, values, strict=True)]

    if maximum_iterations is None:
        return nest.pack_as(loop_vars, _loop(test, turn, start, shapes, name))
    left = as_indices(maximum_iterations, "maximum_iterations")
    _, *results = _loop(
        lambda left, *values: logical_and(left > 0, test(*values)),
        lambda left, *values: [left - 1, *turn(*values)],
        [left, *start],
        [left.spec.shape, *shapes],
        name,
    )
    return nest.pack_as(loop_vars, results)


def _invariants(given: Any, start: list[Tensor]) -> list[Shape]:
    if given is None:
        return [x.spec.shape for x in start]
    shapes = [getattr(shape, "shape", shape) for shape in nest.flatten(given)]
    if len(shapes) != len(start) or not all(isinstance(shape, TensorShape) for shape in shapes):
        raise ConversionError("shape_invariants needs one mt.TensorShape for each loop variable.")
    return [shape.sizes for shape in shapes]


@composite("while")
def _loop(
    test: Callable[..., Tensor],
    turn: Callable[..., list[Tensor]],
    values: Sequence[Tensor],
    shapes: list[Shape],
    name: str | None,
) -> Sequence[Tensor]:
    if context.graph is None:
        while (passed := test(*values)).owner is None and passed:
            values = turn(*values)
        if passed.owner is None:
            return values
        # The functions turned out to use a symbolic tensor, so the rest of the loop is a node.
        with passed.owner.as_default():
            return _loop(test, turn, values, shapes, name)
    specs = tuple(Spec(shape, x.dtype) for x, shape in zip(values, shapes, strict=True))
    parameters = [("Placeholder", spec) for spec in specs]
    bodies = [trace(f, FunctionGraph("while", context.graph), parameters) for f in (test, turn)]
    if bodies[0].outputs[0].dtype is not dtypes.bool_:
        raise wrong_dtype("The condition of a loop", bodies[0].outputs[0].dtype, dtypes.BOOL)
    for spec, first, later in zip(specs, values, bodies[1].outputs, strict=True):
        _check_invariant(spec, first, "starts with")
        _check_invariant(spec, later, "comes out of the body with")
    return While(tuple(bodies), len(specs), specs).add_node(values, name)


def _check_invariant(spec: Spec, x: Tensor, when: str) -> None:
    if x.dtype is not spec.dtype:
        raise ConversionError(
            f"A loop variable must stay {spec.dtype.name}, but {when} dtype {x.dtype.name}. Start "
            "it with the dtype that it needs: 0.0 and not 0, for example."
        )
    if not covers(spec.shape, x.spec.shape):
        raise ShapeError(
            f"A loop variable must keep the shape {show_shape(spec.shape)}, but {when} {x.shape}. "
            "If a size changes from turn to turn, give None for it in shape_invariants."
        )
