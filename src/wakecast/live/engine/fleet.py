"""The last hours of every ship's reports, in bounded memory."""

from collections import Counter, deque
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from wakecast.core.arrays import Bools, Ints
from wakecast.core.schema import join_reports, ship_numbers, time_column, unix_seconds
from wakecast.live.engine.ship_times import ShipTimes

MAX_REPORTS = 4_000_000
# With more than this in `whole_s`, the reports are thinned and held for less long.
MAX_WHOLE_REPORTS = 200_000

# Keeps apart two ships with one MMSI, and a jump from the reports around it.
_CELL_DEG = 0.02
_MAX_EXPIRED_PARTS = 600
_SETTLE_EVERY_S = 60.0
_MAX_FRESH_REPORTS = 200_000
# Enough of a ship's past to tell its motion and a bad fix.
_TAIL_REPORTS = 7
_TAIL_S = 330


@dataclass(frozen=True, eq=False)
class Held:
    """The reports at one moment. They are in two parts, so that new ones cost only their own work."""

    settled: pl.DataFrame  # by ship and time
    tails: pl.DataFrame  # the last few of each ship in `settled`
    fresh: pl.DataFrame

    @classmethod
    def of(cls, reports: pl.DataFrame) -> Held:
        settled = reports.sort("mmsi", "time", maintain_order=True).rechunk()
        is_among_last = (pl.col("mmsi").shift(-_TAIL_REPORTS) != pl.col("mmsi")).fill_null(True)
        is_lately = pl.col("time") >= pl.max("time").over("mmsi") - pl.duration(seconds=_TAIL_S)
        return cls(settled, settled.filter(is_among_last | is_lately), settled.clear())

    @cached_property
    def reports(self) -> pl.DataFrame:
        return join_reports([self.settled, self.fresh])

    def last(self, span_s: float, times: ShipTimes, ships: Ints | None = None) -> pl.DataFrame:
        """The reports of this time before each ship's present. By default, of all ships."""
        return _within(_of_ships(self.reports, ships), span_s, times)

    def last_few(self, span_s: float, times: ShipTimes, ships: Ints) -> pl.DataFrame:
        """The end of what `last` gives."""
        return _within(_of_ships(join_reports([self.tails, self.fresh]), ships), span_s, times)


class Fleet:
    def __init__(self, keep_s: float, whole_s: float, every_s: float) -> None:
        """It holds every report for `whole_s`. In heavy traffic, one in each `every_s` for `keep_s`."""
        self.keep_s = keep_s
        self.whole_s = whole_s
        self.every_s = every_s
        self.dropped = Counter[str]()
        # What it has let go of, until the search for lost ships takes it.
        self.expired = deque[pl.DataFrame](maxlen=_MAX_EXPIRED_PARTS)
        self.clear()

    @property
    def reports(self) -> pl.DataFrame | None:
        held = self.held
        return None if held is None else held.reports

    def clear(self) -> None:
        self.held: Held | None = None
        self.is_thinned = False
        self.has_let_go = False  # of any report
        self.expired.clear()
        self._settled_s = -np.inf
        self._taken_by_minute = Counter[float]()
        self._changed: list[Ints] | None = None

    def add(self, reports: pl.DataFrame | None, times: ShipTimes) -> None:
        """Take reports and, about once a minute, let go of those that are old by their own ship's time."""
        if reports is not None:
            fresh = _within(join_reports([reports]), self.keep_s, times)
            self.dropped["too old"] += len(reports) - len(fresh)
            self._count(len(fresh), times.now_s)
            held = self.held or Held.of(fresh.clear())
            self.held = replace(held, fresh=self._thinned(join_reports([held.fresh, fresh])))
            if self._changed is not None:
                self._changed.append(ship_numbers(fresh["mmsi"]))
        is_due = abs(times.now_s - self._settled_s) >= _SETTLE_EVERY_S
        if self.held and (is_due or len(self.held.fresh) > _MAX_FRESH_REPORTS):
            self._settle(self.held.reports, times)

    def take_changed(self) -> Ints | None:
        """The ships whose reports have changed since this was last called. None stands for all."""
        changed, self._changed = self._changed, []
        return None if changed is None else np.unique(np.concatenate([np.zeros(0, np.int64), *changed]))

    def forget(self, ships: Ints) -> None:
        if self.reports is not None and len(ships):
            self.has_let_go = True
            self._hold(self.reports.filter(~np.isin(ship_numbers(self.reports["mmsi"]), ships)))

    def move_back(self, leads_s: Mapping[int, float]) -> None:
        """Correct the stamps of the ships whose clock was this much too fast."""
        if self.reports is not None and leads_s:
            lead_s = pl.Series(ship_numbers(self.reports["mmsi"])).replace_strict(leads_s, default=0.0)
            time_s = unix_seconds(self.reports["time"]) - lead_s.to_numpy()
            self._hold(self.reports.with_columns(time_column(time_s)))

    def _count(self, reports: int, now_s: float) -> None:
        taken = self._taken_by_minute
        taken[now_s // 60] += reports
        for minute in [minute for minute in taken if abs(now_s - 60 * minute) > self.whole_s]:
            del taken[minute]
        self.is_thinned = taken.total() > MAX_WHOLE_REPORTS

    def _settle(self, reports: pl.DataFrame, times: ShipTimes) -> None:
        self._settled_s = times.now_s
        is_kept = _is_within(reports, self.keep_s if self.is_thinned else self.whole_s, times)
        if not is_kept.all():
            self.has_let_go = True
            self.expired.append(reports.filter(~is_kept))
            reports = reports.filter(is_kept)
        reports = self._thinned(reports)
        if len(reports) > MAX_REPORTS:
            self.dropped["fleet is full"] += len(reports) - MAX_REPORTS
            reports = reports.top_k(MAX_REPORTS, by="time")
        self._hold(reports)

    def _hold(self, reports: pl.DataFrame) -> None:
        self.held = Held.of(reports)
        self._changed = None

    def _thinned(self, reports: pl.DataFrame) -> pl.DataFrame:
        """Of each ship, the last report in each span of `every_s`: a receiver hears one every 2 s."""
        if not self.is_thinned:
            return reports
        slot = pl.col("time").dt.epoch("us") // round(self.every_s * 1e6)
        key = pl.struct("mmsi", slot, pl.col("lat", "lon") // _CELL_DEG)
        return reports.sort("time", maintain_order=True).filter(key.is_last_distinct())


def _of_ships(reports: pl.DataFrame, ships: Ints | None) -> pl.DataFrame:
    if ships is None:
        return reports
    return reports.filter(pl.Series(ship_numbers(reports["mmsi"])).is_in(pl.Series(ships).implode()))


def _within(reports: pl.DataFrame, span_s: float, times: ShipTimes) -> pl.DataFrame:
    return reports.filter(_is_within(reports, span_s, times))


def _is_within(reports: pl.DataFrame, span_s: float, times: ShipTimes) -> Bools:
    present_s = times.of(ship_numbers(reports["mmsi"])) if len(times.ships) else times.now_s
    return unix_seconds(reports["time"]) >= present_s - span_s
