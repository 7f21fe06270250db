"""One path from many weighted candidates: their median, unless no ship could sail that."""

import numpy as np

from wakecast.core.arrays import Bools, Floats, Points
from wakecast.filling.candidates import ROUTE, Candidates
from wakecast.filling.gaps import Gaps
from wakecast.filling.logbook import size
from wakecast.filling.water import Water
from wakecast.parallel.compiled import compiled

_MEDIAN_ROUNDS = 8
_SAME_PLACE_M = 20.0
_LEAST_PROBABILITY = 0.002
_CARRIERS = 4
_CHECKS_PER_LEG = 3
# What it costs to be aground, or too fast, all the way: in reaches of expected error.
_FAULT_COST = 30.0
_SPACING_M = 40.0
_MOST_PLACES_PER_LEG = 6


def choose_paths(water: Water, gaps: Gaps, candidates: Candidates, probability: Floats) -> Points:
    """[gap, node]. A median between two routes may cross land, or leap from one to the other.

    Then the ship sails along one candidate, the *carrier*, and keeps as near to the median as it can.
    """
    paths_m = medians(candidates.paths_m, probability)
    fault = _fault(water, gaps, paths_m[:, None])[:, 0]
    faulty = np.flatnonzero(fault > 0)
    if not len(faulty):
        return paths_m

    gaps = gaps[faulty]
    error = (candidates.apart_m[faulty] @ probability[faulty, :, None])[..., 0] / gaps.reach_m[:, None]
    error[~candidates.exists[faulty]] = np.inf
    likeliest = np.argsort(error + _FAULT_COST * candidates.aground[faulty], axis=1)[:, :_CARRIERS]
    tried = np.column_stack([likeliest, np.full(len(faulty), ROUTE)])
    carriers_m = candidates.paths_m[faulty[:, None], tried]
    followed_m = _follow(carriers_m, paths_m[faulty], gaps.most_m_s * gaps.duration_s)

    options_m = np.hstack([paths_m[faulty, None], followed_m])
    cost = abs(options_m - paths_m[faulty, None]).mean(axis=-1) / gaps.reach_m[:, None]
    cost += _FAULT_COST * _fault(water, gaps, options_m)
    cost[:, 1:][~np.take_along_axis(candidates.exists[faulty], tried, axis=1)] = np.inf
    paths_m[faulty] = options_m[np.arange(len(faulty)), cost.argmin(axis=1)]
    return paths_m


def legs_aground(water: Water, gaps: Gaps, paths_m: Points) -> Bools:
    """[gap, ..., leg, check]"""
    share = (np.arange(_CHECKS_PER_LEG, dtype=np.float32) + 1) / _CHECKS_PER_LEG
    return water.is_aground(gaps.frames, paths_m[..., :-1, None] + np.diff(paths_m)[..., None] * share)


def _fault(water: Water, gaps: Gaps, paths_m: Points) -> Floats:
    """[gap, path]: the share of each that is aground or too fast."""
    longest_leg_m = gaps.most_m_s * gaps.duration_s / (paths_m.shape[-1] - 1)
    is_too_fast = abs(np.diff(paths_m)) > 1.1 * longest_leg_m[:, None, None]
    return (legs_aground(water, gaps, paths_m) | is_too_fast[..., None]).mean(axis=(-2, -1))


@compiled
def medians(paths_m: Points, probability: Floats) -> Points:
    """At each node, the place with the least expected distance to the ship, by Weiszfeld's method."""
    gaps, count, nodes = paths_m.shape
    medians_m = np.zeros((gaps, nodes), np.complex64)
    for gap in range(gaps):
        for node in range(nodes):
            median_m = 0j
            for attempt in range(_MEDIAN_ROUNDS + 1):
                sum_m = 0j
                total = 0.0
                for candidate in range(count):
                    weight = np.float64(probability[gap, candidate])
                    if weight < _LEAST_PROBABILITY:
                        continue
                    place_m = complex(paths_m[gap, candidate, node])
                    if attempt:
                        weight /= size(place_m - median_m) + _SAME_PLACE_M
                    sum_m += weight * place_m
                    total += weight
                median_m = sum_m * (1 / total)
            medians_m[gap, node] = median_m
    return medians_m


@compiled
def _follow(carriers_m: Points, targets_m: Points, longest_m: Floats) -> Points:
    followed_m = np.empty_like(carriers_m)
    for gap in range(len(carriers_m)):
        for carrier in range(carriers_m.shape[1]):
            _follow_one(carriers_m[gap, carrier], targets_m[gap], longest_m[gap], followed_m[gap, carrier])
    return followed_m


@compiled
def _follow_one(carrier_m: Points, target_m: Points, longest_m: float, followed_m: Points) -> None:
    """Sail the carrier from end to end, never astern or too fast, with the least distance from the target."""
    legs = len(carrier_m) - 1
    run_m = np.zeros(legs + 1)
    for leg in range(legs):
        run_m[leg + 1] = run_m[leg] + size(carrier_m[leg + 1] - carrier_m[leg]) + 1e-3
    steps = min(int(run_m[legs] / _SPACING_M) + 1, _MOST_PLACES_PER_LEG * legs)
    places_m = np.empty(steps + 1, np.complex128)
    leg = 0
    for step in range(steps + 1):
        at_m = run_m[legs] * step / steps
        while leg < legs - 1 and run_m[leg + 1] < at_m:
            leg += 1
        share = (at_m - run_m[leg]) / (run_m[leg + 1] - run_m[leg])
        places_m[step] = carrier_m[leg] + share * (carrier_m[leg + 1] - carrier_m[leg])
    longest_stride = max(min(int(steps * longest_m / run_m[legs] / legs), steps), steps // legs + 1)

    cost = np.full(steps + 1, np.inf)
    cost[0] = 0
    came_from = np.zeros((legs + 1, steps + 1), np.int32)
    for node in range(1, legs + 1):
        # Downwards, so that the costs of the node before are still there.
        lowest = max(steps - (legs - node) * longest_stride, 0)
        for step in range(min(node * longest_stride, steps), lowest - 1, -1):
            best = step
            for earlier in range(max(step - longest_stride, 0), step):
                if cost[earlier] < cost[best]:
                    best = earlier
            came_from[node, step] = best
            cost[step] = cost[best] + size(places_m[step] - target_m[node])
        for step in range(lowest):
            cost[step] = np.inf

    reached = np.full(legs + 1, steps)
    for node in range(legs, 0, -1):
        reached[node - 1] = came_from[node, reached[node]]
    for node in range(legs + 1):
        # Whole steps would make the speed jerk.
        smooth = (
            (reached[node - 1] + 2 * reached[node] + reached[node + 1]) / 4
            if 0 < node < legs
            else reached[node]
        )
        step = min(int(smooth), steps - 1)
        followed_m[node] = places_m[step] + (smooth - step) * (places_m[step + 1] - places_m[step])
