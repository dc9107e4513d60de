"""The course: exercises that check themselves, and a table of the learner's progress."""

from minitensor.course import browser
from minitensor.course.chapters import load
from minitensor.course.checking import Exercise, exercise
from minitensor.course.packing import download
from minitensor.course.progress import overview

__all__ = ["Exercise", "download", "exercise", "load", "overview"]

browser.go_on_after_expected_errors()  # every lesson, and all homework, begins with this import
