"""Listing and acknowledging alerts, and listing distress beacons."""

from http import HTTPStatus
from typing import Annotated

from fastapi import FastAPI, HTTPException, Query, Response

from wakecast.live.alert_views import in_order, severity
from wakecast.live.engine.service import Service
from wakecast.live.http import schemas
from wakecast.live.http.responses import json_response

_ACKNOWLEDGE = "/api/alerts/{alert_id}/acknowledge"


def add_endpoints(app: FastAPI, service: Service) -> None:
    log = service.monitor.log

    @app.get("/api/alerts", response_model=list[schemas.Alert])
    def alerts(open: bool | None = None, limit: Annotated[int, Query(ge=1)] = 1000) -> Response:
        """The open alerts, most urgent first, and then the closed ones, newest first."""
        listed = service.monitor.alerts()
        if open is not None:
            listed = [alert for alert in listed if alert.is_open == open]
        return json_response([alert.record() for alert in in_order(listed, log.book.rules, severity)[:limit]])

    @app.get("/api/beacons", response_model=list[schemas.Beacon])
    def beacons() -> Response:
        """The distress beacons that were active in the last hour, and then those in a test."""
        return json_response(service.monitor.beacons.table.to_dicts())

    def mark(alert_id: int, acknowledged: bool) -> Response:
        try:
            return json_response(log.acknowledge(alert_id, acknowledged).record())
        except KeyError:
            raise HTTPException(HTTPStatus.NOT_FOUND, f"there is no alert {alert_id}") from None

    @app.post(_ACKNOWLEDGE, response_model=schemas.Alert, responses={404: {"model": schemas.Problem}})
    def acknowledge(alert_id: int) -> Response:
        """Mark an alert as seen. It stays open for as long as its cause lasts."""
        return mark(alert_id, acknowledged=True)

    @app.delete(_ACKNOWLEDGE, response_model=schemas.Alert, responses={404: {"model": schemas.Problem}})
    def undo_acknowledge(alert_id: int) -> Response:
        """Mark an alert as not seen."""
        return mark(alert_id, acknowledged=False)
