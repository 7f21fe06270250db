"""The ships that the watch no longer hears."""

from fastapi import FastAPI, Response

from wakecast.live import views
from wakecast.live.engine.service import Service
from wakecast.live.http import schemas
from wakecast.live.http.responses import json_response
from wakecast.live.http.schemas import Bbox


def add_endpoints(app: FastAPI, service: Service) -> None:
    @app.get("/api/lost", response_model=list[schemas.LostShip])
    def lost(bbox: Bbox = None, mmsi: str | None = None, regions: bool = False) -> Response:
        """Where each ship probably is that was last heard between ten minutes and six hours ago."""
        return json_response(views.lost_ships(service.lost, bbox, mmsi, regions))
