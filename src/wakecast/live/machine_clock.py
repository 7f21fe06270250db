"""The machine's clock, which is trusted only once a report confirms it."""

import time
from collections.abc import Callable

import numpy as np
import polars as pl

from wakecast.core.arrays import Bools, Floats
from wakecast.core.schema import unix_seconds

SLACK_S = 30.0  # by which two sound clocks may differ

_LONGEST_DELAY_S = 86_400.0  # anything older is a log


class MachineClock:
    def __init__(
        self, wall: Callable[[], float] = time.time, steady: Callable[[], float] = time.monotonic
    ) -> None:
        self._wall = wall
        self._steady = steady
        self.wall_s = wall()
        self.steady_s = steady()
        self.trusted = False

    @property
    def latest_s(self) -> float:
        """The latest stamp that a report can truly have, if this clock is right."""
        return self.wall_s + SLACK_S

    def read(self) -> None:
        """Read the time. A clock that has stepped must be confirmed again."""
        lead_s = self.wall_s - self.steady_s
        self.wall_s = self._wall()
        self.steady_s = self._steady()
        if abs(self.wall_s - self.steady_s - lead_s) > SLACK_S:
            self.trusted = False

    def compare(self, reports: pl.DataFrame) -> None:
        """Trust the clock if any ship's newest report is recent by it."""
        if not self.trusted:
            newest = reports.group_by("mmsi").agg(pl.max("time"))["time"]
            self.trusted = bool(self.is_recent(unix_seconds(newest)).any())

    def is_recent(self, time_s: Floats | float) -> Bools:
        return np.logical_and(time_s >= self.wall_s - _LONGEST_DELAY_S, time_s <= self.latest_s)
