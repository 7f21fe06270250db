"""Samples of how a forecast may turn out, on a clock that all ships share."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from wakecast.core.arrays import Floats, Ints
from wakecast.core.forecast import Forecast
from wakecast.core.history import History
from wakecast.parallel.compiled import compiled
from wakecast.pipeline.sailing import ACROSS_M, ALONG_M, COLUMNS, RUN_M, describe_points, error_radius, sail

SAMPLES = 48

# Of Student's t. Most ships miss by far less than their ellipse, and a few by far more.
_DEGREES_OF_FREEDOM = 1.5
# Part of an ellipse's width is the bend of the route, which moving along the path already accounts for.
_SHARE_ACROSS = 0.8
_GOLDEN_ANGLE = np.pi * (3 - 5**0.5)


def _spiral_of_errors() -> Floats:
    """[sample, (along, across)]: an even spiral, with nine in ten inside the unit circle."""
    rank = np.arange(SAMPLES)
    radius = error_radius(1 - (rank + 0.5) / SAMPLES, _DEGREES_OF_FREEDOM)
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
    points = np.zeros((step_count + 1, COLUMNS))
    at_ticks = np.zeros((len(ticks_s), COLUMNS))
    sailed_m = np.empty((len(ticks_s), 2))
    for number, case in enumerate(cases):
        describe_points(paths.path_m[case], paths.spread_m[case], points)
        for tick, tick_s in enumerate(ticks_s):
            _interpolate(points, (tick_s + paths.age_s[case]) / paths.step_s, at_ticks[tick])
            uncertainty_m[number, tick] = max(at_ticks[tick, ALONG_M], at_ticks[tick, ACROSS_M])
        for sample in range(len(errors)):
            sail(points, at_ticks, errors[sample], sailed_m)
            _place(sailed_m, paths.origin_xyz[case], paths.axes[case], xyz[number, sample])
    return xyz, uncertainty_m


@compiled
def _interpolate(points: Floats, steps: float, result: Floats) -> None:
    """The distance sailed and the half-widths after so many steps. Past the end, the last leg goes on."""
    step = min(int(steps), len(points) - 2)
    for column in (RUN_M, ALONG_M, ACROSS_M):
        change = points[step + 1, column] - points[step, column]
        result[column] = max(points[step, column] + (steps - step) * change, 0.0)


@compiled
def _place(path_m: Floats, origin_xyz: Floats, axes: Floats, xyz: Floats) -> None:
    """Fill `xyz` [tick, xyz] with a path that is given in the ship's frame."""
    for tick in range(len(path_m)):
        ahead_m = path_m[tick, 0]
        starboard_m = path_m[tick, 1]
        for part in range(3):
            xyz[tick, part] = origin_xyz[part] + ahead_m * axes[0, part] + starboard_m * axes[1, part]
