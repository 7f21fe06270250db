"""HMC-LODH, the cleaning step of DQE-STIEN.

Each attribute is put in buckets, H(x) = floor(10 x) / 10. A speed bucket at or below a threshold marks a
stopped ship's repeats. Within a track, the local outlier factor over an attribute's distinct buckets marks
outliers. Natural cubic splines refill both.

Where the paper is silent or wrong: the thresholds are 0.1 kn and a factor of 10; its ratio of densities is
upside down, so the usual one is used; course is measured round the circle; and the repeats of a stop longer
than five minutes are dropped, since a spline across hours swings miles wide.
"""

from __future__ import annotations

import numpy as np
import polars as pl

from wakecast.core.arrays import Bools, Floats, Ints, run_bounds
from wakecast.core.geodesy import wrap_180, wrap_360
from wakecast.core.interpolation import interpolate
from wakecast.core.schema import numbers, unix_seconds

NEIGHBOURS, OUTLIER_FACTOR = 3, 10.0
STOPPED_BUCKET_KN = 0.1

_MAX_REFILL_S = 300.0
_WRAPS = {"lat": None, "lon": wrap_180, "sog": None, "cog": wrap_360}


def bucket(values: Floats) -> Floats:
    # Rounding first keeps 0.3, which is a hair less in binary, out of the bucket 0.2.
    return np.floor(np.round(10 * values, 6)) / 10


def local_outlier_factor(values: Floats, group: Ints, period: float = np.inf) -> Floats:
    """For distinct values, sorted within each group. A group too small to judge gets 1."""
    bounds = run_bounds(group)
    start, size = (np.repeat(part, np.diff(bounds))[:, None] for part in (bounds[:-1], np.diff(bounds)))
    # On a line or a circle, the k nearest are among the k on either side.
    shifts = np.r_[-NEIGHBOURS:0, 1 : NEIGHBOURS + 1]
    around = start + (np.arange(len(values))[:, None] - start + shifts) % size
    apart = np.abs(values[around] - values[:, None])
    apart = np.where((shifts > 0) & (shifts >= size - NEIGHBOURS), np.inf, np.minimum(apart, period - apart))
    nearest = np.argsort(apart, axis=1, kind="stable")[:, :NEIGHBOURS]
    around, apart = np.take_along_axis(around, nearest, 1), np.take_along_axis(apart, nearest, 1)
    reach = np.where(size[:, 0] > NEIGHBOURS, np.maximum(apart, apart[around, -1]).mean(axis=1), 1)
    return reach * (1 / reach[around]).mean(axis=1)


def enhance(table: pl.DataFrame) -> tuple[pl.DataFrame, int]:
    """The reports of `Tracks.table` after HMC-LODH, and how many repeats were dropped."""
    time_s, track = unix_seconds(table["time"]), table["track"].to_numpy()
    stopped = bucket(numbers(table, "sog")) <= STOPPED_BUCKET_KN
    stays = run_bounds(2 * track + stopped)
    repeat = stopped.copy()
    repeat[stays[:-1]] = repeat[stays[1:] - 1] = False
    kept = ~(repeat & np.repeat(time_s[stays[1:] - 1] - time_s[stays[:-1]] > _MAX_REFILL_S, np.diff(stays)))
    # No spline runs across a dropped stop.
    piece = np.cumsum(np.diff(track, prepend=-1).astype(bool) | ~kept)

    columns = []
    for name, wrap in _WRAPS.items():
        values = numbers(table, name).copy()
        good = np.isfinite(values) & ~repeat
        good[good] = ~_outliers(values[good], track[good], 360 if wrap else np.inf)
        known = np.flatnonzero(good)
        wanted = np.flatnonzero(~good & kept)
        left = np.searchsorted(known, wanted) - 1
        inside = (left >= 0) & (left < len(known) - 1)
        wanted, left = wanted[inside], left[inside]
        between = piece[known[left]] == piece[known[left + 1]]
        wanted, left = wanted[between], left[between]
        series = np.unwrap(values[known], period=360) if wrap else values[known]
        refill = interpolate(
            time_s[known], series[:, None], run_bounds(piece[known]), left, time_s[wanted], "cubic"
        )[:, 0]
        values[wanted] = (
            wrap(refill) if wrap else np.maximum(refill, 0) if name == "sog" else refill.clip(-90, 90)
        )
        columns.append(pl.Series(name, values, nan_to_null=True))
    return table.with_columns(columns).filter(kept).drop("track", "stopped"), int((~kept).sum())


def _outliers(values: Floats, track: Ints, period: float) -> Bools:
    # One whole number for a track and a bucket; no attribute passes 4,000 tenths.
    keys, owner = np.unique(
        track * 8000 + np.round(10 * bucket(values)).astype(np.int64) + 4000, return_inverse=True
    )
    return (local_outlier_factor(keys % 8000 / 10, keys // 8000, period) > OUTLIER_FACTOR)[owner]
