"""A formula, printed as Python for numba."""

from __future__ import annotations

import numpy as np

from minitensor.compiler.codegen.formulas import OPERATORS, Term, as_term, digits


def as_python(term: Term) -> str:
    """The code for a term. Of the program's own, only the digits of its numbers get into it."""
    dtype, operands = term.dtype, term.operands
    match term.kind:
        case "variable":
            return str(term.value)
        case "number":
            return str(term.value) if dtype.kind == "b" else f"{dtype.name}({digits(term.value)})"
        case "cast" if dtype.kind == "b":
            return f"{_operand(operands[0])} != 0"
        case "cast":
            return f"{dtype.name}({as_python(operands[0])})"
        case "where":
            parts = [_operand(x) if x.kind == "where" else as_python(x) for x in operands]
            return "{1} if {0} else {2}".format(*parts)
        case kind if kind in OPERATORS:
            return _operation(term)
    is_ours = term.is_series or term.kind in ("maximum", "minimum")
    return f"{'' if is_ours else 'np.'}{term.kind}({', '.join(map(as_python, operands))})"


def _operation(term: Term) -> str:
    sign, operands = OPERATORS[term.kind], list(term.operands)
    if term.dtype == np.int64 and term.kind in ("add", "subtract", "multiply"):
        # LLVM assumes that a signed integer never overflows, but it must wrap around.
        operands = [as_term(x, np.dtype(np.uint64)) for x in operands]
    parts = list(map(_operand, operands))
    code = f" {sign} ".join(parts) if len(parts) > 1 else sign + parts[0]
    # numba widens every integer to 64 bits.
    return f"{term.dtype.name}({code})" if term.dtype.kind in "iu" else code


def _operand(term: Term) -> str:
    is_infix = term.kind in OPERATORS or (term.kind == "cast" and term.dtype.kind == "b")
    is_loose = term.kind == "where" or (is_infix and term.dtype.kind not in "iu")
    return f"({as_python(term)})" if is_loose else as_python(term)
