"""What the playground trains: a small network that sorts points in the plane into two kinds."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

import minitensor as mt
from minitensor.core import Array

DATASETS = ("circle", "quadrants", "spiral", "two clouds")
COUNT, HELD_OUT = 240, 60


def make_points(dataset: str) -> tuple[Array, Array]:
    """Points from -1 to 1, and a label of 0 or 1 for each."""
    random = np.random.default_rng(0)
    labels, along, turn = np.arange(COUNT) % 2, random.random(COUNT), random.random(COUNT)
    is_opposite = np.arange(COUNT) % 4 > 1  # each label has two quadrants
    radius, angle = {
        "circle": (np.where(labels, 0.42 * np.sqrt(along), 0.62 + 0.28 * along), 2 * turn),
        "quadrants": (0.2 + 0.7 * along, labels / 2 + 0.05 + 0.4 * turn + is_opposite),
        "spiral": (0.1 + 0.8 * along, 2.8 * along + labels),
        "two clouds": (0.55, 0.25 + labels),
    }[dataset]
    points = np.stack([radius * np.cos(np.pi * angle), radius * np.sin(np.pi * angle)], axis=1)
    points += random.normal(0, 0.2 if dataset == "two clouds" else 0.025, points.shape)
    return points.clip(-0.97, 0.97).astype(np.float32), labels.astype(np.float32)


class Training:
    """Its weights are seeded, so the same settings always give the same run."""

    def __init__(self, dataset: str, layers: tuple[int, ...], activation: str, rate: float) -> None:
        self.points, self.labels = make_points(dataset)
        keras, seeds = mt.keras, map(mt.keras.initializers.GlorotUniform, itertools.count())
        # The layers are given names, so that they use up none of the learner's "dense_1"s.
        self._layers = [
            keras.layers.Dense(units, function, kernel_initializer=next(seeds), name="playground")
            for units, function in [*[(units, activation) for units in layers], (1, None)]
        ]
        self._optimizer = keras.optimizers.Adam(rate)
        self._step = mt.function(self._learn)
        self.losses = [self._measure().numpy()]  # for each step: training, and held out

    def logits(self, points: Any) -> Any:
        """Above 0 the network says 1, and below 0 it says 0."""
        for layer in self._layers:
            points = layer(points)
        return points[:, 0]

    def _measure(self) -> Any:
        each = mt.nn.sigmoid_cross_entropy_with_logits(self.labels, self.logits(self.points))
        return mt.stack([mt.reduce_mean(each[HELD_OUT:]), mt.reduce_mean(each[:HELD_OUT])])

    def _learn(self) -> Any:
        weights = [x for layer in self._layers for x in layer.weights]
        with mt.GradientTape() as tape:
            loss = self._measure()[0]
        self._optimizer.apply(tape.gradient(loss, weights), weights)
        return self._measure()

    def train_until(self, steps: int) -> None:
        """Take steps until there have been this many in all."""
        while len(self.losses) <= steps:
            self.losses.append(self._step().numpy())
