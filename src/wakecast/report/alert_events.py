"""A table of alerts, as the events of a page."""

from __future__ import annotations

from typing import Any

import polars as pl

from wakecast.core.errors import OutputError
from wakecast.report.events import MAX_EVENTS, Event, Events, Ship
from wakecast.report.tables import SHIP_SUFFIXES
from wakecast.tracks.tracks import Tracks

# The columns that say when an alert was at its worst: for one ship, and for two.
_TIMES = ("worst_time", "closest_time")
_NEEDED = ("opened", "title", "reason", "lat", "lon")
_BEFORE_S = 1200.0
_AFTER_S = 600.0
# An alert can be open for days.
_LONGEST_BEFORE_S = 3 * 3600.0


def alert_events(alerts: pl.DataFrame, tracks: Tracks) -> Events:
    """`alerts` are rows of what `anomalies` or `encounters` returns."""
    time = next((name for name in _TIMES if name in alerts.columns), None)
    if time is None or not set(_NEEDED) <= set(alerts.columns):
        raise OutputError("a map takes a table from anomalies or encounters, with all of its columns")
    summary = f"Alerts: {len(alerts):,}."
    if len(alerts) > MAX_EVENTS:
        summary += f" This page holds the first {MAX_EVENTS:,}."
    if len(alerts):
        summary += " Pick one to see it at its worst."
    events = [_event(alert, alert[time].timestamp()) for alert in alerts.head(MAX_EVENTS).to_dicts()]
    title = "Abnormal ships" if "mmsi" in alerts.columns else "Encounters"
    return Events(title, summary, events, tracks)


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
