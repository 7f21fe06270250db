"""The ships that the watch sees now."""

from fastapi import FastAPI, Response

from wakecast.live import views
from wakecast.live.engine.service import Service
from wakecast.live.http import schemas
from wakecast.live.http.responses import json_response
from wakecast.live.http.schemas import Bbox


def add_endpoints(app: FastAPI, service: Service) -> None:
    @app.get("/api/vessels", response_model=list[schemas.Vessel])
    def vessels(bbox: Bbox = None, mmsi: str | None = None, moving: bool | None = None) -> Response:
        """Every ship heard in the last ten minutes, with its forecast."""
        snapshot = service.monitor.snapshot
        if snapshot is None:
            return json_response([])
        if bbox is None and mmsi is None and moving is None:
            return json_response(snapshot.view(views.vessels_json))
        chosen = views.chosen(snapshot.prediction, bbox, mmsi, moving)
        return json_response(views.vessels_json(snapshot.prediction.of(chosen)))
