"""A formula, printed as CUDA's C++."""

from __future__ import annotations

from minitensor.compiler.codegen.formulas import OPERATORS, Term, digits

TYPES = {
    "bool": "bool", "float32": "float", "float64": "double", "int8": "signed char",
    "int16": "short", "int32": "int", "int64": "long long", "uint8": "unsigned char",
    "uint16": "unsigned short", "uint32": "unsigned int", "uint64": "unsigned long long",
}  # fmt: skip
NUMBERS = {"inf": "(1.0 / 0.0)", "-inf": "(-1.0 / 0.0)", "nan": "(0.0 / 0.0)"}
# The other functions have NumPy's names.
FUNCTIONS = {
    "absolute": "fabs", "power": "pow", "arcsin": "asin", "arccos": "acos", "arctan": "atan",
    "arctan2": "atan2", "arcsinh": "asinh", "arccosh": "acosh", "arctanh": "atanh",
    "maximum": "larger", "minimum": "smaller", "sign": "sign_of",
}  # fmt: skip
# C's own `max` and `min` drop a NaN, and NumPy's keep it.
HELPERS = """
template <class T> __device__ T larger(T a, T b) { return a != a || a > b ? a : b; }
template <class T> __device__ T smaller(T a, T b) { return a != a || a < b ? a : b; }
template <class T> __device__ T sign_of(T a) { return a != a ? a : (T)((a > 0) - (a < 0)); }
template <class T> __device__ T sigmoid(T a) { return 1 / (1 + exp(-a)); }
template <class T> __device__ T invert(T a) { return ~a; }
__device__ inline bool invert(bool a) { return !a; }
"""


def as_cpp(term: Term) -> str:
    """The code for a term, with every conversion spelled out."""
    kind, cast = term.kind, f"({TYPES[term.dtype.name]})"
    parts = list(map(as_cpp, term.operands))
    if kind == "variable":
        return str(term.value)
    if kind == "number":  # a plain C integer cannot hold every uint64
        written = digits(term.value) + "ULL" * (term.dtype.kind in "iu")
        return f"{cast}({NUMBERS.get(written, written)})"
    if kind == "cast":
        return cast + parts[0]
    if kind == "where":
        return "({} ? {} : {})".format(*parts)
    if kind not in OPERATORS or kind == "invert":  # in C, ~true is still true
        return f"{FUNCTIONS.get(kind, kind)}({', '.join(parts)})"
    if term.dtype.kind in "iu":
        # C lets a signed integer do anything on overflow. An unsigned one wraps, as in NumPy.
        parts = [f"(unsigned long long){part}" for part in parts]
    code = f" {OPERATORS[kind]} ".join(parts) if len(parts) > 1 else OPERATORS[kind] + parts[0]
    return f"({code})" if term.dtype.kind == "f" else f"{cast}({code})"
