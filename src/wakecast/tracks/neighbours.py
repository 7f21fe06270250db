"""The ships that were near a ship at its cut-off, from a grid over space sorted by time."""

from __future__ import annotations

import dataclasses

import numpy as np

from wakecast.core.arrays import Bools, Floats, Ints
from wakecast.core.history import FIELDS
from wakecast.core.timing import Timing
from wakecast.parallel.compiled import compiled, in_threads
from wakecast.tracks.tracks import Tracks
from wakecast.tracks.windows import Cases, build_history, build_past_fixes

RADIUS_M = 6 * 1852.0
MAX_AGE_S = 600.0
MAX_STEPS = 6

# A cell is a cube as wide as the radius, numbered by its three coordinates.
_STRIDES = np.array([1, 2**12, 2**24])
_AROUND = (np.indices((3, 3, 3)).reshape(3, -1).T - 1) @ _STRIDES


class NeighbourIndex:
    def __init__(self, tracks: Tracks) -> None:
        self.tracks = tracks
        self.cell = np.floor(tracks.xyz / RADIUS_M).astype(np.int64) @ _STRIDES
        self.order = np.lexsort((tracks.time_s, self.cell))
        self.sorted: tuple[Ints, Floats, Floats] = (
            self.cell[self.order],
            tracks.time_s[self.order],
            tracks.current_until_s[self.order],
        )

    def rows(self, cases: Cases, count: int) -> Ints:
        """[case, count]: each neighbour's current report, or -1. Moving ships first, then by distance."""
        tracks, found = self.tracks, np.full((len(cases), count), -1)

        def find(part: slice) -> None:
            asked = (cases.row[part], cases.cutoff_s[part], found[part])
            _nearest(*self.sorted, self.order, tracks.xyz, tracks.track, tracks.moving, self.cell, *asked)

        in_threads(find, len(cases), batch_size=2048)
        return found

    def fixes(self, cases: Cases, count: int, timing: Timing) -> Floats:
        """The last few fixes of each, carried by dead reckoning to the time of the ship's own last report."""
        rows, tracks = self.rows(cases, count), self.tracks
        case, rank = np.nonzero(rows >= 0)
        brief = dataclasses.replace(timing, history_s=min(timing.history_s, MAX_STEPS * timing.step_s))
        history = build_history(tracks, rows[case, rank], brief)
        sailed_since_m = history.speed_m_s * (tracks.time_s[cases.row[case]] - history.issued_s)
        history.past_m[..., 0] += sailed_since_m[:, None]
        fixes = np.full((*rows.shape, len(brief.lags_s) - 1, len(FIELDS)), np.nan)
        fixes[case, rank] = build_past_fixes(tracks, rows[case, rank], history)
        return fixes


@compiled
def _nearest(
    sorted_cell: Ints,
    sorted_time_s: Floats,
    sorted_until_s: Floats,
    order: Ints,
    xyz: Floats,
    track: Ints,
    moving: Bools,
    cell: Ints,
    rows: Ints,
    cutoffs_s: Floats,
    found: Ints,
) -> None:
    for case in range(len(rows)):
        own, cutoff_s = rows[case], cutoffs_s[case]
        ranks = np.full(found.shape[1], np.inf)
        for near in cell[own] + _AROUND:
            start, stop = np.searchsorted(sorted_cell, near), np.searchsorted(sorted_cell, near + 1)
            for entry in range(
                start + np.searchsorted(sorted_time_s[start:stop], cutoff_s - MAX_AGE_S), stop
            ):
                if sorted_time_s[entry] > cutoff_s:
                    break
                if sorted_until_s[entry] <= cutoff_s or track[order[entry]] == track[own]:
                    continue
                other, apart = order[entry], 0.0
                for part in range(3):
                    apart += ((xyz[other, part] - xyz[own, part]) / RADIUS_M) ** 2
                rank, place = apart + (not moving[other]), len(ranks) - 1
                if apart > 1 or rank >= ranks[place]:
                    continue
                while place > 0 and ranks[place - 1] > rank:
                    ranks[place], found[case, place] = ranks[place - 1], found[case, place - 1]
                    place -= 1
                ranks[place], found[case, place] = rank, other
