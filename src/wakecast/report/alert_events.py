"""A table of alerts, as the events of a page."""

import dataclasses
from typing import Any

import numpy as np
import polars as pl

from wakecast.alerts.check import LOOKS_BACK_S
from wakecast.alerts.scene import Scene
from wakecast.core.arrays import length
from wakecast.core.errors import OutputError
from wakecast.core.geodesy import to_xyz
from wakecast.core.schema import ship_numbers
from wakecast.pipeline.model import Model
from wakecast.report.events import MAX_EVENTS, Event, Events, Ship
from wakecast.report.expectations import expected_shapes
from wakecast.report.openings import say_kinds
from wakecast.report.tables import SHIP_SUFFIXES
from wakecast.tracks.cleaning import beacon_tracks
from wakecast.tracks.tracks import Tracks
from wakecast.tracks.windows import cases_at

# The columns that say when an alert was at its worst: for one ship, and for two.
_TIMES = ("worst_time", "closest_time")
_NEEDED = ("opened", "kind", "title", "reason", "lat", "lon")
# A departure's regions take a tenth of a second.
_MAX_WITH_REGIONS = 200
_BEFORE_S = 1500.0
_AFTER_S = 600.0
# An alert can be open for days.
_LONGEST_BEFORE_S = 3 * 3600.0


def alert_events(alerts: pl.DataFrame, tracks: Tracks, model: Model) -> Events:
    """`alerts` are rows of what `anomalies` or `encounters` returns."""
    time = next((name for name in _TIMES if name in alerts.columns), None)
    if time is None or not set(_NEEDED) <= set(alerts.columns):
        raise OutputError("a map takes a table from anomalies or encounters, with all of its columns")
    summary = f"Alerts: {len(alerts):,}. {say_kinds(alerts['title'])}".strip()
    for alert in alerts.filter(pl.col("lat").is_null()).head(MAX_EVENTS).to_dicts():
        summary += f" {alert['title']} {alert.get('mmsi')} is not on the map: it has sent no position."
    alerts = alerts.drop_nulls("lat")
    if not len(tracks):
        tracks = beacon_tracks(tracks.signals.beacons)
    if not len(tracks):
        raise OutputError("there is no position to draw a map around: write a table instead")
    if len(alerts) > MAX_EVENTS:
        summary += f" This page holds the first {MAX_EVENTS:,}."
    if len(alerts):
        summary += " Pick one to see it at its worst."
    events = [_event(alert, alert[time].timestamp()) for alert in alerts.head(MAX_EVENTS).to_dicts()]
    if "mmsi" not in alerts.columns:
        return Events("Encounters", summary, events, tracks)

    scene = Scene.of(model, tracks)
    for number, kind in enumerate(alerts["kind"].head(_MAX_WITH_REGIONS)):
        events[number] = _with_expectation(events[number], kind, scene)
    if len(alerts) > _MAX_WITH_REGIONS:
        summary += f" The first {_MAX_WITH_REGIONS} show where their ships were expected."
    return Events("Abnormal ships", summary, events, tracks)


def _with_expectation(event: Event, kind: str, scene: Scene) -> Event:
    tracks = scene.tracks
    [ship] = ship_numbers(pl.Series([event.ships[0].mmsi]))
    cases = cases_at(tracks, np.array([event.time_s]), LOOKS_BACK_S, among=tracks.mmsi == ship)
    # Two ships may share an MMSI.
    apart_m = length(tracks.xyz[cases.row] - to_xyz(np.array([event.lat]), np.array([event.lon])))
    case = cases[np.argsort(apart_m)[:1]]
    return dataclasses.replace(event, shapes=expected_shapes(scene, kind, case))


def _event(alert: dict[str, Any], time_s: float) -> Event:
    suffixes = [suffix for suffix in SHIP_SUFFIXES if f"mmsi{suffix}" in alert]
    return Event(
        title=alert["title"],
        text=alert["reason"],
        time_s=time_s,
        lat=alert["lat"],
        lon=alert["lon"],
        ships=[Ship(alert[f"mmsi{suffix}"], alert.get(f"name{suffix}")) for suffix in suffixes],
        start_s=max(alert["opened"].timestamp() - _BEFORE_S, time_s - _LONGEST_BEFORE_S),
        end_s=time_s + _AFTER_S,
    )
