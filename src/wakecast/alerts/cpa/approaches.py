"""The pairs of ships that may come close, and where, when and how they are forecast to meet."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from wakecast.alerts.cpa.pairs import close_pass_probability, closest_approaches, find_pairs
from wakecast.alerts.cpa.sampling import ERRORS, NO_ERROR, ForecastPaths, sample_positions
from wakecast.alerts.scene import Scene
from wakecast.core.arrays import Bools, Floats, Ints, length
from wakecast.core.clock import spell_duration
from wakecast.core.errors import SettingError
from wakecast.core.forecast import Forecast
from wakecast.core.geodesy import KNOT_M_S, to_lat_lon
from wakecast.core.history import UNDER_WAY, History
from wakecast.core.schema import numbers, time_column
from wakecast.tracks.windows import Cases

ENCOUNTER_KINDS = ("overtaking", "crossing", "head-on")
MAX_WITHIN_M = 20_000.0

_KIND_LIMITS_DEG = (45.0, 150.0)  # of the angle between the two courses
_TICK_S = 60.0
_MAX_LEGS = 40
_ANCHORED_OR_MOORED = (1, 5)  # AIS navigational statuses

# Ships travel together if they are this near, and either move alike or were as near five minutes ago.
_TOGETHER_M = 400.0
_ALIKE_M_S = 0.75
_EARLIER_S = 300.0


@dataclass(frozen=True)
class ClosePass:
    """What counts as a close pass: how near, and between which times after the cut-off."""

    within_m: float
    start_s: float
    end_s: float

    def check(self, horizon_s: float) -> None:
        if not 0 < self.within_m <= MAX_WITHIN_M:
            raise SettingError(
                f"the distance must be above 0 and at most {MAX_WITHIN_M:,.0f} m, not {self.within_m}"
            )
        start = spell_duration(self.start_s)
        end = spell_duration(self.end_s)
        if self.start_s >= self.end_s:
            raise SettingError(f"start {start} must come before end {end}")
        if self.end_s > horizon_s:
            raise SettingError(f"the model sees {spell_duration(horizon_s)} ahead, not {end}")

    @property
    def ticks_s(self) -> Floats:
        """The times at which paths are compared. Between them, ships sail straight."""
        legs = min(math.ceil((self.end_s - self.start_s) / _TICK_S), _MAX_LEGS)
        return np.linspace(self.start_s, self.end_s, legs + 1)


def can_meet(scene: Scene, cases: Cases) -> Bools:
    """Moving ships, except slow ones that say they are moored or anchored, and so only swing."""
    tracks = scene.tracks
    is_tied_up = np.isin(numbers(tracks.reports, "status")[cases.row], _ANCHORED_OR_MOORED)
    return (tracks.state[cases.row] == UNDER_WAY) | (tracks.moving[cases.row] & ~is_tied_up)


class Approaches:
    """The closest approach of each pair that may come close, at each of the cases' cut-offs.

    A pair is listed if it misses the distance by at most `margin` times its joint uncertainty.
    """

    def __init__(
        self,
        scene: Scene,
        cases: Cases,
        history: History,
        forecast: Forecast,
        close: ClosePass,
        margin: float,
    ) -> None:
        self._paths = ForecastPaths.of(history, forecast, cases.cutoff_s)
        self._ticks_s = close.ticks_s
        ships = np.flatnonzero(can_meet(scene, cases))
        ships = ships[np.argsort(history.mmsi[ships], kind="stable")]
        xyz, uncertainty_m = self._as_forecast(ships, self._ticks_s)
        now_xyz = self._as_forecast(ships, np.zeros(1))[0][:, 0]

        pairs = find_pairs(xyz, uncertainty_m, cases.cutoff_s[ships], close.within_m, margin)
        independent = _are_independent(history[ships], self._paths.age_s[ships], now_xyz, pairs)
        pairs = np.ascontiguousarray(pairs[:, independent])
        self._pairs = ships[pairs]

        closest_m, tick = closest_approaches(xyz, pairs)
        self.place_xyz, legs_m = _place_and_legs(xyz, pairs, tick)
        tcpa_s = np.interp(tick, np.arange(len(self._ticks_s)), self._ticks_s)
        leg_s = self._ticks_s[1] - self._ticks_s[0]
        lat, lon = to_lat_lon(self.place_xyz)
        one = cases[self._pairs[0]]
        other = cases[self._pairs[1]]
        self.table = pl.DataFrame([*scene.ships(one.row, "_a"), *scene.ships(other.row, "_b")]).select(
            "mmsi_a",
            "mmsi_b",
            closest_m=closest_m,
            closest_time=time_column((one.cutoff_s + tcpa_s).round()),
            kind=_encounter_kinds(legs_m),
            closing_kn=length(legs_m[0] - legs_m[1]) / leg_s / KNOT_M_S,
            apart_m=_apart(now_xyz, pairs).astype(np.float64),
            lat=lat,
            lon=lon,
            name_a="name_a",
            name_b="name_b",
            cutoff=time_column(one.cutoff_s),
        )

    def with_probability(self, rows: Ints, within_m: Floats) -> pl.DataFrame:
        """These rows of the table, with the `probability` that each pair passes within its distance."""
        involved, renumbered = np.unique(self._pairs[:, rows], return_inverse=True)
        samples_xyz, _ = sample_positions(self._paths, involved, self._ticks_s, ERRORS)
        probability = close_pass_probability(samples_xyz, renumbered.reshape(2, len(rows)), within_m)
        after_the_ships = self.table.get_column_index("mmsi_b") + 1
        return self.table[rows].insert_column(after_the_ships, pl.Series("probability", probability))

    def _as_forecast(self, ships: Ints, ticks_s: Floats) -> tuple[Floats, Floats]:
        """Positions [ship, tick, xyz] if the forecasts are exactly right, and their uncertainty."""
        xyz, uncertainty_m = sample_positions(self._paths, ships, ticks_s, NO_ERROR)
        return xyz[:, 0], uncertainty_m


def _place_and_legs(xyz: Floats, pairs: Ints, tick: Floats) -> tuple[Floats, Floats]:
    """The point between the two ships at each fractional tick, and the legs [2, pair, xyz] they are on."""
    last_leg = xyz.shape[1] - 2
    leg = np.minimum(tick.astype(np.intp), last_leg)
    start_xyz = xyz[pairs, leg].astype(np.float64)
    legs_m = xyz[pairs, leg + 1] - start_xyz
    ships_xyz = start_xyz + legs_m * (tick - leg)[:, None]
    return ships_xyz.mean(axis=0), legs_m


def _encounter_kinds(legs_m: Floats) -> pl.Series:
    one_m, other_m = legs_m
    angle_deg = np.degrees(
        np.arctan2(length(np.cross(one_m, other_m)), np.einsum("pi,pi->p", one_m, other_m))
    )
    return pl.Series(ENCOUNTER_KINDS)[np.digitize(angle_deg, _KIND_LIMITS_DEG)]


def _are_independent(history: History, age_s: Floats, now_xyz: Floats, pairs: Ints) -> Bools:
    """Pairs that are not one ship heard twice, do not travel together, and are not both very slow."""
    velocity_m_s = history.speed_m_s[:, None] * history.frames.axes[:, 0]
    move_alike = _apart(velocity_m_s, pairs) < _ALIKE_M_S
    have_a_past = (history.tracked_s[pairs] >= _EARLIER_S / 2).all(axis=0)
    were_near = have_a_past & (_apart(_earlier_xyz(history, age_s), pairs) < _TOGETHER_M)
    together = (_apart(now_xyz, pairs) < _TOGETHER_M) & (move_alike | were_near)

    one_mmsi, other_mmsi = history.mmsi[pairs]
    one_is_under_way = (history.state[pairs] == UNDER_WAY).any(axis=0)
    return (one_mmsi != other_mmsi) & ~together & one_is_under_way


def _earlier_xyz(history: History, age_s: Floats) -> Floats:
    """Where each ship was `_EARLIER_S` before the cut-off, or at the start of its track."""
    lag_s = np.minimum(_EARLIER_S, history.tracked_s) - age_s
    last_step = history.past_m.shape[1] - 1
    step = (lag_s / history.timing.step_s).round().clip(0, last_step).astype(np.intp)
    earlier_m = history.past_m[np.arange(len(history)), step]
    return history.frames.origin_xyz + np.einsum("ci,cij->cj", earlier_m, history.frames.axes)


def _apart(vectors: Floats, pairs: Ints) -> Floats:
    return length(vectors[pairs[0]] - vectors[pairs[1]])
