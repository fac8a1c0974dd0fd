"""A small neural network over the features' logarithms, which gives the trees a starting score.

Evidence from several contexts multiplies. A network learns that from far fewer queries than
trees do, and in a fraction of the time.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tagfield.core.arrays import Array

WIDTHS = (64, 32, 1)
EPOCHS = 4
MIN_STEPS = 300
ROWS_PER_STEP = 512
LEARNING_RATE = 0.005
WARM_UP_STEPS = 100
WEIGHT_DECAY = 0.02


@dataclass(frozen=True)
class Scaling:
    """Takes features, which are never negative, to standardised logarithms."""

    floors: Array
    means: Array
    scales: Array

    @classmethod
    def of(cls, features: Array) -> Scaling:
        sample = features[:: len(features) // 30_000 + 1]
        small = [np.quantile(x[x > 0], 0.15) if x.any() else 1 for x in sample.T]
        floors = np.maximum(small, sample.mean(axis=0) / 50, dtype=np.float32)
        logs = np.log(sample + floors)
        # Training says nothing about a feature that never varied, such as titles in a store
        # that has none, so it is switched off.
        varies = np.ptp(logs, axis=0) > 0
        return cls(floors, logs.mean(axis=0), varies / np.maximum(logs.std(axis=0), 0.5))

    def apply(self, features: Array) -> Array:
        inputs = np.add(features, self.floors, order="C")
        np.log(inputs, out=inputs)
        inputs -= self.means
        inputs *= self.scales
        return np.asarray(inputs.clip(-6, 6, out=inputs))


def network_scores(parameters: Array, inputs: Array) -> Array:
    """Log odds. Rows are multiplied one by one, so a row's score never depends on its batch."""
    return _forward(_layers(parameters, inputs.shape[1]), inputs[:, None])[-1].ravel()


def train_network(
    inputs: Array, labels: Array, weights: Array, random: np.random.Generator
) -> tuple[Array, Array]:
    """Minimise the weighted log loss with AdamW. Gives the parameters, and each row's log odds."""
    width = inputs.shape[1]
    size = sum((above + 1) * below for above, below in pairwise((width, *WIDTHS)))
    parameters, gradient, momentum, variance = np.zeros((4, size), np.float32)
    layers, slopes = _layers(parameters, width), _layers(gradient, width)
    for matrix, _ in layers:
        matrix[:] = random.normal(0, len(matrix) ** -0.5, matrix.shape)
    parameters[-1] = -3  # most candidates are wrong

    steps = max(EPOCHS * len(labels) // ROWS_PER_STEP, MIN_STEPS)
    epochs = range(steps * ROWS_PER_STEP // len(labels) + 1)
    order = np.concatenate([random.permutation(len(labels)) for _ in epochs])
    for step in range(steps):
        rows = order[step * ROWS_PER_STEP : (step + 1) * ROWS_PER_STEP]
        *outputs, scores = _forward(layers, inputs.take(rows, axis=0))
        error = (chance(scores) - labels[rows, None]) * weights[rows, None]
        for depth in reversed(range(len(layers))):
            np.matmul(outputs[depth].T, error, out=slopes[depth][0])
            error.sum(axis=0, out=slopes[depth][1])
            if depth:
                error = error.dot(layers[depth][0].T) * _slope(outputs[depth])
        momentum += 0.1 * (gradient - momentum)
        variance += 0.01 * (gradient**2 - variance)
        rate = LEARNING_RATE * min(step / WARM_UP_STEPS, 1) * (1 - step / steps)
        parameters -= rate * (momentum / (np.sqrt(variance) + 1e-5) + WEIGHT_DECAY * parameters)
    blocks = np.array_split(inputs, len(inputs) // ROWS_PER_STEP + 1)
    return parameters, np.concatenate([_forward(layers, block)[-1].ravel() for block in blocks])


def chance(log_odds: Array) -> Array:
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
