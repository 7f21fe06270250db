"""How a live watch is doing, as `/api/status` gives it."""

from __future__ import annotations

import time
from collections import Counter
from typing import TYPE_CHECKING, Any

from wakecast.core.clock import to_datetime
from wakecast.core.zones import spell_offset, utc_offset

if TYPE_CHECKING:
    from wakecast.live.engine.service import Service

_STALLED_S = 300.0


def status_of(service: Service) -> dict[str, Any]:
    monitor = service.monitor
    webhook = service.webhook
    problems = monitor.problems.by_job()
    feeds = [
        feed.health(service.started_s) | clock.health()
        for feed, clock in zip(service.feeds, service.intake.clocks, strict=True)
    ]
    return {
        "state": _state(service, feeds, problems),
        "model": monitor.model.name,
        "now": to_datetime(round(service.present_s)),
        **_forecasts(service),
        **_lost(service),
        **_arrivals(service),
        **_time_zone(service),
        "tick_s": round(service.tick_took_s, 3),
        "reports": service.reports,
        "dropped": dict(_dropped(service, feeds)),
        "open_alerts": monitor.log.open_count(),
        "alerts_not_opened": monitor.log.book.overflow,
        "alerts_suppressed": monitor.log.suppressed_counts(),
        "alert_filters": monitor.log.screen.describe(),
        "own": monitor.log.screen.own,
        "snoozes": len(monitor.log.snoozes()),
        "beacons": len(monitor.beacons.table),
        "learned_minutes": len(monitor.learned.xyz) if monitor.learned else 0,
        "webhook_waiting": len(monitor.log.outbox),
        "webhook_failures": webhook.failed_tries if webhook else 0,
        "webhook_dropped": webhook.dropped if webhook else 0,
        "errors": monitor.problems.errors,
        "failing": list(problems),
        "problems": list(problems.values()),
        "feeds": feeds,
        "replay": service.replay.health() if service.replay else None,
    }


def _state(service: Service, feeds: list[dict[str, Any]], problems: dict[str, str]) -> str:
    if time.monotonic() - service.up_to_date_s > _STALLED_S:
        return "stalled"
    if problems or any(feed["state"] != "connected" for feed in feeds):
        return "degraded"
    return "ok"


def _forecasts(service: Service) -> dict[str, Any]:
    snapshot = service.monitor.snapshot
    if snapshot is None:
        time_now = to_datetime(service.monitor.now_s) if service.lost.located else None
        return {"time": time_now, "ships": 0, "moving": 0, "forecast_age_s": None}
    # A snapshot is as good as new for as long as there is nothing to add to it.
    age_s = time.monotonic() - max(snapshot.heard_s, service.up_to_date_s)
    return {
        "time": to_datetime(snapshot.cutoff_s),
        "ships": len(snapshot.ships),
        "moving": int(snapshot.moving.sum()),
        "forecast_age_s": round(age_s, 2),
    }


def _lost(service: Service) -> dict[str, Any]:
    located = service.lost.located
    if located is None:
        return {"lost_ships": 0, "lost_time": None}
    return {"lost_ships": len(service.lost.unheard_rows(located)), "lost_time": to_datetime(located.cutoff_s)}


def _arrivals(service: Service) -> dict[str, Any]:
    board = service.board
    arrivals = board.arrivals if board else None
    age_s = None if arrivals is None else round(service.present_s - arrivals.cutoff_s, 1)
    return {
        "places": len(board.places) if board else 0,
        "arrivals_within_s": board.within_s if board else None,
        "arrivals_age_s": age_s,
    }


def _time_zone(service: Service) -> dict[str, Any]:
    offset = utc_offset(service.time_zone, to_datetime(service.present_s))
    return {"time_zone": spell_offset(offset), "utc_offset_s": offset.total_seconds()}


def _dropped(service: Service, feeds: list[dict[str, Any]]) -> Counter[str]:
    dropped = service.intake.dropped + service.monitor.fleet.dropped
    for feed in feeds:
        dropped += feed["dropped"]
    if service.replay:
        dropped += service.replay.dropped
    return dropped
