"""The network's layers: their sizes, and what their output channels mean. Their names are keys in files."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from wakecast.core.arrays import Arrays
from wakecast.memory.precedents import BEYOND, REPLAYS

# Values that vary with the lead are given at this many points, and joined by a spline. A separate value
# for each node would make zigzags where data is thin.
CONTROL_POINTS = 4

# Channels of the layer `vote`, for each replay of a passage.
VOTE_CHANNELS = 2
EARLY = 0
LATE = 1

# Channels of the layer `route_vote`, for each passage.
ROUTE_VOTE_CHANNELS = 2
LINE_VOTE = slice(0, 1)
ODDS_VOTE = 1

# Channels of the layer `output`, at each control point.
OUTPUT_CHANNELS = 7
TIME_GATE = slice(0, 1)
PULL = slice(1, 2)
CORRECTION = slice(2, 4)
ELLIPSE = slice(4, 7)

# Channels of the layer `steer`, at each control point.
STEER_CHANNELS = 5
BLEND = slice(0, 1)
LINE_GATE = slice(1, 2)
SPEED_GATE = slice(2, 3)
SPEED_CORRECTION = slice(3, 4)
SIDEWAYS_CORRECTION = slice(4, 5)

# Per node, the layer `decide` sees the mean replay (2), the spread of the replays, their mean change of
# speed, and the mean line (2).
_MEASURES_PER_NODE = 6
_WIDTH_PER_PASSAGE_WIDTH = 3


class InputSizes(NamedTuple):
    """How many numbers describe a ship, and how many a passage."""

    ship: int
    passage: int


class LayerSize(NamedTuple):
    inputs: int
    outputs: int


def layer_sizes(inputs: InputSizes, nodes: int, width: int) -> dict[str, LayerSize]:
    passage_width = width // _WIDTH_PER_PASSAGE_WIDTH
    control_points = min(CONTROL_POINTS, nodes)
    measures = _MEASURES_PER_NODE * nodes + 2 * len(BEYOND)
    return {
        "ship": LayerSize(inputs.ship, width),
        "ship_again": LayerSize(width, width),
        "passage": LayerSize(inputs.passage, passage_width),
        "ship_to_passage": LayerSize(width, passage_width),
        "passage_again": LayerSize(passage_width, passage_width),
        "notice": LayerSize(passage_width, 1),
        "overview": LayerSize(width + passage_width, width),
        "overview_to_passage": LayerSize(width, passage_width),
        "passage_last": LayerSize(passage_width, passage_width),
        "vote": LayerSize(passage_width, VOTE_CHANNELS * len(REPLAYS)),
        "route_vote": LayerSize(passage_width, ROUTE_VOTE_CHANNELS),
        "decide": LayerSize(2 * width + passage_width + measures, width),
        "decide_again": LayerSize(width, width),
        "output": LayerSize(width, OUTPUT_CHANNELS * control_points),
        "steer": LayerSize(width, STEER_CHANNELS * control_points),
        "none": LayerSize(width, 1),
    }


def blank_weights(sizes: Mapping[str, LayerSize]) -> Arrays:
    """Zeros for every weight.

    An input that training never saw has meaningless weights, so the masks `*_seen` keep it at zero.
    """
    weights: Arrays = {}
    for name in ("ship", "passage"):
        weights[f"{name}_seen"] = np.zeros(sizes[name].inputs, np.float32)
    for name, size in sizes.items():
        weights[f"{name}.weight"] = np.zeros((size.outputs, size.inputs), np.float32)
        weights[f"{name}.bias"] = np.zeros(size.outputs, np.float32)
    return weights
