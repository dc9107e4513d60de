"""Bring each catalogue of the checker's words up to date with the source, and compile it.

uv run python scripts/update_translations.py [NEW LANGUAGE ...]
"""

import ast
import sys
from pathlib import Path

from babel.messages import Catalog, mofile, pofile

from minitensor.course import folder, progress, words

FORMS = {"say": 1, "later": 1, "say_of": 2}  # how many of a call's arguments are its message


def messages_in(source: str) -> list[str | tuple[str, ...]]:
    """Babel's own search would miss a call inside an f-string."""
    found = []
    calls = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)]
    for call in sorted(calls, key=lambda call: (call.lineno, call.col_offset)):
        forms = call.args[: FORMS.get(ast.unparse(call.func), 0)]
        if texts := [form.value for form in forms if isinstance(form, ast.Constant)]:
            found.append(texts[0] if len(texts) == 1 else tuple(texts))
    return found


def template() -> Catalog:
    """Every message that the source marks, and the names of the chapters."""
    messages = Catalog(project="minitensor")
    for file in sorted(words.LOCALES.parent.rglob("*.py")):
        if "lessons" not in file.relative_to(words.LOCALES.parent).parts:
            for message in messages_in(file.read_text("utf-8")):
                messages.add(message)
    for chapter in sorted({file.parent for file in folder.lesson_files() if file.parent.name}):
        messages.add(progress.chapter_name(chapter))
    return messages


def path_of(language: str) -> Path:
    """Where a language's catalogue is edited."""
    return words.LOCALES / language / "LC_MESSAGES" / f"{words.DOMAIN}.po"


def read(language: str) -> Catalog:
    """A language's catalogue, or an empty one."""
    if not path_of(language).exists():
        about = {"msgid_bugs_address": " ", "last_translator": " ", "language_team": " "}
        return Catalog(language, project="minitensor", header_comment="#", fuzzy=False, **about)
    with path_of(language).open("rb") as file:
        return pofile.read_po(file)


def update(language: str) -> None:
    """Add the new messages, drop the old ones, and write the form that gettext reads."""
    catalogue, path = read(language), path_of(language)
    catalogue.update(template(), no_fuzzy_matching=True, update_creation_date=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        pofile.write_po(file, catalogue, width=100, ignore_obsolete=True)
    with path.with_suffix(".mo").open("wb") as file:
        mofile.write_mo(file, catalogue)
    left = sum(not any(x.string if x.pluralizable else [x.string]) for x in catalogue)
    print(f"{path}: {left} of {len(catalogue)} messages are left to translate.")


if __name__ == "__main__":
    for name in sorted({*sys.argv[1:], *(x.name for x in words.LOCALES.glob("*"))}):
        update(name)
