"""The book: the lessons with their saved outputs, and the manual, as Sphinx makes them."""

import itertools
import re
import shutil
import sys
import tempfile
from pathlib import Path
from urllib.parse import quote

import nbformat
from sphinx.cmd.build import build_main

from minitensor.course import folder, progress, stills
from website import CHECKOUT, HERE, npm

MATHJAX = "mathjax@3.2.2"
READERS = {
    "For learners": "learner",
    "For teachers": "teacher",
    "The library": ".",
    "For contributors": "contributor",
}
_LINK = re.compile(r"(?<=\]\()(?!\w+:)([^()#\s]*)(?:#([^()\s]+))?(?=\))")


def build(target: Path) -> None:
    """Any warning, such as of a broken link, stops the build."""
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "source")
        lessons = progress.lessons_in(folder.shipped_lessons())
        _copy_manual(source)
        _copy_notebooks(source / "lessons")
        _write_front_page(source, _write_chapters(source / "lessons", lessons))
        options = ["--quiet", "--fail-on-warning", "--jobs=auto", f"--conf-dir={HERE}"]
        built = Path(scratch, "html")  # MyST-NB leaves files of its own beside this
        if build_main([*options, f"--doctree-dir={scratch}/trees", str(source), str(built)]):
            sys.exit("The book could not be built.")
        shutil.copytree(built, target, ignore=shutil.ignore_patterns("_sources"))
    npm.copy(MATHJAX, ["es5/tex-svg.js"], target / "_static")


def _copy_manual(source: Path) -> None:
    """Other files that a page links to come along, to be downloaded."""
    shutil.copytree(CHECKOUT / "docs", source / "docs")
    for page in (CHECKOUT / "docs").rglob("*.md"):

        def relink(link: re.Match[str], page: Path = page) -> str:
            file = (page.parent / link[1]).resolve()
            if link[1] and file.is_dir():
                return f"{link[1]}/index.md"
            if file.is_file() and file.suffix != ".ipynb":
                (copy := source / file.relative_to(CHECKOUT)).parent.mkdir(
                    parents=True, exist_ok=True
                )
                if not copy.exists():
                    shutil.copy(file, copy)
            return _with_sphinx_anchor(link)

        text = _LINK.sub(relink, page.read_text("utf-8"))
        (source / page.relative_to(CHECKOUT)).write_text(text, "utf-8")


def _with_sphinx_anchor(link: re.Match[str]) -> str:
    """JupyterLab keeps a heading's capitals and punctuation, and MyST drops them."""
    return link[1] + ("#" + re.sub(r"[^\w-]", "", link[2].lower()) if link[2] else "")


def _copy_notebooks(target: Path) -> None:
    for file in folder.lesson_files():
        if file.suffix == ".ipynb":
            notebook = nbformat.read(folder.shipped_lessons() / file, as_version=4)
            _prepare(notebook)
            title, _, rest = notebook.cells[0].source.partition("\n")
            cannot_run = notebook.metadata.get("minitensor", {}).get("needs_computer") is True
            if not cannot_run and file.stem != "glossary":
                notebook.cells[0].source = f"{title}\n\n{_launcher(file)}\n{rest}"
            notebook.metadata.language_info.pygments_lexer = "ipython3"
            (target / file).parent.mkdir(parents=True, exist_ok=True)
            nbformat.write(notebook, target / file)


def _launcher(file: Path) -> str:
    # In one workspace, each visit would open all the earlier lessons, each with its own Python.
    name = progress.number_of(file).replace(".", "-") or file.stem
    query = f"workspace={name}&amp;path={quote(file.as_posix())}"
    address = f"{'../' * len(file.parts)}course/lab/index.html?{query}"
    return (
        f'<p class="launcher"><a class="button" href="{address}">Run it in your browser</a> '
        "<span>There the pictures react, and your answers are checked.</span></p>"
    )


def _prepare(notebook: nbformat.NotebookNode) -> None:
    predicted = stills.predicted_cells(notebook)
    for position, cell in enumerate(notebook.cells):
        if cell.cell_type == "markdown":
            cell.source = _LINK.sub(_with_sphinx_anchor, cell.source)
            continue
        if stills.shows_progress(cell.source):
            cell.outputs = []
        for forms in [x.data for x in cell.outputs if "text/html" in x.get("data", {})]:
            forms["text/html"] = stills.without_invitations(forms["text/html"])
            if progress.CHECK.search(cell.source):  # the folded hints stay, but not "not started"
                forms["text/html"] = re.sub(r"<p .*?</p>", "", forms["text/html"], count=1)
        if position in predicted and cell.outputs:
            cell.metadata.tags = [*cell.metadata.get("tags", []), "hide-output"]


def _contents(pages: list[str], *options: str) -> str:
    return "\n".join(["```{toctree}", *options, "", *pages, "```", ""])


def _write_chapters(target: Path, lessons: list[progress.Lesson]) -> list[str]:
    """Give each chapter a page that lists its lessons. Return the entries for the contents."""
    pages = []
    for chapter, group in itertools.groupby(lessons, lambda lesson: lesson.path.parent):
        title = f"{progress.number_of(chapter)}. {progress.chapter_name(chapter)}"
        entries = [f"{progress.number_of(x.path)} {x.title} <{x.path.stem}>" for x in group]
        entries = [entry.replace("`", "").removeprefix("0 ") for entry in entries]  # plain text
        text = f"# {title}\n\n{_contents(entries, ':maxdepth: 1')}"
        (target / chapter / "index.md").write_text(text, "utf-8")
        pages.append(f"lessons/{chapter}/index")
    return pages


def _write_front_page(source: Path, chapters: list[str]) -> None:
    """The manual's pages come in the order of its own first page."""
    listed = [x for x, _ in _LINK.findall((source / "docs/README.md").read_text("utf-8"))]
    parts = {"The course": ["The map <lessons/index>", *chapters, "lessons/glossary"]}
    for caption, place in READERS.items():
        pages = [x for x in listed if x.endswith(".md") and Path(x).parent == Path(place)]
        parts[caption] = [f"docs/{x}" for x in dict.fromkeys(pages)]
    others = [x for x in source.rglob("*.md") if x.relative_to(source).parts[0] == "minitensor"]
    parts["About"] = ["docs/README", *(x.relative_to(source).as_posix() for x in others)]
    trees = [_contents(pages, ":hidden:", f":caption: {x}") for x, pages in parts.items()]
    (source / "index.md").write_text(
        "\n".join([(HERE / "index.md").read_text("utf-8"), *trees]), "utf-8"
    )
