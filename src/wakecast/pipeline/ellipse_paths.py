"""Sampled paths for a forecast that has only ellipses, and perhaps other routes."""

from dataclasses import dataclass

import numpy as np

from wakecast.core.arrays import Bools, Floats, Ints
from wakecast.core.forecast import Forecast
from wakecast.core.seeds import uniforms
from wakecast.core.timing import Timing
from wakecast.parallel.compiled import compiled, inlined
from wakecast.pipeline.sailing import COLUMNS, describe_points, error_radius, sail

# Of Student's t. Most ships miss by far less than their ellipse, and a few by more.
_DEGREES_OF_FREEDOM = 3.0
# In ellipses. A larger error would take a speed that the ship does not have.
_LARGEST_ERROR = 2.0


@dataclass(frozen=True)
class EllipsePaths:
    """A `Distribution` in which each path keeps one route, and one error as measured in ellipses."""

    forecast: Forecast
    timing: Timing
    moving: Bools  # the other ships have no route, and may be off in any direction

    def draw(self, count: int, leads_s: Floats, seeds: Ints) -> Floats:
        share_outside, turns, route_choice = uniforms(seeds, count, channels=3)
        radius = np.minimum(error_radius(share_outside, _DEGREES_OF_FREEDOM), _LARGEST_ERROR)
        angle_rad = 2 * np.pi * turns
        errors = np.stack([radius * np.cos(angle_rad), radius * np.sin(angle_rad)], axis=-1)
        routes_m, route = self._choose_routes(route_choice)
        spread_m = np.array(self.forecast.spread_m, np.float64, order="C")
        steps = np.array(leads_s, np.float64) / self.timing.step_s
        return _sail_all(routes_m, spread_m, np.array(self.moving), route, errors, steps)

    def _choose_routes(self, choice: Floats) -> tuple[Floats, Ints]:
        """The routes [case, route, step, 2], the served one last, and each sample's [case, count]."""
        routes_m = self.forecast.path_m[:, None]
        route = np.zeros(choice.shape, np.int64)
        branches = self.forecast.branches
        if branches is not None:
            routes_m = np.concatenate([branches.path_m, routes_m], axis=1)
            passed = branches.probability.cumsum(axis=1)[:, None] <= choice[..., None]
            route = np.count_nonzero(passed, axis=-1)
        return np.array(routes_m, np.float64, order="C"), route


@compiled
def _sail_all(
    routes_m: Floats, spread_m: Floats, moving: Bools, route: Ints, errors: Floats, steps: Floats
) -> Floats:
    """Each sample is sailed step by step and then read off, so that it does not depend on the leads."""
    case_count, route_count, step_count, _ = routes_m.shape
    drawn_m = np.empty((case_count, route.shape[1], len(steps), 2), np.float32)
    points = np.zeros((route_count, step_count + 1, COLUMNS))
    path_m = np.zeros((step_count + 1, 2))
    for case in range(case_count):
        for number in range(route_count):
            describe_points(routes_m[case, number], spread_m[case], points[number])
        for sample, taken in enumerate(route[case]):
            if moving[case]:
                sail(points[taken], points[taken], errors[case, sample], path_m)
            else:
                _drift(routes_m[case, taken], spread_m[case], errors[case, sample], path_m)
            _read_off(path_m, steps, drawn_m[case, sample])
    return drawn_m


@inlined
def _drift(centre_m: Floats, spread_m: Floats, error: Floats, path_m: Floats) -> None:
    for step in range(len(centre_m)):
        for axis in range(2):
            off_m = spread_m[step, axis, 0] * error[0] + spread_m[step, axis, 1] * error[1]
            path_m[step + 1, axis] = centre_m[step, axis] + off_m


@inlined
def _read_off(path_m: Floats, steps: Floats, result_m: Floats) -> None:
    for lead in range(len(steps)):
        before = min(int(steps[lead]), len(path_m) - 2)
        for axis in range(2):
            leg_m = path_m[before + 1, axis] - path_m[before, axis]
            result_m[lead, axis] = path_m[before, axis] + (steps[lead] - before) * leg_m
