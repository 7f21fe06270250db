"""Opens the `wake` of model format 1, whose network is today's with some parts missing."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np

from wakecast.core.arrays import Arrays
from wakecast.core.timing import Timing
from wakecast.forecasters.wake.features import input_sizes
from wakecast.forecasters.wake.reasoning import blank_weights, layer_sizes
from wakecast.memory.precedents import Matching

_NEVER = 1e4


def from_format_1(timing: Timing, settings: dict[str, Any], state: Arrays) -> tuple[dict[str, Any], Arrays]:
    """Settings and state that forecast as before: new inputs weigh nothing, and new parts are shut."""
    widened = blank_weights(layer_sizes(input_sizes(timing), len(timing.nodes_s), settings["width"]))
    for name in state.keys() - {"trust"}:
        widened[name.replace(".0.", ".").replace(".3.", "_again.")][tuple(map(slice, state[name].shape))] = (
            state[name]
        )
    # The first of the five things steered is the blend; "none of these passages" leaves no odds for branches.
    widened["steer.bias"][::5], widened["none.bias"][:] = -_NEVER, _NEVER
    kept = {
        "trust": state["trust"],
        "sight": np.array(dataclasses.astuple(timing)),
        "matching": np.array(Matching()),
    }
    return settings | {"base": False}, widened | kept
