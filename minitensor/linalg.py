"""Linear algebra."""

import typing as _typing

from minitensor.explain.absent import explain_absent as _explain_absent
from minitensor.ops.linalg.contractions import einsum, tensordot
from minitensor.ops.linalg.matrices import (
    adjoint,
    band_part,
    diag,
    diag_part,
    matrix_transpose,
    set_diag,
    trace,
)
from minitensor.ops.linalg.products import matmul, matvec
from minitensor.ops.linalg.solving import det, inv, solve
from minitensor.ops.patterns import eye
from minitensor.ops.reductions.norms import global_norm, l2_normalize, norm

__all__ = [
    "adjoint", "band_part", "det", "diag", "diag_part", "einsum", "eye", "global_norm", "inv",
    "l2_normalize", "matmul", "matrix_transpose", "matvec", "norm", "set_diag", "solve",
    "tensordot", "trace",
]  # fmt: skip

if not _typing.TYPE_CHECKING:  # a type checker should go on reporting names that are missing
    __getattr__ = _explain_absent(__name__)
