"""The two kinds of answer that the server gives."""

from http import HTTPStatus

from pydantic_core import to_json
from starlette.responses import JSONResponse, Response


def json_response(content: object) -> Response:
    """Bytes are taken to be JSON already."""
    body = content if isinstance(content, bytes) else to_json(content, inf_nan_mode="null")
    return Response(body, media_type="application/json")


def refusal(status: HTTPStatus, detail: str, headers: dict[str, str] | None = None) -> Response:
    return JSONResponse({"detail": detail}, status.value, headers)
