"""The simplest model: layers in a row."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import minitensor as mt
from minitensor.keras._model import Model
from minitensor.keras.layers.base import Input, Layer


class Sequential(Model):
    """Each layer takes the output of the one before. With an Input first, it is built at once.

    >>> layers = mt.keras.layers
    >>> model = mt.keras.Sequential([mt.keras.Input([3]), layers.Dense(4), layers.Dense(1)])
    >>> model.count_params(), model.output_shape
    (21, (None, 1))
    """

    def __init__(
        self,
        layers: Iterable[Layer | Input] | None = None,
        trainable: bool = True,
        name: str | None = None,
    ) -> None:
        super().__init__(trainable=trainable, name=name)
        self._stack: list[Layer] = []
        for layer in layers or ():
            self.add(layer)

    def _children(self) -> dict[str, Any]:
        children = super()._children()
        return children | {"layers": children.pop("_stack")}

    @property
    def layers(self) -> list[Layer]:
        """The layers, in order, without the Input."""
        return list(self._stack)

    def add(self, layer: Layer | Input) -> None:
        """Put a layer at the end."""
        if isinstance(layer, Input):
            if self._stack or self._input:
                raise ValueError("An Input can stand only at the start.")
            self._input = layer
            return
        if not isinstance(layer, Layer):
            raise ValueError(
                f"A Sequential holds layers, not {layer!r}. Wrap a function in Lambda."
            )
        self._input = self._input or (None if self._stack else layer._input)
        self._stack.append(layer)
        try:
            self._rebuild()
        except BaseException:
            self._stack.pop()
            raise

    def pop(self) -> Layer:
        """Take the last layer off, and return it."""
        layer = self._stack.pop()
        self._rebuild()
        return layer

    def _rebuild(self) -> None:
        self.built = self._has_run = False
        if self._input:
            self.build(self._input.shape)

    def build(self, input_shape: Any = None) -> None:
        """Make all the weights, by tracing a call on this shape, batch axis included."""
        if input_shape is not None:
            spec = mt.TensorSpec(input_shape, self._input.dtype if self._input else self.dtype)
            self._output_shape = mt.function(self.call).get_concrete_function(spec).outputs[0].shape
            self._has_run = True

    def __call__(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        self.built = True  # each layer builds itself when the inputs reach it
        inputs = self._convert(inputs)
        inputs = self._fit_to_input(inputs) if self._input else inputs
        return super().__call__(inputs, *args, **kwargs)

    def _fit_to_input(self, x: Any) -> Any:
        """As in Keras, a last axis of size 1 may be left out."""
        expected = mt.TensorShape(self.input_shape)
        if expected[-1] == 1 and len(x.shape) == len(expected) - 1:
            x = x[..., mt.newaxis]
        if not expected.is_compatible_with(x.shape):
            raise mt.errors.ShapeError(
                f"{self.name} takes inputs of shape {expected}, but got {x.shape}. The first axis "
                "is the batch: for one example, write x[mt.newaxis]."
            )
        return x

    def call(self, inputs: Any) -> Any:
        """Pass the inputs through each layer in turn."""
        for layer in self._stack:
            inputs = layer(inputs)
        return inputs

    @property
    def input_shape(self) -> Any:
        """The shape of the Input, with None for the batch, or None if there is no Input."""
        return self._input and self._input.shape

    @property
    def output_shape(self) -> Any:
        """The shape of the output, with None for the batch, or None before it is built."""
        return None if self._output_shape is None else (None, *self._output_shape[1:])
