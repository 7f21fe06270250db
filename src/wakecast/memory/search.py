"""Finds the passages that best match a ship, among those that could be seen at its cut-off.

A k-d tree cannot hide points by time or return one match per passage. So this scans outward from the ship,
band by band of latitude, until no further point could beat the worst match so far.
"""

from typing import NamedTuple

import numpy as np

from wakecast.core.arrays import Floats, Ints
from wakecast.core.geodesy import EARTH_RADIUS_M
from wakecast.memory.passages import BAND_DEG, BAND_STRIDE, TICK_S, Passages
from wakecast.memory.precedents import Matching
from wakecast.parallel.bisection import first_at_least
from wakecast.parallel.compiled import compiled, inlined

PAST_LAGS_S = (240.0, 720.0)

# The fields that say where a match is. POINT is fractional; FIRST and LAST bound what may be seen.
PLACE_SIZE = 8
MEMORY, PASSAGE, POINT, FIRST, LAST, DIRECTION, SHIP, TIME = range(PLACE_SIZE)

# A passage can come this much nearer between two of its points than at either.
_HALF_TICK_M = 300.0
_DEGREE_M = EARTH_RADIUS_M * np.pi / 180
_NOT_CLOSEST = -1.0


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
    place: Floats  # [.., PLACE_SIZE]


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
    """Where a passage is nearest to the ship, if that is nearer to this point than to its neighbours."""
    here = before = after = 0.0
    for part in range(3):
        before += (xyz[point - 1, part] - origin[part]) ** 2
        here += (xyz[point, part] - origin[part]) ** 2
        after += (xyz[point + 1, part] - origin[part]) ** 2
    if here >= before or here > after:
        return _NOT_CLOSEST
    side = 1 if after < before else -1
    leg = 0.0
    for part in range(3):
        leg += (np.float64(xyz[point + side, part]) - xyz[point, part]) ** 2
    return point + side * max(0.5 + (here - min(before, after)) / (2 * max(leg, 1e-6)), 0.0)


@inlined
def last_known_point(known_s: Floats, first: int, last: int, cutoff_s: float) -> int:
    if known_s[last] <= cutoff_s:
        return last
    unknown_s = np.nextafter(cutoff_s, np.inf)
    return first_at_least(known_s, unknown_s, first, last) - 1


@inlined
def _motion_mismatch(
    xyz: Floats,
    at: float,
    first: int,
    last: int,
    origin: Floats,
    axes: Floats,
    speed_m_s: float,
    past_m: Floats,
    horizon_s: float,
    rules: Matching,
    enough: float,
) -> tuple[float, float]:
    """How unlike the ship's a passage's motion is at a point, or at least `enough`; and its direction."""
    x, y = position_m(xyz, at, first, last, origin, axes)
    next_x, next_y = position_m(xyz, at + 0.5, first, last, origin, axes)
    last_x, last_y = position_m(xyz, at - 0.5, first, last, origin, axes)
    is_backwards = next_x < last_x
    direction = -1.0 if is_backwards else 1.0
    faster_m_s = abs(next_x - last_x) / TICK_S - speed_m_s
    sideways_m_s = (next_y - last_y) / TICK_S
    seen_s = (at - first if is_backwards else last - at) * TICK_S

    mismatch = np.sqrt(x * x + y * y) / rules.position_m
    mismatch += np.sqrt(faster_m_s**2 + sideways_m_s**2) / rules.velocity_m_s
    mismatch += rules.unseen_future * max(1 - seen_s / horizon_s, 0.0)
    if is_backwards:
        mismatch += rules.backwards
    past_units_m = (rules.four_minutes_ago_m, rules.twelve_minutes_ago_m)
    for lag in range(len(PAST_LAGS_S)):
        if mismatch >= enough:
            break
        then_x, then_y = position_m(
            xyz, at - direction * PAST_LAGS_S[lag] / TICK_S, first, last, origin, axes
        )
        apart_m = np.sqrt((then_x - x - past_m[lag, 0]) ** 2 + (then_y - y - past_m[lag, 1]) ** 2)
        mismatch += apart_m / past_units_m[lag]
    return mismatch, direction


@inlined
def _insert(mismatches: Floats, places: Floats, mismatch: float, place: tuple[float, ...]) -> None:
    """Keep the list sorted, and free of the same passage found in two memories."""
    rank = len(mismatches) - 1
    for other in range(len(mismatches)):
        is_same = places[other, SHIP] == place[SHIP] and abs(places[other, TIME] - place[TIME]) < TICK_S
        if is_same and np.isfinite(mismatches[other]):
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


@inlined
def _reach_m(mismatch: float, rules: Matching) -> float:
    """No point further from the ship than this can have a smaller mismatch."""
    return mismatch * rules.position_m + _HALF_TICK_M


@compiled
def search(
    memory: Passages, number: int, queries: Queries, horizon_s: float, rules: Matching, matches: Matches
) -> None:
    """Improve `matches` with the passages of one memory."""
    # Taken out once, since Numba counts a reference at each use of a tuple's array.
    xyz = memory.xyz
    known_s = memory.known_s
    keys = memory.key
    points = memory.point
    passages = memory.passage
    ships = memory.mmsi
    types = memory.ship_type
    band_count = 2 * int((rules.worst * rules.position_m) / (BAND_DEG * _DEGREE_M)) + 3

    for case in range(len(queries.lat)):
        lat = queries.lat[case]
        lon = queries.lon[case]
        origin = queries.origin_xyz[case]
        axes = queries.axes[case]
        speed_m_s = queries.speed_m_s[case]
        past_m = queries.past_m[case]
        mmsi = queries.mmsi[case]
        ship_type = queries.ship_type[case]
        cutoff_s = queries.cutoff_s[case]
        mismatches = matches.mismatch[case]
        places = matches.place[case]

        # The ship's own band first, and then north and south in turn.
        for turn in range(band_count):
            band = np.floor(lat / BAND_DEG) + (turn + 1) // 2 * (1 if turn % 2 else -1)
            band_lat = (band + 0.5) * BAND_DEG
            north_m = max(abs(band_lat - lat) - BAND_DEG / 2, 0.0) * _DEGREE_M
            worst = min(mismatches[-1], rules.worst)
            if north_m > _reach_m(worst, rules):
                continue
            degree_m = _DEGREE_M * max(np.cos(np.radians(band_lat)), 1e-9)
            west_edge = band * BAND_STRIDE
            reaches_across_180 = (180 - abs(lon)) * degree_m < _reach_m(worst, rules)

            # East and west from the ship, and then on from the band's two ends.
            for scan in range(4 if reaches_across_180 else 2):
                way = -1 if scan % 2 else 1
                ship_deg = lon + 180
                start_deg = ship_deg
                if scan >= 2:
                    ship_deg -= 360 * way
                    start_deg = 180.0 - 181 * way
                start = first_at_least(keys, west_edge + start_deg, 0, len(keys))
                for entry in range(start if way > 0 else start - 1, len(keys) if way > 0 else -1, way):
                    point_deg = keys[entry] - west_edge
                    apart_m2 = ((point_deg - ship_deg) * degree_m) ** 2 + north_m**2
                    if not -1 < point_deg < 361 or apart_m2 > _reach_m(worst, rules) ** 2:
                        break

                    # Most points are another ship's, and so ruled out before their place is even looked up.
                    passage = passages[entry]
                    penalty = 0.0 if ships[passage] == mmsi else rules.other_ship
                    penalty += 0.0 if types[passage] == ship_type else rules.other_type
                    if penalty >= worst or apart_m2 > _reach_m(worst - penalty, rules) ** 2:
                        continue
                    at = _closest_point(xyz, points[entry], origin)
                    if at == _NOT_CLOSEST or known_s[points[entry] + 1] > cutoff_s:
                        continue

                    first = memory.bounds[passage]
                    last = last_known_point(known_s, first, memory.bounds[passage + 1] - 1, cutoff_s)
                    mismatch, direction = _motion_mismatch(
                        xyz,
                        at,
                        first,
                        last,
                        origin,
                        axes,
                        speed_m_s,
                        past_m,
                        horizon_s,
                        rules,
                        worst - penalty,
                    )
                    if mismatch < worst - penalty:
                        time_s = memory.start_s[passage] + (at - first) * TICK_S
                        where = (float(number), float(passage), at, float(first), float(last), direction)
                        _insert(
                            mismatches, places, mismatch + penalty, (*where, float(ships[passage]), time_s)
                        )
                        worst = min(mismatches[-1], rules.worst)
