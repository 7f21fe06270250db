"""What a stopped ship's own reports tell: how long it has lain still, and whether it is stirring."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from wakecast.core.arrays import Arrays, Bools, Floats, Ints, length, squash
from wakecast.core.geodesy import wrap_180
from wakecast.core.schema import numbers
from wakecast.leaving.visibility import LOOK_BACK_S
from wakecast.parallel.compiled import compiled
from wakecast.tracks.tracks import Tracks

_LAGS_MIN = (2, 5, 10, 20, 40, 80, 120)
_LAGS_S = 60.0 * np.array(_LAGS_MIN)
# The ship has lain still since it was last this far away. Swinging at anchor is mostly less.
_STILL_M = 150.0
# Receivers that keep every report then look like archives that keep one a minute.
_SHORTEST_GAP_S = 60.0
_AT_ANCHOR_OR_MOORED = (1, 5)
_NOT_DEFINED = 15
_LEAST_SCATTER_M = 2.0


@dataclass(frozen=True)
class OwnReports:
    """The reports behind each case, at some lags. A lag from before the first report gives that report."""

    tracks: Tracks
    rows: Ints
    lagged_rows: Ints  # [case, lag]
    moved_m: Floats  # [case, lag]
    still_since: Ints  # the first row of the present stay
    last_moving: Ints  # -1 if the ship was not seen to move
    moving_s: Floats

    @classmethod
    def read(cls, tracks: Tracks, rows: Ints, from_s: Floats) -> OwnReports:
        """Read back from each row, but not to before its `from_s`."""
        found = _look_back(tracks.time_s, tracks.xyz, tracks.moving, rows, tracks.first_row(rows), from_s)
        return cls(tracks, rows, *found)

    @property
    def still_s(self) -> Floats:
        return self._since_s(self.still_since)

    @property
    def scatter_m(self) -> Floats:
        """The standard deviation, along each axis, of the ship's wandering during this stay."""
        is_in_stay = self.lagged_rows >= self.still_since[:, None]
        squares = np.where(is_in_stay, self.moved_m, 0) ** 2
        mean_square = squares.sum(axis=1) / np.maximum(is_in_stay.sum(axis=1), 1)
        return np.sqrt(mean_square / 2) + _LEAST_SCATTER_M

    def features(self) -> Arrays:
        return self._stay() | self._creeping() | self._turning() | self._reporting() | self._status()

    def _stay(self) -> Arrays:
        oldest = self.lagged_rows[:, -1]
        was_moving = self.last_moving >= 0
        return {
            "still": squash(self.still_s, 300),
            "tracked": squash(self._since_s(oldest), 300),
            "saw_arrival": self.still_since > oldest,
            "saw_moving": was_moving,
            "since_moving": squash(np.where(was_moving, self._since_s(self.last_moving), LOOK_BACK_S), 120),
            "time_moving": squash(self.moving_s, 120),
        }

    def _creeping(self) -> Arrays:
        sog = numbers(self.tracks.reports, "sog")
        before = np.maximum(self.rows - 1, self.lagged_rows[:, -1])
        features = {
            "speed": squash(np.nan_to_num(sog[self.rows]), 0.1),
            "speed_before": squash(np.nan_to_num(sog[before]), 0.1),
            "last_step": squash(length(self.tracks.xyz[self.rows] - self.tracks.xyz[before]), 5) / 2,
        }
        moved = squash(self.moved_m, 5) / 2
        return features | {f"moved_in_{lag}": moved[:, index] for index, lag in enumerate(_LAGS_MIN)}

    def _turning(self) -> Arrays:
        heading_deg = numbers(self.tracks.reports, "heading")
        now_deg = heading_deg[self.rows]
        turned_deg = np.abs(wrap_180(now_deg[:, None] - heading_deg[self.lagged_rows[:, :4]]))
        turned = squash(np.nan_to_num(turned_deg), 2)
        features = {f"turned_in_{_LAGS_MIN[index]}": part for index, part in enumerate(turned.T)}
        had_no_heading = np.isnan(heading_deg[self.lagged_rows[:, -2]])
        has_heading = np.isfinite(now_deg)
        return features | {"has_heading": has_heading, "compass_switched_on": has_heading & had_no_heading}

    def _reporting(self) -> Arrays:
        """A ship reports every three minutes while its status is moored, and far more often otherwise."""
        newer = np.column_stack([self.rows, self.lagged_rows[:, :-1]])
        reports = newer - self.lagged_rows
        elapsed_s = self.tracks.time_s[newer] - self.tracks.time_s[self.lagged_rows]
        gap_s = np.maximum(elapsed_s / np.maximum(reports, 1), _SHORTEST_GAP_S)
        gaps = np.log(gap_s / _SHORTEST_GAP_S)
        for index in range(1, len(_LAGS_MIN)):
            # A span without a report of its own lies within the gap of the span before it.
            gaps[:, index] = np.where(reports[:, index] > 0, gaps[:, index], gaps[:, index - 1])
        return {f"gap_at_{lag}": gaps[:, index] for index, lag in enumerate(_LAGS_MIN)}

    def _status(self) -> Arrays:
        status = np.full((len(self.rows), 1 + len(_LAGS_MIN)), np.nan)
        if "status" in self.tracks.reports.columns:
            status = numbers(self.tracks.reports, "status")[np.column_stack([self.rows, self.lagged_rows])]
        is_moored = np.isin(status, _AT_ANCHOR_OR_MOORED)
        is_under_way = (status[:, 0] < _NOT_DEFINED) & ~is_moored[:, 0]
        return {
            "status_moored": is_moored[:, 0],
            "status_just_under_way": is_under_way & is_moored[:, 1:4].any(axis=1),
            "status_lately_under_way": is_under_way & is_moored.any(axis=1),
        }

    def _since_s(self, earlier: Ints) -> Floats:
        return self.tracks.time_s[self.rows] - self.tracks.time_s[earlier]


@compiled
def _look_back(
    time_s: Floats, xyz: Floats, moving: Bools, rows: Ints, first: Ints, from_s: Floats
) -> tuple[Ints, Floats, Ints, Ints, Floats]:
    """The fields of `OwnReports`, from `lagged_rows` on."""
    lagged_rows = np.empty((len(rows), len(_LAGS_S)), np.int64)
    moved_m = np.empty((len(rows), len(_LAGS_S)))
    still_since = np.empty(len(rows), np.int64)
    last_moving = np.empty(len(rows), np.int64)
    moving_s = np.empty(len(rows))
    for case in range(len(rows)):
        now = rows[case]
        row = now
        square_m2 = 0.0
        still_since[case] = now
        last_moving[case] = -1
        moving_s[case] = 0.0
        for lag in range(len(_LAGS_S)):
            until_s = time_s[now] - _LAGS_S[lag]
            while row > first[case] and time_s[row] > until_s and time_s[row - 1] >= from_s[case]:
                row -= 1
                square_m2 = 0.0
                for axis in range(3):
                    square_m2 += (xyz[row, axis] - xyz[now, axis]) ** 2
                if still_since[case] == row + 1 and square_m2 < _STILL_M**2:
                    still_since[case] = row
                if moving[row]:
                    moving_s[case] += time_s[row + 1] - time_s[row]
                    if last_moving[case] < 0:
                        last_moving[case] = row
            lagged_rows[case, lag] = row
            moved_m[case, lag] = np.sqrt(square_m2)
    return lagged_rows, moved_m, still_since, last_moving, moving_s
