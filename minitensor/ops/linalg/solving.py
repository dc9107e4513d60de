"""Square matrices: solving equations, the inverse, and the determinant."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from minitensor.core import Array, Gradients, Op, Spec, Step, Tensor, TensorLike, apply, dtypes
from minitensor.core.errors import InvalidArgumentError, ShapeError
from minitensor.core.spec import Shape, merge_shapes, sizes_differ
from minitensor.ops.conversion import as_tensor, convert_together
from minitensor.ops.linalg import matrices, products


class OnSquareMatrix(Op):
    accepts = dtypes.INEXACT - {dtypes.float16}

    def square_shape(self, x: Spec) -> Shape:
        shape = matrices.matrix_shape(x)
        if shape is not None and sizes_differ(shape[-2], shape[-1]):
            raise ShapeError(f"This needs a square matrix, but got shape {shape}.")
        return shape

    def solved(self, solver: Callable[..., Array], *arrays: Array) -> Array:
        try:
            return solver(*arrays)
        except np.linalg.LinAlgError:
            raise InvalidArgumentError(
                "This matrix is not invertible: one of its rows is a combination of the others."
            ) from None


class MatrixInverse(OnSquareMatrix):
    def forward(self, x: Array) -> Array:
        return self.solved(np.linalg.inv, x)

    def infer(self, x: Spec) -> Spec:
        return Spec(self.square_shape(x), self.check_dtypes(x))

    def backward(self, upstream: Tensor, out: Tensor, x: Tensor) -> Tensor:
        # As 1 / x has the slope -1 / x², but with one factor on each side.
        flipped = matrices.matrix_transpose(out)
        return -(flipped @ upstream @ flipped)


def inv(input: TensorLike, adjoint: bool = False, name: str | None = None) -> Tensor:
    """Invert a matrix, or its adjoint. To compute `inv(a) @ b`, `solve` is more accurate.

    >>> print(mt.linalg.inv([[2.0, 0.0], [0.0, 4.0]]))
    mt.Tensor(
    [[0.5  0.  ]
     [0.   0.25]], shape=(2, 2), dtype=float32)
    """
    x = matrices.adjoint(input) if adjoint else as_tensor(input)
    return apply(MatrixInverse(), x, name=name)


class MatrixSolve(OnSquareMatrix):
    def forward(self, matrix: Array, rhs: Array) -> Array:
        return self.solved(np.linalg.solve, matrix, rhs)

    def infer(self, matrix: Spec, rhs: Spec) -> Spec:
        left, right = self.square_shape(matrix), matrices.matrix_shape(rhs)
        if left is not None and right is not None:
            problem = f"The matrix, {left}, and rhs, {right}, must agree on all axes but the last"
            merge_shapes(left[:-1], right[:-1], problem)
        return Spec(right, self.check_dtypes(matrix, rhs))

    def gradients(self, step: Step, upstreams: Gradients, wanted: list[bool]) -> Gradients:
        for_rhs = solve(matrices.matrix_transpose(step.inputs[0]), upstreams[0])
        return [-products.matmul(for_rhs, step.outputs[0], transpose_b=True), for_rhs]


def solve(
    matrix: TensorLike, rhs: TensorLike, adjoint: bool = False, name: str | None = None
) -> Tensor:
    """Find the `x` for which `matrix @ x` is `rhs`. Each column of `rhs` is one problem.

    >>> print(mt.linalg.solve([[2.0, 0.0], [0.0, 4.0]], [[6.0], [2.0]]))
    mt.Tensor(
    [[3. ]
     [0.5]], shape=(2, 1), dtype=float32)
    """
    matrix, rhs = convert_together(matrix, rhs)
    return apply(MatrixSolve(), matrices.adjoint(matrix) if adjoint else matrix, rhs, name=name)


class MatrixDeterminant(OnSquareMatrix):
    def forward(self, x: Array) -> Any:
        return np.linalg.det(x)

    def infer(self, x: Spec) -> Spec:
        shape = self.square_shape(x)
        return Spec(None if shape is None else shape[:-2], self.check_dtypes(x))

    def backward(self, upstream: Tensor, out: Tensor, x: Tensor) -> Tensor:
        return (upstream * out)[..., None, None] * matrices.matrix_transpose(inv(x))


def det(input: TensorLike, name: str | None = None) -> Tensor:
    """Compute the determinant. Its gradient uses the inverse, so there must be one.

    >>> print(mt.linalg.det([[2.0, 0.0], [0.0, 4.0]]))
    mt.Tensor(8.0, shape=(), dtype=float32)
    """
    return apply(MatrixDeterminant(), as_tensor(input), name=name)
