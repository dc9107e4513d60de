"""The `minitensor` command."""

from __future__ import annotations

import argparse
import importlib.metadata
import importlib.util
import os
import sys
from pathlib import Path
from urllib.parse import quote

from minitensor.course import folder, progress, updating
from minitensor.course.classroom import commands
from minitensor.explain.installing import command_line, install_command
from minitensor.viz.drawing.lettering import count


def main(arguments: list[str] | None = None) -> None:
    """Do what the command line says."""
    arguments = sys.argv[1:] if arguments is None else arguments
    is_for_teachers = arguments[:1] in (["assign"], ["mark"], ["handout"])
    ours, for_jupyter = (arguments, []) if is_for_teachers else _split(arguments)
    options = _parser().parse_args(ours)
    if is_for_teachers:
        commands.run(options)
    else:
        _open_course(options, for_jupyter)


def _open_course(options: argparse.Namespace, for_jupyter: list[str]) -> None:
    """Find or make the learner's course, and open it in JupyterLab."""
    course = _choose_folder(options)
    try:
        added = folder.copy_missing(course)
        news = f" Added {count(len(added), 'file')}." if added else ""
        print(f"Your lessons are in {course}.{news}")
        _bring_up_to_date(course, options.update)
    except OSError as error:
        sys.exit(f"Cannot put the lessons in {course}: {error.strerror}. Name another folder.")
    folder.remember(course)
    print(f"{progress.overview(course)!r} The notebook index.ipynb lists the lessons.")
    print(f"To open them again, from any folder:\n    {_learn(course)}", flush=True)
    if not options.no_launch:
        _launch(course, for_jupyter)


def _learn(*arguments: object) -> str:
    """The command as it must be typed. After `uv run`, a bare `minitensor` is not found."""
    return command_line(sys.executable, "-m", "minitensor", "learn", *arguments)


def _choose_folder(options: argparse.Namespace) -> Path:
    named = Path(options.folder or folder.DEFAULT_NAME).expanduser().resolve()
    places = [named] if named.exists() else []
    if options.folder is None or (named.name == folder.DEFAULT_NAME and not places):
        places.insert(0, Path.cwd() if options.folder is None else named.parent)
    if found := next(filter(None, map(folder.course_around, places)), None):
        return found  # and never a second course within it
    others = folder.known_courses()[:3] if options.folder is None or options.update else []
    for other in others:
        command = _learn(other, *["--update"] * options.update)
        print(f"You already have a course in {other}. To go on with it:\n    {command}")
    if options.update:
        sys.exit(f"There is no course in {named}, so nothing was updated.")
    # A script has nobody to ask, and gets the new folder that it expects.
    if others and not options.no_launch and sys.stdin and sys.stdin.isatty():
        question = f"Press Enter to open {others[0]}, or type new to start afresh here: "
        if input(question).strip().lower() not in ("new", "n", "no"):
            return others[0]
    return named


def _bring_up_to_date(course: Path, may_change: bool) -> None:
    outdated, unreadable = updating.survey(course)
    for file in unreadable:
        print(f"{file} cannot be read. To get a new copy, rename it and run this again.")
    if not outdated:
        print("The rest are up to date." if unreadable else "They are up to date.")
    elif may_change:
        for remark in updating.update(course, outdated):
            print(remark, flush=True)
        updated = set(outdated) - set(updating.survey(course)[0])
        print(f"Updated {count(len(updated), 'file')}. Close and reopen any that is open.")
    else:
        print(f"There are updates for {count(len(outdated), 'file')}. This brings them in, and")
        print(f"keeps your answers and notes:\n    {_learn(course, '--update')}")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="minitensor", allow_abbrev=False)
    every = parser.add_subparsers(dest="command", required=True)
    learn = every.add_parser(
        "learn",
        allow_abbrev=False,  # or `--no-l...` meant for Jupyter could be taken for ours
        usage="minitensor learn [DIR] [--update] [--no-launch] [JUPYTER OPTIONS]",
        help="copy the lessons to a folder, and open them in JupyterLab",
        description="Copy the lessons that DIR lacks, and open them in JupyterLab. Only --update "
        "changes a file that is there. Other options, such as --port 9000, go to Jupyter.",
    )
    default = f"default: the course that you are in, or else ./{folder.DEFAULT_NAME}"
    learn.add_argument("folder", metavar="DIR", nargs="?", help=default)
    learn.add_argument("--update", action="store_true", help="bring in corrections; keep your work")
    learn.add_argument("--no-launch", action="store_true", help="do not start JupyterLab")
    commands.add_to(every)
    return parser


def _split(arguments: list[str]) -> tuple[list[str], list[str]]:
    """Part our arguments from Jupyter's. argparse would take the 9000 of `--port 9000` for DIR."""
    ours: list[str] = []
    theirs: list[str] = []
    expects_value = False
    for argument in arguments:
        if argument in ("-h", "--help", "--no-launch", "--update"):
            ours.append(argument)
            expects_value = False
        elif argument.startswith("-") or expects_value:
            theirs += [argument] if argument != "--" else []
            expects_value = argument.startswith("-") and not _is_complete(argument)
        else:
            ours.append(argument)
    return ours, theirs


def _is_complete(option: str) -> bool:
    switches = ("--", "-y", "--no-browser", "--allow-root", "--debug", "--expose-app-in-browser")
    return "=" in option or option in switches


def _launch(course: Path, for_jupyter: list[str]) -> None:
    if importlib.util.find_spec("jupyterlab") is None:
        command = install_command(*_lessons_extra())
        sys.exit(f"JupyterLab is not installed. This gets all that the lessons use:\n    {command}")
    # Jupyter would keep one set of tabs for all folders, and open one course's tabs on another.
    workspaces = course / folder.OWN_FILES / "workspaces"
    page = "/lab" if any(workspaces.glob("*")) else f"/lab/tree/{folder.first_lesson().as_posix()}"
    defaults = [f"--LabApp.default_url={quote(page)}", f"--ServerApp.root_dir={course}"]
    if os.access(course, os.W_OK):
        defaults.append(f"--LabApp.workspaces_dir={workspaces}")
    # These settings only replace JupyterLab's defaults, so that it does not ask about its news.
    settings = [os.environ.get("JUPYTER_CONFIG_PATH"), str(Path(__file__).with_name("jupyter"))]
    os.environ["JUPYTER_CONFIG_PATH"] = os.pathsep.join(filter(None, settings))
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        defaults.append("--allow-root")
    # Jupyter refuses an option that is given twice, and the learner's should win.
    given = {option.split("=")[0] for option in for_jupyter}
    defaults = [option for option in defaults if option.split("=")[0] not in given]
    # In this very process, so that Ctrl-C and `docker stop` reach Jupyter itself.
    importlib.import_module("jupyterlab.labapp").main([*defaults, *for_jupyter])


def _lessons_extra() -> list[str]:
    needs = importlib.metadata.requires("minitensor-edu") or []
    return [need.partition(";")[0] for need in needs if "lessons" in need.partition(";")[2]]
