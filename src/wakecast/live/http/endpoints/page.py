"""The live page and its data. These are not part of the public API."""

from typing import Annotated

from fastapi import FastAPI, Query, Response
from fastapi.responses import HTMLResponse

from wakecast.live import alert_views, page_views
from wakecast.live.engine.service import Service
from wakecast.live.http.endpoints.past import snapshot_at
from wakecast.live.http.responses import json_response
from wakecast.live.http.schemas import At, Bbox
from wakecast.report.pages import render

Selected = Annotated[list[str] | None, Query(max_length=2)]
MiddleLon = Annotated[float, Query(ge=-180, le=180)]


def add_endpoints(app: FastAPI, service: Service) -> None:
    page = render("live.html")

    @app.get("/", include_in_schema=False)
    def index() -> Response:
        return HTMLResponse(page)

    @app.get("/page/chart", include_in_schema=False)
    def chart(at: At = None) -> Response:
        lost = None if at else service.lost.located
        return json_response(page_views.chart(service.monitor, snapshot_at(service, at), lost))

    @app.get("/page/alerts", include_in_schema=False)
    def alerts(opened: int | None = None) -> Response:
        return json_response(alert_views.page_alerts(service.monitor, opened))

    @app.get("/page/selected", include_in_schema=False)
    def picked(selected: Selected = None, middle: MiddleLon = 0, at: At = None) -> Response:
        """A pick need not wait for the scene, which is large."""
        snapshot = snapshot_at(service, at)
        return json_response(page_views.selected_ships(snapshot, selected or [], middle) if snapshot else [])

    @app.get("/page/scene", include_in_schema=False)
    def scene(
        bbox: Bbox = None,
        selected: Selected = None,
        middle: MiddleLon = 0,
        at: At = None,
    ) -> Response:
        snapshot = snapshot_at(service, at)
        return json_response(snapshot and page_views.scene(snapshot, bbox, selected or [], middle))
