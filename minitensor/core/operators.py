"""Python's operators and TensorFlow.js's chained methods. Both are only other spellings of ops.

`a + b` has to call an op, and a tensor in a notebook has to draw itself, but ops and pictures are
built on top of `core`. So this is the one module here that reaches upward. It looks `mt.add` up
only when `+` runs, long after every import has finished.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from types import MethodType
from typing import TYPE_CHECKING, Any, TypeAlias

import minitensor as mt
from minitensor.core.dtypes import DType

if TYPE_CHECKING:
    from minitensor.core.tensor import Tensor

# Whatever `convert_to_tensor` takes: a tensor, a Variable, an array, a number, text, nested lists.
TensorLike: TypeAlias = Any


class Chained:
    """A method that is a function of the library, with the tensor as its first argument."""

    def __init__(self, path: str) -> None:
        self.path = path

    def __get__(self, tensor: object, owner: type | None = None) -> Callable[..., Any]:
        function: Callable[..., Any] = operator.attrgetter(self.path)(mt)
        return function if tensor is None else MethodType(function, tensor)


class Operators:
    """The spellings that tensors, Variables and ragged tensors share."""

    # Makes NumPy step aside in `array * tensor`, so that our `__rmul__` runs and the tape sees it.
    __array_priority__ = 100
    __pandas_priority__ = 5000  # the same for `series * tensor`

    @property
    def dtype(self) -> DType:
        """The type of the elements."""
        raise NotImplementedError

    def _convert_other(self, other: TensorLike) -> Tensor:
        return mt.ops.conversion.convert_like(other, self.dtype)

    def __getitem__(self, key: Any) -> Tensor:
        return mt.ops.indexing.subscripts.get_item(self, key)

    def _repr_html_(self) -> str | None:
        """Jupyter calls this, to show a small picture beside the text."""
        return mt.viz.views.tensors.beside_text(self)

    # Arithmetic. The names are the ones that TensorFlow gives these ops in a graph.

    def __add__(self, other: TensorLike) -> Tensor:
        return mt.add(self, other, "add")

    def __radd__(self, other: TensorLike) -> Tensor:
        return mt.add(self._convert_other(other), self, "add")

    def __sub__(self, other: TensorLike) -> Tensor:
        return mt.subtract(self, other, "sub")

    def __rsub__(self, other: TensorLike) -> Tensor:
        return mt.subtract(other, self, "sub")

    def __mul__(self, other: TensorLike) -> Tensor:
        return mt.multiply(self, other, "mul")

    def __rmul__(self, other: TensorLike) -> Tensor:
        return mt.multiply(other, self, "mul")

    def __truediv__(self, other: TensorLike) -> Tensor:
        return mt.divide(self, other)

    def __rtruediv__(self, other: TensorLike) -> Tensor:
        return mt.divide(other, self)

    def __floordiv__(self, other: TensorLike) -> Tensor:
        return mt.math.floordiv(self, other)

    def __rfloordiv__(self, other: TensorLike) -> Tensor:
        return mt.math.floordiv(other, self)

    def __mod__(self, other: TensorLike) -> Tensor:
        return mt.math.floormod(self, other, "mod")

    def __rmod__(self, other: TensorLike) -> Tensor:
        return mt.math.floormod(other, self, "mod")

    def __pow__(self, other: TensorLike) -> Tensor:
        return mt.pow(self, other, "pow")

    def __rpow__(self, other: TensorLike) -> Tensor:
        return mt.pow(other, self, "pow")

    def __matmul__(self, other: TensorLike) -> Tensor:
        return mt.matmul(self, other, name="matmul")

    def __rmatmul__(self, other: TensorLike) -> Tensor:
        return mt.matmul(self._convert_other(other), self, name="matmul")

    def __neg__(self) -> Tensor:
        return mt.negative(self)

    def __abs__(self) -> Tensor:
        return mt.abs(self)

    # Comparisons and logic, element by element.

    def __eq__(self, other: TensorLike) -> Any:
        return other is not None and mt.ops.elementwise.logic.equal_operator(self, other)

    def __ne__(self, other: TensorLike) -> Any:
        return other is None or mt.ops.elementwise.logic.not_equal_operator(self, other)

    def __hash__(self) -> int:
        raise TypeError(
            "A tensor or Variable is unhashable, because == compares its elements. "
            "Use x.ref() as the key."
        )

    def __lt__(self, other: TensorLike) -> Tensor:
        return mt.less(self, other)

    def __le__(self, other: TensorLike) -> Tensor:
        return mt.less_equal(self, other)

    def __gt__(self, other: TensorLike) -> Tensor:
        return mt.greater(self, other)

    def __ge__(self, other: TensorLike) -> Tensor:
        return mt.greater_equal(self, other)

    def __and__(self, other: TensorLike) -> Tensor:
        return mt.ops.elementwise.logic.and_operator(self, other)

    def __or__(self, other: TensorLike) -> Tensor:
        return mt.ops.elementwise.logic.or_operator(self, other)

    def __xor__(self, other: TensorLike) -> Tensor:
        return mt.ops.elementwise.logic.xor_operator(self, other)

    __rand__, __ror__, __rxor__ = __and__, __or__, __xor__

    def __invert__(self) -> Tensor:
        return mt.ops.elementwise.logic.invert_operator(self)

    # Chains, as in `x.square().log().neg()`.

    def concat(self, others: TensorLike, axis: int = 0) -> Tensor:
        """Join this tensor and another, or a list of others, along an axis."""
        is_list = isinstance(others, list | tuple) and any(isinstance(x, Operators) for x in others)
        return mt.concat([self, *others] if is_list else [self, others], axis)

    def flatten(self) -> Tensor:
        """The elements, in order, as a vector."""
        return mt.reshape(self, [-1])

    def print(self, verbose: bool = False) -> None:
        """Print the elements. With `verbose`, print the dtype, rank and shape too."""
        mt.ops.printing.print_tensor(self, verbose)

    def unstack(self, axis: int = 0) -> list[Tensor]:
        """Take this tensor apart along an axis."""
        return mt.unstack(self, axis=axis)

    abs = Chained("abs")
    acos = Chained("acos")
    acosh = Chained("acosh")
    add = Chained("add")
    all = Chained("reduce_all")
    any = Chained("reduce_any")
    arg_max = Chained("argmax")
    arg_min = Chained("argmin")
    argmax = Chained("argmax")
    argmin = Chained("argmin")
    as_type = Chained("cast")
    asin = Chained("asin")
    asinh = Chained("asinh")
    atan = Chained("atan")
    atan2 = Chained("atan2")
    atanh = Chained("atanh")
    broadcast_to = Chained("broadcast_to")
    cast = Chained("cast")
    ceil = Chained("math.ceil")
    clip_by_value = Chained("clip_by_value")
    clone = Chained("identity")
    cos = Chained("cos")
    cosh = Chained("cosh")
    cumsum = Chained("cumsum")
    div = Chained("divide")
    elu = Chained("nn.elu")
    equal = Chained("equal")
    erf = Chained("math.erf")
    exp = Chained("exp")
    expand_dims = Chained("expand_dims")
    expm1 = Chained("math.expm1")
    floor = Chained("floor")
    floor_div = Chained("math.floordiv")
    gather = Chained("gather")
    greater = Chained("greater")
    greater_equal = Chained("greater_equal")
    is_finite = Chained("math.is_finite")
    is_inf = Chained("math.is_inf")
    is_nan = Chained("math.is_nan")
    leaky_relu = Chained("nn.leaky_relu")
    less = Chained("less")
    less_equal = Chained("less_equal")
    log = Chained("math.log")
    log1p = Chained("math.log1p")
    log_softmax = Chained("nn.log_softmax")
    log_sum_exp = Chained("reduce_logsumexp")
    logical_and = Chained("logical_and")
    logical_not = Chained("logical_not")
    logical_or = Chained("logical_or")
    logical_xor = Chained("math.logical_xor")
    mat_mul = Chained("matmul")
    matmul = Chained("matmul")
    max = Chained("reduce_max")
    maximum = Chained("maximum")
    mean = Chained("reduce_mean")
    min = Chained("reduce_min")
    minimum = Chained("minimum")
    mod = Chained("math.floormod")
    mul = Chained("multiply")
    neg = Chained("negative")
    norm = Chained("norm")
    not_equal = Chained("not_equal")
    one_hot = Chained("one_hot")
    pad = Chained("pad")
    pow = Chained("pow")
    prod = Chained("reduce_prod")
    reciprocal = Chained("math.reciprocal")
    relu = Chained("nn.relu")
    relu6 = Chained("nn.relu6")
    reshape = Chained("reshape")
    reverse = Chained("reverse")
    round = Chained("round")
    rsqrt = Chained("math.rsqrt")
    selu = Chained("nn.selu")
    sigmoid = Chained("sigmoid")
    sign = Chained("sign")
    sin = Chained("sin")
    sinh = Chained("sinh")
    slice = Chained("slice")
    softmax = Chained("nn.softmax")
    softplus = Chained("nn.softplus")
    split = Chained("split")
    sqrt = Chained("sqrt")
    square = Chained("square")
    squared_difference = Chained("math.squared_difference")
    squeeze = Chained("squeeze")
    sub = Chained("subtract")
    sum = Chained("reduce_sum")
    tan = Chained("tan")
    tanh = Chained("tanh")
    tile = Chained("tile")
    top_k = Chained("math.top_k")
    transpose = Chained("transpose")
