"""Work each widget in a real JupyterLab, as a learner would, and see what changes."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests import lab

expect.set_options(timeout=30_000)

SETUP = "import minitensor as mt\nfrom minitensor import viz\nfrom tests.viz.gallery import *"
CELLS = {
    "plain": 'mt.constant(["$a$ <b>x</b>", "$b$"])',
    "tensor": "viz.tensor(counting(2, 3))",
    "indexing": 'viz.indexing(counting(4, 5), "1, 0:2")',
    "reshape": "viz.reshape(counting(2, 6), [3, 4])",
    "broadcast": "viz.broadcast(counting(2, 3), counting(2))",
    "flow": "viz.flow(mt.matmul, counting(2, 3) + 1, counting(3, 4) + 1)",
    "bits": "viz.bits(1.5)",
    "text": 'viz.text("hi")',
    "graph": "viz.graph(regression())",
    "run": 'viz.graph(diamond(), "gap:0", {"x:0": [1, 2, 3, 4]})',
    "fusion": "viz.fusion(two_layers, mt.ones([8, 4]), mt.ones([4, 4]))",
    "pages": "viz.fusion(*training_step())",
    "timeline": "viz.timeline(timed())",
    "backprop": "viz.backprop(lambda x, y: x * y + x, 2.0, 3.0)",
    "memory": "viz.memory(tidy_step)",
    "playground": "viz.playground()",
    "source": "viz.source(mt.multiply)",
}


def serve(folder):
    """A JupyterLab that knows nothing of minitensor, and keeps every cell in the page."""
    settings = folder / ".home/CONFIG/labconfig/default_setting_overrides.json"
    settings.parent.mkdir(parents=True, exist_ok=True)
    overrides = {
        "@jupyterlab/apputils-extension:notification": {"fetchNews": "false"},
        "@jupyterlab/notebook-extension:tracker": {"windowingMode": "none"},
    }
    settings.write_text(json.dumps(overrides), "utf-8")
    environment = lab.private_environment(folder / ".home") | {"PYTHONPATH": str(lab.CHECKOUT)}
    return lab.serve(lab.PLAIN_LAB, folder, environment)


@pytest.fixture(scope="module")
def page(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    lab.write_notebook(folder / "views.ipynb", [SETUP, *CELLS.values()])
    with serve(folder) as address:
        page = lab.open_notebook(browser, address("lab/tree/views.ipynb"))
        lab.execute(page, "notebook:run-all-cells")
        expect(page.locator(".mt-picture")).to_have_count(len(CELLS) - 1)
        yield page


class Output:
    def __init__(self, page, name):
        outputs = page.locator(".jp-Cell-outputArea, .output_wrapper")  # or the classic notebook's
        self.root = outputs.nth(list(CELLS).index(name) + 1)
        self.picture = self.root.locator(".mt-picture")
        self.problem = self.root.locator(".mt-problem")

    def box(self, control):
        return self.root.locator(f".mt-{control} input")

    def choose(self, control, label):
        self.root.locator(f".mt-{control} select").select_option(label=label)

    def slide(self, control, key):
        self.root.locator(f".mt-{control} input").press(key)

    def press(self, label):
        self.root.get_by_role("button", name=label).click()

    def part(self, setting):
        return self.picture.locator(f'[data-set="{setting}"]').first

    def shows(self, words):
        expect(self.picture).to_contain_text(words)

    def lights(self, count):
        expect(self.picture.locator('[data-lit="strong"]')).to_have_count(count)


@pytest.fixture
def view(page, request):
    return Output(page, request.node.name.removeprefix("test_"))


@pytest.mark.slow
def test_plain(view):
    expect(view.root.locator("pre")).to_contain_text("b'$a$ <b>x</b>', b'$b$'")
    assert view.root.locator("img").evaluate("image => image.naturalWidth") > 100


@pytest.mark.slow
def test_tensor(view):
    view.part("cell=1, 2").click()
    expect(view.box("cell")).to_have_value("1, 2")
    view.box("cell").fill("9, 9")
    expect(view.problem).to_contain_text("9 is outside axis 0")
    view.box("cell").fill("-2, 1")
    expect(view.problem).to_be_empty()
    expect(view.picture.locator("g:has(> .pin) > text")).to_have_text("1")


@pytest.mark.slow
def test_indexing(view):
    view.slide("axis_0", "ArrowRight")
    expect(view.box("key")).to_have_value("2, 0:2")
    view.shows("offset 10")
    view.box("key").fill("__import__('os')")
    expect(view.problem).to_contain_text("Cannot read")
    view.box("key").clear()
    view.box("key").press_sequentially("::-1, 3", delay=40)
    view.shows("offset 18, strides (-5,)")
    expect(view.box("key")).to_have_value("::-1, 3")
    expect(view.box("key")).to_be_focused()
    view.picture.locator('[data-key="13"]').first.hover()
    view.lights(3)


@pytest.mark.slow
def test_reshape(view):
    view.choose("valid", "(2, 2, 3)")
    view.shows("mt.reshape(t, [2, 2, 3])")
    view.choose("unknown", "axis 2")
    view.shows("12 elements ÷ (2 \N{MULTIPLICATION SIGN} 2) = 3")
    view.part("cell=1, 1").click()
    view.shows("goes to [1, 0, 1]")
    view.box("shape").fill("5, -1")
    expect(view.problem).to_contain_text("12")


@pytest.mark.slow
def test_broadcast(view):
    view.shows("do not broadcast")
    view.choose("b", "b[:, mt.newaxis]")
    view.choose("operator", "*")
    view.shows("a * b[:, mt.newaxis]")
    view.part("cell=1, 2").hover()
    view.lights(1 + 1 + 3)
    view.part("cell=1, 2").click()
    view.shows("made of a[1, 2] and b[:, mt.newaxis][1, 0]")


@pytest.mark.slow
def test_flow(view):
    view.part("cell=result[1, 2]").hover()
    view.lights(1 + 3 + 3)
    view.part("cell=a[0, 1]").hover()
    view.lights(1 + 4)
    view.part("cell=b[0, 3]").click()
    view.shows("b[0, 3] goes into result[0, 3] and result[1, 3].")


@pytest.mark.slow
def test_bits(view):
    view.picture.locator('[data-key="bit0"]').click()
    expect(view.box("value")).to_have_value("-1.5")
    view.choose("cast_to", "int8")
    view.shows("-128 + 127 = -1")
    view.box("value").fill("one")
    expect(view.problem).to_contain_text("Cannot read 'one'")
    view.box("value").fill("300")
    view.choose("dtype", "int16")
    view.shows("32 + 8 + 4 = 44")


@pytest.mark.slow
def test_text(view):
    view.box("text").fill("<i>猫")
    view.shows("4 characters, 4 code points and 6 bytes")
    view.part("point=3").click()
    view.shows("1110·0111")
    view.slide("point", "ArrowLeft")
    view.shows("0·0111110")


@pytest.mark.slow
def test_graph(view):
    view.part("open=model").click()
    view.part("node=model/mul").click()
    view.shows("guess = w * x + b")
    view.part("open=").click()
    view.shows("+ model/")
    view.box("node").fill("loss/Square")
    view.shows("op: Square")


@pytest.mark.slow
def test_run(view):
    view.shows("[-34 -60]")
    view.press("Start")
    view.shows("Before the run")
    expect(view.picture).not_to_contain_text("[2 4 6 8]")
    view.press("Next")
    view.shows("gives mul:0 = [2 4 6 8]")


@pytest.mark.slow
def test_fusion(view):
    view.part("loop=loop_0").hover()
    expect(view.picture.locator('[data-key^="line"][data-lit="strong"]')).to_have_count(1)
    view.part("loop=loop_1").click()
    view.shows("def loop_1(")
    expect(view.root.locator(".mt-loop select")).to_have_value("loop_1")
    view.part("stage=lower").click()
    view.shows("1 Softmax")
    expect(view.root.locator(".mt-loop")).to_have_count(0)
    view.choose("stage", "fuse")
    view.choose("loop", "loop_0")
    view.shows("def loop_0(")


@pytest.mark.slow
def test_pages(view):
    view.part("stage=trace").click()
    view.shows("Relu")
    view.press("Next")
    expect(view.root.locator(".mt-page output")).to_have_text("2")
    expect(view.picture).not_to_contain_text("SparseSoftmax")
    view.press("Start")
    view.shows("SparseSoftmax")


@pytest.mark.slow
def test_timeline(view):
    view.part("op=2").click()
    view.shows("It ran alone.")
    view.slide("op", "ArrowLeft")
    view.shows("It ran beside left.")


@pytest.mark.slow
def test_backprop(view):
    view.press("Back")
    view.shows("rule: upstream * x")
    view.slide("step", "ArrowLeft")
    view.shows("adds up: 1 + 3 = 4")
    view.press("Start")
    view.shows("No op has run yet")


@pytest.mark.slow
def test_memory(view):
    view.shows("4 tensors alive, in 120 kB")
    view.press("Next")
    view.shows("Python freed 2 tensors")


@pytest.mark.slow
def test_playground(view):
    view.choose("dataset", "two clouds")
    view.box("layers").fill("1000")
    expect(view.problem).to_contain_text("1 to 64 units")
    view.box("layers").fill("4")
    view.shows("Dense(4,")
    view.press("Play")
    view.shows(re.compile(r"After \d{2,} steps, (59|60) of 60"))

    # What is being typed, and the message about it, outlast the steps that follow.
    view.box("layers").fill("4, x")
    expect(view.problem).to_contain_text("Cannot read")
    view.box("layers").blur()
    steps = int(re.search(r"After (\d+)", view.picture.text_content())[1])
    view.shows(re.compile(rf"After ({'|'.join(map(str, range(steps + 15, steps + 200, 5)))}) st"))
    expect(view.box("layers")).to_have_value("4, x")
    expect(view.problem).to_contain_text("Cannot read")

    view.press("Reset")
    view.shows("After 0 steps")
    view.root.page.wait_for_timeout(500)
    view.shows("After 0 steps")
    expect(view.box("layers")).to_have_value("4")


@pytest.mark.slow
def test_source(view):
    view.choose("part", "Mul.backward_y")
    expect(view.picture).not_to_contain_text("upstream * y")
    view.shows("upstream * x")


@pytest.mark.slow
def test_ink_follows_the_theme(page):
    words = Output(page, "tensor").picture.locator("text").first
    expect(words).to_have_css("fill", "rgba(0, 0, 0, 0.87)")
    lab.execute(page, "apputils:change-theme", theme="JupyterLab Dark")
    expect(words).to_have_css("fill", "rgb(255, 255, 255)")


@pytest.mark.slow
def test_a_notebook_of_ones_own_keeps_its_pictures(browser, tmp_path):
    fit = """model = mt.keras.Sequential([mt.keras.layers.Dense(1)])
model.compile("sgd", "mse")
model.fit(mt.ones([64, 2]), mt.ones([64, 1]), epochs=2)"""
    note = 'class Note:\n    """Mine."""\n\nviz.source(Note)'
    lab.write_notebook(tmp_path / "own.ipynb", [SETUP, CELLS["bits"], CELLS["source"], note, fit])
    with serve(tmp_path) as address:
        page = lab.open_notebook(browser, address("lab/tree/own.ipynb"))
        lab.execute(page, "notebook:run-all-cells")
        expect(page.locator(".mt-picture")).to_have_count(2)
        lab.save(page)
        assert "jupyter.widget" not in (tmp_path / "own.ipynb").read_text("utf-8")

        page.reload()  # the kernel still runs, so the pictures come back to life
        page.locator('[data-key="bit0"]').click()
        expect(page.locator(".mt-value input")).to_have_value("-1.5")
        page.evaluate(f"{lab.NOTEBOOK}.sessionContext.restartKernel()")
        expect(page.locator(".mt-picture")).to_have_count(0)
        expect(page.locator("mt-live img")).to_be_visible()
        page.close()
    with serve(tmp_path) as address:
        page = lab.open_notebook(browser, address("lab/tree/own.ipynb"))
        outputs = page.locator(".jp-Cell-outputArea")
        expect(outputs.nth(1).locator("img")).to_be_visible()
        expect(outputs.nth(2)).to_contain_text("def multiply")
        expect(outputs.nth(3)).to_contain_text('"""Mine."""')
        expect(outputs.nth(4)).to_contain_text("Epoch 2/2")
        expect(page.get_by_text("widget")).to_have_count(0)
