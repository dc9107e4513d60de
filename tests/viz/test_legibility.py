"""Let a browser set the type, and check that no label is clipped or lies on another."""

import pytest

from tests.viz.gallery import GALLERY

MEASURE = """() => {
    const frame = document.querySelector("svg").getBoundingClientRect();
    const labels = [...document.querySelectorAll("text")];
    const boxes = labels.map((label) => label.getBoundingClientRect());
    // A line's box is taller than its letters, so only its middle counts.
    const level = (a, b) => Math.abs(a.top + a.bottom - b.top - b.bottom) < 20;
    const touch = (a, b) => a.left < b.right - 1 && b.left < a.right - 1 && level(a, b);
    const cut = (a) => a.left < frame.left || a.right > frame.right || a.bottom > frame.bottom;
    return labels.flatMap(({ textContent: words }, i) => [
        ...(cut(boxes[i]) ? [`clipped: ${words}`] : []),
        ...labels
            .filter((_, j) => j < i && touch(boxes[i], boxes[j]))
            .map((under) => `${words} on ${under.textContent}`),
    ]);
}"""


@pytest.fixture(scope="module")
def page(browser):
    return browser.new_page()


@pytest.mark.parametrize("name", GALLERY)
def test_labels_are_whole_and_apart(page, name):
    page.set_content(GALLERY[name]().to_svg())
    assert page.evaluate(MEASURE) == []


def test_the_measure_sees_faults(page):
    page.set_content('<svg width="30"><text y="20">a long label</text><text y="22">b</text></svg>')
    assert page.evaluate(MEASURE) == ["clipped: a long label", "b on a long label"]


def test_a_saved_page_answers_to_the_pointer(page, tmp_path):
    GALLERY["flow convolution"]().save(tmp_path / "flow.html")
    page.goto((tmp_path / "flow.html").as_uri())
    page.locator('[data-set="cell=result[0]"]').hover()
    assert page.locator('[data-lit="strong"]').count() == 1 + 3 + 3
    assert page.locator("text", has_text="signal[2] goes into").is_visible()
