"""The ops that do not simply run on a GPU as they are, with all their inputs there."""

from __future__ import annotations

from typing import Any

import numpy as np

from minitensor.core import Array, dtypes
from minitensor.ops import creation, printing
from minitensor.ops.elementwise.transcendental import Erf
from minitensor.ops.indexing import scattering, slicing, sorting, subscripts
from minitensor.ops.linalg.solving import OnSquareMatrix
from minitensor.ops.ragged.ragged_indexing import SliceEachRow
from minitensor.ops.random import sampling
from minitensor.ops.shapes import copying, joining, padding, reshaping
from minitensor.ops.strings.bytewise import OnEachString
from minitensor.runtime import gpu
from minitensor.runtime.placement import ANYWHERE, RULES, Rule

_CPU_ONLY = Rule(gpu_dtypes=frozenset())


def _erf(op: Erf, x: Array) -> Any:
    return gpu.special_function("erf")(x)


def _repeat(op: copying.Repeat, x: Array, repeats: Array) -> Any:
    return np.repeat(x, repeats.tolist(), op.axis)


def _scatter_add(op: scattering.Scatter, x: Array, indices: Array, updates: Array) -> Any:
    result = x.copy()
    gpu.cupy.add.at(result, op.numpy_key(x, indices), updates)  # NumPy does not hand this call on
    return result


_TABLE: list[tuple[Rule, list[Any]]] = [
    (ANYWHERE, [reshaping.Shape, reshaping.Size, reshaping.Rank, sampling.Permutation]),
    (Rule(0), [creation.Const, creation.Range, sampling.Random, sampling.StatelessRandom]),
    (Rule(1), [creation.Fill, creation.OneHot, reshaping.Reshape, reshaping.BroadcastTo]),
    (Rule(1), [copying.Tile, copying.Roll, joining.Split, padding.Padding]),
    (Rule(1), [subscripts.StridedSlice, slicing.Slice, sorting.FirstK]),
    (Rule(2), [subscripts.SliceUpdate]),
    (_CPU_ONLY, [printing.PrintV2, SliceEachRow, OnSquareMatrix, sorting.Distinct, OnEachString]),
    # Updates to one place would race. CuPy can add floats without that.
    (_CPU_ONLY, [scattering.Scatter]),
    (Rule(gpu_dtypes=dtypes.FLOAT, forward=_scatter_add), [scattering.TensorScatterAdd]),
    (Rule(1, forward=_repeat), [copying.Repeat]),
    (Rule(forward=_erf), [Erf]),
]
RULES.update({op: rule for rule, ops in _TABLE for op in ops})
