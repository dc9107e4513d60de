"""Settings for a Session and for one run, and the timeline that a run can record."""

from __future__ import annotations

import threading
import time
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

from minitensor.graph.executor import Task, run_task


@dataclass(kw_only=True, slots=True)
class ConfigProto:
    """Settings for a Session. With 2 or more threads, nodes that are ready run side by side.

    A node whose device is absent is an error, unless `allow_soft_placement` lets the CPU stand in.
    """

    inter_op_parallelism_threads: int = 0
    allow_soft_placement: bool = False
    log_device_placement: bool = False


@dataclass(kw_only=True, slots=True)
class RunOptions:
    """Settings for one run. `NO_TRACE` leaves `run_metadata` empty."""

    NO_TRACE: ClassVar[int] = 0
    FULL_TRACE: ClassVar[int] = 3

    trace_level: int = 0


class TimelineEvent(NamedTuple):
    """When a node ran, in seconds since the run began, and on which thread, counting from 0."""

    name: str
    type: str
    thread: int
    start: float
    end: float


@dataclass(slots=True)
class RunMetadata:
    """Pass one to `Session.run`, and its `timeline` lists the nodes that ran, as each finished.

    Constants and feeds are not in it: they have their values before the run begins.
    """

    timeline: list[TimelineEvent] = field(default_factory=list, init=False)


class Stopwatch:
    """Runs tasks, and writes down when."""

    def __init__(self, metadata: RunMetadata) -> None:
        self._events = metadata.timeline = []
        self._threads: dict[int, int] = {}
        self._lock = threading.Lock()
        self._zero = time.perf_counter()

    def run_task(self, task: Task, values: list[Any]) -> None:
        start = time.perf_counter() - self._zero
        run_task(task, values)
        end = time.perf_counter() - self._zero
        with self._lock:
            thread = self._threads.setdefault(threading.get_ident(), len(self._threads))
            self._events.append(TimelineEvent(task.node.name, task.node.type, thread, start, end))
