"""The HTTP API and the page."""

import asyncio
import re
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated, Any

from fastapi import FastAPI, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse, JSONResponse, StreamingResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic_core import to_json

import wakecast
from wakecast.alerts.alerts import ENCOUNTER, Alert
from wakecast.core.errors import InputError, WakecastError
from wakecast.live import views
from wakecast.live.engine.monitor import Snapshot
from wakecast.live.engine.service import Service
from wakecast.live.http import schemas
from wakecast.live.http.guard import Access, Guard
from wakecast.live.http.metrics import registry_for
from wakecast.report.pages import render

MAX_STREAMS = 100
MAX_WAITING_FORECASTS = 8
MAX_SHIPS_PER_REQUEST = 20_000

_POLL_S = 0.25
_NOT_TEXT = re.compile(rb"[\x00-\x08]")
_REFUSALS: dict[int | str, dict[str, Any]] = {
    code: {"model": schemas.Problem} for code in (400, 401, 403, 413)
}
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

Bbox = Annotated[str | None, Query(description="WEST,SOUTH,EAST,NORTH in degrees")]


def make_app(service: Service, access: Access) -> FastAPI:
    """The service runs for as long as the application does."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with service.running():
            yield

    # FastAPI's own pages of documentation would load scripts from the internet.
    app = FastAPI(
        title="wakecast",
        version=wakecast.__version__,
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        responses=_REFUSALS,
    )
    app.add_middleware(Guard, access=access)
    app.add_exception_handler(WakecastError, lambda _, error: JSONResponse({"detail": str(error)}, 400))
    for add_routes in (_ships, _forecasts, _alerts, _stream, _page):
        add_routes(app, service)
    _health(app, service, private=bool(access.token))
    return app


def _ships(app: FastAPI, service: Service) -> None:
    @app.get("/api/vessels", response_model=list[schemas.Vessel])
    def vessels(bbox: Bbox = None, mmsi: str | None = None, moving: bool | None = None) -> Response:
        """Every ship heard in the last ten minutes, with its forecast."""
        if (snapshot := service.monitor.snapshot) is None:
            return _json([])
        if (bbox, mmsi, moving) == (None, None, None):
            return _json(snapshot.view(views.vessels_json))
        return _json(
            views.vessels_json(snapshot.prediction.of(views.chosen(snapshot.prediction, bbox, mmsi, moving)))
        )


def _forecasts(app: FastAPI, service: Service) -> None:
    waiting, working = asyncio.Semaphore(MAX_WAITING_FORECASTS), asyncio.Lock()

    def answer(body: bytes, at: str | None, max_age: str) -> bytes:
        # What is compressed could unpack to any size.
        if _NOT_TEXT.search(body):
            raise InputError("the body must be text: JSON, CSV or NMEA, not compressed")
        with tempfile.TemporaryDirectory(prefix="wakecast-") as folder:
            (path := Path(folder) / "reports").write_bytes(body)
            try:
                reports = wakecast.read(path)
            except InputError as error:
                raise InputError(str(error).replace(str(path), "the body")) from None
        if reports["mmsi"].n_unique() > MAX_SHIPS_PER_REQUEST:
            raise InputError(f"a request may hold up to {MAX_SHIPS_PER_REQUEST:,} ships")
        return views.vessels_json(
            service.monitor.model.forecast(
                reports, at=at, max_age=None if max_age.lower() == "none" else max_age
            )
        )

    @app.post(
        "/api/forecast",
        response_model=list[schemas.Vessel],
        openapi_extra={"requestBody": _REPORTS},
        responses={429: {"model": schemas.Problem}},
    )
    async def forecast(request: Request, at: str | None = None, max_age: str = "10m") -> Response:
        """Forecast from the reports in the body, as `wakecast predict` would. They are not kept."""
        body = await request.body()
        if waiting.locked():
            raise HTTPException(429, "too many forecasts are waiting: try again shortly")
        async with waiting, working:
            return _json(await run_in_threadpool(answer, body, at, max_age))


def _alerts(app: FastAPI, service: Service) -> None:
    @app.get("/api/alerts", response_model=list[schemas.Alert])
    def alerts(open: bool | None = None, limit: Annotated[int, Query(ge=1)] = 1000) -> Response:
        """The open alerts, most urgent first, and then the closed ones, newest first."""
        listed = [alert for alert in service.monitor.alerts() if open in (None, alert.closed_s is None)]
        return _json([alert.record() for alert in sorted(listed, key=_urgency, reverse=True)[:limit]])

    @app.post(
        "/api/alerts/{alert_id}/acknowledge",
        response_model=schemas.Alert,
        responses={404: {"model": schemas.Problem}},
    )
    def acknowledge(alert_id: int) -> Response:
        """Mark an alert as seen. It stays open for as long as its cause lasts."""
        try:
            return _json(service.monitor.acknowledge(alert_id).record())
        except KeyError:
            raise HTTPException(404, f"there is no alert {alert_id}") from None


def _stream(app: FastAPI, service: Service) -> None:
    streams = asyncio.Semaphore(MAX_STREAMS)

    def news(snapshot: Snapshot | None, revision: int, with_vessels: bool) -> tuple[bytes, int]:
        changed = service.monitor.alerts(revision)
        events = [
            ("status", to_json(service.status())),
            *(("alert", to_json(alert.record())) for alert in changed),
        ]
        if snapshot and with_vessels:
            events.append(("vessels", snapshot.view(views.positions_json)))
        text = b"".join(b"event: %b\ndata: %b\n\n" % (name.encode(), body) for name, body in events)
        return text, max([revision, *(alert.revision for alert in changed)])

    async def events(with_vessels: bool) -> AsyncIterator[bytes]:
        # Nothing queues for a client: when it is ready for more, it gets how things stand by then.
        async with streams:
            revision, ticked_s, sent = service.monitor.log.book.revision, None, None
            while not service.stop.is_set():
                if ticked_s != service.ticked_s:
                    ticked_s, snapshot = service.ticked_s, service.monitor.snapshot
                    text, revision = await run_in_threadpool(
                        news, snapshot, revision, with_vessels and snapshot is not sent
                    )
                    sent = snapshot
                    yield text
                await asyncio.sleep(_POLL_S)

    @app.get(
        "/api/stream",
        response_class=StreamingResponse,
        responses={200: {"content": {"text/event-stream": {}}}},
    )
    async def stream(vessels: bool = True) -> Response:
        """Server-sent events, each second: `status`, every changed `alert`, and `vessels` in brief."""
        if streams.locked():
            raise HTTPException(429, f"{MAX_STREAMS} streams are open already")
        return StreamingResponse(events(vessels), media_type="text/event-stream")


def _health(app: FastAPI, service: Service, private: bool) -> None:
    registry = registry_for(service)

    @app.get("/api/status")
    def status() -> dict[str, Any]:
        """The clock, the counts, each feed's health, and any job that is failing."""
        return service.status()

    @app.get("/healthz", responses={503: {"description": "The watch has stalled"}})
    def health(response: Response) -> dict[str, Any]:
        """`ok`; `degraded`, with its `problems`, while a feed or a job is failing; or `stalled`."""
        status = service.status()
        response.status_code = 503 if status["state"] == "stalled" else 200
        problems = _problems(status, private)
        return {"status": status["state"]} | ({"problems": problems} if problems else {})

    @app.get("/metrics", response_class=Response)
    def metrics() -> Response:
        """For Prometheus."""
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    @app.post("/api/replay", responses={409: {"model": schemas.Problem}})
    def replay(control: schemas.ReplayControl) -> dict[str, Any]:
        """Pause or resume a replay, change its speed, or start it again."""
        if not service.replay:
            raise HTTPException(409, "this is a live feed, not a replay")
        service.replay.control(control.paused, control.speed, control.restart)
        return service.replay.health()


def _page(app: FastAPI, service: Service) -> None:
    page = render("live.html")

    @app.get("/", include_in_schema=False)
    def index() -> Response:
        return HTMLResponse(page)

    @app.get("/page/chart", include_in_schema=False)
    def chart() -> Response:
        return _json(views.chart(service.monitor))

    @app.get("/page/scene", include_in_schema=False)
    def scene(
        bbox: Bbox = None,
        selected: Annotated[list[str] | None, Query(max_length=2)] = None,
        middle: Annotated[float, Query(ge=-180, le=180)] = 0,
    ) -> Response:
        snapshot = service.monitor.snapshot
        return _json(snapshot and views.scene(snapshot.prediction, bbox, selected or [], middle))


def _problems(status: dict[str, Any], private: bool) -> list[str]:
    """Anyone may ask for these, so a server that has a token gives no address, path or message."""
    problems = [f"the {job} is failing" for job in status["failing"]] if private else [*status["problems"]]
    for number, feed in enumerate(status["feeds"], start=1):
        if feed["state"] == "connected":
            continue
        if private:
            problems.append(f"feed {number}: {feed['state']}")
        else:
            problems.append(": ".join(filter(None, [feed["name"], feed["state"], feed["problem"]])))
    return problems


def _urgency(alert: Alert) -> tuple[bool, bool, bool, float]:
    """A collision cannot wait, so it comes before any odd behaviour."""
    if alert.closed_s is not None:
        return False, False, False, alert.closed_s
    return True, not alert.acknowledged, alert.kind == ENCOUNTER, alert.latest["score"] / alert.level


def _json(content: object) -> Response:
    return Response(
        content if isinstance(content, bytes) else to_json(content, inf_nan_mode="null"),
        media_type="application/json",
    )
