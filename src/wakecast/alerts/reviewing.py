"""Runs the watch through reports that are already there."""

from __future__ import annotations

import functools
import logging
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import polars as pl

from wakecast.alerts.alerts import ANOMALIES, ENCOUNTER, AlertBook
from wakecast.alerts.anomalies.checking import find_anomalies
from wakecast.alerts.anomalies.levels import AlarmRates
from wakecast.alerts.defaults import FALSE_ALARMS, PROBABILITY, WITHIN_M
from wakecast.alerts.encounters import EncounterRule, Pass, assess, at_risk, review_encounters
from wakecast.alerts.scene import CHECK_EVERY_S, MAX_AGE_S, Scene, ship_hours
from wakecast.core.arrays import Floats, run_bounds
from wakecast.core.clock import Duration, Moment, duration_s
from wakecast.core.errors import spell_counts
from wakecast.core.schema import TIME
from wakecast.forecasters import registry
from wakecast.io.selection import Ships
from wakecast.parallel.workers import spread
from wakecast.pipeline.model import Model
from wakecast.pipeline.one_call import ModelChoice, ready_model
from wakecast.tracks.loading import Reports, cutoff_of, load_tracks
from wakecast.tracks.windows import Cases, cases_at, regular_cutoffs_s

log = logging.getLogger(__name__)


_FORECASTS_AT_ONCE, _REPORTS_AT_ONCE = 20_000, 60_000


def encounter_risk(
    model: ModelChoice,
    reports: Reports,
    *,
    at: Moment | None = None,
    within_m: float = 200.0,
    start: Duration = "0s",
    end: Duration | None = None,
    max_age: Duration = "10m",
) -> pl.DataFrame:
    """The pairs of moving ships that may pass within a distance, between `start` and `end` after the cut-off.

    One row per pair, likeliest first: `mmsi_a, mmsi_b, probability, closest_m, closest_time, kind` and more.
    `end` is 15 minutes, or the model's horizon if that is less. Ships that travel together are left out.
    """
    model = ready_model(model)
    end_s = min(900.0, model.timing.horizon_s) if end is None else duration_s(end, "end")
    close = Pass(float(within_m), duration_s(start, "start", zero_ok=True), end_s).check(
        model.timing.horizon_s
    )
    scene = Scene.of(model, load_tracks(reports, model.cleaning, at))
    cutoff_s = cutoff_of(scene.tracks, at)
    cases = cases_at(scene.tracks, np.array([cutoff_s]), duration_s(max_age, "max_age"))
    cases = cases[at_risk(scene, cases)]
    risks = assess(scene, cases, *scene.forecast(cases), close).drop("cutoff")
    return risks.sort("probability", descending=True, maintain_order=True).unique(
        ["mmsi_a", "mmsi_b"], keep="first", maintain_order=True
    )


def encounters(
    reports: Reports,
    model: ModelChoice = registry.DEFAULT,
    *,
    within_m: float = WITHIN_M,
    probability: float = PROBABILITY,
    ahead: Duration | None = None,
    mmsi: Ships | None = None,
) -> pl.DataFrame:
    """The collision warnings that a live watch would have given: one row per alert, at its worst.

    One opens when two ships have this `probability` of passing within `within_m` in the time `ahead`.
    In a channel, where a close pass is normal, the distance is a fifth of that. `mmsi` keeps the alerts
    that involve those ships.
    """
    model = ready_model(model)
    rule = EncounterRule.of(model, within_m, probability, ahead)
    scene = _scene_of(reports, model)
    cases = cases_at(scene.tracks, _cutoffs_s(scene), MAX_AGE_S)
    found = spread(
        functools.partial(review_encounters, scene, rule.close), _whole_cutoffs(cases[at_risk(scene, cases)])
    )
    return _alerts(scene, found, {ENCOUNTER: rule.probability}, [ENCOUNTER], mmsi).select(
        pl.col("mmsi").alias("mmsi_a"),
        pl.col("other_mmsi").alias("mmsi_b"),
        pl.col("opened", "closed"),
        pl.col("encounter").alias("kind"),
        pl.col("probability", "closest_m", "closest_time", "lat", "lon"),
        name_a="name",
        name_b="other_name",
        reason="reason",
    )


def anomalies(
    reports: Reports,
    model: ModelChoice = registry.DEFAULT,
    *,
    false_alarms: float = FALSE_ALARMS,
    normal: Reports | None = None,
    mmsi: Ships | None = None,
) -> pl.DataFrame:
    """The abnormal ships that a live watch would have reported: one row per alert, at its worst.

    Each kind is set to give `false_alarms` in 1,000 hours under way: on a day of US waters, or on the
    `normal` traffic given, which should be from your own waters and later than the model's training.
    `mmsi` keeps the alerts about those ships; the others still show what is normal.
    """
    model = ready_model(model)
    levels = anomaly_levels(model, false_alarms, normal)
    scene = _scene_of(reports, model)
    table = _alerts(scene, scan_for_anomalies(scene, levels), levels, ANOMALIES, mmsi)
    return table.select("mmsi", "opened", "closed", "kind", "severity", "lat", "lon", "name", "reason")


def anomaly_levels(model: Model, false_alarms: float, normal: Reports | None) -> dict[str, float]:
    levels = AlarmRates.shipped().levels(false_alarms)
    if normal is None:
        return levels
    hours = ship_hours((scene := _scene_of(normal, model)).tracks)
    return (
        AlarmRates.measured(pl.concat(scan_for_anomalies(scene)), hours).steadied(hours).levels(false_alarms)
    )


def scan_for_anomalies(scene: Scene, levels: dict[str, float] | None = None) -> Iterable[pl.DataFrame]:
    cutoffs_s = _cutoffs_s(scene)
    heard = np.searchsorted(np.sort(scene.tracks.time_s), cutoffs_s)
    # Each check passes over all tracks once, so a large archive gets larger batches.
    bounds = run_bounds(heard // max(_REPORTS_AT_ONCE, len(scene.tracks) // 50))
    return spread(functools.partial(find_anomalies, scene, levels=levels), np.split(cutoffs_s, bounds[1:-1]))


def _scene_of(reports: Reports, model: Model) -> Scene:
    return Scene.of(model, load_tracks(reports, model.cleaning))


def _cutoffs_s(scene: Scene) -> Floats:
    start_s, end_s = scene.tracks.period
    return regular_cutoffs_s(start_s, end_s + CHECK_EVERY_S - 1e-3, CHECK_EVERY_S)


def _whole_cutoffs(cases: Cases) -> list[Cases]:
    starts = np.unique(np.searchsorted(cases.cutoff_s, cases.cutoff_s[::_FORECASTS_AT_ONCE])).tolist() or [0]
    return [cases[start:stop] for start, stop in zip(starts, [*starts[1:], len(cases)], strict=True)]


def _alerts(
    scene: Scene,
    found: Iterable[pl.DataFrame],
    levels: dict[str, float],
    kinds: Collection[str],
    mmsi: Ships | None,
) -> pl.DataFrame:
    book, findings = AlertBook(levels), pl.concat(found)
    if mmsi is not None:
        chosen = scene.tracks.reports["mmsi"].filter(scene.tracks.of_ships(mmsi)).unique().implode()
        findings = findings.filter(pl.any_horizontal(pl.col("^(other_)?mmsi$").is_in(chosen)))
    book.enter(findings, kinds, scene.tracks.period.end_s)
    hours, count = ship_hours(scene.tracks), len(book.alerts)
    if scene.tracks.dropped:
        log.info("Reports dropped: %s", spell_counts(scene.tracks.dropped))
    rate = f", or {1000 * count / hours:,.1f} in 1,000" * (hours >= 10) if hours else ""
    log.info("Alerts: %s in %s ship-hours under way%s", f"{count:,}", f"{hours:,.1f}", rate)
    schema: dict[str, Any] = dict(findings.drop("score", "cutoff_s").schema) | {
        "severity": pl.Float64,
        "opened": TIME,
        "closed": TIME,
    }
    return pl.DataFrame([alert.record(at_its_worst=True) for alert in book.alerts.values()], schema=schema)
