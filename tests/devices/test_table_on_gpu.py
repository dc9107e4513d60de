"""Every row of the op table gives on a GPU what it gives on the CPU, gradients and errors too."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import minitensor as mt
from minitensor.core.context import context
from minitensor.core.registry import look_up
from minitensor.runtime.placement import RULES, Rule
from tests.graph.test_table_in_graphs import assert_same_results, eagerly, in_session
from tests.table.case import REFUSALS, as_view, over
from tests.table.rows import TABLE

pytestmark = pytest.mark.filterwarnings("ignore::minitensor.TeachingWarning")

# The ops of the table that run on the CPU, with numbers for inputs. docs/devices.md lists them.
ON_CPU = {
    "AsString", "Distinct", "MatrixDeterminant", "MatrixInverse", "MatrixSolve", "SliceEachRow",
    "TensorScatterAdd", "TensorScatterMax", "TensorScatterMin", "TensorScatterSub",
    "TensorScatterUpdate", "UnicodeEncode",
}  # fmt: skip


class PlacementCheck:
    def _record(self, step):
        op, tensors = step.op, [*step.inputs, *step.outputs]
        is_text = any(x.dtype is mt.string for x in tensors)
        if look_up(RULES, op, Rule()).is_placed and type(op).__name__ not in ON_CPU:
            wanted = "CPU:0" if is_text else "GPU:0"
            assert all(x.device.endswith(wanted) for x in step.outputs), op


def compare(case, run, examples):
    compared = []

    @settings(max_examples=examples)
    @given(case.calls, st.sampled_from(["CPU:0", "GPU:0"]))
    def check(call, home):
        def on_gpu():
            with mt.device(home):
                tensors = [as_view(x) for x in call.arrays]
            with mt.device("GPU:0"):
                return run(call, tensors)

        try:
            expected = eagerly(case, call)
        except REFUSALS:
            with pytest.raises(REFUSALS):
                on_gpu()
        else:
            assert_same_results(case, on_gpu(), expected)
            compared.append(call)

    check()
    assert compared


@over(TABLE)
@pytest.mark.slow
def test_eagerly(case, gpu):
    def run(call, tensors):
        with context.override(tapes=(PlacementCheck(),)):
            return case.run_with_gradients(mt, call, tensors)

    compare(case, run, settings().max_examples // 2)


@over(TABLE)
@pytest.mark.slow
def test_in_a_session(case, gpu):
    def run(call, tensors):
        return in_session(case, call, [mt.TensorSpec(x.shape, x.dtype) for x in tensors])

    compare(case, run, settings().max_examples // 6)


@over(TABLE)
@pytest.mark.slow
def test_compiled(case, gpu):
    def run(call, tensors):
        own = call.with_variables(mt)
        compiled = mt.function(lambda xs: case.run_with_gradients(mt, own, xs), jit_compile=True)
        return compiled(tensors)

    compare(case, run, settings().max_examples // 6)
