"""The formula of an elementwise op, translated into CUDA's C++.

`formulas.py` has written it in Python already, with every conversion spelled out. So we parse that,
and write the same tree in the other language.
"""

from __future__ import annotations

import ast
from collections.abc import Sequence

from minitensor.compiler.codegen.formulas import NoFormulaError, formula
from minitensor.graph.nodes import Operation

TYPES = {
    "bool": "bool", "float32": "float", "float64": "double", "int8": "signed char",
    "int16": "short", "int32": "int", "int64": "long long", "uint8": "unsigned char",
    "uint16": "unsigned short", "uint32": "unsigned int", "uint64": "unsigned long long",
}  # fmt: skip
OPERATORS: dict[type, str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Lt: "<", ast.LtE: "<=",
    ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!=", ast.BitAnd: "&", ast.BitOr: "|",
    ast.BitXor: "^",
}  # fmt: skip
NUMBERS = {"inf": "(1.0 / 0.0)", "nan": "(0.0 / 0.0)"}
FUNCTIONS = {
    "absolute": "fabs", "power": "pow", "arcsin": "asin", "arccos": "acos", "arctan": "atan",
    "arctan2": "atan2", "arcsinh": "asinh", "arccosh": "acosh", "arctanh": "atanh",
    "maximum": "larger", "minimum": "smaller", "sign": "sign_of", "sigmoid": "sigmoid",
}  # fmt: skip
SAME_NAME = {
    "sqrt", "floor", "ceil", "rint", "isnan", "isinf", "isfinite", "exp", "expm1", "log", "log1p",
    "sin", "cos", "tan", "sinh", "cosh", "tanh", "erf",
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


def expression(node: Operation, names: Sequence[str]) -> str | None:
    """The C++ for an element of a node's output, given the Python for its inputs' elements."""
    term = formula(node, names)
    if term is None:
        return None
    try:
        return _translate(ast.parse(term.code, mode="eval").body, "")
    except (NoFormulaError, KeyError):
        return None


def _translate(tree: ast.expr, converted_to: str) -> str:
    """`converted_to` is the dtype, if this is the argument of a conversion."""
    is_integer = "int" in converted_to
    match tree:
        case ast.Name(name):
            return NUMBERS.get(name, name)
        case ast.Constant(value):
            # A plain C integer cannot hold every uint64. `lower` is for True and False.
            return f"{value}ULL" if type(value) is int and is_integer else repr(value).lower()
        case ast.UnaryOp(ast.USub(), operand):
            return f"(-{_operand(operand, converted_to)})"
        case ast.UnaryOp(ast.Invert(), operand):
            return f"invert({_translate(operand, '')})"
        case ast.BinOp(left, op, right):
            a, b = _operand(left, converted_to), _operand(right, converted_to)
            code = f"({a} {OPERATORS[type(op)]} {b})"
            is_logical = isinstance(op, ast.BitAnd | ast.BitOr | ast.BitXor) and not is_integer
            return f"(bool){code}" if is_logical else code
        case ast.Compare(left, [comparison], [right]):
            return f"({_translate(left, '')} {OPERATORS[type(comparison)]} {_translate(right, '')})"
        case ast.IfExp(test, chosen, other):
            return "({} ? {} : {})".format(*[_translate(x, "") for x in (test, chosen, other)])
        case ast.Call(ast.Name(name), [argument]) if name in TYPES:
            return f"({TYPES[name]}){_translate(argument, name)}"
        case ast.Call(ast.Name(name) | ast.Attribute(attr=name), arguments):
            listed = ", ".join(_translate(x, "") for x in arguments)
            return f"{name if name in SAME_NAME else FUNCTIONS[name]}({listed})"
    raise NoFormulaError


def _operand(tree: ast.expr, converted_to: str) -> str:
    """C lets a signed integer do anything when it overflows. An unsigned one wraps, as in NumPy."""
    if "int" not in converted_to:
        return _translate(tree, "")
    return f"(unsigned long long){_translate(tree, converted_to * isinstance(tree, ast.Constant))}"
