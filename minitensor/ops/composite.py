"""Functions that are made of several ops, but look like one in a graph."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterable, Iterator
from typing import Any, ParamSpec, TypeVar

from minitensor.core import Operand, graph_for, nest
from minitensor.core.context import context

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def composite(
    default_name: str,
) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    """Put a function's nodes in a name scope. The op that is given `name` takes the scope's own.

    If any argument is symbolic, so is every op inside, even one that does not use that argument.
    """

    def decorate(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        @functools.wraps(function)
        def wrapper(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
            graph = graph_for(_operands([*args, *kwargs.values()]))
            if graph is None:
                return function(*args, **kwargs)
            call = inspect.signature(function).bind(*args, **kwargs)
            with (
                context.override(graph=graph),
                graph.name_scope(call.arguments.get("name") or default_name) as scope,
            ):
                call.arguments["name"] = scope
                return function(*call.args, **call.kwargs)

        return wrapper

    return decorate


def _operands(arguments: Iterable[Any]) -> Iterator[Operand]:
    """The tensors among the arguments, or directly inside one, as in a shape `[n, 3]`."""
    for argument in arguments:
        for item in argument if isinstance(argument, list | tuple) else [argument]:
            if isinstance(item, Operand):
                yield item
            elif isinstance(item, nest.Composite):
                yield from nest.flatten(item)
