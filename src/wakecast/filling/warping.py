"""Fits ways to a gap: bends each to the two ends, and stretches its time to the gap's.

A *way* is a line with the time that each leg took. Fitted, it is a place at each of the gap's nodes.
"""

import numpy as np

from wakecast.core.arrays import Floats, Ints, Points
from wakecast.filling.gaps import END, START
from wakecast.filling.logbook import Logbook, between, place_m, size
from wakecast.filling.visits import COST, POINT, REACH, SPEED, Queries
from wakecast.parallel.compiled import compiled

# What becomes of the time that a way has to spare, or lacks.
STEADY, WAIT_WHERE_SLOW, WAIT_FIRST, WAIT_MIDWAY, WAIT_LAST = range(5)
MATCH_TIMINGS = (STEADY, WAIT_WHERE_SLOW)
ROUTE_TIMINGS = (STEADY, WAIT_FIRST, WAIT_MIDWAY, WAIT_LAST)
# What is measured of a way before it is fitted.
MEASURES = 4
OWN_S, WAITED_S, BRIDGE_M, UNHEARD_S = range(MEASURES)

_WAITING_M_S = 0.5
_LEAST_TIME_SHARE = 0.05
# A ship keeps its own speed for about this long into a gap.
_SPEED_MEMORY_S = 600.0
# In narrow water, a ship beside a passage nears it by this much for each metre sailed.
_NEARING_SLOPE = 0.15
_STRAIGHT_LEGS = 8


@compiled
def _stretched_s(leg_m: Floats, leg_s: Floats, duration_s: float, timing: int) -> Floats:
    """The time at each point, so that the way takes as long as the gap."""
    count = len(leg_s)
    weight = np.zeros(count)
    for leg in range(count):
        if timing == STEADY:
            weight[leg] = leg_s[leg]
        elif timing == WAIT_WHERE_SLOW:
            weight[leg] = leg_s[leg] * (np.exp(-leg_m[leg] / (leg_s[leg] + 1e-9) / _WAITING_M_S) + 1e-3)
    weight[0 if timing == WAIT_FIRST else count - 1 if timing == WAIT_LAST else count // 2] += 1e-6
    spare_s = duration_s - leg_s.sum()
    spare_per_weight_s = spare_s / weight.sum() if spare_s > 0 or timing <= WAIT_WHERE_SLOW else 0.0
    time_s = np.zeros(count + 1)
    for leg in range(count):
        stretched_s = leg_s[leg] + spare_per_weight_s * weight[leg]
        time_s[leg + 1] = time_s[leg] + max(stretched_s, _LEAST_TIME_SHARE * leg_s[leg]) + 1e-6
    scale = duration_s / time_s[count]
    for point in range(count + 1):
        time_s[point] *= scale
    return time_s


@compiled
def _fit(way_m: Points, leg_s: Floats, queries: Queries, gap: int, timing: int, path_m: Points) -> None:
    duration_s = queries.time_s[gap, END] - queries.time_s[gap, START]
    legs = len(leg_s)
    leg_m = np.empty(legs)
    way_run_m = np.zeros(legs + 1)
    for leg in range(legs):
        leg_m[leg] = size(way_m[leg + 1] - way_m[leg])
        way_run_m[leg + 1] = way_run_m[leg] + leg_m[leg] + 1e-6
    whole_m = way_run_m[legs]
    way_s = _stretched_s(leg_m, leg_s, duration_s, timing)

    last = len(path_m) - 1
    step_s = duration_s / last
    run_m = np.empty(last + 1)
    leg = 0
    for node in range(last + 1):
        while leg < legs - 1 and way_s[leg + 1] < node * step_s:
            leg += 1
        run_m[node] = way_run_m[leg] + leg_m[leg] * (node * step_s - way_s[leg]) / (
            way_s[leg + 1] - way_s[leg]
        )
    start_excess_m_s = size(queries.inward_m_s[gap, START]) - run_m[1] / step_s
    end_excess_m_s = size(queries.inward_m_s[gap, END]) - (whole_m - run_m[last - 1]) / step_s

    start_offset_m = queries.end_m[gap, START] - way_m[0]
    end_offset_m = queries.end_m[gap, END] - way_m[legs]
    start_fade_m = end_fade_m = whole_m
    if timing != STEADY:
        start_fade_m = min(whole_m, size(start_offset_m) / _NEARING_SLOPE + 1)
        end_fade_m = min(whole_m, size(end_offset_m) / _NEARING_SLOPE + 1)
    leg = 0
    sailed_m = 0.0
    for node in range(1, last):
        since_s = node * step_s
        until_s = duration_s - since_s
        ahead_m = (
            start_excess_m_s * since_s * (until_s / duration_s) ** 2 * np.exp(-since_s / _SPEED_MEMORY_S)
        )
        behind_m = end_excess_m_s * until_s * (since_s / duration_s) ** 2 * np.exp(-until_s / _SPEED_MEMORY_S)
        sailed_m = min(max(run_m[node] + ahead_m - behind_m, sailed_m), whole_m)
        while leg < legs - 1 and way_run_m[leg + 1] < sailed_m:
            leg += 1
        share = (sailed_m - way_run_m[leg]) / (way_run_m[leg + 1] - way_run_m[leg])
        path_m[node] = way_m[leg] + share * (way_m[leg + 1] - way_m[leg])
        path_m[node] += start_offset_m * max(1 - sailed_m / start_fade_m, 0.0)
        path_m[node] += end_offset_m * max(1 - (whole_m - sailed_m) / end_fade_m, 0.0)
    path_m[0] = queries.end_m[gap, START]
    path_m[last] = queries.end_m[gap, END]


@compiled
def fit_matches(log: Logbook, queries: Queries, matches: Floats, paths_m: Points, measures: Floats) -> None:
    """Fill in `paths_m` [gap, match, timing, node] and `measures` [gap, match, measure]."""
    for gap in range(len(matches)):
        frame = queries.frame[gap]
        own_m_s = size(queries.inward_m_s[gap, START]) + size(queries.inward_m_s[gap, END])
        for rank in range(matches.shape[1]):
            match = matches[gap, rank]
            if match[START, COST] == np.inf:
                continue
            out_legs = int(np.ceil(abs(match[START, REACH] - match[START, POINT])))
            back_legs = int(np.ceil(abs(match[END, REACH] - match[END, POINT])))
            way_m = np.empty(out_legs + back_legs + 2, np.complex128)
            leg_s = np.empty(len(way_m) - 1)
            measure = measures[gap, rank]
            before_s = 0.0
            for index in range(len(way_m)):
                end = START if index <= out_legs else END
                share = index / max(out_legs, 1) if end == START else (len(leg_s) - index) / max(back_legs, 1)
                point = match[end, POINT] + share * (match[end, REACH] - match[end, POINT])
                point = min(max(point, 0.0), len(log.xyz) - 1.0)
                way_m[index], now_s = between(log.xyz, log.time_s, point, frame)
                measure[UNHEARD_S] = max(measure[UNHEARD_S], log.unheard_s[int(point)])
                if index == out_legs + 1:
                    measure[BRIDGE_M] = size(way_m[index] - way_m[index - 1])
                    leg_s[index - 1] = measure[BRIDGE_M] / queries.cruising_m_s[gap]
                elif index:
                    leg_s[index - 1] = abs(now_s - before_s)
                    if size(way_m[index] - way_m[index - 1]) < _WAITING_M_S * leg_s[index - 1]:
                        measure[WAITED_S] += leg_s[index - 1]
                before_s = now_s
            measure[OWN_S] = leg_s.sum()
            # The ends say only half of how much quicker one ship is than the other.
            pace = np.sqrt((match[START, SPEED] + match[END, SPEED] + 2) / (own_m_s + 2))
            for leg in range(len(leg_s)):
                leg_s[leg] *= pace
            for index, timing in enumerate(MATCH_TIMINGS):
                _fit(way_m, leg_s, queries, gap, timing, paths_m[gap, rank, index])


@compiled
def fit_routes(
    xyz: Floats, nodes: Ints, bounds: Ints, queries: Queries, paths_m: Points, measures: Floats
) -> None:
    """As `fit_matches`, for one route a gap through `xyz[nodes]`. One with no nodes is straight."""
    for gap in range(len(paths_m)):
        route = nodes[bounds[gap] : bounds[gap + 1]]
        inner = len(route) if len(route) else _STRAIGHT_LEGS - 1
        line_m = np.empty(inner + 2, np.complex128)
        for index in range(inner + 2):
            if 0 < index <= len(route):
                line_m[index] = place_m(xyz, route[index - 1], queries.frame[gap])
            else:
                line_m[index] = queries.end_m[gap, END] * index / (inner + 1)
        # The first, middle and last points are there twice, so that the ship can wait at them.
        way_m = np.empty(inner + 5, np.complex128)
        middle = (len(way_m) - 1) // 2
        for index in range(len(way_m)):
            point = min(max(index - 1 - (index > middle), 0), inner + 1)
            way_m[index] = line_m[point]
            if 0 < point <= inner:
                way_m[index] = (line_m[point - 1] + 2 * line_m[point] + line_m[point + 1]) / 4
        leg_s = np.empty(len(way_m) - 1)
        for leg in range(len(leg_s)):
            leg_s[leg] = size(way_m[leg + 1] - way_m[leg]) / queries.cruising_m_s[gap]
        measures[gap, OWN_S] = leg_s.sum()
        for index, timing in enumerate(ROUTE_TIMINGS):
            _fit(way_m, leg_s, queries, gap, timing, paths_m[gap, index])
