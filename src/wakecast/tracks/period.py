"""The period that reports cover. A lone time stamp, far from all the others, does not stretch it."""

from typing import NamedTuple

import numpy as np

from wakecast.core.arrays import Floats, Ints, length
from wakecast.core.geodesy import KNOT_M_S

# The reports at each end that show how long the traffic is usually silent.
_END_REPORTS = 256
# A group of reports is lone if it is this small, and the silence before it is this long.
_MOST_LONE_REPORTS = 2
_SHORTEST_SILENCE_S = 600.0
_TIMES_THE_USUAL_SILENCE = 3.0
# The others must be many more, or it is not clear whose clock is wrong.
_LEAST_OTHERS_PER_LONE_REPORT = 4

_POSITION_SLACK_M = 2000.0
_FASTEST_M_S = 40 * KNOT_M_S


class Period(NamedTuple):
    start_s: float
    end_s: float


def find_period(time_s: Floats, mmsi: Ints, xyz: Floats) -> Period:
    """From the first report to the last, without lone time stamps. With no report, it is inverted."""
    if not len(time_s):
        return Period(np.inf, -np.inf)
    return Period(-_end_s(-time_s, mmsi, xyz), _end_s(time_s, mmsi, xyz))


def _end_s(time_s: Floats, mmsi: Ints, xyz: Floats) -> float:
    newest = _newest_first(time_s)
    newest_s = time_s[newest]
    silences_s = newest_s[:-1] - newest_s[1:]

    # Each long silence ends a group. The small groups at the very end are the suspects.
    group_ends = 1 + np.flatnonzero(silences_s > _SHORTEST_SILENCE_S)
    is_small = np.diff(group_ends, prepend=0) <= _MOST_LONE_REPORTS
    is_outnumbered = group_ends * (1 + _LEAST_OTHERS_PER_LONE_REPORT) <= len(newest)
    suspect_counts = group_ends[np.logical_and.accumulate(is_small & is_outnumbered)]

    # In a small file the witnesses reach the other end, which may have lone stamps of its own.
    witnessed_s = silences_s[: len(silences_s) - len(silences_s) // (1 + _LEAST_OTHERS_PER_LONE_REPORT)]
    for count in suspect_counts[::-1]:
        usual_silence_s = witnessed_s[count:].max()
        if silences_s[count - 1] <= _TIMES_THE_USUAL_SILENCE * usual_silence_s:
            continue
        end_s = float(newest_s[count])
        believed_s = [time_s[row] for row in newest[:count] if _has_sailed_on(time_s, mmsi, xyz, row, end_s)]
        return float(max(believed_s, default=end_s))
    return float(newest_s[0])


def _newest_first(time_s: Floats) -> Ints:
    rows = np.arange(len(time_s))
    if len(rows) > _END_REPORTS:
        rows = np.flatnonzero(time_s >= np.partition(time_s, -_END_REPORTS)[-_END_REPORTS])
    return rows[np.argsort(-time_s[rows], kind="stable")]


def _has_sailed_on(time_s: Floats, mmsi: Ints, xyz: Floats, row: int, end_s: float) -> bool:
    """Whether a ship's position confirms its time: it could not have been there by `end_s`, but can now.

    A ship that is new is believed from its second report.
    """
    own = np.flatnonzero(mmsi == mmsi[row])
    earlier = own[time_s[own] <= end_s]
    if not len(earlier):
        return len(np.unique(time_s[own])) > 1
    apart_m = length(xyz[earlier] - xyz[row])
    last = time_s[earlier].argmax()
    last_heard_s = time_s[earlier[last]]
    was_there = apart_m.min() < _POSITION_SLACK_M + _FASTEST_M_S * (end_s - last_heard_s)
    can_be_there = apart_m[last] < _FASTEST_M_S * (time_s[row] - last_heard_s)
    return bool(can_be_there and not was_there)
