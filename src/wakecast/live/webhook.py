"""Posts alerts to a URL, from a thread of its own, so that a slow receiver holds up nothing."""

from __future__ import annotations

import http.client
import logging
import queue
import threading
import urllib.parse
import urllib.request

from wakecast.core.errors import SettingError, first_line

log = logging.getLogger(__name__)

_MAX_WAITING = 1000
_TIMEOUT_S = 5.0
_WAITS_S = (0.0, 1.0, 5.0)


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
        # The rest of such a URL is often a secret, so only the host is ever logged.
        self._url, self._host = url, parts.hostname
        self._waiting = queue.Queue[bytes](_MAX_WAITING)
        self.sent = self.failed = 0

    def send(self, body: bytes) -> None:
        try:
            self._waiting.put_nowait(body)
        except queue.Full:
            self.failed += 1

    def run(self, stop: threading.Event) -> None:
        opener = urllib.request.build_opener(_NoRedirects)
        while not stop.is_set():
            try:
                request = urllib.request.Request(
                    self._url, self._waiting.get(timeout=0.5), {"Content-Type": "application/json"}
                )
            except queue.Empty:
                continue
            for wait_s in _WAITS_S:
                stop.wait(wait_s)
                try:
                    opener.open(request, timeout=_TIMEOUT_S).close()
                except (OSError, http.client.HTTPException) as error:
                    problem = first_line(error)
                else:
                    self.sent += 1
                    break
            else:
                self.failed += 1
                log.warning("An alert did not reach the webhook at %s: %s", self._host, problem)
