"""What a solution gave, as a text that a student's file can hold in the solution's place.

It is JSON, compressed, in Base64. A value that JSON lacks is an object with one key: its kind.
"""

from __future__ import annotations

import base64
import io
import json
import zlib
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from minitensor.autodiff.variable import Variable
from minitensor.core import Array, DType, Operand, TensorShape, dtypes
from minitensor.course.comparing import Outcome, has_elements
from minitensor.ops.creation import constant
from minitensor.ops.ragged.ragged_tensor import RaggedTensor
from minitensor.viz.drawing.table import Table


class _Raised(Exception):
    """Stands for a mistake's error. Errors are compared by their `repr`."""

    def __repr__(self) -> str:
        return str(self)


def dumps(value: Any) -> str:
    """It raises TypeError for a value that cannot be kept."""
    return base64.b64encode(zlib.compress(json.dumps(_encode(value)).encode())).decode()


def loads(text: str) -> Any:
    """Undo `dumps`. Each call makes new tensors."""
    return json.loads(zlib.decompress(base64.b64decode(text)), object_hook=_decode)


def _encode(value: Any) -> Any:
    if isinstance(value, np.generic):
        return _encode(value.item())
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list | TensorShape):
        return [_encode(item) for item in value]
    kind, parts = _take_apart(value)
    return {kind: _encode(parts)}


def _take_apart(x: Any) -> tuple[str, list[Any]]:
    match x:
        case Outcome():
            error = None if x.error is None else repr(x.error)
            return "outcome", [x.value, error, x.stopped, round(x.seconds, 1), x.has_no_value]
        case tuple() | set():
            return "tuple" if isinstance(x, tuple) else "set", list(x)
        case Mapping():
            return "dict", list(x.items())
        case bytes():
            return "bytes", [x.hex()]
        case complex():
            return "complex", [x.real, x.imag]
        case DType():
            return "dtype", [x.name]
        case np.ndarray() if x.dtype == object:
            return "objects", [x.tolist(), x.shape]
        case np.ndarray():
            np.save(file := io.BytesIO(), x)
            return "array", [file.getvalue()]
        case RaggedTensor() if has_elements(x):
            return "ragged", [x.values, x.row_splits]
        case Operand() if has_elements(x):
            return "variable" if isinstance(x, Variable) else "tensor", [Table.of(x).values]
    raise TypeError(f"a value of the type {type(x).__name__}")


def _outcome(value: Any, error: str | None, stopped: str, seconds: float, bare: bool) -> Outcome:
    raised = None if error is None else _Raised(error)
    return Outcome(value, raised, stopped, seconds=seconds, has_no_value=bare)


def _objects(items: Any, shape: tuple[int, ...]) -> Array:
    return np.array(items, object).reshape(shape)


_MAKERS: dict[str, Callable[..., Any]] = {
    "outcome": _outcome,
    "tuple": lambda *items: items,
    "set": lambda *items: set(items),
    "dict": lambda *pairs: dict(pairs),
    "bytes": bytes.fromhex,
    "complex": complex,
    "dtype": dtypes.as_dtype,
    "objects": _objects,
    "array": lambda data: np.load(io.BytesIO(data)),
    "ragged": RaggedTensor.from_row_splits,
    "variable": Variable,
    "tensor": constant,
}


def _decode(described: dict[str, list[Any]]) -> Any:
    ((kind, parts),) = described.items()
    return _MAKERS[kind](*parts)
