"""The offline form of the site, as a learner meets it."""

import json
import re
import subprocess
import sys
import zipfile
from urllib.parse import urljoin

import pytest
from playwright.sync_api import expect

from minitensor.course import folder, progress
from tests import lab
from tests.course.test_two_days import answer
from tests.lab import go_to
from tests.site import serving

pytestmark = pytest.mark.slow

ROOT = folder.shipped_lessons()
TOUR = "lessons/00_tour/tour.html"
PHONE = {"width": 375, "height": 700}
STICKING_OUT = """() => {
    const scrolls = (x) => x.tagName != "ARTICLE"
        && (getComputedStyle(x).overflowX == "auto" || scrolls(x.parentElement));
    return [...document.querySelectorAll("article :is(p, pre, table, img, code, svg)")]
        .filter((x) => x.getBoundingClientRect().right > innerWidth && !scrolls(x))
        .map((x) => x.outerHTML.slice(0, 200));
}"""
FIT = """
from minitensor import keras
network = keras.Sequential([keras.layers.Dense(10)])
network.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
batches = mt.data.Dataset.from_tensor_slices((x_train, y_train)).batch(32).prefetch(2)
losses = network.fit(batches, epochs=3).history["loss"]
print("learned:", losses[-1] < losses[0])
"""


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    site = tmp_path_factory.mktemp("pages") / "a-fork"
    subprocess.run(
        [sys.executable, "-m", "website", "--offline", site], cwd=lab.CHECKOUT, check=True
    )
    with serving.serve(site) as address:
        yield address


def test_the_book_folds_answers_and_draws_formulas(browser, address):
    page = browser.new_page()
    page.goto(address)
    page.get_by_role("link", name="Read the tour").click()
    expect(page.locator("mjx-container svg").first).to_be_visible()
    for words, fold in [
        ("mt.Tensor(-6.0", page.locator("#a-gradient-says-which-way-is-up summary").first),
        ("It is a 6.", page.get_by_text("Check your prediction").first),
        ("return 16 - images", page.locator("summary", has_text="Solution").first),
    ]:
        expect(page.get_by_text(words)).to_be_hidden()
        fold.click()
        expect(page.get_by_text(words)).to_be_visible()
    assert "not started" not in page.content()


def test_search_finds_lessons_and_the_api(browser, address):
    page = browser.new_page()
    page.goto(f"{address}search.html?q=einsum")
    for place in "3_matmul_and_einsum.html", "docs/api.html":
        expect(page.locator(f'#search-results a[href*="{place}"]').first).to_be_visible()


def test_every_lesson_fits_a_phone_and_leads_to_its_notebook(browser, address):
    page = browser.new_page(viewport=PHONE, color_scheme="dark")
    for lesson in progress.lessons_in(ROOT):
        page.goto(f"{address}lessons/{lesson.path.with_suffix('.html').as_posix()}")
        page.evaluate("window.MathJax?.startup.promise")
        assert page.evaluate(STICKING_OUT) == [], lesson.path
        assert page.locator("[data-mjx-error]").count() == 0, lesson.path
        links = [
            urljoin(page.url, x.get_attribute("href")) for x in page.locator(".launcher a").all()
        ]
        can_run = not lesson.needs_computer or '"partly"' in (ROOT / lesson.path).read_text("utf-8")
        launch = f"{address}course/lab/index.html?path={lesson.path.as_posix()}"
        assert [re.sub(r"workspace=[\d-]+&", "", x) for x in links] == [launch] * can_run


def open_tour(profile, address, requests):
    page = profile.new_page()
    page.set_default_timeout(180_000)
    profile.on("request", lambda request: requests.append(request.url))
    page.goto(address + TOUR)
    page.get_by_role("link", name="Run it in your browser").click()
    lab.wait_until_idle(page)
    return page


def first_visit(page):
    lab.execute(page, "notebook:run-all-cells")
    expect(go_to(page, "accuracy(model, x_test")).to_contain_text("right on 98%")
    picture = go_to(page, "viz.backprop")
    before = picture.locator(".mt-picture").inner_html()
    picture.get_by_role("button", name="Start").click()
    expect(picture.locator(".mt-view output")).to_have_text("0")
    page.wait_for_function("x => !document.querySelector('.mt-view[aria-busy=true]')")
    assert picture.locator(".mt-picture").inner_html() != before
    expect(answer(page, "return 255 - images")).to_contain_text("Full ink is 16")
    expect(answer(page, "return 16 - images")).to_contain_text("correct.")
    cell = go_to(page, "square_root.check")
    page.evaluate(f"x => {lab.NOTEBOOK}.content.activeCell.model.sharedModel.setSource(x)", FIT)
    lab.execute(page, "notebook:run-cell")
    expect(cell).to_contain_text("learned: True")
    expect(cell.locator('[data-mime-type$="stderr"]')).to_have_count(0)
    page.wait_for_function(f"!{lab.NOTEBOOK}.model.dirty")  # nobody has pressed Save


def second_visit(page):
    expect(go_to(page, "negative_of.check")).to_contain_text("return 16 - images")
    expect(go_to(page, "viz.backprop").locator("img")).to_be_visible()
    page.reload()
    lab.wait_until_idle(page)
    lab.execute(page, "docmanager:open", path="index.ipynb")
    lab.wait_until_idle(page)
    lab.execute(page, "notebook:run-all-cells")
    expect(go_to(page, "course.overview")).to_contain_text("You have solved 1 of")
    packer = go_to(page, "course.download")
    packer.get_by_role("button", name="Pack my work").click()
    with page.expect_download() as download:
        packer.get_by_role("link").click()
    return download.value.path()


def test_a_learners_work_outlives_the_browser_and_goes_home(browser, address, tmp_path):
    def start():
        options = {"executable_path": lab.CHROMIUM, "viewport": {"width": 1280, "height": 1100}}
        return browser.browser_type.launch_persistent_context(tmp_path / "profile", **options)

    requests = []
    with start() as profile:
        first_visit(open_tour(profile, address, requests))
    with (
        start() as profile,
        zipfile.ZipFile(second_visit(open_tour(profile, address, requests))) as work,
    ):
        work.extractall(tmp_path)
    assert [
        x for x in requests if x.startswith("http") and not x.startswith(urljoin(address, "/"))
    ] == []

    course = tmp_path / folder.DEFAULT_NAME
    learn = [sys.executable, "-m", "minitensor", "learn", course, "--no-launch"]
    said = subprocess.check_output(learn, env=lab.private_environment(tmp_path), text=True)
    assert "They are up to date" in said and "solved 1 of" in said and "Added" not in said
    tour = json.loads((course / folder.first_lesson()).read_text("utf-8"))
    assert "return 16 - images" in str(tour) and tour["metadata"]["kernelspec"]["name"] == "python3"
