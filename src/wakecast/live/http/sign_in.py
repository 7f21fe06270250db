"""How a browser signs in: by a form, or by a link with the token. It then holds a cookie."""

import asyncio
import functools
import hmac
from http import HTTPStatus
from urllib.parse import unquote, unquote_plus

from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from wakecast.report.pages import render

ASK_FOR_TOKEN = {"WWW-Authenticate": "Bearer"}
TOKEN_CHANGED = "The server's token has changed since you signed in. Sign in with the new one."

_WRONG_TOKEN = "That is not this server's token. It may have been changed."
_FIELD = "token="
# Anyone may send the form, so it gets little room and time.
_MAX_FORM_BYTES = 4096
_MAX_FORM_S = 10.0


class SignIn:
    def __init__(self, token: str) -> None:
        self._token = token
        # A browser sends a cookie to every port of a host, so the token itself stays out of it.
        self._cookie = hmac.new(token.encode(), b"wakecast cookie", "sha256").hexdigest()

    def is_signed_in(self, request: Request) -> bool:
        return any(_same(cookie, self._cookie) for cookie in _cookies(request))

    def had_other_token(self, request: Request) -> bool:
        return bool(_cookies(request)) and not self.is_signed_in(request)

    async def answer_attempt(self, request: Request) -> Response | None:
        """The answer to a token in the form or the link. None if the request has no such token."""
        fields = await _read_form(request) if request.method == "POST" else _query(request)
        given = [field.removeprefix(_FIELD) for field in fields.split("&") if field.startswith(_FIELD)]
        if not given:
            return None
        # People paste a token into a link as it is, so its + may be a plus, and its % a per cent sign.
        readings = [unquote_plus(given[0]), unquote(given[0]), given[0]]
        is_right = any(_same(reading.strip(), self._token) for reading in readings)
        # An old bookmark must not lock out a browser that has the new token.
        return self._welcome(request) if is_right or self.is_signed_in(request) else _form(_WRONG_TOKEN)

    def form(self, request: Request) -> Response:
        return _form(TOKEN_CHANGED if self.had_other_token(request) else "")

    def _welcome(self, request: Request) -> Response:
        """On to the page, with the rest of the link, and with no token in the address bar."""
        query = "&".join(field for field in _query(request).split("&") if not field.startswith(_FIELD))
        welcome = RedirectResponse(f"./?{query}" if query else "./", HTTPStatus.SEE_OTHER)
        welcome.set_cookie(
            _cookie_name(request),
            self._cookie,
            path=None,  # the browser takes the page's own, with any prefix of a proxy
            secure=request.headers.get("x-forwarded-proto") == "https",
            httponly=True,
            # "strict" would hold it back after a click on another site. No GET changes anything.
            samesite="lax",
        )
        return welcome


def _form(problem: str) -> Response:
    return HTMLResponse(_form_page(problem), HTTPStatus.UNAUTHORIZED, ASK_FOR_TOKEN)


@functools.cache
def _form_page(problem: str) -> str:
    return render("sign-in.html", problem=problem)


async def _read_form(request: Request) -> str:
    """Empty if it is too long, too slow or cut short."""
    body = b""
    try:
        async with asyncio.timeout(_MAX_FORM_S):
            async for piece in request.stream():
                body += piece
                if len(body) > _MAX_FORM_BYTES:
                    return ""
    except TimeoutError, ClientDisconnect:
        return ""
    return body.decode("latin-1")


def _query(request: Request) -> str:
    query: bytes = request.scope["query_string"]
    return query.decode("latin-1")


def _cookie_name(request: Request) -> str:
    """Two watches on one host must not sign each other out."""
    port = request.headers.get("host", "").rpartition(":")[2]
    return f"wakecast-{port}" if port.isascii() and port.isdecimal() else "wakecast"


def _cookies(request: Request) -> list[str]:
    """There are several if one watch is served under another's path. `request.cookies` keeps only one."""
    start = f"{_cookie_name(request)}="
    cookies = [cookie.strip() for cookie in request.headers.get("cookie", "").split(";")]
    return [cookie.removeprefix(start) for cookie in cookies if cookie.startswith(start)]


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(), secret.encode())
