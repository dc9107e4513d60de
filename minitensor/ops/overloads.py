"""How a function of dense tensors takes other kinds, such as ragged ones, without knowing of them.

The other kind brings its own version. A function for which it has none refuses it, in `as_tensor`.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from minitensor.core import Tensor
from minitensor.core.nest import Composite

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Version = TypeVar("Version", bound=Callable[..., Any])

_LISTS = (list, tuple)
_versions: dict[tuple[Any, type], Callable[..., Any]] = {}


def overloadable(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Call another version of this function, if an argument, or an item of one, has its own."""

    @functools.wraps(function)
    def wrapper(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        for argument in (*args, *kwargs.values()):
            for x in argument if isinstance(argument, _LISTS) else (argument,):
                if isinstance(x, Composite):
                    result: Result = _versions.get((function, type(x)), function)(*args, **kwargs)
                    return result
        return function(*args, **kwargs)

    return wrapper


def overload(function: Callable[..., Any], kind: type) -> Callable[[Version], Version]:
    """Decorate the version of an `overloadable` function for one kind of argument."""

    def register(version: Version) -> Version:
        _versions[inspect.unwrap(function), kind] = version
        return version

    return register


def elementwise(function: Callable[Arguments, Tensor]) -> Callable[Arguments, Tensor]:
    """Mark a function that works element by element. One version serves for all of those."""

    @functools.wraps(function)
    def wrapper(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Tensor:
        for x in (*args, *kwargs.values()) if kwargs else args:
            if isinstance(x, Composite):
                mapped: Tensor = x._map_elements(wrapper, args, kwargs)
                return mapped
        return function(*args, **kwargs)

    return wrapper
