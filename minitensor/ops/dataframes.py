"""From pandas to one array. A table has a dtype for each column, and a tensor has just one."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from minitensor.core import Array
from minitensor.core.errors import ConversionError

_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty")


def is_table(value: Any) -> bool:
    """Whether this is a DataFrame or a Series. If so, pandas has been imported already."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.DataFrame | pandas.Series)


def table_to_array(table: Any) -> Array:
    """Columns of numbers get a dtype that holds them all. A missing number becomes NaN."""
    if table.ndim == 1:
        return _column(table)
    named = [(name, _column(column)) for name, column in table.items()]
    text = [name for name, column in named if column.dtype == object]
    if 0 < len(text) < len(named):
        numbers = next(name for name, column in named if column.dtype != object)
        raise ConversionError(
            f"A tensor has one dtype, but the column {text[0]!r} holds text, and {numbers!r} holds "
            'numbers. Convert the columns one by one, or choose with df.select_dtypes("number").'
        )
    return np.stack([column for _, column in named], 1) if named else np.empty(table.shape)


def _column(column: Any) -> Array:
    pandas = sys.modules["pandas"]
    what = "This Series" if column.name is None else f"The column {column.name!r}"
    array: Array = np.asarray(column)
    if array.dtype.kind in "biufc":
        return array
    present = column.dropna().tolist()
    kind = pandas.api.types.infer_dtype(present) if array.dtype == object else array.dtype.name
    if kind in ("string", "bytes") or isinstance(column.dtype, pandas.StringDtype):
        if len(present) < len(array):
            raise ConversionError(f'{what} has missing text. Fill it in with .fillna("").')
        return array
    if kind not in _NUMBERS:
        raise ConversionError(
            f"{what} holds {kind} values, and a tensor holds either numbers or text. Convert the "
            "column first, or leave it out."
        )
    if len(present) == len(array) and kind != "decimal":
        return np.array(present)
    return np.array(column.astype(object).where(column.notna(), np.nan), np.float64)
