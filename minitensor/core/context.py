"""The settings that `with` blocks change. Each thread has its own."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


class Context(threading.local):
    mode: Any  # what runs an op, unless a graph is being built
    eager: Any  # the mode that computes at once. `runtime/eager.py` chooses it.
    graph: Any = None  # the Graph that ops are added to
    tapes: tuple[Any, ...] = ()  # each is told of every op, through its `_record`
    observers: tuple[Callable[[Any], None], ...] = ()  # each is told of every new eager tensor

    # The layers above keep their settings here too, so that one `override` can change any of them.
    sessions: tuple[Any, ...] = ()  # the default Sessions, innermost last
    run: Any = None  # while a Session runs, the `RunState` with its Variables and random streams
    name_scope: str = ""  # the prefix for the names of eager Variables
    device: Any = None  # what the innermost `with device(...)` asks for
    callers_device: Any = None  # while a function is traced, the block that called it
    soft_placement: bool = True
    log_placement: bool = False
    backend: str = "auto"
    kernel_calls: Counter[str] | None = None
    scope: Any = None  # the innermost `tidy`
    on_memory: Callable[[str], None] | None = None  # told of `tidy` and `dispose`, for a picture
    check_numerics: bool = False
    line: Any = None  # set while ops run on behalf of an earlier line, as gradients do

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
