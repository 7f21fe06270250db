"""Listing and acknowledging alerts, and listing distress beacons."""

from http import HTTPStatus
from typing import Annotated

from fastapi import FastAPI, HTTPException, Query, Response

from wakecast.alerts.book import Alert
from wakecast.live.engine.service import Service
from wakecast.live.http import schemas
from wakecast.live.http.responses import json_response


def add_endpoints(app: FastAPI, service: Service) -> None:
    @app.get("/api/alerts", response_model=list[schemas.Alert])
    def alerts(open: bool | None = None, limit: Annotated[int, Query(ge=1)] = 1000) -> Response:
        """The open alerts, most urgent first, and then the closed ones, newest first."""
        listed = service.monitor.alerts()
        if open is not None:
            listed = [alert for alert in listed if alert.is_open == open]
        return json_response([alert.record() for alert in _in_order(listed, service)[:limit]])

    @app.get("/api/beacons", response_model=list[schemas.Beacon])
    def beacons() -> Response:
        """The distress beacons that were active in the last hour, and then those in a test."""
        return json_response(service.monitor.beacons.table.to_dicts())

    @app.post(
        "/api/alerts/{alert_id}/acknowledge",
        response_model=schemas.Alert,
        responses={404: {"model": schemas.Problem}},
    )
    def acknowledge(alert_id: int) -> Response:
        """Mark an alert as seen. It stays open for as long as its cause lasts."""
        try:
            return json_response(service.monitor.acknowledge(alert_id).record())
        except KeyError:
            raise HTTPException(HTTPStatus.NOT_FOUND, f"there is no alert {alert_id}") from None


def _in_order(alerts: list[Alert], service: Service) -> list[Alert]:
    def urgency(alert: Alert) -> tuple[bool, bool, int, float]:
        rule = service.monitor.log.book.rules[alert.kind]
        return rule.urgent, not alert.acknowledged, rule.priority, alert.latest["score"] / alert.level

    still_open = [alert for alert in alerts if alert.is_open]
    closed = [alert for alert in alerts if not alert.is_open]
    still_open.sort(key=urgency, reverse=True)
    closed.sort(key=lambda alert: alert.closed_s or 0, reverse=True)
    return still_open + closed
