"""Where a ship was at any time of its track, and how well its reports tell that."""

from functools import cached_property

import numpy as np

from wakecast.core.arrays import Bools, Floats, Ints, length
from wakecast.core.geodesy import compass_axes, to_lat_lon
from wakecast.core.history import SPEED_UNKNOWN, STOPPED
from wakecast.core.schema import numbers
from wakecast.tracks.linking import CONFIRMING_REPORTS
from wakecast.tracks.tracks import Tracks

# Between reports that are further apart, a moving ship may have been anywhere.
LONGEST_LEG_S = 300.0
# A ship that sinks sends no more reports. So it is followed until its next one was due.
_MOVING_ON_S = 60.0
_RESTING_ON_S = 180.0

_TINY_S = 1e-6
_FIX_ERROR_M = 5.0
# What a moving ship may do between two reports that neither of them shows.
_UNSEEN_M_S2 = 0.005
_UNSEEN_AFTER_LAST_M_S2 = 0.03

_SUDDEN_LOSS_KN = 4.0
_SUDDEN_S = 100.0


class Timeline:
    """The tracks laid end to end on one clock, so that one search finds a time in any of them."""

    def __init__(self, tracks: Tracks) -> None:
        self.tracks = tracks
        self._first_s = tracks.time_s[tracks.bounds[:-1]]
        self._last_s = tracks.time_s[tracks.bounds[1:] - 1]
        spans_s = self._last_s - self._first_s + 1
        self._starts_s = np.cumsum(spans_s) - spans_s
        self._clock_s = self._on_clock(tracks.track, tracks.time_s)

        self.is_ship: Bools = (np.diff(tracks.bounds) >= CONFIRMING_REPORTS)[tracks.track]

        # For each report: the time to its track's next one, and until when the ship's place is known.
        last = tracks.bounds[1:] - 1
        self.leg_s = np.diff(tracks.time_s, append=0.0)
        self.leg_s[last] = 0
        is_under_way = tracks.moving | np.roll(tracks.moving, -1)
        self.is_gap: Bools = is_under_way & (self.leg_s > LONGEST_LEG_S)
        self.known_until_s = tracks.time_s + np.where(self.is_gap, 0, self.leg_s)
        self.known_until_s[last] += np.where(tracks.moving[last], _MOVING_ON_S, _RESTING_ON_S)

    @cached_property
    def loses_speed(self) -> Bools:
        """For each report: whether the ship has lost half of its speed soon after it."""
        tracks = self.tracks
        speed_kn = numbers(tracks.reports, "sog")
        # A ship that reports every few seconds needs several reports to slow down.
        later = self.row_before(tracks.track, tracks.time_s + _SUDDEN_S)
        return speed_kn - speed_kn[later] >= np.maximum(_SUDDEN_LOSS_KN, speed_kn / 2)

    def row_before(self, track: Ints, time_s: Floats) -> Ints:
        """The track's last report up to that time, or else its first."""
        return np.searchsorted(self._clock_s, self._on_clock(track, time_s), side="right") - 1

    def xyz_at(self, track: Ints, time_s: Floats) -> Floats:
        """Before and after its track, a ship is where that begins and ends."""
        row = self.row_before(track, time_s)
        share = np.clip((time_s - self.tracks.time_s[row]) / np.maximum(self.leg_s[row], _TINY_S), 0, 1)
        start = self.tracks.xyz.take(row, axis=0)
        end = self.tracks.xyz.take(row + (self.leg_s[row] > 0), axis=0)
        return start + share[..., None] * (end - start)

    def is_heard(self, track: Ints, time_s: Floats) -> Bools:
        return (self._first_s[track] <= time_s) & (time_s <= self._last_s[track])

    def error_m(self, track: Ints, time_s: Floats) -> Floats:
        """How far the antenna may have been from the straight line between its reports; infinite in a gap."""
        tracks = self.tracks
        before = self.row_before(track, time_s)
        after = np.minimum(before + 1, tracks.last_row(before))
        since_s = time_s - tracks.time_s[before]
        leg_s = self.leg_s[before]
        share = np.clip(since_s / np.maximum(leg_s, _TINY_S), 0, 1)

        # A cubic through both reports, along their velocities, strays this far from the line.
        chord_m = tracks.xyz[after] - tracks.xyz[before]
        start_m, end_m = (self._velocity_m_s(row) * leg_s[..., None] - chord_m for row in (before, after))
        bend_m = share * (1 - share) * ((1 - share) * length(start_m) + share * length(end_m))
        unseen_m_s2 = np.where(after == before, _UNSEEN_AFTER_LAST_M_S2, _UNSEEN_M_S2)
        unseen_m = unseen_m_s2 / 2 * since_s * np.abs(leg_s - since_s)
        unseen_m *= tracks.moving[before] | tracks.moving[after]
        misfit_m = (1 - share) * self._misfit_m(before) + share * self._misfit_m(after)

        error_m = np.sqrt(_FIX_ERROR_M**2 + bend_m**2 + unseen_m**2 + misfit_m**2)
        return np.where((since_s >= 0) & (time_s <= self.known_until_s[before]), error_m, np.inf)

    def _misfit_m(self, row: Ints) -> Floats:
        """A bad position is where the reports on neither side of it lead."""
        tracks = self.tracks
        misfit_m = np.full(row.shape, np.inf)
        for step in (-1, 1):
            beside = np.clip(row + step, tracks.first_row(row), tracks.last_row(row))
            elapsed_s = tracks.time_s[beside] - tracks.time_s[row]
            run_m = (self._velocity_m_s(row) + self._velocity_m_s(beside)) / 2 * elapsed_s[..., None]
            miss_m = length(tracks.xyz[beside] - tracks.xyz[row] - run_m)
            misfit_m = np.where(beside == row, misfit_m, np.minimum(misfit_m, miss_m))
        return np.nan_to_num(misfit_m, posinf=0)

    def _velocity_m_s(self, row: Ints) -> Floats:
        """As an Earth-centred vector. Cleaning derives a missing one from the past alone, so that lags."""
        tracks = self.tracks
        axes = compass_axes(*to_lat_lon(tracks.xyz[row]))
        reported_m_s = np.einsum("...a,...ai->...i", tracks.velocity_m_s[row], axes)
        earlier = np.maximum(row - 1, tracks.first_row(row))
        later = np.minimum(row + 1, tracks.last_row(row))
        elapsed_s = np.maximum(tracks.time_s[later] - tracks.time_s[earlier], _TINY_S)
        derived_m_s = (tracks.xyz[later] - tracks.xyz[earlier]) / elapsed_s[..., None]
        is_derived = tracks.derived_sog[row] | tracks.derived_cog[row] | (tracks.state[row] == SPEED_UNKNOWN)
        return np.where((is_derived & (tracks.state[row] != STOPPED))[..., None], derived_m_s, reported_m_s)

    def _on_clock(self, track: Ints, time_s: Floats) -> Floats:
        within_s = np.clip(time_s, self._first_s[track], self._last_s[track])
        return self._starts_s[track] + (within_s - self._first_s[track])
