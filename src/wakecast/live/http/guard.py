"""Decides who may talk to the server, and how much they may send."""

from __future__ import annotations

import ipaddress
import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wakecast.core.errors import SettingError
from wakecast.live.http.bodies import BodyLimits

TOKEN = "WAKECAST_TOKEN"
MAX_BODY_BYTES = 16 * 2**20
MAX_HELD_BYTES = 8 * MAX_BODY_BYTES
MIN_TOKEN_LENGTH = 16

_COOKIE, _OPEN_TO_ALL = "wakecast-token", "/healthz"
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
        local_only = host == "localhost" or bool((address := _address(host)) and address.is_loopback)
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
        self.limited_app = BodyLimits(app, MAX_BODY_BYTES, MAX_HELD_BYTES)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        # What is open to all reads no body, so nobody without the token can use up the room for bodies.
        app = self.app if scope["path"] == _OPEN_TO_ALL else self.limited_app
        answer = self._turn_away(Request(scope)) or app
        return await answer(scope, receive, with_headers)

    def _turn_away(self, request: Request) -> Response | None:
        headers, path = request.headers, request.scope["path"]
        host = headers.get("host", "").lower()
        try:
            name = urlsplit(f"//{host}").hostname or ""
            origin = urlsplit(headers.get("origin", f"//{host}").lower()).netloc
        except ValueError:
            name = origin = ""
        if not self.access.knows(name):
            return _refusal(400, "this server does not answer to that Host: see --allow-host")
        if origin != host:
            return _refusal(403, "pages from another Origin may not use this server")
        if self.access.token and path == "/" and self.access.admits(request.query_params.get("token", "")):
            # The token leaves the address bar, and scripts cannot read the cookie.
            welcome = RedirectResponse("./", 303)
            welcome.set_cookie(_COOKIE, self.access.token, httponly=True, samesite="strict")
            return welcome
        scheme, _, bearer = headers.get("authorization", "").partition(" ")
        if path == _OPEN_TO_ALL or self.access.admits(
            bearer if scheme.lower() == "bearer" else request.cookies.get(_COOKIE, "")
        ):
            return None
        return _refusal(
            401, "give the token: as Authorization: Bearer TOKEN, or in a browser as /?token=TOKEN"
        )


def _refusal(status: int, detail: str) -> Response:
    return JSONResponse({"detail": detail}, status, {"WWW-Authenticate": "Bearer"} if status == 401 else None)


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
