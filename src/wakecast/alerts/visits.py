"""When ships come into a place, and when they are clear of it again.

A ship is in from the moment that it touches the place. It is out only when it is well clear, so position
noise and swinging at anchor make no new visits. Nothing that is said of a report depends on a later one.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import shapely

from wakecast.alerts.check import LOOKS_BACK_S
from wakecast.alerts.scene import MAX_AGE_S
from wakecast.core.arrays import Bools, Floats, Ints, length
from wakecast.core.geodesy import EARTH_RADIUS_M, wrap_180
from wakecast.core.history import STOPPED, UNDER_WAY
from wakecast.core.schema import numbers
from wakecast.places.place import Place
from wakecast.tracks.tracks import Tracks

# Nearer than this, a ship is never clear. Further than a ship can swing at anchor, it always is.
_EDGE_M = 50.0
_SWING_M = 400.0
_DEGREE_M = np.radians(EARTH_RADIUS_M)


@dataclass(frozen=True)
class Legs:
    """Every usable report, in the order of the tracks, as the end of a straight leg."""

    tracks: Tracks
    row: Ints
    start_row: Ints  # the same as `row` where the way there is not known
    ship: Ints  # the same for the tracks of one ship that follow each other, and not for its twin's

    @classmethod
    def of(cls, tracks: Tracks) -> Legs:
        rows = np.flatnonzero(tracks.usable)
        before = np.concatenate([rows[:1], rows[:-1]])
        track = tracks.track[rows]
        gap_s = tracks.time_s[rows] - tracks.time_s[before]
        same_track = track == tracks.track[before]
        follows = (tracks.mmsi[rows] == tracks.mmsi[before]) & (gap_s > 0) & (tracks.rival[track] == track)
        start_rows = np.where(same_track & (gap_s <= MAX_AGE_S), before, rows)
        return cls(tracks, rows, start_rows, np.cumsum(~(same_track | follows)))

    @cached_property
    def degrees(self) -> Floats:
        """[leg, end, (lon, lat)]"""
        reports = self.tracks.reports
        positions = np.stack([numbers(reports, "lon"), numbers(reports, "lat")], axis=-1)
        return positions[np.stack([self.start_row, self.row], axis=1)]

    @cached_property
    def lat_range(self) -> tuple[Floats, Floats]:
        start_lat, end_lat = self.degrees[..., 1].T
        return np.minimum(start_lat, end_lat), np.maximum(start_lat, end_lat)


@dataclass(frozen=True)
class Visits:
    """For each report of the ships that came near one place."""

    row: Ints
    is_in: Bools
    is_at_edge: Bools  # or inside
    enters: Bools
    leaves: Bools
    entered_s: Floats  # where it `enters`
    left_s: Floats  # where it `leaves`

    @classmethod
    def of(cls, legs: Legs, place: Place) -> Visits:
        chart = _Chart(place)
        chosen = chart.legs_of_near_ships(legs)
        rows = legs.row[chosen]
        ends_m = chart.project_legs(legs.degrees[chosen])
        times_s = legs.tracks.time_s[np.stack([legs.start_row[chosen], rows], axis=1)]
        state = legs.tracks.state[rows]
        first = _last_where(np.diff(legs.ship[chosen], prepend=-1) != 0)
        index = np.arange(len(rows))

        inside = chart.holds(ends_m[:, 1])
        touches = chart.meets(ends_m)
        # At a berth or an anchorage, a ship that only passes does not arrive.
        arrives = inside & (state == STOPPED) if place.needs_stop else touches
        arrives = np.where(index == first, inside, arrives)

        last_touch = np.maximum(_last_where(touches), first)
        is_at_edge = chart.is_within(ends_m[:, 1], _EDGE_M)
        is_long_gone = times_s[:, 1] - times_s[last_touch, 1] >= LOOKS_BACK_S
        is_far = ~chart.is_within(ends_m[:, 1], _SWING_M)
        is_clear = ~is_at_edge & ((state == UNDER_WAY) | is_far | is_long_gone)

        decided = np.maximum(_last_where(arrives | is_clear), first)
        is_in = arrives[decided] & ~is_clear[decided]
        was_in = np.roll(is_in, 1) & (index > first)
        # A ship that has only ever lain at the edge is moved across it by noise.
        came_from_outside = (_last_where(~is_at_edge) >= first) | (state != STOPPED)
        enters = arrives & ~was_in & (index > first) & came_from_outside
        leaves = is_clear & (was_in | arrives)

        entered_s = times_s[:, 1].copy()
        if not place.needs_stop:
            entered_s[enters], _ = chart.span_s(ends_m[enters], times_s[enters])
        left_s = times_s[:, 1].copy()
        _, left_s[leaves] = chart.span_s(ends_m[last_touch[leaves]], times_s[last_touch[leaves]])
        return cls(rows, is_in, is_at_edge, enters, leaves, entered_s, left_s)


class _Chart:
    """A place in metres east and north of one of its corners. Its straight edges stay straight."""

    def __init__(self, place: Place) -> None:
        _, self._south, _, self._north = place.geometry.bounds
        self._origin = shapely.get_coordinates(place.geometry)[0]
        self._scale_m = _DEGREE_M * np.array([np.cos(np.radians((self._south + self._north) / 2)), 1])
        # This joins the parts of a place that is cut at 180 degrees.
        self.shape = shapely.union_all(shapely.get_parts(shapely.transform(place.geometry, self._project)))
        shapely.prepare(self.shape)

    def legs_of_near_ships(self, legs: Legs) -> Ints:
        """All legs of each ship that comes near the box around the place."""
        south, north = legs.lat_range
        margin_deg = _EDGE_M / _DEGREE_M
        in_band = np.flatnonzero((north >= self._south - margin_deg) & (south <= self._north + margin_deg))
        ends_m = self.project_legs(legs.degrees[in_band])
        is_near = self._reaches_box(ends_m[:, 0], ends_m[:, 1], _EDGE_M)
        return np.flatnonzero(np.isin(legs.ship, legs.ship[in_band[is_near]]))

    def project_legs(self, degrees: Floats) -> Floats:
        """Each leg goes the short way, also on the far side of the Earth."""
        end_m = self._project(degrees[:, 1])
        start_m = end_m + wrap_180(degrees[:, 0] - degrees[:, 1]) * self._scale_m
        return np.stack([start_m, end_m], axis=1)

    def is_within(self, points_m: Floats, distance_m: float) -> Bools:
        is_within = self.holds(points_m)
        unsure = ~is_within & self._reaches_box(points_m, points_m, distance_m)
        is_within[unsure] = shapely.dwithin(self.shape, shapely.points(points_m[unsure]), distance_m)
        return is_within

    def holds(self, points_m: Floats) -> Bools:
        holds: Bools = shapely.intersects_xy(self.shape, *points_m.T)
        return holds

    def meets(self, ends_m: Floats) -> Bools:
        meets = self.holds(ends_m[:, 1])
        unsure = ~meets & self._reaches_box(ends_m[:, 0], ends_m[:, 1], 0)
        meets[unsure] = shapely.intersects(self.shape, _lines(ends_m[unsure]))
        return meets

    def span_s(self, ends_m: Floats, times_s: Floats) -> tuple[Floats, Floats]:
        """The first and the last time at which each leg touches the place."""
        overlaps = shapely.intersection(_lines(ends_m), self.shape)
        points_m, leg = shapely.get_coordinates(overlaps, return_index=True)
        share = length(points_m - ends_m[leg, 0]) / length(ends_m[leg, 1] - ends_m[leg, 0])
        touch_s = times_s[leg, 0] + share * (times_s[leg, 1] - times_s[leg, 0])
        first_s = times_s[:, 1].copy()
        np.minimum.at(first_s, leg, touch_s)
        last_s = first_s.copy()
        np.maximum.at(last_s, leg, touch_s)
        return first_s, last_s

    def _reaches_box(self, start_m: Floats, end_m: Floats, margin_m: float) -> Bools:
        """A quick test, which spares most legs the exact one."""
        south_west_m, north_east_m = np.reshape(self.shape.bounds, (2, 2))
        reaches = np.maximum(start_m, end_m) >= south_west_m - margin_m
        reaches &= np.minimum(start_m, end_m) <= north_east_m + margin_m
        return np.logical_and(*reaches.T)

    def _project(self, degrees: Floats) -> Floats:
        return wrap_180(degrees - self._origin) * self._scale_m


def _lines(ends_m: Floats) -> Any:
    """None for a leg of no length, which is no valid line."""
    return np.where((ends_m[:, 0] != ends_m[:, 1]).any(axis=1), shapely.linestrings(ends_m), np.array(None))


def _last_where(condition: Bools) -> Ints:
    """For each index, the latest up to it at which the condition holds, or else -1."""
    return np.maximum.accumulate(np.where(condition, np.arange(len(condition)), -1))
