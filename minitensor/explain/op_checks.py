"""Checks on what the methods of a user's op give. The library's own are checked by its tests."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from minitensor.core import DType, Op, Spec, Tensor
from minitensor.core.spec import compatible


def guard(cls: type[Op]) -> None:
    """Put a check around each method that a new class defines."""
    if cls.__module__.startswith("minitensor."):
        return
    checks: dict[str, Any] = {"infer": _infer, "forward": _forward}
    checks |= dict.fromkeys(cls._rules, _rule)
    for name, method in list(vars(cls).items()):
        if name in checks and inspect.isfunction(method):
            setattr(cls, name, functools.wraps(method)(_around(method, checks[name])))


def _around(method: Any, check: Callable[..., Any]) -> Callable[..., Any]:
    def checked(self: Op, *inputs: Any, **keywords: Any) -> Any:
        # The library passes no keywords, so a call with some is the user's own.
        return method(self, *inputs, **keywords) if keywords else check(self, method, *inputs)

    return checked


def _refuse(op: Op, method: Any, wanted: str, result: Any) -> TypeError:
    found = getattr(result, "shape", None)
    kind = type(result).__name__
    if found is not None:
        kind += f" of shape {found} and dtype {getattr(result.dtype, 'name', result.dtype)}"
    return TypeError(f"{type(op).__name__}.{method.__name__} must return {wanted}, not {kind}.")


def _infer(op: Op, method: Any, *inputs: Spec) -> Any:
    result = method(op, *inputs)
    for spec in result if isinstance(result, tuple) else [result]:
        if not (isinstance(spec, Spec) and isinstance(spec.dtype, DType)):
            raise _refuse(op, method, "Spec(shape, dtype), with a dtype such as mt.float32", result)
    if isinstance(result, tuple) and len(result) > 1 and any(op._rules):
        raise TypeError(f"{type(op).__name__} has several outputs, so its rule is `gradients`.")
    return result


def _forward(op: Op, method: Any, *arrays: Any) -> Any:
    if not all(isinstance(x, np.ndarray) for x in arrays):
        return method(op, *arrays)  # they are on a GPU, or are the compiler's stand-ins
    views = [x.view() for x in arrays]
    for view in views:
        view.flags.writeable = False  # or `x *= 2` would change the caller's tensor
    result, expected = method(op, *views), op.infer(*map(Spec.of, arrays))
    is_own = method is getattr(type(op).forward, "__wrapped__", None)  # and not called by `super()`
    shape = expected.shape if is_own and isinstance(expected, Spec) else None
    if shape is not None and (result is None or not compatible(shape, np.shape(result))):
        raise _refuse(op, method, f"an array of shape {shape}, as infer says", result)
    return result


def _rule(op: Op, method: Any, upstream: Tensor, out: Tensor, *inputs: Tensor) -> Any:
    result, x = method(op, upstream, out, *inputs), inputs[op._rules.index(method.__name__)]
    shapes = [x.spec.shape, *[out.spec.shape] * op.broadcasts]
    if result is not None and not (
        isinstance(result, Tensor)
        and result.dtype is x.dtype
        and any(compatible(result.spec.shape, shape) for shape in shapes)
    ):
        wanted = f"one {x.dtype.name} tensor of shape {shapes[-1]}, made with ops"
        raise _refuse(op, method, wanted, result)
    return result
