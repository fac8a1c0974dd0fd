"""Small neural networks over the features' logarithms, which give each candidate's log odds.

Evidence from several sources multiplies. A network learns that from far fewer queries than
boosted trees do, and in a fraction of the time.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
lazy from threadpoolctl import threadpool_limits

from tagfield.core.arrays import Array
from tagfield.core.compiled import in_threads, simd_kernel
from tagfield.core.reporter import Reporter

WIDTHS = (64, 32, 32, 1)
BATCH_SIZE, MIN_STEPS, WARM_UP_STEPS = 2048, 100, 40
LEARNING_RATE, WEIGHT_DECAY = 0.01, 0.05
STEPS_PER_BASIS = 40
SMALL_ERROR = 0.15
LEVELS = 20  # in a standard deviation, when an input is kept as a byte
BLOCK, CHUNK = 32, 1024  # when answering: rows of one product, and rows that stay in the cache
# Platt scaling, chosen on validation splits. New photos are less predictable than replayed ones.
PLATT_SLOPE, PLATT_INTERCEPT = 0.95, -0.1


@dataclass(frozen=True)
class Scaling:
    """An input is (log(feature + floor) - mean) * scale. Each array has a row for each name."""

    names: Array
    floors: Array
    means: Array
    scales: Array

    @classmethod
    def of(cls, samples: list[dict[str, Array]]) -> Self:
        names = sorted({name for sample in samples for name in sample})
        values = np.hstack([_stacked(names, sample) for sample in samples])
        small = [np.quantile(x[x > 0], 0.15) if x.any() else 1 for x in values]
        floors = np.maximum(small, values.mean(axis=1) / 50, dtype="f4")[:, None]
        logs = np.log(values + floors)
        scales = 1 / np.maximum(logs.std(axis=1, keepdims=True), 0.5)
        # Training says nothing about a feature that never varied, such as contacts' tags in a
        # store that has no contacts.
        varies = np.ptp(logs, axis=1) > 0
        arrays = np.array(names), floors, logs.mean(axis=1, keepdims=True), scales
        return cls(*(array[varies] for array in arrays))

    def inputs(self, features: dict[str, Array]) -> Array:
        """(rows, names) Standardised logarithms. A feature that is not there is 0."""
        inputs = _stacked(self.names.tolist(), features)
        inputs += self.floors
        np.log(inputs, out=inputs)
        inputs -= self.means
        inputs *= self.scales
        return np.asarray(inputs.clip(-6, 6, out=inputs).T)

    def quantized(self, features: dict[str, Array]) -> Array:
        """`inputs` as bytes, in LEVELS."""
        return np.asarray(np.rint(self.inputs(features) * LEVELS), np.int8, order="C")


def _stacked(names: list[str], features: dict[str, Array]) -> Array:
    shape = max(values.shape for values in features.values())
    stacked = np.zeros((len(names), *shape), "f4")
    for row, name in enumerate(names):
        if name in features:
            stacked[row] = features[name]
    return stacked.reshape(len(names), -1)


def probabilities(members: Array, inputs: Array) -> Array:
    """From the mean log odds of `members` (n, parameters). The rows must fill whole blocks.

    Equal blocks keep a score from depending on its batch, and BLAS from starting threads.
    """
    width = inputs.shape[1]
    networks = [_layers(parameters, width) for parameters in members]
    log_odds = np.zeros(len(inputs))
    for start in range(0, len(inputs), CHUNK):
        rows = slice(start, start + CHUNK)
        blocks = np.ascontiguousarray(inputs[rows]).reshape(-1, BLOCK, width)
        for layers in networks:
            log_odds[rows] += _forward(layers, blocks)[-1].ravel()
    return sigmoid(PLATT_SLOPE * log_odds / len(members) + PLATT_INTERCEPT)


class Table(NamedTuple):
    """Rows to train on."""

    inputs: Array  # (rows, features) int8, in LEVELS
    labels: Array
    weights: Array
    query_count: int


def train_ensemble(
    table: Table, members: int, epochs: float, rng: np.random.Generator, reporter: Reporter
) -> Array:
    """(members, parameters) Networks that minimise the weighted log loss, trained side by side."""
    steps = max(int(epochs * len(table.labels) / BATCH_SIZE), MIN_STEPS)
    reporter.progress("training the ranker", 0, members)
    trained = []
    with threadpool_limits(1, "blas"):
        for parameters in in_threads(lambda own: _train(table, steps, own), rng.spawn(members)):
            trained.append(parameters)
            reporter.progress("training the ranker", len(trained), members)
    return np.array(trained)


def _train(table: Table, steps: int, rng: np.random.Generator) -> Array:
    count, width = table.inputs.shape
    parameters = np.zeros(sum((a + 1) * b for a, b in pairwise((width, *WIDTHS))), "f4")
    layers = _layers(parameters, width)
    for layer in layers:
        layer[:-1] = rng.normal(0, len(layer) ** -0.5, layer[:-1].shape)
    parameters[-1] = -3  # most candidates are wrong
    optimizers = [*map(Soap, layers)]
    order = np.concatenate([rng.permutation(count) for _ in range(steps * BATCH_SIZE // count + 1)])
    for step, rows in enumerate(order[: steps * BATCH_SIZE].reshape(steps, -1)):
        rate = LEARNING_RATE * min((step + 1) / WARM_UP_STEPS, 1) * (1 - step / steps)
        *outputs, scores = _forward(layers, table.inputs.take(rows, 0) * np.float32(1 / LEVELS))
        error = (sigmoid(scores) - table.labels[rows, None]) * table.weights[rows, None]
        # Most rows are nearly right. Only a weighted sample of those is backpropagated.
        kept = np.flatnonzero(np.abs(error[:, 0]) > SMALL_ERROR * rng.random(len(error)))
        error = np.copysign(np.maximum(np.abs(error[kept]), SMALL_ERROR), error[kept])
        for depth in reversed(range(len(layers))):
            inputs = outputs[depth].take(kept, 0)
            gradient = np.vstack([inputs.T @ error, error.sum(axis=0)])
            if depth:
                error = error.dot(layers[depth][:-1].T) * _slope(inputs)
            optimizers[depth].update(gradient, step, rate)
    return parameters


class Soap:
    """AdamW in the eigenbases of a matrix's gradients (SOAP, Vyas et al. 2024).

    The features are strongly correlated, so it needs a quarter of plain AdamW's steps.
    """

    def __init__(self, matrix: Array) -> None:
        self.matrix = matrix
        self.momentum, self.variance = np.zeros_like(matrix), np.zeros_like(matrix)
        self.covariances = [np.zeros((size, size), "f4") for size in matrix.shape]

    def update(self, gradient: Array, step: int, rate: float) -> None:
        for covariance, factor in zip(self.covariances, (gradient, gradient.T), strict=True):
            covariance *= 0.98
            covariance += factor @ factor.T
        if step % (STEPS_PER_BASIS if step > STEPS_PER_BASIS else 8) == 0:
            self.bases = [np.linalg.eigh(covariance)[1] for covariance in self.covariances]
        left, right = self.bases
        self.momentum += 0.1 * (gradient - self.momentum)
        squares = (left.T @ gradient @ right) ** 2
        self.variance += max(0.02, 1 / (step + 1)) * (squares - self.variance)
        scaled = left.T @ self.momentum @ right / (np.sqrt(self.variance) + 1e-3)
        self.matrix -= rate * (left @ scaled @ right.T + WEIGHT_DECAY * self.matrix)


def sigmoid(log_odds: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-log_odds.clip(-30, 30))))


def _layers(parameters: Array, width: int) -> list[Array]:
    """Each layer's matrix, with its biases as the last row, as views of the one vector."""
    layers = []
    for above, below in pairwise((width, *WIDTHS)):
        size = (above + 1) * below
        layers.append(parameters[:size].reshape(-1, below))
        parameters = parameters[size:]
    return layers


def _forward(layers: list[Array], inputs: Array) -> list[Array]:
    outputs = [inputs]
    for layer in layers[:-1]:
        outputs.append(outputs[-1] @ layer[:-1])
        _squareplus(outputs[-1].reshape(-1, layer.shape[1]), layer[-1])
    return [*outputs, outputs[-1] @ layers[-1][:-1] + layers[-1][-1]]


@simd_kernel
def _squareplus(rows: Array, biases: Array) -> None:
    """In place, a smooth max(x + bias, 0), which suits counts better than ReLU (Barron 2021)."""
    for row in range(len(rows)):
        for unit in range(len(biases)):
            x = rows[row, unit] + biases[unit]
            rows[row, unit] = (x + np.sqrt(x * x + np.float32(1))) * np.float32(0.5)


def _slope(outputs: Array) -> Array:
    squares = outputs * outputs
    return np.asarray(squares / (squares + 0.25))
