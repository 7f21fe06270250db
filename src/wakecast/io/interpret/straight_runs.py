"""Finds where ships sailed straight, to compare what their reports say with what they did."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from wakecast.core.arrays import Bools, Floats, Ints, Rows
from wakecast.core.geodesy import EARTH_RADIUS_M, KNOT_M_S, wrap_180
from wakecast.core.schema import numbers, unix_seconds
from wakecast.io.interpret.sampling import ship_keys

# Reports are thinned to about this distance, so that noise in the positions matters little.
_LEG_M = 100.0
_LONGEST_LEG_S = 7200.0
_SLOWEST_KN = 2.0
_FASTEST_KN = 60.0
_MOST_TURN_DEG = 20.0
_MOST_SPEED_RATIO = 1.3
# One ship with many reports and a broken sensor must not decide for all ships.
_MOST_VOTES_PER_SHIP = 10
_EARLIEST_SHARE = 0.1


@dataclass(frozen=True)
class Runs(Rows):
    """Reports that a ship reached and left at much the same speed and course. They are in order of time."""

    row: Ints  # in the table that they come from
    speed_kn: Floats
    course_deg: Floats
    swapped_course_deg: Floats  # if latitude and longitude were exchanged
    weight: Floats

    def support(self, claim: Bools, among: Bools, *, share: float, fewest: int) -> bool:
        """Whether a claim holds for more than a share of the runs that can test it.

        It must hold for the earliest too, so that later reports cannot discredit those before a cut-off.
        """
        claim = claim[among]
        weight = self.weight[among]
        if len(claim) < fewest:
            return False
        earliest = slice(max(fewest, int(len(claim) * _EARLIEST_SHARE)))
        return all(np.average(claim[part], weights=weight[part]) > share for part in (slice(None), earliest))


class Legs:
    """The steps between successive rows of a table. Only those within one ship are `real`."""

    def __init__(self, table: pl.DataFrame) -> None:
        self._ship = ship_keys(table["mmsi"])
        self._time_s = unix_seconds(table["time"])
        self._lat = numbers(table, "lat")
        self._lon = numbers(table, "lon")
        usable = np.isfinite(self._time_s) & (np.abs(self._lat) <= 90) & (np.abs(self._lon) <= 180)
        rows = np.flatnonzero(usable & table["mmsi"].is_not_null().to_numpy())
        self._join(rows[np.lexsort((self._time_s[rows], self._ship[rows]))])

    def _join(self, rows: Ints) -> None:
        self.rows = rows
        self.real = np.diff(self._ship[rows]) == 0
        self.span_s = np.diff(self._time_s[rows])
        self._north = np.radians(np.diff(self._lat[rows]))
        self._east = np.radians(wrap_180(np.diff(self._lon[rows])))
        self._east_scale = np.cos(np.radians(self._lat[rows[1:]]))
        self.length_m = EARTH_RADIUS_M * np.hypot(self._north, self._east * self._east_scale)

    @property
    def too_fast(self) -> Bools:
        return self.length_m > np.maximum(_FASTEST_KN * KNOT_M_S * self.span_s, _LEG_M)

    def straight_runs(self) -> Runs:
        """This thins the legs. A run is a pair of them: the one `before` a report, and the one `after`."""
        self._thin()
        timed = self.real & (self.span_s > 0) & (self.span_s <= _LONGEST_LEG_S)
        speed_kn = self.length_m / np.where(timed, self.span_s, np.inf) / KNOT_M_S
        course_deg = np.degrees(np.arctan2(self._east * self._east_scale, self._north))
        sailing = (self.length_m > _LEG_M / 2) & (speed_kn > _SLOWEST_KN) & (speed_kn < _FASTEST_KN)

        before = np.flatnonzero(sailing[:-1] & sailing[1:])
        after = before + 1
        turn_deg = wrap_180(course_deg[after] - course_deg[before])
        speed_change = np.abs(np.log(speed_kn[after] / speed_kn[before]))
        steady = (np.abs(turn_deg) < _MOST_TURN_DEG) & (speed_change < np.log(_MOST_SPEED_RATIO))

        kept, weight = self._of_steady_ships(self.rows[after], steady)
        before = before[kept]
        after = after[kept]
        return Runs(
            row=self.rows[after],
            speed_kn=(speed_kn[before] + speed_kn[after]) / 2,
            course_deg=course_deg[before] + turn_deg[kept] / 2,
            swapped_course_deg=self._swapped_course_deg(before, after),
            weight=weight,
        )

    def _thin(self) -> None:
        legs_sailed = np.cumsum(np.where(self.real, self.length_m, _LEG_M)) // _LEG_M
        is_further = np.diff(legs_sailed, prepend=0) > 0
        self._join(np.concatenate([self.rows[:1], self.rows[1:][is_further]]))

    def _of_steady_ships(self, rows: Ints, steady: Bools) -> tuple[Ints, Floats]:
        """Which steady runs count, in order of time, and their weights.

        Noise lines up now and then, but not for most of a ship's legs.
        """
        _, ship = np.unique(self._ship[rows], return_inverse=True)
        runs_of_ship = np.bincount(ship, steady)[ship]
        kept = np.flatnonzero(steady & (runs_of_ship >= np.bincount(ship)[ship] / 2))
        kept = kept[np.argsort(self._time_s[rows[kept]], kind="stable")]
        return kept, np.minimum(1, _MOST_VOTES_PER_SHIP / runs_of_ship[kept])

    def _swapped_course_deg(self, before: Ints, after: Ints) -> Floats:
        east_scale = np.cos(np.radians(self._lon[self.rows[after]]))
        east = (self._north[before] + self._north[after]) * east_scale
        north = self._east[before] + self._east[after]
        return np.degrees(np.arctan2(east, north))
