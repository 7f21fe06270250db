"""What a stopped ship's own reports tell: how long it has lain still, and whether it is stirring."""

from dataclasses import dataclass

import numpy as np

from wakecast.core.arrays import Arrays, Bools, Floats, Ints, length, squash
from wakecast.core.geodesy import wrap_180
from wakecast.core.schema import numbers
from wakecast.leaving.visibility import LOOK_BACK_S
from wakecast.parallel.compiled import compiled
from wakecast.tracks.tracks import Tracks

_LAGS_MIN = (1, 2, 3, 4, 5, 7, 10, 13, 16, 20, 40, 80, 120)
_LAGS_S = 60.0 * np.array(_LAGS_MIN)
# Each of these is among the lags above.
_SPAN_ENDS_MIN = (2, 5, 10, 20, 40, 80, 120)
_TURN_LAGS_MIN = (2, 5, 10, 20)
_COMPASS_LAG_MIN = 80
_JUST_NOW_MIN = 5
_LATELY_MIN = 20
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
        motion = self._creeping() | self._turning() | self._restlessness()
        return self._stay() | motion | self._reporting() | self._status()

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
        before = np.maximum(self.rows - 1, self._rows_at(_LAGS_MIN[-1]))
        features = {
            "speed": squash(np.nan_to_num(sog[self.rows]), 0.1),
            "speed_before": squash(np.nan_to_num(sog[before]), 0.1),
            "last_step": squash(length(self.tracks.xyz[self.rows] - self.tracks.xyz[before]), 5) / 2,
        }
        for lag_min in _SPAN_ENDS_MIN:
            features[f"moved_in_{lag_min}"] = squash(self.moved_m[:, _LAGS_MIN.index(lag_min)], 5) / 2
        return features

    def _turning(self) -> Arrays:
        heading_deg = numbers(self.tracks.reports, "heading")
        now_deg = heading_deg[self.rows]
        has_heading = np.isfinite(now_deg)
        features = {
            "has_heading": has_heading,
            "compass_switched_on": has_heading & np.isnan(heading_deg[self._rows_at(_COMPASS_LAG_MIN)]),
        }
        for lag_min in _TURN_LAGS_MIN:
            turned_deg = np.abs(wrap_180(now_deg - heading_deg[self._rows_at(lag_min)]))
            features[f"turned_in_{lag_min}"] = squash(np.nan_to_num(turned_deg), 2)
        return features

    def _restlessness(self) -> Arrays:
        """Small movements back and forth, as of a ship that holds its place by its engines."""
        reports = self.tracks.reports
        rows = np.vstack([self.rows, self.lagged_rows.T[: _LAGS_MIN.index(_LATELY_MIN) + 1]])
        speed_kn = np.fmax(numbers(reports, "sog")[rows[:-1]], 0)
        yaw_deg = np.fmax(np.abs(wrap_180(np.diff(numbers(reports, "heading")[rows], axis=0))), 0)
        course_changed = np.abs(np.diff(numbers(reports, "cog")[rows], axis=0)) > 0
        step_m = length(np.diff(self.tracks.xyz.take(rows, axis=0), axis=0))

        features: Arrays = {}
        split = _LAGS_MIN.index(_JUST_NOW_MIN) + 1
        for name, steps in {"just_now": slice(split), "lately": slice(split, None)}.items():
            features |= {
                f"speed_{name}": squash(speed_kn[steps].mean(axis=0), 0.05),
                f"yaw_{name}": squash(yaw_deg[steps].mean(axis=0), 0.3),
                f"course_changes_{name}": course_changed[steps].mean(axis=0),
                f"steps_{name}": squash(step_m[steps].mean(axis=0), 1),
            }
        return features

    def _reporting(self) -> Arrays:
        """A ship reports every three minutes while its status is moored, and far more often otherwise."""
        features = {}
        newer = self.rows
        gap_s = np.full(len(newer), _SHORTEST_GAP_S)
        for lag_min in _SPAN_ENDS_MIN:
            older = self._rows_at(lag_min)
            elapsed_s = self.tracks.time_s[newer] - self.tracks.time_s[older]
            # A span without a report of its own lies within the gap of the span before it.
            gap_s = np.where(newer > older, elapsed_s / np.maximum(newer - older, 1), gap_s)
            features[f"gap_at_{lag_min}"] = np.log(np.maximum(gap_s / _SHORTEST_GAP_S, 1))
            newer = older
        return features

    def _status(self) -> Arrays:
        status = numbers(self.tracks.reports, "status")
        now = status[self.rows]
        is_moored = np.isin(now, _AT_ANCHOR_OR_MOORED)
        is_under_way = (now < _NOT_DEFINED) & ~is_moored
        was_moored = np.isin(status[self.lagged_rows], _AT_ANCHOR_OR_MOORED)
        was_moored_lately = was_moored[:, : _LAGS_MIN.index(_LATELY_MIN) + 1].any(axis=1)
        return {
            "status_moored": is_moored,
            "status_lately_under_way": is_under_way & was_moored_lately,
            "status_under_way_again": is_under_way & was_moored.any(axis=1),
        }

    def _rows_at(self, lag_min: int) -> Ints:
        return self.lagged_rows[:, _LAGS_MIN.index(lag_min)]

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
