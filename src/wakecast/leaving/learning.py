"""Fits the network by the likelihood of the times of leaving. A track that ends first is censored there."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from wakecast.core.arrays import Arrays, Floats, batches
from wakecast.leaving.examples import Stays
from wakecast.leaving.hazard import EDGES_S, time_in_bins_s
from wakecast.leaving.network import backward, forward

# Most forecasts are for half an hour, so the later bins weigh less.
_BIN_WEIGHT = np.minimum(1800 / EDGES_S[1:], 1).astype(np.float32) ** 2
_MOMENTUM = 0.9
_SQUARE_MOMENTUM = 0.995
_EPSILON = 1e-8


@dataclass(frozen=True)
class Descent:
    """The settings of Adam. The learning rate falls to zero over the epochs."""

    epochs: int
    learning_rate: float
    decay: float  # how strongly the weights are pulled to their anchor
    input_noise: float  # keeps the network from knowing a stay by its exact features
    batch_size: int = 512


def loss(weights: Arrays, stays: Stays) -> float:
    """The mean negative log likelihood."""
    log_hazard = forward(weights, stays.features).log_hazard
    exposure_s, events = _targets(stays)
    return float((exposure_s * np.exp(log_hazard) - events * log_hazard).sum(dtype=float) / len(stays))


def descend(
    start: Arrays, anchor: Arrays, stays: Stays, descent: Descent, random: np.random.Generator
) -> Iterator[Arrays]:
    """Train from `start`, and give the weights after each epoch."""
    weights = {name: part.copy() for name, part in start.items()}
    mean = {name: np.zeros_like(part) for name, part in start.items()}
    mean_square = {name: np.zeros_like(part) for name, part in start.items()}
    exposure_s, events = _targets(stays)
    noise_scale = np.float32(descent.input_noise) * stays.features.values.std(axis=0)
    parts = batches(len(stays), descent.batch_size)
    step = 0
    for _ in range(descent.epochs):
        order = random.permutation(len(stays))
        for part in parts:
            rows = order[part]
            features = stays.features[rows]
            features.values[:] += noise_scale * random.standard_normal(features.values.shape, np.float32)
            activations = forward(weights, features)
            by_log_hazard = (exposure_s[rows] * np.exp(activations.log_hazard) - events[rows]) / len(rows)

            rate = descent.learning_rate * (1 - step / (descent.epochs * len(parts)))
            step += 1
            unbiasing = (1 - _SQUARE_MOMENTUM**step) ** 0.5 / (1 - _MOMENTUM**step)
            for name, gradient in backward(weights, features, activations, by_log_hazard).items():
                mean[name] += (1 - _MOMENTUM) * (gradient - mean[name])
                mean_square[name] += (1 - _SQUARE_MOMENTUM) * (gradient**2 - mean_square[name])
                direction = unbiasing * mean[name] / (np.sqrt(mean_square[name]) + _EPSILON)
                weights[name] -= rate * (direction + descent.decay * (weights[name] - anchor[name]))
        yield {name: part.copy() for name, part in weights.items()}


def _targets(stays: Stays) -> tuple[Floats, Floats]:
    """The time that each ship spent in each bin, and whether it left there. Both are weighted."""
    weight = (stays.weight / stays.weight.mean())[:, None] * _BIN_WEIGHT
    observed_s = stays.observed_s[:, None]
    ends_in_bin = (observed_s > EDGES_S[:-1]) & (observed_s <= EDGES_S[1:])
    events = np.where(ends_in_bin & stays.has_left[:, None], weight, 0)
    exposure_s = time_in_bins_s(stays.observed_s) * weight
    return exposure_s.astype(np.float32), events.astype(np.float32)
