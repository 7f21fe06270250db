"""The WebSocket of aisstream.io.

Users report that it blocks an address for days if it retries every minute or two after a 429, and that
a socket left unclosed holds one of the account's three slots for two days.
"""

import json
import logging
import os
import re
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from http import HTTPStatus

from websockets.exceptions import ConnectionClosed, InvalidProxy, InvalidStatus, InvalidURI
from websockets.http11 import Response
from websockets.proxy import get_proxy, parse_proxy
from websockets.sync.client import ClientConnection, connect
from websockets.uri import parse_uri

from wakecast.core.errors import SettingError
from wakecast.io.selection import Box, parse_box
from wakecast.live.sources.backoff import Backoff, BusyError, PermanentError
from wakecast.live.sources.protocol import Source

AISSTREAM_URL = "wss://stream.aisstream.io/v0/stream"
KEY_VARIABLE = "AISSTREAM_API_KEY"

_CONNECT_S = 10.0
_CLOSE_S = 1.5
_POLL_S = 0.5
_WAIT_WHEN_BUSY_S = 300.0
_LONGEST_RETRY_AFTER_S = 7 * 86_400.0
_QUOTED_CHARACTERS = 200
_SAYS_BUSY = re.compile(r"too many|rate.?limit|concurrent|exceeded", re.IGNORECASE)
_SAYS_BAD_KEY = re.compile(r"api.?key|unauthori[sz]ed|forbidden", re.IGNORECASE)
_MENTIONS_ERROR = re.compile(rb'"[Ee]rror"')
# At the debug level the library would log the subscription, and so the key.
_MUTED_LOG = logging.Logger("aisstream", logging.CRITICAL + 1)


def patient_backoff() -> Backoff:
    """From 2 s to half an hour. A server that sends a little and hangs up gets no quicker retry."""
    return Backoff(first_s=2.0, longest_s=1800.0, growth=3.0, steady_s=240.0, trusts_reports=False)


class AisstreamSource(Source):
    name = "aisstream.io"

    def __init__(self, box: Box, url: str = AISSTREAM_URL) -> None:
        west, south, east, north = parse_box(box)
        # A box across the antimeridian is sent as two.
        spans = [(west, east)] if west <= east else [(west, 180), (-180, east)]
        self._boxes = [[[south, left], [north, right]] for left, right in spans]
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not self._key:
            raise SettingError(f"aisstream.io needs your key in the environment variable {KEY_VARIABLE}")
        self._url = url
        try:
            self._proxy = get_proxy(parse_uri(url))
        except InvalidURI, ValueError:
            raise SettingError("the address of aisstream.io must be a ws:// or wss:// URL") from None

    def backoff(self) -> Backoff:
        return patient_backoff()

    def listen(self) -> Iterator[bytes]:
        """One connection's messages, a line each. Its errors hold neither the key nor a proxy's password."""
        self._check_proxy()
        opened = False
        try:
            with connect(
                self._url,
                proxy=self._proxy,
                open_timeout=_CONNECT_S,
                close_timeout=_CLOSE_S,
                logger=_MUTED_LOG,
            ) as stream:
                opened = True
                try:
                    yield from self._messages(stream)
                finally:
                    _close(stream)
        except BusyError, PermanentError:
            raise
        except InvalidStatus as error:
            raise _refusal(error.response) from None
        except ConnectionClosed as error:
            reason = error.rcvd.reason if error.rcvd else ""
            raise self._complaint(reason or "the connection was closed") from None
        except Exception as error:
            raise self._failure(error, opened) from None

    def _messages(self, stream: ClientConnection) -> Iterator[bytes]:
        stream.send(json.dumps({"APIKey": self._key, "BoundingBoxes": self._boxes}))
        yield b""
        while True:
            try:
                message = stream.recv(_POLL_S, decode=False)
            except TimeoutError:
                yield b""
                continue
            complaint = _error_in(message)
            if complaint:
                raise self._complaint(complaint)
            yield message.replace(b"\n", b" ") + b"\n"

    def _check_proxy(self) -> None:
        try:
            if self._proxy:
                parse_proxy(self._proxy)
        except InvalidProxy, ValueError:
            # Any part of an address that cannot be parsed may be the password.
            raise PermanentError(
                "the proxy in the environment cannot be used: write it as http://USER:PASSWORD@HOST:PORT"
            ) from None

    def _complaint(self, text: str) -> ConnectionError:
        quoted = self._without_secrets(text)
        if _SAYS_BUSY.search(text):
            return BusyError(f"it is limiting this client ({quoted})", _WAIT_WHEN_BUSY_S)
        if _SAYS_BAD_KEY.search(text):
            return _rejected_key(quoted)
        return ConnectionError(quoted)

    def _failure(self, error: Exception, opened: bool) -> ConnectionError:
        reason = self._without_secrets(str(error) or type(error).__name__)
        if opened or not self._proxy:
            return ConnectionError(reason)
        proxy = parse_proxy(self._proxy)
        named = f"the proxy {proxy.scheme}://{proxy.host}:{proxy.port}"
        if isinstance(error, ImportError):
            return PermanentError(f"{named} cannot be used: install python-socks, or set an HTTP proxy")
        return ConnectionError(f"cannot connect through {named}: {reason}")

    def _without_secrets(self, text: str) -> str:
        password = parse_proxy(self._proxy).password if self._proxy else None
        for secret in filter(None, (self._key, password)):
            text = text.replace(secret, "***")
        return text[:_QUOTED_CHARACTERS]


def _close(stream: ClientConnection) -> None:
    """Left to `with`, an ordinary exit would be reported to the server as an internal error."""

    def discard_messages() -> None:
        with suppress(ConnectionClosed):
            while True:
                stream.recv(decode=False)

    # The server's answer comes behind the messages that it has already sent.
    threading.Thread(target=discard_messages, daemon=True).start()
    stream.close()


def _error_in(message: bytes) -> str:
    if not _MENTIONS_ERROR.search(message):
        return ""
    try:
        fields = json.loads(message)
        return str(fields.get("error") or fields.get("Error") or "")
    except ValueError, AttributeError, RecursionError:
        return ""


def _refusal(response: Response) -> ConnectionError:
    status = f"HTTP {response.status_code}"
    if response.status_code in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        return _rejected_key(status)
    asked_s = max(map(_retry_after_s, response.headers.get_all("Retry-After")), default=0.0)
    if response.status_code == HTTPStatus.TOO_MANY_REQUESTS:
        return BusyError(f"it is limiting this client ({status})", asked_s or _WAIT_WHEN_BUSY_S)
    return BusyError(f"it refused the connection ({status})", asked_s)


def _rejected_key(evidence: str) -> PermanentError:
    return PermanentError(f"it rejected the key ({evidence}): correct {KEY_VARIABLE} and start again")


def _retry_after_s(header: str) -> float:
    """The header holds seconds or a date. Zero if it holds neither."""
    try:
        date = parsedate_tz(header)
        wait_s = mktime_tz(date) - time.time() if date else float(header)
    except ValueError, OverflowError:
        return 0.0
    return min(wait_s, _LONGEST_RETRY_AFTER_S) if wait_s > 0 else 0.0
