"""Cleaned reports, grouped into tracks."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from wakecast.core.arrays import Bools, Floats, Ints, run_bounds
from wakecast.core.clock import Duration, duration_s
from wakecast.core.geodesy import KNOT_M_S, unit_vector
from wakecast.core.history import SLOW, SPEED_UNKNOWN, STOPPED, UNDER_WAY
from wakecast.core.schema import numbers, ship_numbers
from wakecast.io.exports import Placed
from wakecast.io.tensor_file import digest
from wakecast.tracks.motion import UNDER_WAY_KN


@dataclass(frozen=True, repr=False)
class Tracks(Placed):
    """Unbroken runs of reports from one ship each, sorted by track and time.

    `table` is the result for users. `reports` and the arrays beside it also hold strays: reports that
    looked right when they came, and that only later ones showed to be wrong.
    """

    reports: pl.DataFrame
    dropped: dict[str, int]  # reports left out of `table`, by reason
    time_s: Floats
    xyz: Floats
    current_until_s: Floats  # until when a forecast starts from this report; its own time if never
    stray: Bools

    def __len__(self) -> int:
        return len(self.reports)

    def __repr__(self) -> str:
        table = self.table
        return f"Tracks({table['track'].n_unique()} tracks, {len(table)} reports, dropped={self.dropped})"

    @property
    def table(self) -> pl.DataFrame:
        """The reports' own columns, with `track`, `stopped`, and `sog` and `cog` filled in."""
        return self.reports.filter(~self.stray)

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
