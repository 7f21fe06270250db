"""Corrects or drops a feed's time stamps that lie in the future."""

import numpy as np
import polars as pl

from wakecast.core.schema import join_reports, time_column, unix_seconds
from wakecast.io.interpret.stations import is_beacon_mmsi
from wakecast.live.machine_clock import SLACK_S, MachineClock

# A stamp may lead the median of the last few by some times their spread.
_RECENT_STAMPS = 15
_SPREADS = 6
# Stamps that cross the present in steps no longer than this are one run from one clock.
_LONGEST_STEP_S = 90.0


class StampCheck:
    def __init__(self, machine: MachineClock) -> None:
        self.machine = machine
        self.corrected = 0
        self.dropped = 0
        self._recent_s = np.zeros(0)
        self._held: list[pl.DataFrame] = []

    def usable(self, reports: pl.DataFrame, expected_s: float) -> pl.DataFrame:
        """`expected_s` is what the feed's clock should show by now, or minus infinity at first."""
        self._recent_s = np.r_[self._recent_s, unix_seconds(reports["time"])][-_RECENT_STAMPS:]
        reports = join_reports([*self._held, reports])
        self._held = []
        middle_s = np.quantile(self._recent_s, 0.5, method="lower")
        is_log = middle_s < self.machine.wall_s and not self.machine.is_recent(max(middle_s, expected_s))
        if self.machine.trusted and not is_log:
            return self._corrected(reports, expected_s)
        return self._confirmed(reports, expected_s)

    def _corrected(self, reports: pl.DataFrame, expected_s: float) -> pl.DataFrame:
        """Move each ship's stamps from a fast clock back, so that its newest is at the feed's present."""
        time_s = unix_seconds(reports["time"])
        ahead = time_s > self.machine.latest_s
        if not ahead.any():
            return reports
        stamp = pl.col("time_s")
        early = stamp.filter(~pl.col("ahead"))
        fast = stamp.filter(pl.col("ahead"))
        # A backlog from a fast clock begins in the past, and all of it is wrong.
        one_run = (early.len() > 1) & (fast.len() > 1) & (fast.min() - early.max() <= _LONGEST_STEP_S)
        wrong, last_s = pl.DataFrame({"mmsi": reports["mmsi"], "time_s": time_s, "ahead": ahead}).select(
            wrong=pl.col("ahead") | one_run.over("mmsi"), last_s=stamp.max().over("mmsi")
        )
        present_s = time_s[~wrong.to_numpy()].max(initial=expected_s)
        if not self.machine.is_recent(present_s):
            present_s = self.machine.wall_s
        lead_s = last_s.to_numpy() - min(present_s, self.machine.wall_s)
        self.corrected += int(wrong.sum())
        return reports.with_columns(time_column(np.where(wrong.to_numpy(), time_s - lead_s, time_s)))

    def _confirmed(self, reports: pl.DataFrame, expected_s: float) -> pl.DataFrame:
        """With no clock to go by, a stamp that leads the others waits for the next ones to confirm it."""
        time_s = unix_seconds(reports["time"])
        early_s, middle_s = np.quantile(self._recent_s, [0.25, 0.5], method="lower")
        latest_s = max(middle_s + _SPREADS * (middle_s - early_s), expected_s) + SLACK_S
        sound = (time_s <= latest_s) | self.machine.is_recent(time_s)
        # A distress beacon cannot wait, so it gets the latest stamp that can be believed.
        urgent = ~sound & is_beacon_mmsi(reports["mmsi"])
        if urgent.any():
            reports = reports.with_columns(time_column(np.where(urgent, latest_s, time_s)))
            self.corrected += int(urgent.sum())
            sound |= urgent
        doubtful_after = np.cumsum(~sound[::-1])[::-1]
        waiting = ~sound & np.isin(time_s, self._recent_s) & (doubtful_after <= _RECENT_STAMPS)
        if waiting.any():
            self._held = [reports.filter(waiting)]
        self.dropped += int((~sound & ~waiting).sum())
        return reports.filter(sound)
