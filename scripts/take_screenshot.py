"""Take the README's picture: two lessons side by side, in a real JupyterLab.

uv run python scripts/take_screenshot.py
"""

import sys
import tempfile
from pathlib import Path

import nbformat
from playwright.sync_api import sync_playwright

sys.path.append(str(Path(__file__).parents[1]))
from minitensor.course import folder
from tests import lab

PICTURE = lab.CHECKOUT / "docs/pictures/course.png"
LEFT, RIGHT = "05_operations/3_matmul_and_einsum.ipynb", "03_shapes/1_reshape.ipynb"
MISTAKE = "return mt.concat([left, right], axis=0)"


def show(page, words):
    """Run the notebook in front, and scroll to the first code cell that has these words."""
    lab.wait_until_idle(page)
    lab.execute(page, "notebook:run-all-cells")
    lab.go_to(page, words)
    page.wait_for_timeout(2000)


def main(home):
    """The exercise is answered wrongly, so that the checker has something to say."""
    folder.copy_missing(course := home / "course")
    lesson = nbformat.read(course / RIGHT, as_version=4)
    (cell,) = [x for x in lesson.cells if "interleave.check" in x.source]
    cell.source = cell.source.replace("...", MISTAKE)
    nbformat.write(lesson, course / RIGHT)
    learn = (sys.executable, "-m", "minitensor", "learn")
    with lab.serve(learn, course, lab.private_environment(home)) as url, sync_playwright() as tool:
        browser = tool.chromium.launch(executable_path=lab.CHROMIUM)
        page = lab.open_notebook(browser, url(f"lab/tree/{LEFT}"), 1400, 690)
        lab.execute(page, "application:toggle-left-area")
        lab.execute(page, "docmanager:open", path=RIGHT, options={"mode": "split-right"})
        show(page, "interleave.check")
        lab.execute(page, "docmanager:open", path=LEFT)
        show(page, "viz.flow(lambda orders")
        page.screenshot(path=PICTURE, clip=page.locator("#jp-main-dock-panel").bounding_box())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
