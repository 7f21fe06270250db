"""Posts alerts to a URL. All of the URL but its host is often a secret, and is never shown."""

import logging
import ssl
from contextvars import ContextVar
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

import httpx

from wakecast.core.errors import OutputError, SettingError, first_line
from wakecast.live.sinks.dispatcher import RefusedError
from wakecast.live.sinks.protocol import Sink

_TIMEOUT_S = 30.0
# These answers say that the post is at fault, and not the receiver.
_REFUSALS = {
    HTTPStatus.BAD_REQUEST,
    HTTPStatus.CONFLICT,
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    HTTPStatus.UNPROCESSABLE_ENTITY,
}

# These log the whole URL, and the headers of the answer. They are muted while this thread posts.
_LIBRARY_LOGGERS = ("httpx", "httpcore.http11")
_is_posting = ContextVar("is_posting", default=False)


class Webhook(Sink):
    name = "webhook"

    def __init__(self, url: str) -> None:
        if not _is_usable(url):
            raise SettingError("the webhook must be an http:// or https:// URL, with no user name in it")
        self._url = url
        self._host = urlsplit(url).hostname
        # The system's certificates include those that a company has added for its own servers.
        self._tls = ssl.create_default_context()
        for name in _LIBRARY_LOGGERS:
            logging.getLogger(name).addFilter(_is_about_another_request)

    def send(self, message: dict[str, Any]) -> None:
        status = self._post(message)
        if not httpx.codes.is_success(status):
            error = RefusedError if status in _REFUSALS else OutputError
            raise error(f"the webhook at {self._host} answered with status {status}")

    def _post(self, message: dict[str, Any]) -> int:
        """Returns the answer's status. Its body is not read, and a redirect is not followed."""
        token = _is_posting.set(True)
        try:
            with httpx.stream(
                "POST", self._url, json=message, timeout=_TIMEOUT_S, verify=self._tls, follow_redirects=False
            ) as response:
                return response.status_code
        except httpx.RemoteProtocolError, httpx.InvalidURL:
            # Their text quotes the answer, which may quote the URL.
            raise OutputError(f"the webhook at {self._host} gave no valid HTTP answer") from None
        except httpx.HTTPError as error:
            raise OutputError(f"cannot reach the webhook at {self._host}: {first_line(error)}") from None
        except ImportError, ValueError:
            raise OutputError(f"cannot reach the webhook at {self._host}: check the proxy settings") from None
        finally:
            _is_posting.reset(token)


def _is_about_another_request(_: logging.LogRecord) -> bool:
    return not _is_posting.get()


def _is_usable(url: str) -> bool:
    if not (url.isascii() and url.isprintable()) or " " in url:
        return False
    try:
        parts = urlsplit(url)
        return (
            parts.scheme in ("http", "https")
            and bool(parts.hostname)
            and parts.port != 0
            and not parts.username
        )
    except ValueError:
        return False
