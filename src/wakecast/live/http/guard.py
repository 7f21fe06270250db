"""Decides who may talk to the server, and how much they may send."""

import ipaddress
import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from http import HTTPStatus
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wakecast.core.errors import SettingError
from wakecast.live.http.bodies import BodyLimits
from wakecast.live.http.responses import refusal

TOKEN = "WAKECAST_TOKEN"
MAX_BODY_BYTES = 16 * 2**20
MAX_HELD_BYTES = 8 * MAX_BODY_BYTES
MIN_TOKEN_LENGTH = 16

_COOKIE = "wakecast-token"
_OPEN_TO_ALL = "/healthz"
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
        """The answer to a request that must not reach the application."""
        return self._check_host_and_origin(request) or self._sign_in(request) or self._check_token(request)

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
        if origin != host:
            return refusal(HTTPStatus.FORBIDDEN, "pages from another Origin may not use this server")
        return None

    def _sign_in(self, request: Request) -> Response | None:
        """Move a browser's token from the address bar to a cookie, which scripts cannot read."""
        token = request.query_params.get("token", "")
        if not (self.access.token and request.scope["path"] == "/" and self.access.admits(token)):
            return None
        welcome = RedirectResponse("./", HTTPStatus.SEE_OTHER)
        welcome.set_cookie(_COOKIE, self.access.token, httponly=True, samesite="strict")
        return welcome

    def _check_token(self, request: Request) -> Response | None:
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        token = bearer if scheme.lower() == "bearer" else request.cookies.get(_COOKIE, "")
        if request.scope["path"] == _OPEN_TO_ALL or self.access.admits(token):
            return None
        return refusal(
            HTTPStatus.UNAUTHORIZED,
            "give the token: as Authorization: Bearer TOKEN, or in a browser as /?token=TOKEN",
            {"WWW-Authenticate": "Bearer"},
        )


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
