"""`learn --update` brings in what we corrected, and loses nothing that the learner did."""

import shutil
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

import minitensor as mt
from minitensor.course import command, folder, notebooks, updating
from tests.released.folders import unpack_version_1

LESSON, CHECKER = Path("01_a/1_b.ipynb"), Path("01_a/exercises.py")
TOUR = Path("00_tour/tour.ipynb")
BOTH, REMOVED = notebooks.BOTH_CHANGED, notebooks.REMOVED


@pytest.fixture(autouse=True)
def _list_no_course(monkeypatch):
    monkeypatch.setattr(folder, "remember", lambda course: None)


def learn(home, *options):
    command.main(["learn", str(home), "--no-launch", *options])


def read(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    return notebook


def contents(home):
    return {x.relative_to(home): x.read_bytes() for x in home.rglob("*") if x.is_file()}


def cells(text):
    """In "a b2", a is the first version of the cell whose id is a, and b2 the second of b."""
    return [new_code_cell(word, id=word[0]) for word in text.split()]


def edit(path, text):
    notebook = read(path)
    notebook.cells = cells(text)
    nbformat.write(notebook, path)


def sources(path):
    return [cell.source for cell in read(path).cells]


@pytest.fixture
def shipped(tmp_path, monkeypatch):
    """A course of one lesson, in place of ours."""
    root = tmp_path / "shipped"
    (root / LESSON).parent.mkdir(parents=True)
    nbformat.write(new_notebook(cells=cells("a b c")), root / LESSON)
    (root / CHECKER).write_text("first = 1\n", "utf-8")
    monkeypatch.setattr(folder, "shipped_lessons", lambda: root)
    monkeypatch.setattr("minitensor.course.progress.shipped_lessons", lambda: root)
    return root


@pytest.fixture
def home(shipped, tmp_path):
    learn(tmp_path / "home")
    return tmp_path / "home"


@pytest.mark.parametrize(
    ("theirs", "ours", "merged"),
    [
        ("a b c", "a b2 c", ["a", "b2", "c"]),
        ("a b_mine c", "a2 b c", ["a2", "b_mine", "c"]),
        ("a b_mine c", "a b2 c", ["a", "b_mine", BOTH, "b2", "c"]),
        ("a b2 c", "a b2 c", ["a", "b2", "c"]),
        ("x a b y c z", "a b n c", ["x", "a", "b", "y", "n", "c", "z"]),
        ("a b y c", "a c", ["a", "y", "c"]),
        ("a b_mine c", "a c", ["a", REMOVED, "b_mine", "c"]),
        ("a c", "a2 b c", ["a2", "c"]),
        ("a c", "a b2 c", ["a", "b2", "c"]),
        ("a b y c", "b a c", ["b", "y", "a", "c"]),
    ],
)
def test_cells_are_merged(home, shipped, theirs, ours, merged):
    edit(home / LESSON, theirs)
    edit(shipped / LESSON, ours)
    learn(home, "--update")
    assert sources(home / LESSON) == merged
    assert updating.survey(home) == ([], [])


def test_a_later_update_leaves_both_versions_as_they_are(home, shipped):
    edit(home / LESSON, "a b_mine c")
    for ours in "a b2 c", "a b3 c3":
        edit(shipped / LESSON, ours)
        learn(home, "--update")
    assert sources(home / LESSON) == ["a", "b_mine", BOTH, "b3", "c3"]
    assert read(home / LESSON).cells[1].metadata.tags == ["raises-exception"]


def test_cells_that_lost_their_ids_are_known_by_their_text(home, shipped):
    notebook = read(home / LESSON)
    notebook.cells = [new_code_cell(source) for source in ["a", "b", "b", "c_mine"]]
    nbformat.write(notebook, home / LESSON)
    edit(shipped / LESSON, "a2 b c")
    learn(home, "--update")
    assert sources(home / LESSON) == ["a2", "b", "b", "c_mine"]


def test_a_cell_keeps_its_output_unless_its_code_is_new(home, shipped):
    notebook = read(home / LESSON)
    for cell in notebook.cells:
        cell.outputs = [new_output("stream", text=cell.source)]
    nbformat.write(notebook, home / LESSON)
    edit(shipped / LESSON, "a b2 c")
    learn(home, "--update")
    assert [len(cell.outputs) for cell in read(home / LESSON).cells] == [1, 0, 1]


def test_only_the_flag_changes_a_file_and_it_backs_up_first(home, shipped, capsys):
    edit(shipped / LESSON, "a b2 c")
    (shipped / CHECKER).write_text("second = 2\n", "utf-8")
    before = contents(home)
    learn(home)
    assert "There are updates for 2 files." in capsys.readouterr().out
    assert contents(home) == before
    learn(home, "--update")
    assert (home / CHECKER).read_text("utf-8") == "second = 2\n"
    (backup,) = (home / "backups").iterdir()
    assert contents(backup) == {file: before[file] for file in (LESSON, CHECKER)}
    after = contents(home)
    learn(home, "--update")
    assert "up to date" in capsys.readouterr().out and contents(home) == after


def test_an_edited_script_stays_until_we_change_it_too(home, shipped, capsys):
    (home / CHECKER).write_text("mine = 0\n", "utf-8")
    learn(home, "--update")
    assert (home / CHECKER).read_text("utf-8") == "mine = 0\n"
    (shipped / CHECKER).write_text("second = 2\n", "utf-8")
    learn(home, "--update")
    assert "exercises_yours.py" in capsys.readouterr().out
    assert (home / CHECKER).read_text("utf-8") == "second = 2\n"
    assert (home / CHECKER.with_stem("exercises_yours")).read_text("utf-8") == "mine = 0\n"


@pytest.mark.parametrize("text", ["", "[]", '{"cells": 1, "metadata": {}}', '{"cells": [{'])
def test_a_broken_notebook_is_named_and_left_alone(home, shipped, capsys, text):
    (home / LESSON).write_text(text, "utf-8")
    (shipped / CHECKER).write_text("second = 2\n", "utf-8")
    learn(home, "--update")
    assert f"{LESSON} c" in capsys.readouterr().out
    assert (home / LESSON).read_text("utf-8") == text
    assert (home / CHECKER).read_text("utf-8") == "second = 2\n"


@pytest.mark.parametrize("writes", range(6))
def test_an_update_that_is_killed_is_finished_by_the_next(home, shipped, monkeypatch, writes):
    edit(home / LESSON, "a b_mine c")
    (home / CHECKER).write_text("mine = 0\n", "utf-8")
    edit(shipped / LESSON, "a b2 c")
    (shipped / CHECKER).write_text("second = 2\n", "utf-8")
    remaining = iter(range(writes))

    def die_in_time(descriptor):
        if next(remaining, None) is None:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("os.fsync", die_in_time)
        learn(home, "--update")
    assert "b_mine" in sources(home / LESSON)
    learn(home, "--update")
    assert sources(home / LESSON) == ["a", "b_mine", BOTH, "b2", "c"]
    scripts = {path.read_text("utf-8") for path in (home / "01_a").glob("*.py")}
    assert scripts == {"mine = 0\n", "second = 2\n"}


def test_an_untouched_folder_of_version_1_becomes_a_new_copy(tmp_path):
    old, new = unpack_version_1(tmp_path / "old"), tmp_path / "new"
    learn(old, "--update")
    learn(new)
    for file in folder.lesson_files():
        if file.suffix == ".ipynb":
            assert read(old / file) == read(new / file), file
        else:
            assert (old / file).read_bytes() == (new / file).read_bytes()
    assert not list(old.rglob("*_yours.py"))


def test_the_work_in_a_folder_of_version_1_is_kept(tmp_path):
    home = unpack_version_1(tmp_path)
    (home / "00_tour/.solved").mkdir()
    (home / "00_tour/.solved/negative_of").touch()
    shutil.copy(home / TOUR, home / "00_tour/my copy.ipynb")
    tour = read(home / TOUR)
    (exercise,) = [cell for cell in tour.cells if "negative_of.check" in cell.source]
    exercise.source = exercise.source.replace("...", "return 16 - images")
    picture = {"text/html": "<img>", notebooks.WIDGET: {"model_id": "gone"}}
    own = new_code_cell("viz.tensor(grid)", outputs=[new_output("display_data", picture)])
    tour.cells[4:4] = [new_markdown_cell("My note, 我的"), own]
    nbformat.write(tour, home / TOUR)
    before = contents(home)

    learn(home, "--update")
    merged = read(home / TOUR).cells
    assert {exercise.source, "My note, 我的"} <= {cell.source for cell in merged}
    assert [cell.outputs[0].data for cell in merged if cell.id == own.id] == [
        {"text/html": "<img>"}
    ]
    assert set(sources(folder.shipped_lessons() / TOUR)) - set(sources(home / TOUR)) <= {
        exercise.source.replace("return 16 - images", "...")
    }
    assert (home / "00_tour/my copy.ipynb").read_bytes() == before[Path("00_tour/my copy.ipynb")]
    assert repr(mt.course.overview(home)).startswith("You have solved 1 of")
    assert "You have solved" not in (home / "index.ipynb").read_text("utf-8")
