"""The network that turns features into hazards. It is small enough to train in NumPy."""

from typing import NamedTuple

import numpy as np

from wakecast.core.arrays import Arrays, Floats
from wakecast.leaving.earlier_stays import SCHEDULES
from wakecast.leaving.features import Features
from wakecast.leaving.hazard import BINS

WIDTH = 64

# With all outputs zero, a ship leaves about once in ten hours.
_USUAL_LOG_HAZARD = np.float32(np.log(1 / 36_000))
_LOG_HAZARD_RANGE = (np.float32(np.log(1e-8)), np.float32(np.log(1 / 20)))


class Activations(NamedTuple):
    first: Floats
    second: Floats
    log_hazard: Floats  # per second, as [case, bin]


def initial_weights(features: Features, random: np.random.Generator) -> Arrays:
    inputs = features.values.shape[1]
    outputs = BINS + len(SCHEDULES)
    # A feature that training never sees set must have no effect when it is.
    is_ever_set = np.abs(features.values).max(axis=0) > 0
    weights = {
        "first": np.where(is_ever_set[:, None], random.normal(0, inputs**-0.5, (inputs, WIDTH)), 0),
        "first_bias": np.zeros(WIDTH),
        "second": random.normal(0, WIDTH**-0.5, (WIDTH, WIDTH)),
        "second_bias": np.zeros(WIDTH),
        "output": np.zeros((WIDTH, outputs)),
        "output_bias": np.zeros(outputs),
    }
    return {name: part.astype(np.float32) for name, part in weights.items()}


def forward(weights: Arrays, features: Features) -> Activations:
    """Two hidden layers give each bin's log hazard, and how much each schedule adds to it."""
    first = np.maximum(features.values @ weights["first"] + weights["first_bias"], 0)
    second = first + np.maximum(first @ weights["second"] + weights["second_bias"], 0)
    output = second @ weights["output"] + weights["output_bias"]
    scheduled = np.einsum("cs,csb->cb", output[:, BINS:], features.schedules)
    log_hazard = np.clip(_USUAL_LOG_HAZARD + output[:, :BINS] + scheduled, *_LOG_HAZARD_RANGE)
    return Activations(first, second, log_hazard)


def backward(weights: Arrays, features: Features, activations: Activations, by_log_hazard: Floats) -> Arrays:
    """The gradient of a loss by each weight, from its gradient by the log hazards."""
    first, second, _ = activations
    by_trust = np.einsum("cb,csb->cs", by_log_hazard, features.schedules)
    by_output = np.concatenate([by_log_hazard, by_trust], axis=1)
    by_second = by_output @ weights["output"].T
    by_second_sum = np.where(second > first, by_second, 0)
    by_first_sum = np.where(first > 0, by_second + by_second_sum @ weights["second"].T, 0)
    return {
        "first": features.values.T @ by_first_sum,
        "first_bias": by_first_sum.sum(axis=0),
        "second": first.T @ by_second_sum,
        "second_bias": by_second_sum.sum(axis=0),
        "output": second.T @ by_output,
        "output_bias": by_output.sum(axis=0),
    }
