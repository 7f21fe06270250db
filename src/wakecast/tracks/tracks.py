"""Cleaned reports, grouped into tracks."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from wakecast.core.arrays import Bools, Floats, Ints, run_bounds
from wakecast.core.clock import Duration, duration_s
from wakecast.core.errors import TooLittleDataError
from wakecast.core.geodesy import KNOT_M_S, unit_vector
from wakecast.core.history import SLOW, SPEED_UNKNOWN, STOPPED, UNDER_WAY
from wakecast.core.schema import numbers, ship_numbers
from wakecast.io.exports import Placed
from wakecast.io.files.tensor_file import digest
from wakecast.io.formats.prepared import DERIVED, LOOKED_AHEAD, STRAY
from wakecast.io.selection import Ships, conditions
from wakecast.tracks.linking import find_strays
from wakecast.tracks.motion import UNDER_WAY_KN
from wakecast.tracks.period import Period, find_period

if TYPE_CHECKING:
    from wakecast.tracks.cleaning import Cleaning


@dataclass(frozen=True, repr=False)
class Tracks(Placed):
    """Unbroken runs of reports from one ship each, sorted by track and time.

    `table` is the result for users. `reports` and the arrays beside it also hold strays: reports that
    looked right when they came, and that only later ones showed to be wrong.
    """

    reports: pl.DataFrame
    dropped: dict[str, int]  # reports left out of `table`, by reason
    cleaning: Cleaning
    time_s: Floats
    xyz: Floats
    current_until_s: Floats  # until when a forecast starts from this report; its own time if never
    rival: Ints  # per track: the longest track of its ship that was open when it began, or itself
    derived_sog: Bools
    derived_cog: Bools

    def __len__(self) -> int:
        return len(self.reports)

    def __repr__(self) -> str:
        table = self.table
        return f"Tracks({table['track'].n_unique()} tracks, {len(table)} reports, dropped={self.dropped})"

    @property
    def table(self) -> pl.DataFrame:
        """The reports' own columns, with `track`, `stopped`, and `sog` and `cog` filled in."""
        return self.reports.filter(~self.stray)

    @property
    def marked_table(self) -> pl.DataFrame:
        """`table` with the strays too, and with marks from which the reports as heard can be had again."""
        marks = {STRAY: self.stray, DERIVED["sog"]: self.derived_sog, DERIVED["cog"]: self.derived_cog}
        return self.reports.with_columns(**marks)

    @property
    def looked_ahead(self) -> bool:
        """Whether cleaning used later reports. Forecasts must not be scored on such tracks."""
        return LOOKED_AHEAD in self.reports.columns

    def marked_as_looking_ahead(self) -> Tracks:
        return replace(self, reports=self.reports.with_columns(pl.lit(True).alias(LOOKED_AHEAD)))

    @cached_property
    def period(self) -> Period:
        """From the first report to the last, leaving out time stamps that lie far from all others."""
        return find_period(self.time_s, self.mmsi, self.xyz)

    def of_ships(self, mmsi: Ships | None) -> Bools:
        """Which reports are from these ships; with None, all are."""
        if mmsi is None:
            return np.ones(len(self), bool)
        chosen = self.reports.select(conditions(None, None, None, mmsi)).to_series().to_numpy()
        if not chosen.any():
            raise TooLittleDataError("no report passes the filters: none is from the ships in mmsi")
        return chosen

    def select(self, kept: Bools) -> Tracks:
        """Some of the reports, such as those before a moment or those of some ships."""
        if kept.all():
            return self
        has_reports = np.bincount(self.track[kept], minlength=len(self.rival)) > 0
        new_number = np.cumsum(has_reports) - 1
        rival = np.where(has_reports[self.rival], new_number[self.rival], new_number)
        return replace(
            self,
            reports=self.reports.filter(kept).with_columns(track=new_number[self.track[kept]]),
            time_s=self.time_s[kept],
            xyz=self.xyz[kept],
            current_until_s=self.current_until_s[kept],
            rival=rival[has_reports],
            derived_sog=self.derived_sog[kept],
            derived_cog=self.derived_cog[kept],
        )

    def stops(self, min_duration: Duration = "5m") -> pl.DataFrame:
        """One row per stay: `mmsi, track, start, end, lat, lon`."""
        time, middle = pl.col("time"), pl.len() // 2
        return (
            self.table.with_columns(stay=pl.struct("track", "stopped").rle_id())
            .filter("stopped")
            .group_by("mmsi", "track", "stay", maintain_order=True)
            .agg(time.first().alias("start"), time.last().alias("end"), pl.col("lat", "lon").get(middle))
            .filter(
                (pl.col("end") - pl.col("start")).dt.total_seconds()
                >= duration_s(min_duration, "min_duration")
            )
            .drop("stay")
        )

    @cached_property
    def mmsi(self) -> Ints:
        """As numbers, also where ids are text."""
        return ship_numbers(self.reports["mmsi"])

    @cached_property
    def track(self) -> Ints:
        return self.reports["track"].to_numpy()

    @cached_property
    def bounds(self) -> Ints:
        """The first row of each track, and then the number of rows."""
        return run_bounds(self.track)

    @cached_property
    def stray(self) -> Bools:
        """Whether later reports showed each report to be wrong."""
        return find_strays(np.diff(self.bounds), self.rival)[self.track]

    @cached_property
    def state(self) -> Ints:
        """Each report's index into `STATES`."""
        sog, stopped = numbers(self.reports, "sog"), self.reports["stopped"].to_numpy()
        unknown = np.isnan(sog + numbers(self.reports, "cog"))
        return np.select(
            [stopped, unknown, sog < UNDER_WAY_KN], [STOPPED, SPEED_UNKNOWN, SLOW], UNDER_WAY
        ).astype(np.int8)

    @cached_property
    def usable(self) -> Bools:
        """Whether each report could be trusted when it came."""
        return self.current_until_s > self.time_s

    @cached_property
    def velocity_m_s(self) -> Floats:
        """North and east; zero where it is not known."""
        speed_m_s = numbers(self.reports, "sog") * KNOT_M_S
        return np.nan_to_num(unit_vector(numbers(self.reports, "cog")) * speed_m_s[:, None], copy=False)

    @cached_property
    def heading_vector(self) -> Floats:
        """North and east; NaN where it is not known."""
        return unit_vector(numbers(self.reports, "heading"))

    @cached_property
    def moving(self) -> Bools:
        return self.state <= SLOW

    def digest(self, text: str) -> str:
        """Tells these tracks, with the settings in `text`, from any others."""
        numeric = [name for name in self.reports.columns if self.reports[name].dtype.is_numeric()]
        return digest(
            text,
            {name: np.nan_to_num(numbers(self.reports, name), nan=-1) for name in numeric},
            {"time": self.time_s},
        )

    def remaining_s(self, rows: Ints) -> Floats:
        """How long each report's track goes on after it."""
        return self.time_s[self.last_row(rows)] - self.time_s[rows]

    def first_row(self, rows: Ints) -> Ints:
        return self.bounds[self.track[rows]]

    def last_row(self, rows: Ints) -> Ints:
        return self.bounds[self.track[rows] + 1] - 1
