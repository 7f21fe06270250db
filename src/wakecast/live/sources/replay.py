"""Plays a file as if it were being heard."""

from __future__ import annotations

import threading
import time
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from wakecast.core.errors import SettingError, TooLittleDataError, spell_counts
from wakecast.core.schema import unix_seconds
from wakecast.tracks.cleaning import drop_incomplete

BUNDLED = Path(__file__).parents[2] / "data" / "new-york-hour.parquet"
MAX_SPEED = 3600.0

# If the watch cannot keep up, the replay slows down. It skips the hours in which nothing was heard.
_LONGEST_STRIDE_S = _LONGEST_QUIET_S = 600.0


class Replay:
    def __init__(self, reports: pl.DataFrame, speed: float, head_start_s: float = 0.0) -> None:
        reports, self.dropped = drop_incomplete(reports)
        if reports.is_empty():
            raise TooLittleDataError(f"there is no usable report to replay ({spell_counts(self.dropped)})")
        self.reports = reports.sort("time", maintain_order=True)
        self._times_s = unix_seconds(self.reports["time"])
        self._head_start_s = head_start_s
        self._lock = threading.RLock()
        self.paused = False
        self.speed = 1.0
        self.restarts = 0
        self._ticked_s = 0.0
        self._played, self.now_s = 0, self._times_s[0] + head_start_s
        self.control(speed=speed)

    def control(self, paused: bool | None = None, speed: float | None = None, restart: bool = False) -> None:
        if speed is not None and not 0 < speed <= MAX_SPEED:
            raise SettingError(f"speed must be above 0 and at most {MAX_SPEED:g}, not {speed}")
        with self._lock:
            self.paused, self.speed = self.paused if paused is None else paused, speed or self.speed
            if restart:
                self._played = 0
                self.now_s = self._times_s[0] + self._head_start_s
                self.restarts += 1

    def take(self) -> tuple[pl.DataFrame, float, int]:
        """The reports that have come due, the time, and how often the replay has begun again."""
        with self._lock:
            wall_s = time.monotonic()
            # The first reports compile the model's code, and that time does not count.
            if self._ticked_s and not self.paused:
                self.now_s += min((wall_s - self._ticked_s) * self.speed, _LONGEST_STRIDE_S)
                if not self.finished and self._times_s[self._played] > self.now_s + _LONGEST_QUIET_S:
                    self.now_s = self._times_s[self._played]
            self._ticked_s = wall_s if self._played else 0.0
            self.now_s, start = float(min(self.now_s, self._times_s[-1])), self._played
            self._played = int(np.searchsorted(self._times_s, self.now_s, side="right"))
            return self.reports[start : self._played], self.now_s, self.restarts

    @property
    def finished(self) -> bool:
        return self._played == len(self.reports)

    def health(self) -> dict[str, Any]:
        share = (self.now_s - self._times_s[0]) / max(self._times_s[-1] - self._times_s[0], 1)
        return {
            "paused": self.paused,
            "speed": self.speed,
            "finished": self.finished,
            "progress": round(min(float(share), 1), 3),
        }
