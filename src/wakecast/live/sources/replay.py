"""Plays recorded reports as if they were being heard. Unlike a `Source`, it also sets the clock."""

import threading
import time
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from wakecast.core.clock import to_datetime
from wakecast.core.errors import SettingError, TooLittleDataError, spell_counts
from wakecast.core.geodesy import to_xyz
from wakecast.core.schema import numbers, ship_numbers, unix_seconds
from wakecast.io.reading import Reader, read_for_cleaning
from wakecast.io.signals import IS_BEACON
from wakecast.tracks.cleaning import drop_incomplete
from wakecast.tracks.loading import Reports, open_reader
from wakecast.tracks.period import find_period

BUNDLED = Path(__file__).parents[2] / "data" / "new-york-hour.parquet"
MAX_SPEED = 3600.0

# If the watch cannot keep up, the replay slows down: it never moves further than this at once.
_LONGEST_STRIDE_S = 600.0
# A longer time in which nothing was heard is skipped.
_LONGEST_QUIET_S = 600.0
# So that the bundled hour opens on ships that have a past.
_BUNDLED_HEAD_START_S = 900.0
_BUNDLED_SPEED = 5.0


class Played(NamedTuple):
    reports: pl.DataFrame
    now_s: float
    jumped: bool  # then the watch must start afresh, and the reports are those that lead up to `now_s`


class Replay:
    def __init__(self, traffic: Reports, speed: float, head_start_s: float = 0.0) -> None:
        reader = open_reader(traffic)
        self.reports, self.dropped = _playable(reader)
        self.own_ships = reader.signals.own_ships
        self._times_s = unix_seconds(self.reports["time"])
        self._start_s = self._times_s[0] + head_start_s
        self.now_s = self._start_s
        self.paused = False
        self.speed = 1.0
        self.jumps = 0
        self.seeking = False  # from a seek until the watch has caught up
        self._jumps_taken = 0
        self._taken_until_s = -np.inf
        self._played = 0  # reports
        self._taken_at_s: float | None = None  # on the monotonic clock
        self._lock = threading.RLock()
        self.control(speed=speed)

    @classmethod
    def of(cls, traffic: Reports | None, speed: float | None) -> Replay:
        """With no traffic, it plays the bundled hour."""
        if traffic is None:
            return cls(BUNDLED, _BUNDLED_SPEED if speed is None else speed, _BUNDLED_HEAD_START_S)
        return cls(traffic, 1.0 if speed is None else speed)

    @property
    def finished(self) -> bool:
        return self._played == len(self.reports) and self.jumps == self._jumps_taken

    def control(
        self,
        paused: bool | None = None,
        speed: float | None = None,
        restart: bool = False,
        time_s: float | None = None,
    ) -> None:
        if speed is not None and not 0 < speed <= MAX_SPEED:
            raise SettingError(f"speed must be above 0 and at most {MAX_SPEED:g}, not {speed}")
        with self._lock:
            if paused is not None:
                self.paused = paused
            if speed is not None:
                self.speed = speed
            if restart or time_s is not None:
                self._seek(self._start_s if time_s is None else time_s, afresh=restart)

    def take(self, lead_up_s: float) -> Played:
        """The reports that have come due. After a jump, those of the last `lead_up_s`."""
        with self._lock:
            self._advance_clock()
            jumped = self.jumps != self._jumps_taken
            first = int(np.searchsorted(self._times_s, self.now_s - lead_up_s)) if jumped else self._played
            self._played = int(np.searchsorted(self._times_s, self.now_s, side="right"))
            self._jumps_taken = self.jumps
            self._taken_until_s = self.now_s
            return Played(self.reports[first : self._played], self.now_s, jumped)

    def confirm_shown(self) -> None:
        """The watch shows what was last taken. That ends a seek, unless another has come since."""
        with self._lock:
            if self.jumps == self._jumps_taken and self.now_s == self._taken_until_s:
                self.seeking = False

    def health(self) -> dict[str, Any]:
        share = (self.now_s - self._times_s[0]) / max(self._times_s[-1] - self._times_s[0], 1)
        return {
            "paused": self.paused,
            "speed": self.speed,
            "finished": self.finished,
            "progress": round(min(float(share), 1), 3),
            "start": to_datetime(self._times_s[0]),
            "end": to_datetime(self._times_s[-1]),
            "time": to_datetime(self.now_s),
            "seeking": self.seeking,
            "jumps": self.jumps,
        }

    def _seek(self, time_s: float, afresh: bool) -> None:
        """A short step ahead is simply played, so that alerts and snoozes go on."""
        self.now_s = float(np.clip(time_s, self._times_s[0], self._times_s[-1]))
        self.seeking = True
        self._taken_at_s = None
        if afresh or not 0 <= self.now_s - self._taken_until_s <= _LONGEST_STRIDE_S:
            self.jumps += 1

    def _advance_clock(self) -> None:
        real_s = time.monotonic()
        if self._taken_at_s is not None and not self.paused:
            self.now_s += min((real_s - self._taken_at_s) * self.speed, _LONGEST_STRIDE_S)
            if not self.finished and self._times_s[self._played] > self.now_s + _LONGEST_QUIET_S:
                self.now_s = self._times_s[self._played]
        # The time that the watch takes to compile its code, or to catch up after a seek, does not count.
        self._taken_at_s = real_s if self._played and not self.seeking else None
        self.now_s = float(min(self.now_s, self._times_s[-1]))


def _playable(reader: Reader) -> tuple[pl.DataFrame, Counter[str]]:
    """The reports in order of time, and the dropped ones by reason. A lone stamp sets no start or end."""
    reports, dropped = drop_incomplete(read_for_cleaning(reader))
    beacons = reader.signals.beacons
    if reports.is_empty() and beacons.is_empty():
        raise TooLittleDataError(f"there is no usable report to replay ({spell_counts(dropped)})")
    time_s = unix_seconds(reports["time"])
    xyz = to_xyz(numbers(reports, "lat"), numbers(reports, "lon"))
    period = find_period(time_s, ship_numbers(reports["mmsi"]), xyz)
    in_period = reports.filter((time_s >= period.start_s) & (time_s <= period.end_s))
    lone = Counter({"time far from all others": len(reports) - len(in_period)})
    marked = [in_period.with_columns(pl.lit(False).alias(IS_BEACON))]
    if len(beacons):
        marked.append(beacons.with_columns(pl.lit(True).alias(IS_BEACON)))
    playable = pl.concat(marked, how="diagonal_relaxed").sort("time", maintain_order=True)
    return playable, Counter(dropped) + lone
