"""Posts alerts to a URL in order, from a thread of its own, so that a slow receiver holds up nothing."""

from __future__ import annotations

import http.client
import logging
import threading
import urllib.error
import urllib.parse
import urllib.request
from http import HTTPStatus

from wakecast.core.errors import OutputError, SettingError, first_line
from wakecast.live.engine.alert_log import AlertLog
from wakecast.live.problems import Problems

log = logging.getLogger(__name__)

_TIMEOUT_S = 30.0
_FIRST_WAIT_S = 1.0
_LONGEST_WAIT_S = 30.0
# These answers fault the post and not the receiver, and one such post must not hold up the rest for ever.
_REFUSALS = {
    HTTPStatus.BAD_REQUEST,
    HTTPStatus.CONFLICT,
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    HTTPStatus.UNPROCESSABLE_ENTITY,
}
_MOST_REFUSALS = 3


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """Alerts go where the user said, and nowhere else."""

    def redirect_request(self, *_: object) -> None:
        return None


class Webhook:
    def __init__(self, url: str) -> None:
        try:
            parts = urllib.parse.urlsplit(url)
            sound = (
                parts.scheme in ("http", "https")
                and parts.hostname
                and parts.port != 0
                and not parts.username
            )
        except ValueError:
            sound = False
        if not sound or not url.isascii() or any(letter <= " " for letter in url):
            raise SettingError("the webhook must be an http:// or https:// URL, with no user name in it")
        self._url = url
        # The rest of such a URL is often a secret, so only the host is ever shown.
        self._host = parts.hostname
        self._opener = urllib.request.build_opener(_NoRedirects)
        self._refusals = 0
        self.sent = 0
        self.failed = 0  # tries
        self.given_up = 0

    def deliver(self, alerts: AlertLog, stop: threading.Event) -> None:
        """Empty the outbox, trying each post until the receiver takes it."""
        while not stop.is_set() and (post := alerts.outbox.first()):
            if self._insist(post.body, alerts.problems, stop):
                alerts.remove_post(post)

    def _insist(self, body: bytes, problems: Problems, stop: threading.Event) -> bool:
        """Whether the post is done with. If not, the server is stopping."""
        wait_s = _FIRST_WAIT_S
        self._refusals = 0
        while not stop.is_set():
            with problems.surviving("webhook"):
                self._post(body)
                return True
            self.failed += 1
            if self._refusals >= _MOST_REFUSALS:
                log.warning("The webhook at %s refuses a post, which is given up", self._host)
                self.given_up += 1
                return True
            stop.wait(wait_s)
            wait_s = min(2 * wait_s, _LONGEST_WAIT_S)
        return False

    def _post(self, body: bytes) -> None:
        request = urllib.request.Request(self._url, body, {"Content-Type": "application/json"})
        try:
            self._opener.open(request, timeout=_TIMEOUT_S).close()
        except urllib.error.HTTPError as error:
            error.close()
            self._refusals += error.code in _REFUSALS
            raise OutputError(f"the webhook at {self._host} answered with status {error.code}") from None
        except (OSError, http.client.HTTPException) as error:
            raise OutputError(f"cannot reach the webhook at {self._host}: {first_line(error)}") from None
        self.sent += 1
