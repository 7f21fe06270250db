"""Looking back at an earlier moment of a live watch."""

import datetime as dt
from http import HTTPStatus

from fastapi import FastAPI, HTTPException, Response

from wakecast.core.clock import to_datetime
from wakecast.live.engine.look_back import BusyError, LookBack
from wakecast.live.engine.service import Service
from wakecast.live.engine.snapshot import Snapshot
from wakecast.live.http import schemas
from wakecast.live.http.responses import json_response

REFUSALS = schemas.problems(HTTPStatus.CONFLICT, HTTPStatus.TOO_MANY_REQUESTS)


def add_endpoints(app: FastAPI, service: Service) -> None:
    @app.get("/api/past", response_model=schemas.Past, responses=schemas.problems(HTTPStatus.CONFLICT))
    def span() -> Response:
        """The time that a live watch can look back at."""
        look_back = _look_back(service)
        span_s = look_back.span_s()
        start, end = map(to_datetime, span_s) if span_s else (None, None)
        return json_response({"start": start, "end": end, "recorded": look_back.recording is not None})

    @app.get("/api/past/{at}", response_model=schemas.Moment, responses=REFUSALS)
    def moment(at: schemas.Time) -> Response:
        """An earlier moment of a live watch, in brief. `/api/vessels?at=` gives its ships."""
        snapshot = snapshot_at(service, at)
        alerts = _look_back(service).alerts(at.timestamp())
        ships = len(snapshot.ships) if snapshot else 0
        return json_response({"time": at, "ships": ships, "alerts": [alert.record() for alert in alerts]})


def snapshot_at(service: Service, at: dt.datetime | None) -> Snapshot | None:
    """The ships at an earlier moment or, with None, now."""
    if at is None:
        return service.monitor.snapshot
    try:
        return _look_back(service).snapshot(at.timestamp())
    except BusyError:
        raise HTTPException(
            HTTPStatus.TOO_MANY_REQUESTS, "too many requests for the past are waiting: try again shortly"
        ) from None


def _look_back(service: Service) -> LookBack:
    if service.look_back is None:
        raise HTTPException(HTTPStatus.CONFLICT, "this is a replay: POST a time to /api/replay")
    return service.look_back
