"""From raw reports to tracks."""

from __future__ import annotations

import datetime as dt
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from wakecast.core.arrays import Bools, Ints, run_bounds
from wakecast.core.clock import Duration, duration_s
from wakecast.core.errors import SettingError, TooLittleDataError, require_choice, spell_counts
from wakecast.core.geodesy import KNOT_M_S, to_xyz
from wakecast.core.schema import numbers, ship_numbers, unix_seconds
from wakecast.io.reading import Source, read_for_cleaning
from wakecast.tracks.hmc_lodh import enhance
from wakecast.tracks.linking import CONFIRMING_REPORTS, DUPLICATE, JUMP, link
from wakecast.tracks.motion import find_motion
from wakecast.tracks.tracks import Tracks

METHODS = ("standard", "hmc-lodh")


@dataclass(frozen=True)
class Cleaning:
    """The rules, which a model keeps so that it predicts from the kind of tracks that it learned from."""

    max_gap_s: float = 900.0
    max_speed_kn: float = 60.0

    @classmethod
    def parse(cls, max_gap: Duration = "15m", max_speed_kn: float = 60.0) -> Cleaning:
        if not max_speed_kn > 0:
            raise SettingError(f"max_speed_kn must be above 0, not {max_speed_kn!r}")
        return cls(duration_s(max_gap, "max_gap"), float(max_speed_kn))


def clean(
    source: Source, *, method: str = "standard", max_gap: Duration = "15m", max_speed_kn: float = 60.0
) -> Tracks:
    """Drop bad reports, separate ships that share an MMSI, split at gaps, and derive missing motion.

    A track ends at a silence longer than `max_gap`. A report that its ship could not have reached at
    `max_speed_kn`, or at well over its reported speed, is a jump. The method `hmc-lodh` goes on to drop
    a stopped ship's repeats and to refill outliers; it looks ahead, so do not score forecasts on its tracks.
    """
    require_choice("cleaning", method, METHODS)
    cleaning = Cleaning.parse(max_gap, max_speed_kn)
    tracks = to_tracks(read_for_cleaning(source), cleaning)
    return tracks if method == "standard" else enhanced(tracks, cleaning)


def enhanced(tracks: Tracks, cleaning: Cleaning) -> Tracks:
    """After HMC-LODH."""
    reports, repeats = enhance(tracks.table)
    again = to_tracks(reports, cleaning)
    dropped = Counter(tracks.dropped) + Counter(again.dropped) + Counter({"repeat while stopped": repeats})
    return replace(again, dropped=dict(dropped))


def to_tracks(reports: pl.DataFrame, cleaning: Cleaning, allow_empty: bool = False) -> Tracks:
    """`clean`, for a table from `read`."""
    reports, dropped = drop_incomplete(reports)
    if reports.is_empty() and not allow_empty:
        reasons = f" ({spell_counts(dropped)})" if any(dropped.values()) else ""
        raise TooLittleDataError(f"there is no usable report{reasons}")
    reports = _in_order(reports)

    time_s, xyz = unix_seconds(reports["time"]), to_xyz(numbers(reports, "lat"), numbers(reports, "lon"))
    sog = numbers(reports, "sog")
    # Some encoders send zeros when they have no speed and course.
    speed_m_s = np.where((sog == 0) & (numbers(reports, "cog") == 0), np.nan, sog * KNOT_M_S)
    mmsi = ship_numbers(reports["mmsi"])
    links = link(mmsi, time_s, xyz, speed_m_s, cleaning.max_gap_s, cleaning.max_speed_kn * KNOT_M_S)

    rows = np.flatnonzero(links.track >= 0)
    rows = rows[np.argsort(links.track[rows], kind="stable")]
    reports = reports[rows]
    track = links.track[rows]
    time_s = time_s[rows]
    xyz = xyz.take(rows, axis=0)
    bounds = run_bounds(track)
    stray = _stray_tracks(np.diff(bounds), links.rival)[track]
    dropped["duplicate"] = int((links.track == DUPLICATE).sum())
    dropped["impossible jump"] = int((links.track == JUMP).sum() + stray.sum())

    motion = find_motion(reports, time_s, xyz, bounds[track])
    reports = reports.with_columns(
        sog=pl.Series(motion.sog, nan_to_null=True),
        cog=pl.Series(motion.cog, nan_to_null=True),
        track=track,
        stopped=motion.stopped,
    )
    dropped = {reason: count for reason, count in dropped.items() if count}
    return Tracks(reports, dropped, time_s, xyz, links.current_until_s[rows], stray)


def drop_incomplete(reports: pl.DataFrame, check_future: bool = True) -> tuple[pl.DataFrame, dict[str, int]]:
    lat, lon = pl.col("lat"), pl.col("lon")
    in_future = pl.col("time") > dt.datetime.now(dt.UTC) + dt.timedelta(days=1)
    faults = {
        "no MMSI": pl.col("mmsi").is_null(),
        "no time": pl.col("time").is_null(),
        "no position": lat.is_null() | lon.is_null() | (lat == 0) & (lon == 0),
        # One wrong clock would move the cut-off. If most reports lie ahead, they are a simulation.
        "dated in the future": in_future & (in_future.mean() < 0.5) & check_future,
    }
    dropped = {}
    for reason, fault in faults.items():
        faulty = reports.select(fault).to_series()
        dropped[reason] = int(faulty.sum())
        if dropped[reason]:
            reports = reports.filter(~faulty)
    return reports, dropped


def _in_order(reports: pl.DataFrame) -> pl.DataFrame:
    """By ship and time; ties by content, so that the order of the input never decides which is kept."""
    mmsi, time = ship_numbers(reports["mmsi"]), reports["time"].to_physical().to_numpy()
    if reports["mmsi"].is_sorted() and ((mmsi[1:] != mmsi[:-1]) | (time[1:] > time[:-1])).all():
        return reports
    # Sorting each ship's rows, and then only the ties by content, is several times faster than one big sort.
    by_ship = reports.lazy().with_row_index().group_by("mmsi").agg(pl.col("index").sort_by("time"))
    order = (
        by_ship.sort("mmsi")
        .select(pl.col("index").explode().drop_nulls())
        .collect()
        .to_series()
        .to_numpy(writable=True)
    )
    mmsi, time = mmsi[order], time[order]
    same = (mmsi[1:] == mmsi[:-1]) & (time[1:] == time[:-1])
    if (tied := np.flatnonzero(np.r_[same, False] | np.r_[False, same])).size:
        order[tied] = order[tied][
            reports[order[tied]].select(pl.arg_sort_by(reports.columns, nulls_last=True)).to_series()
        ]
    return reports[order]


def _stray_tracks(size: Ints, rival: Ints) -> Bools:
    """Tracks of a report or two that contradict a longer one."""
    outlasted: Bools = size < size[rival]
    outlasted[rival[size > size[rival]]] = True
    return outlasted & (size < CONFIRMING_REPORTS)
