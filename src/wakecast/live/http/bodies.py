"""Takes in the bodies of requests, within limits for each one and for all together."""

import asyncio
from http import HTTPStatus

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wakecast.live.http.responses import refusal

MAX_SENDING_S = 120.0

# An operator can acknowledge an alert however many uploads wait.
_ALWAYS_ADMITTED_BYTES = 4096
_RETRY_AFTER_S = 5
_MIB = 2**20


class _Body:
    def __init__(self, receive: Receive) -> None:
        self.content = bytearray()
        self.size_bytes = 0
        self._delivered = False
        self._receive = receive

    def add(self, piece: bytes) -> None:
        self.content += piece
        self.size_bytes += len(piece)

    async def receive(self) -> Message:
        """First the whole body, of which no copy is kept, and then whatever the server has to say."""
        if self._delivered:
            return await self._receive()
        self._delivered = True
        message = {"type": "http.request", "body": bytes(self.content)}
        self.content.clear()
        return message


class BodyLimits:
    """A body counts from its first byte until its request is answered. The application gets it whole."""

    def __init__(self, app: ASGIApp, max_body_bytes: int, max_held_bytes: int) -> None:
        self.app = app
        self.max_body_bytes = max_body_bytes
        self.max_held_bytes = max_held_bytes
        self.held_bytes = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        body = _Body(receive)
        try:
            refused = await self._take_in(scope, receive, body)
            answer = refused or self.app
            await answer(scope, body.receive, send)
        finally:
            self.held_bytes -= body.size_bytes
            body.content.clear()

    async def _take_in(self, scope: Scope, receive: Receive, body: _Body) -> Response | None:
        """Fills `body`, or returns a refusal."""
        declared_bytes = int(Headers(scope=scope).get("content-length", 0))
        refused = self._check_room(0, declared_bytes)
        if refused:
            return refused
        try:
            async with asyncio.timeout(MAX_SENDING_S):
                while True:
                    message = await receive()
                    if message["type"] == "http.disconnect":
                        return refusal(HTTPStatus.BAD_REQUEST, "the body was cut short")
                    piece = message.get("body", b"")
                    refused = self._check_room(body.size_bytes, len(piece))
                    if refused:
                        return refused
                    body.add(piece)
                    self.held_bytes += len(piece)
                    if not message.get("more_body"):
                        return None
        except TimeoutError:
            return refusal(HTTPStatus.REQUEST_TIMEOUT, f"the body took more than {MAX_SENDING_S:.0f} s")

    def _check_room(self, own_bytes: int, more_bytes: int) -> Response | None:
        size_bytes = own_bytes + more_bytes
        if size_bytes > self.max_body_bytes:
            return refusal(
                HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
                f"the body is larger than {self.max_body_bytes // _MIB} MiB",
            )
        if size_bytes > _ALWAYS_ADMITTED_BYTES and self.held_bytes + more_bytes > self.max_held_bytes:
            return refusal(
                HTTPStatus.TOO_MANY_REQUESTS,
                f"waiting requests may hold {self.max_held_bytes // _MIB} MiB in all: try again shortly",
                {"Retry-After": str(_RETRY_AFTER_S)},
            )
        return None
