"""The views of graphs, gradients and memory must agree with what they show."""

import gc
import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import minitensor as mt
import minitensor.compat.v1 as v1
from minitensor import viz
from minitensor.viz.drawing import layout
from minitensor.viz.recording.allocations import Watcher
from minitensor.viz.recording.arguments import Leaf
from minitensor.viz.recording.backpropagation import Replay
from tests.viz.gallery import diamond, neuron, regression, tidy_step
from tests.viz.test_views import words

FEEDS = {"x:0": [1, 2], "y:0": [3, 5]}


@given(st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7)), max_size=16), st.randoms())
def test_nodes_never_overlap_and_edges_miss_them(pairs, random):
    sizes = {str(i): (random.randint(40, 120), random.randint(20, 70)) for i in range(8)}
    placed = layout.arrange(sizes, [layout.Link(str(a), str(b)) for a, b in pairs if a != b], 300)
    assert placed.width <= 300.01
    boxes = [(x, y, x + sizes[n][0], y + sizes[n][1]) for n, (x, y) in placed.corners.items()]
    for a, b in itertools.combinations(boxes, 2):
        assert a[2] < b[0] or b[2] < a[0] or a[3] < b[1] or b[3] < a[1]
    for (x0, y0), (x1, y1) in [p for route in placed.routes for p in itertools.pairwise(route)]:
        x, y = (x0 + x1) / 2, (y0 + y1) / 2
        assert not any(left < x < right and top < y < low for left, top, right, low in boxes)


def test_a_tensor_shows_only_what_it_needs():
    graph = diamond()
    assert "unused" in words(viz.graph(graph))
    assert "unused" not in words(viz.graph(graph.get_tensor_by_name("gap:0")))


def test_feeding_a_tensor_fades_what_made_it():
    shown = words(viz.graph(diamond(), "gap:0", {"mul:0": [1, 2]}))
    assert "Faded: 3 nodes" in shown
    assert "gives gap:0 = [-3]" in shown


def test_a_run_starts_from_the_sessions_variables_and_leaves_them():
    graph = regression()
    with graph.as_default(), v1.Session() as session:
        w = v1.global_variables()[0]
        session.run(v1.global_variables_initializer())
        session.run(w.assign(7.0))
        count = len(graph.get_operations())
        assert "[7 14]" in words(viz.graph(graph, "train", FEEDS).set(open="model"))
        assert (session.run(w), len(graph.get_operations())) == (7, count)
    assert "[0.5 1]" in words(viz.graph(graph, "train", FEEDS).set(open="model"))


def test_running_a_trace_leaves_its_variables():
    total = mt.Variable(1.0)
    add = mt.function(lambda x: total.assign_add(x) * 2).get_concrete_function(mt.scalar(0))
    assert "gives Identity:0 = 8" in words(viz.graph(add, feed_dict={"x": 3}))
    assert float(total) == 1


def test_what_cannot_be_drawn_says_what_can():
    w = mt.Variable(1.0)
    with mt.GradientTape() as tape:
        y = w * w
    tape.gradient(y, w)
    for x, advice in [(y, "GradientTape"), (tape, "persistent"), (mt.function(abs), "concrete")]:
        with pytest.raises((TypeError, ValueError), match=advice):
            viz.graph(x)


@mt.custom_gradient
def doubled_gradient(x):
    return x * 1, lambda upstream: upstream * 2


def assigning(w, x, b):
    first = w * x
    w.assign_add(1.0)
    return first * w + b


@pytest.mark.parametrize(
    "function",
    [
        neuron,
        assigning,
        mt.function(neuron),
        lambda w, x, b: [w, x * x],
        lambda w, x, b: mt.split(x * w, 2)[1] * doubled_gradient(b),
        lambda w, x, b: mt.abs(mt.exp(mt.complex(x * w, x + b)) * 1j + 1),
        lambda w, x, b: mt.stop_gradient(w) * mt.nn.softmax(x * b),
    ],
)
def test_backprop_adds_up_to_the_tapes_gradients(function):
    w, x, b = args = [mt.Variable(0.5), mt.constant([1.0, 2.0]), mt.Variable(-1.0)]
    replay = Replay(lambda: function(*args), list(map(Leaf, "wxb", args)))
    w.assign(0.5)
    with mt.GradientTape() as tape:
        tape.watch(x)
        y = function(w, x, b)
    for source, expected in zip(args, tape.gradient(y, args, None, "zero"), strict=True):
        found = replay.gradient(source)
        np.testing.assert_allclose(0 if found is None else found, expected, rtol=1e-5)


def test_a_rule_is_written_in_the_learners_names():
    view = viz.backprop(lambda y, x: y * x, 2.0, 3.0).set(step=3)
    assert (
        view.description == "Backward: Mul to y. upstream = 1; x = 3; rule: upstream * x; gives 3"
    )


@pytest.mark.parametrize(
    ("function", "node", "cause"),
    [
        (lambda x: mt.round(x * 2) + 1, "Round", "goes through Round"),
        (lambda x: mt.stop_gradient(x) + 1, "StopGradient", "lets no gradient"),
        (lambda x: np.square((x * 2).numpy()), "Mul", "NumPy"),
        (lambda x: mt.constant(1.0) + 1, "x", "No recorded op"),
    ],
)
def test_backprop_shows_where_the_path_breaks(function, node, cause):
    view = viz.backprop(function, 1.5)
    assert f"{node} the path breaks here" in words(view)
    assert cause in view.description


def test_memory_agrees_with_the_librarys_count():
    kept = []

    def leak():
        w = mt.Variable(mt.zeros([50]))
        for _ in range(3):
            w.assign(w + 1)
            kept.append(tidy_step())
        kept.append(w)

    gc.collect()
    before = mt.memory()
    end = Watcher(leak).moments[-1]
    assert end.tensors == mt.memory().num_tensors - before.num_tensors == 4
    assert end.size == mt.memory().num_bytes - before.num_bytes == 3 * 40_000 + 200


def test_memory_says_who_freed_a_tensor():
    held = []
    lives = Watcher(lambda: mt.tidy(lambda: held.append(mt.constant(1) + 1))).lives
    assert [life.cause for life in lives] == ["Python", "Python", "tidy"]


def test_memory_passes_arguments_on_as_they_are():
    given, calls = (2, [0, 1], np.ones(2), "sum", mt.ones([2])), []
    viz.memory(lambda *args, flag: calls.append([*args, flag]), *given, flag=True)
    assert [list(map(id, call)) for call in calls] == [list(map(id, [*given, True]))]
