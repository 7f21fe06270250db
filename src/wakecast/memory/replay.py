"""Replays matched passages in the frame of the ship that asked."""

from __future__ import annotations

import numpy as np

from wakecast.core.arrays import Floats
from wakecast.memory.passages import TICK_S
from wakecast.memory.precedents import BEYOND, MATCH_LAGS_S
from wakecast.memory.search import DIRECTION, FIRST, LAST, MEMORY, POINT, Matches, Queries, position_m
from wakecast.parallel.compiled import compiled

# Rows of the `context` that `replay` fills.
OFFSET = 0
VELOCITY = 1
PAST = 2
_SLOWEST_PACE, _FASTEST_PACE = 0.4, 2.5


@compiled
def replay(
    xyz: Floats,
    number: int,
    queries: Queries,
    matches: Matches,
    nodes_s: Floats,
    context: Floats,
    future_m: Floats,
    beyond_m: Floats,
    known_share: Floats,
) -> None:
    """Fill the last four arrays, laid out as in `Precedents`, for the matches from one memory."""
    for case in range(len(queries.lat)):
        origin, axes, speed_m_s = queries.origin_xyz[case], queries.axes[case], queries.speed_m_s[case]
        for rank in range(matches.mismatch.shape[1]):
            place = matches.place[case, rank]
            if place[MEMORY] != number or np.isinf(matches.mismatch[case, rank]):
                continue
            at = place[POINT]
            first = int(place[FIRST])
            last = int(place[LAST])
            direction = place[DIRECTION]
            x, y = position_m(xyz, at, first, last, origin, axes)
            next_x, next_y = position_m(xyz, at + direction / 2, first, last, origin, axes)
            last_x, last_y = position_m(xyz, at - direction / 2, first, last, origin, axes)
            ahead_m_s, starboard_m_s = (next_x - last_x) / TICK_S, (next_y - last_y) / TICK_S
            context[case, rank, OFFSET, 0], context[case, rank, OFFSET, 1] = x, y
            context[case, rank, VELOCITY, 0], context[case, rank, VELOCITY, 1] = ahead_m_s, starboard_m_s
            for lag in range(len(MATCH_LAGS_S)):
                then_x, then_y = position_m(
                    xyz, at - direction * MATCH_LAGS_S[lag] / TICK_S, first, last, origin, axes
                )
                context[case, rank, PAST + lag, 0] = then_x - x
                context[case, rank, PAST + lag, 1] = then_y - y

            seen = last - at if direction > 0 else at - first
            pace = speed_m_s / max(np.sqrt(ahead_m_s**2 + starboard_m_s**2), 0.1)
            pace = min(max(pace, _SLOWEST_PACE), _FASTEST_PACE)
            # The steady replay walks the passage a tick at a time, measuring the distance sailed.
            walked = 0
            walked_m = 0.0
            leg_m = 0.0
            leg_x = x
            leg_y = y
            for knot in range(len(nodes_s) + len(BEYOND)):
                past = knot - len(nodes_s)
                lead_s = nodes_s[knot] if past < 0 else nodes_s[-1] * BEYOND[past]
                due_m, most_ticks = speed_m_s * lead_s, _FASTEST_PACE * max(lead_s, nodes_s[-1]) / TICK_S
                while walked_m < due_m and walked < most_ticks:
                    walked += 1
                    next_x, next_y = position_m(xyz, at + direction * walked, first, last, origin, axes)
                    leg_m = np.sqrt((next_x - leg_x) ** 2 + (next_y - leg_y) ** 2)
                    walked_m, leg_x, leg_y = walked_m + leg_m, next_x, next_y
                steady = walked - max(walked_m - due_m, 0.0) / max(leg_m, 1e-6)
                if past >= 0:
                    then_x, then_y = position_m(xyz, at + direction * steady, first, last, origin, axes)
                    beyond_m[case, rank, past, 0], beyond_m[case, rank, past, 1] = then_x - x, then_y - y
                    continue
                for way, ticks in enumerate((lead_s / TICK_S, pace * lead_s / TICK_S, steady)):
                    then_x, then_y = position_m(xyz, at + direction * ticks, first, last, origin, axes)
                    future_m[case, rank, way, knot, 0] = then_x - x
                    future_m[case, rank, way, knot, 1] = then_y - y
                    known_share[case, rank, way] = min(seen / max(ticks, 1e-6), 1.0)
