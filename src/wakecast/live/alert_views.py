"""The live alerts in order, and what the page shows of them."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import polars as pl
import shapely

from wakecast.alerts.book import Alert
from wakecast.alerts.protocol import Rule
from wakecast.alerts.rules.encounter import EncounterRule
from wakecast.alerts.rules.encounter_text import without_times
from wakecast.alerts.screening import is_among
from wakecast.collision.outlines import hull_outline
from wakecast.core.clock import to_datetime
from wakecast.live.engine.monitor import Monitor

MAX_ALERTS_ON_PAGE = 100

# The tracks of an alert's ships are drawn for this long before and after its finding.
_TRACK_S = 600.0


def severity(alert: Alert) -> float:
    return alert.latest["score"] / alert.level


def in_order(alerts: list[Alert], rules: Mapping[str, Rule], rank: Callable[[Alert], float]) -> list[Alert]:
    """The open alerts, most urgent first, and then the closed ones, newest first. `rank` breaks ties."""

    def urgency(alert: Alert) -> tuple[bool, bool, int, float]:
        rule = rules[alert.kind]
        return rule.urgent, not alert.acknowledged, rule.priority, rank(alert)

    still_open = [alert for alert in alerts if alert.is_open]
    closed = [alert for alert in alerts if not alert.is_open]
    still_open.sort(key=urgency, reverse=True)
    closed.sort(key=lambda alert: alert.closed_s or 0, reverse=True)
    return still_open + closed


def page_alerts(monitor: Monitor, opened_id: int | None) -> dict[str, Any]:
    """For the page: the first alerts, and the one that the operator has `opened` with its shapes."""
    # By severity, rows would change places every second.
    alerts = in_order(monitor.alerts(), monitor.log.book.rules, rank=lambda alert: alert.id)
    listed = alerts[:MAX_ALERTS_ON_PAGE]
    opened = next((alert for alert in alerts if alert.id == opened_id), None)
    if opened and opened not in listed:
        listed.append(opened)
    return {
        "listed": [_page_record(alert, monitor.now_s) for alert in listed],
        "openCount": sum(alert.is_open for alert in alerts),
        "opened": opened and _page_record(opened, monitor.now_s) | _shapes(opened, monitor.fleet.reports),
    }


def _page_record(alert: Alert, newest_s: float) -> dict[str, Any]:
    """The page counts down by its own clock, so the reason loses its countdown."""
    record = alert.record()
    record.pop("hulls", None)
    if alert.kind == EncounterRule.kind:
        record["reason"] = without_times(record["reason"])
    # While no report comes, a forecast may go on finding the danger, but nothing confirms it.
    confirmed_s = min(alert.updated_s, newest_s) if math.isfinite(newest_s) else alert.updated_s
    return record | {"found": to_datetime(alert.shown["cutoff_s"]), "confirmed": to_datetime(confirmed_s)}


def _shapes(alert: Alert, reports: pl.DataFrame | None) -> dict[str, Any]:
    """Each ship's hull at the closest approach, and its track around that time. Points are (lon, lat)."""
    finding = alert.shown
    hulls = finding.get("hulls") if alert.kind == EncounterRule.kind else None
    return {
        "hulls": [
            hull | {"outline": shapely.get_coordinates(hull_outline(hull)).tolist()} for hull in hulls or []
        ],
        "tracks": [_track(reports, mmsi, finding["cutoff_s"]) for mmsi in alert.ships],
    }


def _track(reports: pl.DataFrame | None, mmsi: int | str, time_s: float) -> list[tuple[float, float]]:
    if reports is None:
        return []
    then = reports.filter(
        pl.col("time").is_between(to_datetime(time_s - _TRACK_S), to_datetime(time_s + _TRACK_S))
    )
    return then.filter(is_among(then["mmsi"], [mmsi])).sort("time").select("lon", "lat").rows()
