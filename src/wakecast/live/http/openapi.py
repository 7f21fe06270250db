"""What the OpenAPI description says beyond what FastAPI finds in the endpoints."""

from typing import Any

from fastapi import FastAPI

from wakecast.live.http.guard import OPEN_TO_ALL, TOKEN

_BEARER = {"type": "http", "scheme": "bearer", "description": f"The secret in the server's {TOKEN}"}


def describe_access(app: FastAPI, needs_token: bool) -> None:
    """The guard stands before FastAPI, which so knows nothing of the token."""
    describe_endpoints = app.openapi

    def describe() -> dict[str, Any]:
        description = describe_endpoints()
        description["components"]["securitySchemes"] = {"bearer": _BEARER}
        # An empty requirement says that the token may be left out.
        description["security"] = [{"bearer": []}] if needs_token else [{"bearer": []}, {}]
        description["paths"][OPEN_TO_ALL]["get"]["security"] = []
        return description

    app.openapi = describe  # type: ignore[method-assign]
