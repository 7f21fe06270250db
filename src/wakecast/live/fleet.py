"""The last hour or so of every ship's reports, in bounded memory."""

from __future__ import annotations

from collections import Counter

import polars as pl

from wakecast.core.clock import to_datetime
from wakecast.core.schema import join_reports

MAX_REPORTS = 4_000_000

# Keeps apart two ships with one MMSI, and a jump from the reports around it.
_CELL_DEG = 0.02


class Fleet:
    def __init__(self, keep_s: float, every_s: float) -> None:
        """Of each ship it keeps the last report in each span of `every_s`: a receiver hears one every 2 s."""
        self.keep_s, self.every_s = keep_s, every_s
        self.reports: pl.DataFrame | None = None
        self.dropped = Counter[str]()

    def add(self, reports: pl.DataFrame, now_s: float) -> None:
        slot = pl.col("time").dt.epoch("us") // round(self.every_s * 1e6)
        oldest = to_datetime(now_s - self.keep_s)
        fresh = reports.filter(pl.col("time") >= oldest)
        self.dropped["too old"] += len(reports) - len(fresh)
        known = fresh.clear() if self.reports is None else self.reports.filter(pl.col("time") >= oldest)
        touched = slot.is_in(fresh.select(slot).to_series().unique().implode())
        key = pl.struct("mmsi", slot, pl.col("lat", "lon") // _CELL_DEG)
        thinned = (
            join_reports([known.filter(touched), fresh])
            .sort("time", maintain_order=True)
            .filter(key.is_last_distinct())
        )
        joined = join_reports([known.filter(~touched), thinned])
        self.dropped["fleet is full"] += max(len(joined) - MAX_REPORTS, 0)
        self.reports = joined.tail(MAX_REPORTS).rechunk()

    def between(self, start_s: float, end_s: float) -> pl.DataFrame | None:
        if (reports := self.reports) is None:
            return None
        reports = reports.filter(pl.col("time").is_between(to_datetime(start_s), to_datetime(end_s)))
        return reports if len(reports) else None
