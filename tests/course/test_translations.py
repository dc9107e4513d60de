"""The checker and the index in another language, and a lesson that someone has translated."""

import gettext
import io
import json
import string

import nbformat
import pytest
from babel.messages import mofile

import minitensor as mt
from minitensor.course import folder, parts, progress, words
from scripts import update_translations
from tests.course.test_exercises import exercises_of

ROOT = folder.shipped_lessons()
LANGUAGES = [path.name for path in words.LOCALES.iterdir()]


def places(text):
    return sorted(tuple(x[1:]) for x in string.Formatter().parse(text) if x[1] is not None)


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_catalogue_is_whole_and_compiled(language):
    catalogue = update_translations.read(language)
    messages = [x for x in catalogue if x.id]
    assert {x.id for x in messages} == {x.id for x in update_translations.template() if x.id}
    for message in messages:
        english = message.id[-1] if message.pluralizable else message.id
        for text in message.string if message.pluralizable else [message.string]:
            assert text and places(text) == places(english), english
    mofile.write_mo(compiled := io.BytesIO(), catalogue)
    fresh = gettext.GNUTranslations(io.BytesIO(compiled.getvalue()))._catalog
    saved = gettext.translation(words.DOMAIN, words.LOCALES, [language])._catalog
    assert saved | {"": ""} == fresh | {"": ""}


def test_the_checker_and_the_index_speak_chinese(monkeypatch):
    exercise = exercises_of(ROOT / "00_tour")["negative_of"]
    monkeypatch.setenv("LANGUAGE", "zh_CN")
    report = exercise._judge(lambda images: images[0])
    assert repr(report).startswith("negative_of：还不对。 结果的形状应为 (2, 2)")  # noqa: RUF001
    assert "提示 1" in report._repr_html_()
    assert "自动微分" in mt.course.overview(ROOT)._html(with_progress=True)
    monkeypatch.setenv("LANGUAGE", "fr")
    assert repr(exercise._judge(exercise._solution)).startswith("negative_of: correct.")


def test_a_mistake_that_is_known_by_the_checkers_complaint_is_named_in_any_language(monkeypatch):
    monkeypatch.setenv("LANGUAGE", "zh_CN")
    piece = exercises_of(ROOT / "14_your_framework")["relu"]
    text = "def relu(x):\n    return np.ones(7), lambda upstream: [upstream * (x > 0)]"
    answer = piece._place(parts.split(text, "a test"))
    assert "`max` compares whole things" in repr(piece._judge(answer))


@pytest.mark.parametrize(
    ("line", "metadata", "minutes"),
    [
        ("*25 分钟。*", {}, 25),
        ("*约20分钟。先读 [x](1_a.ipynb)*", {}, 20),
        ("*15 Minuten. Zuerst: [x](1_a.ipynb).*", {}, 15),
        ("二十五分钟", {"minutes": 25, "read_first": ["1_a.ipynb"]}, 25),
        ("*40 minutes.*", {"minutes": 25}, 40),
        ("*3 things that I have learned*", {}, None),
        ("Notes", {"minutes": "many"}, None),
    ],
)
def test_a_lessons_facts_are_read_in_any_language(tmp_path, line, metadata, minutes):
    cells = [nbformat.v4.new_markdown_cell(f"# 切片\n\n{line}")]
    notebook = nbformat.v4.new_notebook(cells=cells, metadata={"minitensor": metadata})
    (path := tmp_path / "02_x/2_b.ipynb").parent.mkdir()
    path.write_text(json.dumps(notebook), "utf-8-sig")
    needs = ["2.1"] * ("1_a" in f"{line}{metadata}")
    found = [(x.title, x.minutes, x.needs) for x in progress.lessons_in(tmp_path)]
    assert found == [("切片", minutes, needs)] * bool(minutes)


def test_our_lessons_say_at_the_top_what_their_metadata_holds(tmp_path):
    folder.copy_missing(tmp_path)
    for lesson in progress.lessons_in(ROOT):
        notebook = nbformat.read(tmp_path / lesson.path, as_version=4)
        opening = notebook.cells[0].source
        said = {"read_first": []} | progress._facts_in(opening)
        assert {key: notebook.metadata.minitensor[key] for key in ["minutes", "read_first"]} == said
        assert lesson.needs_computer == ("**This lesson needs a real computer" in opening)
