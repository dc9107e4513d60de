"""An error says what happened, and what to write instead."""

import contextlib

import numpy as np
import pytest

import minitensor as mt
from minitensor.core.dispatch import apply
from minitensor.ops.elementwise.arithmetic import RealDiv, Square
from minitensor.ops.shapes.reshaping import Identity

x = mt.ones([2, 3])
endless = []
endless.extend([endless, endless])


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: x + mt.ones([2]), "    2  3\n       2\n       ^ 3 is not 2"),
        (lambda: x @ x, "    (2, 3) @ (2, 3)\n        ^     ^ 3 is not 2"),
        (lambda: x + mt.constant(np.ones(3)), "float64 one with mt.cast(x, mt.float32)."),
        (lambda: x + mt.constant(np.ones(3)), "comes from a NumPy array"),
        (lambda: x + mt.range(3) / 2, "dividing integers with /"),
        (lambda: mt.reshape(x, [6 / 2, 2]), "write n // 2"),
        (lambda: mt.zeros([mt.size(x) / 2]), "write n // 2"),
        (lambda: x[[0, 1], [1, 2]], "mt.gather_nd(x, pairs)"),
        (lambda: mt.einsum("ij,jk", x, x[0]), "Input 2 of einsum has rank 1"),
        (lambda: mt.range(3) * 0.5, "This tensor is int32"),
        (lambda: mt.sqrt(4), "mt.cast(x, mt.float32)"),
        (lambda: mt.reshape(x, [4, -1]), "6 is not a multiple of 4"),
        (lambda: mt.constant([[1, 2, 3], [4]]), "row 1 has length 1 while row 0 has length 3"),
        (lambda: mt.constant(endless), "contains itself"),
        (lambda: mt.constant([[[0] * 10**4] * 10**4] * 10**4), "too large"),
        (lambda: mt.broadcast_to(1, [10**6] * 2), "too large"),
        (lambda: mt.zeros([1] * 33), "at most 32 axes"),
        (lambda: mt.range(0.0, np.inf), "never ends"),
        (lambda: mt.constant(np.array(["2026-01-01"], "datetime64[D]")), "datetime64"),
        (lambda: x[mt.constant([1, 0])], "mt.gather(x, positions)"),
        (lambda: x.__setitem__(0, 1), "v[i].assign(value)"),
        (lambda: mt.Tensor([1, 2]), "mt.constant"),
        (lambda: mt.reduce_sum(x, axis=2), "from -2 to 1"),
        (lambda: mt.nn.softmax_cross_entropy_with_logits([0, 1], x), "sparse_softmax"),
        (lambda: mt.nn.sparse_softmax_cross_entropy_with_logits([0, 3], x), "from 0 to 2"),
    ],
)
def test_message(mistake, message):
    with pytest.raises((mt.errors.OpError, TypeError)) as raised:
        mistake()
    assert message in str(raised.value)


@pytest.mark.parametrize("in_graph", [False, True])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (lambda x: (Square, x), "Add brackets to make an op of it: Square()."),
        (lambda x: (RealDiv, x, x), "Add brackets to make an op of it: RealDiv()."),
        (lambda x: (np.square, x), "Expected an op first, but got ufunc."),
        (lambda x: (x, Square()), "Write apply(MyOp(), x)."),
        (lambda x: (Identity(), 2.0), "Identity takes tensors, but got float."),
        (lambda x: (Identity(), np.ones(3)), "got ndarray. Use mt.convert_to_tensor(x)."),
        (lambda x: (Identity(), mt.Variable(2.0)), "Identity takes tensors, but got"),
    ],
)
def test_apply_wants_an_op_and_tensors(arguments, message, in_graph):
    with mt.Graph().as_default() if in_graph else contextlib.nullcontext():
        given = arguments(mt.constant(2.0))
        with pytest.raises(TypeError) as raised:
            apply(*given)
    assert message in str(raised.value)


def test_running_out_of_memory_is_not_numpys_error():
    column = mt.broadcast_to(1.0, [2**24, 1])
    with pytest.raises(mt.errors.ResourceExhaustedError):
        column + mt.transpose(column)
