"""The dtypes, and `cast`."""

import typing as _typing

from minitensor.core.dtypes import (
    DType,
    as_dtype,
    complex64,
    complex128,
    float16,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    string,
    uint8,
    uint16,
    uint32,
    uint64,
)
from minitensor.core.dtypes import bool_ as bool
from minitensor.core.dtypes import float16 as half
from minitensor.core.dtypes import float64 as double
from minitensor.explain.absent import explain_absent as _explain_absent
from minitensor.ops.elementwise.casting import cast
from minitensor.ops.elementwise.complex_numbers import complex

__all__ = [
    "DType", "as_dtype", "bool", "cast", "complex", "complex64", "complex128", "double", "float16",
    "float32", "float64", "half", "int8", "int16", "int32", "int64", "string", "uint8", "uint16",
    "uint32", "uint64",
]  # fmt: skip

if not _typing.TYPE_CHECKING:  # a type checker should go on reporting names that are missing
    __getattr__ = _explain_absent(__name__)
