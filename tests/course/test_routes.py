"""The three routes are complete, by the lessons' own "Read first", and their weeks fit a class."""

import functools
import graphlib
import re
from pathlib import Path

import nbformat
import pytest

from minitensor.course import folder, progress

ROOT = folder.shipped_lessons()
LESSONS = {progress.number_of(lesson.path): lesson for lesson in progress.lessons_in(ROOT)}
ROUTES = ["Use a framework", "Build a framework", "Make it fast"]
# Of a class of 90 minutes, 15 are for arriving, for questions and for the projector.
MINUTES_IN_CLASS, MINUTES_AT_HOME = 75, 50


@functools.cache
def index():
    cells = nbformat.read(ROOT / "index.ipynb", as_version=4).cells
    return "\n\n".join(cell.source for cell in cells if cell.cell_type == "markdown")


def section(text, heading):
    (found,) = re.findall(rf"^#+ {heading}\n(.*?)(?=^#|\Z)", text, re.S | re.M)
    return found


def lessons_linked_in(text):
    """The numbers of the lessons, in order. A link's text must begin with its lesson's number."""
    links = re.findall(r"\[([^]]+)\]\((?:\.\./\.\./lessons/)?(\d[^)]+\.ipynb)\)", text)
    numbers = [progress.number_of(Path(path)) for _, path in links]
    assert [label.split()[0] for label, _ in links] == ["Tour" if n == "0" else n for n in numbers]
    return numbers


def weeks_of(route):
    """For each week, the lessons in class, and those at home after it."""
    plan = section((ROOT.parent / "docs/teacher/plans.md").read_text("utf-8"), route)
    weeks = [line.split("|") for line in plan.split("\n") if re.match(r"\| \d+ \|", line)]
    assert [int(week[1]) for week in weeks] == list(range(1, len(weeks) + 1))
    return [(lessons_linked_in(week[2]), lessons_linked_in(week[3])) for week in weeks]


def unprepared(numbers):
    """Each lesson that comes before one that it needs, or without it."""
    return [
        (number, need)
        for position, number in enumerate(numbers)
        for need in LESSONS[number].needs
        if need not in numbers[:position]
    ]


def minutes_for(numbers):
    return sum(LESSONS[number].minutes for number in numbers)


def minutes_to_write(number):
    """What a lesson of the project says that its pieces take, beyond reading and running."""
    opening = nbformat.read(ROOT / LESSONS[number].path, as_version=4).cells[0].source
    return int(re.search(r"yourself takes about (\d+) more", opening)[1])


def test_read_first_has_no_cycle_and_always_leads_back_to_the_tour():
    needs = {number: lesson.needs for number, lesson in LESSONS.items()}
    assert set(graphlib.TopologicalSorter(needs).static_order()) == set(LESSONS)
    assert [number for number in needs if not needs[number]] == ["0"]


def test_a_missing_or_late_lesson_is_noticed():
    assert unprepared(["0", "1.1", "1.2"]) == []
    assert unprepared(["0", "1.2"]) == unprepared(["0", "1.2", "1.1"]) == [("1.2", "1.1")]


@pytest.mark.parametrize("route", ROUTES)
def test_a_route_has_all_that_its_lessons_need_before_them(route):
    numbers = lessons_linked_in(section(index(), route))
    assert unprepared(numbers) == []
    assert len(numbers) == len(set(numbers)) > 0


def test_each_lesson_is_on_a_route_or_else_a_side_trip():
    on_routes = {
        number for route in ROUTES for number in lessons_linked_in(section(index(), route))
    }
    side_trips = lessons_linked_in(section(index(), "Side trips"))
    assert sorted([*on_routes, *side_trips]) == sorted(LESSONS)
    assert {"9.2", "9.3", "10.2"} <= set(side_trips)  # Sessions, and TensorFlow.js's style


@pytest.mark.parametrize("route", ROUTES)
def test_a_weekly_plan_follows_its_route_and_fits_its_classes(route):
    weeks = weeks_of(route)
    planned = [number for in_class, at_home in weeks for number in in_class + at_home]
    assert planned == lessons_linked_in(section(index(), route))
    assert max(minutes_for(in_class) for in_class, _ in weeks) <= MINUTES_IN_CLASS
    assert max(minutes_for(at_home) for _, at_home in weeks) <= MINUTES_AT_HOME


def test_a_class_that_uses_the_framework_trains_a_network_by_week_4():
    assert any("11.1" in in_class for in_class, _ in weeks_of("Use a framework")[:4])


def test_the_weeks_that_build_a_framework_leave_time_to_write_it():
    for in_class, at_home in weeks_of("Build a framework"):
        writing = sum(minutes_to_write(n) for n in in_class + at_home if n.startswith("14."))
        assert minutes_for(in_class + at_home) + writing <= MINUTES_IN_CLASS + MINUTES_AT_HOME
