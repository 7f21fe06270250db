"""Signs that two ships struck each other. Reports a minute apart seldom show the contact itself."""

from dataclasses import dataclass

import numpy as np

from wakecast.collision.passes.measuring import HEAVY_M, Passes
from wakecast.collision.passes.routine import Routine
from wakecast.core.arrays import Bools, Rows
from wakecast.core.geodesy import KNOT_M_S
from wakecast.tracks.tracks import Tracks

_MAY_TOUCH_UNCERTAINTIES = 2.0
_STRIKING_M_S = 8 * KNOT_M_S
_HEARD_ON_S = 90.0
_LAST_REPORT_S = 30.0


@dataclass(frozen=True)
class Signs(Rows):
    """Only where the hulls may have touched."""

    lost_speed: Bools  # [pass, ship]
    fell_silent: Bools  # [pass, ship]
    of_collision: Bools  # together, they are hard to explain in another way


def find_signs(tracks: Tracks, routine: Routine, passes: Passes) -> Signs:
    may_touch = (passes.clearance_m <= _MAY_TOUCH_UNCERTAINTIES * passes.uncertainty_m)[:, None]
    lost_speed = passes.lost_speed & may_touch

    # A ship at rest may have switched off. If the other ship is not heard either, the file has ended.
    last = tracks.last_row(passes.row)
    heard_on_s = tracks.time_s[last] - passes.time_s[:, None]
    is_last_heard = (heard_on_s < _LAST_REPORT_S) & (heard_on_s[:, ::-1] > _HEARD_ON_S)
    fell_silent = is_last_heard & tracks.moving[last] & may_touch

    # A sign that is routine at the place counts only beside one that is not.
    is_odd_loss = lost_speed & ~passes.at_landing[:, None]
    is_odd_silence = fell_silent & ~routine.is_out_of_range(passes.xyz)[:, None]
    has_both = (is_odd_loss & fell_silent[:, ::-1]) | (lost_speed & is_odd_silence[:, ::-1])
    # A tug with the wrong type has a heavy ship's assumed size, but comes in slowly.
    is_heavy = (passes.hulls.length_m >= HEAVY_M) & (
        ~passes.hulls.is_assumed | (np.abs(passes.velocity_m_s) >= _STRIKING_M_S)
    )
    has_struck = has_both | (is_odd_loss & is_heavy)
    return Signs(
        lost_speed=is_odd_loss | has_both,
        fell_silent=is_odd_silence | has_both[:, ::-1],
        of_collision=has_struck[:, 0] | has_struck[:, 1],
    )
