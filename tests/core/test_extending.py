"""Ops and modes that are written outside the library."""

import threading
from dataclasses import dataclass

import numpy as np
import pytest

import minitensor as mt
from minitensor.core.context import context
from minitensor.extend import Binary, Mode, Op, Spec, Unary, apply, registry, settings_of
from minitensor.ops.reductions import reducing
from minitensor.runtime.backend import WithKernels


class Cube(Unary):
    def forward(self, x):
        return x**3

    def backward(self, upstream, out, x):
        return upstream * 3 * x * x


def cube(x, name=None):
    return apply(Cube(), x, name=name)


def test_a_new_op_converts_its_argument_and_runs_in_every_mode():
    x = np.linspace(-2, 2, 1000, dtype=np.float32)
    with mt.compat.v1.Session(graph=mt.Graph()) as session:
        in_session = session.run(cube(x))
    traced, compiled = (mt.function(cube, jit_compile=jit) for jit in (False, True))
    for result in (
        cube(x),
        cube(x.tolist()),
        cube(mt.Variable(x)),
        in_session,
        traced(x),
        compiled(x),
    ):
        np.testing.assert_allclose(result, x**3, rtol=1e-6)
    assert "(in0[i] * in0[i]) * in0[i]" in compiled.get_concrete_function(x).source


def test_a_new_op_works_on_ragged_rows_with_their_gradient():
    rows = mt.ragged.constant([[1.0, 2.0], [], [3.0]])
    with mt.GradientTape() as tape:
        tape.watch(rows)
        cubes = cube(rows)
    assert cubes.to_list() == [[1, 8], [], [27]]
    assert tape.gradient(cubes.flat_values, rows).to_list() == [[3, 12], [], [27]]


def test_a_new_op_is_in_the_pictures():
    assert "rule: upstream * 3 * x * x" in mt.viz.backprop(cube, 2.0).set(step=3).description
    assert "2 ops fuse into 1 loop" in mt.viz.fusion(lambda x: -cube(x), mt.ones([999])).description


@pytest.mark.parametrize(
    ("forward", "reason"),
    [
        (lambda x: np.cbrt(x), "a loop has no np.cbrt for float32"),
        (lambda x: np.clip(x, 0, 1), "a loop has no np.clip"),
        (lambda x: x if x > 0 else -x, "it asks about the values"),
        (lambda x: x.clip(0, 1), "its forward needs a real array"),
        (lambda x: x**2.5, "for float32, NumPy's power is faster"),
    ],
)
def test_the_picture_says_why_an_op_does_not_fuse(forward, reason):
    op = type("Mine", (Unary,), {"forward": lambda self, x: forward(x)})()
    view = mt.viz.fusion(lambda x: apply(op, x + 1), mt.ones([1000]))
    assert f"Mine is not fused: {reason}" in view.description


def rule(self, upstream, out, x, y):
    return upstream


@pytest.mark.parametrize(
    ("base", "members", "words"),
    [
        (Binary, {"backward": rule}, "named backward_x and backward_y"),
        (Binary, {"backward_z": rule}, "backward_z would never be called"),
        (Binary, {"backward_x": lambda self, upstream: upstream}, "must take `upstream`, `out`"),
        (Op, {"backwards": rule}, "backwards would never be called"),
        (Op, {"backward": rule, "backward_x": rule}, "backward would never be called"),
        (Op, {"backward": rule, "gradients": rule}, "has a method `gradients`"),
        (Op, {"rules": rule}, "rules would never be called"),
    ],
)
def test_an_op_that_is_defined_wrongly_is_refused_at_once(base, members, words):
    with pytest.raises(TypeError, match=words):
        type("Wrong", (base,), {"forward": lambda self, x, y: x, **members})
    assert "Wrong" not in registry


def test_a_rule_goes_by_the_name_of_its_input():
    class Scale(Op):
        def infer(self, values, factor):
            return Spec(values.shape, values.dtype)

        def forward(self, values, factor):
            return values * factor

        def backward_factor(self, upstream, out, values, factor):
            return mt.reduce_sum(upstream * values)

    factor = mt.Variable(2.0)
    with mt.GradientTape() as tape:
        scaled = apply(Scale(), mt.constant([3.0, 4.0]), factor.read_value())
    assert tape.gradient(scaled, factor).numpy() == 7


def test_a_new_op_takes_no_name_from_the_library():
    ours = registry["Sum"]
    theirs = type("Sum", (Cube,), {"__module__": "mine"})
    assert registry["Sum"] is ours and registry["mine.Sum"] is theirs


def test_a_reduction_with_no_ragged_version_refuses():
    @dataclass(frozen=True)
    class Median(reducing.Reduction):
        def forward(self, x):
            return np.median(x, self.axes, keepdims=self.keepdims)

    rows = mt.ragged.constant([[[1.0], [2.0, 9.0]], [[3.0]]])
    with pytest.raises(ValueError, match="Median has no version for ragged"):
        reducing.apply_reduction(Median((1, 2), False), rows, None)


class Log(Mode):
    def __init__(self):
        self.ops = []

    def run(self, op, inputs, name):
        self.ops.append(op)
        return super().run(op, inputs, name)


def test_modes_nest_and_see_traced_functions_and_gradients():
    x, traced = mt.Variable([[1.0, 2.0]]), mt.function(lambda x: mt.reduce_sum(mt.sin(x), axis=1))
    with Log() as outer, Log() as inner:
        with mt.GradientTape() as tape:
            y = traced(x)
        np.testing.assert_allclose(tape.gradient(y, x), np.cos([[1, 2]]), rtol=1e-6)
    assert outer.ops == inner.ops and {"Sin", "Sum", "Cos"} <= {op.type for op in inner.ops}
    for op in inner.ops:
        again = registry[type(op).__name__](**settings_of(op))
        assert type(again) is type(op) and vars(again).keys() == vars(op).keys()
    with Log() as log:
        traced(mt.ones([1, 2]))
        thread = threading.Thread(target=lambda: mt.exp(1.0))
        thread.start()
        thread.join()
    assert "Sin" in [op.type for op in log.ops] and "Exp" not in [op.type for op in log.ops]


@pytest.mark.filterwarnings("ignore:There is no")
def test_the_eager_mode_is_plain_again_once_the_extras_are_not_in_use():
    with mt.device("TPU:0"):
        mt.debugging.enable_check_numerics()
        try:
            with pytest.raises(mt.errors.InvalidArgumentError, match="Log gave"):
                mt.math.log(0.0)
        finally:
            mt.debugging.disable_check_numerics()
        assert type(context.mode) is not WithKernels
    assert type(context.mode) is WithKernels


def doubled_in_place(self, x):
    x *= 2
    return x


@pytest.mark.parametrize(
    ("members", "words"),
    [
        ({"forward": doubled_in_place}, "read-only"),
        ({"forward": lambda self, x: None}, r"array of shape \(3,\), as infer says, not NoneType"),
        ({"forward": lambda self, x: x.sum()}, r"not float32 of shape \(\)"),
        ({"infer": lambda self, x: (x.shape, x.dtype)}, r"must return Spec\(shape, dtype\)"),
        ({"infer": lambda self, x: Spec(x.shape, np.float32)}, "such as mt.float32"),
        ({"infer": lambda self, x: (x, x)}, "several outputs"),
    ],
)
def test_what_a_new_op_computes_is_checked(members, words):
    x = mt.constant([1.0, 2.0, 3.0])
    with pytest.raises((TypeError, ValueError), match=words):
        apply(type("Faulty", (Cube,), members)(), x)
    assert x.array_sync() == [1, 2, 3]


@pytest.mark.parametrize(
    "spoil", [np.asarray, mt.reduce_sum, lambda x: (x, x), lambda x: mt.cast(x, mt.float16)]
)
def test_what_a_new_rule_returns_is_checked(spoil):
    class Faulty(Cube):
        def backward(self, upstream, out, x):
            return spoil(upstream)

    x = mt.Variable([1.0, 2.0])
    with mt.GradientTape() as tape:
        y = apply(Faulty(), x)
    with pytest.raises(TypeError, match=r"Faulty.backward must return one float32 tensor"):
        tape.gradient(y, x)


def test_a_mode_may_hand_back_an_input():
    class AddingNothing(Mode):
        def run(self, op, inputs, name):
            return inputs[:1] if op.type == "AddV2" else super().run(op, inputs, name)

    x = mt.Variable(3.0)
    with mt.GradientTape() as tape, AddingNothing():
        y = x + 0.0
    assert tape.gradient(y, x).numpy() == 1


def test_an_infer_that_hands_back_its_input_does_not_pass_on_its_values():
    class Twice(Op):
        def infer(self, x):
            return x

        def forward(self, x):
            return 2 * x

    compiled = mt.function(lambda: mt.zeros(apply(Twice(), mt.constant([3]))), jit_compile=True)
    assert compiled().shape == [6]


def test_a_users_op_may_call_its_own_methods_with_keywords():
    class Scaled(mt.extend.Unary):
        def forward(self, x, *, factor=2):
            return factor * x

    class Tripled(Scaled):
        def forward(self, x):
            return super().forward(x, factor=3)

    assert float(mt.extend.apply(Tripled(), mt.constant(2.0))) == 6
