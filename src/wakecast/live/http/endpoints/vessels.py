"""The ships that the watch sees now."""

import threading
from http import HTTPStatus

from fastapi import FastAPI, HTTPException, Response

from wakecast.live import views
from wakecast.live.engine.service import Service
from wakecast.live.http import schemas
from wakecast.live.http.endpoints import past
from wakecast.live.http.responses import json_response
from wakecast.live.http.schemas import At, Bbox, Regions
from wakecast.pipeline.prediction import Prediction

# Regions take time that the watch needs too.
MAX_REQUESTS_FOR_REGIONS = 4


def add_endpoints(app: FastAPI, service: Service) -> None:
    making_regions = threading.Semaphore(MAX_REQUESTS_FOR_REGIONS)

    def with_regions(prediction: Prediction, leads: str) -> Response:
        if not making_regions.acquire(blocking=False):
            raise HTTPException(
                HTTPStatus.TOO_MANY_REQUESTS, "too many requests for regions: try again shortly"
            )
        try:
            return json_response(views.vessels_with_regions(prediction, leads))
        finally:
            making_regions.release()

    @app.get("/api/vessels", response_model=list[schemas.Vessel], responses=past.REFUSALS)
    def vessels(
        bbox: Bbox = None,
        mmsi: str | None = None,
        moving: bool | None = None,
        regions: Regions = None,
        at: At = None,
    ) -> Response:
        """Every ship heard in the last ten minutes, with its forecast."""
        snapshot = past.snapshot_at(service, at)
        if snapshot is None:
            return json_response([])
        if bbox is None and mmsi is None and moving is None and regions is None:
            return json_response(snapshot.view(views.all_vessels_json))
        chosen = views.prediction_of_chosen(snapshot, bbox, mmsi, moving)
        if regions is not None:
            return with_regions(chosen, regions)
        return json_response(views.vessels_json(chosen))
