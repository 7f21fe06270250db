"""Decides who may talk to the server, and how much they may send."""

import ipaddress
import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from http import HTTPStatus
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wakecast.core.errors import SettingError
from wakecast.live.http.bodies import BodyLimits
from wakecast.live.http.responses import refusal
from wakecast.live.http.sign_in import ASK_FOR_TOKEN, TOKEN_CHANGED, SignIn

TOKEN = "WAKECAST_TOKEN"
MAX_BODY_BYTES = 16 * 2**20
MAX_HELD_BYTES = 8 * MAX_BODY_BYTES
MIN_TOKEN_LENGTH = 16
OPEN_TO_ALL = "/healthz"

_HEADERS = [
    (b"x-content-type-options", b"nosniff"),
    (b"x-frame-options", b"DENY"),
    (b"cache-control", b"no-store"),
]


@dataclass(frozen=True)
class Access:
    token: str
    names: frozenset[str]  # that a request may give as its Host, besides addresses
    local_only: bool

    @classmethod
    def of(cls, host: str, token: str | None, names: Iterable[str] = ()) -> Access:
        address = _address(host)
        local_only = host == "localhost" or bool(address and address.is_loopback)
        token = (token or "").strip()
        if not token and (not local_only or names):
            raise SettingError(f"to serve other machines, put a secret in the environment variable {TOKEN}")
        if token and not (len(token) >= MIN_TOKEN_LENGTH and token.isascii() and token.isprintable()):
            raise SettingError(f"{TOKEN} must be at least {MIN_TOKEN_LENGTH} ASCII characters")
        return cls(token, frozenset(name.lower() for name in ("localhost", host, *names)), local_only)

    def knows(self, host: str) -> bool:
        """A stranger's page can point its own name at this machine, but it cannot pass for an address."""
        address = _address(host)
        return host in self.names or bool(address and (address.is_loopback or not self.local_only))

    def admits(self, token: str) -> bool:
        return not self.token or secrets.compare_digest(token.encode(), self.token.encode())


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self.app = app
        self.access = access
        self.sign_in = SignIn(access.token)
        self.limited_app = BodyLimits(app, MAX_BODY_BYTES, MAX_HELD_BYTES)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        # What is open to all reads no body, so nobody without the token can use up the room for bodies.
        app = self.app if scope["path"] == OPEN_TO_ALL else self.limited_app
        request = Request(scope, receive)
        answer = self._check_host_and_origin(request) or await self._check_token(request) or app
        return await answer(scope, receive, with_headers)

    def _check_host_and_origin(self, request: Request) -> Response | None:
        host = request.headers.get("host", "").lower()
        try:
            name = urlsplit(f"//{host}").hostname or ""
            origin = urlsplit(request.headers.get("origin", f"//{host}").lower()).netloc
        except ValueError:
            name = origin = ""
        if not self.access.knows(name):
            return refusal(
                HTTPStatus.BAD_REQUEST, "this server does not answer to that Host: see --allow-host"
            )
        # A proxy may change the Host. No page can forge the browser's own word that the origin is the same.
        if origin != host and request.headers.get("sec-fetch-site") != "same-origin":
            return refusal(HTTPStatus.FORBIDDEN, "pages from another Origin may not use this server")
        return None

    async def _check_token(self, request: Request) -> Response | None:
        path = request.scope["path"]
        if not self.access.token or path == OPEN_TO_ALL:
            return None
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        has_bearer = scheme.lower() == "bearer"
        is_admitted = self.access.admits(bearer) if has_bearer else self.sign_in.is_signed_in(request)
        if path == "/":
            answer = await self.sign_in.answer_attempt(request)
            # The form's body has been read, so that request can go no further.
            needs_form = not is_admitted or request.method == "POST"
            return answer or (self.sign_in.form(request) if needs_form else None)
        if is_admitted:
            return None
        if has_bearer:
            detail = "that is not this server's token: it may have been changed"
        elif self.sign_in.had_other_token(request):
            detail = TOKEN_CHANGED
        else:
            detail = "give the token as Authorization: Bearer TOKEN, or open / in a browser and sign in"
        return refusal(HTTPStatus.UNAUTHORIZED, detail, ASK_FOR_TOKEN)


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
