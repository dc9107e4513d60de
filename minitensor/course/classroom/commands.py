"""The teacher's commands: `minitensor assign`, `mark` and `handout`."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import Any

from minitensor.course.classroom import choosing
from minitensor.explain import installing
from minitensor.viz.drawing.lettering import count

_LESSON = "one of our lessons, as 3.1, or a chapter, as 3, or the path of a notebook or a folder"
_NEEDS = {"handout": ("latex2mathml", "mistune", "nbclient")}


def add_to(commands: Any) -> None:
    """Describe the three commands to argparse."""
    assign = commands.add_parser("assign", help="turn lessons into homework, for nbgrader")
    mark = commands.add_parser("mark", help="mark homework; this runs the students' code")
    handout = commands.add_parser("handout", help="make pages to print, with the answers apart")
    for command in assign, mark:
        command.add_argument("name", metavar="NAME", help="of the assignment, such as week2")
        command.add_argument(
            "--course", type=Path, default=Path(), metavar="DIR", help="default: this folder"
        )
    for command in assign, handout:
        command.add_argument("lessons", metavar="LESSON", nargs="+", help=_LESSON)
    mark.add_argument("--student", action="append", default=[], help="mark only this one")
    mark.add_argument(
        "--timeout", type=seconds, default=120, metavar="SECONDS", help="for a cell; default: 120"
    )
    handout.add_argument(
        "--to", type=Path, default=Path("handouts"), metavar="DIR", help="default: ./handouts"
    )


def seconds(text: str) -> int:
    """argparse puts this function's name in its complaint."""
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def run(options: argparse.Namespace) -> None:
    """Do one of the commands."""
    if missing := installing.absent(*_NEEDS.get(options.command, ("nbgrader",))):
        command = installing.install_command(*missing)
        sys.exit(f"This needs {', '.join(missing)}, from the classroom extra:\n    {command}")
    try:
        {"assign": _assign, "mark": _mark, "handout": _handout}[options.command](options)
    except (choosing.Problem, OSError) as problem:
        sys.exit(str(problem))


def _assign(options: argparse.Namespace) -> None:
    from minitensor.course.classroom import assigning, nbgrading

    classroom = nbgrading.Classroom(options.course, options.name)
    lessons = choosing.find_lessons(options.lessons)
    exercises = count(assigning.assign(classroom, lessons), "exercise")
    again = [sys.executable, "-m", "minitensor", "mark", options.name, "--course", classroom.root]
    print(f"{options.name} has {exercises} in {count(len(lessons), 'notebook')}.")
    print(f"Give your students this folder, and no other:\n    {classroom.release}")
    print(f"Put each one's work in:\n    {classroom.place('submitted', 'STUDENT')}")
    print(f"Then mark it. That runs their code, as you:\n    {installing.command_line(*again)}")
    print("The solutions of minitensor's own lessons are public.")


def _mark(options: argparse.Namespace) -> None:
    from minitensor.course.classroom import marking, nbgrading

    classroom = nbgrading.Classroom(options.course, options.name)
    table = marking.mark(classroom, options.student, options.timeout)
    print(f"The marks are in {table}")
    print(f"Each student's feedback is in {classroom.place('feedback', 'STUDENT')}")


def _handout(options: argparse.Namespace) -> None:
    from minitensor.course.classroom import handouts

    for lesson in choosing.find_lessons(options.lessons):
        print(*handouts.write(lesson, options.to.expanduser()), sep="\n")
    print("Open a page in your browser, and print it, or save it as a PDF.")
