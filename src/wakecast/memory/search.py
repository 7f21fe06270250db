"""Finds the passages that best match a ship, among those that could be seen at its cut-off.

A k-d tree cannot hide points by time or return one match per passage, so this scans outward from the
ship, band by band, until no further point could beat the worst match so far.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from wakecast.core.arrays import Floats, Ints
from wakecast.core.geodesy import EARTH_RADIUS_M
from wakecast.memory.passages import BAND_DEG, BAND_STRIDE, TICK_S, Passages
from wakecast.memory.precedents import Matching
from wakecast.parallel.compiled import compiled, inlined

PAST_LAGS_S = (240.0, 720.0)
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


@inlined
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


@inlined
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


@inlined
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
def search(
    memory: Passages, number: int, queries: Queries, horizon_s: float, rules: Matching, matches: Matches
) -> None:
    """Improve `matches` with the passages of one memory."""
    xyz, known_s, keys = memory.xyz, memory.known_s, memory.key
    points = memory.point
    passages = memory.passage
    ships = memory.mmsi
    types = memory.ship_type
    past_units_m = rules.four_minutes_ago_m, rules.twelve_minutes_ago_m
    for case in range(len(queries.lat)):
        origin, axes, past_m = queries.origin_xyz[case], queries.axes[case], queries.past_m[case]
        mismatches, places, cutoff_s = matches.mismatch[case], matches.place[case], queries.cutoff_s[case]
        mmsi, ship_type = queries.mmsi[case], queries.ship_type[case]
        own_band = np.floor(queries.lat[case] / BAND_DEG)
        for ring in range(2 * int((rules.worst * rules.position_m) / (BAND_DEG * _DEGREE_M)) + 3):
            band = own_band + (ring + 1) // 2 * (1 if ring % 2 else -1)
            north_m = max(abs((band + 0.5) * BAND_DEG - queries.lat[case]) - BAND_DEG / 2, 0.0) * _DEGREE_M
            worst = min(mismatches[-1], rules.worst)
            radius_m = worst * rules.position_m + _HALF_TICK_M
            if north_m > radius_m:
                continue
            degree_m = _DEGREE_M * max(np.cos(np.radians((band + 0.5) * BAND_DEG)), 1e-9)
            west_edge, centre = band * BAND_STRIDE, queries.lon[case] + 180
            middle = np.searchsorted(keys, west_edge + centre)
            # East and west from the ship, and then on from the band's other end, which is across 180 degrees.
            for scan in range(4 if (180 - abs(queries.lon[case])) * degree_m < radius_m else 2):
                way, start_deg = 1 - 2 * (scan % 2), centre
                if scan >= 2:
                    start_deg -= 360 * way
                    middle = np.searchsorted(keys, west_edge + 180 - 181 * way)
                for entry in range(middle - (way < 0), len(keys) if way > 0 else -1, way):
                    east_m = (keys[entry] - west_edge - start_deg) * degree_m
                    if (
                        not -1 < keys[entry] - west_edge < 361
                        or east_m**2 + north_m**2 > (worst * rules.position_m + _HALF_TICK_M) ** 2
                    ):
                        break
                    point, passage = points[entry], passages[entry]
                    stranger = rules.other_ship * (ships[passage] != mmsi) + rules.other_type * (
                        types[passage] != ship_type
                    )
                    # Most points are another ship's, and so ruled out before their place is even looked up.
                    reach_m = (worst - stranger) * rules.position_m + _HALF_TICK_M
                    if stranger >= worst or east_m**2 + north_m**2 > reach_m**2:
                        continue
                    at = _closest_point(xyz, point, origin)
                    if at < 0 or known_s[point + 1] > cutoff_s:
                        continue

                    first, last = memory.bounds[passage], memory.bounds[passage + 1] - 1
                    time_s = memory.start_s[passage] + (at - first) * TICK_S
                    if known_s[last] > cutoff_s:
                        # As side="right", for which Numba would compile a second search.
                        unknown_s = np.nextafter(cutoff_s, np.inf)
                        last = first + np.searchsorted(known_s[first:last], unknown_s) - 1

                    x, y = position_m(xyz, at, first, last, origin, axes)
                    next_x, next_y = position_m(xyz, at + 0.5, first, last, origin, axes)
                    last_x, last_y = position_m(xyz, at - 0.5, first, last, origin, axes)
                    direction = 1.0 if next_x >= last_x else -1.0
                    ahead_m_s = direction * (next_x - last_x) / TICK_S
                    seen_s = (last - at if direction > 0 else at - first) * TICK_S
                    mismatch = (
                        np.sqrt(x * x + y * y) / rules.position_m
                        + np.sqrt(
                            (ahead_m_s - queries.speed_m_s[case]) ** 2 + ((next_y - last_y) / TICK_S) ** 2
                        )
                        / rules.velocity_m_s
                        + stranger
                        + rules.backwards * (direction < 0)
                        + rules.unseen_future * max(1 - seen_s / horizon_s, 0.0)
                    )
                    for lag in range(len(PAST_LAGS_S)):
                        if mismatch < worst:
                            then = at - direction * PAST_LAGS_S[lag] / TICK_S
                            then_x, then_y = position_m(xyz, then, first, last, origin, axes)
                            apart = (then_x - x - past_m[lag, 0]) ** 2 + (then_y - y - past_m[lag, 1]) ** 2
                            mismatch += np.sqrt(apart) / past_units_m[lag]
                    if mismatch < worst:
                        found = (float(number), float(passage), at, float(first), float(last), direction)
                        _insert(mismatches, places, mismatch, (*found, float(memory.mmsi[passage]), time_s))
                        worst = min(mismatches[-1], rules.worst)
