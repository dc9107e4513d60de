"""A concrete function: one trace of a Python function, for one signature."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Iterator
from typing import Any

from minitensor.core import EagerTensor, Tensor, graph_for, nest
from minitensor.core.context import context
from minitensor.graph.graph import Graph
from minitensor.graph.tracing.replay import inline, replay
from minitensor.graph.tracing.signatures import TensorSpec, arrays_to_tensors, conform, is_traced
from minitensor.graph.tracing.tracer import FunctionGraph, trace

Arguments = dict[str, Any]  # by the name of the parameter, in the function's own order


def traced_leaves(arguments: Arguments) -> list[Any]:
    """The tensors among the arguments, or the TensorSpecs that stand for them."""
    return [leaf for leaf in nest.flatten(list(arguments.values())) if is_traced(leaf)]


def with_values(leaves: list[Any]) -> list[Any]:
    """Pass on the leaves that a graph is to run on."""
    if TensorSpec in map(type, leaves):
        raise TypeError("A TensorSpec has no values to run on. Pass it to get_concrete_function.")
    return leaves


def replace_leaves(arguments: Arguments, new: Iterator[Any]) -> Arguments:
    """The same arguments, with others in place of the `traced_leaves`."""
    return {
        name: nest.map_leaves(lambda leaf: next(new) if is_traced(leaf) else leaf, value)
        for name, value in arguments.items()
    }


def _leaf_names(arguments: Arguments) -> list[str]:
    return [
        (leaf.name if isinstance(leaf, TensorSpec) else None) or node_name(name)
        for name, value in arguments.items()
        for leaf in nest.flatten(value)
        if is_traced(leaf)
    ]


def node_name(python_name: str) -> str:
    """Make a Python name, which may be `<lambda>` or in any script, fit to name a node."""
    return re.sub(r"[^A-Za-z0-9_]", "", python_name).lstrip("_") or "unnamed"


class ConcreteFunction:
    """One graph, callable on tensors that fit it. Get one with `get_concrete_function`."""

    def __init__(
        self,
        function: Callable[..., Any],
        signature: inspect.Signature,
        arguments: Arguments,
        examples: list[Any],
        on_variable: Callable[[], None],
    ) -> None:
        leaves, names = traced_leaves(arguments), _leaf_names(arguments)
        specs = [TensorSpec(x.shape, x.dtype, name) for x, name in zip(leaves, names, strict=True)]
        self._signature = signature
        self._expected = replace_leaves(arguments, iter(specs))
        self._specs = [spec.spec for spec in specs]

        def on_placeholders(*placeholders: Tensor) -> Any:
            call = inspect.BoundArguments(signature, replace_leaves(arguments, iter(placeholders)))
            return function(*call.args, **call.kwargs)

        tensors = [x if isinstance(x, Tensor) else None for x in examples]
        outer = graph_for(x for x in tensors if x is not None)
        graph = FunctionGraph(node_name(getattr(function, "__name__", "function")), outer)
        graph._on_variable = on_variable
        parameters = list(zip(names, self._specs, strict=True))
        # The caller's block is kept out of the nodes, so that one trace serves every device.
        with context.override(device=None, callers_device=context.device or context.callers_device):
            self._body = trace(on_placeholders, graph, parameters, tensors)
        # What it uses of other graphs. If there is anything, it can run only as part of those.
        outside: list[Any] = [*self._body.captured, *self._body.variables]
        self._symbolic = [x for x in outside if x.owner is not None]

    @property
    def graph(self) -> Graph:
        """The nodes that the trace recorded."""
        return self._body.graph

    @property
    def inputs(self) -> list[Tensor]:
        """The placeholders for the arguments."""
        return list(self._body.inputs[: len(self._specs)])

    @property
    def outputs(self) -> list[Tensor]:
        """The symbolic results, in a flat list."""
        return list(self._body.outputs)

    @property
    def structured_outputs(self) -> Any:
        """The symbolic results, in the nest that the function returns."""
        return self._body.results

    @property
    def structured_input_signature(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """The positional and the keyword arguments, with a TensorSpec for each tensor."""
        call = inspect.BoundArguments(self._signature, self._expected)
        return call.args, call.kwargs

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Run the graph. Arguments that are Python values are baked in, and may be left out."""
        given = self._signature.bind_partial(*args, **kwargs).arguments
        arguments = {}
        for name, expected in self._expected.items():
            if name in given:
                arguments[name] = conform(name, expected, given[name])
            elif any(map(is_traced, nest.flatten(expected))):
                default = self._signature.parameters[name].default
                if default is inspect.Parameter.empty:
                    raise TypeError(f"The argument {name!r} is missing.")
                arguments[name] = conform(name, expected, arrays_to_tensors(default))
        return self._run(with_values(traced_leaves(arguments)))

    def _run(self, tensors: list[Any]) -> Any:
        body, graph = self._body, graph_for(tensors + self._symbolic)
        if graph is not None:
            return inline(body, tensors + body.captured, graph)
        if context.tapes or context.mode is not context.eager:  # they must see each op
            return body.pack(replay(body, tensors + body.captured))
        return body.pack(self._execute(tensors))

    def _execute(self, tensors: list[Tensor]) -> list[EagerTensor]:
        feeds = [x.spec for x in [*tensors, *self._body.captured]]
        return [EagerTensor(x.value) for x in self._body.plan.run(feeds)]

    def __repr__(self) -> str:
        parameters = ", ".join(f"{name}: {value!r}" for name, value in self._expected.items())
        return f"<ConcreteFunction {self._body.graph.name}({parameters})>"
