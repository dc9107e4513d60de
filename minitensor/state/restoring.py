"""Putting saved values back. Everything is checked before anything is changed.

A model that is not built has no Variables yet. Their values wait, and each is restored as soon as
its Variable has been made, before it is first used.
"""

from __future__ import annotations

import weakref
from typing import Any, Self

import numpy as np

from minitensor.autodiff import variable
from minitensor.autodiff.variable import Variable
from minitensor.core import Array
from minitensor.core.dtypes import FROM_NUMPY
from minitensor.core.errors import MismatchError
from minitensor.core.spec import compatible
from minitensor.state import paths
from minitensor.state.files import Entry


def misfit(key: str, target: Variable, value: Array) -> str | None:
    """Why a saved value cannot go into a Variable, if it cannot."""
    dtype = FROM_NUMPY[value.dtype]
    if dtype is target.dtype and compatible(target.spec.shape, value.shape):
        return None
    return f"{key} is {target.dtype.name} {target.shape} here, but {dtype.name} {value.shape} there"


def refuse(source: str, problems: list[str]) -> None:
    """Raise an error that lists the first few problems, if there are any."""
    if problems:
        rest = [f"and {len(problems) - 6} more"] * (len(problems) > 6)
        raise MismatchError("\n  ".join([f"{source} does not fit:", *problems[:6], *rest]))


class RestoreStatus:
    """One restore, which may still be waiting for Variables to be made."""

    def __init__(self, root: Any, entries: dict[str, Entry], source: str) -> None:
        self._source, self._keys = source, set(entries)
        self._left = {key: entry.value for key, entry in entries.items()}
        objects = paths.find_objects(root)
        # The Checkpoint object is often dropped at once, so it is its parts that hold on to this.
        self._parts = {path: _weakly(x) for path, x in objects.items() if path and "/" not in path}
        self._root = weakref.ref(root)
        self._unbuilt = [path for path, x in objects.items() if _is_unbuilt(x)]
        self._restore(objects, is_first=True)
        for owner in filter(paths.is_owner, objects.values()):
            if earlier := vars(owner).get("_restoring"):
                variable.waiting.discard(earlier)
            vars(owner)["_restoring"] = self

    def __call__(self) -> None:
        """New Variables have been made. See whether any of them is in the file."""
        root = self._root() or {path: reference() for path, reference in self._parts.items()}
        variable.waiting.discard(self)  # so that it does not call itself, or fail twice
        self._restore(paths.find_objects(root), is_first=False)

    def __reduce__(self) -> Any:
        return type(None), ()  # a copy of a model does not share its restore

    def _restore(self, objects: dict[str, Any], is_first: bool) -> None:
        found = paths.find_variables(objects)
        ready = {key: found[key] for key in self._left if key in found}
        problems = [x for key in ready if (x := misfit(key, ready[key], self._left[key]))]
        absent = [key for key in found if key not in self._keys]
        problems += [
            f"{key} is not in the file"
            for key in absent
            if not _is_optional(key, objects) and (is_first or _is_under(key, self._unbuilt))
        ]
        problems += [
            x for key in self._left if key not in found and (x := _unmatched(key, objects))
        ]
        refuse(self._source, problems)
        for key, target in ready.items():
            target._store(self._left.pop(key))
        for key in absent if is_first else ():
            if paths.SLOT in key and f"{_optimizer_of(key)}/iterations" in self._keys:
                found[key]._store(np.zeros_like(found[key]._array))  # as it was when it was saved
        self._unbuilt = [path for path in self._unbuilt if _is_unbuilt(objects.get(path))]
        if self._left or self._unbuilt:
            variable.waiting.add(self)

    def assert_consumed(self) -> Self:
        """Raise an AssertionError unless every saved value has been restored by now."""
        variable.notify_waiting()
        if self._left:
            raise AssertionError(f"Nothing has taken these saved values: {sorted(self._left)[:8]}")
        return self

    def assert_existing_objects_matched(self) -> Self:
        """Return this status. A restore has made this check already, and raises if it fails."""
        return self

    def expect_partial(self) -> Self:
        """Return this status. Saved values that nothing takes give no warning in any case."""
        return self


def _weakly(item: Any) -> Any:
    return (lambda: item) if isinstance(item, list | tuple | dict) else weakref.ref(item)


def _is_unbuilt(item: Any) -> bool:
    return getattr(item, "_has_run", None) is False


def _is_under(key: str, prefixes: list[str]) -> bool:
    return any(not prefix or key.startswith(f"{prefix}/") for prefix in prefixes)


def _optimizer_of(key: str) -> str:
    return key.partition(paths.SLOT)[2].rpartition("/")[0]


def _is_optional(key: str, objects: dict[str, Any]) -> bool:
    """A model may have been saved before it was compiled or trained."""
    owner = key.rpartition("/")[0]
    is_of_a_model = hasattr(objects.get(owner.rpartition("/")[0]), "compile")
    is_compiled_in = paths.is_optimizer(objects.get(owner)) and is_of_a_model
    return is_compiled_in or paths.SLOT in key or key == "save_counter"


def _unmatched(key: str, objects: dict[str, Any]) -> str | None:
    """The problem with a saved value that has no Variable, unless one may yet be made."""
    if paths.SLOT in key:
        optimizer, slot = objects.get(_optimizer_of(key)), key.rpartition("/")[2]
        if optimizer is None or slot in optimizer._slot_names():
            return None
        return f"{key} is from another kind of optimizer. To leave it out, restore before compile"
    path = key
    while path:
        path, _, child = path.rpartition("/")
        if paths.is_owner(owner := objects.get(path)):
            is_complete = getattr(owner, "_has_run", False) or _is_closed_stack(owner, key, path)
            is_extra = is_complete and child not in ("optimizer", "save_counter")
            return f"{key} is in the file, but not in the model" if is_extra else None
    return None


def _is_closed_stack(owner: Any, key: str, path: str) -> bool:
    """A Sequential has all of its layers, even before they are built."""
    return hasattr(owner, "pop") and key.startswith(f"{path}/layers/".removeprefix("/"))
