"""Server-sent events. Nothing queues for a client: when it is ready, it gets the newest state."""

import asyncio
from collections.abc import AsyncIterator
from http import HTTPStatus

from fastapi import FastAPI, HTTPException, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from pydantic_core import to_json

from wakecast.live import views
from wakecast.live.engine.service import Service
from wakecast.live.engine.snapshot import Snapshot
from wakecast.live.http import schemas

MAX_STREAMS = 100

_POLL_S = 0.25
# Or nginx would hold the events back until its buffer is full.
_UNBUFFERED = {"X-Accel-Buffering": "no"}
_EVENTS = {
    "type": "string",
    "description": "The data of `status` is a Status, that of `alert` an Alert, and that of `vessels` "
    "a list of Vessel without forecast and alternatives",
}


class _Subscriber:
    """Remembers what one client has been sent."""

    def __init__(self, service: Service, wants_vessels: bool) -> None:
        self._service = service
        self._wants_vessels = wants_vessels
        self._revision = service.monitor.log.book.revision
        self._snapshot: Snapshot | None = None

    def news(self) -> bytes:
        monitor = self._service.monitor
        events = [_event("status", to_json(self._service.status()))]
        for alert in monitor.alerts(after_revision=self._revision):
            events.append(_event("alert", to_json(alert.record())))
            self._revision = max(self._revision, alert.revision)
        snapshot = monitor.snapshot
        if self._wants_vessels and snapshot and snapshot is not self._snapshot:
            events.append(_event("vessels", snapshot.view(views.positions_json)))
        self._snapshot = snapshot
        return b"".join(events)


def add_endpoints(app: FastAPI, service: Service) -> None:
    streams = asyncio.Semaphore(MAX_STREAMS)

    async def events(wants_vessels: bool) -> AsyncIterator[bytes]:
        async with streams:
            subscriber = _Subscriber(service, wants_vessels)
            ticked_s = None
            while not service.stop.is_set():
                if ticked_s != service.ticked_s:
                    ticked_s = service.ticked_s
                    yield await run_in_threadpool(subscriber.news)
                await asyncio.sleep(_POLL_S)

    @app.get(
        "/api/stream",
        response_class=StreamingResponse,
        responses={200: {"content": {"text/event-stream": {"schema": _EVENTS}}}, **schemas.problems(429)},
    )
    async def stream(vessels: bool = True) -> Response:
        """Server-sent events, each second: `status`, every changed `alert`, and `vessels` in brief."""
        if streams.locked():
            raise HTTPException(HTTPStatus.TOO_MANY_REQUESTS, f"{MAX_STREAMS} streams are open already")
        return StreamingResponse(events(vessels), media_type="text/event-stream", headers=_UNBUFFERED)


def _event(name: str, data: bytes) -> bytes:
    return b"event: %b\ndata: %b\n\n" % (name.encode(), data)
