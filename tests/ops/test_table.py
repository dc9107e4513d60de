"""The tests that every op inherits from its row in the table."""

import contextlib
import inspect
import types

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import minitensor as mt
from minitensor.autodiff.checker import check_gradients
from minitensor.core import nest
from minitensor.core.context import context
from minitensor.core.op import Op
from minitensor.core.spec import Spec, compatible
from minitensor.kernels.table import KERNELS
from minitensor.ops.files import WriteFile
from minitensor.ops.indexing.scattering import Scatter, ScatterExtreme
from minitensor.ops.linalg.contractions import Contraction
from minitensor.ops.printing import PrintV2
from minitensor.ops.strings.bytewise import ChangeCase, OnEachString
from minitensor.ops.strings.splitting import IntoPieces
from tests.table.case import REFUSALS, as_view, assert_same, over
from tests.table.rows import TABLE

# Random inputs often give a None gradient, or a mean with a fraction.
pytestmark = pytest.mark.filterwarnings("ignore::minitensor.TeachingWarning")


def class_names(error):
    return [cls.__name__ for cls in type(error).__mro__]


def lacks_kernel(error):
    """TensorFlow defines the op for this dtype, but was built without the code for it."""
    signs = ["No WhereOp available", "TileOp : The input data type is not supported"]
    return "NotFoundError" in class_names(error) or any(sign in str(error) for sign in signs)


@over(TABLE)
def test_agrees_with_tensorflow(case, tf):
    compared = []

    @given(case.calls, st.booleans())
    def check(call, views):
        if case.tensorflow_differs(call):
            return
        ours = [as_view(x) if views else mt.constant(x) for x in call.arrays]
        theirs = [tf.constant(x) for x in call.arrays]
        try:
            expected = nest.flatten(case.run(tf, call, theirs))
        except Exception as error:
            if not lacks_kernel(error):
                with pytest.raises(REFUSALS) as raised:
                    case.run(mt, call, ours)
                assert type(error).__name__ in class_names(raised.value), error
            return
        outputs, gradients = case.run_with_gradients(mt, call, ours)
        for out, reference in zip(outputs, expected, strict=True):
            assert (out.dtype.name, list(out.shape)) == (
                reference.dtype.name,
                list(reference.shape),
            )
            if not case.random:
                assert_same(out, reference)
        compared.append(call)
        if not case.random and not case.gradient_differs(call):
            compare_gradients(case, call, gradients, tf, theirs)

    check()
    assert len(compared) >= 10


def compare_gradients(case, call, gradients, tf, tensors):
    try:
        _, expected = case.run_with_gradients(tf, call, tensors)
    except (tf.errors.OpError, TypeError):
        return  # some of its gradient rules lack a dtype; finite differences still check ours
    for gradient, reference in zip(gradients, expected, strict=True):
        assert (gradient is None) == (reference is None)
        if gradient is not None:
            assert_same(gradient, tf.convert_to_tensor(reference))


def smooth(array, rng, positive):
    """Replace floats by wide ones in general position: no ties, no zeros, nothing huge."""
    if array.dtype.kind not in "fc":
        return array
    values = rng.uniform(0.4, 1.4, (2, *array.shape))
    if not positive:
        values *= rng.choice([-1, 1], values.shape)
    return np.asarray(values[0] + 1j * values[1] if array.dtype.kind == "c" else values[0])


@over([case for case in TABLE if case.differentiable and case.true_gradient])
def test_first_and_second_gradients_match_finite_differences(case):
    checked = []

    @settings(max_examples=settings().max_examples // 2)
    @given(case.calls)
    def check(call):
        rng = np.random.default_rng(0)
        arrays = [smooth(x, rng, case.positive) for x in call.arrays]
        inputs = [x for x in arrays if x.dtype.kind in "fc"]

        def function(*tensors):
            remaining = iter(tensors)
            merged = [next(remaining) if x.dtype.kind in "fc" else mt.constant(x) for x in arrays]
            return case.run(mt, call, merged)

        try:
            outputs = nest.flatten(function(*map(mt.constant, inputs)))
        except REFUSALS:
            return
        if "ragged" in case.name and not all(np.isfinite(out).all() for out in outputs):
            return  # the mean or the largest of an empty row
        if inputs and sum(x.size for x in inputs) <= 40:
            check_gradients(function, inputs, order=2)
            checked.append(call)

    check()
    assert len(checked) >= 3


class StepLog(list):
    def _record(self, step):
        self.append(step)


def steps_of(case, call):
    """Every step of a call and of its gradients, or none if the call is refused."""
    log = StepLog()
    with contextlib.suppress(*REFUSALS), context.override(tapes=(log,)), mt.GradientTape() as tape:
        tensors = [mt.constant(x) for x in call.arrays]
        tape.watch(tensors)
        _, gradients = case.run_with_gradients(mt, call, tensors)
        tape.gradient([g for g in gradients if g is not None], tensors)
        return log, any(gradient is not None for gradient in gradients)
    return [], False


@over(TABLE)
@pytest.mark.slow
def test_shape_rules_hold_when_less_is_known(case):
    has_gradient = []

    @given(case.calls, st.randoms(use_true_random=False))
    def check(call, random):
        steps, found = steps_of(case, call)
        has_gradient.append(found)
        for op, inputs, outputs, *_ in steps:
            vague = [forget(x.spec, random) for x in inputs]
            for specs in [x.spec for x in inputs], vague:
                for spec, out in zip(nest.flatten(op.infer(*specs)), outputs, strict=True):
                    assert spec.dtype is out.dtype
                    assert compatible(spec.shape, out.spec.shape), op

    check()
    assert any(has_gradient) == case.differentiable


def forget(spec, random):
    shape = tuple(None if random.random() < 0.4 else size for size in spec.shape)
    return Spec(None if random.random() < 0.25 else shape, spec.dtype)


def ops_reached(case):
    reached = set()

    @given(case.calls)
    def collect(call):
        reached.update(type(step.op) for step in steps_of(case, call)[0])

    collect()
    return reached


@pytest.fixture(scope="module")
def reached():
    return {case.name: ops_reached(case) for case in TABLE}


def subclasses(cls):
    return {found for child in cls.__subclasses__() for found in {child} | subclasses(child)}


# These have a forward that their subclasses complete.
FAMILIES = {IntoPieces, OnEachString, ChangeCase, Scatter, ScatterExtreme, Contraction}


@pytest.mark.slow
def test_every_op_is_in_the_table(reached):
    defined = {op for op in subclasses(Op) if op.__module__.startswith("minitensor.ops")}
    concrete = {op for op in defined if op.forward is not Op.forward} - FAMILIES
    # These have no result to compare. `test_printing.py` and `tests/images` check what they write.
    assert concrete - set().union(*reached.values()) == {PrintV2, WriteFile}


def public_functions(module):
    for name in module.__all__:
        value = getattr(module, name)
        if isinstance(value, types.ModuleType) and value is not mt.compat:
            yield from public_functions(value)
        elif inspect.isfunction(value) and value.__module__.startswith("minitensor.ops"):
            yield value


def test_every_public_function_is_in_the_table():
    listed = {mt.is_tensor, mt.random.set_seed, mt.print, mt.io.write_file}  # these give no tensor
    # These take no tensor, or leave the library. They have tests of their own.
    listed |= {mt.ragged.constant, mt.from_pixels, mt.from_dlpack, mt.experimental.dlpack.to_dlpack}
    for case in TABLE:
        with contextlib.suppress(AttributeError):
            listed.add(case.public_function(mt))
    assert set(public_functions(mt)) - listed == set()


@pytest.mark.slow
def test_every_kernel_matches_its_numpy_forward(reached):
    pytest.importorskip("numba")
    ran = set()
    for case in TABLE:
        if reached[case.name] & KERNELS.keys():
            compare_backends(case, ran)
    # The ops of higher layers are no rows of this table. `tests/kernels` compares those.
    assert ran >= {op.__name__ for op in KERNELS if ".ops." in op.__module__} != set()


def compare_backends(case, ran):
    @settings(max_examples=settings().max_examples * 3)
    @given(case.calls)
    def check(call):
        results = {}
        for name in ["numpy", "numba"]:
            with mt.backend(name) as kernels:
                try:
                    tensors = [as_view(x) for x in call.arrays]
                    results[name] = nest.flatten(case.run_with_gradients(mt, call, tensors))
                except REFUSALS as error:
                    results[name] = [str(error)]
            ran.update(kernels)
        for actual, expected in zip(results["numba"], results["numpy"], strict=True):
            assert_same(actual, expected)

    check()
