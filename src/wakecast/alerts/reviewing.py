"""Runs rules over every minute of tracks that are already complete, in batches."""

import datetime as dt
import functools
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from wakecast.alerts.check import Check
from wakecast.alerts.defaults import AHEAD_S
from wakecast.alerts.findings import run_rules
from wakecast.alerts.levels import SCORES, AlarmRates
from wakecast.alerts.protocol import Rule
from wakecast.alerts.rules import ANOMALY_RULES
from wakecast.alerts.rules.encounter import EncounterRule, Limit
from wakecast.alerts.scene import CHECK_EVERY_S, MOMENT_S, Scene, ship_hours
from wakecast.core.arrays import Floats, run_bounds
from wakecast.core.clock import Duration, duration_s
from wakecast.parallel.workers import parallel_map
from wakecast.pipeline.model import Model
from wakecast.tracks.loading import Reports, load_tracks
from wakecast.tracks.windows import regular_cutoffs_s

_REPORTS_AT_ONCE = 60_000
# Each batch passes over all tracks once, so a large archive gets larger batches and not more of them.
_MAX_BATCHES = 50


def review(scene: Scene, rules: Sequence[Rule] = ANOMALY_RULES) -> pl.DataFrame:
    """The findings of these rules at every minute."""
    return pl.concat(review_in_batches(scene, rules), how="vertical_relaxed")


def review_in_batches(scene: Scene, rules: Sequence[Rule]) -> Iterator[pl.DataFrame]:
    """As `review`, for some minutes at a time, in the order of time."""
    cutoffs_s = _every_minute_s(scene)
    reports_so_far = np.searchsorted(np.sort(scene.tracks.time_s), cutoffs_s)
    batch_size = max(_REPORTS_AT_ONCE, len(scene.tracks) // _MAX_BATCHES)
    batches = np.split(cutoffs_s, run_bounds(reports_so_far // batch_size)[1:-1])
    return parallel_map(functools.partial(_check_batch, scene, rules), batches)


def anomaly_rules(model: Model, false_alarms: float, normal: Reports | None) -> Sequence[Rule]:
    """The built-in rules, at levels that give this rate of false alarms: on `normal` traffic, if given."""
    # This also refuses a wrong rate before any traffic is read.
    rules = AlarmRates.shipped().rules(false_alarms)
    if normal is None:
        return rules
    scene = Scene.of(model, load_tracks(normal, model.cleaning))
    hours = ship_hours(scene.tracks)
    return AlarmRates.measured(review(scene), hours).blended_with_shipped(hours).rules(false_alarms)


def encounter_rule(
    model: Model,
    false_alarms: float,
    normal: Reports | None,
    limit: Limit | None,
    ahead: Duration | None,
    time_zone: dt.tzinfo = dt.UTC,
) -> EncounterRule:
    """As `anomaly_rules`, for collisions."""
    ahead_s = min(AHEAD_S, model.timing.horizon_s) if ahead is None else duration_s(ahead, "ahead")
    levels = AlarmRates.shipped().levels(false_alarms)
    if normal is not None:
        scene = Scene.of(model, load_tracks(normal, model.cleaning))
        rates = encounter_rates(scene, ahead_s).blended_with_shipped(ship_hours(scene.tracks))
        levels = rates.levels(false_alarms)
    return EncounterRule(levels[EncounterRule.kind], ahead_s, limit, time_zone)


def encounter_rates(scene: Scene, ahead_s: float) -> AlarmRates:
    # A plain danger scores the rule's level, and so counts at every level here.
    findings = review(scene, [EncounterRule(SCORES[-1], ahead_s, least_score=SCORES[0])])
    return AlarmRates.measured(findings, ship_hours(scene.tracks), [EncounterRule(SCORES[0], ahead_s)])


def _check_batch(scene: Scene, rules: Sequence[Rule], cutoffs_s: Floats) -> pl.DataFrame:
    return run_rules(rules, Check(scene, cutoffs_s))


def _every_minute_s(scene: Scene) -> Floats:
    """Up to the first check that knows of the last report."""
    start_s, end_s = scene.tracks.period
    return regular_cutoffs_s(start_s, end_s + CHECK_EVERY_S - MOMENT_S, CHECK_EVERY_S)
