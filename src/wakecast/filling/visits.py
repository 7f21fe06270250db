"""Finds the moments at which a remembered ship passed an end of a gap as this ship did."""

from typing import NamedTuple

import numpy as np

from wakecast.core.arrays import Floats, Ints, Points
from wakecast.core.geodesy import EARTH_RADIUS_M
from wakecast.filling.gaps import END, START, Gaps
from wakecast.filling.logbook import BLOCK_POINTS, Logbook, between, place_m, size
from wakecast.memory.passages import TICK_S
from wakecast.parallel.compiled import compiled

# The fields of a visit. From POINT, steps of DIRECTION lead into the gap, as far as REACH.
VISIT_SIZE = 9
COST, POINT, DIRECTION, REACH, APART, VELOCITY_MISS, CONTEXT_MISS, SPEED, REVERSED = range(VISIT_SIZE)
VISITS = 40

_LEAST_TOLERANCE_M = 150.0
_TOLERANCE_PER_METRE = 0.03
_SEARCHED_TOLERANCES = 6.0
_MOTION_COST = 0.7
_REVERSED_COST = 0.7
_OTHER_SHIP_COST = 0.7
_OTHER_TYPE_COST = 0.3
_SAME_VISIT_POINTS = 8
_MOST_FOUND = 20_000
# A passage says nothing about a gap if it was itself unheard for this share of that time.
_MOST_UNHEARD_SHARE = 0.6
_SLOWEST_SHARE = 2.5


class Queries(NamedTuple):
    """The arrays of `Gaps`, for compiled code."""

    frame: Floats  # [gap, (origin, north, east), 3]
    end_xyz: Floats
    time_s: Floats
    end_m: Points
    inward_m_s: Points
    context_m: Points
    context_s: Floats
    mmsi: Ints
    ship_type: Ints
    tolerance_m: Floats  # a passage this far from an end costs 1
    cruising_m_s: Floats

    @classmethod
    def of(cls, gaps: Gaps) -> Queries:
        frames = gaps.frames
        fields = {
            "frame": np.concatenate([frames.origin_xyz[:, None], frames.axes], axis=1),
            "end_xyz": frames.unproject(np.stack([gaps.end_m.real, gaps.end_m.imag], axis=-1)),
            "tolerance_m": _LEAST_TOLERANCE_M + _TOLERANCE_PER_METRE * gaps.reach_m,
        }
        fields |= {name: getattr(gaps, name) for name in cls._fields if name not in fields}
        return cls(**{name: np.array(values, order="C") for name, values in fields.items()})


@compiled
def _closest_point(log: Logbook, point: int, frame: Floats, target_m: complex) -> float:
    """Where the legs on either side of a point come nearest to a place."""
    here_m = place_m(log.xyz, point, frame)
    for step in (1, -1):
        other = point + step
        if 0 <= other < len(log.chain) and log.chain[other] == log.chain[point]:
            leg_m = place_m(log.xyz, other, frame) - here_m
            share = ((target_m - here_m) * leg_m.conjugate()).real / (size(leg_m) ** 2 + 1)
            if share > 0:
                return point + step * min(share, 1.0)
    return float(point)


@compiled
def judge(
    log: Logbook, queries: Queries, gap: int, end: int, near: int, direction: int, visit: Floats
) -> None:
    """Fill in all but the `REACH` of a visit to an end, at about the point `near`."""
    frame = queries.frame[gap]
    chain = log.chain[near]
    first = log.bounds[chain]
    last = log.bounds[chain + 1] - 1
    point = _closest_point(log, near, frame, queries.end_m[gap, end])
    here_m, _ = between(log.xyz, log.time_s, point, frame)
    before_m, before_s = between(log.xyz, log.time_s, max(point - 0.5, first), frame)
    after_m, after_s = between(log.xyz, log.time_s, min(point + 0.5, last), frame)
    inward_m_s = direction * (after_m - before_m) / max(after_s - before_s, 1.0)
    context_s = queries.context_s[gap, end]
    outside = min(max(point - direction * context_s / TICK_S, first), last)
    outside_m, _ = between(log.xyz, log.time_s, outside, frame)

    usual_miss_m_s = 1 + 0.3 * size(queries.inward_m_s[gap, end])
    context_miss_m = size(here_m - outside_m - queries.context_m[gap, end])
    visit[POINT] = point
    visit[DIRECTION] = direction
    visit[APART] = size(here_m - queries.end_m[gap, end])
    visit[VELOCITY_MISS] = size(inward_m_s - queries.inward_m_s[gap, end]) / usual_miss_m_s
    visit[CONTEXT_MISS] = context_miss_m / (context_s + TICK_S) / usual_miss_m_s
    visit[SPEED] = size(inward_m_s)
    visit[REVERSED] = (direction > 0) != (end == START)
    visit[COST] = (
        visit[APART] / queries.tolerance_m[gap]
        + _MOTION_COST * (visit[VELOCITY_MISS] + visit[CONTEXT_MISS])
        + _REVERSED_COST * visit[REVERSED]
        + _OTHER_SHIP_COST * (log.mmsi[chain] != queries.mmsi[gap])
        + _OTHER_TYPE_COST * (log.ship_type[chain] != queries.ship_type[gap])
    )


@compiled
def _reach(log: Logbook, queries: Queries, gap: int, point: int, direction: int) -> int:
    """The last point from here on that can say something about the gap. The gap itself never does."""
    start_s = queries.time_s[gap, START]
    end_s = queries.time_s[gap, END]
    chain = log.chain[point]
    is_own = log.mmsi[chain] == queries.mmsi[gap]
    reach = point
    while log.bounds[chain] <= reach + direction < log.bounds[chain + 1]:
        now_s = log.time_s[reach]
        next_s = log.time_s[reach + direction]
        if is_own and max(now_s, next_s) > start_s and min(now_s, next_s) < end_s:
            break
        if log.unheard_s[reach + direction] > _MOST_UNHEARD_SHARE * (end_s - start_s):
            break
        if abs(next_s - log.time_s[point]) > _SLOWEST_SHARE * (end_s - start_s):
            break
        reach += direction
    return reach


@compiled
def _nearest_points(log: Logbook, queries: Queries, gap: int, end: int) -> Ints:
    """The points within the search at which a chain is nearer to the end than just before and after."""
    frame = queries.frame[gap]
    target_m = queries.end_m[gap, end]
    x, y, z = queries.end_xyz[gap, end]
    radius_m = _SEARCHED_TOLERANCES * queries.tolerance_m[gap]
    most_unheard_s = _MOST_UNHEARD_SHARE * (queries.time_s[gap, END] - queries.time_s[gap, START])
    xyz, centre_xyz, chain = log.xyz, log.centre_xyz, log.chain
    found = np.empty(_MOST_FOUND, np.int64)
    count = 0
    for block in range(len(centre_xyz)):
        apart_m2 = (centre_xyz[block, 0] - x) ** 2 + (centre_xyz[block, 1] - y) ** 2
        apart_m2 += (centre_xyz[block, 2] - z) ** 2
        if apart_m2 > (radius_m + log.radius_m[block]) ** 2:
            continue
        for point in range(block * BLOCK_POINTS, min((block + 1) * BLOCK_POINTS, len(chain))):
            apart_m = size(place_m(xyz, point, frame) - target_m)
            # The far side of the Earth lies in the frame too.
            is_far_side = xyz[point, 0] * x + xyz[point, 1] * y + xyz[point, 2] * z < EARTH_RADIUS_M**2 / 2
            if apart_m > radius_m or is_far_side or log.unheard_s[point] > most_unheard_s:
                continue
            if point > 0 and chain[point - 1] == chain[point]:  # noqa: SIM102 - one idea to a line
                if size(place_m(xyz, point - 1, frame) - target_m) <= apart_m:
                    continue
            if point + 1 < len(chain) and chain[point + 1] == chain[point]:  # noqa: SIM102
                if size(place_m(xyz, point + 1, frame) - target_m) < apart_m:
                    continue
            if count < _MOST_FOUND:
                found[count] = point
                count += 1
    return found[:count]


@compiled
def find_visits(log: Logbook, queries: Queries) -> Floats:
    """[gap, end, rank, field], best first. The ranks that stay empty cost infinity."""
    visits = np.full((len(queries.mmsi), 2, VISITS, VISIT_SIZE), np.inf)
    for gap in range(len(visits)):
        for end in range(2):
            points = _nearest_points(log, queries, gap, end)
            found = np.empty((2 * len(points), VISIT_SIZE))
            for index in range(len(found)):
                judge(log, queries, gap, end, points[index // 2], 1 - 2 * (index % 2), found[index])
            kept = visits[gap, end]
            count = 0
            for index in np.argsort(found[:, COST]):
                visit = found[index]
                is_new = True
                for rank in range(count):
                    is_near = abs(kept[rank, POINT] - visit[POINT]) < _SAME_VISIT_POINTS
                    is_new &= not (is_near and kept[rank, DIRECTION] == visit[DIRECTION])
                if not is_new:
                    continue
                visit[REACH] = _reach(log, queries, gap, points[index // 2], int(visit[DIRECTION]))
                if (visit[REACH] - visit[POINT]) * visit[DIRECTION] >= 1:
                    for field in range(VISIT_SIZE):
                        kept[count, field] = visit[field]
                    count += 1
                if count == VISITS:
                    break
    return visits
