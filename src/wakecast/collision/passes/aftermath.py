"""Signs that two ships struck each other. Reports a minute apart seldom show the contact itself."""

from __future__ import annotations

from dataclasses import dataclass

from wakecast.collision.passes.measuring import Passes
from wakecast.collision.passes.routine import Routine
from wakecast.core.arrays import Bools, Rows
from wakecast.tracks.tracks import Tracks

_MAY_TOUCH_UNCERTAINTIES = 2.0
# Its engines cannot slow a ship of this length so suddenly.
_HEAVY_M = 60.0
_HEARD_ON_S = 90.0
_LAST_REPORT_S = 30.0


@dataclass(frozen=True)
class Signs(Rows):
    """Only where the hulls may have touched, and where ships do not often do the same."""

    lost_speed: Bools  # [pass, ship]
    fell_silent: Bools  # [pass, ship]
    of_collision: Bools  # together, they are hard to explain in another way


def find_signs(tracks: Tracks, routine: Routine, passes: Passes) -> Signs:
    may_touch = (passes.clearance_m <= _MAY_TOUCH_UNCERTAINTIES * passes.uncertainty_m)[:, None]
    lost_speed = passes.lost_speed & may_touch

    # If the other ship is not heard either, the receiver or the file has ended.
    heard_on_s = tracks.time_s[tracks.last_row(passes.row)] - passes.time_s[:, None]
    is_last_heard = (heard_on_s < _LAST_REPORT_S) & (heard_on_s[:, ::-1] > _HEARD_ON_S)
    fell_silent = is_last_heard & may_touch & ~routine.is_out_of_range(passes.xyz)[:, None]

    is_heavy = passes.hulls.length_m >= _HEAVY_M
    return Signs(lost_speed, fell_silent, (lost_speed & (is_heavy | fell_silent[:, ::-1])).any(axis=1))
