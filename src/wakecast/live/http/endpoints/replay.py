"""The controls of a replay."""

from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, HTTPException

from wakecast.live.engine.service import Service
from wakecast.live.http import schemas
from wakecast.live.http.status_schemas import ReplayState


def add_endpoints(app: FastAPI, service: Service) -> None:
    @app.post("/api/replay", response_model=ReplayState, responses=schemas.problems(409))
    def replay(control: schemas.ReplayControl) -> dict[str, Any]:
        """Pause or resume a replay, change its speed, go to a time, or start it again."""
        if not service.replay:
            raise HTTPException(HTTPStatus.CONFLICT, "this is a live feed, not a replay")
        time_s = control.time.timestamp() if control.time else None
        service.replay.control(control.paused, control.speed, control.restart, time_s)
        return service.replay.health()
