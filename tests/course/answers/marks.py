"""Answers as learners write them, each marked with the verdict that it deserves.

A module here has the name of its chapter, without the number. A model wrote most of the answers
from the lessons alone, without seeing the exercises' solutions or inputs.
"""

import collections

BY_MODULE = collections.defaultdict(list)


def right(exercise):
    """Mark an answer to the exercise of this name that does what the task says."""
    return _mark(exercise, True, "")


def wrong(exercise, words=""):
    """Mark a wrong answer. Its report must have these words in it."""
    return _mark(exercise, False, words)


def _mark(exercise, passes, words):
    def note(answer):
        BY_MODULE[answer.__module__].append((exercise, answer, passes, words))
        return answer

    return note
