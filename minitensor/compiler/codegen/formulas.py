"""The formula of an elementwise op, as an expression tree for one element.

An op states its formula once, in `forward`. To read it, we call `forward` on stand-ins for arrays.
NumPy hands every `x * y` or `np.exp(x)` on to the stand-in, which writes it down and computes
nothing. This is tracing again, one level lower, and it works for an op that you add yourself.
`python.py` prints the tree for numba, and `cuda.py` for a GPU.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from minitensor.core import Op
from minitensor.graph.nodes import Operation, has_value
from minitensor.ops.elementwise.arithmetic import Pow
from minitensor.ops.elementwise.base import Binary, Unary
from minitensor.ops.elementwise.casting import Cast
from minitensor.ops.elementwise.logic import SelectV2
from minitensor.ops.elementwise.transcendental import Erf
from minitensor.ops.nn.activations import Sigmoid

# Python and C++ write these alike.
OPERATORS = {
    "add": "+", "subtract": "-", "multiply": "*", "divide": "/", "negative": "-", "less": "<",
    "less_equal": "<=", "greater": ">", "greater_equal": ">=", "equal": "==", "not_equal": "!=",
    "bitwise_and": "&", "bitwise_or": "|", "bitwise_xor": "^", "invert": "~",
}  # fmt: skip
# One instruction each, on any float.
INSTRUCTIONS = {"sqrt", "floor", "ceil", "rint", "absolute", "sign", "isnan", "isinf", "isfinite"}
# For float32, `kernels/vector_math.py` has these as series, which vectorize.
SERIES = {"exp", "expm1", "log", "log1p", "tanh", "sin", "cos", "sigmoid", "erf"}
# In the C library, which takes one element at a time.
ONE_AT_A_TIME = SERIES | {
    "power", "tan", "sinh", "cosh", "arcsin", "arccos", "arctan", "arctan2", "arcsinh", "arccosh",
    "arctanh",
}  # fmt: skip
TYPES = {np.dtype(code) for code in "?bBhHiIqQfd"}  # not float16, complex numbers or strings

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


class NoFormulaError(Exception):
    """The op does something that a loop cannot. The message says what."""


class Term(NDArrayOperatorsMixin):
    """A stand-in for an array: how to compute one of its elements.

    Its `kind` is "variable" or "number", each with a `value`, or else "cast", "where" or the name
    of a NumPy function, each with `operands`.
    """

    def __init__(self, kind: str, dtype: Any, *operands: Term, value: Any = None) -> None:
        if dtype not in TYPES:
            raise NoFormulaError("a loop has no float16, complex numbers or strings")
        self.kind, self.dtype, self.operands, self.value = kind, np.dtype(dtype), operands, value

    def walk(self) -> Iterator[Term]:
        yield self
        for operand in self.operands:
            yield from operand.walk()

    @property
    def is_series(self) -> bool:
        return self.kind in SERIES and self.dtype == np.float32

    def __array_ufunc__(self, ufunc: np.ufunc, method: Any, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or options:
            raise NoFormulaError(f"it calls np.{ufunc.__name__} in a special way")
        *wanted, result = ufunc.resolve_dtypes((*map(_dtype_of, inputs), None))
        terms = [as_term(x, dtype) for x, dtype in zip(inputs, wanted, strict=True)]
        return _call(ufunc.__name__, result, *terms)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Term:
        if function is np.round and len(args) == 1 and not options and self.dtype.kind == "f":
            return Term("rint", self.dtype, self)
        if function is not np.where:
            raise NoFormulaError(f"a loop has no np.{function.__name__}")
        dtype = np.result_type(*[getattr(x, "dtype", x) for x in args[1:]])
        wanted = [np.dtype(bool), dtype, dtype]
        return Term("where", dtype, *[as_term(*pair) for pair in zip(args, wanted, strict=True)])

    def __array__(self, *_: Any, **options: Any) -> NoReturn:
        raise NoFormulaError("it needs the whole array")

    def __bool__(self) -> NoReturn:
        raise NoFormulaError("it asks about the values, with `if`. np.where would fuse")


def variable(code: str, x: Any) -> Term:
    """A term for an element of the tensor `x`, which this code gives."""
    return Term("variable", x.dtype.numpy_dtype, value=code)


def number(value: Any) -> Term:
    """A term for an array with one element."""
    return Term("number", value.dtype, value=value.reshape(())[()])


def digits(value: Any) -> str:
    """A number as both languages write it: 0.1, and not 0.10000000149011612."""
    if value.dtype.kind != "f":
        return str(int(value))
    short = float(np.format_float_scientific(value))
    return str(short if value.dtype.type(short) == value else float(value))


def _dtype_of(x: Any) -> Any:
    # A Python number has no dtype of its own, and NumPy gives it that of its partner.
    return x.dtype if isinstance(x, Term | np.generic) else type(x)


def as_term(x: Any, dtype: np.dtype[Any]) -> Term:
    """Convert a stand-in to another dtype, or make one for a number."""
    if not isinstance(x, Term):
        return number(np.array(x, dtype))
    if x.dtype.kind == "f" and dtype.kind in "iu":
        raise NoFormulaError("machine code may turn a float that is out of range into any integer")
    return x if x.dtype == dtype else Term("cast", dtype, x)


def _call(name: str, dtype: np.dtype[Any], x: Term, *others: Term) -> Any:
    is_float = x.dtype.kind == "f"
    exponent = others[0] if name == "power" and is_float else x
    if exponent is not x and exponent.kind == "number" and exponent.value in SMALL_POWERS:
        return SMALL_POWERS[exponent.value](x)
    is_operator = name in OPERATORS and not (dtype.kind == "b" and name in ("add", "multiply"))
    is_function = is_float and name in INSTRUCTIONS | ONE_AT_A_TIME
    if not (is_operator or is_function or name in ("maximum", "minimum")):
        raise NoFormulaError(f"a loop has no np.{name} for {x.dtype}")
    return Term(name, dtype, x, *others)


def is_elementwise(op: Op) -> bool:
    """Whether each element of the output comes from one element of each input."""
    return isinstance(op, Unary | Binary | SelectV2 | Cast) and not op.stateful


def formula(node: Operation, inputs: Sequence[Term] | None = None) -> Term:
    """An element of a node's output, given those of its inputs. It may raise `NoFormulaError`."""
    terms = [variable("x", x) for x in node.inputs] if inputs is None else inputs
    try:
        result = _trace(node, *terms)
    except NoFormulaError:
        raise
    except Exception as error:  # `forward` may be anyone's code, and may want more than we have
        raise NoFormulaError(f"its forward needs a real array ({error})") from None
    if not isinstance(result, Term):
        raise NoFormulaError("its forward does not compute from its inputs")
    return as_term(result, node.outputs[0].dtype.numpy_dtype)


def _trace(node: Operation, x: Term, *others: Term) -> Any:
    op = node.primitive
    if isinstance(op, Cast):
        return x
    if type(op) in (Sigmoid, Erf) and x.dtype == np.float32:
        return Term(op.type.lower(), x.dtype, x)
    if type(op) is Pow and has_value(exponent := node.inputs[1]) and exponent.size == 1:
        known = number(exponent.spec.value)
        others = (known,) if known.value in SMALL_POWERS else others
    return op.forward(x, *others)
