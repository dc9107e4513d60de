"""Reductions that are made of simpler ones."""

from __future__ import annotations

from typing import Any

from minitensor.core import Tensor, TensorLike, dtypes, wrong_dtype
from minitensor.ops import creation
from minitensor.ops.composite import composite
from minitensor.ops.conversion import as_float, as_tensor, as_tensor_or_composite
from minitensor.ops.elementwise import arithmetic, casting, logic, rounding, transcendental
from minitensor.ops.reductions import norms, reducing
from minitensor.ops.shapes import reshaping


@composite("reduce_variance")
def reduce_variance(
    input_tensor: TensorLike,
    axis: TensorLike = None,
    keepdims: bool = False,
    name: str | None = None,
) -> Tensor:
    """Average the squared distances from the mean, along `axis`.

    >>> print(mt.math.reduce_variance([1.0, 5.0]))
    mt.Tensor(4.0, shape=(), dtype=float32)
    """
    x = as_tensor_or_composite(input_tensor)
    if x.dtype not in dtypes.INEXACT:
        raise wrong_dtype("The input of a variance", x.dtype, dtypes.INEXACT)
    mean = reducing.reduce_mean(x, axis, keepdims=True)
    return reducing.reduce_mean(norms.squared_size(x - mean), axis, keepdims, name)


@composite("reduce_std")
def reduce_std(
    input_tensor: TensorLike,
    axis: TensorLike = None,
    keepdims: bool = False,
    name: str | None = None,
) -> Tensor:
    """Take the square root of the variance along `axis`. Where that is 0, so is the gradient.

    >>> print(mt.math.reduce_std([1.0, 5.0]))
    mt.Tensor(2.0, shape=(), dtype=float32)
    """
    return reshaping.identity(norms.root(reduce_variance(input_tensor, axis, keepdims), 2), name)


@composite("ReduceLogSumExp")
def reduce_logsumexp(
    input_tensor: TensorLike,
    axis: TensorLike = None,
    keepdims: bool = False,
    name: str | None = None,
) -> Tensor:
    """Compute `log(reduce_sum(exp(x)))` along `axis`, without overflow.

    >>> print(mt.reduce_logsumexp([1000.0, 0.0]))
    mt.Tensor(1000.0, shape=(), dtype=float32)
    """
    x = as_float(input_tensor, "reduce_logsumexp")
    # Any shift gives the same result, so it needs no gradient. This one keeps exp at most 1.
    largest = reshaping.stop_gradient(reducing.reduce_max(x, axis, keepdims=True))
    shift = logic.where(rounding.is_finite(largest), largest, 0)
    total = reducing.reduce_sum(transcendental.exp(x - shift), axis, keepdims)
    log_total = transcendental.log(total)
    return arithmetic.add(log_total, reducing.reduce_sum(shift, axis, keepdims), name)


@composite("count_nonzero")
def count_nonzero(
    input: TensorLike,
    axis: TensorLike = None,
    keepdims: bool | None = None,
    dtype: Any = dtypes.int64,
    name: str | None = None,
) -> Tensor:
    """Count the elements that are not 0, False or empty, along `axis`.

    >>> print(mt.math.count_nonzero([0, 3, 5]))
    mt.Tensor(2, shape=(), dtype=int64)
    """
    x = as_tensor(input)
    counted = casting.cast(logic.not_equal(x, creation.zeros([], x.dtype)), dtypes.int64)
    return casting.cast(reducing.reduce_sum(counted, axis, bool(keepdims)), dtype, name)
