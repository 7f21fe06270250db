"""Links each report to the track that could have produced it.

This is one pass in time order, so nothing decided about a report depends on a later one. That is why an
archive can be cleaned once and then cut at any moment.
"""

from typing import NamedTuple

import numpy as np

from wakecast.core.arrays import Bools, Floats, Ints
from wakecast.parallel.compiled import compiled, inlined

# In place of a track number:
DUPLICATE = -1
JUMP = -2

CONFIRMING_REPORTS = 3
# No track goes on after a longer silence than this, however rarely its ship reports.
LONGEST_FITTED_GAP_S = 4 * 3600.0

_NONE = -1
_MAX_SHIPS_PER_MMSI = 8
# A stray this close to a confirmed track is a bad fix or a bad time stamp, not a second ship.
_SECOND_SHIP_M = 2000.0

# A ship may move this much faster than it says, and accelerate between reports.
_SPEED_FACTOR = 1.5
_SPEED_SLACK_M_S = 5.0
_ACCELERATION_M_S2 = 0.05
# A craft that twice reports a speed above the general limit is believed, up to this factor.
_FAST_CRAFT_FACTOR = 1.2

# A report is where dead reckoning puts the ship if it misses by less than this share of the run.
_RECKONING_ERROR = 0.25
# It may be reckoned from so many reports before the last.
_EARLIER_REPORTS = 4

_REMEMBERED_GAPS = 8
# A ship may miss two of its usual reports and stay on its track.
_USUAL_GAPS_PER_SILENCE = 3.0


class LinkingRules(NamedTuple):
    max_gap_s: float
    fit_gap: bool  # allow a longer gap to a ship that reports rarely
    max_speed_m_s: float


class Links(NamedTuple):
    track: Ints  # per report; DUPLICATE or JUMP if it has none
    current_until_s: Floats  # per report: until when forecasts start from it; its own time if never
    rival: Ints  # per track: the longest track that was open when it began, or itself


@inlined
def _reach_m(elapsed_s: float, speed_m_s: float, next_speed_m_s: float, max_speed_m_s: float) -> float:
    """How far a ship can have come. Reported speeds tighten the limit, or raise it for a faster craft."""
    if not np.isfinite(speed_m_s + next_speed_m_s):
        return max_speed_m_s * elapsed_s
    faster_m_s = max(speed_m_s, next_speed_m_s)
    slower_m_s = min(speed_m_s, next_speed_m_s)
    likely_m_s = _SPEED_FACTOR * faster_m_s + _SPEED_SLACK_M_S + _ACCELERATION_M_S2 * elapsed_s
    limit_m_s = max(max_speed_m_s, _FAST_CRAFT_FACTOR * slower_m_s)
    return min(likely_m_s, limit_m_s) * elapsed_s


@inlined
def _apart_m(xyz: Floats, row: int, other: int) -> float:
    squared = 0.0
    for axis in range(3):
        squared += (xyz[row, axis] - xyz[other, axis]) ** 2
    return np.sqrt(squared)


@inlined
def _index_of_least(values: Ints) -> int:
    """As `argmin`, which Numba is slow to compile."""
    least = 0
    for index in range(len(values)):
        if values[index] < values[least]:
            least = index
    return least


@inlined
def _is_as_reckoned(
    xyz: Floats, row: int, earlier: int, run_m: float, course_deg: float, slack_m: float
) -> bool:
    """Whether a report lies this run and course from an earlier one. It is false if either is unknown."""
    x = xyz[row, 0]
    y = xyz[row, 1]
    z = xyz[row, 2]
    moved_x = x - xyz[earlier, 0]
    moved_y = y - xyz[earlier, 1]
    moved_z = z - xyz[earlier, 2]
    from_axis_m = np.hypot(x, y)
    east_m = (x * moved_y - y * moved_x) / from_axis_m
    outward_m = (x * moved_x + y * moved_y) / from_axis_m
    north_m = (from_axis_m * moved_z - z * outward_m) / np.hypot(from_axis_m, z)
    course_rad = np.radians(course_deg)
    miss_m = np.hypot(north_m - run_m * np.cos(course_rad), east_m - run_m * np.sin(course_rad))
    return bool(miss_m <= slack_m + _RECKONING_ERROR * run_m)


@inlined
def _fitted_gap_s(gaps_s: Floats, count: int) -> float:
    """The silence that is still usual for a ship, from the last of its `count` gaps so far.

    It goes by the second longest gap, so that one outage does not count, but reports in bursts do.
    """
    if count == 0:
        return LONGEST_FITTED_GAP_S
    longest_s = 0.0
    second_s = 0.0
    for index in range(min(count, _REMEMBERED_GAPS)):
        second_s = max(second_s, min(longest_s, gaps_s[index]))
        longest_s = max(longest_s, gaps_s[index])
    usual_s = longest_s if count <= 2 else second_s
    return min(_USUAL_GAPS_PER_SILENCE * usual_s, LONGEST_FITTED_GAP_S)


@compiled
def link(
    mmsi: Ints,
    time_s: Floats,
    xyz: Floats,
    speed_m_s: Floats,
    course_deg: Floats,
    slack_m: Floats,
    rules: LinkingRules,
) -> Links:
    """Link reports that are sorted by MMSI and time. `slack_m` is how far off each position may be."""
    track = np.empty(len(mmsi), np.int64)
    current_until_s = np.empty(len(mmsi))
    rival = np.empty(len(mmsi), np.int64)
    track_count = 0

    # The tracks of the MMSI in hand, each in a slot.
    last_row = np.empty(_MAX_SHIPS_PER_MMSI, np.int64)
    current_row = np.empty(_MAX_SHIPS_PER_MMSI, np.int64)
    size = np.empty(_MAX_SHIPS_PER_MMSI, np.int64)
    began_s = np.empty(_MAX_SHIPS_PER_MMSI)
    slot_count = 0

    # The last few gaps between its reports, in a ring.
    gaps_s = np.empty(_REMEMBERED_GAPS)
    gap_count = 0
    heard_s = np.nan

    for row in range(len(mmsi)):
        now_s = time_s[row]
        current_until_s[row] = now_s
        if row == 0 or mmsi[row] != mmsi[row - 1]:
            slot_count = 0
            gap_count = 0
            heard_s = now_s
        max_gap_s = rules.max_gap_s
        if rules.fit_gap and now_s - heard_s > max_gap_s:
            max_gap_s = max(max_gap_s, _fitted_gap_s(gaps_s, gap_count))

        # The slots of the track that fits best, of the longest open track, and of one that has ended.
        best = _NONE
        longest = _NONE
        free = _NONE
        best_m = np.inf
        is_near_confirmed_track = False
        for slot in range(slot_count):
            before = last_row[slot]
            elapsed_s = now_s - time_s[before]
            if elapsed_s > max_gap_s:
                free = slot
                continue
            if longest == _NONE or size[slot] > size[longest]:
                longest = slot
            apart_m = _apart_m(xyz, row, before)
            is_confirmed = size[slot] >= CONFIRMING_REPORTS
            is_near_confirmed_track |= is_confirmed and apart_m < _SECOND_SHIP_M
            reach_m = _reach_m(elapsed_s, speed_m_s[before], speed_m_s[row], rules.max_speed_m_s)
            if apart_m > reach_m + max(slack_m[before], slack_m[row]):
                if not is_confirmed or apart_m >= _SECOND_SHIP_M:
                    continue
                # The last reports may be the bad ones: one that is stamped late seems to put the ship astern.
                fits_earlier = False
                for earlier in range(max(before - _EARLIER_REPORTS, 0), before):
                    if track[earlier] == track[before]:
                        run_m = speed_m_s[row] * (now_s - time_s[earlier])
                        fits_earlier |= _is_as_reckoned(
                            xyz, row, earlier, run_m, course_deg[row], slack_m[row]
                        )
                if not fits_earlier:
                    continue
            # A stray must not steal a real track as the ship sails towards it.
            ranked_m = apart_m if is_confirmed else apart_m + _SECOND_SHIP_M
            if ranked_m < best_m:
                best = slot
                best_m = ranked_m

        if best != _NONE and time_s[last_row[best]] == now_s:
            track[row] = DUPLICATE
            continue
        # Only a confirmed track can overrule a report: the first fix of a new one may be the bad one.
        if is_near_confirmed_track and (best == _NONE or size[best] < CONFIRMING_REPORTS):
            track[row] = JUMP
            continue

        # Forecasts start from a track once it is confirmed, or as long as its longest rival.
        needed = 0 if longest == _NONE else min(size[longest], CONFIRMING_REPORTS)
        if best != _NONE:
            track[row] = track[last_row[best]]
        else:
            # A new track takes an ended slot, an unused one, or else that of the shortest track.
            if free != _NONE:
                best = free
            elif slot_count < _MAX_SHIPS_PER_MMSI:
                best = slot_count
                current_row[best] = _NONE
                slot_count += 1
            else:
                best = _index_of_least(size)
            rival[track_count] = track_count if longest == _NONE else track[last_row[longest]]
            track[row] = track_count
            track_count += 1
            size[best] = 0
            began_s[best] = now_s
        last_row[best] = row
        size[best] += 1
        if now_s > heard_s:
            gaps_s[gap_count % _REMEMBERED_GAPS] = now_s - heard_s
            gap_count += 1
            heard_s = now_s

        if size[best] < needed:
            continue
        for slot in range(slot_count):
            # Two ships take turns to report; a track that fell silent when this one began was this ship.
            is_still_heard = time_s[last_row[slot]] > max(began_s[best], now_s - max_gap_s)
            is_twin = slot != best and size[slot] >= CONFIRMING_REPORTS and is_still_heard
            if current_row[slot] != _NONE and not is_twin:
                current_until_s[current_row[slot]] = now_s
                current_row[slot] = _NONE
        current_row[best] = row
        current_until_s[row] = np.inf
    return Links(track, current_until_s, rival[:track_count])


def find_strays(size: Ints, rival: Ints) -> Bools:
    """Per track: whether it is a report or two that contradict a longer track."""
    outlasted: Bools = size < size[rival]
    outlasted[rival[size > size[rival]]] = True
    return outlasted & (size < CONFIRMING_REPORTS)
