"""The formula of an elementwise op, as source code for one element.

An op states its formula once, in `forward`. To read it, we call `forward` on stand-ins for arrays.
NumPy hands every `x * y` or `np.exp(x)` on to the stand-in, which writes it down and computes
nothing. This is tracing again, one level lower, and it works for an op that you add yourself.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from minitensor.core.op import Op
from minitensor.graph.nodes import Operation, has_value
from minitensor.ops.elementwise.arithmetic import Pow
from minitensor.ops.elementwise.base import Binary, Unary
from minitensor.ops.elementwise.casting import Cast
from minitensor.ops.elementwise.logic import SelectV2
from minitensor.ops.elementwise.transcendental import Erf
from minitensor.ops.nn.activations import Sigmoid

OPERATORS = {
    "add": "{} + {}", "subtract": "{} - {}", "multiply": "{} * {}", "divide": "{} / {}",
    "negative": "-{}", "less": "{} < {}", "less_equal": "{} <= {}", "greater": "{} > {}",
    "greater_equal": "{} >= {}", "equal": "{} == {}", "not_equal": "{} != {}",
    "bitwise_and": "{} & {}", "bitwise_or": "{} | {}", "bitwise_xor": "{} ^ {}", "invert": "~{}",
}  # fmt: skip
# One instruction each, on any float.
INSTRUCTIONS = {"sqrt", "floor", "ceil", "rint", "absolute", "sign", "isnan", "isinf", "isfinite"}
# In `kernels/vector_math.py`. All but the first two are for float32 only.
OUR_OWN = {"maximum", "minimum", "exp", "expm1", "log", "log1p", "tanh", "sin", "cos"}
# In the C library, which takes one element at a time.
ONE_AT_A_TIME = OUR_OWN | {
    "power", "tan", "sinh", "cosh", "arcsin", "arccos", "arctan", "arctan2", "arcsinh", "arccosh",
    "arctanh",
}  # fmt: skip
TYPES = {np.dtype(code) for code in "?bBhHiIqQfd"}  # not float16, complex numbers or strings


class NoFormulaError(Exception):
    """The op does something that a loop cannot."""


class Term(NDArrayOperatorsMixin):
    """A stand-in for an array: the code that gives one of its elements."""

    def __init__(self, code: str, dtype: Any, parts: Sequence[Term] = (), loose: bool = False):
        if dtype not in TYPES:
            raise NoFormulaError
        self.code, self.dtype = code, np.dtype(dtype)
        self.operand = f"({code})" if loose else code
        self.vectorizes: bool = all(part.vectorizes for part in parts)

    def __array_ufunc__(self, ufunc: np.ufunc, method: Any, *inputs: Any, **options: Any) -> Term:
        if method != "__call__" or options:
            raise NoFormulaError
        *wanted, result = ufunc.resolve_dtypes((*map(_dtype_of, inputs), None))
        terms = [as_term(x, dtype) for x, dtype in zip(inputs, wanted, strict=True)]
        if ufunc.__name__ in OPERATORS:
            return _operate(ufunc.__name__, terms, result)
        return _call(ufunc.__name__, terms, result)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Term:
        if function is np.round and len(args) == 1 and not options and self.dtype.kind == "f":
            return _call("rint", [self], self.dtype)
        if function is not np.where:
            raise NoFormulaError
        dtype = np.result_type(*[getattr(x, "dtype", x) for x in args[1:]])
        terms = [as_term(*pair) for pair in zip(args, [np.dtype(bool), dtype, dtype], strict=True)]
        test, chosen, other = (term.operand if "if" in term.code else term.code for term in terms)
        return Term(f"{chosen} if {test} else {other}", dtype, terms, loose=True)

    def __array__(self, *_: Any, **options: Any) -> NoReturn:
        raise NoFormulaError

    def __bool__(self) -> NoReturn:
        raise NoFormulaError


def _dtype_of(x: Any) -> Any:
    # A Python number has no dtype of its own, and NumPy gives it that of its partner.
    return x.dtype if isinstance(x, Term | np.generic) else type(x)


def as_term(x: Any, dtype: np.dtype[Any]) -> Term:
    """Convert a stand-in to another dtype, or make one for a number."""
    if not isinstance(x, Term):
        return Term(literal(np.array(x, dtype)), dtype)
    if x.dtype == dtype:
        return x
    if dtype.kind == "b":
        return Term(f"{x.operand} != 0", dtype, [x], loose=True)
    if x.dtype.kind == "f" and dtype.kind != "f":
        raise NoFormulaError  # out of range, machine code could give any integer at all
    return Term(f"{dtype.name}({x.code})", dtype, [x])


def literal(value: Any) -> str:
    """The code for a number. Only its digits get into the source."""
    number = value.reshape(())[()]
    if number.dtype.kind == "b":
        return str(bool(number))
    if number.dtype.kind != "f":
        return f"{number.dtype.name}({int(number)})"
    short = float(np.format_float_scientific(number))  # 0.1, and not 0.10000000149011612
    return f"{number.dtype.name}({short if number.dtype.type(short) == number else float(number)})"


def _operate(name: str, terms: list[Term], dtype: np.dtype[Any]) -> Term:
    if name in ("add", "subtract", "multiply"):
        if dtype.kind == "b":
            raise NoFormulaError
        if dtype == np.int64:  # LLVM assumes that this never overflows, but it must wrap around
            terms = [as_term(term, np.dtype(np.uint64)) for term in terms]
    code = OPERATORS[name].format(*[term.operand for term in terms])
    if dtype.kind in "iu":
        return Term(f"{dtype.name}({code})", dtype, terms)  # numba widens every integer to 64 bits
    return Term(code, dtype, terms, loose=True)


def _call(name: str, terms: list[Term], dtype: np.dtype[Any]) -> Term:
    arguments = ", ".join(term.code for term in terms)
    if name in ("maximum", "minimum") or (name in OUR_OWN and dtype == np.float32):
        return Term(f"{name}({arguments})", dtype, terms)
    if terms[0].dtype.kind != "f" or name not in INSTRUCTIONS | ONE_AT_A_TIME:
        raise NoFormulaError
    term = Term(f"np.{name}({arguments})", dtype, terms)
    term.vectorizes &= name in INSTRUCTIONS
    return term


def is_elementwise(op: Op) -> bool:
    """Whether each element of the output comes from one element of each input."""
    return isinstance(op, Unary | Binary | SelectV2 | Cast) and not op.stateful


def formula(node: Operation, names: Sequence[str]) -> Term | None:
    """The code for an element of a node's output, given the code for its inputs' elements."""
    try:
        terms = [
            Term(name, x.dtype.numpy_dtype) for name, x in zip(names, node.inputs, strict=True)
        ]
        result = _trace(node, *terms)
        return (
            as_term(result, node.outputs[0].dtype.numpy_dtype) if isinstance(result, Term) else None
        )
    except Exception:  # `forward` may be anyone's code, and may want more than a stand-in has
        return None


def _trace(node: Operation, x: Term, *others: Term) -> Any:
    op = node.primitive
    if isinstance(op, Cast):
        return x
    if type(op) in (Sigmoid, Erf) and x.dtype == np.float32:
        return Term(f"{op.type.lower()}({x.code})", x.dtype)
    if type(op) is Pow and x.dtype.kind == "f" and has_value(exponent := node.inputs[1]):
        power = exponent.spec.value
        if power.size == 1 and power.item() in SMALL_POWERS:
            return SMALL_POWERS[power.item()](x)
    return op.forward(x, *others)


# A product vectorizes, and `pow` does not.
SMALL_POWERS: dict[float, Any] = {
    -2: lambda x: (1 / x) * (1 / x),
    -1: lambda x: 1 / x,
    0.5: np.sqrt,
    1: lambda x: x,
    2: lambda x: x * x,
    3: lambda x: x * x * x,
    4: lambda x: (x * x) * (x * x),
}
