"""The risk that two moving ships pass close to each other."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from wakecast.alerts.alerts import ENCOUNTER, findings
from wakecast.alerts.defaults import AHEAD_S
from wakecast.alerts.pairs import approaches, find_pairs, weigh
from wakecast.alerts.scene import Scene, first_check_s
from wakecast.alerts.surroundings import from_routes_m
from wakecast.alerts.voyages import AS_FORECAST, ERRORS, Voyages, sail
from wakecast.core.arrays import Bools, Floats, Ints, length
from wakecast.core.clock import Duration, duration_s, spell_duration
from wakecast.core.errors import SettingError
from wakecast.core.forecast import Forecast
from wakecast.core.geodesy import KNOT_M_S, to_lat_lon
from wakecast.core.history import UNDER_WAY, History
from wakecast.core.schema import numbers, time_column, unix_seconds
from wakecast.pipeline.model import Model
from wakecast.tracks.windows import Cases

KINDS = ("overtaking", "crossing", "head-on")
MAX_WITHIN_M = 20_000.0

_KIND_LIMITS_DEG = (45.0, 150.0)  # of the angle between the two courses
_TICK_S, _MAX_TICKS = 60.0, 40
# How far outside the distance, in their joint doubt, forecasts are still weighed: to list, and to alert.
_ANY_RISK, _HIGH_RISK = 1.5, 0.2
# Ships travel together if they are this near, and either move alike or were as near five minutes ago.
_TOGETHER_M = 400.0
_ALIKE_M_S = 0.75
_EARLIER_S = 300.0
_ANCHORED_OR_MOORED = (1, 5)
# A tug or a pilot boat comes alongside more gently than this.
_ALARMING_KN = 4.0
# Where so many passages run within this distance, ships pass close all day, and only far closer is news.
_CHANNEL_PASSAGES = 3
_CHANNEL_M = 150.0
CHANNEL_SHARE = 0.2
# No forecast that is sure enough for an alert outruns this share of the ship's speed, and this much more.
_FASTEST_PACE, _GATHERED_M_S = 1.3, 1.5
_MAX_WEIGHED = 2000  # for alerts, at one cut-off: the closest


@dataclass(frozen=True)
class Pass:
    """What counts as a close pass: how near, and between which times after the cut-off."""

    within_m: float
    start_s: float
    end_s: float

    def check(self, horizon_s: float) -> Pass:
        if not 0 < self.within_m <= MAX_WITHIN_M:
            raise SettingError(
                f"the distance must be above 0 and at most {MAX_WITHIN_M:,.0f} m, not {self.within_m}"
            )
        if self.start_s >= self.end_s:
            raise SettingError(
                f"start {spell_duration(self.start_s)} must come before end {spell_duration(self.end_s)}"
            )
        if self.end_s > horizon_s:
            raise SettingError(
                f"the model sees {spell_duration(horizon_s)} ahead, not {spell_duration(self.end_s)}"
            )
        return self

    @property
    def ticks_s(self) -> Floats:
        return np.linspace(
            self.start_s, self.end_s, 1 + min(math.ceil((self.end_s - self.start_s) / _TICK_S), _MAX_TICKS)
        )


@dataclass(frozen=True)
class EncounterRule:
    close: Pass
    probability: float

    @classmethod
    def of(cls, model: Model, within_m: float, probability: float, ahead: Duration | None) -> EncounterRule:
        if not 0.05 <= probability < 1:
            raise SettingError(f"the probability must be from 0.05 to below 1, not {probability}")
        ahead_s = min(AHEAD_S, model.timing.horizon_s) if ahead is None else duration_s(ahead, "ahead")
        return cls(Pass(float(within_m), 0.0, ahead_s).check(model.timing.horizon_s), probability)


def at_risk(scene: Scene, cases: Cases) -> Bools:
    """Moving ships, but for those that say they are moored or anchored and only swing."""
    tracks = scene.tracks
    tied_up = np.isin(numbers(tracks.reports, "status")[cases.row], _ANCHORED_OR_MOORED)
    return (tracks.state[cases.row] == UNDER_WAY) | (tracks.moving[cases.row] & ~tied_up)


class Encounters:
    """The pairs that may come close, at each of the cases' cut-offs, and how they are forecast to meet."""

    def __init__(
        self, scene: Scene, cases: Cases, history: History, forecast: Forecast, close: Pass, reach: float
    ) -> None:
        self.voyages, self.ticks_s = Voyages.of(history, forecast, cases.cutoff_s), close.ticks_s
        ships = np.flatnonzero(at_risk(scene, cases))
        ships = ships[np.argsort(history.mmsi[ships], kind="stable")]
        xyz, doubt_m = sail(self.voyages, ships, self.ticks_s, AS_FORECAST)
        now_xyz, xyz = sail(self.voyages, ships, np.zeros(1), AS_FORECAST)[0][:, 0, 0], xyz[:, 0]
        pairs = find_pairs(xyz, doubt_m, cases.cutoff_s[ships], close.within_m, reach)
        pairs = np.ascontiguousarray(
            pairs[:, _strangers(history[ships], self.voyages.age_s[ships], now_xyz, pairs)]
        )

        closest_m, tick = approaches(xyz, pairs)
        leg = np.minimum(tick.astype(np.intp), len(self.ticks_s) - 2)
        start_xyz = xyz[pairs, leg].astype(np.float64)
        legs_m = xyz[pairs, leg + 1] - start_xyz
        angle_deg = np.degrees(np.arctan2(length(np.cross(*legs_m)), np.einsum("pi,pi->p", *legs_m)))
        self.pairs, self.place_xyz = ships[pairs], (start_xyz + legs_m * (tick - leg)[:, None]).mean(axis=0)
        one, other = cases[self.pairs[0]], cases[self.pairs[1]]
        lat, lon = to_lat_lon(self.place_xyz)
        self.table = pl.DataFrame([*scene.ships(one.row, "_a"), *scene.ships(other.row, "_b")]).select(
            "mmsi_a",
            "mmsi_b",
            closest_m=closest_m,
            closest_time=time_column(
                (one.cutoff_s + np.interp(tick, np.arange(len(self.ticks_s)), self.ticks_s)).round()
            ),
            kind=pl.Series(KINDS)[np.digitize(angle_deg, _KIND_LIMITS_DEG)],
            closing_kn=length(legs_m[0] - legs_m[1]) / (self.ticks_s[1] - self.ticks_s[0]) / KNOT_M_S,
            apart_m=length(now_xyz[pairs[0]] - now_xyz[pairs[1]]).astype(np.float64),
            lat=lat,
            lon=lon,
            name_a="name_a",
            name_b="name_b",
            cutoff=time_column(one.cutoff_s),
        )

    def weighed(self, rows: Ints, within_m: Floats) -> pl.DataFrame:
        """These rows of the table, with the `probability` that each pair passes within its distance."""
        involved, numbered = np.unique(self.pairs[:, rows], return_inverse=True)
        drawn_xyz = sail(self.voyages, involved, self.ticks_s, ERRORS)[0]
        return self.table[rows].insert_column(
            2, pl.Series("probability", weigh(drawn_xyz, numbered.reshape(2, len(rows)), within_m))
        )


def assess(scene: Scene, cases: Cases, history: History, forecast: Forecast, close: Pass) -> pl.DataFrame:
    """One row per pair with any risk."""
    met = Encounters(scene, cases, history, forecast, close, _ANY_RISK)
    return met.weighed(np.arange(len(met.table)), np.full(len(met.table), close.within_m))


def find_encounters(
    scene: Scene, cases: Cases, history: History, forecast: Forecast, close: Pass
) -> pl.DataFrame:
    """The findings that may deserve an alert."""
    met = Encounters(scene, cases, history, forecast, close, _HIGH_RISK)
    rows = (
        met.table.with_row_index()
        .filter(pl.col("closing_kn") >= _ALARMING_KN, pl.col("closest_m") < 2 * close.within_m)
        .filter(pl.col("closest_m").rank("ordinal").over("cutoff") <= _MAX_WEIGHED)["index"]
        .to_numpy()
    )
    # Passages from before either ship was forecast to be here.
    known_s = unix_seconds(met.table["cutoff"])[rows] - close.end_s
    in_channel = (
        from_routes_m(scene, met.place_xyz[rows], known_s, _CHANNEL_PASSAGES, _CHANNEL_M) < _CHANNEL_M
    )
    within_m = close.within_m * np.where(in_channel, CHANNEL_SHARE, 1)
    minutes = (pl.col("closest_time") - pl.col("cutoff")).dt.total_seconds() / 60
    reason = pl.format(
        "{}: they are forecast to pass {} m apart {}, and are {}% likely to come within {} m.",
        pl.col("kind").replace_strict({kind: kind.capitalize() for kind in KINDS}, return_dtype=pl.String)
        + pl.Series(["", " in a channel"])[in_channel.astype(int)],
        pl.col("closest_m").round().cast(int),
        pl.when(minutes < 0.5)
        .then(pl.lit("now"))
        .otherwise(pl.format("in {} min", minutes.round().cast(int))),
        (100 * pl.col("probability")).round().cast(int).clip(upper_bound=99),
        pl.Series(within_m).round().cast(int),
    )
    named = met.weighed(rows, within_m).rename(
        {"mmsi_a": "mmsi", "name_a": "name", "mmsi_b": "other_mmsi", "name_b": "other_name"}
    )
    return findings(named.with_columns(score="probability", encounter="kind", reason=reason), ENCOUNTER)


def review_encounters(scene: Scene, close: Pass, cases: Cases) -> pl.DataFrame:
    """`find_encounters` for ships `at_risk` at past checks. Lone ones get no forecast, and a report one."""
    tracks = scene.tracks
    top_m_s = _FASTEST_PACE * length(tracks.velocity_m_s[cases.row]) + _GATHERED_M_S
    range_m = top_m_s * (cases.cutoff_s + close.end_s - tracks.time_s[cases.row])
    here_xyz, range_m = (
        np.stack([part, part], axis=1, dtype=np.float32) for part in (tracks.xyz[cases.row], range_m)
    )
    cases = cases[np.unique(find_pairs(here_xyz, range_m, cases.cutoff_s, close.within_m, 1.0))]

    rows, own = np.unique(cases.row, return_inverse=True)
    history, forecast = scene.forecast(Cases(rows, first_check_s(tracks.time_s[rows])))
    return find_encounters(scene, cases, history[own], forecast[own], close)


def _strangers(history: History, age_s: Floats, now_xyz: Floats, pairs: Ints) -> Bools:
    """Pairs that are not one ship heard twice, not travelling together, and not both at a crawl."""
    frames, last = history.frames, history.past_m.shape[1] - 1
    lag = ((np.minimum(_EARLIER_S, history.tracked_s) - age_s) / history.timing.step_s).round().clip(0, last)
    earlier_m = history.past_m[np.arange(len(history)), lag.astype(np.intp)]
    earlier_xyz = frames.origin_xyz + np.einsum("ci,cij->cj", earlier_m, frames.axes)

    def apart(vectors: Floats) -> Floats:
        return length(vectors[pairs[0]] - vectors[pairs[1]])

    alike = apart(history.speed_m_s[:, None] * frames.axes[:, 0]) < _ALIKE_M_S
    were_near = (apart(earlier_xyz) < _TOGETHER_M) & (history.tracked_s[pairs] >= _EARLIER_S / 2).all(axis=0)
    together = (apart(now_xyz) < _TOGETHER_M) & (alike | were_near)
    one, other = history.mmsi[pairs]
    return (one != other) & ~together & (history.state[pairs] == UNDER_WAY).any(axis=0)
