"""The settings that `with` blocks change. Each thread has its own."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Protocol

from minitensor.core.op import Step
from minitensor.explain.callers import Line, learners_line

if TYPE_CHECKING:
    from minitensor.runtime.devices import Device


class Recorder(Protocol):
    """Something that is told of every op, as a gradient tape is."""

    def _record(self, step: Step) -> None: ...


class Context(threading.local):
    tapes: tuple[Recorder, ...] = ()
    # `core` knows nothing else of graphs, so these three are untyped here.
    graph: Any = None  # the Graph that ops are added to, or None to run them at once
    sessions: tuple[Any, ...] = ()  # the default Sessions, innermost last
    run: Any = None  # while a Session runs, the `RunState` with its Variables and random streams
    name_scope: str = ""  # the prefix for the names of eager Variables
    device: Device | None = None  # what the innermost `with device(...)` asks for
    callers_device: Device | None = None  # while a function is traced, the block that called it
    soft_placement: bool = True
    log_placement: bool = False
    backend: str = "auto"
    kernel_calls: Counter[str] | None = None
    scope: object = None  # stands for the innermost `tidy`
    on_memory: Callable[[str], None] | None = None  # told of `tidy` and `dispose`, for a picture
    check_numerics: bool = False
    line: Line | None = None  # set while ops run on behalf of an earlier line, as gradients do

    def current_line(self) -> Line:
        """The line of the learner's that the next op is for."""
        return self.line or learners_line()

    def report(self, event: str) -> None:
        """Tell whoever is watching memory."""
        if self.on_memory is not None:
            self.on_memory(event)

    @contextmanager
    def override(self, **settings: Any) -> Iterator[None]:
        """Change settings for one block, and restore them even if the block is interrupted."""
        own = vars(self)
        before = {name: own[name] for name in settings if name in own}
        try:
            own.update(settings)
            yield
        finally:
            for name in settings.keys() - before.keys():
                own.pop(name, None)  # back to the class's value, which all threads share
            own.update(before)


context = Context()
