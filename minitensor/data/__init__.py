"""Pipelines of training data."""

import typing as _typing

from minitensor.data.dataset import AUTOTUNE, Dataset
from minitensor.explain.absent import explain_absent as _explain_absent

__all__ = ["AUTOTUNE", "Dataset"]

if not _typing.TYPE_CHECKING:  # a type checker should go on reporting names that are missing
    __getattr__ = _explain_absent(__name__)
