"""What the networks are told about a meeting. Each function gives columns [pair] or [pair, n]."""

import numpy as np

from wakecast.collision.clearance import Approaches
from wakecast.collision.meetings import Meetings, direction
from wakecast.collision.room import Room
from wakecast.core.arrays import Bools, Floats, Points, squash
from wakecast.core.schema import SHIP_TYPES
from wakecast.tracks.tracks import Tracks

type Columns = list[Floats | Bools]

_LAGS_S = (45.0, 130.0, 300.0)
# A turn or a change of speed is taken to die away over this time.
_FADING_S = 60.0
_FADING_TICKS_S = np.array([0.0, 30.0, 60.0, 120.0, 600.0])


def as_inputs(columns: Columns) -> Floats:
    return np.column_stack([column.astype(np.float32) for column in columns])


def of_ships(meetings: Meetings) -> Columns:
    """Their types and motion, without their size."""
    velocity_m_s = meetings.velocity_m_s
    course = direction(velocity_m_s)
    angle = course[:, 0] * course[:, 1].conj()
    is_type = meetings.hulls.ship_type[..., None] == np.arange(len(SHIP_TYPES))
    return [
        is_type[:, 0],
        is_type[:, 1],
        squash(meetings.speed_m_s, 1.0),
        meetings.speed_m_s[:, 1] == 0,
        squash(meetings.closing_m_s, 1.0),
        angle.real,
        np.abs(angle.imag),
        squash(meetings.apart_m, 100.0),
        squash(meetings.age_s, 30.0),
    ]


def of_hulls(meetings: Meetings) -> Columns:
    drift = meetings.bow * direction(meetings.velocity_m_s).conj()
    return [
        np.log(meetings.hulls.length_m),
        np.log(meetings.hulls.beam_m.sum(axis=1)),
        np.log(meetings.close_m + 1),
        np.abs(drift.imag),
        meetings.bow[:, 1] == 0,
    ]


def of_approach(meetings: Meetings, approach: Approaches) -> Columns:
    """How close the hulls come, and when."""
    run_m = meetings.speed_m_s.sum(axis=1) * (approach.time_s + meetings.age_s.mean(axis=1))
    return [
        squash(approach.clearance_m, 10.0),
        squash(approach.clearance_m / (meetings.close_m + 1), 0.5),
        squash(approach.clearance_m / (run_m + 10), 0.01),
        squash(approach.antennas_m, 20.0),
        squash(approach.time_s, 30.0),
    ]


def of_sides(meetings: Meetings) -> Columns:
    """On which side the ships are about to pass each other. Ships mostly keep to starboard."""
    offset_m = meetings.position_m[:, 1] - meetings.position_m[:, 0]
    closing = direction(meetings.velocity_m_s[:, 0] - meetings.velocity_m_s[:, 1])
    off_the_bow = direction(offset_m[:, None] * [1, -1] * meetings.velocity_m_s.conj())
    return [squash((offset_m * closing.conj()).imag, 20.0), off_the_bow.real, off_the_bow.imag]


def of_the_past(tracks: Tracks, meetings: Meetings) -> Columns:
    """How steadily the ships have sailed, and how their closest approach has changed."""
    columns: Columns = []
    for lag_s in _LAGS_S:
        earlier = meetings.as_known_earlier(tracks, lag_s)
        span_s = earlier.age_s - meetings.age_s
        strayed_m = (meetings.position_m - earlier.position_m) * direction(earlier.velocity_m_s).conj()
        columns += [
            squash(span_s, 60.0),
            squash(np.abs(strayed_m.imag), 10.0),
            squash(meetings.speed_m_s - earlier.speed_m_s, 0.2),
            squash(np.abs(np.angle(meetings.velocity_m_s * earlier.velocity_m_s.conj())), 0.03),
            squash(earlier.holding_on(0.0, _FADING_TICKS_S[-1]).clearance_m, 10.0),
            squash(np.abs(np.diff(earlier.reported_m)), 100.0),
        ]
        if lag_s == _LAGS_S[0]:
            turning = meetings.along(_FADING_TICKS_S, _still_turning_m(meetings, earlier))
            columns += of_approach(meetings, turning)
    return columns


def of_room(room: Room) -> Columns:
    return [
        np.log1p(room.moving_ships),
        np.log1p(room.resting_ships),
        squash(room.passages_m[:, [0, 2, -1]], 20.0),
        np.log1p(room.passes_near),
        np.log1p(room.passes_around),
    ]


def _still_turning_m(meetings: Meetings, earlier: Meetings) -> Points:
    """[pair, ship, tick]: the paths if each ship's last change of course and speed goes on for a while."""
    span_s = np.maximum(earlier.age_s - meetings.age_s, 1)[..., None]
    turn_rad = np.angle(meetings.velocity_m_s * earlier.velocity_m_s.conj())[..., None]
    gain_m_s = (meetings.speed_m_s - earlier.speed_m_s)[..., None]
    middles_s = meetings.age_s[..., None] + (_FADING_TICKS_S[1:] + _FADING_TICKS_S[:-1]) / 2
    goes_on = -_FADING_S * np.expm1(-middles_s / _FADING_S) / np.maximum(span_s, _LAGS_S[0])
    speed_m_s = np.maximum(meetings.speed_m_s[..., None] + goes_on * gain_m_s, 0)
    course = direction(meetings.velocity_m_s)[..., None] * np.exp(1j * goes_on * turn_rad)
    run_m = np.cumsum(speed_m_s * course * np.diff(_FADING_TICKS_S), axis=-1)
    return meetings.position_m[..., None] + np.pad(run_m, ((0, 0), (0, 0), (1, 0)))
