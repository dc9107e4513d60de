"""Every relative link in the README, the docs and the notebooks leads to its file and anchor."""

import functools
import json
import re
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit

import mistune  # it comes with JupyterLab
import pytest

from minitensor.course import folder

ROOT = Path(__file__).resolve().parents[1]
LESSONS = ROOT / "lessons"
NOTEBOOKS = [LESSONS / file for file in folder.lesson_files() if file.suffix == ".ipynb"]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), *NOTEBOOKS]
render = mistune.create_markdown(escape=False, plugins=["table", "math"])


class Page(HTMLParser):
    """The links and the anchors of a Markdown file, or of a notebook and its Markdown outputs."""

    def __init__(self, path):
        super().__init__()
        self.links, self.anchors = [], set()
        self._is_notebook, self._heading = path.suffix == ".ipynb", None
        for text in markdown_of(path):
            self.feed(render(text))

    def handle_starttag(self, tag, attrs):
        self.links += [value for name, value in attrs if name in ("href", "src")]
        self.anchors |= {value for name, value in attrs if name == "id"}
        if re.fullmatch(r"h\d", tag):
            self._heading = ""

    def handle_data(self, data):
        if self._heading is not None:
            self._heading += data

    def handle_endtag(self, tag):
        if re.fullmatch(r"h\d", tag):
            # JupyterLab keeps a heading's capitals and punctuation. GitHub drops them.
            words = self._heading
            words = words if self._is_notebook else re.sub(r"[^\w -]", "", words.lower())
            self.anchors.add(words.replace(" ", "-"))
            self._heading = None


def markdown_of(path):
    text = path.read_text("utf-8")
    if path.suffix != ".ipynb":
        return [text]
    cells = json.loads(text)["cells"]
    outputs = [out.get("data", {}) for cell in cells for out in cell.get("outputs", [])]
    parts = [cell["source"] for cell in cells if cell["cell_type"] == "markdown"]
    return ["".join(x) for x in parts + [data.get("text/markdown", "") for data in outputs]]


read = functools.cache(Page)


def broken_links(path, home):
    """The links that lead nowhere, or out of the folder `home`."""
    broken = []
    for link in read(path).links:
        url = urlsplit(link)
        if url.scheme or url.netloc:
            continue
        target = (path.parent / unquote(url.path)).resolve() if url.path else path
        works = target.exists() and target.is_relative_to(home)
        if works and url.fragment:
            works = unquote(url.fragment) in read(target).anchors
        broken += [] if works else [link]
    return broken


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.relative_to(ROOT).as_posix())
def test_links_resolve(path):
    # A learner's copy of the course has nothing around it.
    assert broken_links(path, LESSONS if path in NOTEBOOKS else ROOT) == []


def test_the_readme_leads_to_every_page():
    pages = {path.relative_to(ROOT / "docs").as_posix() for path in ROOT.glob("docs/**/*.md")}
    assert pages - set(read(ROOT / "docs/README.md").links) == {"README.md"}
    assert "docs/README.md" in read(ROOT / "README.md").links


def test_broken_links_are_found(tmp_path):
    home = tmp_path.resolve() / "home"
    home.mkdir()
    (tmp_path / "outside.md").touch()
    cells = [{"cell_type": "markdown", "source": ["## 1. The `Map`"]}]
    (home / "a b.ipynb").write_text(json.dumps({"cells": cells}), "utf-8")
    good = ["#the-fit-loop", "page.md#the-fit-loop", "a%20b.ipynb#1.-The-Map"]
    bad = ["gone.md", "#The-fit-loop", "#comment", "a%20b.ipynb#1-the-map", "../outside.md"]
    lines = ["# The `fit` loop!", "```", "# comment", "f[0](x)", "```", "`f[0](x)` and $a[0](b)$"]
    lines += [f"[two\nlines]({link})" for link in good + bad] + ["![picture](gone.svg)"]
    (home / "page.md").write_text("\n".join(lines), "utf-8")
    assert broken_links(home / "page.md", home) == [*bad, "gone.svg"]
