"""Two moving ships that are likely to pass close to each other."""

from __future__ import annotations

import numpy as np
import polars as pl

from wakecast.alerts.check import Check
from wakecast.alerts.cpa.approaches import ENCOUNTER_KINDS, Approaches, ClosePass, can_meet
from wakecast.alerts.cpa.pairs import find_pairs
from wakecast.alerts.defaults import AHEAD_S, LEAST_PROBABILITY
from wakecast.alerts.findings import either
from wakecast.alerts.protocol import Rule
from wakecast.alerts.scene import MAX_AGE_S, Scene, first_check_s
from wakecast.alerts.surroundings import from_passages_m
from wakecast.core.arrays import Bools, Floats, Ints, length
from wakecast.core.clock import Duration, duration_s
from wakecast.core.errors import SettingError
from wakecast.core.forecast import Forecast
from wakecast.core.history import History
from wakecast.core.schema import unix_seconds
from wakecast.pipeline.model import Model
from wakecast.tracks.windows import Cases

# A pair is a candidate if it misses the distance by at most this share of its joint uncertainty.
_CANDIDATE_MARGIN = 0.2
_MAX_CANDIDATES = 2000  # at one cut-off; the closest are kept
# A tug or a pilot boat comes alongside more slowly than this.
_LEAST_CLOSING_KN = 4.0

# Where so many passages run within this distance, ships pass close all day. Only a far closer pass counts.
_CHANNEL_PASSAGES = 3
_CHANNEL_M = 150.0
_CHANNEL_SHARE = 0.2

# A forecast that is sure enough for an alert is never faster than this factor and this gain allow.
_MAX_SPEED_FACTOR = 1.3
_MAX_SPEED_GAIN_M_S = 1.5


class EncounterRule(Rule):
    """Its score is the probability of a close pass. The live watch runs it every second."""

    kind = "encounter"
    title = "Close pass"
    key = ("mmsi", "other_mmsi")
    details = ("probability", "closest_m", "closest_time", "other_name", "encounter")
    priority = 1
    abnormal = False
    max_delay_s = 0.0

    def __init__(self, close: ClosePass, probability: float) -> None:
        self.close = close
        self.level = probability

    @classmethod
    def of(cls, model: Model, within_m: float, probability: float, ahead: Duration | None) -> EncounterRule:
        """From a user's options, which are checked."""
        if not LEAST_PROBABILITY <= probability < 1:
            raise SettingError(
                f"the probability must be from {LEAST_PROBABILITY} to below 1, not {probability}"
            )
        horizon_s = model.timing.horizon_s
        ahead_s = min(AHEAD_S, horizon_s) if ahead is None else duration_s(ahead, "ahead")
        close = ClosePass(float(within_m), start_s=0.0, end_s=ahead_s)
        close.check(horizon_s)
        return cls(close, probability)

    def find(self, check: Check) -> pl.DataFrame:
        cases = check.due(check.present[check.age_s(check.present) <= MAX_AGE_S])
        return self.find_among(check.scene, cases[can_meet(check.scene, cases)])

    def find_among(self, scene: Scene, cases: Cases) -> pl.DataFrame:
        """For ships that `can_meet`. Each report is forecast once, and only if another ship is in reach."""
        cases = self._in_reach_of_another(scene, cases)
        rows, row_of_case = np.unique(cases.row, return_inverse=True)
        history, forecast = scene.forecast(Cases(rows, first_check_s(scene.tracks.time_s[rows])))
        return self.find_in_forecast(scene, cases, history[row_of_case], forecast[row_of_case])

    def find_in_forecast(
        self, scene: Scene, cases: Cases, history: History, forecast: Forecast
    ) -> pl.DataFrame:
        """For cases that already have their forecasts."""
        approaches = Approaches(scene, cases, history, forecast, self.close, _CANDIDATE_MARGIN)
        rows = self._candidates(approaches.table)
        in_channel = self._in_channel(scene, approaches, rows)
        within_m = self.close.within_m * np.where(in_channel, _CHANNEL_SHARE, 1)
        table = approaches.with_probability(rows, within_m).rename(
            {"mmsi_a": "mmsi", "name_a": "name", "mmsi_b": "other_mmsi", "name_b": "other_name"}
        )
        return table.with_columns(score="probability", encounter="kind", reason=_reason(in_channel, within_m))

    def _in_reach_of_another(self, scene: Scene, cases: Cases) -> Cases:
        tracks = scene.tracks
        top_speed_m_s = _MAX_SPEED_FACTOR * length(tracks.velocity_m_s[cases.row]) + _MAX_SPEED_GAIN_M_S
        reach_m = top_speed_m_s * (cases.cutoff_s + self.close.end_s - tracks.time_s[cases.row])
        # Each ship counts as standing still for two ticks, with its reach as its uncertainty.
        xyz = np.stack([tracks.xyz[cases.row]] * 2, axis=1, dtype=np.float32)
        uncertainty_m = np.stack([reach_m] * 2, axis=1, dtype=np.float32)
        pairs = find_pairs(xyz, uncertainty_m, cases.cutoff_s, self.close.within_m, margin=1.0)
        return cases[np.unique(pairs)]

    def _candidates(self, table: pl.DataFrame) -> Ints:
        closest_m = pl.col("closest_m")
        return (
            table.with_row_index()
            .filter(pl.col("closing_kn") >= _LEAST_CLOSING_KN, closest_m < 2 * self.close.within_m)
            .filter(closest_m.rank("ordinal").over("cutoff") <= _MAX_CANDIDATES)
            .get_column("index")
            .to_numpy()
        )

    def _in_channel(self, scene: Scene, approaches: Approaches, rows: Ints) -> Bools:
        # Only passages from before either ship was forecast to be here.
        known_s = unix_seconds(approaches.table["cutoff"])[rows] - self.close.end_s
        xyz = approaches.place_xyz[rows]
        return from_passages_m(scene, xyz, known_s, rank=_CHANNEL_PASSAGES, max_m=_CHANNEL_M) < _CHANNEL_M


def _reason(in_channel: Bools, within_m: Floats) -> pl.Expr:
    tcpa_min = (pl.col("closest_time") - pl.col("cutoff")).dt.total_seconds() / 60
    in_minutes = pl.format("in {} min", tcpa_min.round().cast(int))
    capitalised = {kind: kind.capitalize() for kind in ENCOUNTER_KINDS}
    return pl.format(
        "{}{}: they are forecast to pass {} m apart {}, and are {}% likely to come within {} m.",
        pl.col("kind").replace_strict(capitalised, return_dtype=pl.String),
        either(in_channel, " in a channel"),
        pl.col("closest_m").round().cast(int),
        pl.when(tcpa_min < 0.5).then(pl.lit("now")).otherwise(in_minutes),
        (100 * pl.col("probability")).round().cast(int).clip(upper_bound=99),
        pl.Series(within_m).round().cast(int),
    )
