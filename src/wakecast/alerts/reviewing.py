"""Runs rules over every minute of tracks that are already complete, in batches."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence

import numpy as np
import polars as pl

from wakecast.alerts.check import Check
from wakecast.alerts.cpa.approaches import can_meet
from wakecast.alerts.findings import as_findings, run_rules
from wakecast.alerts.levels import AlarmRates
from wakecast.alerts.protocol import Rule
from wakecast.alerts.rules import ANOMALY_RULES
from wakecast.alerts.rules.encounter import EncounterRule
from wakecast.alerts.scene import CHECK_EVERY_S, MAX_AGE_S, MOMENT_S, Scene, ship_hours
from wakecast.core.arrays import Floats, run_bounds
from wakecast.parallel.workers import parallel_map
from wakecast.pipeline.model import Model
from wakecast.tracks.loading import Reports, load_tracks
from wakecast.tracks.windows import Cases, cases_at, regular_cutoffs_s

_FORECASTS_AT_ONCE = 20_000
_REPORTS_AT_ONCE = 60_000
# Each batch passes over all tracks once, so a large archive gets larger batches and not more of them.
_MAX_BATCHES = 50


def review(scene: Scene, rules: Sequence[Rule] = ANOMALY_RULES) -> pl.DataFrame:
    """The findings of these rules at every minute."""
    cutoffs_s = _every_minute_s(scene)
    reports_so_far = np.searchsorted(np.sort(scene.tracks.time_s), cutoffs_s)
    batch_size = max(_REPORTS_AT_ONCE, len(scene.tracks) // _MAX_BATCHES)
    batches = np.split(cutoffs_s, run_bounds(reports_so_far // batch_size)[1:-1])
    return pl.concat(
        parallel_map(functools.partial(_check_batch, scene, rules), batches), how="vertical_relaxed"
    )


def review_encounters(scene: Scene, rule: EncounterRule) -> pl.DataFrame:
    """As `review`. This rule forecasts most moving ships, so its batches are counted in forecasts."""
    cases = cases_at(scene.tracks, _every_minute_s(scene), MAX_AGE_S)
    batches = _split_between_cutoffs(cases[can_meet(scene, cases)])
    return as_findings(pl.concat(parallel_map(functools.partial(rule.find_among, scene), batches)), rule)


def anomaly_rules(model: Model, false_alarms: float, normal: Reports | None) -> Sequence[Rule]:
    """The built-in rules, at levels that give this rate of false alarms: on `normal` traffic, if given."""
    # This also refuses a wrong rate before any traffic is read.
    rules = AlarmRates.shipped().rules(false_alarms)
    if normal is None:
        return rules
    scene = Scene.of(model, load_tracks(normal, model.cleaning))
    hours = ship_hours(scene.tracks)
    return AlarmRates.measured(review(scene), hours).blended_with_shipped(hours).rules(false_alarms)


def _check_batch(scene: Scene, rules: Sequence[Rule], cutoffs_s: Floats) -> pl.DataFrame:
    return run_rules(rules, Check(scene, cutoffs_s))


def _every_minute_s(scene: Scene) -> Floats:
    """Up to the first check that knows of the last report."""
    start_s, end_s = scene.tracks.period
    return regular_cutoffs_s(start_s, end_s + CHECK_EVERY_S - MOMENT_S, CHECK_EVERY_S)


def _split_between_cutoffs(cases: Cases) -> list[Cases]:
    """The ships of one cut-off stay in one batch, so that they can be paired."""
    if not len(cases):
        return [cases]
    starts = np.unique(np.searchsorted(cases.cutoff_s, cases.cutoff_s[::_FORECASTS_AT_ONCE]))
    return [cases[start:stop] for start, stop in itertools.pairwise([*starts.tolist(), len(cases)])]
