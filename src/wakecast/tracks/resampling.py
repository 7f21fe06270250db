"""Tracks on a regular clock."""

from typing import NamedTuple

import numpy as np
import polars as pl

from wakecast.core.arrays import Floats, Ints, batches, expand_ranges
from wakecast.core.clock import Duration, duration_s
from wakecast.core.errors import SettingError
from wakecast.core.geodesy import to_lat_lon, wrap_180, wrap_360
from wakecast.core.interpolation import interpolate
from wakecast.core.schema import MAX_ROWS_IN_MEMORY, numbers, time_column
from wakecast.io.formats.prepared import INTERPOLATED, REAL
from wakecast.tracks.cleaning import Cleaning
from wakecast.tracks.loading import Reports, load_tracks
from wakecast.tracks.tracks import Tracks

_MOST_TICKS = 200_000_000
_ROWS_AT_ONCE = 2_000_000


class Grid(NamedTuple):
    """Every multiple of a step that lies within a track."""

    left: Ints  # the last report at or before it
    time_s: Floats


def make_grid(tracks: Tracks, step_s: float, rows: Ints, most_ticks: int = _MOST_TICKS) -> Grid:
    """The ticks from each of these reports up to the next in its track."""
    last = tracks.last_row(rows)
    is_last = rows == last
    start = np.ceil(tracks.time_s[rows] / step_s)
    stop = np.ceil(tracks.time_s[np.minimum(rows + 1, last)] / step_s)
    # A track's last report gets a tick only if it falls exactly on one.
    stop[is_last] = np.floor(tracks.time_s[rows[is_last]] / step_s) + 1
    counts = stop - start
    if counts.sum() > most_ticks:
        raise SettingError(
            f"that step makes more than {most_ticks:,} rows: use a longer one, or fewer reports"
        )
    owner, tick = expand_ranges(start.astype(np.int64), counts.astype(np.int64))
    return Grid(rows[owner], tick * step_s)


def resample(tracks: Reports, step: Duration = "1m", method: str = "linear") -> pl.DataFrame:
    """Interpolate each track at every whole multiple of a step.

    Speed, course and heading are always interpolated linearly, angles the short way round: a curve would
    overshoot into negative speeds. Other columns keep their last value.

    Args:
        tracks: `Tracks`, a prepared file, or raw reports, which are cleaned first.
        step: The time between rows, such as `"30s"`.
        method: How positions are interpolated: `"linear"`, `"quadratic"` or `"cubic"`.

    Returns:
        The columns of `Tracks.table`. Each row already depends on the report after it, so it also has the
            last real report at or before it, as `report_time`, `report_lat` and so on. A model that is
            given this table uses those.

    Raises:
        SettingError: The step or the method is wrong, or the step makes more than 15 million rows. For more,
            use `prepare`.

    Example:
        >>> table = wakecast.resample(wakecast.sample_reports(), "5m", "cubic")
    """
    step_s = duration_s(step, "step")
    return resampled(load_tracks(tracks, Cleaning()), step_s, method, MAX_ROWS_IN_MEMORY)


def resampled(tracks: Tracks, step_s: float, method: str, most_rows: int = _MOST_TICKS) -> pl.DataFrame:
    left, time_s = make_grid(tracks, step_s, np.flatnonzero(~tracks.stray), most_rows)
    grids = (Grid(left[rows], time_s[rows]) for rows in batches(len(left), _ROWS_AT_ONCE))
    return pl.concat(_table_at(tracks, grid, method) for grid in grids)


def _table_at(cleaned: Tracks, grid: Grid, method: str) -> pl.DataFrame:
    xyz = interpolate(cleaned.time_s, cleaned.xyz, cleaned.bounds, grid.left, grid.time_s, method)
    lat, lon = to_lat_lon(xyz)
    reports = cleaned.reports
    real = [pl.col(name).alias(REAL + name) for name in INTERPOLATED if name in reports.columns]
    motion = _interpolate_motion(cleaned, grid)
    return reports[grid.left].with_columns(time_column(grid.time_s), *motion, *real, lat=lat, lon=lon)


def _interpolate_motion(tracks: Tracks, grid: Grid) -> list[pl.Series]:
    left = grid.left
    right = np.minimum(left + 1, tracks.last_row(left))
    span_s = tracks.time_s[right] - tracks.time_s[left]
    share = np.divide(grid.time_s - tracks.time_s[left], span_s, out=np.zeros_like(span_s), where=span_s > 0)

    columns = []
    for name in ("sog", "cog", "heading"):
        if name not in tracks.reports.columns:
            continue
        values = numbers(tracks.reports, name)
        start = values[left]
        change = np.nan_to_num(values[right] - start)
        between = start + share * change if name == "sog" else wrap_360(start + share * wrap_180(change))
        columns.append(pl.Series(name, between, nan_to_null=True))
    return columns
