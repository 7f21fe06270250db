"""The data's own clock, which one wrong time stamp cannot move."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from wakecast.core.schema import join_reports, unix_seconds

# A report may lead the middle of the last few by this much, and by more where they are far apart.
_WITNESSES, _SLACK_S = 15, 30.0
# The feed's clock has changed when this many reports, for this long, all disagree with ours.
_CONVINCING_REPORTS, _CONVINCING_S = 5, 10.0
_BEHIND_S = 120.0


@dataclass
class DataClock:
    now_s: float = -np.inf
    dropped: Counter[str] = field(default_factory=Counter)
    restarts: int = 0  # how often it has been set back
    _witnesses_s: np.ndarray = field(default_factory=lambda: np.zeros(0))
    _held: list[pl.DataFrame] = field(default_factory=list)
    _moved_at_s: float = np.nan  # on the machine's clock
    _dissent: tuple[int, float] = (0, 0.0)  # reports, and since when

    def admit(self, reports: pl.DataFrame, wall_s: float) -> pl.DataFrame:
        """The reports that are not from the future. Those in doubt wait for the next to bear them out."""
        new_s = unix_seconds(reports["time"])
        self._witnesses_s = np.r_[self._witnesses_s, new_s][-_WITNESSES:]
        reports = join_reports([*self._held, reports])
        time_s = unix_seconds(reports["time"])

        # Nothing real is ahead of the machine's clock, unless it has been shown to be the one that is wrong.
        latest_s = np.inf if self.now_s > wall_s + _SLACK_S else wall_s + _SLACK_S
        agrees = (new_s >= self.now_s - _BEHIND_S) & (new_s <= latest_s)
        count, since_s = self._dissent
        self._dissent = (0, wall_s) if agrees.any() else (count + len(new_s), since_s if count else wall_s)
        if self._dissent[0] >= _CONVINCING_REPORTS and wall_s - self._dissent[1] >= _CONVINCING_S:
            self.restarts += bool(np.median(new_s) < self.now_s)
            self.now_s = -np.inf
            self._dissent = (0, wall_s)
            self._witnesses_s = new_s[-_WITNESSES:]
            latest_s = np.inf

        early_s, middle_s = np.quantile(self._witnesses_s, [0.25, 0.5], method="lower")
        expected_s = np.fmax(
            middle_s + 6 * (middle_s - early_s), self.now_s + max(wall_s - self._moved_at_s, 0)
        )
        sound = time_s <= min(expected_s + _SLACK_S, latest_s)
        waiting = ~sound & np.isin(time_s, self._witnesses_s) & (np.cumsum(~sound[::-1])[::-1] <= _WITNESSES)
        self._held = [reports.filter(waiting)] if waiting.any() else []
        self.dropped["dated in the future"] += int((~sound & ~waiting).sum())
        if (newest_s := time_s[sound].max(initial=-np.inf)) > self.now_s:
            self.now_s, self._moved_at_s = float(newest_s), wall_s
        return reports.filter(sound)
