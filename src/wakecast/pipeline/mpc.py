"""Corrects a path by model predictive control, after Wu et al. (Seq2Seq-CA, section 3.2).

A ship with speed v and course a moves as x' = v cos a, y' = v sin a. At each step, the changes of v and a
over the next few steps are chosen by gradient descent to minimise the sum of

    (2.5 - 0.5 cos theta) l  =  2.5 |d| - 0.5 d . (cos a, sin a)                                   (eq. 23)

where d runs from the ship to that step's point, l = |d|, and theta is the angle from the course to d. Only
the first change is carried out. The gradient passes through the linearised model of eqs. 16 and 19.

An update changes the speed by at most 1%, with a floor so that a ship can start, and the course by at most
1.5% of a full circle. The paper does not say how long an update lasts, so that is the caller's choice.
"""

from typing import NamedTuple

import numpy as np

from wakecast.core.arrays import Floats
from wakecast.core.errors import require_count
from wakecast.core.forecast import Forecast
from wakecast.core.history import History
from wakecast.parallel.compiled import compiled, in_threads, inlined

SPEED_SHARE = 0.01
SPEED_FLOOR_M_S = 0.02
MAX_SPEED_M_S = 53.0
TURN_DEG = 0.015 * 360
MAX_UPDATES_PER_STEP = 30

# The weights of eq. 23.
_DISTANCE_COST = 2.5
_HEADING_REWARD = 0.5

_STEPS_AHEAD = 5
_DESCENTS = 40
_FIRST_STRIDE = 0.6
_STRIDE_DECAY = 0.88
_CASES_PER_BATCH = 256

# The parts of a state, and of a control. A control of 1 is at its limit.
_STATE_SIZE = 6
_X, _Y, _SPEED, _COURSE, _COS, _SIN = range(_STATE_SIZE)
_CONTROL_SIZE = 2
_THROTTLE, _RUDDER = range(_CONTROL_SIZE)


class _Limits(NamedTuple):
    """The most that can change in one step."""

    step_s: float
    speed_share: float
    speed_floor_m_s: float
    turn_rad: float


def check_updates(per_step: int) -> None:
    require_count("mpc", per_step, 0, MAX_UPDATES_PER_STEP)


def correct(history: History, forecast: Forecast, updates_per_step: int) -> Forecast:
    """The forecast with paths that a ship could sail."""
    path_m = steer(forecast.path_m, history.speed_m_s, history.timing.step_s, updates_per_step)
    return forecast.moved_to(path_m)


def steer(points_m: Floats, speed_m_s: Floats, step_s: float, updates_per_step: int = 1) -> Floats:
    """Sail each ship through its points [case, step, 2], starting at the origin along the first axis."""
    check_updates(updates_per_step)
    points_m = np.ascontiguousarray(points_m, np.float64)
    path_m = np.zeros(points_m.shape)
    limits = _Limits(
        step_s=float(step_s),
        speed_share=SPEED_SHARE * updates_per_step,
        speed_floor_m_s=SPEED_FLOOR_M_S * updates_per_step,
        turn_rad=np.radians(TURN_DEG * updates_per_step),
    )
    in_threads(
        lambda rows: _steer(points_m[rows], speed_m_s[rows], limits, path_m[rows]),
        len(path_m),
        _CASES_PER_BATCH,
    )
    return path_m


@inlined
def _most_speed_change_m_s(speed_m_s: float, limits: _Limits) -> float:
    return max(limits.speed_share * speed_m_s, limits.speed_floor_m_s)


@compiled
def _sail(states: Floats, controls: Floats, limits: _Limits) -> None:
    """Fill in each state from the one before."""
    for step in range(len(controls)):
        speed = states[step, _SPEED]
        speed += controls[step, _THROTTLE] * _most_speed_change_m_s(speed, limits)
        speed = min(max(speed, 0.0), MAX_SPEED_M_S)
        course = states[step, _COURSE] + controls[step, _RUDDER] * limits.turn_rad
        after = step + 1
        states[after, _SPEED] = speed
        states[after, _COURSE] = course
        states[after, _COS] = np.cos(course)
        states[after, _SIN] = np.sin(course)
        states[after, _X] = states[step, _X] + limits.step_s * speed * states[after, _COS]
        states[after, _Y] = states[step, _Y] + limits.step_s * speed * states[after, _SIN]


@compiled
def _cost(states: Floats, points_m: Floats, limits: _Limits, gradient: Floats) -> float:
    """The cost of the states, and its gradient by the controls, gathered from the last step backwards."""
    cost = by_x = by_y = by_speed = by_course = 0.0
    for step in range(len(points_m) - 1, -1, -1):
        after = step + 1
        cos = states[after, _COS]
        sin = states[after, _SIN]
        dx = points_m[step, 0] - states[after, _X]
        dy = points_m[step, 1] - states[after, _Y]
        distance = np.sqrt(dx * dx + dy * dy + 1e-9)
        cost += _DISTANCE_COST * distance - _HEADING_REWARD * (dx * cos + dy * sin)
        by_x += _HEADING_REWARD * cos - _DISTANCE_COST * dx / distance
        by_y += _HEADING_REWARD * sin - _DISTANCE_COST * dy / distance
        by_speed += limits.step_s * (by_x * cos + by_y * sin)
        run_m = limits.step_s * states[after, _SPEED]
        by_course += run_m * (by_y * cos - by_x * sin) - _HEADING_REWARD * (dy * cos - dx * sin)
        gradient[step, _THROTTLE] = by_speed * _most_speed_change_m_s(states[step, _SPEED], limits)
        gradient[step, _RUDDER] = by_course * limits.turn_rad
    return cost


@inlined
def _optimise(
    states: Floats, points_m: Floats, limits: _Limits, controls: Floats, gradient: Floats, best: Floats
) -> None:
    """Descend from `controls`, and leave the cheapest that were met in `best`."""
    least_cost = np.inf
    stride = _FIRST_STRIDE
    for _ in range(_DESCENTS):
        _sail(states, controls[: len(points_m)], limits)
        cost = _cost(states, points_m, limits, gradient)
        for part in range(_CONTROL_SIZE):
            # The cost has a kink at each point, so only the gradient's direction is of use.
            steepest = 1e-12
            for step in range(len(points_m)):
                steepest = max(steepest, abs(gradient[step, part]))
            for step in range(len(points_m)):
                if cost < least_cost:
                    best[step, part] = controls[step, part]
                moved = controls[step, part] - stride * gradient[step, part] / steepest
                controls[step, part] = min(max(moved, -1.0), 1.0)
        least_cost = min(cost, least_cost)
        stride *= _STRIDE_DECAY


@compiled
def _steer(points_m: Floats, speed_m_s: Floats, limits: _Limits, path_m: Floats) -> None:
    gradient = np.zeros((_STEPS_AHEAD, _CONTROL_SIZE))
    states = np.zeros((_STEPS_AHEAD + 1, _STATE_SIZE))
    for case in range(len(points_m)):
        # A ship at rest whose points are all at its position has nothing to do.
        if not speed_m_s[case] and not points_m[case].any():
            continue
        controls = np.zeros((_STEPS_AHEAD, _CONTROL_SIZE))
        best = np.zeros((_STEPS_AHEAD, _CONTROL_SIZE))
        states[0] = 0.0
        states[0, _SPEED] = speed_m_s[case]
        for step in range(points_m.shape[1]):
            _optimise(states, points_m[case, step : step + _STEPS_AHEAD], limits, controls, gradient, best)
            _sail(states, best[:1], limits)
            for part in range(_STATE_SIZE):
                states[0, part] = states[1, part]
            path_m[case, step, 0] = states[0, _X]
            path_m[case, step, 1] = states[0, _Y]
            # The rest of this plan is the first guess at the next.
            for part in range(_CONTROL_SIZE):
                for ahead in range(_STEPS_AHEAD - 1):
                    controls[ahead, part] = best[ahead + 1, part]
                controls[-1, part] = 0.0
