"""The ships that were near a ship at its cut-off, from a grid over space sorted by time."""

import dataclasses
from typing import NamedTuple

import numpy as np

from wakecast.core.arrays import Bools, Floats, Ints
from wakecast.core.history import FIELDS
from wakecast.core.timing import Timing
from wakecast.parallel.bisection import first_at_least
from wakecast.parallel.compiled import compiled, in_threads
from wakecast.tracks.tracks import Tracks
from wakecast.tracks.windows import Cases, build_history, build_past_fixes

RADIUS_M = 6 * 1852.0
MAX_AGE_S = 600.0
MAX_STEPS = 6

# A cell is a cube as wide as the radius, numbered by its three coordinates.
_STRIDES = np.array([1, 2**12, 2**24])
# What to add to a cell's number to get itself and the 26 cells around it.
_AROUND = (np.indices((3, 3, 3)).reshape(3, -1).T - 1) @ _STRIDES

_NO_SHIP = -1
_AHEAD = 0  # the axis of a ship's frame
_CASES_PER_BATCH = 2048
# Ranks go by squared distance in radii, which is at most 1. So this puts still ships after all moving ones.
_RANK_OF_STILL_SHIP = 1.0


class _Entries(NamedTuple):
    """The reports, sorted by cell and then by time."""

    row: Ints
    cell: Ints
    time_s: Floats
    current_until_s: Floats


class _Reports(NamedTuple):
    """The reports, in the order of the tracks."""

    cell: Ints
    xyz: Floats
    track: Ints
    moving: Bools


class NeighbourIndex:
    def __init__(self, tracks: Tracks) -> None:
        self.tracks = tracks
        cell = np.floor(tracks.xyz / RADIUS_M).astype(np.int64) @ _STRIDES
        order = np.lexsort((tracks.time_s, cell))
        self._reports = _Reports(cell=cell, xyz=tracks.xyz, track=tracks.track, moving=tracks.moving)
        self._entries = _Entries(
            row=order,
            cell=cell[order],
            time_s=tracks.time_s[order],
            current_until_s=tracks.current_until_s[order],
        )

    def rows(self, cases: Cases, count: int) -> Ints:
        """[case, count]: each neighbour's current report, or -1. Moving ships first, then by distance."""
        found = np.full((len(cases), count), _NO_SHIP)

        def find(part: slice) -> None:
            _find_nearest(self._entries, self._reports, cases.row[part], cases.cutoff_s[part], found[part])

        in_threads(find, len(cases), _CASES_PER_BATCH)
        return found

    def fixes(self, cases: Cases, count: int, timing: Timing) -> Floats:
        """The last few fixes of each, carried by dead reckoning to the time of the ship's own last report."""
        tracks = self.tracks
        rows = self.rows(cases, count)
        case, rank = np.nonzero(rows != _NO_SHIP)
        short = dataclasses.replace(timing, history_s=min(timing.history_s, MAX_STEPS * timing.step_s))
        history = build_history(tracks, rows[case, rank], short)
        sailed_since_m = history.speed_m_s * (tracks.time_s[cases.row[case]] - history.issued_s)
        history.past_m[..., _AHEAD] += sailed_since_m[:, None]
        fixes = np.full((*rows.shape, len(short.lags_s) - 1, len(FIELDS)), np.nan)
        fixes[case, rank] = build_past_fixes(tracks, rows[case, rank], history)
        return fixes


@compiled
def _find_nearest(entries: _Entries, reports: _Reports, rows: Ints, cutoffs_s: Floats, found: Ints) -> None:
    """Fill each case's row of `found` with its neighbours, by insertion in order of rank."""
    for case in range(len(rows)):
        own = rows[case]
        cutoff_s = cutoffs_s[case]
        ranks = np.full(found.shape[1], np.inf)
        for step in _AROUND:
            cell = reports.cell[own] + step
            start = first_at_least(entries.cell, cell, 0, len(entries.cell))
            stop = first_at_least(entries.cell, cell + 1, start, len(entries.cell))
            first_recent = first_at_least(entries.time_s, cutoff_s - MAX_AGE_S, start, stop)
            for entry in range(first_recent, stop):
                if entries.time_s[entry] > cutoff_s:
                    break
                other = entries.row[entry]
                if entries.current_until_s[entry] <= cutoff_s or reports.track[other] == reports.track[own]:
                    continue
                squared_radii = 0.0
                for axis in range(3):
                    squared_radii += ((reports.xyz[other, axis] - reports.xyz[own, axis]) / RADIUS_M) ** 2
                rank = squared_radii if reports.moving[other] else squared_radii + _RANK_OF_STILL_SHIP
                place = len(ranks) - 1
                if squared_radii > 1 or rank >= ranks[place]:
                    continue
                while place > 0 and ranks[place - 1] > rank:
                    ranks[place] = ranks[place - 1]
                    found[case, place] = found[case, place - 1]
                    place -= 1
                ranks[place] = rank
                found[case, place] = other
