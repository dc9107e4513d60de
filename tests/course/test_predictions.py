"""The answer to a prediction is out of sight until the learner asks for it."""

import itertools
import re

import nbformat
import pytest

from minitensor.course import folder

ROOT = folder.shipped_lessons()
LESSONS = [x for x in folder.lesson_files() if x.suffix == ".ipynb" and x.parent.name]
FOLD = re.compile(r"<details><summary>Check your prediction</summary>\n\n.+?\n\n</details>", re.S)


@pytest.mark.parametrize("file", LESSONS, ids=str)
def test_the_text_after_a_prediction_opens_with_its_folded_answer(file):
    cells = nbformat.read(ROOT / file, as_version=4).cells
    texts = [(i, cell) for i, cell in enumerate(cells) if cell.cell_type == "markdown"]
    unfolded = [
        question.id
        for (i, question), (j, answer) in itertools.pairwise(texts)
        if "**Predict" in question.source and not (j > i + 1 and FOLD.match(answer.source))
    ]
    assert unfolded == []
