"""The state of the watch: for people, load balancers and Prometheus."""

from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from wakecast.live.engine.service import Service
from wakecast.live.http.metrics import registry_for
from wakecast.live.http.responses import json_response
from wakecast.live.http.status_schemas import Health, Status


def add_endpoints(app: FastAPI, service: Service, private: bool) -> None:
    registry = registry_for(service)

    @app.get("/api/status", response_model=Status)
    def status() -> Response:
        """The clock, the counts, each feed's health, and any job that is failing."""
        return json_response(service.status())

    @app.get(
        "/healthz",
        response_model=Health,
        response_model_exclude_unset=True,
        responses={503: {"model": Health, "description": "The watch has stalled"}},
    )
    def health(response: Response) -> dict[str, Any]:
        """`ok`; `degraded`, with its `problems`, while a feed or a job is failing; or `stalled`."""
        status = service.status()
        if status["state"] == "stalled":
            response.status_code = HTTPStatus.SERVICE_UNAVAILABLE
        problems = _problems(status, private)
        if problems:
            return {"status": status["state"], "problems": problems}
        return {"status": status["state"]}

    @app.get("/metrics", response_class=PlainTextResponse)
    def metrics() -> Response:
        """For Prometheus."""
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)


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
