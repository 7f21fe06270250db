"""Signs that two ships struck each other. Reports a minute apart seldom show the contact itself."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from wakecast.collision.passes.measuring import Passes
from wakecast.collision.passes.timeline import Timeline
from wakecast.core.arrays import Bools, Floats, Rows

_MAY_TOUCH_UNCERTAINTIES = 2.0
# Its engines cannot slow a ship of this length so suddenly.
_HEAVY_M = 60.0
_HEARD_ON_S = 90.0
_LAST_REPORT_S = 30.0
# Ferries slow down at their pier, and tracks end at the edge of a receiver's range.
_ROUTINE_COUNT = 4
_ROUTINE_WITHIN_M = 500.0


@dataclass(frozen=True)
class Signs(Rows):
    """Only where the hulls may have touched, and where ships do not often do the same."""

    lost_speed: Bools  # [pass, ship]
    fell_silent: Bools  # [pass, ship]
    of_collision: Bools  # together, they are hard to explain in another way


def find_signs(timeline: Timeline, passes: Passes) -> Signs:
    tracks = timeline.tracks
    may_touch = (passes.clearance_m <= _MAY_TOUCH_UNCERTAINTIES * passes.uncertainty_m)[:, None]
    begins_to_slow = timeline.loses_speed & ~np.roll(timeline.loses_speed, 1)
    lost_speed = _unless_routine(passes.lost_speed & may_touch, passes, tracks.xyz[begins_to_slow])

    # If the other ship is not heard either, the receiver or the file has ended.
    heard_on_s = tracks.time_s[tracks.last_row(passes.row)] - passes.time_s[:, None]
    is_last_heard = (heard_on_s < _LAST_REPORT_S) & (heard_on_s[:, ::-1] > _HEARD_ON_S)
    fell_silent = _unless_routine(is_last_heard & may_touch, passes, tracks.xyz[tracks.bounds[1:] - 1])

    is_heavy = passes.hulls.length_m >= _HEAVY_M
    return Signs(lost_speed, fell_silent, (lost_speed & (is_heavy | fell_silent[:, ::-1])).any(axis=1))


def _unless_routine(has_sign: Bools, passes: Passes, seen_at_xyz: Floats) -> Bools:
    asked = has_sign.any(axis=1)
    count = np.zeros(len(passes), np.intp)
    count[asked] = KDTree(seen_at_xyz).query_ball_point(passes.xyz[asked], _ROUTINE_WITHIN_M, return_length=True)
    return has_sign & (count < _ROUTINE_COUNT)[:, None]
