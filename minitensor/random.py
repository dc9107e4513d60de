"""Random tensors."""

import typing as _typing

from minitensor.explain.absent import explain_absent as _explain_absent
from minitensor.ops.random.sampling import (
    categorical,
    normal,
    shuffle,
    stateless_normal,
    stateless_truncated_normal,
    stateless_uniform,
    truncated_normal,
    uniform,
)
from minitensor.ops.random.streams import set_seed
from minitensor.state.generator import Generator

__all__ = [
    "Generator", "categorical", "normal", "set_seed", "shuffle", "stateless_normal",
    "stateless_truncated_normal", "stateless_uniform", "truncated_normal", "uniform",
]  # fmt: skip

if not _typing.TYPE_CHECKING:  # a type checker should go on reporting names that are missing
    __getattr__ = _explain_absent(__name__)
