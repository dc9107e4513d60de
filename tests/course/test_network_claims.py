"""Chapter 11's prose agrees with the numbers that its trainings printed.

Those numbers depend on the processor, so nbval cannot compare them. These tests read the saved
outputs. The first four lessons, whose claims have room for that, are also run here and now.
"""

import functools
import re

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient

from minitensor.course import folder

PERCENT, DECIMAL = r"([\d.]+)%", r"\d+\.\d\d\b"


@functools.cache
def cells_of(lesson, is_live):
    (path,) = (folder.shipped_lessons() / "11_networks").glob(f"{lesson}_*.ipynb")
    notebook = nbformat.read(path, as_version=4)
    if is_live:
        NotebookClient(notebook, resources={"metadata": {"path": path.parent}}).execute()
    return {cell.id: cell for cell in notebook.cells}


def saved(lesson, cell_id, pattern, is_live=False):
    text = "".join(x.get("text", "") for x in cells_of(lesson, is_live)[cell_id].outputs)
    return np.array(re.findall(pattern, text), float)


@pytest.fixture(params=["saved", "live"])
def printed(request):
    return functools.partial(saved, is_live=request.param == "live")


@pytest.mark.slow
def test_only_a_relu_makes_the_second_layer_pay(printed):
    one, two, with_relu = printed(1, "cell-23", PERCENT)
    assert abs(one - two) < 1.5 and max(one, two) < 92.5 < with_relu
    assert 0.25 < (with_relu - two) / (100 - two) < 0.45


@pytest.mark.slow
def test_few_images_are_learned_by_heart(printed):
    training, validation = printed(2, "cell-21", PERCENT)
    assert training > 97 and 83 < validation < 90
    training, validation = printed(2, "cell-23", PERCENT)
    assert training > 97 and validation < 15
    few, many = printed(2, "cell-25", PERCENT)
    assert few < 90 < many


@pytest.mark.slow
def test_only_the_whole_checkpoint_resumes_a_training(printed):
    from_file, from_weights = printed(2, "cell-33", r"up to ([\d.]+)")
    assert from_file == 0 < from_weights


@pytest.mark.slow
def test_a_cnn_minds_a_move_less(printed):
    dense, dense_moved = printed(3, "cell-2", PERCENT)
    cnn, cnn_moved = printed(3, "cell-20", PERCENT)
    assert 90 < dense < cnn and cnn > 96
    assert dense_moved < 70 < cnn_moved


@pytest.mark.slow
def test_attention_needs_positions_and_cheats_without_a_mask(printed):
    _, bigrams = printed(4, "cell-5", DECIMAL)
    ours, orderless, unmasked = printed(4, "cell-21", DECIMAL)
    assert unmasked < 1 < ours < 2
    assert (ours + bigrams) / 2 < orderless < bigrams


@pytest.mark.slow
def test_optimizers_with_a_memory_win_the_race():
    plain, *others = saved(7, "race", r"at best ([\d.]+),")
    assert max(others) < plain


@pytest.mark.slow
def test_each_cure_helps_the_deep_network():
    cells = ["trial", "he-trial", "norm-trial", "residual-trial"]
    runs = np.concatenate([saved(8, cell, PERCENT) for cell in cells]).reshape(5, 3, 3)
    shallow, sick, he, normalized, residual = runs.mean(axis=2)  # each has one mean for each rate
    assert sick.max() < 20 and 35 < he.max() < 70 and 35 < normalized.max() < 70
    assert shallow.max() > 90 and (residual >= shallow).all() and residual.argmax() == 2


@pytest.mark.slow
def test_the_second_block_builds_on_the_first():
    both, swapped, first, second, _ = saved(9, "ablation", DECIMAL)
    one_head = saved(4, "cell-21", DECIMAL)[0]
    assert one_head == pytest.approx(1.9, abs=0.05)
    assert both < one_head < first < 2.6 and min(swapped, second) > 3
