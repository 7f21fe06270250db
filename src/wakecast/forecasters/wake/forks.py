"""Tells paths that share a route, at whatever speed, from paths that fork."""

import numpy as np

from wakecast.core.arrays import Bools, Floats, Ints
from wakecast.core.forecast import Branches
from wakecast.memory.precedents import STEADY, Precedents
from wakecast.parallel.compiled import compiled, inlined

# A path has left a line when it is off it by a lane's width, and by a share of its distance from the start.
_LANE_M = 200.0
_SHARE_OF_RANGE = 0.15

_MOST_BRANCHES = 2
_LEAST_PROBABILITY = 0.1
_PARTING_S = 360.0
_WITH_THE_FORECAST = -1


def lines_of(found: Precedents) -> Floats:
    """The line that each passage took, however fast: [case, passage, point, 2], from the ship's position."""
    return np.concatenate([found.future_m[:, :, STEADY], found.beyond_m], axis=2)


def is_between_routes(forecast_m: Floats, found: Precedents, odds: Floats) -> Bools:
    """Whether each forecast runs between two branches, where hardly any ship went."""
    leader = _group_by_route(forecast_m, lines_of(found), odds)
    probability, _ = _likeliest_routes(leader, odds)
    return (_odds_with_forecast(leader, odds) < _LEAST_PROBABILITY) & (probability[:, 1] > 0)


def find_branches(forecast_m: Floats, found: Precedents, odds: Floats, nodes_s: Floats) -> Branches:
    """The routes that part from a forecast, at the nodes. A branch is drawn as its likeliest passage.

    `odds` are each passage's. The probabilities are for a ship that takes one of the routes shown, so the
    odds of anything else are shared out among those.
    """
    lines_m = lines_of(found)
    leader = _group_by_route(forecast_m, lines_m, odds)
    branch_odds, best = _likeliest_routes(leader, odds)
    forecast_odds = np.maximum(_odds_with_forecast(leader, odds), _LEAST_PROBABILITY)
    probability = branch_odds / (forecast_odds + branch_odds.sum(axis=1))[:, None]
    cases = np.arange(len(odds))[:, None]
    offset_m = found.offset_m[cases, best][:, :, None] * (nodes_s / nodes_s[-1])[:, None]
    their_paths_m = lines_m[cases, best][:, :, : len(nodes_s)] + offset_m
    return Branches(probability, parting_from(forecast_m[:, None], their_paths_m, nodes_s))


def parting_from(forecast_m: Floats, other_m: Floats, nodes_s: Floats) -> Floats:
    """The other path, but setting out as the forecast does, which knows the first minutes better."""
    lateness = np.minimum(nodes_s / _PARTING_S, 1)
    parted = lateness**2 * (3 - 2 * lateness)
    return forecast_m + (other_m - forecast_m) * parted[:, None]


def _group_by_route(forecast_m: Floats, lines_m: Floats, odds: Floats) -> Ints:
    likeliest_first = np.argsort(-odds, axis=1, kind="stable")
    leader = np.full(odds.shape, _WITH_THE_FORECAST)
    _find_leaders(forecast_m.astype(np.float32), lines_m, likeliest_first, leader)
    return leader


def _odds_with_forecast(leader: Ints, odds: Floats) -> Floats:
    return np.where(leader == _WITH_THE_FORECAST, odds, 0).sum(axis=1)


def _likeliest_routes(leader: Ints, odds: Floats) -> tuple[Floats, Ints]:
    """[case, route]: the summed odds of each group, or zero if they are small, and its leading passage."""
    passages = leader.shape[-1]
    is_member = leader[..., None] == np.arange(max(passages, _MOST_BRANCHES))
    summed = np.einsum("cp,cpl->cl", odds, is_member)
    order = np.argsort(-summed, axis=1, kind="stable")[:, :_MOST_BRANCHES]
    probability = np.take_along_axis(summed, order, axis=1)
    return np.where(probability >= _LEAST_PROBABILITY, probability, 0), np.minimum(order, passages - 1)


@inlined
def _distance_from_line(path_m: Floats, line_m: Floats, enough: float) -> float:
    """How far a path gets from a line, in lanes, or at least `enough`. Both start at the origin."""
    worst = 0.0
    # From the far end, where paths part.
    for point in range(len(path_m) - 1, -1, -1):
        x = path_m[point, 0]
        y = path_m[point, 1]
        if not np.isfinite(x):
            continue
        nearest_m2 = np.inf
        from_x = from_y = 0.0
        for corner in range(len(line_m)):
            leg_x = line_m[corner, 0] - from_x
            leg_y = line_m[corner, 1] - from_y
            along = ((x - from_x) * leg_x + (y - from_y) * leg_y) / max(leg_x**2 + leg_y**2, 1e-6)
            along = min(max(along, 0.0), 1.0)
            nearest_m2 = min(
                nearest_m2, (from_x + along * leg_x - x) ** 2 + (from_y + along * leg_y - y) ** 2
            )
            from_x = line_m[corner, 0]
            from_y = line_m[corner, 1]
        worst = max(worst, np.sqrt(nearest_m2) / (_LANE_M + _SHARE_OF_RANGE * np.sqrt(x * x + y * y)))
        if worst > enough:
            break
    return worst


@compiled
def distances_from_lines(paths_m: Floats, lines_m: Floats) -> Floats:
    """[case, line]: how far each case's path gets from each of its lines. Above 1, it has left it."""
    result = np.empty((len(lines_m), lines_m.shape[1]), np.float32)
    for case in range(len(result)):
        for line in range(result.shape[1]):
            result[case, line] = _distance_from_line(paths_m[case], lines_m[case, line], np.inf)
    return result


@inlined
def _keeps_to(path_m: Floats, line_m: Floats) -> bool:
    return _distance_from_line(path_m, line_m, 1.0) <= 1


@compiled
def _find_leaders(forecast_m: Floats, all_lines_m: Floats, order: Ints, leader: Ints) -> None:
    """Set the `leader` of each line that leaves the forecast: the first in `order` that it runs with."""
    nodes = forecast_m.shape[1]
    for case in range(len(order)):
        lines_m = all_lines_m[case]
        for rank, line in enumerate(order[case]):
            path_m = lines_m[line, :nodes]
            # One may end sooner than the other, so it is enough that either lies along the other.
            if _keeps_to(forecast_m[case], lines_m[line]) or _keeps_to(path_m, forecast_m[case]):
                continue
            leader[case, line] = line
            for other in order[case, :rank]:
                if leader[case, other] == other and _keeps_to(path_m, lines_m[other]):
                    leader[case, line] = other
                    break
