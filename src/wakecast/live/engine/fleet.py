"""The last hour or so of every ship's reports, in bounded memory."""

from collections import Counter, deque
from collections.abc import Mapping

import numpy as np
import polars as pl

from wakecast.core.arrays import Bools, Ints
from wakecast.core.schema import join_reports, ship_numbers, time_column, unix_seconds
from wakecast.live.engine.ship_times import ShipTimes

MAX_REPORTS = 4_000_000

# Keeps apart two ships with one MMSI, and a jump from the reports around it.
_CELL_DEG = 0.02
_MAX_EXPIRED_PARTS = 600


class Fleet:
    def __init__(self, keep_s: float, every_s: float) -> None:
        """Of each ship it keeps the last report in each span of `every_s`: a receiver hears one every 2 s."""
        self.keep_s = keep_s
        self.every_s = every_s
        self.reports: pl.DataFrame | None = None
        self.dropped = Counter[str]()
        # What it has let go of, until the search for lost ships takes it.
        self.expired = deque[pl.DataFrame](maxlen=_MAX_EXPIRED_PARTS)

    def add(self, reports: pl.DataFrame | None, times: ShipTimes) -> None:
        """Take reports, and let go of those that are old by their own ship's time."""
        known = self.reports
        if known is not None:
            is_kept = _is_within(known, self.keep_s, times)
            if not is_kept.all():
                self.expired.append(known.filter(~is_kept))
                known = known.filter(is_kept)
        if reports is None:
            self.reports = known
            return
        fresh = _within(join_reports([reports]), self.keep_s, times)
        self.dropped["too old"] += len(reports) - len(fresh)
        if known is None:
            known = fresh.clear()
        slot = pl.col("time").dt.epoch("us") // round(self.every_s * 1e6)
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

    def last(self, span_s: float, times: ShipTimes) -> pl.DataFrame | None:
        return None if self.reports is None else _within(self.reports, span_s, times)

    def forget(self, ships: Ints) -> None:
        if self.reports is not None and len(ships):
            self.reports = self.reports.filter(~np.isin(ship_numbers(self.reports["mmsi"]), ships))

    def move_back(self, leads_s: Mapping[int, float]) -> None:
        """Correct the stamps of the ships whose clock was this much too fast."""
        if self.reports is not None and leads_s:
            lead_s = pl.Series(ship_numbers(self.reports["mmsi"])).replace_strict(leads_s, default=0.0)
            time_s = unix_seconds(self.reports["time"]) - lead_s.to_numpy()
            self.reports = self.reports.with_columns(time_column(time_s))


def _within(reports: pl.DataFrame, span_s: float, times: ShipTimes) -> pl.DataFrame:
    return reports.filter(_is_within(reports, span_s, times))


def _is_within(reports: pl.DataFrame, span_s: float, times: ShipTimes) -> Bools:
    present_s = times.of(ship_numbers(reports["mmsi"])) if len(times.ships) else times.now_s
    return unix_seconds(reports["time"]) >= present_s - span_s
