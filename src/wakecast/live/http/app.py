"""The HTTP application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from http import HTTPStatus

from fastapi import FastAPI, Request, Response

import wakecast
from wakecast.core.errors import WakecastError
from wakecast.live.engine.service import Service
from wakecast.live.http import schemas
from wakecast.live.http.endpoints import (
    alerts,
    arrivals,
    forecast,
    health,
    lost,
    page,
    past,
    quiet,
    replay,
    stream,
    vessels,
)
from wakecast.live.http.guard import Access, Guard
from wakecast.live.http.openapi import describe_access
from wakecast.live.http.responses import refusal

_REFUSALS = schemas.problems(400, 401, 403, 408, 413)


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
        servers=[{"url": "."}],  # wherever the description was found, with any prefix of a proxy
    )
    app.add_middleware(Guard, access=access)
    app.add_exception_handler(WakecastError, _as_bad_request)
    for group in (vessels, lost, forecast, arrivals, alerts, quiet, stream, replay, past, page):
        group.add_endpoints(app, service)
    health.add_endpoints(app, service, private=bool(access.token))
    describe_access(app, needs_token=bool(access.token))
    return app


def _as_bad_request(_: Request, error: Exception) -> Response:
    return refusal(HTTPStatus.BAD_REQUEST, str(error))
