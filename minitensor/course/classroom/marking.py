"""`minitensor mark`: run every student's notebooks, and write the marks and the feedback."""

from __future__ import annotations

import csv
import io
import re
import tempfile
from pathlib import Path
from typing import Any

from minitensor.course.classroom import choosing, submissions
from minitensor.course.classroom.choosing import Problem
from minitensor.course.classroom.nbgrading import Classroom
from minitensor.course.words import say
from minitensor.state.files import replace_whole

_REMARKS = "remarks.txt"  # beside a student's marked notebooks


def mark(classroom: Classroom, only: list[str], seconds: int) -> Path:
    """Mark some students, or all, and return the table of the whole class."""
    if not classroom.source.is_dir():
        raise Problem(f"There is no {classroom.source}. Make it with `minitensor assign`.")
    students = only or classroom.students()
    if absent := [x for x in students or ["STUDENT"] if x not in classroom.students()]:
        raise Problem(f"Put the work to mark in {classroom.place('submitted', absent[0])}.")
    for number, student in enumerate(students, 1):
        print(f"{number} of {len(students)}: {student}", flush=True)
        try:
            _mark_one(classroom, student, seconds)
        except Problem as problem:
            print(f"{student} is not marked. {problem}")
    table = classroom.root / "marks" / f"{classroom.assignment}.csv"
    csv.writer(text := io.StringIO()).writerows(_rows(classroom))
    replace_whole(table, text.getvalue().encode("utf-8-sig"))  # Excel needs the BOM
    print("Writing the feedback.", flush=True)
    for student in only or ["*"]:
        classroom.write_feedback(student)
    return table


def _mark_one(classroom: Classroom, student: str, seconds: int) -> None:
    handed_in = classroom.place("submitted", student)
    with tempfile.TemporaryDirectory(prefix=".marking", dir=classroom.root) as scratch:
        target = Path(scratch, *handed_in.parts[-2:])
        remarks = submissions.prepare(handed_in, classroom.source, target)
        (target / _REMARKS).write_text("\n".join(remarks), "utf-8")
        classroom.autograde(student, Path(scratch).name, seconds)


def _rows(classroom: Classroom) -> list[list[str]]:
    with classroom.gradebook() as book:
        assignment = book.find_assignment(classroom.assignment)
        tests = [(x.name, cell.name) for x in assignment.notebooks for cell in x.grade_cells]
        titles = [as_text(f"{name.removesuffix('-mark')} ({notebook})") for notebook, name in tests]
        rows = [["student", "last name", "first name", "total", "out of", *titles, "remarks"]]
        marked = {x.student.id: x for x in assignment.submissions}
        names = {x.id: [x.last_name or "", x.first_name or ""] for x in book.students}
        handed_in = classroom.students()
        for student in sorted({*names, *handed_in}):
            total, *marks = [""] * (1 + len(tests))
            remark = say("Not marked.") if student in handed_in else say("Nothing was handed in.")
            if student in marked and (home := classroom.place("autograded", student)).is_dir():
                (total, *marks), remark = _scores(marked[student], tests), _remarks(home)
            who = map(as_text, [student, *names.get(student, ["", ""])])
            rows.append([*who, total, f"{assignment.max_score:g}", *marks, as_text(remark)])
    return rows


def _scores(work: Any, tests: list[tuple[str, str]]) -> list[str]:
    """The total, and then the mark for each test."""
    scores = {(x.name, grade.name): grade.score for x in work.notebooks for grade in x.grades}
    total = max(work.score - work.late_submission_penalty, 0)
    return [f"{score:g}" for score in [total, *(scores.get(test, 0) for test in tests)]]


def as_text(words: str) -> str:
    """A spreadsheet would run "=1+1", and make a number of "007". An apostrophe prevents both."""
    is_safe = not words or words[0].isalpha() or re.fullmatch(r"[1-9][0-9]{0,10}", words)
    return words if is_safe else f"'{words}"


def _remarks(marked: Path) -> str:
    """What was wrong with the files, and then why each answer has lost its mark."""
    file = marked / _REMARKS
    remarks = file.read_text("utf-8").splitlines() if file.is_file() else []
    for path in sorted(marked.glob("*.ipynb")):
        for cell in choosing.read_notebook(path).cells:
            role = cell.metadata.get("nbgrader", {})
            errors = [x for x in cell.get("outputs", []) if x.output_type == "error"]
            if errors and (role.get("grade") or errors[0].ename == "NoMark"):
                name = role.get("grade_id", path.name).removesuffix("-mark")
                remarks.append(f"{name}: {' '.join(errors[0].evalue[:300].split())}")
    return " | ".join(remarks)
