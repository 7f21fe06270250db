"""Reports that are further from the one before than the ship's speed could take it.

Between two reports that are minutes apart, a ship may have sped up and slowed down again.
If a ship is only ahead or astern on its own line, the likelier cause is a receiver with a wrong clock.
"""

import numpy as np
import polars as pl

from wakecast.alerts.check import Check
from wakecast.alerts.findings import scored, tenths, whole
from wakecast.alerts.protocol import Rule
from wakecast.alerts.scene import CHECK_EVERY_S, first_check_s
from wakecast.core.arrays import Floats, Ints, length
from wakecast.core.geodesy import KNOT_M_S, compass_axes
from wakecast.core.history import UNDER_WAY
from wakecast.core.schema import numbers
from wakecast.tracks.linking import LONGEST_FITTED_GAP_S
from wakecast.tracks.tracks import Tracks
from wakecast.tracks.windows import Cases, rows_before

_SHORTEST_JUMP_M = 500.0
_UNKNOWN_SPEED_KN = 30.0
_MAX_CLOCK_ERROR_S = 180.0
_TINY_M2_S2 = 1e-9

# The score is the unexplained distance over an allowance, which starts at `_SLACK_M` and grows with time.
_SLACK_M = 200.0
_SLACK_M_S = 1.5
_SPEED_MARGIN = 1.2
# For a ship that speeds up, the allowance grows faster.
_ACCELERATION_M_S2 = 0.1
_MAX_SPEED_GAIN_M_S = 12.0
_FAST_FERRY_SCORE = 1.6  # as it leaves its berth

# Unseen, a ship may sprint up to this speed: briskly from or to rest, and gently on passage.
_SPRINT_M_S = 40 * KNOT_M_S
_FROM_REST_M_S2 = 0.12
_ON_PASSAGE_M_S2 = 0.02
# A speed that was derived from a longer leg than this says little of the speed at its end.
_LONGEST_RELIABLE_LEG_S = 300.0


class JumpRule(Rule):
    kind = "jump"
    title = "Position jump"
    linger_s = 600.0

    def find(self, check: Check) -> pl.DataFrame:
        tracks = check.scene.tracks
        cases = check.due(_every_report(tracks, check.cutoffs_s))
        previous = _previous_rows(tracks, cases.row)
        elapsed_s = tracks.time_s[cases.row] - tracks.time_s[previous]
        apart_m = length(tracks.xyz[cases.row] - tracks.xyz[previous])

        same_ship = tracks.mmsi[previous] == tracks.mmsi[cases.row]
        no_gap = (elapsed_s >= 0) & (elapsed_s <= max(tracks.cleaning.max_gap_s, LONGEST_FITTED_GAP_S))
        suspect = same_ship & no_gap & (apart_m > _SHORTEST_JUMP_M)
        score = _score(tracks, previous[suspect], cases.row[suspect])
        reason = pl.format(
            "Its position jumped {} km in {} s.", tenths(apart_m[suspect] / 1000), whole(elapsed_s[suspect])
        )
        return scored(check.scene, cases[suspect], score, reason)


def _every_report(tracks: Tracks, cutoffs_s: Floats) -> Cases:
    """All reports of the checked minutes, and not only each ship's newest."""
    in_period = (tracks.time_s > cutoffs_s[0] - CHECK_EVERY_S) & (tracks.time_s <= cutoffs_s[-1])
    rows = np.flatnonzero(in_period)
    return Cases(rows, first_check_s(tracks.time_s[rows]))


def _previous_rows(tracks: Tracks, rows: Ints) -> Ints:
    previous = np.maximum(rows - 1, 0)
    # A jump too far for any ship begins a new track, and the track that it left may go on after it.
    begins_track = rows == tracks.first_row(rows)
    old_track_end = previous[begins_track]
    overlap_s = tracks.time_s[old_track_end] - tracks.time_s[rows[begins_track]]
    previous[begins_track] = rows_before(tracks, old_track_end, overlap_s)
    return previous


def _score(tracks: Tracks, previous: Ints, rows: Ints) -> Floats:
    elapsed_s = tracks.time_s[rows] - tracks.time_s[previous]
    apart_m = _least_apart_m(tracks, previous, rows)
    first_m_s = _speed_m_s(tracks, previous)
    last_leg_s, _ = _last_leg(tracks, previous)
    is_stale = tracks.derived_sog[previous] & (last_leg_s > _LONGEST_RELIABLE_LEG_S)
    first_m_s = np.where(is_stale, np.maximum(first_m_s, _UNKNOWN_SPEED_KN * KNOT_M_S), first_m_s)
    at_first_speed_m = first_m_s * elapsed_s

    faster_m_s = _SPEED_MARGIN * np.maximum(first_m_s, _speed_m_s(tracks, rows))
    on_passage = (tracks.state[previous] == UNDER_WAY) & (tracks.state[rows] == UNDER_WAY)
    acceleration_m_s2 = np.where(on_passage, _ON_PASSAGE_M_S2, _FROM_REST_M_S2)
    # It speeds up for half of the time, and slows down for the other half.
    sprint_m_s = np.minimum(faster_m_s + acceleration_m_s2 * elapsed_s / 4, _SPRINT_M_S)
    reach_m = np.maximum(faster_m_s, sprint_m_s) * elapsed_s
    by_both_speeds = (apart_m - reach_m) / (_SLACK_M + _SLACK_M_S * elapsed_s)

    # The second speed may be derived from this very leg. Then only the first one says anything.
    gain_m_s = np.minimum(_SLACK_M_S + _ACCELERATION_M_S2 * elapsed_s / 2, _MAX_SPEED_GAIN_M_S)
    by_first_speed = (apart_m - at_first_speed_m) / (_SLACK_M + gain_m_s * elapsed_s)
    return np.maximum(by_both_speeds, np.where(by_first_speed > _FAST_FERRY_SCORE, by_first_speed, 0))


def _speed_m_s(tracks: Tracks, rows: Ints) -> Floats:
    return np.nan_to_num(numbers(tracks.reports[rows], "sog"), nan=_UNKNOWN_SPEED_KN) * KNOT_M_S


def _last_leg(tracks: Tracks, rows: Ints) -> tuple[Floats, Floats]:
    """The seconds and metres from the report before each. Both are zero where a track begins."""
    before = np.maximum(rows - 1, tracks.first_row(rows))
    return tracks.time_s[rows] - tracks.time_s[before], length(tracks.xyz[rows] - tracks.xyz[before])


def _least_apart_m(tracks: Tracks, previous: Ints, rows: Ints) -> Floats:
    """How far apart the reports are, given the clock error that explains most of the distance."""
    reports = tracks.reports[previous]
    axes = compass_axes(numbers(reports, "lat"), numbers(reports, "lon"))
    velocity_m_s = np.einsum("ci,cij->cj", tracks.velocity_m_s[previous], axes)
    moved_m = tracks.xyz[rows] - tracks.xyz[previous]
    error_s = (moved_m * velocity_m_s).sum(axis=1) / (length(velocity_m_s) ** 2 + _TINY_M2_S2)

    # A report that was stamped late makes the leg before it too slow, and the next one too fast.
    leg_s, leg_m = _last_leg(tracks, previous)
    lost_s = leg_s - leg_m / np.sqrt(length(velocity_m_s) ** 2 + _TINY_M2_S2)
    error_s = error_s.clip(-_MAX_CLOCK_ERROR_S, np.maximum(lost_s, _MAX_CLOCK_ERROR_S))
    return length(moved_m - velocity_m_s * error_s[:, None])
