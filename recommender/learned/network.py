"""A small neural network over the features' logarithms, which gives each candidate's log odds.

Evidence from several sources multiplies. A network learns that from far fewer queries than
boosted trees do, and in a fraction of the time.
"""

import math
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from tagfield.core.arrays import Array
from tagfield.core.compiled import in_threads
from tagfield.core.reporter import Reporter

WIDTHS = (64, 32, 1)
MIN_STEPS, WARM_UP_STEPS = 300, 100
ROWS_PER_STEP = 512
LEARNING_RATE, WEIGHT_DECAY = 0.007, 0.02
WORKERS, STEPS_PER_ROUND = 2, 50
LEVELS = 20  # in a standard deviation, when an input is kept as a byte
BLOCK = 16  # rows of one product when answering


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
    stacked = np.empty((len(names), *shape), "f4")
    for row, name in zip(stacked, names, strict=True):
        row[:] = features.get(name, 0)
    return stacked.reshape(len(names), -1)


def probabilities(parameters: Array, inputs: Array) -> Array:
    """The rows of `inputs` must fill whole blocks.

    Equal blocks keep a score from depending on its batch, and BLAS from starting threads.
    """
    width = inputs.shape[1]
    log_odds = _forward(_layers(parameters, width), inputs.reshape(-1, BLOCK, width))[-1]
    return sigmoid(log_odds.ravel().astype(float))


class Table(NamedTuple):
    """Rows to train on."""

    inputs: Array  # (rows, features) int8, in LEVELS
    labels: Array
    weights: Array


def train_network(table: Table, epochs: int, rng: np.random.Generator, reporter: Reporter) -> Array:
    """The parameters that minimise the weighted log loss, by AdamW.

    Workers take steps side by side and then average their parameters (local SGD). Their number
    is fixed, so the result does not depend on the cores.
    """
    rows, width = table.inputs.shape
    size = sum((above + 1) * below for above, below in pairwise((width, *WIDTHS)))
    states = np.zeros((WORKERS, 4, size), "f4")
    for matrix, _ in _layers(states[0, 0], width):
        matrix[:] = rng.normal(0, len(matrix) ** -0.5, matrix.shape)
    states[0, 0, -1] = -3  # most candidates are wrong
    states[:] = states[0]

    shape = WORKERS, STEPS_PER_ROUND, ROWS_PER_STEP
    rounds = max(epochs * rows // math.prod(shape), MIN_STEPS // STEPS_PER_ROUND)
    count, steps = rounds * math.prod(shape), np.arange(rounds * STEPS_PER_ROUND)
    order = np.concatenate([rng.permutation(rows) for _ in range(count // rows + 1)])
    rates = LEARNING_RATE * np.minimum(steps / WARM_UP_STEPS, 1) * (1 - steps / len(steps))
    for done, batches in enumerate(order[:count].reshape(rounds, *shape)):
        descend = partial(_descend, table, rates.reshape(rounds, -1)[done].tolist())
        states[:] = np.mean([*in_threads(descend, zip(states, batches, strict=True))], axis=0)
        reporter.progress("training the ranker", done + 1, rounds)
    return np.array(states[0, 0])


def _descend(table: Table, rates: list[float], work: tuple[Array, Array]) -> Array:
    state, batches = work
    parameters, gradient, momentum, variance = state
    layers, slopes = (_layers(vector, table.inputs.shape[1]) for vector in (parameters, gradient))
    for rate, rows in zip(rates, batches, strict=True):
        *outputs, scores = _forward(
            layers, table.inputs.take(rows, axis=0) * np.float32(1 / LEVELS)
        )
        error = (sigmoid(scores) - table.labels[rows, None]) * table.weights[rows, None]
        for depth in reversed(range(len(layers))):
            np.matmul(outputs[depth].T, error, out=slopes[depth][0])
            error.sum(axis=0, out=slopes[depth][1])
            if depth:
                error = error.dot(layers[depth][0].T) * _slope(outputs[depth])
        momentum += 0.1 * (gradient - momentum)
        variance += 0.01 * (gradient**2 - variance)
        parameters -= rate * (momentum / (np.sqrt(variance) + 1e-5) + WEIGHT_DECAY * parameters)
    return state


def sigmoid(log_odds: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-log_odds.clip(-30, 30))))


def _layers(parameters: Array, width: int) -> list[tuple[Array, Array]]:
    """Each layer's matrix and biases, as views of the one vector."""
    layers = []
    for above, below in pairwise((width, *WIDTHS)):
        size = (above + 1) * below
        block, parameters = parameters[:size].reshape(-1, below), parameters[size:]
        layers.append((block[:-1], block[-1]))
    return layers


def _forward(layers: list[tuple[Array, Array]], inputs: Array) -> list[Array]:
    outputs = [inputs]
    for depth, (matrix, biases) in enumerate(layers, 1):
        output = outputs[-1] @ matrix
        output += biases
        outputs.append(_squareplus(output) if depth < len(layers) else output)
    return outputs


def _squareplus(inputs: Array) -> Array:
    """A smooth max(x, 0), which suits counts better and costs little more (Barron 2021)."""
    inputs += np.sqrt(inputs * inputs + 1)
    inputs *= 0.5
    return inputs


def _slope(outputs: Array) -> Array:
    squares = outputs * outputs
    return np.asarray(squares / (squares + 0.25))
