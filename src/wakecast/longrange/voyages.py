"""The memory of whole voyages: a few reports an hour from each ship, with its stays.

Route memory has a point for each minute, and lets a ship go soon after it stops. That suits half an hour,
but a day ahead needs the stays, and years of sparse traffic would not fit in it.
"""

from dataclasses import dataclass, field, fields
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from wakecast.core.arrays import Arrays, Bools, Floats, Ints, Rows, length, run_bounds
from wakecast.core.geodesy import KNOT_M_S, compass_axes, to_lat_lon
from wakecast.core.history import SPEED_UNKNOWN, UNDER_WAY
from wakecast.core.schema import numbers, ship_type
from wakecast.tracks.tracks import Tracks
from wakecast.tracks.windows import rows_before

MAX_FIXES = 2_000_000

_UNDER_WAY_EVERY_S = 600.0
_AT_REST_EVERY_S = 1800.0
_MEAN_OVER_S = 3600.0
_LONGEST_STATE_S = 24 * 3600.0

# A ship is followed across a silence if it is short, or if the ship is still in the same place after it.
_LONGEST_SILENCE_S = 6 * 3600.0
_LONGEST_SILENT_STAY_S = 72 * 3600.0
_SAME_PLACE_M = 3000.0
_MAX_SPEED_M_S = 60 * KNOT_M_S

# Each of these differences makes two fixes equally unlike.
_UNLIKE_M = 3000.0
_UNLIKE_M_S = 1.2
_UNLIKE_LOG_STAY = 1.5


@dataclass(frozen=True)
class Fixes(Rows):
    """Ships at single reports. Vectors are Earth-centred."""

    mmsi: Ints
    time_s: Floats
    xyz: Floats
    velocity_m_s: Floats
    mean_velocity_m_s: Floats  # over the last hour or more
    under_way: Bools
    state_s: Floats  # for how long it has been under way, or at rest
    ship_type: Ints
    last_stay_xyz: Floats  # where it was last at rest; NaN if that is not known

    @classmethod
    def of(cls, tracks: Tracks, rows: Ints, state_starts: Ints) -> Fixes:
        """No later report is read. `state_starts` are those of `find_state_starts`."""
        xyz = tracks.xyz[rows]
        time_s = tracks.time_s[rows]
        velocity_m_s = (tracks.velocity_m_s[rows, None] @ compass_axes(*to_lat_lon(xyz)))[:, 0]
        earlier = rows_before(tracks, rows, _MEAN_OVER_S)
        span_s = (time_s - tracks.time_s[earlier])[:, None]
        mean_m_s = np.where(span_s > 0, (xyz - tracks.xyz[earlier]) / np.maximum(span_s, 1), velocity_m_s)

        under_way = tracks.state[rows] == UNDER_WAY
        start = state_starts[np.searchsorted(state_starts, rows, side="right") - 1]
        before = np.where(under_way, start - 1, rows)
        has_stayed = (before >= 0) & (tracks.mmsi[before] == tracks.mmsi[rows])
        has_stayed &= (tracks.state[before] != SPEED_UNKNOWN) & (tracks.time_s[before] <= time_s)
        has_stayed &= ~(under_way & _starts_beside_another_track(tracks, start))
        return cls(
            mmsi=tracks.mmsi[rows],
            time_s=time_s,
            xyz=xyz.astype(np.float32),
            velocity_m_s=velocity_m_s.astype(np.float32),
            mean_velocity_m_s=mean_m_s.astype(np.float32),
            under_way=under_way,
            state_s=np.clip(time_s - tracks.time_s[start], 0, _LONGEST_STATE_S).astype(np.float32),
            ship_type=ship_type(numbers(tracks.reports[rows], "vessel_type")),
            last_stay_xyz=np.where(has_stayed[:, None], tracks.xyz[before], np.nan).astype(np.float32),
        )

    def coordinates(self) -> Floats:
        """[fix, 7]: the distance between two of these says how unlike two fixes are."""
        log_stay = np.where(self.under_way, 0, 1 + np.log1p(self.state_s / _AT_REST_EVERY_S))
        parts = [self.xyz / _UNLIKE_M, self.velocity_m_s / _UNLIKE_M_S, log_stay / _UNLIKE_LOG_STAY]
        return np.column_stack(parts).astype(np.float64)


def find_state_starts(tracks: Tracks) -> Ints:
    """The rows at which a ship is first heard, gets under way or comes to rest."""
    first_rows = tracks.bounds[:-1]
    twin_starts = first_rows[_starts_beside_another_track(tracks, first_rows)]
    return np.union1d(run_bounds(tracks.mmsi, tracks.state == UNDER_WAY), twin_starts)


def _starts_beside_another_track(tracks: Tracks, rows: Ints) -> Bools:
    """The rows before such a start are not its past: they may be another ship's, and from a later time."""
    track = tracks.track[rows]
    return (rows == tracks.bounds[track]) & (tracks.rival[track] != track)


@dataclass(frozen=True)
class VoyageMemory:
    """Fixes, sorted by ship and time. A search at an earlier cut-off than its time cannot see a fix."""

    fixes: Fixes
    _last_known: dict[float, VoyageMemory] = field(default_factory=dict, repr=False)

    @classmethod
    def from_tracks(cls, tracks: Tracks) -> VoyageMemory:
        rows = np.flatnonzero(tracks.usable & (tracks.state != SPEED_UNKNOWN))
        under_way = tracks.state[rows] == UNDER_WAY
        slot = tracks.time_s[rows] // np.where(under_way, _UNDER_WAY_EVERY_S, _AT_REST_EVERY_S)
        first_in_slot = rows[run_bounds(tracks.track[rows], slot)[:-1]]
        return cls.merged([Fixes.of(tracks, first_in_slot, find_state_starts(tracks))])

    @classmethod
    def merged(cls, parts: list[Fixes]) -> VoyageMemory:
        """A fix that is given twice is kept once. Past `MAX_FIXES`, the oldest go."""
        fixes = Fixes.joined(parts)
        if len(fixes) > MAX_FIXES:
            fixes = fixes[np.argsort(fixes.time_s, kind="stable")[-MAX_FIXES:]]
        fixes = fixes[np.lexsort([fixes.time_s, fixes.mmsi])]
        return cls(fixes[run_bounds(fixes.mmsi, fixes.time_s)[:-1]])

    def state(self) -> Arrays:
        return dict(vars(self.fixes))

    @classmethod
    def restore(cls, state: Arrays) -> VoyageMemory:
        """Raises ValueError if the arrays do not fit together, as compiled code does not check that."""
        count = len(state["time_s"])
        for name in (column.name for column in fields(Fixes)):
            is_vector = name.endswith(("xyz", "velocity_m_s"))
            if state[name].shape != ((count, 3) if is_vector else (count,)):
                raise ValueError("the memory of voyages is inconsistent")
        return cls(Fixes(**state))

    def known_at(self, cutoff_s: float) -> VoyageMemory:
        """The last answer is kept, as every batch of ships asks for the same cut-off."""
        if self._newest_s <= cutoff_s:
            return self
        known = self._last_known.get(cutoff_s) or VoyageMemory(self.fixes[self.fixes.time_s <= cutoff_s])
        self._last_known.clear()
        self._last_known[cutoff_s] = known
        return known

    def __len__(self) -> int:
        return len(self.fixes)

    @cached_property
    def _newest_s(self) -> float:
        return float(self.fixes.time_s.max(initial=-np.inf))

    @cached_property
    def goes_on(self) -> Bools:
        """Whether the ship can be followed from each fix to the next."""
        fixes = self.fixes
        silence_s = np.diff(fixes.time_s)
        apart_m = length(np.diff(fixes.xyz, axis=0))
        has_sailed = (silence_s <= _LONGEST_SILENCE_S) & (apart_m <= _MAX_SPEED_M_S * silence_s)
        has_stayed = (silence_s <= _LONGEST_SILENT_STAY_S) & (apart_m <= _SAME_PLACE_M)
        is_linked = (np.diff(fixes.mmsi) == 0) & (has_sailed | has_stayed)
        return np.append(is_linked, False)[: len(self)]

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.fixes.coordinates(), leafsize=32, balanced_tree=False, compact_nodes=False)

    @cached_property
    def places(self) -> KDTree:
        return KDTree(self.fixes.xyz, leafsize=32, balanced_tree=False, compact_nodes=False)
