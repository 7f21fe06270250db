"""What the ships around a stopped one tell: working boats alongside, and traffic that closes in."""

import numpy as np

from wakecast.core.arrays import Arrays, Bools, Floats, Ints, expand_ranges, length
from wakecast.core.geodesy import KNOT_M_S, compass_axes, unit_vector
from wakecast.core.history import History
from wakecast.core.schema import SHIP_TYPES, numbers, ship_type
from wakecast.leaving.proximity import quick_tree
from wakecast.tracks.tracks import Tracks

_WORKING_TYPES = np.isin(SHIP_TYPES, ["tug or tow", "service"])
# Traffic is taken at the last whole minute, so that cases with cut-offs of their own share the work.
_TRAFFIC_EVERY_S = 60.0
_MAX_AGE_S = 400.0
_NEAREST = 4
_MOVING_WITHIN_M = 2000.0
_STOPPED_WITHIN_M = 400.0
_ALONGSIDE_M = 100.0
_CLOSE_M = 300.0
_SLOW_M_S = 1.5
_LOOK_AHEAD_S = 600.0
# Moments are set this far apart along a fourth axis, so that one tree serves them all.
_MOMENTS_APART_M = 1e5


def is_working_boat(ship_types: Ints) -> Bools:
    return _WORKING_TYPES[ship_types]


def read_nearby_ships(tracks: Tracks, history: History, cutoff_s: Floats) -> Arrays:
    moments_s, moment = np.unique(cutoff_s // _TRAFFIC_EVERY_S * _TRAFFIC_EVERY_S, return_inverse=True)
    rows, row_moment = _traffic_at(tracks, moments_s)
    is_boat = is_working_boat(ship_type(numbers(tracks.reports, "vessel_type")[rows]))
    is_moving = tracks.moving[rows]
    places = np.column_stack([history.frames.origin_xyz, moment * _MOMENTS_APART_M])
    traffic = np.column_stack([tracks.xyz[rows], row_moment * _MOMENTS_APART_M])

    def nearest(among: Bools, within_m: float) -> tuple[Ints, Ints, Floats]:
        """Pairs of a case and another ship, as its index into `rows`, with the distance."""
        candidates = np.flatnonzero(among)
        distance_m, found = quick_tree(traffic[candidates]).query(
            places, _NEAREST, distance_upper_bound=within_m
        )
        case, rank = np.nonzero(np.isfinite(distance_m))
        other = candidates[found[case, rank]]
        is_other = tracks.mmsi[rows[other]] != history.mmsi[case]
        return case[is_other], other[is_other], distance_m[case, rank][is_other]

    def total(case: Ints, weight: Floats) -> Floats:
        return np.bincount(case, weight, len(history)) / 2

    case, other, distance_m = nearest(is_boat & ~is_moving, _STOPPED_WITHIN_M)
    features = {
        "boats_alongside": total(case, _nearness(distance_m, _ALONGSIDE_M)),
        "boats_close": total(case, _nearness(distance_m, _CLOSE_M)),
    }

    case, other, distance_m = nearest(is_moving, _MOVING_WITHIN_M)
    velocity_m_s = _velocity_xyz_m_s(tracks, rows[is_moving])[np.cumsum(is_moving)[other] - 1]
    cpa_m = _cpa_m(traffic[other, :3] - places[case, :3], velocity_m_s)
    is_slow = length(velocity_m_s) < _SLOW_M_S
    close = _nearness(distance_m, _CLOSE_M)
    closing = _nearness(cpa_m, _CLOSE_M)
    return features | {
        "moving_around": total(case, 1 - distance_m / _MOVING_WITHIN_M),
        "moving_close": total(case, close),
        "moving_slowly_close": total(case, close * is_slow),
        "moving_alongside": total(case, _nearness(distance_m, _ALONGSIDE_M)),
        "closing": total(case, closing),
        "boats_moving_close": total(case, close * is_boat[other]),
        "boats_closing": total(case, closing * is_boat[other]),
    }


def _traffic_at(tracks: Tracks, moments_s: Floats) -> tuple[Ints, Ints]:
    """The last report of every ship at each moment, and the number of that moment."""
    is_in_period = tracks.current_until_s > moments_s.min(initial=np.inf)
    rows = np.flatnonzero(is_in_period & (tracks.time_s <= moments_s.max(initial=-np.inf)))
    time_s = tracks.time_s[rows]
    first = np.searchsorted(moments_s, time_s)
    stop = np.searchsorted(moments_s, np.minimum(tracks.current_until_s[rows], time_s + _MAX_AGE_S))
    report, moment = expand_ranges(first, stop - first)
    return rows[report], moment


def _velocity_xyz_m_s(tracks: Tracks, rows: Ints) -> Floats:
    sog, cog, lat, lon = (numbers(tracks.reports, name)[rows] for name in ("sog", "cog", "lat", "lon"))
    north_east_m_s = unit_vector(cog) * sog[:, None] * KNOT_M_S
    return np.einsum("ri,rij->rj", north_east_m_s, compass_axes(lat, lon))


def _cpa_m(offset_m: Floats, velocity_m_s: Floats) -> Floats:
    """How near each ship comes in the next minutes, by dead reckoning."""
    square_speed = np.maximum(length(velocity_m_s) ** 2, np.finfo(float).eps)
    tcpa_s = np.clip(-np.einsum("pi,pi->p", offset_m, velocity_m_s) / square_speed, 0, _LOOK_AHEAD_S)
    return length(offset_m + velocity_m_s * tcpa_s[:, None])


def _nearness(distance_m: Floats, scale_m: float) -> Floats:
    return np.exp(-((distance_m / scale_m) ** 2))
