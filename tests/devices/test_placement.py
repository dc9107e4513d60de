"""Where results and Variables end up, and what is copied on the way."""

import asyncio
import copy
import gc
import pickle
import threading

import numpy as np
import pytest

import minitensor as mt
from minitensor import viz
from minitensor.core.dispatch import apply
from minitensor.ops.elementwise.base import Unary
from tests.devices import stand_in

v1 = mt.compat.v1


def where(x):
    return x.device.rpartition("device:")[2]


def on_gpu(value, name="GPU:0"):
    with mt.device(name):
        return mt.constant(value)


def picture(view):
    return view._repr_mimebundle_()["text/html"]


def test_the_devices_are_listed(machine):
    assert [x.name for x in mt.config.list_physical_devices("GPU")] == [
        "/physical_device:GPU:0",
        "/physical_device:GPU:1",
    ]
    assert [x.device_type for x in mt.config.list_logical_devices()] == ["CPU", "GPU", "GPU"]


def test_the_block_decides_and_the_default_is_the_cpu(gpu):
    x = mt.constant([1.0, 2.0])
    with mt.device("GPU:0"):
        y = x * x
        made = [mt.zeros([2000]), mt.range(3), mt.convert_to_tensor([1]), mt.tensor([1])]
        with mt.device(None):
            inner = y + 1
    assert y.device == "/job:localhost/replica:0/task:0/device:GPU:0"
    assert [where(t) for t in (x, inner, y + 1, *made)] == ["CPU:0"] * 3 + ["GPU:0"] * 4


def test_a_kept_block_ends_each_time_that_it_is_left(gpu):
    block = mt.device("GPU:0")
    with block:
        with mt.device("CPU:0"):
            with block:
                made = [mt.ones([1])]
            made.append(mt.ones([1]))
        made.append(mt.ones([1]))
    assert [where(x) for x in (*made, mt.ones([1]))] == ["GPU:0", "CPU:0", "GPU:0", "CPU:0"]


def test_an_input_is_copied_once_for_each_op_and_a_shape_not_at_all(machine):
    x = mt.ones([10, 10])
    with mt.device("GPU:0"):
        y = x * x
        assert machine.uploads == [400]
        mt.tile(mt.reshape(y + y, mt.shape(x)), [2, 1])[3:, 1]
    assert (machine.uploads, machine.downloads) == ([400], [])


def test_two_gpus(machine, capsys):
    x = on_gpu([1.0, 2.0])
    mt.debugging.set_log_device_placement(True)
    with mt.device("GPU:1"):
        y = x * x
    assert (where(x), where(y), y.numpy().tolist()) == ("GPU:0", "GPU:1", [1, 4])
    assert capsys.readouterr().out.splitlines() == [
        "Copying 8 bytes from GPU:0 to GPU:1",
        "Executing op Mul in device /job:localhost/replica:0/task:0/device:GPU:1",
        "Copying 8 bytes from GPU:1 to CPU:0",
    ]
    mt.debugging.set_log_device_placement(False)
    with pytest.warns(mt.TeachingWarning, match="no GPU:2.* has 2"):
        assert where(on_gpu(1.0, "GPU:2")) == "CPU:0"


def test_text_stays_on_the_cpu(gpu):
    mt.config.set_soft_device_placement(False)
    with mt.device("GPU:0"):
        words = mt.strings.as_string(mt.range(3)) + "!"
        lengths, kept = mt.strings.length(words), mt.Variable(words)
        assert [where(x) for x in (words, lengths, kept, lengths * 2)] == ["CPU:0"] * 3 + ["GPU:0"]
        assert mt.gather(kept, mt.argmax(lengths)).numpy() == b"0!"


@pytest.mark.parametrize("home, away", [("CPU:0", "GPU:0"), ("GPU:0", "CPU:0")])
def test_a_variable_stays_where_it_was_made(gpu, home, away):
    with mt.device(away):
        start = mt.constant([1.0, 2.0])
    with mt.device(home):
        v = mt.Variable(start)
    with mt.device(away):
        v.assign(v * 2)
        v.assign_add([1.0, 1.0])
        v[mt.constant(0)].assign(7.0)
        assert (where(v), where(v.read_value()), where(v + 0)) == (home, home, away)
    assert v.numpy().tolist() == [7, 5]


def test_a_gradient_runs_where_its_forward_op_ran(machine):
    w = mt.Variable(mt.ones([100]))
    with mt.GradientTape() as tape:
        scaled = w * 3
        with mt.device("GPU:0"):
            hidden = mt.identity(scaled)
            loss = mt.reduce_sum(mt.square(mt.square(hidden)))
    machine.forget()
    of_w, of_hidden = tape.gradient(loss, [w, hidden])
    assert machine.downloads == [400] and 400 not in machine.uploads
    assert (where(of_w), where(of_hidden), float(of_w[0])) == ("CPU:0", "GPU:0", 324)


def test_a_gpu_tensor_can_be_read_in_every_way(gpu, capsys):
    values = np.array([[1.5, 2], [3, 4]], np.float32)
    here, there = mt.constant(values), on_gpu(values)
    for read in str, repr, format, lambda x: str(np.from_dlpack(x)), lambda x: x.array_sync():
        assert read(there) == read(here)
    assert type(there.numpy()) is type(there.data_sync()) is type(np.asarray(there)) is np.ndarray
    assert (float(on_gpu(2.5)), bool(on_gpu(True)), [5, 6][on_gpu(1)]) == (2.5, True, 6)
    assert mt.reduce_sum(here, on_gpu(1)).shape == [2]
    assert picture(viz.tensor(there)) == picture(viz.tensor(here))
    with mt.device("GPU:0"):
        ragged, v = mt.ragged.constant([[1], [2, 3]]) + 1, mt.Variable(values, name="v")
        mt.print(there)
        there.print()
    assert repr(ragged) == "<mt.RaggedTensor [[2], [3, 4]]>"
    assert repr(v) == repr(mt.Variable(values, name="v"))
    printed = capsys.readouterr()
    assert "1.5" in printed.out and "1.5" in printed.err


def test_pictures_of_computations_in_a_gpu_block(gpu):
    def draw():
        x, w = mt.constant([1.0, 2.0]), mt.Variable([3.0, 4.0], name="w")
        f = mt.function(lambda x: mt.reduce_sum(mt.square(x * w) + mt.constant([0.5, 1.5])))
        pictures = [
            viz.backprop(lambda x: mt.reduce_sum(x * w), x),
            viz.graph(f.get_concrete_function(x), feed_dict={"x": x}),
            viz.broadcast(x, w),
            viz.fusion(f, x),
        ]
        return [*map(picture, pictures)]

    with mt.device("GPU:0"):
        drawn = draw()
    assert drawn == draw()


def test_a_pickle_needs_no_gpu_and_a_copy_goes_to_the_present_block(gpu):
    with mt.device("GPU:0"):
        v = mt.Variable([1.0, 2.0])
        saved, beside = pickle.dumps([v, v * 2]), copy.deepcopy(v)
    assert b"cupy" not in saved
    loaded = pickle.loads(saved)
    assert [where(x) for x in (*loaded, beside)] == ["CPU:0", "CPU:0", "GPU:0"]
    assert [x.numpy().tolist() for x in (*loaded, beside)] == [[1, 2], [2, 4], [1, 2]]


def test_random_numbers_are_the_same_on_each_device(gpu):
    def draw():
        mt.random.set_seed(3)
        generator = mt.random.Generator.from_seed(1)
        return [mt.random.uniform([4]), generator.uniform([4]), mt.random.shuffle(mt.range(9))]

    with mt.device("GPU:0"):
        drawn = draw()
    assert {where(x) for x in drawn} == {"GPU:0"}
    assert [x.numpy().tolist() for x in drawn] == [x.numpy().tolist() for x in draw()]


def test_the_log_admits_that_random_numbers_are_drawn_on_the_cpu(gpu, capsys):
    with mt.device("GPU:0"):
        mt.debugging.set_log_device_placement(True)
        mt.random.normal([100])
    executed, copied, *_ = capsys.readouterr().out.splitlines()
    assert "Random" in executed and executed.endswith("CPU:0")
    assert copied == "Copying 400 bytes from CPU:0 to GPU:0"


def test_memory_is_counted_for_each_device(gpu):
    on_gpu(0.0)
    gc.collect()
    before = mt.memory()
    here = mt.ones([10])
    with mt.device("GPU:0"):
        there, v = mt.ones([10, 10]), mt.Variable(here)
        row = there[1]

    def added(device):
        now = mt.memory().by_device[device]
        return [now[key] - before.by_device[device][key] for key in now]

    assert (added("CPU:0"), added("GPU:0")) == ([1, 1, 40], [3, 2, 440])
    assert mt.memory().num_bytes - before.num_bytes == 480
    assert (row.data_id, row.strides) == (there.data_id, (1,))
    mt.dispose([there, row, v])
    assert added("GPU:0") == [0, 0, 0]


def test_running_out_of_gpu_memory(gpu, request):
    stand_in.machine.largest_array = 1000
    is_real = "hardware" in request.node.name
    with mt.device("GPU:0"):
        column = mt.ones([2**18 if is_real else 20, 1], mt.float64)
        for square in mt.add, mt.function(lambda a, b: a * b + a, jit_compile=True):
            with pytest.raises(mt.errors.ResourceExhaustedError):
                square(column, mt.transpose(column))
        assert float(mt.reduce_max(column)) == 1


def test_a_result_that_does_not_fit_once_it_has_its_dtype(machine):
    class Step(Unary):
        def forward(self, x):
            return x > 0

    x = on_gpu(np.ones([300], np.float32))
    machine.largest_array = 1000  # room for the comparisons, but not for as many floats
    with mt.device("GPU:0"), pytest.raises(mt.errors.ResourceExhaustedError, match="Step"):
        apply(Step(), x)


def test_a_copy_that_does_not_fit(machine):
    machine.largest_array, x = 1000, mt.ones([300])
    for use in mt.square, mt.Variable:
        with pytest.raises(mt.errors.ResourceExhaustedError, match="GPU:0"), mt.device("GPU:0"):
            use(x)


def test_data_waits_without_blocking_the_event_loop(machine):
    x, finished = on_gpu([[1, 2]]), threading.Event()

    def wait_for_the_gpu():
        assert finished.wait(60), "the event loop was blocked"

    async def main():
        asyncio.get_running_loop().call_soon(finished.set)  # runs only if `data` lets it
        return await x.data(), await x.array()

    machine.before_download = wait_for_the_gpu
    flat, nested = asyncio.run(main())
    assert (flat.tolist(), nested) == ([1, 2], [[1, 2]])


def test_data_gives_the_elements(gpu):
    assert asyncio.run(on_gpu([[1, 2]]).data()).tolist() == [1, 2]


def test_a_nan_is_caught_on_the_gpu(gpu):
    mt.debugging.enable_check_numerics()
    try:
        with mt.device("GPU:0"), pytest.raises(mt.errors.OpError, match="NaN in 1 of 2"):
            mt.sqrt([-1.0, 1.0])
    finally:
        mt.debugging.disable_check_numerics()


@pytest.mark.parametrize("jit_compile", [False, True])
def test_a_function_follows_its_caller_unless_it_has_a_block(gpu, jit_compile):
    def inside(x):
        with mt.device("GPU:0"):
            return x * x + 1

    def mixed(x):
        with mt.device("CPU:0"):
            doubled = x * 2
        return doubled, inside(doubled)

    def traced(f):
        return mt.function(f, jit_compile=jit_compile)

    x, follows = on_gpu([1.0, 2.0]), traced(lambda x: x * x + 1)
    with mt.device("GPU:0"):
        results = [follows(x), *traced(mixed)(x)]
    results += [follows(x), traced(inside)(x), traced(traced(inside))(x)]
    assert [where(y) for y in results] == ["GPU:0", "CPU:0", "GPU:0", "CPU:0", "GPU:0", "GPU:0"]
    assert [y.numpy().tolist() for y in results] == [[2, 5], [2, 4], [5, 17], *[[2, 5]] * 3]
    assert follows.experimental_get_tracing_count() == 1


@pytest.mark.parametrize("jit_compile", [False, True])
def test_a_function_makes_its_variables_in_its_callers_block(gpu, jit_compile):
    made, table, step = [], on_gpu([10.0, 20.0]), on_gpu(2)

    @mt.function(jit_compile=jit_compile)
    def f(x):
        made[:] = made or [mt.Variable(x * 2)]
        made[0].assign_add(table)
        return made[0] * x + mt.cast(mt.range(0, 4, step), mt.float32)

    with mt.device("GPU:0"):
        first = f(mt.ones([2]))
    second = f(mt.ones([2]))
    assert [where(x) for x in (made[0], first, second)] == ["GPU:0", "GPU:0", "CPU:0"]
    assert [first.numpy().tolist(), second.numpy().tolist()] == [[12, 24], [22, 44]]


@pytest.mark.parametrize("jit_compile", [False, True])
@pytest.mark.parametrize("outer, inner", [("GPU:0", ""), ("", "GPU:0"), ("GPU:0", "CPU:0")])
def test_cond_and_while_loop_with_their_gradients(gpu, jit_compile, outer, inner):
    w = mt.Variable(2.0)

    def turn(i, y, text):
        with mt.device(inner):
            return i + 1, mt.cond(y < 5, lambda: y * w, lambda: y + w), text + "."

    @mt.function(jit_compile=jit_compile)
    def f(x):
        with mt.GradientTape() as tape:
            _, y, text = mt.while_loop(lambda i, *_: i < 4, turn, [0, x, ""])
            y = y * y + 1
        return y, tape.gradient(y, w), text

    with mt.device(outer):
        results = f(mt.constant(1.0))
    assert [x.numpy() for x in results] == [101, 260, b"...."]


def test_a_constant_of_a_graph_is_copied_once(machine):
    f = mt.function(lambda x: mt.reshape(x * mt.constant(np.ones([100], np.float32)), [10, 10]))
    x = on_gpu(2.0)
    machine.forget()
    with mt.device("GPU:0"):
        f(x), f(x)
    assert (machine.uploads, machine.downloads) == ([400], [])


@pytest.mark.parametrize("threads", [0, 2])
def test_a_session_keeps_a_variable_on_the_cpu_and_computes_on_the_gpu(gpu, threads, capsys):
    config = v1.ConfigProto(inter_op_parallelism_threads=threads, log_device_placement=True)
    with v1.Session(graph=mt.Graph(), config=config) as session:
        x = v1.placeholder(mt.float32, [2])
        with v1.device("/cpu:0"):
            w = v1.Variable([1.0, 1.0])
        with v1.device("/gpu:0"):
            b = v1.Variable(0.0)
            loss = v1.reduce_sum(v1.square(w * x + b))
            step = v1.train.MomentumOptimizer(0.01, 0.5).minimize(loss)
        session.run(v1.global_variables_initializer())
        session.run(step, {x: [1, 2]})
        capsys.readouterr()
        with v1.device("CPU:0"):
            result = session.run([loss, w, b], {x: [1, 2]})
    np.testing.assert_allclose(np.hstack(result), [4.0148, 0.98, 0.92, -0.06], 1e-5)
    log = capsys.readouterr().out
    assert "Square in device /job:localhost/replica:0/task:0/device:GPU:0" in log
    assert log.count("Copying 8 bytes from CPU:0 to GPU:0") == 2  # w and x
