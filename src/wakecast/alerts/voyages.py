"""Ways that a forecast may turn out, on a clock that all ships share.

A ship that is late is behind on its route, not off to one side of a bend. So an error along the path moves it
along the path, and only the error across takes it off. Each keeps its size, in ellipses, for the whole way.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from wakecast.core.arrays import Floats, Ints
from wakecast.core.forecast import COVERAGE, Forecast
from wakecast.core.history import History
from wakecast.parallel.compiled import compiled

DRAWS = 48
# Of Student's t. Most ships miss by far less than their ellipse, and a few by far more.
_DEGREES_OF_FREEDOM = 1.5
# Part of an ellipse's width is the bend of the route, which moving along the path accounts for.
_SHARE_ACROSS = 0.8
_GOLDEN_ANGLE = np.pi * (3 - 5**0.5)
AS_FORECAST = np.zeros((1, 2))


def _errors() -> Floats:
    """[draw, (along, across)]: an even spiral, with nine in ten inside the unit circle."""
    rank = np.arange(DRAWS)
    tails = np.array([*(1 - (rank + 0.5) / DRAWS), 1 - COVERAGE]) ** (-2 / _DEGREES_OF_FREEDOM) - 1
    return np.sqrt(tails[:-1] / tails[-1])[:, None] * np.stack(
        [np.cos(rank * _GOLDEN_ANGLE), _SHARE_ACROSS * np.sin(rank * _GOLDEN_ANGLE)], -1
    )


ERRORS = _errors()


class Voyages(NamedTuple):
    path_m: Floats
    spread_m: Floats
    origin_xyz: Floats
    axes: Floats
    age_s: Floats  # of the last report, at the cut-off
    step_s: float

    @classmethod
    def of(cls, history: History, forecast: Forecast, cutoff_s: Floats) -> Voyages:
        parts = (
            forecast.path_m,
            forecast.spread_m,
            history.frames.origin_xyz,
            history.frames.axes,
            cutoff_s - history.issued_s,
        )
        return cls._make(
            [*(np.array(part, np.float64, order="C") for part in parts), float(history.timing.step_s)]
        )


@compiled
def sail(voyages: Voyages, cases: Ints, ticks_s: Floats, errors: Floats) -> tuple[Floats, Floats]:
    """Where the ships are at ticks after their cut-off, [case, error, tick, xyz], and how unsure that is."""
    steps = voyages.path_m.shape[1]
    xyz = np.empty((len(cases), len(errors), len(ticks_s), 3), np.float32)
    doubt_m = np.empty((len(cases), len(ticks_s)), np.float32)
    # Per point, from the last report on: place, direction, distance run, half-widths along and across.
    line = np.zeros((steps + 1, 7))
    for number, case in enumerate(cases):
        _describe(voyages.path_m[case], voyages.spread_m[case], line)
        origin, axes = voyages.origin_xyz[case], voyages.axes[case]
        for draw in range(len(errors)):
            run_m, leg = 0.0, 1
            for tick, tick_s in enumerate(ticks_s):
                at = (tick_s + voyages.age_s[case]) / voyages.step_s
                step = min(int(at), steps - 1)
                late = at - step
                along_m = max(line[step, 5] + late * (line[step + 1, 5] - line[step, 5]), 0.0)
                across_m = max(line[step, 6] + late * (line[step + 1, 6] - line[step, 6]), 0.0)
                due_m = line[step, 4] + late * (line[step + 1, 4] - line[step, 4])
                run_m = max(run_m, due_m + errors[draw, 0] * along_m)
                while leg < steps and line[leg, 4] < run_m:
                    leg += 1
                short_m, aside_m = line[leg, 4] - run_m, errors[draw, 1] * across_m
                ahead = line[leg, 0] - short_m * line[leg, 2] - aside_m * line[leg, 3]
                starboard = line[leg, 1] - short_m * line[leg, 3] + aside_m * line[leg, 2]
                for part in range(3):
                    xyz[number, draw, tick, part] = (
                        origin[part] + ahead * axes[0, part] + starboard * axes[1, part]
                    )
                doubt_m[number, tick] = max(along_m, across_m)
    return xyz, doubt_m


@compiled
def _describe(path_m: Floats, spread_m: Floats, line: Floats) -> None:
    line[0, 2] = 1
    for step in range(len(path_m)):
        before, point = line[step], line[step + 1]
        point[0], point[1] = path_m[step, 0], path_m[step, 1]
        leg_m = np.hypot(point[0] - before[0], point[1] - before[1])
        for part in range(2):
            point[2 + part] = (point[part] - before[part]) / leg_m if leg_m > 0.01 else before[2 + part]
        (a, b), (c, d) = spread_m[step, 0], spread_m[step, 1]
        point[4] = before[4] + leg_m
        point[5] = np.hypot(point[2] * a + point[3] * c, point[2] * b + point[3] * d)
        point[6] = abs(a * d - b * c) / point[5]
