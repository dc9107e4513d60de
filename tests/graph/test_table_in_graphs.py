"""Every row of the op table gives its eager result, gradients too, in a Session and in a trace."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import minitensor as mt
from minitensor.core import nest
from tests.table.case import REFUSALS, assert_same, is_inexact, over, weighted
from tests.table.rows import TABLE

v1 = mt.compat.v1
pytestmark = pytest.mark.filterwarnings("ignore::minitensor.TeachingWarning")

# How to declare an input's shape, from the most knowledge to the least.
DECLARE = {
    "shape": lambda shape: shape,
    "rank": lambda shape: [None] * len(shape),
    "nothing": lambda shape: None,
}


def eagerly(case, call):
    return case.run_with_gradients(mt, call, [mt.constant(x) for x in call.arrays])


def in_session(case, call, specs):
    with v1.Session(graph=mt.Graph()) as session:
        placeholders = [v1.placeholder(spec.dtype, spec.shape) for spec in specs]
        outputs = nest.flatten(case.run(mt, call, placeholders))
        targets = [weighted(mt, out) for out in outputs if is_inexact(out)]
        gradients = v1.gradients(targets, [x for x in placeholders if is_inexact(x)])
        session.run(v1.global_variables_initializer())
        fetches = [x for x in outputs + gradients if x is not None]
        values = session.run(fetches, dict(zip(placeholders, call.arrays, strict=True)))
    for x, value in zip(fetches, values, strict=True):
        assert x.shape.is_compatible_with(getattr(value, "shape", ()))
    found = iter(mt.constant(value, x.dtype) for x, value in zip(fetches, values, strict=True))
    return [next(found) for _ in outputs], [None if g is None else next(found) for g in gradients]


def with_tape_inside_function(case, call, specs):
    call = call.with_variables(mt)
    traced = mt.function(lambda tensors: case.run_with_gradients(mt, call, tensors), [specs])
    return traced([mt.constant(x) for x in call.arrays])


def with_tape_around_function(case, call, specs):
    call, tensors = call.with_variables(mt), [mt.constant(x) for x in call.arrays]
    traced = mt.function(lambda tensors: case.run(mt, call, tensors), [specs])
    with mt.GradientTape() as tape:
        tape.watch(sources := [x for x in tensors if is_inexact(x)])
        outputs = nest.flatten(traced(tensors))
        targets = [weighted(mt, out) for out in outputs if is_inexact(out)]
    return outputs, tape.gradient(targets, sources)


def assert_same_results(case, actual, expected):
    for x, reference in zip(nest.flatten(actual), nest.flatten(expected), strict=True):
        assert (x is None) == (reference is None)
        if x is not None:
            assert (x.dtype, x.shape) == (reference.dtype, reference.shape)
            if not case.random:
                assert_same(x, reference)


@over(TABLE)
@pytest.mark.slow
def test_graphs_agree_with_eager_mode(case):
    levels = list(DECLARE)[: list(DECLARE).index(case.needs) + 1]
    compared = []

    @settings(max_examples=settings().max_examples // 3)
    @given(case.calls, st.randoms(use_true_random=False))
    def check(call, random):
        try:
            expected = eagerly(case, call)
        except REFUSALS:
            expected = None
        mixed = [random.choice(levels) for _ in call.arrays]
        for known in {("shape",) * len(mixed), (levels[-1],) * len(mixed), tuple(mixed)}:
            pairs = zip(known, call.arrays, strict=True)
            specs = [mt.TensorSpec(DECLARE[level](x.shape), x.dtype) for level, x in pairs]
            for run in in_session, with_tape_inside_function, with_tape_around_function:
                if expected is None:
                    with pytest.raises(REFUSALS):
                        run(case, call, specs)
                else:
                    assert_same_results(case, run(case, call, specs), expected)
                    compared.append(call)

    check()
    assert compared
