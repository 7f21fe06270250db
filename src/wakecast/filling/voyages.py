"""Joins the reports of one ship across its silences, and keeps two ships with one MMSI apart.

A *piece* is a run of reports with no gap. A *voyage* is the pieces that are joined.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from wakecast.core.arrays import Floats, Ints, run_bounds
from wakecast.core.geodesy import KNOT_M_S
from wakecast.core.schema import numbers
from wakecast.parallel.compiled import compiled, inlined
from wakecast.tracks.tracks import Tracks

# In a gap, a ship may go this much faster than it was ever heard to, and any ship may go this fast.
_SPEED_FACTOR = 1.3
_ANY_SHIP_KN = 20.0
_POSITION_SLACK_M = 500.0
_SAME_LENGTH_M = 10.0
# How many of an MMSI's pieces before and after a gap are looked at.
_NEARBY_PIECES = 32
_NONE = -1


class Voyages(NamedTuple):
    """Per report, by voyage and time. Strays are left out."""

    row: Ints  # in the tracks
    voyage: Ints
    piece: Ints


class _Pieces(NamedTuple):
    """By MMSI and start."""

    mmsi: Ints
    start_s: Floats
    end_s: Floats
    start_xyz: Floats
    end_xyz: Floats
    most_m_s: Floats
    length_m: Floats


def speed_limit_m_s(tracks: Tracks) -> Floats:
    """For each report, the highest speed that is believed of its ship in a gap."""
    top_kn = tracks.reports.select(pl.col("sog").max().over("mmsi")).to_series().to_numpy()
    return np.fmax(_SPEED_FACTOR * top_kn, _ANY_SHIP_KN) * KNOT_M_S


def find_voyages(tracks: Tracks, shortest_s: float, longest_s: float) -> Voyages:
    rows = np.flatnonzero(~tracks.stray)
    silences = np.cumsum(np.diff(tracks.time_s[rows], prepend=-np.inf) > shortest_s)
    bounds = run_bounds(tracks.track[rows], silences)
    first = rows[bounds[:-1]]
    last = rows[bounds[1:] - 1]
    order = np.lexsort((tracks.time_s[first], tracks.mmsi[first]))
    first = first[order]
    last = last[order]
    pieces = _Pieces(
        mmsi=tracks.mmsi[first],
        start_s=tracks.time_s[first],
        end_s=tracks.time_s[last],
        start_xyz=tracks.xyz[first],
        end_xyz=tracks.xyz[last],
        most_m_s=speed_limit_m_s(tracks)[first],
        length_m=numbers(tracks.reports, "length")[last],
    )
    voyage_of_piece = np.empty(len(order), np.int64)
    voyage_of_piece[order] = _join(pieces, float(longest_s))

    piece = np.repeat(np.arange(len(order)), np.diff(bounds))
    voyage = voyage_of_piece[piece]
    by_voyage = np.lexsort((tracks.time_s[rows], voyage))
    return Voyages(rows[by_voyage], voyage[by_voyage], piece[by_voyage])


@inlined
def _jump_m(pieces: _Pieces, earlier: int, later: int, longest_s: float) -> float:
    """From the end of one piece to the start of another. It is infinite if one ship cannot be both."""
    squared = 0.0
    for axis in range(3):
        squared += (pieces.end_xyz[earlier, axis] - pieces.start_xyz[later, axis]) ** 2
    apart_m = np.sqrt(squared)
    elapsed_s = pieces.start_s[later] - pieces.end_s[earlier]
    is_possible = (
        pieces.mmsi[earlier] == pieces.mmsi[later]
        and 0 < elapsed_s <= longest_s
        and apart_m <= pieces.most_m_s[later] * elapsed_s + _POSITION_SLACK_M
        and not abs(pieces.length_m[earlier] - pieces.length_m[later]) > _SAME_LENGTH_M
    )
    return apart_m if is_possible else np.inf


@compiled
def _has_better_sequel(pieces: _Pieces, earlier: int, later: int, longest_s: float) -> bool:
    """Whether a second ship, which cannot be `later`, comes up nearer to where `earlier` ended."""
    jump_m = _jump_m(pieces, earlier, later, longest_s)
    for other in range(later + 1, min(later + _NEARBY_PIECES, len(pieces.mmsi))):
        is_nearer = _jump_m(pieces, earlier, other, longest_s) < jump_m
        if is_nearer and _jump_m(pieces, later, other, np.inf) == np.inf:
            return True
    return False


@compiled
def _join(pieces: _Pieces, longest_s: float) -> Ints:
    """The voyage of each piece. It goes on from the nearest piece that nothing has followed yet."""
    count = len(pieces.mmsi)
    voyage = np.empty(count, np.int64)
    is_followed = np.zeros(count, np.bool_)
    voyage_count = 0
    for later in range(count):
        best = _NONE
        best_m = np.inf
        for earlier in range(max(later - _NEARBY_PIECES, 0), later):
            jump_m = np.inf if is_followed[earlier] else _jump_m(pieces, earlier, later, longest_s)
            if jump_m < best_m and not _has_better_sequel(pieces, earlier, later, longest_s):
                best = earlier
                best_m = jump_m
        if best == _NONE:
            voyage[later] = voyage_count
            voyage_count += 1
        else:
            voyage[later] = voyage[best]
            is_followed[best] = True
    return voyage
