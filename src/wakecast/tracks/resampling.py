"""Tracks on a regular clock."""

from typing import NamedTuple

import numpy as np
import polars as pl

from wakecast.core.arrays import Floats, Ints, expand_ranges
from wakecast.core.clock import Duration, duration_s
from wakecast.core.errors import SettingError
from wakecast.core.geodesy import to_lat_lon, wrap_180, wrap_360
from wakecast.core.interpolation import interpolate
from wakecast.core.schema import numbers, time_column
from wakecast.io.formats.prepared import INTERPOLATED, REAL
from wakecast.tracks.tracks import Tracks

MAX_ROWS = 200_000_000


class Grid(NamedTuple):
    """Every multiple of a step that lies within a track."""

    left: Ints  # the last report at or before it
    time_s: Floats


def lay_grid(tracks: Tracks, step_s: float, rows: Ints) -> Grid:
    """The ticks from each of these reports up to the next in its track."""
    last = tracks.last_row(rows)
    start = np.ceil(tracks.time_s[rows] / step_s)
    stop = np.ceil(tracks.time_s[np.minimum(rows + 1, last)] / step_s)
    stop[rows == last] = np.floor(tracks.time_s[rows[rows == last]] / step_s) + 1
    if (stop - start).sum() > MAX_ROWS:
        raise SettingError(f"that step makes more than {MAX_ROWS:,} rows: use a longer one, or fewer reports")
    owner, tick = expand_ranges(start.astype(np.int64), (stop - start).astype(np.int64))
    return Grid(rows[owner], tick * step_s)


def resample(tracks: Tracks, step: Duration = "1m", method: str = "linear") -> pl.DataFrame:
    """Each track at every whole `step`, by `linear`, `quadratic` or `cubic` interpolation of its positions.

    Speed, course and heading are always interpolated linearly, angles the short way round: a curve would
    overshoot into negative speeds. Other columns keep their last value.

    Each row already knows the report after it. So it also carries the last real report at or before it, as
    `report_time`, `report_lat` and so on, and a model that is given this table uses those.
    """
    left, time_s = lay_grid(tracks, duration_s(step, "step"), np.flatnonzero(~tracks.stray))
    lat, lon = to_lat_lon(interpolate(tracks.time_s, tracks.xyz, tracks.bounds, left, time_s, method))
    right = np.minimum(left + 1, tracks.last_row(left))
    span_s = tracks.time_s[right] - tracks.time_s[left]
    share = np.divide(time_s - tracks.time_s[left], span_s, out=np.zeros_like(span_s), where=span_s > 0)

    def between(name: str) -> pl.Series:
        values = numbers(tracks.reports, name)
        start, change = values[left], np.nan_to_num(values[right] - values[left])
        result = start + share * change if name == "sog" else wrap_360(start + share * wrap_180(change))
        return pl.Series(name, result, nan_to_null=True)

    motion = [between(name) for name in ("sog", "cog", "heading") if name in tracks.reports.columns]
    real = (pl.col(name).alias(REAL + name) for name in INTERPOLATED if name in tracks.reports.columns)
    return tracks.reports[left].with_columns(time_column(time_s), *motion, *real, lat=lat, lon=lon)
