"""How two ships really passed each other, from their later reports."""

import numpy as np

from wakecast.collision.clearance import Approaches, Motion, closest_approaches
from wakecast.collision.meetings import Meetings, as_points, bow_direction, direction, is_making_way
from wakecast.core.arrays import Bools, Floats, Ints
from wakecast.parallel.bisection import first_at_least
from wakecast.parallel.compiled import compiled
from wakecast.tracks.tracks import Tracks


def sailed_motion(tracks: Tracks, meetings: Meetings, ticks_s: Floats) -> Motion:
    """Between two reports a ship sails straight. After its track ends, it keeps its course and speed."""
    rows = meetings.row.ravel()
    times_s = np.repeat(meetings.cutoff_s, 2)[:, None] + ticks_s
    before, after, share = _around(tracks.time_s, tracks.first_row(rows), tracks.last_row(rows), times_s)

    def at_ticks(values: Floats) -> Floats:
        between = values[before] + share[..., None] * (values[after] - values[before])
        return between.reshape(len(meetings), 2, len(ticks_s), values.shape[1])

    position_m = meetings.in_plane(at_ticks(tracks.xyz))
    last = tracks.last_row(meetings.row)
    silent_s = np.maximum((meetings.cutoff_s[:, None] - tracks.time_s[last])[..., None] + ticks_s, 0)
    last_m_s = np.where(is_making_way(tracks, last), as_points(tracks.velocity_m_s[last]), 0)
    position_m += last_m_s[..., None] * silent_s
    velocity_m_s = np.diff(position_m) / np.diff(ticks_s)
    north, east = np.moveaxis(at_ticks(tracks.heading_vector), -1, 0)
    heading = north + 1j * east
    with np.errstate(invalid="ignore"):  # a missing heading is NaN
        heading = direction(heading[..., :-1] + heading[..., 1:])
    return Motion(ticks_s, position_m, bow_direction(velocity_m_s, heading))


def sailed_approaches(tracks: Tracks, meetings: Meetings, ticks_s: Floats) -> Approaches:
    """The closest approach that really came between the first and the last tick after each cut-off."""
    return closest_approaches(sailed_motion(tracks, meetings, ticks_s), meetings.hulls)


def are_heard_until(tracks: Tracks, meetings: Meetings, lead_s: float | Floats) -> Bools:
    """Whether both tracks go on for this long after the cut-off."""
    return tracks.time_s[tracks.last_row(meetings.row)].min(axis=1) >= meetings.cutoff_s + lead_s


@compiled
def _around(time_s: Floats, first: Ints, last: Ints, times_s: Floats) -> tuple[Ints, Ints, Floats]:
    """For times [ship, tick], the reports on either side, and the share of the way from one to the other."""
    before = np.empty(times_s.shape, np.int64)
    after = np.empty(times_s.shape, np.int64)
    share = np.empty(times_s.shape)
    for ship in range(len(times_s)):
        row = first_at_least(time_s, times_s[ship, 0], first[ship], last[ship])
        for tick in range(times_s.shape[1]):
            while row < last[ship] and time_s[row] < times_s[ship, tick]:
                row += 1
            earlier = max(row - 1, first[ship])
            before[ship, tick] = earlier
            after[ship, tick] = row
            share[ship, tick] = 0.0
            if time_s[row] > time_s[earlier]:
                elapsed = (times_s[ship, tick] - time_s[earlier]) / (time_s[row] - time_s[earlier])
                share[ship, tick] = min(max(elapsed, 0.0), 1.0)
    return before, after, share
