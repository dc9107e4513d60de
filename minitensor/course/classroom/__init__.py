"""Homework and handouts. See docs/teacher/homework.md.

The files of an assignment import the two names below, so both stay as they are.
"""

from minitensor.course.classroom.grading import grade
from minitensor.course.classroom.sealed import sealed

__all__ = ["grade", "sealed"]
