"""The network that weighs and shapes the mixture. Like the path's, it runs on NumPy and on PyTorch.

A component is a line and a pace. At each lead, the ship's coordinates along and across that line are
independent and logistic. A component's weight is the same at every lead, so it stands for whole paths:

    p(position at t) = sum over lines l and paces k of  w[l, k] * Logistic(along) * Logistic(across)

Coordinates are divided by the lead, so they are in m/s. Along a line, zero is the forecast's own run.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wakecast.core.backend import NUMPY, Array, Backend
from wakecast.forecasters.wake.layers import CONTROL_POINTS, LayerSize
from wakecast.forecasters.wake.network import Inputs

# The forecast's own, the passage's as it was sailed, the ship's present speed, and slowing to a stop.
PACES = ("forecast", "as sailed", "steady", "stopping")
AS_SAILED_PACE = PACES.index("as sailed")
STOPPING_PACE = PACES.index("stopping")

# The layer `shape` gives a gate, a shift and a scale, both along and across, per pace and control point.
_SHAPE_CHANNELS = 6
# Channels of the layer `weigh`, for each pace.
_WEIGH_CHANNELS = 2
_LOGIT, _SPEED_EXPONENT = range(_WEIGH_CHANNELS)

_SHIP_WIDTH = 128
_LINE_WIDTH = 64

# Where things start, before anything is learned. A ship begins as forecast, and joins the pace and the line.
_ABSENT_LOGIT = -1e4
_GATE_LOGIT = -3.0
_GATE_LOGIT_PER_LATENESS = 7.0
_LOG_ALONG_SCALE = -1.5
_LOG_ACROSS_SCALE = -2.5
_LOG_SCALE_LIMIT = 7.0
# No position is better known than a GPS fix.
_SMALLEST_SCALE_M = 2.0


class Outputs(NamedTuple):
    log_weight: Array  # [case, line, pace]
    speed_exponent: Array  # [case, line, pace]: how the scale along the line follows the passage's speed
    lines: Array  # [case, line, width]: from which `components` reads the rest
    unused_logit: Array  # [case]: that the ship will be off used water


class Components(NamedTuple):
    """[case, line, pace, node], in m/s."""

    along: Array
    along_scale: Array
    across: Array
    across_scale: Array


def layer_sizes(ship_inputs: int, line_inputs: int) -> dict[str, LayerSize]:
    return {
        "ship": LayerSize(ship_inputs, _SHIP_WIDTH),
        "ship_again": LayerSize(_SHIP_WIDTH, _SHIP_WIDTH),
        "line": LayerSize(line_inputs, _LINE_WIDTH),
        "ship_to_line": LayerSize(_SHIP_WIDTH, _LINE_WIDTH),
        "line_again": LayerSize(_LINE_WIDTH, _LINE_WIDTH),
        "attend": LayerSize(_LINE_WIDTH, 2),
        "overview": LayerSize(_SHIP_WIDTH + 2 * _LINE_WIDTH, _SHIP_WIDTH),
        "overview_to_line": LayerSize(_SHIP_WIDTH, _LINE_WIDTH),
        "line_last": LayerSize(_LINE_WIDTH, _LINE_WIDTH),
        "weigh": LayerSize(_LINE_WIDTH, len(PACES) * _WEIGH_CHANNELS),
        "shape": LayerSize(_LINE_WIDTH, _SHAPE_CHANNELS * len(PACES) * CONTROL_POINTS),
        "unused": LayerSize(_SHIP_WIDTH, 1),
    }


@dataclass(frozen=True)
class MixtureNetwork:
    weights: Mapping[str, Array]
    backend: Backend = NUMPY

    def __call__(self, batch: Inputs) -> Outputs:
        ops = self.backend
        absent = (_ABSENT_LOGIT * (1 - batch["present"]))[..., None]
        ship = ops.dropout(ops.silu(self._layer("ship", batch["ship"] * self.weights["ship_seen"])))
        ship = ops.silu(self._layer("ship_again", ship))
        lines = self._layer("line", batch["line"] * self.weights["line_seen"])
        lines = ops.relu(lines + self._layer("ship_to_line", ship)[:, None])
        lines = ops.relu(self._layer("line_again", lines))

        # Each line is judged again in the light of all.
        attention = ops.softmax(self._layer("attend", lines) + absent, 1)
        summary = (attention.mT @ lines).reshape(len(ship), 2 * _LINE_WIDTH)
        overview = ops.dropout(ops.silu(self._layer("overview", ops.xp.concatenate([ship, summary], -1))))
        update = self._layer("line_last", lines) + self._layer("overview_to_line", overview)[:, None]
        lines = lines + ops.relu(update)

        cases, line_count, _ = lines.shape
        weighed = self._layer("weigh", lines).reshape(cases, line_count, len(PACES), _WEIGH_CHANNELS)
        logits = (weighed[..., _LOGIT] + absent).reshape(cases, line_count * len(PACES))
        return Outputs(
            log_weight=ops.log_softmax(logits, -1).reshape(cases, line_count, len(PACES)),
            speed_exponent=weighed[..., _SPEED_EXPONENT],
            lines=lines,
            unused_logit=self._layer("unused", overview)[:, 0],
        )

    def components(self, outputs: Outputs, at_nodes: Inputs, spline: np.ndarray) -> Components:
        """The components at some nodes. `spline` [node, control point] has the rows of those nodes."""
        ops = self.backend
        xp = ops.xp
        cases, line_count, _ = outputs.lines.shape
        control = self._layer("shape", outputs.lines).reshape(-1, CONTROL_POINTS)
        shape = (control @ ops.constant(spline.T)).reshape(
            cases, line_count, _SHAPE_CHANNELS, len(PACES), len(spline)
        )
        pace_gate, along_shift, along_scale, offset_gate, across_shift, across_scale = ops.unstack(shape, 2)

        # Shifts and scales are in units of the forecast's own ellipse.
        log_unit = at_nodes["log_unit"][:, None, None]
        unit = xp.exp(log_unit)
        joined = _GATE_LOGIT + _GATE_LOGIT_PER_LATENESS * at_nodes["lateness"][:, None, None]
        floor = _SMALLEST_SCALE_M / at_nodes["lead_s"][:, None, None]
        # A passage that lay at its berth says more surely where the ship will be than one under way.
        along_scale = along_scale + outputs.speed_exponent[..., None] * at_nodes["log_speed"][:, :, None]

        def scale(channel: Array, start: float) -> Array:
            return floor + xp.exp((channel + (log_unit + start)).clip(-_LOG_SCALE_LIMIT, _LOG_SCALE_LIMIT))

        kept_offset = ops.sigmoid(offset_gate - joined) * at_nodes["offset"][:, :, None]
        return Components(
            along=ops.sigmoid(pace_gate + joined) * at_nodes["pace"] + unit * along_shift,
            along_scale=scale(along_scale, _LOG_ALONG_SCALE),
            across=kept_offset + unit * across_shift / 2,
            across_scale=scale(across_scale, _LOG_ACROSS_SCALE),
        )

    def _layer(self, name: str, inputs: Array) -> Array:
        return self.backend.linear(inputs, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])
