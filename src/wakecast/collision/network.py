"""The three small networks that judge meetings. Each turns a row of features into log odds."""

import functools
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from wakecast.core.arrays import Arrays
from wakecast.core.backend import NUMPY, Array, Backend
from wakecast.io.files.tensor_file import TensorFormat, group, require_like

BASE_FILE = Path(__file__).parents[1] / "data" / "collision.safetensors"
BASE_FORMAT = TensorFormat("collision base", 1)

# A habit adds to the log odds of a close pass in one user's waters. The kinds of pair have none, one or two
# large ships, which go the same way or opposite ways.
HABIT_KINDS = 6
HABIT_DISTANCES_M = (30.0, 50.0, 100.0, 200.0, 400.0)
HABITS = HABIT_KINDS * len(HABIT_DISTANCES_M)

# No feature counts as further from its mean than this many standard deviations.
_MOST_DEVIATIONS = 5.0


def log_odds(weights: Mapping[str, Array], inputs: Array, backend: Backend = NUMPY) -> Array:
    """On NumPy or on PyTorch."""
    return _layer(weights, "output", hidden_units(weights, inputs, backend), backend)[:, 0]


def hidden_units(weights: Mapping[str, Array], inputs: Array, backend: Backend = NUMPY) -> Array:
    scaled = ((inputs - weights["mean"]) / weights["deviation"]).clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)
    first = backend.dropout(backend.relu(_layer(weights, "first", scaled, backend)))
    return first + backend.relu(_layer(weights, "second", first, backend))


@functools.cache
def base_weights(name: str) -> Arrays:
    """The shipped weights of the network `screen`, `danger` or `odds`."""
    _, weights = BASE_FORMAT.read(BASE_FILE)
    return group(weights)[name]


def base_odds() -> Arrays:
    """The weights of `odds`, with no local habits."""
    return base_weights("odds") | {"habits": np.zeros(HABITS, np.float32)}


def restore_odds(weights: Arrays) -> Arrays:
    """Raises ValueError if stored arrays are not weights of `odds`."""
    require_like(base_odds(), weights, "the weights of the odds of a close pass")
    return dict(weights)


def _layer(weights: Mapping[str, Array], name: str, inputs: Array, backend: Backend) -> Array:
    return backend.linear(inputs, weights[f"{name}.weight"], weights[f"{name}.bias"])
