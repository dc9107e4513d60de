"""Names that TensorFlow keeps under `experimental`. Here they are as stable as the rest."""

import typing as _typing

from minitensor.experimental import dlpack
from minitensor.explain.absent import explain_absent as _explain_absent

__all__ = ["dlpack"]

if not _typing.TYPE_CHECKING:  # a type checker should go on reporting names that are missing
    __getattr__ = _explain_absent(__name__)
