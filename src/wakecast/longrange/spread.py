"""Draws from the mixture of components, and the ellipses that hold nine draws in ten."""

import numpy as np

from wakecast.core.arrays import Floats, Ints
from wakecast.core.forecast import COVERAGE

DEGREES_OF_FREEDOM = 4.0

# The R2 low-discrepancy sequence steps by 1/p and 1/p^2, where p is the plastic number.
_STEPS = np.array([0.7548776662466927, 0.5698402909980532])
_RAREST = 0.004
_SHAPE_ROUNDS = 4
_LEAST_HALF_AXIS_M = 30.0


def draw_components(weight: Floats, count: int, start: Floats) -> tuple[Ints, Floats]:
    """Components [case, draw], and errors [case, draw, 2] in their scales. Both are spread evenly.

    `start` has three uniform numbers for each case.
    """
    cumulative = np.cumsum(weight, axis=1, dtype=np.float64)
    cumulative /= cumulative[:, -1:]
    # With each case's number added, one search serves all cases.
    case = np.arange(len(weight))[:, None]
    due = case + (np.arange(count) + start[:, :1]) / count
    component = np.searchsorted((case + cumulative).ravel(), due) - case * weight.shape[1]
    uniform = (start[:, None, 1:] + np.arange(count)[:, None] * _STEPS) % 1
    outside = _RAREST + (1 - _RAREST) * uniform[..., 0]
    radius = np.sqrt(DEGREES_OF_FREEDOM * (outside ** (-2 / DEGREES_OF_FREEDOM) - 1))
    angle = 2 * np.pi * uniform[..., 1]
    return component, radius[..., None] * np.stack([np.cos(angle), np.sin(angle)], axis=-1)


def along_course(error_m: Floats, course: Floats) -> Floats:
    """Errors (along, across) as offsets in the ship's frame."""
    return error_m[..., :1] * course + error_m[..., 1:] * course[..., ::-1] * np.array([-1, 1], np.float32)


def holding_ellipses(offsets_m: Floats) -> Floats:
    """[..., 2, 2]: matrices that map the unit circle to an ellipse around nine in ten of [..., draw, 2]."""
    offsets_m = offsets_m.astype(np.float64)
    inside = np.ones(offsets_m.shape[:-1])
    # The shape is that of the draws inside the ellipse so far, so that far ones do not set it.
    for _ in range(_SHAPE_ROUNDS):
        moments = (offsets_m * inside[..., None]).swapaxes(-1, -2) @ offsets_m / offsets_m.shape[-2]
        root = np.linalg.cholesky(moments + _LEAST_HALF_AXIS_M**2 * np.eye(2))
        reach = np.linalg.norm(offsets_m @ np.linalg.inv(root).swapaxes(-1, -2), axis=-1)
        size = np.quantile(reach, COVERAGE, axis=-1, keepdims=True)
        inside = reach <= size
    return root * np.maximum(size, 1)[..., None]
