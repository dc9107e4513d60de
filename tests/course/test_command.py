import json
import os
import shlex
import subprocess
import sys
import types

import pytest

from minitensor.course import command, folder

FIRST = folder.first_lesson()


@pytest.fixture
def launches(monkeypatch, tmp_path, tmp_path_factory):
    """The arguments that JupyterLab is started with. `.ci/check_install.py` starts one."""
    calls = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", os.environ.copy())
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setattr(folder, "_register", lambda: home / "courses.txt")
    monkeypatch.setattr(folder, "_usual_places", list)
    monkeypatch.setitem(sys.modules, "jupyterlab.labapp", types.SimpleNamespace(main=calls.append))
    monkeypatch.setattr("os.geteuid", lambda: 1000, raising=False)
    return calls


def test_copies_to_the_default_folder_and_opens_the_first_lesson(launches, tmp_path):
    command.main(["learn"])
    home = tmp_path.resolve() / "minitensor-lessons"
    tabs = home / ".minitensor/workspaces"
    places = [f"--ServerApp.root_dir={home}", f"--LabApp.workspaces_dir={tabs}"]
    assert launches == [[f"--LabApp.default_url=/lab/tree/{FIRST.as_posix()}", *places]]


def test_a_copy_has_the_lessons_cells_and_none_of_their_outputs(launches, tmp_path):
    command.main(["learn", "mine"])
    for file in [file for file in folder.lesson_files() if file.suffix == ".ipynb"]:
        copy = json.loads((tmp_path / "mine" / file).read_text("utf-8"))["cells"]
        original = json.loads(folder.shipped_text(file))["cells"]
        assert [cell["source"] for cell in copy] == [cell["source"] for cell in original]
        assert not any(cell.get("outputs") or cell.get("execution_count") for cell in copy)


@pytest.mark.parametrize("name", ["minitensor-lessons", "mine"])
@pytest.mark.parametrize("inside", ["", "02_indexing"])
@pytest.mark.parametrize("arguments", [[], ["."], ["minitensor-lessons"]])
def test_a_course_is_found_from_inside(launches, tmp_path, monkeypatch, name, inside, arguments):
    command.main(["learn", name])
    monkeypatch.chdir(tmp_path / name / inside)
    command.main(["learn", *arguments])
    assert launches[1] == launches[0]
    assert len(list(tmp_path.rglob("index.ipynb"))) == 1


def test_from_elsewhere_it_names_the_course_in_a_command_that_works(launches, tmp_path, capsys):
    command.main(["learn", "my course"])
    capsys.readouterr()
    with pytest.raises(SystemExit, match="nothing was updated"):
        command.main(["learn", "--update"])
    said, typed = capsys.readouterr().out.splitlines()
    assert f"You already have a course in {tmp_path.resolve() / 'my course'}." in said
    assert not (tmp_path / "minitensor-lessons").exists()
    bare = {"PATH": "", "HOME": str(tmp_path), "XDG_STATE_HOME": str(tmp_path)}
    done = subprocess.check_output([*shlex.split(typed), "--no-launch"], env=bare, text=True)
    assert "my course.\nThey are up to date." in done


@pytest.mark.parametrize(
    ("typed", "opened"), [("", "mine"), ("new", "minitensor-lessons"), (None, "minitensor-lessons")]
)
def test_a_person_is_asked_before_a_second_course_is_made(
    launches, tmp_path, monkeypatch, capsys, typed, opened
):
    command.main(["learn", "mine"])
    monkeypatch.setattr("sys.stdin", types.SimpleNamespace(isatty=lambda: typed is not None))
    monkeypatch.setattr("builtins.input", lambda question: typed)
    command.main(["learn"])
    assert "You already have a course in" in capsys.readouterr().out
    assert f"--ServerApp.root_dir={tmp_path.resolve() / opened}" in launches[1]
    assert {path.name for path in tmp_path.iterdir()} == {"mine", opened}


def test_adds_what_is_missing_and_keeps_the_learners_work(launches, tmp_path, capsys):
    home = tmp_path / "my cours é 课"
    command.main(["learn", str(home), "--no-launch"])
    (home / FIRST).write_text("my work", encoding="utf-8")
    command.main(["learn", "--no-launch", str(home)])
    assert (home / FIRST).read_text(encoding="utf-8") == "my work"
    assert f"{FIRST} cannot be read" in capsys.readouterr().out
    (home / FIRST).unlink()
    command.main(["learn", str(home), "--no-launch"])
    assert "Added 1 file." in capsys.readouterr().out
    assert (home / FIRST).exists()
    assert launches == []


@pytest.mark.parametrize(
    ("arguments", "home", "passed"),
    [
        ("--port 9000", "minitensor-lessons", ["--port", "9000"]),
        ("mine --port 9000 --no-browser", "mine", ["--port", "9000", "--no-browser"]),
        ("--no-browser mine", "mine", ["--no-browser"]),
        ("--port=9000 mine --ip 127.0.0.1", "mine", ["--port=9000", "--ip", "127.0.0.1"]),
        ("mine -- --debug", "mine", ["--debug"]),
    ],
)
def test_other_arguments_go_to_jupyter(launches, tmp_path, arguments, home, passed):
    command.main(["learn", *arguments.split()])
    assert launches[0][3:] == passed
    assert [path.name for path in tmp_path.iterdir()] == [home]


@pytest.mark.parametrize("given", [[], ["--allow-root"]])
def test_root_is_allowed_once(launches, monkeypatch, given):
    monkeypatch.setattr("os.geteuid", lambda: 0)
    command.main(["learn", *given])
    assert launches[0].count("--allow-root") == 1


def test_a_file_in_the_way_is_left_alone(launches, tmp_path):
    (tmp_path / "notes").write_text("keep", encoding="utf-8")
    with pytest.raises(SystemExit, match="Name another folder"):
        command.main(["learn", "notes"])
    assert (tmp_path / "notes").read_text(encoding="utf-8") == "keep"


def test_without_jupyterlab_it_says_what_to_install(launches, monkeypatch):
    monkeypatch.setitem(sys.modules, "jupyterlab", None)
    with pytest.raises(SystemExit, match=r"pip install .*anywidget.*jupyterlab"):
        command.main(["learn"])
