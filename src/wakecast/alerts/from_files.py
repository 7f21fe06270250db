"""The public functions that give alerts and risks for recorded traffic."""

import logging
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import polars as pl

from wakecast.alerts.book import AlertBook
from wakecast.alerts.defaults import FALSE_ALARMS, OWN
from wakecast.alerts.findings import own_columns
from wakecast.alerts.levels import RATE_HOURS
from wakecast.alerts.protocol import Rule
from wakecast.alerts.reviewing import anomaly_rules, encounter_rule, review_in_batches
from wakecast.alerts.rules.distress import DistressRule, log_tests
from wakecast.alerts.rules.encounter import Limit
from wakecast.alerts.scene import MAX_AGE_S, Scene, ship_hours
from wakecast.alerts.screening import Screen, Suppressed
from wakecast.collision.outcomes import with_outcomes
from wakecast.core.arrays import Bools
from wakecast.core.clock import Duration
from wakecast.core.errors import spell_counts
from wakecast.core.schema import TIME, time_column
from wakecast.forecasters import registry
from wakecast.io.selection import Ships
from wakecast.io.ship_filter import ShipTypes, ship_facts
from wakecast.pipeline.one_call import ModelChoice, ready_model
from wakecast.pipeline.retiming import reaching
from wakecast.places.reading import PlacesLike
from wakecast.tracks.loading import Reports, load_tracks
from wakecast.tracks.rates import is_mostly_sparse
from wakecast.tracks.tracks import Tracks

log = logging.getLogger(__name__)

_LEAST_HOURS_FOR_A_RATE = 10.0


def encounters(
    reports: Reports,
    model: ModelChoice = registry.DEFAULT,
    *,
    false_alarms: float = FALSE_ALARMS,
    normal: Reports | None = None,
    within_m: float | None = None,
    probability: float | None = None,
    ahead: Duration | None = None,
    mmsi: Ships | None = None,
    ship_type: ShipTypes | None = None,
    min_length: float | None = None,
    ignore_type: ShipTypes | None = None,
    exempt: PlacesLike | None = None,
    own: int | str | None = OWN,
) -> pl.DataFrame:
    """List the collision warnings that a live watch would have given.

    Args:
        reports: Files, a data frame, or `Tracks`.
        model: A model, a model file, or the name of a model that needs no training.
        false_alarms: How many alerts normal traffic may raise in 1,000 hours under way.
        normal: Traffic on which to measure that rate, in place of a day of US waters.
        within_m: Also warn of every likely pass nearer than this, between the reported positions. In a
            channel, the distance is a fifth of it. If only `probability` is given, it is 100.
        probability: How likely such a pass must be. If only `within_m` is given, it is 0.75.
        ahead: How far ahead to look. By default 10 minutes, or the horizon if that is less.
        mmsi: Keep only the alerts that involve these ships.
        ship_type: Keep only those that involve these types, such as `"cargo,tanker"`, or AIS type codes.
        min_length: Keep only those that involve a ship of at least this many metres.
        ignore_type: Leave out those that involve a ship of these types, such as `"tug"`.
        exempt: Zones in which these alerts are not raised, in any form that `arrivals` takes as places.
        own: Keep only the risks of this MMSI. `"auto"` takes the ship that sends `!AIVDO` in a log, if one
            does. `"none"` keeps those of all ships.

    Returns:
        One row per alert, at its worst: `mmsi_a, mmsi_b, opened, closed, kind, probability, closest_m,
        closest_time, lat, lon, name_a, name_b, reason, title, severity, clearance_m, close_m, gives_way,
        size_assumed`. Then what came of it: `outcome, passed_m, passed_time`. Then each ship's
        `vessel_type_a` and `length_a`, or `_b`, if the reports give them, and `worst_time`.

    Raises:
        InputError: The reports cannot be read.
        SettingError: An option is out of range, or the model must be trained first.

    Example:
        >>> sample = wakecast.sample_reports()
        >>> reports = wakecast.read(sample, start="2020-12-07T12:00", end="2020-12-07T13:00")
        >>> alerts = wakecast.encounters(reports, false_alarms=10)
    """
    screen = Screen.parse(
        own=own, mmsi=mmsi, ship_type=ship_type, min_length=min_length, ignore_type=ignore_type, exempt=exempt
    )
    model = reaching(ready_model(model), ahead, "ahead")
    rule = encounter_rule(model, false_alarms, normal, Limit.of(within_m, probability), ahead)
    scene = Scene.of(model, load_tracks(reports, model.cleaning))
    screen, asked = screen.applied_to(scene.tracks)
    findings = (([rule], table) for table in review_in_batches(scene, [rule]))
    alerts = _alert_table(AlertBook([rule]), findings, scene.tracks, screen, asked)
    table = alerts.select(
        pl.col("mmsi").alias("mmsi_a"),
        pl.col("other_mmsi").alias("mmsi_b"),
        pl.col("opened", "closed"),
        pl.col("encounter").alias("kind"),
        pl.col("probability", "closest_m", "closest_time", "lat", "lon"),
        pl.col("name").alias("name_a"),
        pl.col("other_name").alias("name_b"),
        pl.col("reason", "title", "severity", "clearance_m", "close_m", "gives_way", "size_assumed"),
    )
    table = with_outcomes(table, scene.tracks, rule.ahead_s, MAX_AGE_S)
    return _with_types_and_lengths(table, scene.tracks, "_a", "_b").with_columns(alerts["worst_time"])


def anomalies(
    reports: Reports,
    model: ModelChoice = registry.DEFAULT,
    *,
    false_alarms: float = FALSE_ALARMS,
    normal: Reports | None = None,
    mmsi: Ships | None = None,
    ship_type: ShipTypes | None = None,
    min_length: float | None = None,
    ignore_type: ShipTypes | None = None,
    exempt: PlacesLike | None = None,
    rules: Sequence[Rule] = (),
) -> pl.DataFrame:
    """List the distress beacons and abnormal ships that a live watch would have reported.

    Args:
        reports: Files, a data frame, or `Tracks`.
        model: A model, a model file, or the name of a model that needs no training.
        false_alarms: How many alerts of each built-in kind normal traffic may raise in 1,000 hours under way.
        normal: Traffic on which to measure that rate, in place of a day of US waters. It should be from
            your own waters, and later than the model's training data.
        mmsi: Keep only the alerts about these ships. The other ships still show what is normal.
        ship_type: Keep only those about these types, such as `"cargo,tanker"`, or AIS type codes.
        min_length: Keep only those about ships of at least this many metres.
        ignore_type: Leave out those that involve a ship of these types, such as `"tug"`.
        exempt: Zones in which these alerts are not raised, in any form that `arrivals` takes as places.
        rules: Rules of your own, which run beside the built-in ones.

    Returns:
        One row per alert, at its worst: `mmsi, opened, closed, kind, severity, lat, lon, name, reason,
        title`, the `details` of your own rules, `vessel_type` and `length` if the reports give them, and
        `worst_time`.

    Raises:
        InputError: The reports cannot be read.
        SettingError: An option or a rule is not valid, or the model must be trained first.

    Example:
        >>> sample = wakecast.sample_reports()
        >>> reports = wakecast.read(sample, start="2020-12-07T12:00", end="2020-12-07T13:00")
        >>> alerts = wakecast.anomalies(reports, false_alarms=10)
    """
    screen = Screen.parse(
        mmsi=mmsi,
        ship_type=ship_type,
        min_length=min_length,
        ignore_type=ignore_type,
        exempt=exempt,
        rules=rules,
    )
    ready = ready_model(model)
    all_rules = [*anomaly_rules(ready, false_alarms, normal), *rules]
    distress_rule = DistressRule()
    book = AlertBook([distress_rule, *all_rules])
    tracks = load_tracks(reports, ready.cleaning, beacons_suffice=True)
    distress = distress_rule.findings(tracks.signals.beacons)
    screen, asked = screen.applied_to(tracks, may_pick_none=len(distress) > 0)

    def findings() -> Iterator[tuple[Sequence[Rule], pl.DataFrame]]:
        if len(tracks):
            for table in review_in_batches(Scene.of(ready, tracks), all_rules):
                yield all_rules, table
        yield [distress_rule], distress

    alerts = _alert_table(book, findings(), tracks, screen, asked)
    log_tests(tracks.signals.beacons)
    details = dict.fromkeys(
        name for rule in all_rules for name in own_columns(rule) if name in alerts.columns
    )
    table = alerts.select(
        "mmsi", "opened", "closed", "kind", "severity", "lat", "lon", "name", "reason", "title", *details
    )
    return _with_types_and_lengths(table, tracks, "").with_columns(alerts["worst_time"])


def _with_types_and_lengths(alerts: pl.DataFrame, tracks: Tracks, *suffixes: str) -> pl.DataFrame:
    """A column that the alerts have already is kept."""
    for suffix in suffixes:
        for fact in ship_facts(alerts.select(mmsi=f"mmsi{suffix}"), tracks.reports):
            if fact.name + suffix not in alerts.columns:
                alerts = alerts.with_columns(fact.alias(fact.name + suffix))
    return alerts


def _alert_table(
    book: AlertBook,
    findings: Iterable[tuple[Sequence[Rule], pl.DataFrame]],
    tracks: Tracks,
    screen: Screen,
    asked: Bools,
) -> pl.DataFrame:
    """The findings come in batches, each with its rules. Those of one rule are in the order of time."""
    suppressed = Suppressed(book.rules.values())
    blank = pl.DataFrame()
    for rules, batch in findings:
        widened = pl.concat([blank, batch], how="diagonal_relaxed")
        blank = widened.clear()
        passed, stopped = screen.split(widened, book.rules, tracks.reports)
        kinds = [rule.kind for rule in rules]
        book.enter(passed, kinds, until_s=-np.inf)
        suppressed.book.enter(stopped, kinds, until_s=-np.inf)
    book.enter(blank, book.rules, tracks.period.end_s)
    _log_summary(tracks.select(asked), len(book.alerts))
    suppressed.log()
    alerts = sorted(
        book.alerts.values(), key=lambda alert: (not book.rules[alert.kind].urgent, alert.opened_s)
    )
    schema = {
        **blank.drop("score", "cutoff_s").schema,
        "title": pl.String(),
        "severity": pl.Float64(),
        "opened": TIME,
        "closed": TIME,
    }
    table = pl.DataFrame([alert.record(at_its_worst=True) for alert in alerts], schema=schema)
    worst_s = np.array([alert.worst["cutoff_s"] for alert in alerts], float)
    return table.with_columns(worst_time=time_column(worst_s))


def _log_summary(tracks: Tracks, alert_count: int) -> None:
    if tracks.dropped:
        log.info("Reports dropped: %s", spell_counts(tracks.dropped))
    if is_mostly_sparse(tracks):
        log.info("Ships here are heard rarely. Each is checked only in the 10 minutes after a report")
    hours = ship_hours(tracks)
    summary = f"Alerts: {alert_count:,} in {hours:,.1f} ship-hours under way"
    if hours >= _LEAST_HOURS_FOR_A_RATE:
        summary += f", or {RATE_HOURS * alert_count / hours:,.1f} in 1,000"
    log.info(summary)
