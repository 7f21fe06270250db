"""Takes what the feeds have heard, records it, and then judges its time stamps feed by feed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from wakecast.alerts.scene import MAX_AGE_S
from wakecast.core.schema import join_reports
from wakecast.io.interpret.static_data import StaticData
from wakecast.io.interpret.stations import is_beacon_mmsi
from wakecast.io.signals import IS_BEACON
from wakecast.live.engine.feed_clock import FeedClock
from wakecast.live.machine_clock import MachineClock
from wakecast.live.problems import Problems
from wakecast.live.sinks.protocol import Sink, implements
from wakecast.live.sources.feed import Feed
from wakecast.tracks.cleaning import drop_incomplete

_MAX_NAMED_SHIPS = 200_000


@dataclass(frozen=True)
class Delivery:
    reports: pl.DataFrame | None  # with the columns of `roster.ARRIVAL`, and `IS_BEACON`
    now_s: float
    elapsed_s: dict[int, float]  # on each feed
    # The machine's time, if it has just been confirmed. Whatever is ahead of it came from a fast clock.
    proven_s: float | None = None


class Intake:
    def __init__(
        self, feeds: Sequence[Feed], sinks: Sequence[Sink], problems: Problems, machine: MachineClock
    ) -> None:
        self.feeds = feeds
        self._recorders = [sink for sink in sinks if implements(sink, "record")]
        self.machine = machine
        self.clocks = [FeedClock(number, machine) for number in range(len(feeds))]
        self._problems = problems
        self._static = StaticData()
        self._incomplete = Counter[str]()
        self._now_s = -np.inf
        self._moved_at_s = machine.steady_s

    @property
    def present_s(self) -> float:
        """The newest stamp plus the time since it came. Before the first, the machine's time."""
        if not np.isfinite(self._now_s):
            return self.machine.wall_s
        return self._now_s + self.machine.steady_s - self._moved_at_s

    @property
    def dropped(self) -> Counter[str]:
        in_future = sum(clock.stamps.dropped for clock in self.clocks)
        return self._incomplete + Counter({"dated in the future": in_future})

    @property
    def own_ships(self) -> set[int]:
        """The senders of `!AIVDO` sentences on any feed."""
        return {mmsi for feed in self.feeds for mmsi in feed.own_ships}

    def take(self) -> Delivery:
        heard = [self._read(number) for number in range(len(self.feeds))]
        complete = [self._complete(reports) if len(reports) else reports for reports in heard]
        self.machine.read()
        just_trusted = self._check_machine_clock(_not_empty(complete))
        self._record(_not_empty(heard))

        by_feed = zip(self.clocks, complete, strict=True)
        admitted = _not_empty([clock.admit(reports) for clock, reports in by_feed if len(reports)])
        running = [clock for clock in self.clocks if clock.idle_s <= MAX_AGE_S]
        newest_s = max((clock.newest_s for clock in running), default=-np.inf)
        if np.isfinite(newest_s) and newest_s != self._now_s:
            self._now_s = newest_s
            self._moved_at_s = self.machine.steady_s
        return Delivery(
            reports=_with_beacons_marked(pl.concat(admitted, how="diagonal_relaxed")) if admitted else None,
            now_s=self._now_s,
            elapsed_s={clock.number: clock.elapsed_s for clock in self.clocks},
            proven_s=self.machine.wall_s if just_trusted else None,
        )

    def _read(self, number: int) -> pl.DataFrame:
        with self._problems.surviving(f"decoding of feed {number + 1}"):
            batches = list(self.feeds[number].take())
            statics = _not_empty([static for _, static in batches if static is not None])
            if statics:
                self._static.keep_latest(pl.concat(statics, how="diagonal_relaxed"), _MAX_NAMED_SHIPS)
            positions = _not_empty([reports for reports, _ in batches])
            if positions:
                return self._named(join_reports(positions))
        return pl.DataFrame()

    def _record(self, heard: list[pl.DataFrame]) -> None:
        if not heard:
            return
        for sink in self._recorders:
            # Sending alerts is a job of its own, and its success must not hide a failure here.
            job = f"recording by {sink.name}" if implements(sink, "send") else sink.name
            with self._problems.surviving(job):
                sink.record(join_reports(heard))

    def _complete(self, reports: pl.DataFrame) -> pl.DataFrame:
        """A distress beacon counts even before it has a position."""
        is_beacon = is_beacon_mmsi(reports["mmsi"]) & reports["time"].is_not_null().to_numpy()
        complete, dropped = drop_incomplete(reports.filter(~is_beacon), check_future=False)
        self._incomplete = self._incomplete + Counter(dropped)
        return pl.concat([complete, reports.filter(is_beacon)])

    def _named(self, reports: pl.DataFrame) -> pl.DataFrame:
        """In the order of arrival, which `fill` does not keep, and by which wrong stamps stand out."""
        return self._static.fill(reports.with_row_index()).sort("index").drop("index")

    def _check_machine_clock(self, batches: list[pl.DataFrame]) -> bool:
        """Whether these reports are the first to confirm the machine's clock."""
        if self.machine.trusted:
            return False
        for reports in batches:
            self.machine.compare(reports)
        if self.machine.trusted:
            for clock in self.clocks:
                if clock.newest_s > self.machine.latest_s:
                    clock.start_again()
        return self.machine.trusted


def _with_beacons_marked(reports: pl.DataFrame) -> pl.DataFrame:
    return reports.with_columns(pl.Series(IS_BEACON, is_beacon_mmsi(reports["mmsi"])))


def _not_empty(tables: list[pl.DataFrame]) -> list[pl.DataFrame]:
    return [table for table in tables if len(table)]
