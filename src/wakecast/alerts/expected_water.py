"""The water that a ship was expected in: the paths that are drawn from an earlier forecast."""

from dataclasses import dataclass

import numpy as np

from wakecast.alerts.scene import Scene
from wakecast.alerts.surroundings import lane_width_m
from wakecast.core.arrays import Floats, Ints, Rows, batches, length
from wakecast.core.geodesy import Frames
from wakecast.memory.used_water import on_used_water
from wakecast.parallel.compiled import compiled
from wakecast.tracks.windows import Cases

_PATHS = 48
_FORECASTS_AT_ONCE = 1000
# Paths are read at evenly spaced points of this time, and as many again if the horizon is longer.
_SPAN_S = 1800.0
_POINTS = 15
# The points at which the paths are checked for used water, and those at which their lane is measured.
_WATER_POINTS = [2, 4, 7, 9, 14]
_LANE_POINTS = [4, 9]
_WIDEST_LANE_M = 600.0
_TINY_M2 = 1e-6


@dataclass(frozen=True)
class ExpectedWater(Rows):
    outside_m: Floats  # from the ship to the nearest path, however early or late it is on that
    unused_share: Floats  # how much of the paths lay outside used water
    lane_m: Floats  # the width of the lane that lay ahead


def expected_water(scene: Scene, rows: Ints, earlier: Ints) -> ExpectedWater:
    """Compare the reports in `rows` with the forecasts from the `earlier` ones. Each is made only once."""
    tracks = scene.tracks
    horizon_s = scene.model.timing.horizon_s
    shares = np.arange(1, _POINTS + 1) / _POINTS
    leads_s = np.union1d(shares * min(horizon_s, _SPAN_S), shares * horizon_s)
    result = ExpectedWater(*np.zeros((3, len(rows))))
    if not len(rows):
        return result

    issued, forecast_of_row = np.unique(earlier, return_inverse=True)
    for batch in batches(len(issued), _FORECASTS_AT_ONCE):
        cases = Cases(issued[batch], tracks.time_s[issued[batch]])
        fleet = scene.predictor.paths(cases)
        frames = fleet.history.frames
        paths_m = fleet.draw(_PATHS, leads_s, seed=0)

        own = np.flatnonzero((forecast_of_row >= batch.start) & (forecast_of_row < batch.stop))
        case = forecast_of_row[own] - batch.start
        here_m = frames[case].project(tracks.xyz[rows[own], None])[:, 0]
        result.outside_m[own] = _from_nearest_path_m(paths_m, case, np.ascontiguousarray(here_m))
        result.unused_share[own] = _unused_share(scene, cases, frames, paths_m)[case]
        result.lane_m[own] = _lane_ahead_m(scene, cases, frames, paths_m)[case]
    return result


def _unused_share(scene: Scene, cases: Cases, frames: Frames, paths_m: Floats) -> Floats:
    points_m = paths_m[:, :, _WATER_POINTS].reshape(len(cases), -1, 2)
    return 1 - on_used_water(scene.builder.memories, frames, cases.cutoff_s, points_m).mean(axis=1)


def _lane_ahead_m(scene: Scene, cases: Cases, frames: Frames, paths_m: Floats) -> Floats:
    """It is measured at drawn positions, since at a fork their median may lie between the branches."""
    points_m = paths_m[:, :, _LANE_POINTS]
    from_median_m = length(points_m - np.median(points_m, axis=1, keepdims=True))
    most_central = from_median_m.argmin(axis=1)[:, None, :, None]
    xyz = frames.unproject(np.take_along_axis(points_m, most_central, axis=1)[:, 0])
    time_s = cases.cutoff_s.repeat(len(_LANE_POINTS))
    widths_m = lane_width_m(scene, xyz.reshape(-1, 3), time_s, _WIDEST_LANE_M)
    return widths_m.reshape(len(cases), -1).mean(axis=1)


@compiled
def _from_nearest_path_m(paths_m: Floats, case: Ints, points_m: Floats) -> Floats:
    """From each point to the paths [case, path, lead, 2] of its case, which start at the origin."""
    least_m2 = np.full(len(case), np.inf)
    for point in range(len(case)):
        for path_m in paths_m[case[point]]:
            start_x = start_y = 0.0
            for lead in range(len(path_m)):
                leg_x = path_m[lead, 0] - start_x
                leg_y = path_m[lead, 1] - start_y
                x = points_m[point, 0] - start_x
                y = points_m[point, 1] - start_y
                share = min(max((x * leg_x + y * leg_y) / (leg_x**2 + leg_y**2 + _TINY_M2), 0.0), 1.0)
                least_m2[point] = min(least_m2[point], (x - share * leg_x) ** 2 + (y - share * leg_y) ** 2)
                start_x += leg_x
                start_y += leg_y
    return np.sqrt(least_m2)
