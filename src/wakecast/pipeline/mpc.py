"""Corrects a path by model predictive control, after Wu et al. (Seq2Seq-CA, section 3.2).

A ship with speed v and course a moves as x' = v cos a, y' = v sin a. At each step, the changes of v and a
over the next few steps are chosen by gradient descent to minimise the sum of

    (2.5 - 0.5 cos theta) l  =  2.5 |d| - 0.5 d . (cos a, sin a)                                   (eq. 23)

where d runs from the ship to that step's point, l = |d|, and theta is the angle from the course to d. Only
the first change is carried out. The gradient passes through the linearised model of eqs. 16 and 19.

An update changes the speed by at most 1%, with a floor so that a ship can start, and the course by at most
1.5% of a full circle. The paper does not say how long an update lasts, so that is the caller's choice.
"""

from __future__ import annotations

import numpy as np

from wakecast.core.arrays import Floats
from wakecast.core.errors import SettingError
from wakecast.core.forecast import Forecast
from wakecast.core.history import History
from wakecast.parallel.compiled import compiled, in_threads

SPEED_SHARE = 0.01
SPEED_FLOOR_M_S = 0.02
MAX_SPEED_M_S = 53.0
TURN_DEG = 0.015 * 360
MAX_UPDATES_PER_STEP = 30

_STEPS_AHEAD, _DESCENTS = 5, 40
_FIRST_STRIDE, _STRIDE_DECAY = 0.6, 0.88


def check_updates(per_step: int) -> None:
    if not isinstance(per_step, int) or not 0 <= per_step <= MAX_UPDATES_PER_STEP:
        raise SettingError(f"mpc must be a whole number from 0 to {MAX_UPDATES_PER_STEP}, not {per_step!r}")


def correct(history: History, forecast: Forecast, updates_per_step: int) -> Forecast:
    """The forecast with paths that a ship could sail."""
    return forecast.moved_to(
        steer(forecast.path_m, history.speed_m_s, history.timing.step_s, updates_per_step)
    )


def steer(points_m: Floats, speed_m_s: Floats, step_s: float, updates_per_step: int = 1) -> Floats:
    """Sail each ship through its points [case, step, 2], starting at the origin along the first axis."""
    check_updates(updates_per_step)
    points_m, path_m = np.ascontiguousarray(points_m, np.float64), np.zeros(points_m.shape)
    limits = (
        SPEED_SHARE * updates_per_step,
        SPEED_FLOOR_M_S * updates_per_step,
        np.radians(TURN_DEG * updates_per_step),
    )
    in_threads(
        lambda rows: _steer(points_m[rows], speed_m_s[rows], step_s, limits, path_m[rows]), len(path_m), 256
    )
    return path_m


@compiled
def _sail(states: Floats, controls: Floats, step_s: float, limits: tuple[float, float, float]) -> None:
    """Fill in each state (x, y, v, a, cos a, sin a) from the one before. A control of 1 is at its limit."""
    for step in range(len(controls)):
        speed = states[step, 2] + controls[step, 0] * max(limits[0] * states[step, 2], limits[1])
        speed, course = min(max(speed, 0.0), MAX_SPEED_M_S), states[step, 3] + controls[step, 1] * limits[2]
        cos, sin, after = np.cos(course), np.sin(course), step + 1
        states[after, 0] = states[step, 0] + step_s * speed * cos
        states[after, 1] = states[step, 1] + step_s * speed * sin
        states[after, 2] = speed
        states[after, 3] = course
        states[after, 4] = cos
        states[after, 5] = sin


@compiled
def _cost(
    states: Floats, points_m: Floats, step_s: float, limits: tuple[float, float, float], gradient: Floats
) -> float:
    """The cost of the states, and its gradient by the controls, gathered from the last step backwards."""
    cost = by_x = by_y = by_speed = by_course = 0.0
    for step in range(len(points_m) - 1, -1, -1):
        speed, cos, sin = states[step + 1, 2], states[step + 1, 4], states[step + 1, 5]
        dx, dy = points_m[step, 0] - states[step + 1, 0], points_m[step, 1] - states[step + 1, 1]
        distance = np.sqrt(dx * dx + dy * dy + 1e-9)
        cost += 2.5 * distance - 0.5 * (dx * cos + dy * sin)
        by_x += 0.5 * cos - 2.5 * dx / distance
        by_y += 0.5 * sin - 2.5 * dy / distance
        by_speed += step_s * (by_x * cos + by_y * sin)
        by_course += step_s * speed * (by_y * cos - by_x * sin) - 0.5 * (dy * cos - dx * sin)
        gradient[step, 0] = by_speed * max(limits[0] * states[step, 2], limits[1])
        gradient[step, 1] = by_course * limits[2]
    return cost


@compiled
def _steer(
    points_m: Floats, speed_m_s: Floats, step_s: float, limits: tuple[float, float, float], path_m: Floats
) -> None:
    gradient, states = np.zeros((_STEPS_AHEAD, 2)), np.zeros((_STEPS_AHEAD + 1, 6))
    for case in range(len(points_m)):
        controls, best = np.zeros((_STEPS_AHEAD, 2)), np.zeros((_STEPS_AHEAD, 2))
        states[0] = 0.0
        states[0, 2] = speed_m_s[case]
        # A ship at rest whose points are all at its position has nothing to do.
        for step in range(points_m.shape[1] if speed_m_s[case] or points_m[case].any() else 0):
            ahead_m = points_m[case, step : step + _STEPS_AHEAD]
            least, stride = np.inf, _FIRST_STRIDE
            for _ in range(_DESCENTS):
                _sail(states, controls[: len(ahead_m)], step_s, limits)
                cost = _cost(states, ahead_m, step_s, limits, gradient)
                for part in range(2):
                    # The cost has a kink at each point, so only the gradient's direction is of use.
                    steepest = 1e-12
                    for ahead in range(len(ahead_m)):
                        steepest = max(steepest, abs(gradient[ahead, part]))
                    for ahead in range(len(ahead_m)):
                        if cost < least:
                            best[ahead, part] = controls[ahead, part]
                        moved = controls[ahead, part] - stride * gradient[ahead, part] / steepest
                        controls[ahead, part] = min(max(moved, -1.0), 1.0)
                least, stride = min(cost, least), stride * _STRIDE_DECAY
            _sail(states, best[:1], step_s, limits)
            for part in range(6):
                states[0, part] = states[1, part]
            for part in range(2):
                path_m[case, step, part] = states[0, part]
                for ahead in range(_STEPS_AHEAD):
                    controls[ahead, part] = best[ahead + 1, part] if ahead + 1 < _STEPS_AHEAD else 0.0
