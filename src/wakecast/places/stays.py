"""Where ships lay still, from tracks and from route memory."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from wakecast.core.arrays import Bools, Floats, Ints, Rows, length, run_bounds
from wakecast.core.geodesy import KNOT_M_S
from wakecast.core.schema import numbers, ship_type
from wakecast.memory.derived import once_per_memory
from wakecast.memory.passages import Passages, passage_of_each_point, point_times_s
from wakecast.tracks.tracks import Tracks

MIN_STAY_S = 120.0

# A ship that sails less than this between two halts has not left.
_SHIFT_M = 250.0
# Many ships send nothing from their berth, so a track that starts or ends this slowly does so at one.
_SLOW_END_M_S = 4 * KNOT_M_S
# No anchor chain is this long, so the ship drifts.
_DRIFT_M = 500.0
_LEAST_STOPPED_SHARE = 0.9
_SAMPLES_PER_STAY = 15
_FEW_REPORTS = 5


@dataclass(frozen=True)
class Stays(Rows):
    """Unbroken times that a ship spent at one spot, as far as they were seen."""

    mmsi: Ints
    ship_type: Ints
    start_s: Floats
    end_s: Floats
    watched_s: Floats  # how much of it the ship was heard
    xyz: Floats
    swing_m: Floats  # its usual distance from `xyz`
    unrest_m: Floats  # its usual move from one of its sampled positions to the next
    shifted: Bools  # whether it got under way for a moment, as a ship at anchor does not
    status: Floats  # as the ship declared it in the middle of the stay, or NaN
    destination: NDArray[Any]  # as it declared it while it came, or None

    @property
    def duration_s(self) -> Floats:
        return self.end_s - self.start_s


class _Points(NamedTuple):
    """Positions in unbroken runs, sorted by ship and time."""

    mmsi: Ints
    run: Ints
    time_s: Floats
    xyz: Floats
    stopped: Bools


def stays_of(tracks: Tracks, memories: Sequence[Passages], cutoff_s: float) -> Stays:
    """The stays known at the cut-off. One that several sources hold counts once."""
    parts = [_in_tracks(tracks, cutoff_s), *(_in_memory(memory, cutoff_s) for memory in memories)]
    stays = Stays.joined(parts)
    return _without_repeats(stays) if memories else stays


def _in_tracks(tracks: Tracks, cutoff_s: float) -> Stays:
    rows = np.flatnonzero(tracks.usable & (tracks.time_s <= cutoff_s))
    stopped = tracks.reports["stopped"].to_numpy()
    points = _Points(tracks.mmsi, tracks.track, tracks.time_s, tracks.xyz, stopped)
    stays, first, middle = _find(points, rows)
    halfway = tracks.reports[middle]
    stays = dataclasses.replace(
        stays, ship_type=ship_type(numbers(halfway, "vessel_type")), status=numbers(halfway, "status")
    )
    if "destination" not in tracks.reports.columns:
        return stays
    # A ship that was never seen to come may already declare its next port.
    was_seen_to_come = pl.Series(first > tracks.first_row(first))
    declared = tracks.reports["destination"][first].set(~was_seen_to_come, None)
    return dataclasses.replace(stays, destination=declared.to_numpy())


def _in_memory(memory: Passages, cutoff_s: float) -> Stays:
    is_known = memory.known_s <= cutoff_s
    return _in_whole_memory(memory) if is_known.all() else _in_points_of(memory, is_known)


@once_per_memory
def _in_whole_memory(memory: Passages) -> Stays:
    return _in_points_of(memory, np.ones(len(memory.xyz), bool))


def _in_points_of(memory: Passages, is_known: Bools) -> Stays:
    passage = passage_of_each_point(memory.bounds)
    time_s = point_times_s(memory, passage, np.arange(len(passage)))
    points = _Points(memory.mmsi[passage], passage, time_s, memory.xyz, ~memory.moving)
    rows = np.flatnonzero(is_known)
    rows = rows[np.lexsort((memory.start_s[passage[rows]], points.mmsi[rows]))]
    stays, first, _ = _find(points, rows)
    return dataclasses.replace(stays, ship_type=memory.ship_type[passage[first]])


def _find(all_points: _Points, rows: Ints) -> tuple[Stays, Ints, Ints]:
    """The stays among these rows, with the first row of each and one from its middle."""
    points = _Points._make(np.take(np.asarray(column), rows, axis=0) for column in all_points)
    step_m = length(np.diff(points.xyz, axis=0, prepend=points.xyz[:1]))
    halted = np.flatnonzero(points.stopped | _is_slow_end(points, step_m))
    bounds = run_bounds(np.cumsum(_starts_a_stay(points, step_m, halted)))
    time_s = points.time_s[halted]
    is_heard = np.diff(points.run[halted], prepend=-1) == 0
    watched_s = np.cumsum(np.diff(time_s, prepend=0) * is_heard)

    is_long = time_s[bounds[1:] - 1] - time_s[bounds[:-1]] >= MIN_STAY_S
    first = bounds[:-1][is_long]
    last = bounds[1:][is_long] - 1
    samples = halted[np.linspace(first, last, _SAMPLES_PER_STAY, axis=1).round().astype(np.intp)]
    # Medians, since a ship still creeps to its berth at the start of a stay.
    sampled_xyz = points.xyz[samples].astype(np.float64)
    xyz = np.median(sampled_xyz, axis=1)
    off_m = length(sampled_xyz - xyz[:, None])
    # The median of a few reports may be one of them, also for a ship that drifts.
    swing_m = np.where(last - first + 1 < _FEW_REPORTS, off_m.max(axis=1), np.median(off_m, axis=1))
    stays = Stays(
        mmsi=points.mmsi[halted[first]],
        ship_type=np.zeros(len(first), np.int8),
        start_s=time_s[first],
        end_s=time_s[last],
        watched_s=watched_s[last] - watched_s[first],
        xyz=xyz,
        swing_m=swing_m,
        unrest_m=np.median(length(np.diff(sampled_xyz, axis=1)), axis=1),
        shifted=last - first < _LEAST_STOPPED_SHARE * (halted[last] - halted[first]),
        status=np.full(len(first), np.nan),
        destination=np.full(len(first), None),
    )
    holds = stays.swing_m < _DRIFT_M
    return stays[holds], rows[samples[holds, 0]], rows[samples[holds, _SAMPLES_PER_STAY // 2]]


def _is_slow_end(points: _Points, step_m: Floats) -> Bools:
    bounds = run_bounds(points.run)
    has_a_step = np.diff(bounds) > 1
    first = bounds[:-1][has_a_step]
    last = bounds[1:][has_a_step] - 1
    is_slow_end = np.zeros(len(step_m), bool)
    for end, step in ((first, first + 1), (last, last)):
        is_slow_end[end] = step_m[step] < _SLOW_END_M_S * (points.time_s[step] - points.time_s[step - 1])
    return is_slow_end


def _starts_a_stay(points: _Points, step_m: Floats, halted: Ints) -> Bools:
    sailed_m = np.diff(np.cumsum(step_m, dtype=np.float64)[halted], prepend=-np.inf)
    starts = sailed_m > _SHIFT_M
    starts[1:] |= (np.diff(points.mmsi[halted]) != 0) | (np.diff(points.time_s[halted]) < 0)
    return starts


def _without_repeats(stays: Stays) -> Stays:
    """Of a ship's stays that overlap in time, the one that was watched longest."""
    stays = stays[np.lexsort((stays.start_s, stays.mmsi))]
    table = pl.DataFrame({name: getattr(stays, name) for name in ("mmsi", "start_s", "end_s", "watched_s")})
    is_new = (pl.col("start_s") > pl.col("end_s").cum_max().shift().over("mmsi")).fill_null(True)
    groups = table.with_row_index().group_by(is_new.cum_sum().alias("stay"), maintain_order=True)
    return stays[groups.agg(pl.col("index").get(pl.col("watched_s").arg_max()))["index"].to_numpy()]
