"""A learner's first two days, in a browser, on an install of their own."""

import os
import shutil
import subprocess

import nbformat
import pytest
from playwright.sync_api import expect

from tests import lab
from tests.lab import go_to

expect.set_options(timeout=60_000)
TOUR = "00_tour/tour.ipynb"
CORRECTION = "A corrected sentence."


@pytest.fixture
def programs(tmp_path):
    uv = os.environ.get("UV") or shutil.which("uv") or pytest.skip("needs uv")
    subprocess.run([uv, "venv", "-q", tmp_path / "env"], check=True)
    install = [uv, "pip", "install", "-q", "-p", tmp_path / "env", "--link-mode=copy"]
    subprocess.run([*install, f"{lab.CHECKOUT}[lessons]"], check=True)
    return tmp_path / "env" / ("Scripts" if os.name == "nt" else "bin")


def answer(page, body):
    cell = go_to(page, "negative_of.check")
    cell.locator(".cm-content").click()
    page.keyboard.press("ControlOrMeta+a")
    check = "exercises.negative_of.check(negative_of)"
    page.keyboard.insert_text(f"def negative_of(images):\n    {body}\n\n\n{check}")
    page.keyboard.press("ControlOrMeta+Enter")
    return cell.locator(".jp-OutputArea")


def first_day(page):
    assert page.evaluate(f"{lab.NOTEBOOK}.context.path") == TOUR
    page.wait_for_timeout(2000)
    expect(page.get_by_text("Jupyter news")).to_have_count(0)
    assert not page.evaluate(f"{lab.NOTEBOOK}.model.dirty")
    expect(page.locator(".jp-OutputArea-child")).to_have_count(0)

    page.locator(".jp-MarkdownCell h1").first.click()
    for _ in range(page.evaluate(f"{lab.NOTEBOOK}.content.widgets.length") - 1):
        page.keyboard.press("Shift+Enter")
        page.wait_for_timeout(250)
    expect(go_to(page, "square_root.check")).to_contain_text("not started")
    for call in "viz.tensor(", "viz.backprop(":
        expect(go_to(page, call).locator(".mt-picture svg")).to_be_visible()

    expect(answer(page, "return 255 - images")).to_contain_text("not yet")
    lab.execute(page, "docmanager:open", path="index.ipynb")
    lab.wait_until_idle(page)
    progress = go_to(page, "overview()")
    lab.execute(page, "notebook:run-cell")
    expect(progress).to_contain_text("You have solved 0 of")
    lab.save(page)
    progress.get_by_role("link", name="A tour").click()
    page.wait_for_function(f"{lab.NOTEBOOK}.context.path == '{TOUR}'")
    expect(answer(page, "return 16 - images")).to_contain_text("correct")
    expect(page.locator(".mt-picture", has_text="You have solved 1 of")).to_be_attached()
    lab.save(page)
    page.wait_for_timeout(2000)  # JupyterLab saves its tabs a moment after they change


def correct_the_tour(programs):
    """As an upgrade of the package would."""
    (path,) = programs.parent.glob(f"**/minitensor/course/lessons/{TOUR}")
    notebook = nbformat.read(path, as_version=4)
    notebook.cells[0].source += f"\n\n{CORRECTION}"
    nbformat.write(notebook, path)


def second_day(page):
    assert page.evaluate(f"{lab.NOTEBOOK}.context.path") == TOUR
    expect(page.get_by_text(CORRECTION).last).to_be_attached()
    for call in "viz.tensor(", "viz.backprop(":
        picture = go_to(page, call).locator(".jp-OutputArea img")
        expect(picture).to_be_visible()
        assert picture.evaluate("image => image.naturalWidth") > 100
    expect(go_to(page, "viz.source(")).to_contain_text("def forward")
    expect(go_to(page, "negative_of.check")).to_contain_text("return 16 - images")
    expect(page.get_by_text("model not found")).to_have_count(0)
    assert not page.evaluate(f"{lab.NOTEBOOK}.model.dirty")

    page.locator(".lm-TabBar-tab", has_text="index.ipynb").click()
    progress = go_to(page, "overview()")
    expect(progress).to_contain_text("Run this cell to see")
    expect(progress).not_to_contain_text("You have solved 0")
    lab.wait_until_idle(page)
    lab.execute(page, "notebook:run-cell")
    expect(progress).to_contain_text("You have solved 1 of")


@pytest.mark.slow
def test_two_days(browser, programs, tmp_path):
    environment = lab.private_environment(tmp_path)
    environment["PATH"] = os.defpath  # as after `uv run`, the install is not on the PATH
    learn, course = [programs / "minitensor", "learn"], tmp_path / "minitensor-lessons"
    with lab.serve(learn, tmp_path, environment) as address:
        page = lab.open_notebook(browser, address(), 1024, 768)
        first_day(page)
        page.close()

    correct_the_tour(programs)
    place = {"cwd": course, "env": environment, "text": True}
    said = subprocess.check_output([*learn, "--no-launch"], **place)
    assert "There are updates for 1 file." in said
    (update,) = [line for line in said.split("\n") if line.endswith("--update")]
    assert "Updated 1 file." in subprocess.check_output(
        f"{update} --no-launch", shell=True, **place
    )

    with lab.serve(learn, course, environment) as address:
        second_day(lab.open_notebook(browser, address(), 1024, 768))
    assert not (course / "minitensor-lessons").exists()
