"""The lines that a ship may follow, and coordinates along and across them.

A case has its forecast's own line, a straight line ahead, and the line of each passage. A line is a chain of
vertices in the ship's frame, and goes straight on beyond both of its ends.
"""

from dataclasses import dataclass

import numpy as np

from wakecast.core.arrays import Floats, Ints, Rows
from wakecast.core.history import History
from wakecast.memory.passages import TICK_S
from wakecast.memory.replay import minute_by_minute_m
from wakecast.parallel.compiled import compiled, inlined

OWN = 0
STRAIGHT = 1
PASSAGES = slice(2, None)

VERTICES = 48
# The parts of a vertex: its place, its distance along the line, and the normal to starboard there.
_VERTEX_SIZE = 5
AHEAD, ABEAM, ALONG, NORMAL_AHEAD, NORMAL_ABEAM = range(_VERTEX_SIZE)

# Passages are followed for this many horizons, since the ship may be faster than they were.
_HORIZONS_FOLLOWED = 2
# The vertices reach at least this much further than the ship would at its present speed.
_REACH = 1.2
_SLOWEST_M_S = 1.0
# A vertex is also put where a passage comes to rest, unless the last one is this near.
_RESTING_M_PER_TICK = 15.0
_SHORTEST_LEG_M = 30.0
_MINUTES_WITH_A_VERTEX_EACH = 30
# Where a line doubles back, a point belongs to the leg that the ship had about reached.
_ALONG_COST = 0.15


@dataclass(frozen=True)
class Lines(Rows):
    """Shapes start [case, line]."""

    vertices: Floats  # [.., VERTICES, _VERTEX_SIZE]
    run_m: Floats  # [.., node]: how far along it its own ship had come
    speed_m_s: Floats  # [.., node]: how fast its own ship was then
    start_across_m: Floats  # the ship's present distance to starboard of it


def make_lines(history: History, forecast_m: Floats) -> Lines:
    """`forecast_m` is the forecast at every minute: [case, minute, 2]."""
    assert history.precedents is not None
    timing = history.timing
    minutes = forecast_m.shape[1]
    passages_m = minute_by_minute_m(history.precedents, history.frames, _HORIZONS_FOLLOWED * minutes)
    own_m = np.zeros((len(history), 2, minutes + 1, 2), np.float32)
    own_m[:, OWN, 1:] = forecast_m
    own_m[:, STRAIGHT, 1:, 0] = history.speed_m_s[:, None] * timing.leads_s

    shape = (len(history), 2 + passages_m.shape[1])
    vertices = np.empty((*shape, VERTICES, _VERTEX_SIZE), np.float32)
    run_m = np.empty((*shape, len(timing.nodes_s)), np.float32)
    speed_m_s = np.empty_like(run_m)
    spacing_m = _REACH * np.maximum(history.speed_m_s, _SLOWEST_M_S) * timing.horizon_s / VERTICES
    node_ticks = (timing.nodes_s / TICK_S).round().astype(np.int64)
    for first, paths_m in ((OWN, own_m), (PASSAGES.start, passages_m)):
        _trace(paths_m, first, spacing_m, node_ticks, vertices, run_m, speed_m_s)
    start = vertices[:, :, 0]
    across_m = -(start[..., AHEAD] * start[..., NORMAL_AHEAD] + start[..., ABEAM] * start[..., NORMAL_ABEAM])
    return Lines(vertices, run_m, speed_m_s, across_m)


@compiled
def _trace(
    paths_m: Floats,
    first_line: int,
    spacing_m: Floats,
    node_ticks: Ints,
    vertices: Floats,
    run_m: Floats,
    speed_m_s: Floats,
) -> None:
    """Thin paths [case, path, tick, 2] to lines. The jitter of a ship at rest adds nothing to its line."""
    least_ticks = max(node_ticks[-1] // _MINUTES_WITH_A_VERTEX_EACH, 1)
    for case in range(len(paths_m)):
        for path in range(paths_m.shape[1]):
            number = first_line + path
            line = vertices[case, number]
            line[0, AHEAD] = paths_m[case, path, 0, 0]
            line[0, ABEAM] = paths_m[case, path, 0, 1]
            line[0, ALONG] = 0.0
            count = 1
            node = 0
            vertex_tick = 0
            for tick in range(1, paths_m.shape[2]):
                x = paths_m[case, path, tick, 0]
                y = paths_m[case, path, tick, 1]
                leg_m = np.sqrt((x - line[count - 1, AHEAD]) ** 2 + (y - line[count - 1, ABEAM]) ** 2)
                tick_m = np.sqrt(
                    (x - paths_m[case, path, tick - 1, 0]) ** 2 + (y - paths_m[case, path, tick - 1, 1]) ** 2
                )
                if node < len(node_ticks) and tick == node_ticks[node]:
                    run_m[case, number, node] = line[count - 1, ALONG] + leg_m
                    speed_m_s[case, number, node] = tick_m / TICK_S
                    node += 1
                is_due = leg_m >= spacing_m[case] and tick - vertex_tick >= least_ticks
                is_at_an_end = tick_m < _RESTING_M_PER_TICK or tick == paths_m.shape[2] - 1
                if count < VERTICES and (is_due or (is_at_an_end and leg_m >= _SHORTEST_LEG_M)):
                    line[count, AHEAD] = x
                    line[count, ABEAM] = y
                    line[count, ALONG] = line[count - 1, ALONG] + leg_m
                    vertex_tick = tick
                    count += 1
            _finish(line, count, spacing_m[case])


@inlined
def _finish(line: Floats, count: int, spacing_m: float) -> None:
    """Carry the last leg on through the unused vertices. A vertex's normal is the mean of its legs'."""
    ahead = 1.0
    abeam = 0.0
    for end in range(1, VERTICES):
        if end < count:
            leg_m = line[end, ALONG] - line[end - 1, ALONG]
            ahead = (line[end, AHEAD] - line[end - 1, AHEAD]) / leg_m
            abeam = (line[end, ABEAM] - line[end - 1, ABEAM]) / leg_m
        else:
            line[end, AHEAD] = line[end - 1, AHEAD] + ahead * spacing_m
            line[end, ABEAM] = line[end - 1, ABEAM] + abeam * spacing_m
            line[end, ALONG] = line[end - 1, ALONG] + spacing_m
        line[end, NORMAL_AHEAD] = -abeam
        line[end, NORMAL_ABEAM] = ahead
        if end == 1:
            line[0, NORMAL_AHEAD] = -abeam
            line[0, NORMAL_ABEAM] = ahead
        else:
            line[end - 1, NORMAL_AHEAD] = (line[end - 1, NORMAL_AHEAD] - abeam) / 2
            line[end - 1, NORMAL_ABEAM] = (line[end - 1, NORMAL_ABEAM] + ahead) / 2


@inlined
def point_on(line: Floats, along_m: float, across_m: float) -> tuple[float, float]:
    """The place in the ship's frame that has these coordinates on a line."""
    start = 0
    end = VERTICES - 1
    while end - start > 1:
        middle = (start + end) // 2
        if line[middle, ALONG] > along_m:
            end = middle
        else:
            start = middle
    share = (along_m - line[start, ALONG]) / (line[end, ALONG] - line[start, ALONG])
    turned = min(max(share, 0.0), 1.0)
    ahead_m = line[start, AHEAD] + share * (line[end, AHEAD] - line[start, AHEAD])
    abeam_m = line[start, ABEAM] + share * (line[end, ABEAM] - line[start, ABEAM])
    normal_ahead = line[start, NORMAL_AHEAD] + turned * (line[end, NORMAL_AHEAD] - line[start, NORMAL_AHEAD])
    normal_abeam = line[start, NORMAL_ABEAM] + turned * (line[end, NORMAL_ABEAM] - line[start, NORMAL_ABEAM])
    return ahead_m + across_m * normal_ahead, abeam_m + across_m * normal_abeam


@compiled
def points_on(vertices: Floats, along_m: Floats, across_m: Floats) -> Floats:
    """`point_on`, for coordinates [case, line, point]. The result has a last axis of 2."""
    points_m = np.empty((*along_m.shape, 2), np.float32)
    for case in range(len(vertices)):
        for number in range(vertices.shape[1]):
            line = vertices[case, number]
            for point in range(along_m.shape[2]):
                x, y = point_on(line, along_m[case, number, point], across_m[case, number, point])
                points_m[case, number, point, 0] = x
                points_m[case, number, point, 1] = y
    return points_m


@compiled
def coordinates_on(vertices: Floats, points_m: Floats, run_m: Floats) -> tuple[Floats, Floats]:
    """How far along and across each line some points [case, point, 2] are: two arrays [case, line, point].

    `run_m` is how far the ship had sailed to each point.
    """
    shape = (len(vertices), vertices.shape[1], points_m.shape[1])
    along_m = np.zeros(shape, np.float32)
    across_m = np.zeros(shape, np.float32)
    for case in range(len(vertices)):
        for number in range(vertices.shape[1]):
            line = vertices[case, number]
            for point in range(points_m.shape[1]):
                least_cost = np.inf
                for start in range(VERTICES - 1):
                    leg_m = line[start + 1, ALONG] - line[start, ALONG]
                    ahead = (line[start + 1, AHEAD] - line[start, AHEAD]) / leg_m
                    abeam = (line[start + 1, ABEAM] - line[start, ABEAM]) / leg_m
                    x = points_m[case, point, 0] - line[start, AHEAD]
                    y = points_m[case, point, 1] - line[start, ABEAM]
                    on_leg_m = x * ahead + y * abeam
                    off_leg_m = y * ahead - x * abeam
                    before_m = -on_leg_m if start > 0 else 0.0
                    beyond_m = on_leg_m - leg_m if start < VERTICES - 2 else 0.0
                    detour_m = _ALONG_COST * (line[start, ALONG] + on_leg_m - run_m[case, point])
                    cost = off_leg_m**2 + max(before_m, beyond_m, 0.0) ** 2 + detour_m**2
                    if cost < least_cost:
                        least_cost = cost
                        along_m[case, number, point] = line[start, ALONG] + on_leg_m
                        across_m[case, number, point] = off_leg_m
    return along_m, across_m
