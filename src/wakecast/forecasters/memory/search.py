"""Finds the passages that best match a ship, among those that could be seen at its cut-off.

A k-d tree cannot hide points by time or return one match per passage, so this scans outward from the
ship, band by band, until no further point could beat the worst match so far.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from wakecast.core.arrays import Floats, Ints
from wakecast.core.compiled import compiled
from wakecast.core.geodesy import EARTH_RADIUS_M
from wakecast.forecasters.memory.passages import BAND_DEG, BAND_STRIDE, TICK_S, Passages

# A mismatch is a sum of differences, each in units of one of these, and of penalties.
_POSITION_M, _VELOCITY_M_S = 150.0, 1.0
PAST_LAGS_S, _PAST_M = (240.0, 720.0), (400.0, 1500.0)
_OTHER_SHIP, _OTHER_TYPE, _BACKWARDS, _UNSEEN_FUTURE = 1.0, 0.5, 2.0, 3.0
_WORST_MISMATCH = 25.0
# A passage can come this much nearer between two of its points than at either.
_HALF_TICK_M = 300.0
_DEGREE_M = EARTH_RADIUS_M * np.pi / 180


class Queries(NamedTuple):
    lat: Floats
    lon: Floats
    origin_xyz: Floats
    axes: Floats
    speed_m_s: Floats
    past_m: Floats  # at PAST_LAGS_S
    mmsi: Ints
    ship_type: Ints
    cutoff_s: Floats


class Matches(NamedTuple):
    """[case, rank], best first."""

    mismatch: Floats
    place: Floats  # [.., PLACE_FIELDS]


PLACE_FIELDS = MEMORY, PASSAGE, POINT, FIRST, LAST, DIRECTION, SHIP, TIME = range(8)


@compiled
def position_m(
    xyz: Floats, point: float, first: int, last: int, origin: Floats, axes: Floats
) -> tuple[float, float]:
    """A fractional point in a ship's frame. Outside `first` to `last`, the end leg is carried on."""
    left = min(max(int(np.floor(point)), first), last - 1)
    ahead = starboard = 0.0
    for part in range(3):
        start = np.float64(xyz[left, part])
        value = start + (point - left) * (xyz[left + 1, part] - start) - origin[part]
        ahead += value * axes[0, part]
        starboard += value * axes[1, part]
    return ahead, starboard


@compiled
def _closest_point(xyz: Floats, point: int, origin: Floats) -> float:
    """Where a passage is nearest to the ship, if that is nearer to this point than to the next; else -1."""
    here = before = after = 0.0
    for part in range(3):
        before += (xyz[point - 1, part] - origin[part]) ** 2
        here += (xyz[point, part] - origin[part]) ** 2
        after += (xyz[point + 1, part] - origin[part]) ** 2
    if here >= before or here > after:
        return -1.0
    side = 1 if after < before else -1
    leg = 0.0
    for part in range(3):
        leg += (np.float64(xyz[point + side, part]) - xyz[point, part]) ** 2
    return point + side * max(0.5 + (here - min(before, after)) / (2 * max(leg, 1e-6)), 0.0)


@compiled
def _insert(mismatches: Floats, places: Floats, mismatch: float, place: tuple[float, ...]) -> None:
    """Keep the list sorted, and free of the same passage found in two memories."""
    rank = len(mismatches) - 1
    for other in range(len(mismatches)):
        same = places[other, SHIP] == place[SHIP] and abs(places[other, TIME] - place[TIME]) < TICK_S
        if same and np.isfinite(mismatches[other]):
            rank = other
    if mismatch >= mismatches[rank]:
        return
    while rank > 0 and mismatches[rank - 1] > mismatch:
        mismatches[rank] = mismatches[rank - 1]
        for field in range(len(place)):
            places[rank, field] = places[rank - 1, field]
        rank -= 1
    mismatches[rank] = mismatch
    for field in range(len(place)):
        places[rank, field] = place[field]


@compiled
def search(memory: Passages, number: int, queries: Queries, horizon_s: float, matches: Matches) -> None:
    """Improve `matches` with the passages of one memory."""
    xyz, known_s, keys = memory.xyz, memory.known_s, memory.key
    for case in range(len(queries.lat)):
        origin, axes, past_m = queries.origin_xyz[case], queries.axes[case], queries.past_m[case]
        mismatches, places, cutoff_s = matches.mismatch[case], matches.place[case], queries.cutoff_s[case]
        own_band = np.floor(queries.lat[case] / BAND_DEG)
        for ring in range(2 * int((_WORST_MISMATCH * _POSITION_M) / (BAND_DEG * _DEGREE_M)) + 3):
            band = own_band + (ring + 1) // 2 * (1 if ring % 2 else -1)
            north_m = max(abs((band + 0.5) * BAND_DEG - queries.lat[case]) - BAND_DEG / 2, 0.0) * _DEGREE_M
            worst = min(mismatches[-1], _WORST_MISMATCH)
            radius_m = worst * _POSITION_M + _HALF_TICK_M
            if north_m > radius_m:
                continue
            degree_m = _DEGREE_M * max(np.cos(np.radians((band + 0.5) * BAND_DEG)), 1e-9)
            west_edge, centre = band * BAND_STRIDE, queries.lon[case] + 180
            start, stop = np.searchsorted(keys, west_edge), np.searchsorted(keys, west_edge + 361)
            middle = start + np.searchsorted(keys[start:stop], west_edge + centre)
            left = stop - start
            for way in (1, -1):
                entry = middle - 1 if way > 0 else middle
                while left > 0:
                    # Round the end of the band, which is across 180 degrees.
                    entry += way
                    entry = start if entry == stop else stop - 1 if entry < start else entry
                    east_deg = (keys[entry] - west_edge - centre) * way
                    east_m = (east_deg + 360 * (east_deg < -1e-6)) * degree_m
                    if east_m**2 + north_m**2 > (worst * _POSITION_M + _HALF_TICK_M) ** 2:
                        break
                    left -= 1
                    point = memory.point[entry]
                    at = _closest_point(xyz, point, origin)
                    if at < 0 or known_s[point + 1] > cutoff_s:
                        continue

                    passage = memory.passage[entry]
                    first, last = memory.bounds[passage], memory.bounds[passage + 1] - 1
                    time_s = memory.start_s[passage] + (at - first) * TICK_S
                    if known_s[last] > cutoff_s:
                        last = first + np.searchsorted(known_s[first:last], cutoff_s, side="right") - 1

                    x, y = position_m(xyz, at, first, last, origin, axes)
                    next_x, next_y = position_m(xyz, at + 0.5, first, last, origin, axes)
                    last_x, last_y = position_m(xyz, at - 0.5, first, last, origin, axes)
                    direction = 1.0 if next_x >= last_x else -1.0
                    ahead_m_s = direction * (next_x - last_x) / TICK_S
                    seen_s = (last - at if direction > 0 else at - first) * TICK_S
                    mismatch = (
                        np.sqrt(x * x + y * y) / _POSITION_M
                        + np.sqrt(
                            (ahead_m_s - queries.speed_m_s[case]) ** 2 + ((next_y - last_y) / TICK_S) ** 2
                        )
                        / _VELOCITY_M_S
                        + _OTHER_SHIP * (memory.mmsi[passage] != queries.mmsi[case])
                        + _OTHER_TYPE * (memory.ship_type[passage] != queries.ship_type[case])
                        + _BACKWARDS * (direction < 0)
                        + _UNSEEN_FUTURE * max(1 - seen_s / horizon_s, 0.0)
                    )
                    for lag in range(len(PAST_LAGS_S)):
                        if mismatch < worst:
                            then = at - direction * PAST_LAGS_S[lag] / TICK_S
                            then_x, then_y = position_m(xyz, then, first, last, origin, axes)
                            apart = (then_x - x - past_m[lag, 0]) ** 2 + (then_y - y - past_m[lag, 1]) ** 2
                            mismatch += np.sqrt(apart) / _PAST_M[lag]
                    if mismatch < worst:
                        found = (float(number), float(passage), at, float(first), float(last), direction)
                        _insert(mismatches, places, mismatch, (*found, float(memory.mmsi[passage]), time_s))
                        worst = min(mismatches[-1], _WORST_MISMATCH)
