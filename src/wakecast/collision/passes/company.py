"""Tells ships that mean to be close from ships that pass: tows, tugs, pilots, echoes and berthing."""

import numpy as np

from wakecast.collision.passes.measuring import HEAVY_M, Passes
from wakecast.collision.passes.timeline import Timeline
from wakecast.core.arrays import Bools, Floats, length
from wakecast.core.geodesy import KNOT_M_S
from wakecast.core.schema import SHIP_TYPES

# Types whose work is to come close, and how much their passes count. Pilot boats are "service".
HARBOUR_CRAFT = {"tug or tow": 0.5, "service": 0.2}

_TICK_S = 60.0
_TICKS_S = np.arange(-600, 601, _TICK_S)
_IS_BEFORE = _TICKS_S[1:] <= 0
_NEAR_M = 150.0  # beyond half of both lengths
_SAME_VELOCITY_M_S = 2 * KNOT_M_S
_AT_REST_M_S = 1 * KNOT_M_S
# A ferry may have landed and left again between two reports.
_LANDING_M_S = 5 * KNOT_M_S
# Nobody comes alongside or berths faster than this. So ships that stop together after it have collided.
_MOST_BERTHING_M_S = 6 * KNOT_M_S
_BERTHING_S = 180.0
_IS_HARBOUR_CRAFT = np.isin(SHIP_TYPES, list(HARBOUR_CRAFT))


def are_intended(timeline: Timeline, passes: Passes) -> Bools:
    """Whether the ships were close on purpose, from what they did in the minutes before and after."""
    track = timeline.tracks.track[passes.row][..., None]
    times_s = passes.time_s[:, None, None] + _TICKS_S
    xyz = timeline.xyz_at(track, times_s)
    is_heard = timeline.is_heard(track, times_s)
    is_heard = is_heard[..., :-1] & is_heard[..., 1:]
    is_gentle = passes.last_closing_m_s < _MOST_BERTHING_M_S
    is_berthing = (is_gentle | passes.at_landing) & _starts_or_stops(passes, xyz, is_heard)
    return is_berthing | _are_in_company(passes, xyz, is_heard, is_gentle)


def _are_in_company(passes: Passes, xyz: Floats, is_heard: Bools, is_gentle: Bools) -> Bools:
    offset_m = xyz[:, 1] - xyz[:, 0]
    is_near = length(offset_m[:, 1:]) < _NEAR_M + passes.hulls.length_m.mean(axis=1, keepdims=True)
    keeps_station = length(np.diff(offset_m, axis=1)) < _SAME_VELOCITY_M_S * _TICK_S
    is_together = is_near & keeps_station & is_heard.all(axis=1)

    # Many pilot boats give no type. They race up to a moving ship and slow down beside it.
    is_boarding = passes.lost_speed & (passes.hulls.length_m < HEAVY_M) & (passes.velocity_m_s[:, ::-1] != 0)
    may_join = is_gentle | (is_boarding | _IS_HARBOUR_CRAFT[passes.hulls.ship_type]).any(axis=1)
    is_in_company = (passes.last_closing_m_s < _SAME_VELOCITY_M_S) | is_together[:, _IS_BEFORE].any(axis=1)
    is_in_company |= may_join & is_together[:, ~_IS_BEFORE].any(axis=1)

    # Two large ships at speed have no business side by side, however slowly one overtakes. If they keep
    # exactly the same station, they are a tow, or one ship under two MMSIs.
    is_at_speed = passes.hulls.is_large & (np.abs(passes.velocity_m_s) > _MOST_BERTHING_M_S)
    is_one_body = (is_together | ~is_heard.all(axis=1))[:, _IS_BEFORE].all(axis=1)
    return np.where(is_at_speed.all(axis=1), is_in_company & is_one_body, is_in_company)


def _starts_or_stops(passes: Passes, xyz: Floats, is_heard: Bools) -> Bools:
    """Whether each ship was at rest at some time close to the pass."""
    rest_m_s = np.where(passes.at_landing, _LANDING_M_S, _AT_REST_M_S)
    is_at_rest = is_heard & (length(np.diff(xyz, axis=2)) < rest_m_s[:, None, None] * _TICK_S)
    is_soon = np.abs(_TICKS_S[1:] - _TICK_S / 2) < _BERTHING_S
    is_stopped = np.abs(passes.velocity_m_s) < _AT_REST_M_S
    rests = is_stopped | is_at_rest[..., is_soon].any(axis=2)
    both: Bools = rests[:, 0] & rests[:, 1]
    return both
