"""Sends an outbox to a sink in order, and tries again when that fails."""

import json
import logging
import threading

from wakecast.core.errors import OutputError, first_line
from wakecast.live.problems import Problems
from wakecast.live.sinks.outbox import Outbox, Post
from wakecast.live.sinks.protocol import Sink

log = logging.getLogger(__name__)

_FIRST_WAIT_S = 1.0
_LONGEST_WAIT_S = 30.0
# One bad post must not hold up the others for ever.
_MAX_REFUSALS = 3


class RefusedError(OutputError):
    """The receiver works, but does not accept this post."""


class Dispatcher:
    def __init__(self, sink: Sink, outbox: Outbox, problems: Problems) -> None:
        self.sink = sink
        self.outbox = outbox
        self.failed_tries = 0
        self._given_up = 0
        self._refusals = 0  # of the current post
        self._problems = problems

    @property
    def dropped(self) -> int:
        return self.outbox.dropped + self._given_up

    def deliver(self, stop: threading.Event) -> None:
        """Empty the outbox. A post that is not done by `stop` stays in it."""
        while not stop.is_set():
            post = self.outbox.first()
            if post is None:
                return
            self._deliver_one(post, stop)

    def _deliver_one(self, post: Post, stop: threading.Event) -> None:
        wait_s = _FIRST_WAIT_S
        self._refusals = 0
        while not stop.is_set():
            with self._problems.surviving(self.sink.name):
                self._send(post)
                self.outbox.remove(post)
                return
            self.failed_tries += 1
            if self._refusals >= _MAX_REFUSALS:
                log.warning("The %s refuses a message, which is given up", self.sink.name)
                self._given_up += 1
                self.outbox.remove(post)
                return
            stop.wait(wait_s)
            wait_s = min(2 * wait_s, _LONGEST_WAIT_S)

    def _send(self, post: Post) -> None:
        try:
            self.sink.send(json.loads(post.body))
        except Exception as error:
            if isinstance(error, OSError):
                raise OutputError(f"the {self.sink.name} failed: {first_line(error)}") from None
            if isinstance(error, RefusedError) or not isinstance(error, OutputError):
                self._refusals += 1
            raise
