"""The network that weighs a ship's components at one lead, on NumPy and on PyTorch.

It weighs them twice. The second time, each is also told how many of the others end up near it.
"""

from collections.abc import Mapping
from typing import NamedTuple

from wakecast.core.backend import NUMPY, Array, Backend

_SHIP_WIDTH = 48
_WIDTH = 32
# Channels of the layer `output`.
_LOGIT, _LOG_ALONG, _LOG_ACROSS = range(3)
_COMPANY_SCALES = (0.03, 0.15)

_ABSENT_LOGIT = -1e4
_USUAL_LOG_SCALE = -2.5
_LOG_SCALE_RANGE = (-8.0, 1.5)
_MEDIAN_STEPS = 8
_TINY = 1e-9


def layer_sizes(ship: int, component: int) -> dict[str, tuple[int, int]]:
    """The inputs and outputs of each layer."""
    return {
        "ship": (ship, _SHIP_WIDTH),
        "ship_to_component": (_SHIP_WIDTH, _WIDTH),
        "component": (component, _WIDTH),
        "component_again": (_WIDTH, _WIDTH),
        "weigh": (_WIDTH, 1),
        "overview": (_SHIP_WIDTH + _WIDTH, _WIDTH),
        "revise": (_WIDTH + len(_COMPANY_SCALES), _WIDTH),
        "output": (_WIDTH, 3),
    }


class Outputs(NamedTuple):
    """[case, component]. Scales are in the units of the inputs' positions."""

    log_weight: Array
    along: Array
    across: Array


def weigh(weights: Mapping[str, Array], batch: Mapping[str, Array], ops: Backend = NUMPY) -> Outputs:
    xp = ops.xp

    def layer(name: str, inputs: Array) -> Array:
        return ops.linear(inputs, weights[f"{name}.weight"], weights[f"{name}.bias"])

    absent = _ABSENT_LOGIT * (1 - batch["is_present"])
    ship = ops.dropout(ops.silu(layer("ship", batch["ship"])))
    units = ops.relu(layer("component", batch["component"]) + layer("ship_to_component", ship)[:, None])
    units = ops.relu(layer("component_again", units))
    first_logit = layer("weigh", units)[..., 0] + absent
    first = ops.softmax(first_logit, -1)

    x, y = ops.unstack(batch["centre"], -1)
    apart = (x[:, None] - x[..., None]) ** 2 + (y[:, None] - y[..., None]) ** 2
    company = [xp.log(1 / (1 + apart / scale**2) @ first[..., None] + 1e-3) / 2 for scale in _COMPANY_SCALES]
    overview = layer("overview", xp.concatenate([ship, (first[:, None] @ units)[:, 0]], -1))
    revised = ops.relu(layer("revise", xp.concatenate([units, *company], -1)) + overview[:, None])
    output = layer("output", revised)
    scales = xp.exp((2 * output[..., _LOG_ALONG:] + _USUAL_LOG_SCALE).clip(*_LOG_SCALE_RANGE))
    return Outputs(ops.log_softmax(first_logit + output[..., _LOGIT], -1), scales[..., 0], scales[..., 1])


def median(weight: Array, centre: Array, blur: Array) -> Array:
    """[case, 2]: the point with the least expected distance from the ship, by Weiszfeld's iteration.

    `blur` is the square of each component's spread.
    """
    point = (weight[:, None] @ centre)[:, 0]
    for _ in range(_MEDIAN_STEPS):
        pull = weight / (((centre - point[:, None]) ** 2).sum(-1) + blur + _TINY) ** 0.5
        point = (pull[:, None] @ centre)[:, 0] / pull.sum(-1)[:, None]
    return point
