"""How much water there was between two hulls, and how well that is known."""

from dataclasses import dataclass, replace

import numpy as np

from wakecast.collision.clearance import closest_approaches
from wakecast.collision.hulls import Hulls
from wakecast.collision.meetings import Meetings, direction
from wakecast.collision.passes.routine import Routine
from wakecast.collision.passes.timeline import Timeline
from wakecast.collision.sailed import sailed_motion
from wakecast.core.arrays import Bools, Floats, Ints, Points, Rows
from wakecast.core.geodesy import KNOT_M_S
from wakecast.tracks.motion import STOPPED_KN

# Its engines cannot take half the speed off a ship of this length in a minute or two.
HEAVY_M = 60.0

# Around the time at which the antennas were nearest. Long hulls can be nearest minutes from it.
_TICKS_S = np.array([-120.0, -90, -60, -45, -30, -20, -10, 0, 10, 20, 30, 45, 60, 90, 120])
_COMING_IN_S = 15.0
# Where the antenna's place or the ship's size is not given, a hull's side may be off by this share of it.
_HULL_ERROR = 0.3


@dataclass(frozen=True)
class Passes(Rows):
    """Arrays are [pass] or [pass, ship], at the time when the hulls were nearest."""

    row: Ints  # each ship's last report before it
    time_s: Floats
    xyz: Floats
    at_landing: Bools
    velocity_m_s: Points
    closing_m_s: Floats
    last_closing_m_s: Floats  # less than that, if a ship lost speed
    lost_speed: Bools
    hulls: Hulls
    clearance_m: Floats  # zero where the hulls overlap
    antennas_m: Floats
    close_m: Floats  # the clearance under which ships of this size and speed pass close
    track_error_m: Floats  # from where the antennas were
    uncertainty_m: Floats  # from that, and from where the hulls lay around them


def measure(timeline: Timeline, routine: Routine, row: Ints, near_s: Floats) -> Passes:
    tracks = timeline.tracks
    meetings = Meetings.of(tracks, row, near_s)
    motion = sailed_motion(tracks, meetings, _TICKS_S)
    approaches = closest_approaches(motion, meetings.hulls)
    time_s = near_s + approaches.time_s
    track = tracks.track[row]
    xyz = meetings.on_earth(approaches.place_m)
    at_landing = routine.is_landing(xyz)

    # If a ship is stopped by the other, they are nearest after that. What counts is how it came in.
    before = Meetings.of(tracks, timeline.row_before(track, time_s[:, None] - _COMING_IN_S), time_s)
    lost_speed = timeline.loses_speed[before.row]
    was_stopped = lost_speed & ~at_landing[:, None]
    is_moving = np.abs(approaches.velocity_m_s) >= STOPPED_KN * KNOT_M_S
    sailed = replace(meetings, velocity_m_s=np.where(is_moving, approaches.velocity_m_s, 0))
    then = replace(meetings, velocity_m_s=np.where(was_stopped, before.velocity_m_s, sailed.velocity_m_s))
    leg = np.searchsorted(_TICKS_S[1:-1], approaches.time_s)
    bow = motion.bow[np.arange(len(leg)), :, leg]
    track_error_m = np.hypot(*timeline.error_m(track, time_s[:, None]).T)
    return Passes(
        row=timeline.row_before(track, time_s[:, None]),
        time_s=time_s,
        xyz=xyz,
        at_landing=at_landing,
        velocity_m_s=then.velocity_m_s,
        closing_m_s=then.closing_m_s,
        last_closing_m_s=sailed.closing_m_s,
        lost_speed=lost_speed,
        hulls=meetings.hulls,
        clearance_m=np.maximum(approaches.clearance_m, 0),
        antennas_m=approaches.antennas_m,
        close_m=then.close_m,
        track_error_m=track_error_m,
        uncertainty_m=np.hypot(track_error_m, _hull_error_m(meetings.hulls, bow, then.velocity_m_s)),
    )


def _hull_error_m(hulls: Hulls, bow: Points, velocity_m_s: Points) -> Floats:
    """Only what lies across the relative course counts: beams when ships meet, lengths if they cross."""
    relative_course = direction(velocity_m_s[:, 1] - velocity_m_s[:, 0])
    across = np.where(bow == 0, 1, np.abs((bow * relative_course.conj()[:, None]).imag))
    extent_m = hulls.beam_m + across * (hulls.length_m - hulls.beam_m)
    is_placed = (hulls.ahead_m != 0) & (bow != 0)
    return np.hypot(*np.where(is_placed, 0, _HULL_ERROR * extent_m).T)
