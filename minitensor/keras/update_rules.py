"""The mathematics of the optimizers. Each rule takes its old state, and returns the new and a step.

The rules assign nothing, so Keras's optimizers and version 1's can share them.
"""

from __future__ import annotations

import minitensor as mt
from minitensor.core import TensorLike


def momentum(
    push: TensorLike, velocity: TensorLike, kept: TensorLike, nesterov: bool
) -> tuple[mt.Tensor, mt.Tensor]:
    """Keep moving the way that earlier gradients pushed. Nesterov's form looks one step ahead."""
    velocity = velocity * kept + push
    return velocity, velocity * kept + push if nesterov else velocity


def running_mean(mean: TensorLike, value: TensorLike, memory: TensorLike) -> mt.Tensor:
    """A mean that slowly forgets. With a `memory` of 0.9, it reaches back about ten steps."""
    return mt.add(mean, (value - mean) * (1 - memory))


def adam(
    gradient: TensorLike,
    mean: TensorLike,
    mean_square: TensorLike,
    count: TensorLike,
    beta_1: TensorLike,
    beta_2: TensorLike,
    epsilon: TensorLike,
) -> tuple[mt.Tensor, mt.Tensor, mt.Tensor]:
    """Step by the mean gradient, divided by its usual size. `count` is 1 at the first step."""
    mean = running_mean(mean, gradient, beta_1)
    mean_square = running_mean(mean_square, gradient * gradient, beta_2)
    # Both means start from 0, so at first they are too small, by these known factors.
    correction = mt.sqrt(1 - beta_2**count) / (1 - beta_1**count)
    return mean, mean_square, mean * correction / (mt.sqrt(mean_square) + epsilon)
