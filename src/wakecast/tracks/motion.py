"""Speed, course and stops at each report, from that report and earlier ones only."""

from typing import NamedTuple

import numpy as np
import polars as pl

from wakecast.core.arrays import Bools, Floats, Ints, length
from wakecast.core.geodesy import KNOT_M_S, angle_deg, compass_axes
from wakecast.core.schema import numbers
from wakecast.tracks.sampling import sample

STOPPED_KN = 0.5
UNDER_WAY_KN = 2.0

# Speed is derived over the short baseline. The long one tells slow progress from swinging at anchor.
_SHORT_BASELINE_S = 60.0
_LONG_BASELINE_S = 300.0
_POSITION_NOISE_M = 30.0


class Motion(NamedTuple):
    sog: Floats  # NaN where a track's first report has none
    cog: Floats
    stopped: Bools
    derived_sog: Bools
    derived_cog: Bools


def find_motion(reports: pl.DataFrame, time_s: Floats, xyz: Floats, first: Ints) -> Motion:
    """Fill in missing speeds and courses, and mark stops. `first` is the first row of each row's track."""
    reported_sog = numbers(reports, "sog")
    reported_cog = numbers(reports, "cog")
    sog = reported_sog.copy()
    cog = reported_cog.copy()

    zeros = (sog == 0) & (cog == 0)
    # A ship that has only now stopped can honestly report zeros while its last minute shows movement.
    zeros[1:] &= zeros[:-1].copy()
    may_be_swinging = (sog >= STOPPED_KN) & (sog < UNDER_WAY_KN)
    lacks_course = (sog >= STOPPED_KN) & np.isnan(cog)
    has_past = first < np.arange(len(first))
    rows = np.flatnonzero((np.isnan(sog) | zeros | may_be_swinging | lacks_course) & has_past)

    baselines_s = np.array([_SHORT_BASELINE_S, _LONG_BASELINE_S])
    axes = compass_axes(numbers(reports, "lat")[rows], numbers(reports, "lon")[rows])
    past_m = sample(time_s, xyz, rows, first[rows], -baselines_s, xyz[rows], axes)
    moved_m = -past_m.astype(np.float64)
    tracked_s = time_s[rows] - time_s[first[rows]]
    elapsed_s = np.minimum(baselines_s, tracked_s[:, None])
    recent_kn, lasting_kn = (length(moved_m) / elapsed_s / KNOT_M_S).T
    recent_m = moved_m[:, 0]

    false_zero = zeros[rows] & (recent_kn >= UNDER_WAY_KN) & (length(recent_m) > _POSITION_NOISE_M)
    sog[rows] = np.where(np.isnan(sog[rows]) | false_zero, recent_kn, sog[rows])
    cog[rows] = np.where(np.isnan(cog[rows]) | false_zero, angle_deg(recent_m), cog[rows])

    stopped = sog < STOPPED_KN
    stopped[rows] |= (sog[rows] < UNDER_WAY_KN) & (lasting_kn < STOPPED_KN) & (tracked_s > _SHORT_BASELINE_S)
    cog = np.where(np.isnan(cog) & ~stopped, numbers(reports, "heading"), cog)
    derived_sog = np.isfinite(sog) & (sog != reported_sog)
    derived_cog = np.isfinite(cog) & (cog != reported_cog)
    return Motion(sog, cog, stopped, derived_sog, derived_cog)
