"""From a table of raw reports to tracks."""

import datetime as dt
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from wakecast.core.arrays import Bools, Floats, run_bounds
from wakecast.core.clock import Duration, duration_s
from wakecast.core.errors import SettingError, TooLittleDataError, spell_counts
from wakecast.core.geodesy import KNOT_M_S, to_xyz
from wakecast.core.schema import join_reports, numbers, ship_numbers, unix_seconds
from wakecast.tracks import coarse
from wakecast.tracks.hmc_lodh import enhance
from wakecast.tracks.linking import DUPLICATE, JUMP, LinkingRules, Links, find_strays, link
from wakecast.tracks.motion import find_motion
from wakecast.tracks.tracks import Tracks

STANDARD = "standard"
HMC_LODH = "hmc-lodh"

MAX_GAP_S = 900.0
MAX_SPEED_KN = 60.0

_POSITION_SLACK_M = 100.0
# AIS is younger than this. Earlier dates, such as 1900 and 1970, are what programs write for "no time".
_EARLIEST = dt.datetime(1990, 1, 1, tzinfo=dt.UTC)


@dataclass(frozen=True)
class Cleaning:
    """The rules, which a model keeps so that it predicts from the kind of tracks that it learned from."""

    max_gap_s: float = MAX_GAP_S
    max_speed_kn: float = MAX_SPEED_KN
    fit_gap: bool = True  # allow a longer gap to a ship that reports rarely; off if the user chose the gap

    @classmethod
    def parse(cls, max_gap: Duration | None = None, max_speed_kn: float = MAX_SPEED_KN) -> Cleaning:
        if not max_speed_kn > 0:
            raise SettingError(f"max_speed_kn must be above 0, not {max_speed_kn!r}")
        if max_gap is None:
            return cls(max_speed_kn=float(max_speed_kn))
        return cls(duration_s(max_gap, "max_gap"), float(max_speed_kn), fit_gap=False)

    def or_else(self, earlier: Cleaning) -> Cleaning:
        """With the rules that were used earlier on the same reports, wherever these are only the defaults."""
        gap = earlier if self.fit_gap else self
        speed = earlier if self.max_speed_kn == MAX_SPEED_KN else self
        return Cleaning(gap.max_gap_s, speed.max_speed_kn, gap.fit_gap)


def to_tracks(reports: pl.DataFrame, cleaning: Cleaning, allow_empty: bool = False) -> Tracks:
    """The standard cleaning of a table from `read`."""
    reports, dropped = drop_incomplete(reports)
    if reports.is_empty() and not allow_empty:
        reasons = f" ({spell_counts(dropped)})" if any(dropped.values()) else ""
        raise TooLittleDataError(f"there is no usable report{reasons}")
    reports = _in_order(reports)

    is_coarse = coarse.find_coarse(reports)
    superseded = coarse.find_superseded(reports, is_coarse)
    dropped["coarse position"] = int(superseded.sum())
    if superseded.any():
        reports = reports.filter(~superseded)
        is_coarse = is_coarse[~superseded]

    time_s = unix_seconds(reports["time"])
    xyz = to_xyz(numbers(reports, "lat"), numbers(reports, "lon"))
    links = _link_reports(reports, time_s, xyz, is_coarse, cleaning)

    rows = np.flatnonzero(links.track >= 0)
    rows = rows[np.argsort(links.track[rows], kind="stable")]
    reports = reports[rows]
    track = links.track[rows]
    time_s = time_s[rows]
    xyz = xyz.take(rows, axis=0)
    bounds = run_bounds(track)
    stray = find_strays(np.diff(bounds), links.rival)[track]
    dropped["duplicate"] = int((links.track == DUPLICATE).sum())
    dropped["impossible jump"] = int((links.track == JUMP).sum() + stray.sum())

    motion = find_motion(reports, time_s, xyz, bounds[track])
    reports = reports.with_columns(
        sog=pl.Series(motion.sog, nan_to_null=True),
        cog=pl.Series(motion.cog, nan_to_null=True),
        track=track,
        stopped=motion.stopped,
    )
    return Tracks(
        reports=reports,
        dropped={reason: count for reason, count in dropped.items() if count},
        cleaning=cleaning,
        time_s=time_s,
        xyz=xyz,
        current_until_s=links.current_until_s[rows],
        rival=links.rival,
        derived_sog=motion.derived_sog,
        derived_cog=motion.derived_cog,
    )


def beacon_tracks(beacons: pl.DataFrame) -> Tracks:
    """Distress beacons as if they were ships, only to lay a map around them where no ship is heard."""
    return to_tracks(join_reports([beacons]), Cleaning(), allow_empty=True)


def _link_reports(
    reports: pl.DataFrame, time_s: Floats, xyz: Floats, is_coarse: Bools, cleaning: Cleaning
) -> Links:
    sog = numbers(reports, "sog")
    cog = numbers(reports, "cog")
    # Some encoders send zeros when they have no speed and course.
    speed_m_s = np.where((sog == 0) & (cog == 0), np.nan, sog * KNOT_M_S)
    slack_m = np.where(is_coarse, np.float32(coarse.ERROR_M), np.float32(_POSITION_SLACK_M))
    rules = LinkingRules(
        max_gap_s=float(cleaning.max_gap_s),
        fit_gap=cleaning.fit_gap,
        max_speed_m_s=cleaning.max_speed_kn * KNOT_M_S,
    )
    return link(ship_numbers(reports["mmsi"]), time_s, xyz, speed_m_s, cog, slack_m, rules)


def with_hmc_lodh(tracks: Tracks) -> Tracks:
    """The tracks after HMC-LODH, marked as cleaned with knowledge of later reports."""
    if not len(tracks):
        return tracks.marked_as_looking_ahead()
    reports, repeats = enhance(tracks.table)
    again = to_tracks(reports, tracks.cleaning)
    dropped = Counter(tracks.dropped) + Counter(again.dropped) + Counter({"repeat while stopped": repeats})
    again = replace(again, dropped=dict(dropped), signals=tracks.signals, sources=tracks.sources)
    return again.marked_as_looking_ahead()


# What each method does after the standard cleaning.
METHODS: dict[str, Callable[[Tracks], Tracks]] = {STANDARD: lambda tracks: tracks, HMC_LODH: with_hmc_lodh}


def drop_incomplete(reports: pl.DataFrame, check_future: bool = True) -> tuple[pl.DataFrame, dict[str, int]]:
    """The reports that have a ship, a time and a position, and how many were dropped for each reason."""
    lat = pl.col("lat")
    lon = pl.col("lon")
    faults = {
        "no MMSI": pl.col("mmsi").is_null(),
        "no time": pl.col("time").is_null(),
        "no position": lat.is_null() | lon.is_null() | ((lat == 0) & (lon == 0)),
        "dated before 1990": _unless_most(pl.col("time") < _EARLIEST),
    }
    if check_future:
        tomorrow = dt.datetime.now(dt.UTC) + dt.timedelta(days=1)
        faults["dated in the future"] = _unless_most(pl.col("time") > tomorrow)
    dropped = dict.fromkeys(faults, 0)
    if not reports.select(pl.any_horizontal(faults.values()).any()).item():
        return reports, dropped
    for reason, fault in faults.items():
        faulty = reports.select(fault).to_series()
        dropped[reason] = int(faulty.sum())
        if dropped[reason]:
            reports = reports.filter(~faulty)
    return reports, dropped


def _unless_most(has_odd_date: pl.Expr) -> pl.Expr:
    """If most reports have such a date, they are a simulation."""
    return has_odd_date & (has_odd_date.mean() < 0.5)


def _in_order(reports: pl.DataFrame) -> pl.DataFrame:
    """By ship and time; ties by content, so that the order of the input never decides which is kept."""
    mmsi = ship_numbers(reports["mmsi"])
    time = reports["time"].to_physical().to_numpy()
    if reports["mmsi"].is_sorted() and ((mmsi[1:] != mmsi[:-1]) | (time[1:] > time[:-1])).all():
        return reports
    # Sorting each ship's rows, and then only the ties by content, is several times faster than one big sort.
    by_ship = reports.lazy().with_row_index().group_by("mmsi").agg(pl.col("index").sort_by("time"))
    in_order = by_ship.sort("mmsi").select(pl.col("index").explode().drop_nulls())
    order = in_order.collect().to_series().to_numpy(writable=True)

    is_same_as_next = (np.diff(mmsi[order]) == 0) & (np.diff(time[order]) == 0)
    tied = np.flatnonzero(np.r_[is_same_as_next, False] | np.r_[False, is_same_as_next])
    if len(tied):
        by_content = reports[order[tied]].select(pl.arg_sort_by(reports.columns, nulls_last=True))
        order[tied] = order[tied][by_content.to_series()]
    return reports[order]
