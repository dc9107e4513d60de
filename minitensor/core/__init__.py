"""The ground floor: dtypes, shapes, tensors, what an op is, and how one is applied."""

from minitensor.core.dispatch import apply, apply_many, graph_for
from minitensor.core.dtype_errors import wrong_dtype
from minitensor.core.dtypes import Array, DType, as_dtype
from minitensor.core.moved import forward_old_names
from minitensor.core.op import Gradients, Op, Step
from minitensor.core.operand import Operand, TensorLike
from minitensor.core.spec import Spec
from minitensor.core.tensor import EagerTensor, Tensor
from minitensor.core.tensor_shape import TensorShape

# What nearly every module above needs.
__all__ = [
    "Array", "DType", "EagerTensor", "Gradients", "Op", "Operand", "Spec", "Step", "Tensor",
    "TensorLike", "TensorShape", "apply", "apply_many", "as_dtype", "graph_for", "wrong_dtype",
]  # fmt: skip

__getattr__ = forward_old_names(__name__)
