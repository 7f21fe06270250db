"""Rolling forecasts: a few steps at a time, each fed back as if it had happened."""

import numpy as np

from wakecast.core.arrays import Floats, length
from wakecast.core.geodesy import KNOT_M_S, angle_deg, wrap_180, wrap_360
from wakecast.core.history import COG, HEADING, SOG
from wakecast.core.timing import Timing
from wakecast.forecasters.papers.shared.frame import POSITION, Window
from wakecast.forecasters.papers.shared.network import FramedNetwork
from wakecast.forecasters.papers.shared.ship_frame import frames_of, path_of


def roll(network: FramedNetwork, window: Window, timing: Timing) -> tuple[Floats, Floats | None]:
    """The forecast as fixes, and its Gaussians if one call of the network reaches the horizon."""
    steps = len(timing.leads_s)
    parts: list[Floats] = []
    while sum(part.shape[1] for part in parts) < steps:
        future, spread_m = network.predict(window)
        future = _with_motion(window.past, future, timing.step_s)
        parts.append(future)
        window = _slide(window, future)
    fixes = np.concatenate(parts, axis=1)[:, :steps]
    if len(parts) > 1:
        return fixes, None
    return fixes, spread_m


def _with_motion(past: Floats, future: Floats, step_s: float) -> Floats:
    """The future, with the speed and course of its legs wherever the network gave none."""
    frames = frames_of(past)
    legs_m = np.diff(path_of(future, frames), axis=1, prepend=0)
    course_deg = wrap_360(frames.course_deg[:, None] + angle_deg(legs_m))
    drift_deg = (past[:, -1, HEADING] - past[:, -1, COG])[:, None]
    derived = future.copy()
    derived[..., SOG] = length(legs_m) / step_s / KNOT_M_S
    derived[..., COG] = course_deg
    derived[..., HEADING] = wrap_360(course_deg + drift_deg)
    return np.where(np.isnan(future), derived, future)


def _slide(window: Window, future: Floats) -> Window:
    """The window after `future` has happened. Neighbours repeat their last leg meanwhile."""
    steps = future.shape[1]
    past = np.concatenate([window.past, future], axis=1)[:, steps:]
    neighbours = window.neighbours
    if neighbours is not None and neighbours.shape[2] > 1:
        last_leg_deg = wrap_180(neighbours[:, :, -1:, POSITION] - neighbours[:, :, -2:-1, POSITION])
        neighbours = neighbours.copy()
        neighbours[..., POSITION] += steps * last_leg_deg
    return Window(past, neighbours)
