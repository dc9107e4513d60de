import copy
import pickle
import subprocess
import sys

import numpy as np
import pytest

import minitensor as mt


@pytest.mark.parametrize(
    "make",
    [mt.constant, mt.convert_to_tensor, mt.Variable, mt.identity, lambda x: mt.reshape(x, [2])],
)
def test_changing_the_source_array_changes_no_tensor(make):
    source = np.array([1.0, 2.0])
    tensor = make(source)
    source[0] = 9
    assert tensor.numpy().tolist() == [1, 2]


@pytest.mark.parametrize("export", [lambda t: t.numpy(), np.asarray, np.array, np.ravel])
@pytest.mark.parametrize("make", [mt.constant, mt.Variable])
def test_changing_an_exported_array_changes_no_tensor(make, export):
    tensor = make([1.0, 2.0])
    export(tensor)[0] = 9
    assert tensor.numpy().tolist() == [1, 2]


def test_numpy_cannot_borrow_the_storage():
    with pytest.raises(ValueError, match="immutable"):
        np.asarray(mt.ones([2]), copy=False)


def test_rearranging_shares_storage():
    x = mt.reshape(mt.range(6), [2, 3])
    for view in x[1], x[:, ::-1], mt.transpose(x), mt.reshape(x, [-1]):
        assert np.shares_memory(view._host_array, x._host_array)


def test_numpy_and_matplotlib_take_tensors():
    from matplotlib.figure import Figure

    x = mt.range(4.0)
    assert np.mean(x) == 1.5
    assert np.concatenate([x, x]).shape == (8,)
    assert np.array([x[1], x[2]]).tolist() == [1, 2]
    axes = Figure().subplots()
    (line,) = axes.plot(x, mt.Variable(x * x))
    assert line.get_xydata().tolist() == [[0, 0], [1, 1], [2, 4], [3, 9]]
    assert axes.imshow(mt.ones([2, 3])).get_array().shape == (2, 3)
    assert axes.scatter(x, x, c=x).get_offsets().shape == (4, 2)
    assert [bar.get_height() for bar in axes.bar(x, x)] == [0, 1, 2, 3]
    assert axes.hist(x, bins=2)[0].tolist() == [2, 2]


def test_arrays_as_other_programs_save_them():
    assert mt.constant(np.array([1 + 2j]), mt.float32).numpy().tolist() == [1]
    assert mt.constant(np.array([1, 2], ">i4")).numpy().tolist() == [1, 2]
    assert mt.constant(np.asfortranarray([[1, 2], [3, 4]]))[0].numpy().tolist() == [1, 2]
    assert mt.constant(np.array(["é"], np.dtypes.StringDType())).numpy() == ["é".encode()]


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_copies(clone):
    variable = mt.Variable([1.0, 2.0], name="v")
    assert repr(clone(variable[0]) + 1) == repr(mt.constant(2.0))
    twin = clone(variable)
    twin.assign_add([1.0, 1.0])
    assert (twin.name, twin.numpy().tolist(), variable.numpy().tolist()) == ("v:0", [2, 3], [1, 2])


def test_import_is_light_and_small_tensors_never_load_numba():
    program = (
        "import sys, minitensor as mt;"
        "mt.nn.softmax(mt.ones([64, 10]));"
        "heavy = ('numba', 'llvmlite', 'IPython', 'ipy', 'jupyter', 'matplotlib', 'pandas');"
        "print([name for name in sys.modules if name.startswith(heavy)])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"
