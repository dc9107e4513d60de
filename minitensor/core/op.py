"""An op is written once: how to compute it, what it will return, and its gradient.

Everything else in the library reads these three methods. To add an op, subclass `Op`, and write a
lowercase function that converts its arguments to tensors and calls `dispatch.apply`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypeAlias

from minitensor.core import dtypes
from minitensor.core.dtypes import DType
from minitensor.core.errors import DTypeError
from minitensor.core.spec import Spec
from minitensor.explain.callers import Line

if TYPE_CHECKING:
    from minitensor.core.tensor import Tensor
    from minitensor.runtime.devices import Device

# None is a gradient that is zero because there is no path, so that nothing need be computed.
Gradients: TypeAlias = Sequence["Tensor | None"]
Rule: TypeAlias = Callable[..., "Tensor | None"]

# Below this many elements a kernel saves so little that it would take thousands of calls to repay
# importing numba, let alone compiling.
MIN_KERNEL_SIZE = 32_768

TEXT_ADVICE = "Convert between text and numbers with mt.strings.to_number and mt.strings.as_string."


class Op:
    """One kind of computation. Settings that are not tensors, such as an axis, are its fields."""

    # The dtypes that `check_dtypes` lets through.
    accepts: ClassVar[frozenset[DType]] = dtypes.ANY
    # If the op broadcasts its inputs, the backward sweep sums each gradient back to their shapes.
    broadcasts: ClassVar[bool] = False
    # Whether the school rules of calculus hold for complex inputs too. See `autodiff/sweep.py`.
    holomorphic: ClassVar[bool] = True
    # Whether it only moves elements about, so that it can run on a shape with unknown sizes in it.
    moves_elements: ClassVar[bool] = False
    # Whether a graph may work out its value in advance, given no state and known inputs.
    foldable: ClassVar[bool] = True
    # Whether there is a `numba_forward`. See `backend.py` for when it is chosen.
    has_kernel: ClassVar[bool] = False
    # How many inputs are data, if not all. The rest, such as a shape, stay on the CPU, where Python
    # can read them without waiting for a GPU. See `placement.py`.
    data_inputs: ClassVar[int | None] = None
    # False if it reads no elements, or only runs other ops. Then its inputs are never copied.
    has_device: ClassVar[bool] = True

    @property
    def type(self) -> str:
        """The name of this kind of op."""
        return self.__class__.__name__

    @property
    def stateful(self) -> bool:
        """Whether running it twice, or not at all, makes a difference: a draw, an assignment."""
        return False

    @property
    def variables(self) -> Sequence[Any]:
        """The Variables that it reads or changes."""
        return ()

    @property
    def tensors(self) -> Sequence[Any]:
        """The tensors that its gradient uses, other than its inputs and outputs."""
        return ()

    def forward(self, *arrays: Any, **_: Any) -> Any:
        """Compute the output from NumPy arrays, without changing them. Several make a tuple."""
        raise NotImplementedError

    def threaded_forward(self, *arrays: Any, **_: Any) -> Any:
        """Compute what `forward` does, for large inputs, on several threads if that helps."""
        return self.forward(*arrays)

    def numba_forward(self, *arrays: Any, **_: Any) -> Any:
        """Compute what `forward` does, faster."""
        raise NotImplementedError

    def kernel_wins(self, *arrays: Any, **_: Any) -> bool:
        """Whether `numba_forward` is the faster one, for these inputs."""
        return bool(arrays[0].size >= MIN_KERNEL_SIZE)

    def runs_on_gpu(self, *inputs: Spec) -> bool:
        """Whether `forward` can run on CuPy's arrays. If not, it runs on the CPU in any block."""
        return all(x.dtype is not dtypes.string for x in inputs)

    def infer(self, *specs: Any, **_: Any) -> Spec | tuple[Spec, ...]:
        """Check the inputs' shapes and dtypes, and return those of the output."""
        raise NotImplementedError

    def backward(self, *tensors: Any, **_: Any) -> Tensor | None:
        """Given `(upstream, out, *inputs)`, return the gradient for the first input.

        `upstream` is the gradient for the output, `out`. A rule is written in ops, not in NumPy,
        so that another tape can record it and find the gradient of the gradient.
        """
        return None

    def rules(self) -> tuple[Rule | None, ...]:
        """One function like `backward` for each input. Inputs past the last have no gradient."""
        return (self.backward,)

    def gradients(self, step: Step, upstreams: Gradients, wanted: list[bool]) -> Gradients:
        """Apply the rules of the inputs that are wanted. Ops with many outputs replace this."""
        return [
            rule(upstreams[0], step.outputs[0], *step.inputs) if rule and is_wanted else None
            for rule, is_wanted in zip(self.rules(), wanted, strict=False)
        ]

    def check_dtypes(self, first: Spec, *others: Spec) -> DType:
        """Return the one dtype that these inputs must share."""
        for other in others:
            if other.dtype is not first.dtype:
                raise DTypeError(_explain_mismatch(self, first.dtype, other.dtype))
        if first.dtype not in self.accepts:
            raise wrong_dtype(f"The input of {self.__class__.__name__}", first.dtype, self.accepts)
        return first.dtype


class OnCpu(Op):
    """An op that runs on the CPU in any block."""

    def runs_on_gpu(self, *inputs: Spec) -> bool:
        return False


class Step(NamedTuple):
    """One use of an op: what a tape records, and what the backward sweep retraces."""

    op: Op
    inputs: Sequence[Any]  # tensors, or the Variable that the op read
    outputs: Sequence[Tensor]
    line: Line | None = None  # known in a graph, and while numerics are checked
    device: Device | None = None  # what its block asked for


def wrong_dtype(what: str, dtype: DType, accepted: frozenset[DType]) -> DTypeError:
    """The error for a dtype that is not among those accepted, with a cast that would be."""
    message = f"{what} cannot be {dtype.name}. It can be {dtypes.list_names(accepted)}."
    usual = [d for d in (dtypes.float32, dtypes.int32, dtypes.bool_) if d in accepted]
    if accepted == dtypes.STRING:
        message += " Turn numbers into text with mt.strings.as_string(x)."
    elif dtype is dtypes.string:
        message += " Read numbers from text with mt.strings.to_number(x)."
    elif usual:
        message += f" Convert it with mt.cast(x, {usual[0]!r})."
    return DTypeError(message)


def _explain_mismatch(op: Op, a: DType, b: DType) -> str:
    message = f"{op.__class__.__name__} needs inputs of one dtype, but got {a.name} and {b.name}."
    if dtypes.string in (a, b):
        return f"{message} {TEXT_ADVICE}"
    # Suggest the cast that keeps fractions. Between floats, suggest the usual one.
    source, target = sorted(
        (a, b), key=lambda d: (d.is_complex, d.is_floating, d is dtypes.float32, d.size)
    )
    message += (
        f" Dtypes are never promoted for you: convert the {source.name} one with "
        f"mt.cast(x, {target!r})."
    )
    if {a, b} == {dtypes.float32, dtypes.float64}:
        message += (
            " A Python float becomes float32. float64 often comes from a NumPy array, or from "
            "dividing integers with /."
        )
    return message
