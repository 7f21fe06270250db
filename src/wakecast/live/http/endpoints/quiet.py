"""Snoozing ships, and the zones that are exempt from alerts."""

from http import HTTPStatus

from fastapi import FastAPI, HTTPException, Response

from wakecast.alerts.screening import ship_id
from wakecast.live import views
from wakecast.live.engine.service import Service
from wakecast.live.http import schemas
from wakecast.live.http.responses import json_response

# An id that is text may hold a slash.
_SNOOZE = "/api/snoozes/{mmsi:path}"


def add_endpoints(app: FastAPI, service: Service) -> None:
    log = service.monitor.log

    @app.get("/api/snoozes", response_model=list[schemas.Snooze])
    def snoozes() -> Response:
        """The snoozed ships, the one that ends soonest first."""
        return json_response([snooze.record() for snooze in log.snoozes()])

    @app.put(_SNOOZE, response_model=schemas.Snooze)
    def snooze(mmsi: str, request: schemas.SnoozeRequest) -> Response:
        """Close a ship's alerts, and raise none that involves it for this long."""
        return json_response(service.snooze(mmsi, request.duration).record())

    @app.delete(_SNOOZE, response_model=schemas.Snooze, responses=schemas.problems(404))
    def end_snooze(mmsi: str) -> Response:
        """End a snooze now. An alert whose cause still lasts opens again."""
        try:
            return json_response(log.end_snooze(ship_id(mmsi)).record())
        except KeyError:
            raise HTTPException(HTTPStatus.NOT_FOUND, "that ship is not snoozed") from None

    @app.get("/api/exempt", response_model=schemas.FeatureCollection[schemas.ExemptZone])
    def exempt() -> Response:
        """The exempt zones as GeoJSON. Each lists the kinds of alert that it is `exempt` from."""
        return json_response(views.places_json(log.screen.exempt, "exempt"))
