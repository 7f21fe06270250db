"""Rolling forecasts: a few steps at a time, each fed back as if it had happened."""

from __future__ import annotations

import numpy as np

from wakecast.core.arrays import Floats, length
from wakecast.core.geodesy import KNOT_M_S, angle_deg, wrap_180, wrap_360
from wakecast.core.history import COG, HEADING, SOG
from wakecast.core.timing import Timing
from wakecast.forecasters.papers.shared.frame import Window
from wakecast.forecasters.papers.shared.framed import Framed
from wakecast.forecasters.papers.shared.ship_frame import frames_of, path_of


def roll(network: Framed, window: Window, timing: Timing) -> tuple[Floats, Floats | None]:
    """The forecast as fixes, and its Gaussians if one call of the network reaches the horizon."""
    legs: list[Floats] = []
    while sum(leg.shape[1] for leg in legs) < len(timing.leads_s):
        future, spread_m = network.answer(window)
        legs.append(_with_motion(window.past, future, timing.step_s))
        window = _slide(window, legs[-1])
    return np.concatenate(legs, axis=1)[:, : len(timing.leads_s)], spread_m if len(legs) == 1 else None


def _with_motion(past: Floats, future: Floats, step_s: float) -> Floats:
    """The future, with the speed and course of its legs wherever the network gave none."""
    frames = frames_of(past)
    legs_m = np.diff(path_of(future, frames), axis=1, prepend=0)
    course_deg = wrap_360(frames.course_deg[:, None] + angle_deg(legs_m))
    drift_deg = (past[:, -1, HEADING] - past[:, -1, COG])[:, None]
    sailed = future.copy()
    sailed[..., SOG] = length(legs_m) / step_s / KNOT_M_S
    sailed[..., COG] = course_deg
    sailed[..., HEADING] = wrap_360(course_deg + drift_deg)
    return np.where(np.isnan(future), sailed, future)


def _slide(window: Window, future: Floats) -> Window:
    """The window after `future` has happened. Neighbours hold their last leg meanwhile."""
    past, others, steps = np.concatenate([window.past, future], axis=1), window.neighbours, future.shape[1]
    if others is not None and others.shape[2] > 1:
        others = others.copy()
        others[..., :SOG] += steps * wrap_180(others[:, :, -1:, :SOG] - others[:, :, -2:-1, :SOG])
    return Window(past[:, steps:], others)
