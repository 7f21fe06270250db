"""Pairs of ships at a cut-off, each pair in a plane of its own."""

from dataclasses import dataclass, replace

import numpy as np

from wakecast.collision.clearance import Approaches, Motion, closest_approaches
from wakecast.collision.hulls import Hulls
from wakecast.core.arrays import Bools, Floats, Ints, Points, Rows, length
from wakecast.core.geodesy import KNOT_M_S, Frames, wrap_180
from wakecast.core.history import SPEED_UNKNOWN, UNDER_WAY
from wakecast.core.schema import numbers
from wakecast.tracks.tracks import Tracks
from wakecast.tracks.windows import Cases, rows_before

_ANCHORED_OR_MOORED = (1, 5)  # AIS navigational statuses
# Below this speed, a course says nothing of where the bow points.
_STEERING_M_S = 0.5
# Above this speed a ship cannot crab by more than this angle, so a larger one is a fault of its compass.
_FAST_M_S = 4 * KNOT_M_S
_MOST_DRIFT_RAD = np.radians(20)

# Hulls pass close if the water between them is less than this share of both lengths, plus what they close
# in this time. A ship at rest has no wash and cannot sheer, so its length does not count.
_CLOSE_SHARE_OF_LENGTHS = 0.25
_CLOSE_S = 3.0


@dataclass(frozen=True)
class Meetings(Rows):
    """Arrays are [pair] or [pair, ship]. The plane is north-up, and centred on the first ship's report."""

    row: Ints  # the report that each ship is known by
    cutoff_s: Floats
    age_s: Floats
    plane: Frames
    position_m: Points  # at the cut-off, by dead reckoning
    velocity_m_s: Points
    bow: Points  # zero for a ship at rest that gives no heading
    hulls: Hulls

    @classmethod
    def of(cls, tracks: Tracks, row: Ints, cutoff_s: Floats) -> Meetings:
        wanted = [name for name in ("lat", "lon", "heading") if name in tracks.reports.columns]
        reports = tracks.reports[wanted][row.ravel()]
        lat, lon, heading_deg = (
            numbers(reports, name).reshape(row.shape) for name in ("lat", "lon", "heading")
        )
        plane = Frames.at(lat[:, 0], lon[:, 0], np.zeros(len(row)))
        # Meridians meet at the pole, so north at the second ship is turned against north at the first.
        north = np.exp(-1j * np.radians(wrap_180(lon - lon[:, :1])) * np.sin(np.radians(lat)))
        velocity_m_s = np.where(is_making_way(tracks, row), as_points(tracks.velocity_m_s[row]) * north, 0)
        age_s = cutoff_s[:, None] - tracks.time_s[row]
        return cls(
            row=row,
            cutoff_s=cutoff_s,
            age_s=age_s,
            plane=plane,
            position_m=as_points(plane.project(tracks.xyz[row])) + age_s * velocity_m_s,
            velocity_m_s=velocity_m_s,
            bow=bow_direction(velocity_m_s, np.exp(1j * np.radians(heading_deg)) * north),
            hulls=Hulls.of(tracks.reports, row),
        )

    @classmethod
    def of_pairs(cls, tracks: Tracks, ships: Cases, pairs: Ints) -> Meetings:
        """For pairs [pair, 2] of indexes into `ships`."""
        return cls.of(tracks, ships.row[pairs], ships.cutoff_s[pairs[:, 0]])

    def as_known_earlier(self, tracks: Tracks, lag_s: float) -> Meetings:
        """The same ships at the same cut-off, if they had held on from reports this much older."""
        row = rows_before(tracks, self.row.ravel(), lag_s).reshape(self.row.shape)
        age_s = self.cutoff_s[:, None] - tracks.time_s[row]
        velocity_m_s = np.where(tracks.moving[row], as_points(tracks.velocity_m_s[row]), 0)
        position_m = self.in_plane(tracks.xyz[row]) + age_s * velocity_m_s
        return replace(self, row=row, age_s=age_s, position_m=position_m, velocity_m_s=velocity_m_s)

    @property
    def reported_m(self) -> Points:
        """Where the ships were at their reports."""
        return self.position_m - self.age_s * self.velocity_m_s

    @property
    def speed_m_s(self) -> Floats:
        return np.abs(self.velocity_m_s)

    @property
    def closing_m_s(self) -> Floats:
        """The speed of one ship relative to the other."""
        return np.abs(self.velocity_m_s[:, 1] - self.velocity_m_s[:, 0])

    @property
    def apart_m(self) -> Floats:
        return np.abs(self.position_m[:, 1] - self.position_m[:, 0])

    @property
    def close_m(self) -> Floats:
        """The clearance under which these ships pass close, by their size and speed."""
        lengths_m = np.where(self.speed_m_s > 0, self.hulls.length_m, 0).sum(axis=1)
        return _CLOSE_SHARE_OF_LENGTHS * lengths_m + _CLOSE_S * self.closing_m_s

    def holding_on(self, start_s: float, end_s: float) -> Approaches:
        """The closest approach if both ships keep their course and speed."""
        ticks_s = np.array([start_s, end_s])
        position_m = self.position_m[..., None] + self.velocity_m_s[..., None] * ticks_s
        return closest_approaches(Motion(ticks_s, position_m, self.bow[..., None]), self.hulls)

    def along(self, ticks_s: Floats, position_m: Points) -> Approaches:
        """The closest approach on the paths [pair, ship, tick]. A bow swings as much as its path turns."""
        legs_m_s = np.diff(position_m) / np.diff(ticks_s)
        steers = (self.speed_m_s[..., None] > _STEERING_M_S) & (np.abs(legs_m_s) > _STEERING_M_S)
        swing = np.where(steers, direction(legs_m_s * self.velocity_m_s.conj()[..., None]), 1)
        return closest_approaches(Motion(ticks_s, position_m, self.bow[..., None] * swing), self.hulls)

    def in_plane(self, xyz: Floats) -> Points:
        """Earth-centred positions [pair, ..., 3] as points."""
        points_per_pair = int(np.prod(xyz.shape[1:-1]))
        points_m = self.plane.project(xyz.reshape(len(self), points_per_pair, 3))
        return as_points(points_m).reshape(xyz.shape[:-1])

    def on_earth(self, point_m: Points) -> Floats:
        """The inverse of `in_plane`, for one point of each pair."""
        return self.plane.unproject(np.stack([point_m.real, point_m.imag], axis=-1)[:, None])[:, 0]


def is_making_way(tracks: Tracks, rows: Ints) -> Bools:
    """Moving ships, except slow ones that say they are moored or anchored, and so only swing."""
    moving = tracks.moving[rows]
    if "status" not in tracks.reports.columns:
        return moving
    status = tracks.reports["status"].gather(rows.ravel()).to_numpy().reshape(rows.shape)
    return (tracks.state[rows] == UNDER_WAY) | (moving & ~np.isin(status, _ANCHORED_OR_MOORED))


def with_known_motion(tracks: Tracks, ships: Cases) -> Cases:
    """A first report without speed or course does not say whether the ship is at rest."""
    return ships[tracks.state[ships.row] != SPEED_UNKNOWN]


def ships_to_pair(tracks: Tracks, ships: Cases) -> Cases:
    """Those whose motion is known, sorted by cut-off."""
    return with_known_motion(tracks, ships[np.argsort(ships.cutoff_s, kind="stable")])


def faster_first(tracks: Tracks, ships: Cases, pairs: Ints) -> Ints:
    """The pairs of two different ships of which one is under way, with the faster ship first."""
    rows = ships.row[pairs]
    speed_m_s = length(tracks.velocity_m_s[rows])
    pairs = np.where(speed_m_s[:, :1] >= speed_m_s[:, 1:], pairs, pairs[:, ::-1])
    one, other = tracks.mmsi[rows].T
    return pairs[(one != other) & (tracks.state[rows] == UNDER_WAY).any(axis=1)]


def bow_direction(velocity_m_s: Points, heading: Points) -> Points:
    """From the heading, which may be NaN, and else from the course. It is zero if neither says."""
    speed_m_s = np.abs(velocity_m_s)
    course = np.where(speed_m_s > _STEERING_M_S, direction(velocity_m_s), 0)
    bow = np.where(np.isnan(heading), course, heading)
    # A double-ended ferry sails as well astern as ahead.
    drift = bow * course.conj()
    end_first = np.where(drift.real < 0, -1, 1)
    drift_rad = np.clip(np.angle(end_first * drift), -_MOST_DRIFT_RAD, _MOST_DRIFT_RAD)
    return np.where(speed_m_s > _FAST_M_S, end_first * course * np.exp(1j * drift_rad), bow)


def as_points(north_and_east: Floats) -> Points:
    return north_and_east[..., 0] + 1j * north_and_east[..., 1].astype(np.float64)


def direction(points: Points) -> Points:
    """Of length one, or zero for zero."""
    return points / np.maximum(np.abs(points), np.finfo(float).tiny)
