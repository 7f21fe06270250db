"""Finds the passages that go on from where others stop short."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wakecast.core.arrays import Bools, Floats, Ints, length
from wakecast.core.geodesy import Frames, angle_deg, compass_axes, to_lat_lon
from wakecast.memory.passages import TICK_S, Passages
from wakecast.memory.precedents import Matching
from wakecast.memory.recall import best_matches
from wakecast.memory.search import DIRECTION, FIRST, LAST, MEMORY, PASSAGE, PAST_LAGS_S, POINT, Queries

_CANDIDATES = 4
_RULES = Matching(velocity_m_s=1.5, twelve_minutes_ago_m=3000.0, other_ship=0.0, worst=15.0)
_WANTED_S = 1800.0
_LEAST_TICKS_AHEAD = 4
_COURSE_TICKS = 2
# Steps of these sizes, wrapped round at 1, spread evenly however few are taken.
_STEP_PER_VARIANT = (5**0.5 - 1) / 2
_STEP_PER_JOIN = 2**0.5 - 1


class Cursors(NamedTuple):
    """Places on passages, from which they are followed."""

    memory: Ints
    passage: Ints
    point: Floats  # may lie between two points
    direction: Ints  # 1 as sailed, -1 backwards
    variant: Ints  # cursors that come to the same end go on by different passages if this differs

    @classmethod
    def at(cls, place: Floats, variant: Ints) -> Cursors:
        """From the `place` of matches."""
        return cls(
            memory=place[:, MEMORY].astype(np.int64),
            passage=place[:, PASSAGE].astype(np.int64),
            point=place[:, POINT].copy(),
            direction=place[:, DIRECTION].astype(np.int64),
            variant=variant.astype(np.int64),
        )

    def take(self, rows: Ints | Bools) -> Cursors:
        return Cursors._make(part[rows] for part in self)


def ticks_ahead(place: Floats) -> Floats:
    """How much of each matched passage is known beyond the match."""
    is_forwards = place[..., DIRECTION] > 0
    return np.where(is_forwards, place[..., LAST] - place[..., POINT], place[..., POINT] - place[..., FIRST])


def continuations(
    memories: Sequence[Passages], ends: Cursors, cutoff_s: Floats, joins: int
) -> tuple[Bools, Cursors]:
    """Which of these cursors, each in the last tick of its passage, can go on; and from where those do."""
    end_point = np.where(ends.direction > 0, np.ceil(ends.point), np.floor(ends.point))
    # Many trips come to the same end, and one search serves them all.
    key = (2 * end_point + (ends.direction > 0)) * len(memories) + ends.memory
    _, firsts, search = np.unique(key + 1j * cutoff_s, return_index=True, return_inverse=True)
    queries = _queries(memories, ends._replace(point=end_point).take(firsts), cutoff_s[firsts])
    matches = best_matches(memories, queries, _CANDIDATES, _WANTED_S, _RULES)

    odds = np.where(ticks_ahead(matches.place) >= _LEAST_TICKS_AHEAD, np.exp(-matches.mismatch), 0)
    cumulative = np.cumsum(odds, axis=1)[search]
    goes_on = cumulative[:, -1] > 0
    uniform = (ends.variant * _STEP_PER_VARIANT + joins * _STEP_PER_JOIN) % 1
    chosen = np.argmax(cumulative > uniform[:, None] * cumulative[:, -1:], axis=1)
    cursors = Cursors.at(matches.place[search, chosen], ends.variant)
    short_ticks = np.abs(end_point - ends.point)
    return goes_on, cursors._replace(point=cursors.point - cursors.direction * short_ticks).take(goes_on)


def _queries(memories: Sequence[Passages], ends: Cursors, cutoff_s: Floats) -> Queries:
    """Ask as a ship would that had sailed each passage up to its end."""
    count = len(cutoff_s)
    ticks_back = np.array([0, _COURSE_TICKS, *np.divide(PAST_LAGS_S, TICK_S)], np.int64)
    xyz = np.empty((count, len(ticks_back), 3))
    ship_type = np.zeros(count, np.int8)
    for number, memory in enumerate(memories):
        own = ends.memory == number
        passage = ends.passage[own]
        points = ends.point[own, None].astype(np.int64) - ends.direction[own, None] * ticks_back
        xyz[own] = memory.xyz[points.clip(memory.bounds[passage, None], memory.bounds[passage + 1, None] - 1)]
        ship_type[own] = memory.ship_type[passage]

    lat, lon = to_lat_lon(xyz[:, 0])
    north_east_m = np.einsum("cij,cj->ci", compass_axes(lat, lon), xyz[:, 0] - xyz[:, 1])
    frames = Frames.at(lat, lon, angle_deg(north_east_m))
    return Queries(
        lat=lat,
        lon=lon,
        origin_xyz=frames.origin_xyz,
        axes=frames.axes,
        speed_m_s=length(north_east_m) / (_COURSE_TICKS * TICK_S),
        past_m=frames.project(xyz[:, 2:]).astype(np.float32),
        mmsi=np.zeros(count, np.int64),
        ship_type=ship_type,
        cutoff_s=cutoff_s,
    )
