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

# Speed is derived over the first; the second tells slow progress from swinging at anchor.
_BASELINES_S = np.array([60.0, 300.0])
_POSITION_NOISE_M = 30.0


class Motion(NamedTuple):
    sog: Floats  # NaN where a track's first report has none
    cog: Floats
    stopped: Bools


def find_motion(reports: pl.DataFrame, time_s: Floats, xyz: Floats, first: Ints) -> Motion:
    """Fill in missing speeds and courses, and mark stops. `first` is the first row of each row's track."""
    sog, cog = numbers(reports, "sog").copy(), numbers(reports, "cog").copy()
    blank = (sog == 0) & (cog == 0)
    # A ship that has only now stopped can honestly report zeros while its last minute shows movement.
    blank[1:] &= blank[:-1].copy()
    doubtful = np.isnan(sog) | blank | (sog >= STOPPED_KN) & (np.isnan(cog) | (sog < UNDER_WAY_KN))
    rows = np.flatnonzero(doubtful & (first < np.arange(len(first))))

    axes = compass_axes(numbers(reports, "lat")[rows], numbers(reports, "lon")[rows])
    moved_m = -sample(time_s, xyz, rows, first[rows], -_BASELINES_S, xyz[rows], axes).astype(np.float64)
    span_s = np.minimum(_BASELINES_S, (time_s[rows] - time_s[first[rows]])[:, None])
    recent_kn, lasting_kn = (length(moved_m) / span_s / KNOT_M_S).T

    false_zero = blank[rows] & (recent_kn >= UNDER_WAY_KN) & (length(moved_m[:, 0]) > _POSITION_NOISE_M)
    sog[rows] = np.where(np.isnan(sog[rows]) | false_zero, recent_kn, sog[rows])
    cog[rows] = np.where(np.isnan(cog[rows]) | false_zero, angle_deg(moved_m[:, 0]), cog[rows])

    stopped = sog < STOPPED_KN
    stopped[rows] |= (sog[rows] < UNDER_WAY_KN) & (lasting_kn < STOPPED_KN) & (span_s[:, 1] > _BASELINES_S[0])
    return Motion(sog, np.where(np.isnan(cog) & ~stopped, numbers(reports, "heading"), cog), stopped)
