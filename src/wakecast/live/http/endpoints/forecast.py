"""Forecasts from reports that a client sends."""

import asyncio
import re
from http import HTTPStatus

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool

from wakecast.core.errors import InputError, WakecastError
from wakecast.io.files.scratch import scratch_folder
from wakecast.live import views
from wakecast.live.engine.service import Service
from wakecast.live.http import schemas
from wakecast.live.http.responses import json_response
from wakecast.live.http.schemas import Regions
from wakecast.pipeline.model import Model
from wakecast.tracks.loading import load_tracks
from wakecast.tracks.tracks import Tracks

MAX_WAITING_FORECASTS = 8
MAX_SHIPS_PER_REQUEST = 20_000

_NOT_TEXT = re.compile(rb"[\x00-\x08]")
_REPORTS = {
    "required": True,
    "description": "Reports in any text format that wakecast reads, such as a JSON list or CSV",
    "content": {
        "application/json": {
            "schema": {
                "type": "array",
                "items": {"type": "object", "required": ["mmsi", "time", "lat", "lon"]},
            }
        },
        "text/csv": {"schema": {"type": "string"}},
    },
}


def add_endpoints(app: FastAPI, service: Service) -> None:
    waiting = asyncio.Semaphore(MAX_WAITING_FORECASTS)
    working = asyncio.Lock()

    @app.post(
        "/api/forecast",
        response_model=list[schemas.Vessel],
        openapi_extra={"requestBody": _REPORTS},
        responses=schemas.problems(429),
    )
    async def forecast(
        request: Request, at: str | None = None, max_age: str = "auto", regions: Regions = None
    ) -> Response:
        """Forecast from the reports in the body, as `wakecast predict` would. They are not kept."""
        body = await request.body()
        if waiting.locked():
            raise HTTPException(
                HTTPStatus.TOO_MANY_REQUESTS, "too many forecasts are waiting: try again shortly"
            )
        async with waiting, working:
            return json_response(
                await run_in_threadpool(_forecast_json, service.monitor.model, body, at, max_age, regions)
            )


def _forecast_json(model: Model, body: bytes, at: str | None, max_age: str, regions: str | None) -> object:
    tracks = _tracks_in(body, model, at)
    if tracks.reports["mmsi"].n_unique() > MAX_SHIPS_PER_REQUEST:
        raise InputError(f"a request may hold up to {MAX_SHIPS_PER_REQUEST:,} ships")
    prediction = model.forecast(tracks, at=at, max_age=None if max_age.lower() == "none" else max_age)
    if regions is not None:
        return views.vessels_with_regions(prediction, regions)
    return views.vessels_json(prediction)


def _tracks_in(body: bytes, model: Model, at: str | None) -> Tracks:
    # A compressed body could unpack to any size.
    if _NOT_TEXT.search(body):
        raise InputError("the body must be text: JSON, CSV or NMEA, not compressed")
    with scratch_folder() as folder:
        path = folder / "reports"
        path.write_bytes(body)
        try:
            return load_tracks(path, model.cleaning, at)
        except WakecastError as error:
            raise InputError(str(error).replace(str(path), "the body")) from None
