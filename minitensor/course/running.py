"""Calling an answer under a trace function, which stops it in time and counts what it repeats.

Python calls a trace function at each call and each line. That needs no signal and no thread, so it
works on every system.
"""

from __future__ import annotations

import dis
import sys
import threading
import time
import traceback
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from types import CodeType, FrameType
from typing import Any

import numpy as np

from minitensor.core.context import context
from minitensor.course import reading
from minitensor.course.comparing import Outcome
from minitensor.course.limits import Budget, Console, Stopped, release_memory
from minitensor.course.words import later, say
from minitensor.explain.callers import Line
from minitensor.graph.autograph.calls import is_rewriting_of

_EXITED = later("It called `exit`, which would end Python itself. To end a function, use `return`.")
REFERENCE = "the course's own"  # the file name of our parts, among which a learner's piece runs
_LIBRARIES = ("minitensor", "numpy")
# This is all there is to `while True: pass`, and Python 3.11 reports no line for it.
_JUMP_TO_ITSELF = bytes([dis.opmap["JUMP_BACKWARD"], 1])
_GRACE_POLLS = 25  # so many polls of the budget go by before the library's own code is stopped


def run(
    observe: Callable[..., Any],
    function: Any,
    cases: Sequence[Sequence[Any]],
    seconds: float,
    *,
    silent: bool = False,
    count_loops: bool = False,
) -> list[Outcome]:
    """The outcome of each case. If one has to be stopped, it is the last."""
    own, outcomes, console = reading.Reading(function), [], Console(silent=silent)
    with console.attached():
        for case in cases:
            console.has_printed = False
            with context.override(graph=None, tapes=()):
                watch = _Watch(own, Budget(seconds), count_loops)
                outcomes.append(watch.call(observe, function, *case))
            outcomes[-1].has_printed = console.has_printed
            if outcomes[-1].stopped:
                release_memory()
                break
    return outcomes


def line_of(error: BaseException, own: reading.Reading) -> Line | None:
    """The last line of the learner's that an error came through."""
    steps = traceback.walk_tb(error.__traceback__)
    # By line and not by code, since AutoGraph runs other code for the same lines.
    codes = [x for x in own.codes.values() if not x.co_filename.endswith(REFERENCE)]
    mine = {(x.co_filename, n) for x in codes for _, _, n in x.co_lines()}
    places = [(f.f_code.co_filename, n) for f, n in steps]
    lines = [Line(file, n or 0) for file, n in places if (file, n) in mine]
    return lines[-1] if lines else None


def _line(frame: FrameType) -> Line:
    return Line(frame.f_code.co_filename, frame.f_lineno or 0)


class _Watch:
    """One case. It keeps no frame, since that would keep tensors alive for `mt.memory` to count."""

    def __init__(self, own: reading.Reading, budget: Budget, count_loops: bool) -> None:
        self.own, self.budget, self.count_loops = own, budget, count_loops
        self.outcome, self.has_ended = Outcome(), False
        self._thread = threading.get_ident()
        self._own_files = {code.co_filename for code in own.codes.values()}
        self._ignored: set[int] = set()  # the ids of installed modules' globals

    def call(self, function: Callable[..., Any], *arguments: Any) -> Outcome:
        outcome, tracer, thread_tracer = self.outcome, sys.gettrace(), threading.gettrace()
        profiles = self.count_loops and sys.getprofile() is None
        try:
            try:
                threading.settrace(self.on_call)
                if profiles:
                    sys.setprofile(self._on_c_call)
                sys.settrace(self.on_call)
                outcome.value = function(*arguments)
            finally:
                self.has_ended = True
                sys.settrace(tracer)
                if profiles:
                    sys.setprofile(None)
                threading.settrace(thread_tracer)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            outcome.line = outcome.line or line_of(error, self.own)
            if isinstance(error, Stopped | SystemExit):
                outcome.stopped = str(error) if isinstance(error, Stopped) else say(_EXITED)
            else:
                outcome.error = error.with_traceback(None)  # for a traceback holds frames
        self.budget.poll(None)
        outcome.seconds = self.budget.spent
        return outcome

    def on_call(self, frame: FrameType, event: str, arg: Any) -> Any:
        """The trace function. It returns the one for this frame's lines, if those are followed."""
        if self.has_ended:
            return sys.settrace(None)  # in a thread that outlives the call
        if time.monotonic() > self.budget.next_poll:
            self.budget.poll(frame)
            if self.budget.polls_since > _GRACE_POLLS and threading.get_ident() == self._thread:
                raise self.stop(frame)
        return None if id(frame.f_globals) in self._ignored else self._follow(frame)

    def _follow(self, frame: FrameType) -> _Call | None:
        if isinstance(frame.f_trace, _Call) and frame.f_trace.watch is self:
            return frame.f_trace  # a generator goes on
        is_own = id(frame.f_code) in self.own.codes or (
            frame.f_code.co_filename in self._own_files
            and any(is_rewriting_of(frame.f_code, code) for code in self.own.codes.values())
        )
        if self.count_loops and is_own:
            self._count_own_call(frame)
        elif self.count_loops and str(frame.f_globals.get("__name__")).startswith(_LIBRARIES):
            # `sum(x)` has no loop to see, but it calls the library once for each row.
            caller = frame.f_back
            if caller and isinstance(caller.f_trace, _Call):
                caller.f_trace.count_call(caller, frame.f_code)
        if is_own or not reading.is_installed(frame.f_globals):
            if sys.version_info < (3, 12):
                frame.f_trace_opcodes = _JUMP_TO_ITSELF in frame.f_code.co_code
            return _Call(self, is_own)
        if not self.count_loops and frame.f_code.co_filename not in self._own_files:
            self._ignored.add(id(frame.f_globals))  # most calls are these, so they must be quick
        return None

    def _count_own_call(self, frame: FrameType) -> None:
        """A call repeats if it is recursive, or if something like `map` makes it again."""
        stack = traceback.walk_stack(frame.f_back)
        callers = [(f, f.f_trace) for f, _ in stack if isinstance(f.f_trace, _Call)]
        if any(f.f_code is frame.f_code for f, _ in callers):
            place = id(frame.f_code)
            self.note(place, self.outcome.repeats.get(place, 1) + 1, _line(callers[0][0]))
        elif callers:
            callers[0][1].count_call(callers[0][0], frame.f_code)

    def _on_c_call(self, frame: FrameType, event: str, arg: Any) -> None:
        """`tolist` hands each element to Python, where loops written in C may go over them."""
        if event == "c_call" and arg.__name__ == "tolist" and id(frame.f_code) in self.own.codes:
            self.note((id(frame.f_code), frame.f_lasti), np.size(arg.__self__), _line(frame))

    def note(self, place: Hashable, repeats: int, loop: Line | None) -> None:
        """Keep the highest count for a place, and its line if it is known to be a loop."""
        if repeats:
            self.outcome.repeats[place] = max(repeats, self.outcome.repeats.get(place, 0))
        if repeats and loop:
            self.outcome.loops[place] = loop

    def stop(self, frame: FrameType) -> Stopped:
        self.outcome.stopped = self.budget.exceeded
        return _OverBudget(self, frame)


class _Call:
    """The trace function for the lines of one call of a function that is not the library's."""

    def __init__(self, watch: _Watch, is_own: bool) -> None:
        self.watch, self._is_own = watch, is_own
        self._offset, self._number = -1, 0  # of the latest line
        self._visits, self._calls = Counter[Hashable](), Counter[Hashable]()

    def __call__(self, frame: FrameType, event: str, arg: Any) -> _Call:
        if event == "opcode" and frame.f_code.co_code.startswith(_JUMP_TO_ITSELF, frame.f_lasti):
            event = "line"
        if event == "line" and not self.watch.has_ended:
            self._on_line(frame)
        elif event == "return" and arg is None and self._is_own:
            self.watch.outcome.gave_none[frame.f_code, frame.f_lasti] = None
        return self

    def _on_line(self, frame: FrameType) -> None:
        watch, offset, number = self.watch, frame.f_lasti, frame.f_lineno or self._number
        if watch.count_loops and number == self._number:
            # Within one line, newer Pythons report where a jump starts, and not where it lands.
            offset = reading.jumps_back(frame.f_code).get(offset, offset)
        loop = None
        if offset <= self._offset:
            # A `while` may jump back to its body, from a copy of its condition.
            loop = Line(frame.f_code.co_filename, min(number, self._number))
            if time.monotonic() > watch.budget.next_poll:
                watch.budget.poll(frame)
            # Between two rounds of a loop, no op is half done and no `with` is half left.
            if watch.budget.exceeded:
                watch.outcome.line = watch.outcome.line or loop
                raise watch.stop(frame)
        self._offset, self._number = offset, number
        if watch.count_loops and self._is_own:
            self._calls.clear()
            self._visits[place := (id(frame.f_code), offset)] += 1
            watch.note(place, self._visits[place], loop)

    def count_call(self, frame: FrameType, callee: CodeType) -> None:
        """Count a call that the frame's current instruction makes. More than one is a loop."""
        if self._is_own:
            self._calls[place := (id(frame.f_code), frame.f_lasti, id(callee))] += 1
            repeats = self._calls[place]
            self.watch.note(place, repeats, _line(frame) if repeats > 1 else None)


class _OverBudget(Stopped):
    """Python removes a trace function that raises. This puts it back if a bare `except` wins."""

    def __init__(self, watch: _Watch, frame: FrameType) -> None:
        super().__init__(watch.budget.exceeded)
        self._watch, self._frame, self._tracer = watch, frame, frame.f_trace

    def __del__(self) -> None:
        if not self._watch.has_ended:
            self._frame.f_trace = self._tracer
            sys.settrace(self._watch.on_call)
