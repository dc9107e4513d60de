"""What to say when a dtype is wrong, with the cast that would put it right."""

from __future__ import annotations

from minitensor.core import dtypes
from minitensor.core.dtypes import DType
from minitensor.core.errors import DTypeError

TEXT_ADVICE = "Convert between text and numbers with mt.strings.to_number and mt.strings.as_string."


def wrong_dtype(what: str, dtype: DType, accepted: frozenset[DType]) -> DTypeError:
    """The error for a dtype that is not among those accepted, with a cast that would be."""
    message = f"{what} cannot be {dtype.name}. It can be {dtypes.list_names(accepted)}."
    usual = [d for d in (dtypes.float32, dtypes.int32, dtypes.bool_) if d in accepted]
    if accepted == dtypes.STRING:
        message += " Turn numbers into text with mt.strings.as_string(x)."
    elif dtype is dtypes.string:
        message += " Read numbers from text with mt.strings.to_number(x)."
    elif usual:
        message += f" Convert it with mt.cast(x, {usual[0]!r})."
    return DTypeError(message)


def mixed_dtypes(what: str, a: DType, b: DType) -> DTypeError:
    """The error for two inputs that should have had one dtype."""
    message = f"{what} needs inputs of one dtype, but got {a.name} and {b.name}."
    if dtypes.string in (a, b):
        return DTypeError(f"{message} {TEXT_ADVICE}")
    # Suggest the cast that keeps fractions. Between floats, suggest the usual one.
    source, target = sorted(
        (a, b), key=lambda d: (d.is_complex, d.is_floating, d is dtypes.float32, d.size)
    )
    message += (
        f" Dtypes are never promoted for you: convert the {source.name} one with "
        f"mt.cast(x, {target!r})."
    )
    if {a, b} == {dtypes.float32, dtypes.float64}:
        message += (
            " A Python float becomes float32. float64 often comes from a NumPy array, or from "
            "dividing integers with /."
        )
    return DTypeError(message)
