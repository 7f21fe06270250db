"""Finds each time that two ships were nearest to each other, roughly and quickly."""

from typing import NamedTuple

import numpy as np
import polars as pl

from wakecast.collision.hulls import Hulls
from wakecast.collision.pairs import closest, find_pairs
from wakecast.collision.passes.timeline import Timeline
from wakecast.collision.usual import WIDEST_PASS_M
from wakecast.core.arrays import Floats, Ints, expand_ranges, run_bounds
from wakecast.parallel.compiled import compiled
from wakecast.parallel.workers import parallel_map

# Time is cut into windows, and only ships of the same window are compared.
_WINDOW_S = 180.0
_TICK_S = 60.0
_TICKS_S = np.arange(0, _WINDOW_S + 1, _TICK_S)
_PATHS_PER_BATCH = 200_000


class Candidates(NamedTuple):
    row: Ints  # [pair, ship]: the last report before that time
    time_s: Floats


def find_candidates(timeline: Timeline) -> Candidates:
    """One for each time that the distance between two ships stops falling. At least one of them moves."""
    row, window = _paths(timeline)
    window_starts = run_bounds(window)[:-1]
    batch_starts = window_starts[run_bounds(window_starts // _PATHS_PER_BATCH)[1:-1]]
    batches = zip(np.split(row, batch_starts), np.split(window, batch_starts), strict=True)
    near = pl.concat(parallel_map(lambda batch: _near_pairs(timeline, *batch), batches))

    apart_m = pl.col("apart_m")
    run = pl.struct("one", "other", pl.col("window") - pl.int_range(pl.len())).rle_id()
    is_first = pl.col("run").ne_missing(pl.col("run").shift(1))
    is_last = pl.col("run").ne_missing(pl.col("run").shift(-1))
    nearest = (
        near.sort("one", "other", "window")
        .with_columns(run=run)
        .filter(is_first | (apart_m < apart_m.shift(1)), is_last | (apart_m <= apart_m.shift(-1)))
    )
    time_s = nearest["time_s"].to_numpy()
    return Candidates(timeline.row_before(nearest.select("one", "other").to_numpy(), time_s[:, None]), time_s)


def _paths(timeline: Timeline) -> tuple[Ints, Ints]:
    """A report of each track in each window in which its place is known, sorted by window."""
    tracks = timeline.tracks
    rows = np.flatnonzero(timeline.is_ship)
    first = (tracks.time_s[rows] // _WINDOW_S).astype(np.int64)
    last = (timeline.known_until_s[rows] // _WINDOW_S).astype(np.int64)
    owner, window = expand_ranges(first, last - first + 1)
    rows = rows[owner]
    once = run_bounds(tracks.track[rows], window)[:-1]
    once = once[np.argsort(window[once], kind="stable")]
    return rows[once], window[once]


def _near_pairs(timeline: Timeline, row: Ints, window: Ints) -> pl.DataFrame:
    tracks = timeline.tracks
    track = tracks.track[row]
    times_s = window[:, None] * _WINDOW_S + _TICKS_S
    xyz = timeline.xyz_at(track[:, None], times_s)
    is_moving = tracks.moving[row] | tracks.moving[timeline.row_before(track, times_s[:, -1])]
    hulls = Hulls.of(tracks.reports, row)
    radius_m = WIDEST_PASS_M / 2 + hulls.length_m / 2 + np.abs(hulls.ahead_m)
    pairs = find_pairs(xyz, np.broadcast_to(radius_m[:, None], times_s.shape), times_s[:, 0], is_moving)
    # Two tracks of one MMSI are more often one ship with a bad clock than two ships.
    pairs = pairs[tracks.mmsi[row[pairs[:, 0]]] != tracks.mmsi[row[pairs[:, 1]]]]
    apart_m, tick = _closest_of_each(xyz, pairs)
    one, other = pairs.T
    time_s = times_s[one, 0] + tick * _TICK_S
    return pl.DataFrame(
        {
            "one": track[one],
            "other": track[other],
            "window": window[one],
            "apart_m": apart_m,
            "time_s": time_s,
        }
    )


@compiled
def _closest_of_each(xyz: Floats, pairs: Ints) -> tuple[Floats, Floats]:
    apart_m = np.empty(len(pairs))
    tick = np.empty(len(pairs))
    for pair in range(len(pairs)):
        apart_m[pair], tick[pair] = closest(xyz[pairs[pair, 0]], xyz[pairs[pair, 1]])
    return apart_m, tick
