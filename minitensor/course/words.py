"""The checker's and the index's own words, in the learner's language.

The catalogues are in `locale`. gettext chooses one by LANGUAGE, LC_ALL, LC_MESSAGES or LANG.
"""

from __future__ import annotations

import contextlib
import contextvars
import gettext
from collections.abc import Iterator
from pathlib import Path

DOMAIN, LOCALES = "minitensor", Path(__file__).with_name("locale")

_is_english = contextvars.ContextVar("is_english", default=False)


def _catalogue() -> gettext.NullTranslations:
    # It is looked up each time, so that `%env LANGUAGE=zh_CN` acts in a running kernel.
    languages = ["C"] if _is_english.get() else None
    return gettext.translation(DOMAIN, LOCALES, languages, fallback=True)


def translated(text: str) -> str:
    """A text as the catalogue has it, or else as it is."""
    return _catalogue().gettext(text) if text else text


def say(message: str, /, **values: object) -> str:
    """A message, translated, with its {places} filled in."""
    return translated(message).format(**values)


def say_of(one: str, many: str, count: int, /, **values: object) -> str:
    """The same for a message whose form depends on a `count`."""
    return _catalogue().ngettext(one, many, count).format(count=count, **values)


def later(message: str) -> str:
    """Put a message in the catalogue, to be translated when it is shown."""
    return message


@contextlib.contextmanager
def in_english() -> Iterator[None]:
    """For code that reads a message, and does not show it."""
    token = _is_english.set(True)
    try:
        yield
    finally:
        _is_english.reset(token)
