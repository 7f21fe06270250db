"""Links each report to the track that could have produced it.

One pass in time order, so that nothing decided about a report depends on a later one. That is what lets
an archive be cleaned once and then cut at any moment.
"""

from typing import NamedTuple

import numpy as np

from wakecast.core.arrays import Floats, Ints
from wakecast.core.compiled import compiled, inlined

DUPLICATE, JUMP = -1, -2
CONFIRMING_REPORTS = 3

_MAX_SHIPS_PER_MMSI = 8
_POSITION_SLACK_M = 100.0
# A stray this close to a track is a bad fix or a bad time stamp, not a second ship.
_SECOND_SHIP_M = 2000.0
_SPEED_SLACK_M_S, _ACCELERATION_M_S2 = 5.0, 0.05


class Links(NamedTuple):
    track: Ints  # per report; DUPLICATE or JUMP if it has none
    current_until_s: Floats  # per report: until when forecasts start from it; its own time if never
    rival: Ints  # per track: the longest track that was open when it began, or itself


@inlined
def _reach_m(elapsed_s: float, speed_m_s: float, next_speed_m_s: float, max_speed_m_s: float) -> float:
    """How far a ship can have come. Reported speeds tighten the limit, or raise it for a faster craft."""
    limit_m_s = max_speed_m_s
    if np.isfinite(speed_m_s + next_speed_m_s):
        likely_m_s = 1.5 * max(speed_m_s, next_speed_m_s) + _SPEED_SLACK_M_S + _ACCELERATION_M_S2 * elapsed_s
        limit_m_s = min(likely_m_s, max(max_speed_m_s, 1.2 * min(speed_m_s, next_speed_m_s)))
    return limit_m_s * elapsed_s + _POSITION_SLACK_M


@compiled
def link(
    mmsi: Ints, time_s: Floats, xyz: Floats, speed_m_s: Floats, max_gap_s: float, max_speed_m_s: float
) -> Links:
    """Link reports that are sorted by MMSI and time."""
    track = np.empty(len(mmsi), np.int64)
    current_until_s = time_s.copy()
    rival = np.empty(len(mmsi), np.int64)
    # The tracks of the MMSI in hand, each in a slot.
    last = np.empty(_MAX_SHIPS_PER_MMSI, np.int64)
    current = np.empty(_MAX_SHIPS_PER_MMSI, np.int64)
    size = np.empty(_MAX_SHIPS_PER_MMSI, np.int64)
    began_s = np.empty(_MAX_SHIPS_PER_MMSI)
    slots = tracks = 0

    for row in range(len(mmsi)):
        if row == 0 or mmsi[row] != mmsi[row - 1]:
            slots = 0
        now_s = time_s[row]
        best = longest = free = -1
        best_m = nearest_m = np.inf
        for slot in range(slots):
            before = last[slot]
            elapsed_s = now_s - time_s[before]
            if elapsed_s > max_gap_s:
                free = slot
                continue
            dx = xyz[row, 0] - xyz[before, 0]
            dy = xyz[row, 1] - xyz[before, 1]
            dz = xyz[row, 2] - xyz[before, 2]
            apart_m = np.sqrt(dx * dx + dy * dy + dz * dz)
            nearest_m = min(nearest_m, apart_m)
            if longest < 0 or size[slot] > size[longest]:
                longest = slot
            if apart_m <= _reach_m(elapsed_s, speed_m_s[before], speed_m_s[row], max_speed_m_s):
                # A lone stray must not steal a real track as the ship sails towards it.
                apart_m += _SECOND_SHIP_M * (size[slot] < CONFIRMING_REPORTS)
                if apart_m < best_m:
                    best, best_m = slot, apart_m

        if best >= 0 and time_s[last[best]] == now_s:
            track[row] = DUPLICATE
            continue
        needed = min(size[longest], CONFIRMING_REPORTS) if longest >= 0 else 0
        if best >= 0:
            track[row] = track[last[best]]
        elif nearest_m < _SECOND_SHIP_M:
            track[row] = JUMP
            continue
        else:
            if free >= 0:
                best = free
            elif slots < _MAX_SHIPS_PER_MMSI:
                best, current[slots] = slots, -1
                slots += 1
            else:
                best = 0
                for slot in range(slots):
                    if size[slot] < size[best]:
                        best = slot
            rival[tracks] = track[last[longest]] if longest >= 0 else tracks
            track[row], size[best], began_s[best] = tracks, 0, now_s
            tracks += 1
        last[best] = row
        size[best] += 1

        if size[best] >= needed:
            for slot in range(slots):
                # Two ships take turns to report; a track that fell silent when this one began was this ship.
                heard_s = time_s[last[slot]]
                is_twin = size[slot] >= CONFIRMING_REPORTS and heard_s > max(began_s[best], now_s - max_gap_s)
                if current[slot] >= 0 and (slot == best or not is_twin):
                    current_until_s[current[slot]] = now_s
                    current[slot] = -1
            current[best], current_until_s[row] = row, np.inf
    return Links(track, current_until_s, rival[:tracks])
