"""The check for collision risks that runs every second. Only ships that converge are cleaned and forecast."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from wakecast.alerts.findings import least_useful_score
from wakecast.alerts.rules.encounter import EncounterRule
from wakecast.alerts.scene import Scene
from wakecast.collision.danger import Converging, Encounters
from wakecast.collision.meetings import ships_to_pair
from wakecast.core.forecast import Forecast
from wakecast.core.history import History
from wakecast.live.engine.kept_forecasts import KeptForecasts, Tolerance
from wakecast.live.engine.present import Present
from wakecast.pipeline.predictor import Predictor
from wakecast.tracks.tracks import Tracks
from wakecast.tracks.windows import Cases, build_history

# Up to this many pairs, scoring them twice would cost more than it saves.
MAX_PAIRS_SCORED_AT_ONCE = 50

# A ship that has held its course and speed has about the same route ahead of it as a moment ago.
_STEADY = Tolerance(time_s=30.0, position_m=500.0, velocity_m_s=0.5)
# A pair that scores this share of the level by such routes is scored again by new ones.
_DOUBTFUL_SHARE = 0.125


@dataclass(frozen=True)
class _ByKeptRoutes(Predictor):
    routes: KeptForecasts = field(default_factory=KeptForecasts)

    def plain_forecast(self, cases: Cases) -> tuple[History, Forecast]:
        tracks = self.builder.tracks
        forecast = self.routes.forecast(tracks, cases, super().plain_forecast)
        return build_history(tracks, cases.row, self.model.timing), forecast


class CollisionCheck:
    def __init__(self, rule: EncounterRule) -> None:
        self.rule = rule
        self._routes = KeptForecasts(_STEADY)

    def find(self, present: Present, scene_of: Callable[[Tracks], Scene]) -> pl.DataFrame:
        """The rule's findings. They are right if its forecasts need the past of no ship outside a pair."""
        latest = present.latest
        pairs = self._converging(latest, present.cases)
        involved = np.unique(latest.mmsi[pairs.meetings.row])
        scene = scene_of(present.with_past(present.history_s, involved))
        ships = present.times.cases(scene.tracks)
        pairs = self._converging(scene.tracks, ships[np.isin(scene.tracks.mmsi[ships.row], involved)])
        if len(pairs) > MAX_PAIRS_SCORED_AT_ONCE:
            pairs = self._doubtful(scene, ships_to_pair(scene.tracks, ships), pairs)
        return self.rule.find_among(scene, ships, pairs)

    def _converging(self, tracks: Tracks, ships: Cases) -> Converging:
        return Converging.found_among(tracks, ships_to_pair(tracks, ships), self.rule.ahead_s).screened()

    def _doubtful(self, scene: Scene, ships: Cases, pairs: Converging) -> Converging:
        predictor = _ByKeptRoutes(scene.model, scene.builder, routes=self._routes)
        rule = self.rule
        roughly = Encounters.of(predictor, ships, pairs, rule.ahead_s, least_useful_score(rule))
        could_be_plain = roughly.must_act & roughly.are_alone
        is_doubtful = (roughly.highest_score() >= _DOUBTFUL_SHARE * rule.level) | could_be_plain
        return Converging(roughly.meetings, roughly.holding_on)[is_doubtful]
