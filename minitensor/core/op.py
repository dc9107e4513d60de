"""An op is written once: how to compute it, what it will return, and its gradient.

Everything else in the library reads these three methods. To add an op, subclass `Op`, and write a
lowercase function that hands it to `dispatch.apply`.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, TypeAlias

from minitensor.core import dtypes
from minitensor.core.dtype_errors import mixed_dtypes, wrong_dtype
from minitensor.core.dtypes import DType
from minitensor.core.registry import register
from minitensor.core.spec import Spec

if TYPE_CHECKING:
    from minitensor.core.tensor import Tensor

# None is a gradient that is zero because there is no path, so that nothing need be computed.
Gradients: TypeAlias = Sequence["Tensor | None"]


class GradientScope(Protocol):
    """Gives a `with` block for an op's gradient to run in. A plain eager op needs none."""

    def __call__(self) -> AbstractContextManager[None]: ...


class Op:
    """One kind of computation. Settings that are not tensors, such as an axis, are its fields."""

    # The dtypes that `check_dtypes` lets through.
    accepts: ClassVar[frozenset[DType]] = dtypes.ANY
    # If the op broadcasts its inputs, the backward sweep sums each gradient back to their shapes.
    broadcasts: ClassVar[bool] = False
    # The inputs go by the names that `forward` gives them, unless a base class names them here.
    input_names: ClassVar[tuple[str, ...]] = ()
    # `register` finds each input's gradient rule: ("backward_x", "backward_y") for Add. "" is none.
    _rules: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        register(cls)

    @property
    def type(self) -> str:
        """The name of this kind of op."""
        return self.__class__.__name__

    @property
    def stateful(self) -> bool:
        """Whether running it twice, or not at all, makes a difference, as for an assignment."""
        return False

    @property
    def variables(self) -> Sequence[Any]:
        """The Variables that it reads or changes."""
        return ()

    def infer(self, *specs: Any, **_: Any) -> Spec | tuple[Spec, ...]:
        """Check the inputs' shapes and dtypes, and return those of the output."""
        raise NotImplementedError(f"{self.type} needs a method infer(self, *specs).")

    def forward(self, *arrays: Any, **_: Any) -> Any:
        """Compute the output from NumPy arrays, without changing them. Several make a tuple."""
        raise NotImplementedError(f"{self.type} needs a method forward(self, *arrays).")

    def backward(self, *tensors: Any, **_: Any) -> Tensor | None:
        """Given `(upstream, out, *inputs)`, return the gradient for the first input.

        `upstream` is the gradient for the output, `out`. The rule for another input, say `y`, is a
        method `backward_y`. A rule is written in ops, not in NumPy, so that another tape can
        record it and find the gradient of the gradient.
        """
        return None

    def gradients(self, step: Step, upstreams: Gradients, wanted: list[bool]) -> Gradients:
        """Find the gradients that are `wanted`. An op with a list of tensors replaces this."""
        arguments = upstreams[0], step.outputs[0], *step.inputs
        return [
            getattr(self, rule)(*arguments) if rule and is_wanted else None
            for rule, is_wanted in zip(self._rules, wanted, strict=False)
        ]

    def _convert_and_apply(self, values: Sequence[Any], name: str | None) -> Tensor:
        """Apply this op to values that are not all tensors yet, if it knows how."""
        kinds = ", ".join(type(x).__name__ for x in values)
        raise TypeError(f"{self.type} takes tensors, but got {kinds}. Use mt.convert_to_tensor(x).")

    def check_dtypes(self, first: Spec, *others: Spec) -> DType:
        """Return the one dtype that these inputs must share."""
        for other in others:
            if other.dtype is not first.dtype:
                raise mixed_dtypes(self.__class__.__name__, first.dtype, other.dtype)
        if first.dtype not in self.accepts:
            raise wrong_dtype(f"The input of {self.__class__.__name__}", first.dtype, self.accepts)
        return first.dtype


class Step(NamedTuple):
    """One use of an op: what a tape records, and what the backward sweep retraces."""

    op: Op
    inputs: Sequence[Any]  # tensors, or the Variable that the op read
    outputs: Sequence[Tensor]
    gradient_scope: GradientScope = nullcontext
