"""Replays matched passages in the frame of the ship that asked."""

from typing import NamedTuple

import numpy as np

from wakecast.core.arrays import Floats
from wakecast.core.geodesy import Frames
from wakecast.memory.passages import TICK_S
from wakecast.memory.precedents import BEYOND, MATCH_LAGS_S, REPLAYS, Precedents
from wakecast.memory.search import DIRECTION, FIRST, LAST, MEMORY, POINT, Matches, Queries, position_m
from wakecast.parallel.compiled import compiled

_SLOWEST_PACE = 0.4
_FASTEST_PACE = 2.5
_SLOWEST_M_S = 0.1


class Replays(NamedTuple):
    """The arrays that `replay` fills, laid out as in `Precedents`."""

    offset_m: Floats
    velocity_m_s: Floats
    past_m: Floats
    future_m: Floats
    beyond_m: Floats
    known_share: Floats

    @classmethod
    def blank(cls, cases: int, passages: int, nodes: int) -> Replays:
        def zeros(*shape: int) -> Floats:
            return np.zeros((cases, passages, *shape), np.float32)

        return cls(
            offset_m=zeros(2),
            velocity_m_s=zeros(2),
            past_m=zeros(len(MATCH_LAGS_S), 2),
            future_m=zeros(len(REPLAYS), nodes, 2),
            beyond_m=zeros(len(BEYOND), 2),
            known_share=zeros(len(REPLAYS)),
        )


@compiled
def replay(
    xyz: Floats, number: int, queries: Queries, matches: Matches, nodes_s: Floats, out: Replays
) -> None:
    """Fill `out` for the matches from one memory."""
    offset_m, velocity_m_s, past_m, future_m, beyond_m, known_share = out
    horizon_s = nodes_s[-1]
    for case in range(len(queries.lat)):
        origin = queries.origin_xyz[case]
        axes = queries.axes[case]
        speed_m_s = queries.speed_m_s[case]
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
            ahead_m_s = (next_x - last_x) / TICK_S
            starboard_m_s = (next_y - last_y) / TICK_S
            offset_m[case, rank, 0] = x
            offset_m[case, rank, 1] = y
            velocity_m_s[case, rank, 0] = ahead_m_s
            velocity_m_s[case, rank, 1] = starboard_m_s
            for lag in range(len(MATCH_LAGS_S)):
                then = at - direction * MATCH_LAGS_S[lag] / TICK_S
                then_x, then_y = position_m(xyz, then, first, last, origin, axes)
                past_m[case, rank, lag, 0] = then_x - x
                past_m[case, rank, lag, 1] = then_y - y

            seen_ticks = last - at if direction > 0 else at - first
            pace = speed_m_s / max(np.sqrt(ahead_m_s**2 + starboard_m_s**2), _SLOWEST_M_S)
            pace = min(max(pace, _SLOWEST_PACE), _FASTEST_PACE)
            # The steady replay walks the passage a tick at a time, measuring the distance sailed.
            walked_ticks = 0
            walked_m = 0.0
            leg_m = 0.0
            walked_x = x
            walked_y = y
            for node in range(len(nodes_s) + len(BEYOND)):
                beyond = node - len(nodes_s)
                lead_s = nodes_s[node] if beyond < 0 else horizon_s * BEYOND[beyond]
                due_m = speed_m_s * lead_s
                most_ticks = _FASTEST_PACE * max(lead_s, horizon_s) / TICK_S
                while walked_m < due_m and walked_ticks < most_ticks:
                    walked_ticks += 1
                    next_x, next_y = position_m(xyz, at + direction * walked_ticks, first, last, origin, axes)
                    leg_m = np.sqrt((next_x - walked_x) ** 2 + (next_y - walked_y) ** 2)
                    walked_m += leg_m
                    walked_x = next_x
                    walked_y = next_y
                steady_ticks = walked_ticks - max(walked_m - due_m, 0.0) / max(leg_m, 1e-6)

                if beyond >= 0:
                    then_x, then_y = position_m(xyz, at + direction * steady_ticks, first, last, origin, axes)
                    beyond_m[case, rank, beyond, 0] = then_x - x
                    beyond_m[case, rank, beyond, 1] = then_y - y
                    continue
                # In the order of REPLAYS.
                for way, ticks in enumerate((lead_s / TICK_S, pace * lead_s / TICK_S, steady_ticks)):
                    then_x, then_y = position_m(xyz, at + direction * ticks, first, last, origin, axes)
                    future_m[case, rank, way, node, 0] = then_x - x
                    future_m[case, rank, way, node, 1] = then_y - y
                    known_share[case, rank, way] = min(seen_ticks / max(ticks, 1e-6), 1.0)


def minute_by_minute_m(found: Precedents, frames: Frames, minutes: int) -> Floats:
    """Each passage as sailed, from its closest point on: [case, passage, minute, 2] in the ship's frame."""
    paths_m = np.zeros((*found.mismatch.shape, minutes + 1, 2), np.float32)
    matches = Matches(np.ascontiguousarray(found.mismatch), np.ascontiguousarray(found.place))
    origin_xyz = np.ascontiguousarray(frames.origin_xyz)
    for number, memory in enumerate(found.memories):
        _follow(memory.xyz, number, origin_xyz, np.ascontiguousarray(frames.axes), matches, paths_m)
    return paths_m


@compiled
def _follow(
    xyz: Floats, number: int, origin_xyz: Floats, all_axes: Floats, matches: Matches, paths_m: Floats
) -> None:
    mismatch, places = matches
    for case in range(len(paths_m)):
        origin = origin_xyz[case]
        axes = all_axes[case]
        for rank in range(paths_m.shape[1]):
            place = places[case, rank]
            if place[MEMORY] != number or np.isinf(mismatch[case, rank]):
                continue
            first = int(place[FIRST])
            last = int(place[LAST])
            for tick in range(paths_m.shape[2]):
                x, y = position_m(xyz, place[POINT] + place[DIRECTION] * tick, first, last, origin, axes)
                paths_m[case, rank, tick, 0] = x
                paths_m[case, rank, tick, 1] = y
