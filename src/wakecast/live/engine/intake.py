"""Takes what the feeds have heard, records it, and then judges its time stamps feed by feed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from wakecast.alerts.scene import MAX_AGE_S
from wakecast.core.schema import join_reports
from wakecast.io.interpret.ships import StaticData
from wakecast.live.engine.feed_clock import FeedClock
from wakecast.live.engine.machine_clock import MachineClock
from wakecast.live.problems import Problems
from wakecast.live.sinks.recorder import Recorder
from wakecast.live.sources.feed import Feed
from wakecast.tracks.cleaning import drop_incomplete

_MAX_NAMED_SHIPS = 200_000


@dataclass(frozen=True)
class Delivery:
    reports: pl.DataFrame | None  # with the columns of `roster.ARRIVAL`
    now_s: float
    elapsed_s: dict[int, float]  # on each feed
    # The machine's time, if it has just been borne out. Whatever is ahead of it came from a fast clock.
    proven_s: float | None = None


class Intake:
    def __init__(
        self, feeds: Sequence[Feed], recorder: Recorder | None, problems: Problems, machine: MachineClock
    ) -> None:
        self.feeds = feeds
        self.recorder = recorder
        self.machine = machine
        self.clocks = [FeedClock(number, machine) for number in range(len(feeds))]
        self._problems = problems
        self._static = StaticData()
        self._incomplete = Counter[str]()
        self._now_s = -np.inf

    @property
    def dropped(self) -> Counter[str]:
        in_future = sum(clock.stamps.dropped for clock in self.clocks)
        return self._incomplete + Counter({"dated in the future": in_future})

    def take(self) -> Delivery:
        heard = {number: self._read(number) for number in range(len(self.feeds))}
        heard = {number: reports for number, reports in heard.items() if len(reports)}
        batches = {number: self._complete(reports) for number, reports in heard.items()}
        batches = {number: reports for number, reports in batches.items() if len(reports)}
        self.machine.read()
        proven = self._prove_machine(batches)
        if self.recorder and heard:
            with self._problems.surviving("recording"):
                self.recorder.add(join_reports([*heard.values()]), self.machine)

        admitted = [self.clocks[number].admit(reports) for number, reports in batches.items()]
        admitted = [reports for reports in admitted if len(reports)]
        running_s = [clock.newest_s for clock in self.clocks if clock.idle_s <= MAX_AGE_S]
        if np.isfinite(newest_s := max(running_s, default=-np.inf)):
            self._now_s = newest_s
        return Delivery(
            pl.concat(admitted, how="diagonal_relaxed") if admitted else None,
            self._now_s,
            {clock.number: clock.elapsed_s for clock in self.clocks},
            self.machine.wall_s if proven else None,
        )

    def _read(self, number: int) -> pl.DataFrame:
        reports = pl.DataFrame()
        with self._problems.surviving(f"decoding of feed {number + 1}"):
            batches = list(self.feeds[number].take())
            if statics := [static for _, static in batches if static is not None and len(static)]:
                self._static.keep_latest(pl.concat(statics, how="diagonal_relaxed"), _MAX_NAMED_SHIPS)
            if heard := [positions for positions, _ in batches if len(positions)]:
                reports = self._named(join_reports(heard))
        return reports

    def _complete(self, reports: pl.DataFrame) -> pl.DataFrame:
        complete, dropped = drop_incomplete(reports, check_future=False)
        self._incomplete = self._incomplete + Counter(dropped)
        return complete

    def _named(self, reports: pl.DataFrame) -> pl.DataFrame:
        """In the order of arrival, which `fill` does not keep, and by which wrong stamps stand out."""
        return self._static.fill(reports.with_row_index()).sort("index").drop("index")

    def _prove_machine(self, batches: dict[int, pl.DataFrame]) -> bool:
        """Whether these reports are the first to bear the machine's clock out."""
        if self.machine.trusted:
            return False
        for reports in batches.values():
            self.machine.compare(reports)
        if self.machine.trusted:
            for clock in self.clocks:
                if clock.newest_s > self.machine.latest_s:
                    clock.start_again()
        return self.machine.trusted
