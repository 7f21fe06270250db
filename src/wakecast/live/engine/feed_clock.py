"""Each feed's own clock, which no other feed and no single wrong stamp can move."""

from typing import Any

import numpy as np
import polars as pl

from wakecast.alerts.scene import MAX_AGE_S
from wakecast.core.arrays import Floats
from wakecast.core.schema import unix_seconds
from wakecast.live.engine.stamps import StampCheck
from wakecast.live.machine_clock import MachineClock

# A feed's clock has been set back when this many reports in a row, for this long, are this far behind it.
_CONVINCING_REPORTS = 5
_CONVINCING_S = 60.0
BEHIND_S = 120.0
# A feed with no stamp for this long was down, and its ships may have spoken unheard.
_OUTAGE_S = 90.0


class FeedClock:
    """Follows two things: the feed's newest stamp, and how much time has passed on the feed.

    Time passes as fast as the stamps advance, as in a log that is sent at speed, and never more slowly
    than real time. So it measures how long a ship has been unheard, whatever the feed's delay.
    """

    def __init__(self, number: int, machine: MachineClock) -> None:
        self.number = number
        self.machine = machine
        self.stamps = StampCheck(machine)
        self.newest_s = -np.inf
        self.setbacks = 0
        self._outages = 0
        self._repeats_until_s = -np.inf
        self._delay_s: float | None = None
        self._delivered_at_s = machine.steady_s
        self._moved_at_s = machine.steady_s
        self._elapsed_s = 0.0  # at the last delivery
        self._elapsed_by_stamps_s = 0.0
        self._reports_for = 0
        self._reports_behind = 0
        self._behind_since_s = 0.0

    @property
    def idle_s(self) -> float:
        return self.machine.steady_s - self._delivered_at_s

    @property
    def elapsed_s(self) -> float:
        return self._elapsed_s + self.idle_s

    def admit(self, reports: pl.DataFrame) -> pl.DataFrame:
        """The reports whose stamps can be used, in order of time, with the columns of `roster.ARRIVAL`."""
        expected_s = self.newest_s + self.machine.steady_s - self._moved_at_s
        reports = self.stamps.usable(reports, expected_s).sort("time", maintain_order=True)
        if reports.is_empty():
            return reports
        time_s = unix_seconds(reports["time"])
        if self._was_set_back(time_s):
            self.setbacks += 1
            self._repeats_until_s = self.newest_s
            self.start_again()

        newest_s = np.maximum(time_s, self.newest_s)
        steps_s = np.diff(newest_s, prepend=self.newest_s)
        outages = self._outages + np.cumsum(steps_s > _OUTAGE_S)
        heard_s = self._pass_time(steps_s, newest_s)
        if newest_s[-1] > self.newest_s:
            self.newest_s = float(newest_s[-1])
            self._moved_at_s = self.machine.steady_s
        self._outages = int(outages[-1])
        self._delay_s = self.machine.wall_s - float(time_s[-1])
        return reports.with_columns(
            feed=self.number,
            heard_s=np.where(time_s < newest_s, self._elapsed_s, heard_s),
            lag_s=newest_s - time_s,
            outages=outages,
            setbacks=self.setbacks,
        )

    def start_again(self) -> None:
        """Take the time from the next reports, even if they are older."""
        self.newest_s = -np.inf
        self._reports_for = 0
        self._reports_behind = 0

    def health(self) -> dict[str, Any]:
        delay_s = None if self._delay_s is None else round(self._delay_s, 1)
        return {"delay_s": delay_s, "stamps_corrected": self.stamps.corrected}

    def _pass_time(self, steps_s: Floats, newest_s: Floats) -> Floats:
        """The feed's elapsed time at each report."""
        # On a live feed, a leap means that a prompter station has joined in, and not that hours have passed.
        leaps = np.isinf(steps_s) | ((steps_s > MAX_AGE_S) & self.machine.is_recent(newest_s))
        # Nor does time pass twice, when a live feed goes over its last hours again.
        repeats = (newest_s <= self._repeats_until_s) & self.machine.is_recent(newest_s)
        passed_s = np.cumsum(np.where(leaps | repeats, 0, steps_s))
        self._elapsed_by_stamps_s += passed_s[-1]
        self._elapsed_s = max(self.elapsed_s, self._elapsed_by_stamps_s)
        self._delivered_at_s = self.machine.steady_s
        if leaps.any():
            self._elapsed_by_stamps_s = self._elapsed_s
        return self._elapsed_s - (passed_s[-1] - passed_s)

    def _was_set_back(self, time_s: Floats) -> bool:
        if time_s[-1] >= self.newest_s - BEHIND_S:
            self._reports_for += len(time_s)
            self._reports_behind = 0
            return False
        if not self._reports_behind:
            self._behind_since_s = self.machine.steady_s
        self._reports_behind += len(time_s)
        lasting = self.machine.steady_s - self._behind_since_s >= _CONVINCING_S
        # A log may open with a wrong stamp, and be over in less than a minute.
        unfounded = self._reports_for < _CONVINCING_REPORTS and not self.machine.is_recent(self.newest_s)
        return self._reports_behind >= _CONVINCING_REPORTS and bool(lasting or unfounded)
