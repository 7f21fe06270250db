"""Finds remembered ways from one end of a gap to the other.

A *span* is one chain that passed both ends. A *join* is a chain from each end, which meet on the way.
Either is a pair of visits, whose `REACH` is where they meet.
"""

import numpy as np

from wakecast.core.arrays import Floats, Points
from wakecast.filling.gaps import END, START
from wakecast.filling.logbook import Logbook, between, place_m, size
from wakecast.filling.visits import (
    COST,
    DIRECTION,
    POINT,
    REACH,
    VISIT_SIZE,
    VISITS,
    Queries,
    find_visits,
    judge,
)
from wakecast.parallel.compiled import compiled, inlined

SPANS = 12
JOINS = 10

_TIME_SLACK_S = 120.0
_TOO_SLOW_COST = 3.0
# A ship that took longer than the passage may have waited.
_TOO_QUICK_COST = 1.8
_SAME_SPAN_POINTS = 4
_JOINED_VISITS = 12
_JOINS_PER_VISIT = 2
_TRAIL_STEPS = 32
_BRIDGE_COST = 0.5


def find_matches(log: Logbook, queries: Queries) -> Floats:
    """[gap, match, end, field]: the spans and then the joins. Those that were not found cost infinity."""
    visits = find_visits(log, queries)
    matches = np.full((len(visits), SPANS + JOINS, 2, VISIT_SIZE), np.inf)
    _find_spans(log, queries, visits, matches)
    _find_joins(log, queries, visits, matches)
    return matches


@inlined
def _time_cost(elapsed_s: float, duration_s: float) -> float:
    ratio = np.log((elapsed_s + _TIME_SLACK_S) / (duration_s + _TIME_SLACK_S))
    return _TOO_SLOW_COST * ratio if ratio > 0 else -_TOO_QUICK_COST * ratio


@inlined
def _copy(visit: Floats, to: Floats) -> None:
    for field in range(VISIT_SIZE):
        to[field] = visit[field]


@compiled
def _best_arrival(log: Logbook, queries: Queries, gap: int, end: int, visit: Floats, best: Floats) -> float:
    """Follow a visit to the opposite `end`. Puts its visit there in `best`, and returns what that costs."""
    frame = queries.frame[gap]
    target_m = queries.end_m[gap, end]
    duration_s = queries.time_s[gap, END] - queries.time_s[gap, START]
    direction = int(visit[DIRECTION])
    reach = int(visit[REACH])
    first = round(visit[POINT])
    trial = np.empty(VISIT_SIZE)
    least = np.inf
    before_m = size(place_m(log.xyz, first, frame) - target_m)
    for point in range(first + direction, reach + direction, direction):
        apart_m = size(place_m(log.xyz, point, frame) - target_m)
        is_nearing = apart_m < before_m
        before_m = apart_m
        if not is_nearing:
            continue
        if point != reach and size(place_m(log.xyz, point + direction, frame) - target_m) < apart_m:
            continue
        time_cost = _time_cost(abs(log.time_s[point] - log.time_s[first]), duration_s)
        if time_cost < least:
            judge(log, queries, gap, end, point, -direction, trial)
            if (trial[POINT] - reach) * direction > 0:
                trial[POINT] = reach
            if trial[COST] + time_cost < least:
                least = trial[COST] + time_cost
                _copy(trial, best)
    return least


@compiled
def _find_spans(log: Logbook, queries: Queries, visits: Floats, matches: Floats) -> None:
    spans = np.empty((2 * VISITS, 2, VISIT_SIZE))
    for gap in range(len(visits)):
        cost = np.full(2 * VISITS, np.inf)
        for index in range(2 * VISITS):
            end = index % 2
            visit = visits[gap, end, index // 2]
            if visit[COST] < np.inf:
                _copy(visit, spans[index, end])
                arrival = spans[index, 1 - end]
                cost[index] = visit[COST] + _best_arrival(log, queries, gap, 1 - end, visit, arrival)
        kept = matches[gap]
        count = 0
        for index in np.argsort(cost):
            if count == SPANS or cost[index] == np.inf:
                break
            span = spans[index]
            is_new = True
            for rank in range(count):
                apart = abs(kept[rank, START, POINT] - span[START, POINT])
                apart += abs(kept[rank, END, POINT] - span[END, POINT])
                is_new &= apart > _SAME_SPAN_POINTS
            if is_new:
                for end in range(2):
                    _copy(span[end], kept[count, end])
                    kept[count, end, REACH] = span[END, POINT]
                count += 1


@compiled
def _trail(log: Logbook, visit: Floats, frame: Floats, step_s: float, points: Floats, trail_m: Points) -> int:
    """Where a visit leads at each step of time. Returns for how many steps it is known."""
    direction = int(visit[DIRECTION])
    _, start_s = between(log.xyz, log.time_s, visit[POINT], frame)
    point = round(visit[POINT])
    for step in range(len(points)):
        while point != visit[REACH] and (log.time_s[point] - start_s) * direction < step * step_s:
            point += direction
        points[step] = point if step else visit[POINT]
        trail_m[step], _ = between(log.xyz, log.time_s, points[step], frame)
        if point == visit[REACH] and step:
            return step + 1
    return len(points)


@compiled
def _find_joins(log: Logbook, queries: Queries, visits: Floats, matches: Floats) -> None:
    points = np.empty((2, _JOINED_VISITS, _TRAIL_STEPS + 1))
    trails_m = np.empty((2, _JOINED_VISITS, _TRAIL_STEPS + 1), np.complex128)
    time_cost = np.empty(3 * _TRAIL_STEPS)
    meeting = np.empty((_JOINED_VISITS**2, 2))
    for gap in range(len(visits)):
        duration_s = queries.time_s[gap, END] - queries.time_s[gap, START]
        step_s = duration_s / _TRAIL_STEPS
        for step in range(len(time_cost)):
            time_cost[step] = _time_cost(step * step_s, duration_s)
        steps = np.zeros((2, _JOINED_VISITS), np.int64)
        for end in range(2):
            for rank in range(_JOINED_VISITS):
                visit = visits[gap, end, rank]
                if visit[COST] < np.inf:
                    frame = queries.frame[gap]
                    steps[end, rank] = _trail(
                        log, visit, frame, step_s, points[end, rank], trails_m[end, rank]
                    )

        cost = np.full(_JOINED_VISITS**2, np.inf)
        steps_per_m = 1 / (queries.cruising_m_s[gap] * step_s)
        cost_per_m = _BRIDGE_COST / queries.tolerance_m[gap]
        for pair in range(len(cost)):
            first, second = divmod(pair, _JOINED_VISITS)
            visits_cost = visits[gap, START, first, COST] + visits[gap, END, second, COST]
            for out in range(steps[START, first]):
                for back in range(steps[END, second]):
                    bridge_m = size(trails_m[START, first, out] - trails_m[END, second, back])
                    elapsed = min(out + back + int(bridge_m * steps_per_m), len(time_cost) - 1)
                    trial = visits_cost + bridge_m * cost_per_m + time_cost[elapsed]
                    if trial < cost[pair]:
                        cost[pair] = trial
                        meeting[pair, START] = points[START, first, out]
                        meeting[pair, END] = points[END, second, back]

        uses = np.zeros((2, _JOINED_VISITS), np.int64)
        count = 0
        for pair in np.argsort(cost):
            if count == JOINS or cost[pair] == np.inf:
                break
            ranks = divmod(pair, _JOINED_VISITS)
            if max(uses[START, ranks[START]], uses[END, ranks[END]]) < _JOINS_PER_VISIT:
                for end in range(2):
                    uses[end, ranks[end]] += 1
                    _copy(visits[gap, end, ranks[end]], matches[gap, SPANS + count, end])
                    matches[gap, SPANS + count, end, REACH] = meeting[pair, end]
                count += 1
