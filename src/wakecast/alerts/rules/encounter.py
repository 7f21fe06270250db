"""Two ships that will collide or pass dangerously close, unless one of them acts."""

import datetime as dt
from dataclasses import dataclass

import numpy as np
import polars as pl

from wakecast.alerts.check import Check
from wakecast.alerts.defaults import LEAST_PROBABILITY, PROBABILITY, WITHIN_M
from wakecast.alerts.findings import least_useful_score
from wakecast.alerts.protocol import Rule
from wakecast.alerts.rules.encounter_text import with_reasons
from wakecast.alerts.scene import Scene
from wakecast.collision.danger import Converging, Encounters, route_approaches
from wakecast.collision.meetings import ships_to_pair
from wakecast.collision.odds import check_distance, close_pass_probability, pairings_at_risk
from wakecast.collision.tables import hull_pairs, meeting_table
from wakecast.core.errors import SettingError
from wakecast.core.geodesy import KNOT_M_S
from wakecast.tracks.windows import Cases

# A tug or a pilot boat comes alongside more slowly than this.
_LEAST_CLOSING_M_S = 4 * KNOT_M_S
# In a channel ships pass close all day, so only this share of the user's distance counts there.
_CHANNEL_SHARE = 0.2

_AS_FINDINGS = {
    "mmsi_a": "mmsi",
    "name_a": "name",
    "mmsi_b": "other_mmsi",
    "name_b": "other_name",
    "kind": "encounter",
}


@dataclass(frozen=True)
class Limit:
    """A user's own limit: a pass within this distance, between reported positions, is this likely."""

    within_m: float
    probability: float

    @classmethod
    def of(cls, within_m: float | None, probability: float | None) -> Limit | None:
        """From a user's options, which are checked. With neither there is no limit."""
        if within_m is None and probability is None:
            return None
        limit = cls(
            WITHIN_M if within_m is None else within_m, PROBABILITY if probability is None else probability
        )
        check_distance(limit.within_m)
        if not LEAST_PROBABILITY <= limit.probability < 1:
            raise SettingError(
                f"the probability must be from {LEAST_PROBABILITY} to below 1, not {probability}"
            )
        return limit


class EncounterRule(Rule):
    """The live watch runs it every second."""

    kind = "encounter"
    title = "Collision risk"
    key = ("mmsi", "other_mmsi")
    details = (
        "other_name",
        "encounter",
        "gives_way",
        "clearance_m",
        "closest_m",
        "closest_time",
        "probability",
        "close_m",
        "size_assumed",
        "hulls",
    )
    priority = 1
    abnormal = False
    max_delay_s = 0.0

    def __init__(
        self,
        level: float,
        ahead_s: float,
        limit: Limit | None = None,
        time_zone: dt.tzinfo = dt.UTC,
        least_score: float | None = None,
    ) -> None:
        """By default, a finding that can neither open nor hold an alert is not worked out."""
        self.level = level
        self.ahead_s = ahead_s
        self.limit = limit
        self.time_zone = time_zone
        self.least_score = least_score

    def find(self, check: Check) -> pl.DataFrame:
        return self.find_among(check.scene, check.heard_lately)

    def find_among(self, scene: Scene, ships: Cases, pairs: Converging | None = None) -> pl.DataFrame:
        """`ships` are all ships at some cut-offs, and `pairs` those to score, if they are known already."""
        ships = ships_to_pair(scene.tracks, ships)
        if pairs is None:
            pairs = Converging.found_among(scene.tracks, ships, self.ahead_s).screened()
        tables = [self._dangers(scene, ships, pairs)]
        if self.limit:
            tables.append(self._over_the_limit(scene, ships, self.limit))
        table = pl.concat(tables).sort("score", maintain_order=True)
        table = table.unique(["mmsi_a", "mmsi_b", "cutoff"], keep="last", maintain_order=True)
        return with_reasons(table, self.time_zone).rename(_AS_FINDINGS)

    def _dangers(self, scene: Scene, ships: Cases, pairs: Converging) -> pl.DataFrame:
        least_score = self.least_score or least_useful_score(self)
        encounters = Encounters.of(scene.predictor, ships, pairs, self.ahead_s, least_score)
        score = np.maximum(encounters.score(), np.where(encounters.is_plain_danger, self.level, 0))
        counts = score >= least_score
        found = encounters[counts]
        meetings = found.meetings
        approach = found.if_nobody_acts
        return meeting_table(scene.tracks, meetings, approach, found.room.in_channel).with_columns(
            score=score[counts],
            probability=close_pass_probability(scene.predictor, ships, meetings, self.ahead_s),
            close_m=meetings.close_m,
            by_limit=False,
            hulls=hull_pairs(scene.tracks, meetings, approach),
        )

    def _over_the_limit(self, scene: Scene, ships: Cases, limit: Limit) -> pl.DataFrame:
        pairings = pairings_at_risk(scene.predictor, ships, limit.within_m, 0.0, self.ahead_s)
        # Otherwise every ship that is moored beside a fairway would raise alerts.
        both_move = pairings.meetings.speed_m_s[:, 1] > 0
        closing_m_s = np.abs(np.diff(pairings.telling.velocity_m_s))[:, 0]
        pairings = pairings[both_move & (closing_m_s >= _LEAST_CLOSING_M_S)]
        within_m = limit.within_m * np.where(pairings.room.in_channel, _CHANNEL_SHARE, 1)
        probability = pairings.probability(within_m)
        counts = probability >= limit.probability / 2
        meetings = pairings.meetings[counts]
        on_route = route_approaches(scene.predictor, meetings, 0.0, self.ahead_s)
        return meeting_table(scene.tracks, meetings, on_route, pairings.room.in_channel[counts]).with_columns(
            score=self.level * probability[counts] / limit.probability,
            probability=probability[counts],
            close_m=within_m[counts],
            by_limit=True,
            hulls=hull_pairs(scene.tracks, meetings, on_route),
        )
