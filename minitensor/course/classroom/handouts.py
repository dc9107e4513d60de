"""`minitensor handout`: a lesson as two pages to print, one of questions and one of answers."""

from __future__ import annotations

import base64
import html
import mimetypes
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from xml.etree import ElementTree

import mistune
from latex2mathml.converter import convert_to_element
from nbclient import NotebookClient

from minitensor.course import progress, stills
from minitensor.course.classroom import choosing
from minitensor.course.words import say

_FOLD = re.compile(r"<details>\s*<summary>.*?</summary>(.*?)</details>", re.S)
# A sentence that asks for the mouse. It may be bold, in part or in whole.
_INVITATION = re.compile(
    r"(?:(?:Run the cell,(?: and)?|Then|Now)\s(?:\*\*)?(?:point\sat|click|press|drag)"
    r"|(?:\*\*)?\b(?:Point\sat|Click|Press|Drag))\b(?:`[^`]*`|[^`.])*\.(?:\*\*)?\s?"
)
_LOOK = {"P": "Look", "p": "look"}
_CHECK_LINE = re.compile(r"\s*^exercises\.\w+\.check\(.*", re.M)


def write(lesson: Path, folder: Path) -> list[Path]:
    """Write both pages. Each is one file, with its pictures and formulas in it."""
    notebook = choosing.read_notebook(lesson)
    if not any(cell.get("outputs") for cell in notebook.cells):
        print(f"{lesson.name} was saved without outputs, so it is run first.", flush=True)
        place = {"metadata": {"path": str(lesson.parent)}}
        NotebookClient(notebook, allow_errors=True, resources=place).execute()
    sheets, name = _Sheets(lesson, notebook), choosing.short_name(lesson)
    title = sheets.title or name
    heading = f"<h1>{html.escape(say('Answers: {title}', title=title))}</h1>"
    pages = {
        folder / f"{name}.html": _page(title, sheets.questions),
        folder / f"{name}_answers.html": _page(title, [heading, *sheets.answers]),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for path, text in pages.items():
        path.write_text(text, "utf-8")
    return list(pages)


def _page(title: str, blocks: list[str]) -> str:
    style = Path(__file__).with_name("handout.css").read_text("utf-8")
    # An output that a notebook has saved may hold a script.
    policy = "default-src 'none'; img-src data: https:; style-src 'unsafe-inline'"
    return (
        f'<!doctype html><meta charset="utf-8"><title>{html.escape(title)}</title>'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">'
        f"<style>{style}</style>\n" + "\n".join(blocks)
    )


class _Sheets:
    """The blocks of the two pages. Each question has a number, under which its answer stands."""

    def __init__(self, lesson: Path, notebook: Any) -> None:
        self.questions: list[str] = []
        self.answers: list[str] = []
        self._lesson, self._count, self._is_open = lesson, 0, False
        opening = "".join(cell.source for cell in notebook.cells[:1])
        self.title = found[1] if (found := progress.TITLE.match(opening)) else ""
        predicted = stills.predicted_cells(notebook)
        for position, cell in enumerate(notebook.cells):
            if cell.cell_type == "markdown":
                self._add_text(cell)
            elif cell.cell_type == "code" and not stills.shows_progress(cell.source):
                self._add_code(cell, position in predicted)

    def _ask(self, room: str = "room") -> None:
        self._count += 1
        label = say("Question {number}", number=self._count)
        self.questions.append(f'<div class="{room}"><b>{label}</b></div>')
        self.answers.append(f"<h2>{label}</h2>")

    def _add_text(self, cell: Any) -> None:
        markdown = mistune.create_markdown(
            renderer=_Renderer(self._lesson.parent, cell), plugins=["table", "math"]
        )
        for position, text in enumerate(_FOLD.split(cell.source)):
            rendered = str(markdown(without_invitations(text)))
            if position % 2 and not self._is_open:
                self._ask()
            (self.answers if position % 2 else self.questions).append(rendered)
            self._is_open &= not text.strip()  # a prediction's answer comes right after its cell

    def _add_exercise(self, source: str, names: list[str]) -> None:
        for name in names:
            part, stub = choosing.blank_for(name, source, self._lesson)
            source = source.replace(part.text, stub)
        self.questions.append(_listing(_CHECK_LINE.sub("", source), "code"))
        self._ask("room large")
        solutions = [choosing.exercise_named(name, self._lesson)._source() for name in names]
        self.answers += [_listing(solution, "code") for solution in solutions]

    def _add_code(self, cell: Any, is_predicted: bool) -> None:
        if names := progress.CHECK.findall(cell.source):
            self._add_exercise(cell.source, names)
            return
        self.questions.append(_listing(cell.source, "code"))
        if is_predicted and cell.outputs and not self._is_open:
            self._ask()
            self._is_open = True
        (self.answers if is_predicted else self.questions).extend(map(_output, cell.outputs))


def without_invitations(text: str) -> str:
    """Markdown that no longer asks for pointing and clicking. Code stays as it is."""
    pieces = re.split(r"(```.*?```)", text, flags=re.S)
    for i in range(0, len(pieces), 2):
        pieces[i] = "\n\n".join(_INVITATION.sub(_on_paper, x) for x in pieces[i].split("\n\n"))
    return "".join(pieces)


def _on_paper(sentence: re.Match[str]) -> str:
    """A reader can look where a learner would point. But nothing lights up, or can be pressed."""
    words, count = re.subn(r"([Pp])oint(?=\sat)", lambda x: _LOOK[x[1]], sentence[0])
    return words if count and "light" not in words else ""


def _listing(text: str, kind: str) -> str:
    return f'<pre class="{kind}">{html.escape(text.rstrip())}</pre>'


def _output(output: Any) -> str:
    forms = output.get("data", {})
    if "text/html" in forms:
        return f'<div class="output">{stills.without_invitations(forms["text/html"])}</div>'
    if "image/png" in forms:
        return f'<img alt="" src="data:image/png;base64,{html.escape(forms["image/png"])}">'
    if output.output_type == "error":
        return _listing(f"{output.ename}: {output.evalue}", "output")
    return _listing(output.get("text") or forms.get("text/plain", ""), "output")


class _Renderer(mistune.HTMLRenderer):
    """Formulas become MathML, which a browser draws with no script and no network."""

    def __init__(self, home: Path, cell: Any) -> None:
        super().__init__(escape=False)
        self._home, self._attachments = home, cell.get("attachments", {})

    def inline_math(self, text: str) -> str:
        return _formula(text, "inline")

    def block_math(self, text: str) -> str:
        return _formula(text, "block")

    def link(self, text: str, url: str, title: str | None = None) -> str:
        return super().link(text, url, title) if "://" in url else text

    def image(self, text: str, url: str, title: str | None = None) -> str:
        forms = self._attachments.get(unquote(url).removeprefix("attachment:"), {})
        if ":" not in url and (file := self._home / unquote(url)).is_file():
            forms = {mimetypes.guess_type(file)[0]: base64.b64encode(file.read_bytes()).decode()}
        source = next((f"data:{kind};base64,{data}" for kind, data in forms.items()), url)
        return f'<img alt="{html.escape(text)}" src="{html.escape(source)}">'


def _formula(latex: str, display: str) -> str:
    try:
        formula = convert_to_element(latex, display=display)
    except Exception:  # it has an error class for each kind of slip
        return f"<code>{html.escape(latex)}</code>"
    for element in formula.iter():  # its own way to write them would leave a < as it is
        element.text = html.unescape(element.text or "")
    return ElementTree.tostring(formula, encoding="unicode")
