"""Samples of how a forecast may turn out, on a clock that all ships share.

A ship that is late is behind on its route, and not off to one side of a bend. So an error along the path
moves the ship along the path, and only the error across takes it off. Measured in ellipses, each sample's
error keeps its size for the whole way.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from wakecast.core.arrays import Floats, Ints
from wakecast.core.forecast import COVERAGE, Forecast
from wakecast.core.history import History
from wakecast.parallel.compiled import compiled

SAMPLES = 48

# Of Student's t. Most ships miss by far less than their ellipse, and a few by far more.
_DEGREES_OF_FREEDOM = 1.5
# Part of an ellipse's width is the bend of the route, which moving along the path already accounts for.
_SHARE_ACROSS = 0.8
_GOLDEN_ANGLE = np.pi * (3 - 5**0.5)
_SHORTEST_LEG_M = 0.01  # a shorter leg keeps the direction of the one before

# The columns that describe each point of a path, in the ship's frame.
_AHEAD_M = 0
_STARBOARD_M = 1
_DIRECTION_AHEAD = 2
_DIRECTION_STARBOARD = 3
_RUN_M = 4  # the distance sailed
_ALONG_M = 5  # the half-width of the ellipse along the path
_ACROSS_M = 6
_COLUMNS = 7


def _spiral_of_errors() -> Floats:
    """[sample, (along, across)]: an even spiral, with nine in ten inside the unit circle."""
    rank = np.arange(SAMPLES)
    share_outside = np.append(1 - (rank + 0.5) / SAMPLES, 1 - COVERAGE)
    squared_radius = share_outside ** (-2 / _DEGREES_OF_FREEDOM) - 1
    radius = np.sqrt(squared_radius[:-1] / squared_radius[-1])
    angle = rank * _GOLDEN_ANGLE
    return radius[:, None] * np.stack([np.cos(angle), _SHARE_ACROSS * np.sin(angle)], axis=-1)


ERRORS = _spiral_of_errors()
NO_ERROR = np.zeros((1, 2))


class ForecastPaths(NamedTuple):
    """Forecasts in a form that compiled code can take."""

    path_m: Floats
    spread_m: Floats
    origin_xyz: Floats
    axes: Floats
    age_s: Floats  # of the last report, at the cut-off
    step_s: float

    @classmethod
    def of(cls, history: History, forecast: Forecast, cutoff_s: Floats) -> ForecastPaths:
        def uniform(array: Floats) -> Floats:
            """With one type and layout, the code is compiled once."""
            return np.array(array, np.float64, order="C")

        return cls(
            path_m=uniform(forecast.path_m),
            spread_m=uniform(forecast.spread_m),
            origin_xyz=uniform(history.frames.origin_xyz),
            axes=uniform(history.frames.axes),
            age_s=uniform(cutoff_s - history.issued_s),
            step_s=float(history.timing.step_s),
        )


@compiled
def sample_positions(
    paths: ForecastPaths, cases: Ints, ticks_s: Floats, errors: Floats
) -> tuple[Floats, Floats]:
    """Positions [case, error, tick, xyz] at ticks after the cut-off, and their uncertainty [case, tick]."""
    step_count = paths.path_m.shape[1]
    xyz = np.empty((len(cases), len(errors), len(ticks_s), 3), np.float32)
    uncertainty_m = np.empty((len(cases), len(ticks_s)), np.float32)
    points = np.zeros((step_count + 1, _COLUMNS))
    at_ticks = np.zeros((len(ticks_s), _COLUMNS))
    for number, case in enumerate(cases):
        _describe_points(paths.path_m[case], paths.spread_m[case], points)
        for tick, tick_s in enumerate(ticks_s):
            _interpolate(points, (tick_s + paths.age_s[case]) / paths.step_s, at_ticks[tick])
            uncertainty_m[number, tick] = max(at_ticks[tick, _ALONG_M], at_ticks[tick, _ACROSS_M])
        for sample in range(len(errors)):
            _sail(
                points,
                at_ticks,
                errors[sample],
                paths.origin_xyz[case],
                paths.axes[case],
                xyz[number, sample],
            )
    return xyz, uncertainty_m


@compiled
def _describe_points(path_m: Floats, spread_m: Floats, points: Floats) -> None:
    """Fill `points`. The first is the last report, where the ship heads straight ahead."""
    points[0, _DIRECTION_AHEAD] = 1
    for step in range(len(path_m)):
        before = points[step]
        point = points[step + 1]
        point[_AHEAD_M], point[_STARBOARD_M] = path_m[step]
        leg_ahead_m = point[_AHEAD_M] - before[_AHEAD_M]
        leg_starboard_m = point[_STARBOARD_M] - before[_STARBOARD_M]
        leg_m = np.hypot(leg_ahead_m, leg_starboard_m)
        if leg_m > _SHORTEST_LEG_M:
            ahead = leg_ahead_m / leg_m
            starboard = leg_starboard_m / leg_m
        else:
            ahead = before[_DIRECTION_AHEAD]
            starboard = before[_DIRECTION_STARBOARD]
        point[_DIRECTION_AHEAD] = ahead
        point[_DIRECTION_STARBOARD] = starboard
        point[_RUN_M] = before[_RUN_M] + leg_m

        # The ellipse is the unit circle times the matrix [[a, b], [c, d]]. Its area gives the width across.
        a, b = spread_m[step, 0]
        c, d = spread_m[step, 1]
        point[_ALONG_M] = np.hypot(ahead * a + starboard * c, ahead * b + starboard * d)
        point[_ACROSS_M] = abs(a * d - b * c) / point[_ALONG_M]


@compiled
def _interpolate(points: Floats, steps: float, result: Floats) -> None:
    """The distance sailed and the half-widths after so many steps. Past the end, the last leg goes on."""
    step = min(int(steps), len(points) - 2)
    for column in (_RUN_M, _ALONG_M, _ACROSS_M):
        change = points[step + 1, column] - points[step, column]
        result[column] = max(points[step, column] + (steps - step) * change, 0.0)


@compiled
def _sail(
    points: Floats, at_ticks: Floats, error: Floats, origin_xyz: Floats, axes: Floats, xyz: Floats
) -> None:
    """Fill `xyz` [tick, xyz] with one sample. A ship never sails backwards along its path."""
    error_along, error_across = error
    run_m = 0.0
    leg = 1
    for tick in range(len(at_ticks)):
        run_m = max(run_m, at_ticks[tick, _RUN_M] + error_along * at_ticks[tick, _ALONG_M])
        while leg < len(points) - 1 and points[leg, _RUN_M] < run_m:
            leg += 1
        short_m = points[leg, _RUN_M] - run_m
        aside_m = error_across * at_ticks[tick, _ACROSS_M]
        ahead = points[leg, _DIRECTION_AHEAD]
        starboard = points[leg, _DIRECTION_STARBOARD]
        ahead_m = points[leg, _AHEAD_M] - short_m * ahead - aside_m * starboard
        starboard_m = points[leg, _STARBOARD_M] - short_m * starboard + aside_m * ahead
        for part in range(3):
            xyz[tick, part] = origin_xyz[part] + ahead_m * axes[0, part] + starboard_m * axes[1, part]
