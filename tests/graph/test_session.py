import collections
import sys
import threading

import numpy as np
import pytest

import minitensor as mt
from minitensor.core.dispatch import apply
from minitensor.ops.elementwise.base import Unary


def test_nested_fetches_and_feeds_by_name(v1):
    Pair = collections.namedtuple("Pair", "first second")
    x = v1.placeholder(v1.float32, [None], name="x")
    text = v1.placeholder(v1.string)
    total = v1.reduce_sum(x, name="total")
    fetches = {"a": Pair(total, "total:0"), "b": [v1.no_op(), (text + "!",)]}
    result = v1.Session().run(fetches, {"x:0": [1, 2], text: "é"})
    assert result == {"a": Pair(3, 3), "b": [None, ("é!".encode(),)]}
    assert type(result["a"].first) is np.float32


def test_any_tensor_can_be_fed_and_then_its_inputs_are_not_needed(v1):
    hidden = v1.placeholder(v1.int32) * 2
    offset = v1.placeholder_with_default(10, [])
    with v1.Session():
        assert (hidden + offset).eval({hidden: 1}) == 11
        assert (hidden + offset).eval(feed_dict={hidden: 1, offset: 20}) == 21


def test_each_needed_node_runs_once_and_no_other(v1):
    needed, unneeded = v1.Variable(0), v1.Variable(0)
    step, noise = needed.assign_add(1), v1.random_normal([])
    unneeded.assign_add(1)
    with v1.Session() as session:
        v1.global_variables_initializer().run()
        assert session.run([step + step, step, noise - noise]) == [2, 1, 0]
        assert session.run([needed, unneeded]) == [1, 0]
        assert noise.eval() != noise.eval()


def test_each_session_has_its_own_variables_and_random_streams(v1):
    v1.set_random_seed(1)
    v, frozen, noise = v1.Variable(1.0), v1.Variable(0, trainable=False), v1.random_uniform([])
    first, second = v1.Session(), v1.Session()
    for session in first, second:
        session.run(v.initializer)
    first.run(v1.assign(v, 5.0))
    assert (first.run(v), second.run(v)) == (5, 1)
    assert first.run(noise) == second.run(noise)
    assert (v1.trainable_variables(), v1.global_variables()) == ([v], [v, frozen])


def test_control_dependencies(v1):
    counter = v1.Variable(0)
    with v1.control_dependencies([counter.assign_add(1)]):
        after = v1.identity(counter)
    with v1.Session() as session:
        session.run(counter.initializer)
        assert [session.run(after) for _ in range(2)] == [1, 2]


def test_results_and_feeds_are_copies():
    v1, source = mt.compat.v1, np.ones(2, np.float32)
    v, x = v1.Variable([0.0, 0.0]), v1.placeholder(mt.float32)
    session = v1.Session()
    session.run(v.assign(x), {x: source})[0] = source[1] = 9
    assert session.run(v).tolist() == [1, 1]


def test_interactive_session():
    session = mt.compat.v1.InteractiveSession()
    assert mt.compat.v1.constant(3).eval() == 3
    session.close()
    with pytest.raises(ValueError, match="no default Session"):
        mt.compat.v1.constant(3).eval()


def test_version_1_meanings(v1):
    ones, logits = v1.ones([2, 2]), v1.constant([[1.0, 2.0]])
    labels = v1.constant([[0.0, 1.0]])
    loss = v1.nn.softmax_cross_entropy_with_logits(labels=labels, logits=logits)
    assert v1.gradients(loss, labels) == [None]
    with v1.Session():
        assert v1.where([True, False], ones, -ones).eval().tolist() == [[1, 1], [-1, -1]]
        assert set(v1.nn.dropout(v1.ones([500]), 0.25).eval()) == {0, 4}


def regression(v1):
    with v1.Graph().as_default(), v1.Session() as session:
        w, b = v1.Variable([0.3]), v1.Variable([-0.3])
        x, y = v1.placeholder(v1.float32), v1.placeholder(v1.float32)
        loss = v1.reduce_sum(v1.square(w * x + b - y))
        step = v1.train.GradientDescentOptimizer(0.01).minimize(loss)
        session.run(v1.global_variables_initializer())
        for _ in range(1000):
            session.run(step, {x: [1, 2, 3, 4], y: [0, -1, -2, -3]})
        return session.run([w, b])


def test_linear_regression_ends_where_tensorflows_does(tf):
    np.testing.assert_allclose(regression(mt.compat.v1), regression(tf.compat.v1), rtol=1e-6)


@pytest.mark.parametrize("threads", [1, 4])
def test_every_gradient_is_computed_before_any_update(v1, threads):
    a, b, count = v1.Variable(2.0), v1.Variable(3.0), v1.Variable(0, trainable=False)
    step = v1.train.GradientDescentOptimizer(1.0).minimize(a * b, global_step=count)
    with v1.Session(config=v1.ConfigProto(inter_op_parallelism_threads=threads)) as session:
        session.run(v1.global_variables_initializer())
        session.run(step)
        assert session.run([a, b, count]) == [-1, 1, 1]


def test_symbolic_gradients(v1):
    x, unused = v1.placeholder(v1.float32), v1.constant([1.0])
    square = x * x
    first, missing = v1.gradients(square * x, [x, unused])
    fetches = [
        first,
        *v1.gradients(first, x),
        *v1.gradients(square * x, x, stop_gradients=square),
        *v1.gradients(square, x, grad_ys=10.0),
    ]
    assert missing is None
    assert v1.Session().run(fetches, {x: 2}) == [12, 12, 4, 40]


class Meet(Unary):
    """Finishes only if another is running at the same time."""

    barrier = threading.Barrier(2, timeout=30)

    def forward(self, x):
        self.barrier.wait()
        return x


def test_ready_nodes_run_side_by_side_and_are_on_the_timeline():
    v1 = mt.compat.v1
    x = v1.constant(1.0)
    total = apply(Meet(), x) + apply(Meet(), x)
    metadata = v1.RunMetadata()
    with v1.Session(config=v1.ConfigProto(inter_op_parallelism_threads=2)) as session:
        assert session.run(total, run_metadata=metadata) == 2
    first, second, last = metadata.timeline
    assert {first.thread, second.thread} == {0, 1}
    assert max(first.start, second.start) <= min(first.end, second.end)
    assert (last.name, last.type) == ("add", "AddV2")
    assert last.start >= max(first.end, second.end)


def test_threads_do_not_change_results():
    v1 = mt.compat.v1
    v1.set_random_seed(0)
    v = v1.Variable(1.0)
    steps = [v.assign(v * 0.5 + v1.random_normal([]) * i) for i in range(30)]
    results = []
    for threads in 1, 4, 4:
        with v1.Session(config=v1.ConfigProto(inter_op_parallelism_threads=threads)) as session:
            session.run(v.initializer)
            results.append([session.run(steps) for _ in range(3)])
    assert results[0] == results[1] == results[2]


def calls_for_chain(length):
    """Count Python's function calls, which unlike seconds are the same on every machine."""
    count = 0

    def counter(frame, event, argument):
        nonlocal count
        count += 1

    sys.setprofile(counter)
    try:
        run_chain(length)
    finally:
        sys.setprofile(None)
    return count


def run_chain(length):
    v1 = mt.compat.v1
    with v1.Session(graph=mt.Graph()) as session:
        y = x = v1.placeholder(mt.float32, [])
        for _ in range(length):
            y = y + x
        return session.run([y, *v1.gradients(y, x)], {x: 1})


def test_a_long_graph_takes_linear_work_and_no_recursion():
    assert calls_for_chain(4000) < 4.1 * calls_for_chain(1000)
    assert run_chain(100_000) == [100_001, 100_001]
