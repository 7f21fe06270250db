"""Tells paths that share a route, at whatever speed, from paths that fork."""

from __future__ import annotations

import numpy as np

from wakecast.core.arrays import Floats, Ints, length
from wakecast.core.forecast import Branches
from wakecast.memory.precedents import STEADY, Precedents
from wakecast.parallel.compiled import compiled, in_threads

# A path has left a route when it is off it by a lane's width, and by a share of its distance from the start.
_LANE_M, _SHARE_OF_RANGE = 200.0, 0.15
_MOST_BRANCHES, _LEAST_PROBABILITY = 2, 0.1
# A branch sets out as the forecast does, since the ship's own motion says more about its first minutes.
_PARTING_S = 300.0


def routes_m(found: Precedents) -> Floats:
    """The line that each passage took, however fast: [case, passage, point, 2], from the ship's position."""
    return np.concatenate([found.future_m[:, :, STEADY], found.beyond_m], axis=2)


def find_routes(
    forecast_m: Floats, found: Precedents, odds: Floats, nodes_s: Floats
) -> tuple[Floats, Branches]:
    """The path to serve and the branches that part from it, at the knots. A branch is its likeliest passage.

    `odds` are each passage's. What is left of them, with those of the rare branches, goes to the forecast. A
    forecast that runs between two branches, where hardly any ship went, is moved onto the likelier.
    """
    odds, lines_m, cases = odds[:, :-1], routes_m(found), np.arange(len(odds))[:, None]
    single_m, ranked = forecast_m.astype(np.float32), np.argsort(-odds, axis=1, kind="stable")
    leader = np.concatenate(
        in_threads(lambda rows: _leaders(single_m[rows], lines_m[rows], ranked[rows]), len(odds), 1024)
    )
    grouped = np.einsum(
        "cp,cpl->cl", odds, leader[..., None] == np.arange(max(leader.shape[-1], _MOST_BRANCHES + 1))
    )
    order = np.argsort(-grouped, axis=1, kind="stable")[:, : _MOST_BRANCHES + 1]
    probability = grouped[cases, order] * (grouped[cases, order] >= _LEAST_PROBABILITY)
    best = cases, np.minimum(order, leader.shape[-1] - 1)
    theirs_m = (
        lines_m[best][:, :, : len(nodes_s)]
        + found.offset_m[best][:, :, None] * (nodes_s / nodes_s[-1])[:, None]
    )
    paths_m = (
        forecast_m[:, None] + (theirs_m - forecast_m[:, None]) * np.minimum(nodes_s / _PARTING_S, 1)[:, None]
    )

    between = ((odds * (leader < 0)).sum(axis=1) < _LEAST_PROBABILITY) & (probability[:, 1] > 0)
    served_m = forecast_m.copy()
    for case in np.flatnonzero(between):
        served_m[case] = _at_the_pace_of(forecast_m[case], paths_m[case, 0])
    others = cases, np.arange(_MOST_BRANCHES) + between[:, None]
    # Summed odds proved too sure on validation, and their roots about right.
    roots = np.sqrt(probability[others])
    own_root = np.sqrt(np.maximum(1 - probability[others].sum(axis=1, keepdims=True), 0))
    return served_m, Branches(roots / (own_root + roots.sum(axis=1, keepdims=True)), paths_m[others])


def _at_the_pace_of(paced_m: Floats, line_m: Floats) -> Floats:
    run_m, line_run_m = (
        np.r_[0, length(np.diff(path_m, axis=0, prepend=0)).cumsum()] for path_m in (paced_m, line_m)
    )
    return np.stack([np.interp(run_m[1:], line_run_m, np.r_[0, axis_m]) for axis_m in line_m.T], axis=-1)


@compiled
def _stray(path_m: Floats, route_m: Floats, enough: float) -> float:
    """How far a path gets from a route, both from the origin, or at least `enough`. NaNs are skipped."""
    worst = 0.0
    # From the far end, where paths part.
    for point in range(len(path_m) - 1, -1, -1):
        x, y = path_m[point, 0], path_m[point, 1]
        nearest, from_x, from_y = np.inf, 0.0, 0.0
        for corner in range(len(route_m)):
            to_x, to_y = route_m[corner, 0], route_m[corner, 1]
            leg_x, leg_y = to_x - from_x, to_y - from_y
            along = ((x - from_x) * leg_x + (y - from_y) * leg_y) / max(leg_x**2 + leg_y**2, 1e-6)
            along = min(max(along, 0.0), 1.0)
            nearest = min(nearest, (from_x + along * leg_x - x) ** 2 + (from_y + along * leg_y - y) ** 2)
            from_x, from_y = to_x, to_y
        if np.isfinite(x):
            worst = max(worst, np.sqrt(nearest) / (_LANE_M + _SHARE_OF_RANGE * np.sqrt(x * x + y * y)))
        if worst > enough:
            break
    return worst


@compiled
def strays(paths_m: Floats, routes_m: Floats) -> Floats:
    """[case, route]: how far each case's path gets from each of its routes. Above 1, it has left it."""
    result = np.empty((len(routes_m), routes_m.shape[1]), np.float32)
    for case in range(len(result)):
        for route in range(result.shape[1]):
            result[case, route] = _stray(paths_m[case], routes_m[case, route], np.inf)
    return result


@compiled
def _leaders(forecast_m: Floats, routes_m: Floats, order: Ints) -> Ints:
    """[case, route]: -1 where it runs with the forecast, or else the first in `order` that it runs with."""
    knots, leader = forecast_m.shape[1], np.full(order.shape, -1)
    for case in range(len(order)):
        lines_m = routes_m[case]
        for rank, route in enumerate(order[case]):
            # One may end sooner than the other, so it is enough that either lies along the other.
            if (
                _stray(forecast_m[case], lines_m[route], 1.0) <= 1
                or _stray(lines_m[route, :knots], forecast_m[case], 1.0) <= 1
            ):
                continue
            leader[case, route] = route
            for other in order[case, :rank]:
                if leader[case, other] == other and _stray(lines_m[route, :knots], lines_m[other], 1.0) <= 1:
                    leader[case, route] = other
                    break
    return leader
