"""What an answer may take while it is checked: time, memory, and room on the page."""

from __future__ import annotations

import builtins
import contextlib
import ctypes
import functools
import importlib
import sys
import time
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any, NoReturn

from minitensor.course.words import say

SECONDS = 10.0  # of processor time, for each input
MEGABYTES = 500
LINES, CHARACTERS = 100, 10_000  # of output, for the whole check

_POLL_INTERVAL = 0.02
_IDLE_WEIGHT = 1 / 6  # what a second without the processor counts for: the machine may just be busy
_LINES_OF_A_DISPLAY = 10


class Stopped(BaseException):
    """Ends an answer, and says why. It is no `Exception`, so that `except Exception` lets it by."""


class Budget:
    """The time and the memory that one call has used."""

    def __init__(self, seconds: float) -> None:
        self.spent, self._seconds = 0.0, seconds
        self.exceeded = ""  # what to tell the learner
        self.polls_since = 0
        self._memory = _megabytes_in_use()
        self._clock, self._processor = time.monotonic(), time.process_time()
        self.next_poll = self._clock + _POLL_INTERVAL

    def poll(self, frame: FrameType | None) -> None:
        """Add up what was used since the last poll. `frame` is what is running now."""
        clock, processor = time.monotonic(), time.process_time()
        passed, worked = clock - self._clock, processor - self._processor
        self._clock, self._processor, self.next_poll = clock, processor, clock + _POLL_INTERVAL
        if not _is_compiling(frame):
            self.spent += min(passed, max(worked, passed * _IDLE_WEIGHT))
        if self.exceeded:
            self.polls_since += 1
        elif self.spent > self._seconds:
            self.exceeded = say("It ran for too long, so it was stopped. Does a loop never end?")
        elif _megabytes_in_use() - self._memory > MEGABYTES:
            self.exceeded = say(
                "It took more than {limit} MB of memory, so it was stopped. Does a loop never end?",
                limit=MEGABYTES,
            )


def _is_compiling(frame: FrameType | None) -> bool:
    """Importing and compiling can take many seconds, however good the answer is."""
    while frame is not None:
        module = str(frame.f_globals.get("__name__"))
        if module == "minitensor.course.running":
            break  # the check itself may be part of an import
        if module == "numba.core.compiler_lock" or module.endswith("importlib._bootstrap"):
            return True
        frame = frame.f_back
    return False


@functools.cache
def _psutil() -> Any:
    """Jupyter's kernel brings it along. Without it, memory has no limit."""
    try:
        return importlib.import_module("psutil")
    except ImportError:
        return None


def _megabytes_in_use() -> float:
    return float(_psutil().Process().memory_info().rss / 1e6) if _psutil() else 0.0


def release_memory() -> None:
    """Linux's allocator keeps what was freed, so each endless loop would raise the next's limit."""
    if sys.platform == "linux" and hasattr(c_library := ctypes.CDLL(None), "malloc_trim"):
        c_library.malloc_trim(0)


class Console:
    """Stands between an answer and the notebook: it cuts output short, and refuses to exit."""

    def __init__(self, *, silent: bool) -> None:
        self.has_printed = False
        self._lines, self._characters, self._is_cut = LINES, CHARACTERS, silent

    @contextlib.contextmanager
    def attached(self) -> Iterator[None]:
        """Be in the way for one block."""
        self._say = getattr(sys.stdout, "write", len)
        changes: list[tuple[Any, str, Any]] = [
            (builtins, "exit", sys.exit),  # this one would close the standard input first
            (builtins, "quit", sys.exit),
            (builtins, "input", _refuse_input),
        ]
        # The streams themselves stay, since a logger or a warning may hold on to them.
        for stream in filter(lambda x: hasattr(x, "__dict__"), {sys.stdout, sys.stderr}):
            write = functools.partial(self._write, stream.write, stream is sys.stdout)
            changes.append((stream, "write", write))
        if shell := getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)():
            changes.append((shell, "ask_exit", sys.exit))  # `exit()` would shut the kernel down
            for name in "publish", "clear_output":
                show = functools.partial(self._display, getattr(shell.display_pub, name))
                changes.append((shell.display_pub, name, show))
        with contextlib.ExitStack() as stack:
            for owner, name, value in changes:
                stack.enter_context(_replaced(owner, name, value))
            yield

    def _write(self, write: Callable[[str], Any], is_print: bool, text: str) -> int:
        self.has_printed |= is_print
        if not self._is_cut:
            shown = "".join(text[: self._characters].splitlines(keepends=True)[: self._lines])
            self._lines -= shown.count("\n")
            self._characters -= len(shown)
            write(shown)
            if shown != text:
                self._cut()
        return len(text)

    def _display(self, show: Callable[..., Any], *args: Any, **kwargs: Any) -> None:
        self.has_printed = True
        if self._lines < _LINES_OF_A_DISPLAY:
            self._cut()
        if not self._is_cut:
            self._lines -= _LINES_OF_A_DISPLAY
            show(*args, **kwargs)

    def _cut(self) -> None:
        if not self._is_cut:
            self._is_cut = True
            notice = say("The rest of your answer's output is not shown.")
            self._say(f"\n[{notice}]\n")


def _refuse_input(prompt: Any = "") -> NoReturn:
    raise Stopped(
        say("It called `input`, so it was stopped. Its arguments hold all that it needs.")
    )


@contextlib.contextmanager
def _replaced(owner: Any, name: str, value: Any) -> Iterator[None]:
    own = vars(owner)
    before = {name: own[name]} if name in own else {}
    try:
        own[name] = value
        yield
    finally:
        own.pop(name, None)
        own.update(before)
