"""Reports that are further from the one before than the ship's speed could take it.

A ship that is only ahead or astern on its own line has more likely met a receiver whose clock has slipped.
"""

import numpy as np
import polars as pl

from wakecast.alerts.alerts import JUMP
from wakecast.alerts.anomalies.wording import found, tenths, whole
from wakecast.alerts.scene import CHECK_EVERY_S, Scene, first_check_s
from wakecast.core.arrays import Floats, Ints, length
from wakecast.core.geodesy import KNOT_M_S, compass_axes
from wakecast.core.schema import numbers
from wakecast.tracks.tracks import Tracks
from wakecast.tracks.windows import Cases, rows_before

_LEAST_M = 500.0
_SLACK_M = 200.0
_UNKNOWN_KN = 30.0
_CLOCK_SLIP_S = 180.0
# How fast the allowance grows between reports that give speeds, and at most for a ship that gathers way.
_SLACK_M_S = 1.5
_GATHERED_M_S = 12.0
_ACCELERATION_M_S2 = 0.1
_FAST_FERRY = 1.6  # leaving its berth, scores up to this


def jumps(scene: Scene, cutoffs_s: Floats) -> pl.DataFrame:
    tracks, time_s = scene.tracks, scene.tracks.time_s
    rows = np.flatnonzero((time_s > cutoffs_s[0] - CHECK_EVERY_S) & (time_s <= cutoffs_s[-1]))
    before, opens = np.maximum(rows - 1, 0), rows == tracks.first_row(rows)
    # A jump too far for any ship begins a track of its own, and the track that it left may go on.
    before[opens] = rows_before(tracks, before[opens], time_s[before[opens]] - time_s[rows[opens]])
    elapsed_s, apart_m = time_s[rows] - time_s[before], length(tracks.xyz[rows] - tracks.xyz[before])
    kept = (tracks.mmsi[before] == tracks.mmsi[rows]) & (apart_m > _LEAST_M)
    kept &= (elapsed_s >= 0) & (elapsed_s <= scene.model.cleaning.max_gap_s)
    rows = rows[kept]
    before = before[kept]
    elapsed_s = elapsed_s[kept]
    apart_m = apart_m[kept]
    unexplained_m = _least_apart_m(tracks, before, rows)

    first_m, second_m = (
        np.nan_to_num(numbers(tracks.reports[end], "sog"), nan=_UNKNOWN_KN) * KNOT_M_S * elapsed_s
        for end in (before, rows)
    )
    by_both = (unexplained_m - 1.2 * np.maximum(first_m, second_m)) / (_SLACK_M + _SLACK_M_S * elapsed_s)
    # The later speed may be derived from this very leg, which leaves only the earlier one to go by.
    gathered_m_s = np.minimum(_SLACK_M_S + _ACCELERATION_M_S2 * elapsed_s / 2, _GATHERED_M_S)
    by_first = (unexplained_m - first_m) / (_SLACK_M + gathered_m_s * elapsed_s)
    reason = pl.format("Its position jumped {} km in {} s.", tenths(apart_m / 1000), whole(elapsed_s))
    cases = Cases(rows, first_check_s(time_s[rows]))
    return found(scene, JUMP, cases, np.maximum(by_both, by_first * (by_first > _FAST_FERRY)), reason)


def _least_apart_m(tracks: Tracks, before: Ints, rows: Ints) -> Floats:
    """How far apart the reports are, if the earlier one's time is as wrong as would explain most."""
    earlier = tracks.reports[before]
    axes = compass_axes(numbers(earlier, "lat"), numbers(earlier, "lon"))
    velocity_m_s = np.einsum("ci,cij->cj", tracks.velocity_m_s[before], axes)
    moved_m = tracks.xyz[rows] - tracks.xyz[before]
    slip_s = (moved_m * velocity_m_s).sum(axis=1) / (length(velocity_m_s) ** 2 + 1e-9)
    return length(moved_m - velocity_m_s * slip_s.clip(-_CLOCK_SLIP_S, _CLOCK_SLIP_S)[:, None])
