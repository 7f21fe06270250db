"""The controls of a replay."""

from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, HTTPException

from wakecast.live.engine.service import Service
from wakecast.live.http import schemas


def add_endpoints(app: FastAPI, service: Service) -> None:
    @app.post("/api/replay", responses={409: {"model": schemas.Problem}})
    def replay(control: schemas.ReplayControl) -> dict[str, Any]:
        """Pause or resume a replay, change its speed, or start it again."""
        if not service.replay:
            raise HTTPException(HTTPStatus.CONFLICT, "this is a live feed, not a replay")
        service.replay.control(control.paused, control.speed, control.restart)
        return service.replay.health()
