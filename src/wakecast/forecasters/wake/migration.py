"""Opens the `wake` of older model formats, whose networks are today's with some parts missing."""

import dataclasses
from typing import Any

import numpy as np

from wakecast.core.arrays import Arrays
from wakecast.core.timing import Timing
from wakecast.forecasters.wake import layers
from wakecast.forecasters.wake.features import input_sizes
from wakecast.forecasters.wake.settings import STORED_TIMING
from wakecast.forecasters.wake.weights import Weights, base_weights
from wakecast.memory.precedents import Matching

_CERTAIN_LOGIT = 1e4


def from_format_1(timing: Timing, settings: dict[str, Any], state: Arrays) -> tuple[dict[str, Any], Arrays]:
    """Settings and state that forecast as before: new inputs weigh nothing, and new parts are shut."""
    sizes = layers.layer_sizes(input_sizes(timing), len(timing.nodes_s), settings["width"])
    weights = layers.blank_weights(sizes)
    for old_name in state.keys() - {"trust"}:
        # Pairs of layers were numbered 0 and 3 in one module.
        name = old_name.replace(".0.", ".").replace(".3.", "_again.")
        corner = tuple(slice(size) for size in state[old_name].shape)
        weights[name][corner] = state[old_name]

    # It had only the estimate by time, and no odds for other routes.
    weights["steer.bias"].reshape(-1, layers.STEER_CHANNELS)[:, layers.BLEND] = -_CERTAIN_LOGIT
    weights["none.bias"][:] = _CERTAIN_LOGIT
    rest = {
        "trust": state["trust"],
        STORED_TIMING: np.array(dataclasses.astuple(timing)),
        "matching": np.array(Matching()),
    }
    return settings | {"base": False}, weights | rest


def from_format_2(state: Arrays) -> Arrays:
    """It had no mixture, so it gets that of the base weights."""
    state = state | {"seeks_median": np.array([False])}
    if state["none.bias"].min() >= _CERTAIN_LOGIT:
        return state  # it began in format 1, and lacks the routes' odds that the mixture is shown
    return state | Weights(path={}, mixture=base_weights().mixture).arrays()
