"""HMC-LODH, the cleaning step of DQE-STIEN.

Each attribute is put in buckets, H(x) = floor(10 x) / 10. A speed bucket at or below a threshold marks a
stopped ship's repeats. Within a track, the local outlier factor over an attribute's distinct buckets marks
outliers. Natural cubic splines refill both.

Where the paper is silent or wrong: the thresholds are 0.1 kn and a factor of 10; its ratio of densities is
upside down, so the usual one is used; course is measured round the circle; and the repeats of a stop longer
than five minutes are dropped, since a spline across hours swings miles wide.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from wakecast.core.arrays import Bools, Floats, Ints, run_bounds
from wakecast.core.geodesy import wrap_180, wrap_360
from wakecast.core.interpolation import interpolate
from wakecast.core.schema import numbers, unix_seconds

NEIGHBOURS = 3
OUTLIER_FACTOR = 10.0
STOPPED_BUCKET_KN = 0.1

_BUCKETS_PER_UNIT = 10
# No attribute is further from zero than this many buckets.
_MAX_BUCKET = 4000
_MAX_REFILL_S = 300.0
_FULL_CIRCLE_DEG = 360


class _Attribute(NamedTuple):
    is_angle: bool
    into_range: Callable[[Floats], Floats]  # a spline may leave the range of valid values


_ATTRIBUTES = {
    "lat": _Attribute(is_angle=False, into_range=lambda lat: lat.clip(-90, 90)),
    "lon": _Attribute(is_angle=True, into_range=wrap_180),
    "sog": _Attribute(is_angle=False, into_range=lambda sog: np.maximum(sog, 0)),
    "cog": _Attribute(is_angle=True, into_range=wrap_360),
}


def bucket(values: Floats) -> Floats:
    # Rounding first keeps 0.3, which is a hair less in binary, out of the bucket 0.2.
    return np.floor(np.round(_BUCKETS_PER_UNIT * values, 6)) / _BUCKETS_PER_UNIT


def local_outlier_factor(values: Floats, group: Ints, period: float = np.inf) -> Floats:
    """For distinct values, sorted within each group. A group too small to judge gets 1."""
    bounds = run_bounds(group)
    sizes = np.diff(bounds)
    group_start = np.repeat(bounds[:-1], sizes)[:, None]
    group_size = np.repeat(sizes, sizes)[:, None]

    # On a line or a circle, the k nearest are among the k on either side.
    shifts = np.r_[-NEIGHBOURS:0, 1 : NEIGHBOURS + 1]
    place_in_group = np.arange(len(values))[:, None] - group_start
    candidates = group_start + (place_in_group + shifts) % group_size
    distances = np.abs(values[candidates] - values[:, None])
    distances = np.minimum(distances, period - distances)
    # In a small group, the two sides overlap.
    is_counted_twice = (shifts > 0) & (shifts >= group_size - NEIGHBOURS)
    distances = np.where(is_counted_twice, np.inf, distances)

    nearest = np.argsort(distances, axis=1, kind="stable")[:, :NEIGHBOURS]
    neighbours = np.take_along_axis(candidates, nearest, axis=1)
    distances = np.take_along_axis(distances, nearest, axis=1)
    k_distance = distances[:, -1]
    reachability = np.maximum(distances, k_distance[neighbours]).mean(axis=1)
    reachability = np.where(group_size[:, 0] > NEIGHBOURS, reachability, 1)
    density = 1 / reachability
    return reachability * density[neighbours].mean(axis=1)


def enhance(table: pl.DataFrame) -> tuple[pl.DataFrame, int]:
    """The reports of `Tracks.table` after HMC-LODH, and how many repeats were dropped."""
    time_s = unix_seconds(table["time"])
    track = table["track"].to_numpy()
    is_repeat, is_dropped = _find_repeats(time_s, track, numbers(table, "sog"))
    # No spline runs from one track to the next, or across a dropped stop.
    starts_track = np.diff(track, prepend=-1) != 0
    piece = np.cumsum(starts_track | is_dropped)

    columns = []
    for name, attribute in _ATTRIBUTES.items():
        values = numbers(table, name).copy()
        is_good = np.isfinite(values) & ~is_repeat
        is_good[is_good] = ~_find_outliers(values[is_good], track[is_good], attribute)
        good_rows = np.flatnonzero(is_good)
        bad_rows, left = _between_good_rows(np.flatnonzero(~is_good & ~is_dropped), good_rows, piece)

        series = values[good_rows]
        if attribute.is_angle:
            series = np.unwrap(series, period=_FULL_CIRCLE_DEG)
        bounds = run_bounds(piece[good_rows])
        refill = interpolate(time_s[good_rows], series[:, None], bounds, left, time_s[bad_rows], "cubic")
        values[bad_rows] = attribute.into_range(refill[:, 0])
        columns.append(pl.Series(name, values, nan_to_null=True))
    reports = table.with_columns(columns).filter(~is_dropped).drop("track", "stopped")
    return reports, int(is_dropped.sum())


def _find_repeats(time_s: Floats, track: Ints, sog: Floats) -> tuple[Bools, Bools]:
    """The reports between the first and last of a stop; and of those, the ones in a long stop."""
    is_stopped = bucket(sog) <= STOPPED_BUCKET_KN
    bounds = run_bounds(track, is_stopped)
    first = bounds[:-1]
    last = bounds[1:] - 1
    is_repeat = is_stopped.copy()
    is_repeat[first] = False
    is_repeat[last] = False
    is_in_long_run = np.repeat(time_s[last] - time_s[first] > _MAX_REFILL_S, np.diff(bounds))
    return is_repeat, is_repeat & is_in_long_run


def _between_good_rows(rows: Ints, good_rows: Ints, piece: Ints) -> tuple[Ints, Ints]:
    """The rows that lie between two good rows of one piece, and the index in `good_rows` of the left one."""
    left = np.searchsorted(good_rows, rows) - 1
    has_both_sides = (left >= 0) & (left < len(good_rows) - 1)
    rows = rows[has_both_sides]
    left = left[has_both_sides]
    is_one_piece = piece[good_rows[left]] == piece[good_rows[left + 1]]
    return rows[is_one_piece], left[is_one_piece]


def _find_outliers(values: Floats, track: Ints, attribute: _Attribute) -> Bools:
    # One whole number stands for a track and a bucket, which makes distinct pairs quick to find.
    keys_per_track = 2 * _MAX_BUCKET
    bucket_number = np.round(_BUCKETS_PER_UNIT * bucket(values)).astype(np.int64) + _MAX_BUCKET
    keys, key_of_row = np.unique(track * keys_per_track + bucket_number, return_inverse=True)
    key_track, key_bucket = np.divmod(keys, keys_per_track)
    period = _FULL_CIRCLE_DEG if attribute.is_angle else np.inf
    factor = local_outlier_factor(key_bucket / _BUCKETS_PER_UNIT, key_track, period)
    return factor[key_of_row] > OUTLIER_FACTOR
