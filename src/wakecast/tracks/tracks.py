"""Cleaned reports, grouped into tracks."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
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
from wakecast.io.signals import Signals
from wakecast.tracks.linking import find_strays
from wakecast.tracks.motion import UNDER_WAY_KN
from wakecast.tracks.period import Period, find_period

if TYPE_CHECKING:
    from wakecast.tracks.cleaning import Cleaning


@dataclass(frozen=True, repr=False)
class Tracks(Placed):
    """Cleaned reports, as unbroken runs from one ship each, sorted by track and time. `clean` makes them.

    Every function that takes reports also takes tracks, and does not clean them again.

    Use `table` for the cleaned reports. `reports` and the arrays beside it also hold strays: reports that
    looked right when they came, and that only later ones showed to be wrong.

    Attributes:
        reports: The rows of `table`, and the strays.
        dropped: How many reports were left out of `table`, by reason.
        cleaning: The rules that were used.
        time_s: The time of each report, in Unix seconds.
        xyz: The position of each report, as an Earth-centred vector in metres.
        current_until_s: Until when forecasts start from each report; its own time if they never do.
        rival: For each track, the longest track of its ship that was open when it began, or else itself.
        derived_sog: Whether each report's speed was derived from positions.
        derived_cog: Whether each report's course was derived from positions or the heading.
        signals: For alerts: the reports of distress `beacons`, and the `own_ships` that sent `!AIVDO`.
        sources: The names of the files that the reports were read from, without their folders.

    Example:
        >>> tracks = wakecast.clean(wakecast.sample_reports())
        >>> tracks.table.filter(stopped=False).head()
        >>> tracks.dropped
    """

    reports: pl.DataFrame
    dropped: dict[str, int]
    cleaning: Cleaning
    time_s: Floats
    xyz: Floats
    current_until_s: Floats
    rival: Ints
    derived_sog: Bools
    derived_cog: Bools
    signals: Signals = field(default_factory=Signals)
    sources: tuple[str, ...] = ()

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
        """A copy for which `looked_ahead` is true."""
        return replace(self, reports=self.reports.with_columns(pl.lit(True).alias(LOOKED_AHEAD)))

    @cached_property
    def period(self) -> Period:
        """From the first report to the last, leaving out time stamps that lie far from all others."""
        return find_period(self.time_s, self.mmsi, self.xyz)

    def of_ships(self, mmsi: Ships | None) -> Bools:
        """Find the reports of some ships.

        Args:
            mmsi: One ship or several. None stands for all ships.

        Returns:
            For each row of `reports`, whether it is from one of them.

        Raises:
            TooLittleDataError: No report is.
        """
        if mmsi is None:
            return np.ones(len(self), bool)
        chosen = self.reports.select(conditions(None, None, None, mmsi)).to_series().to_numpy()
        if not chosen.any():
            raise TooLittleDataError("no report passes the filters: none is from the ships in mmsi")
        return chosen

    def select(self, kept: Bools) -> Tracks:
        """Keep some of the reports, such as those before a moment or those of some ships.

        Args:
            kept: For each row of `reports`, whether to keep it.

        Returns:
            Those reports, with their tracks numbered from 0 again.
        """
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
        """List the times when a ship was stopped.

        Args:
            min_duration: Shorter stops are left out.

        Returns:
            One row per stop, with the columns `mmsi, track, start, end, lat, lon`.

        Raises:
            SettingError: `min_duration` is not a duration.

        Example:
            >>> wakecast.clean(wakecast.sample_reports()).stops("1h")
        """
        min_duration_s = duration_s(min_duration, "min_duration")
        middle_row = pl.len() // 2
        return (
            self.table.with_columns(stay=pl.struct("track", "stopped").rle_id())
            .filter("stopped")
            .group_by("mmsi", "track", "stay", maintain_order=True)
            .agg(
                start=pl.col("time").first(),
                end=pl.col("time").last(),
                lat=pl.col("lat").get(middle_row),
                lon=pl.col("lon").get(middle_row),
            )
            .filter((pl.col("end") - pl.col("start")).dt.total_seconds() >= min_duration_s)
            .drop("stay")
        )

    @cached_property
    def mmsi(self) -> Ints:
        """Each report's ship as a number, also where ids are text."""
        return ship_numbers(self.reports["mmsi"])

    @cached_property
    def track(self) -> Ints:
        """The number of each report's track."""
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
        sog = numbers(self.reports, "sog")
        is_unknown = np.isnan(sog) | np.isnan(numbers(self.reports, "cog"))
        # Each line overrules those above it.
        state = np.full(len(self), UNDER_WAY, np.int8)
        state[sog < UNDER_WAY_KN] = SLOW
        state[is_unknown] = SPEED_UNKNOWN
        state[self.reports["stopped"].to_numpy()] = STOPPED
        return state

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
        """Whether the ship is under way or slow at each report."""
        return self.state <= SLOW

    def digest(self, text: str) -> str:
        """Tells these tracks, with the settings in `text`, from any others."""
        numeric = [name for name in self.reports.columns if self.reports[name].dtype.is_numeric()]
        columns = {name: np.nan_to_num(numbers(self.reports, name), nan=-1) for name in numeric}
        return digest(text, columns, {"time": self.time_s})

    def remaining_s(self, rows: Ints) -> Floats:
        """How long each report's track goes on after it."""
        return self.time_s[self.last_row(rows)] - self.time_s[rows]

    def first_row(self, rows: Ints) -> Ints:
        """The row where each report's track starts."""
        return self.bounds[self.track[rows]]

    def last_row(self, rows: Ints) -> Ints:
        """The row where each report's track ends."""
        return self.bounds[self.track[rows] + 1] - 1
