"""Reads one source in a thread of its own, opens it again when it fails, and knows its health."""

import itertools
import logging
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from wakecast.core.clock import say_duration
from wakecast.core.errors import first_line, printable
from wakecast.core.schema import join_reports
from wakecast.io.formats.feed import FeedDecoder
from wakecast.live.sources.backoff import Backoff, BusyError, PermanentError
from wakecast.live.sources.protocol import Source

log = logging.getLogger(__name__)

SILENT_AFTER_S = 60.0
FIRST_POSITION_WITHIN_S = 10.0  # of the first line, so that a wrong format shows soon
RESTART_SHOWN_S = 60.0

_REOPEN_SILENT_S = 300.0
_CLOSING_S = 2.5
_MAX_WAITING_BYTES = 2**24
_WAIT_FOR_ROOM_S = 0.05


@dataclass
class Feed:
    """Times are on the monotonic clock."""

    name: str
    listen: Callable[[], Iterator[bytes]]
    backoff: Backoff = field(default_factory=Backoff)
    state: str = "connecting"
    problem: str = ""
    reports: int = 0
    reconnections: int = 0
    restarts: int = 0
    heard_s: float | None = None  # the last position
    decoder: FeedDecoder = field(default_factory=FeedDecoder)
    _first_line_s: float | None = None
    _last_line_s: float | None = None
    _crash: str = ""
    _crashed_s: float | None = None
    _dropped: Counter[str] = field(default_factory=Counter)
    _dropped_when_heard: Counter[str] = field(default_factory=Counter)
    _waiting: deque[tuple[float, bytes]] = field(default_factory=deque)
    _bytes_in: int = 0
    _bytes_out: int = 0

    @classmethod
    def of(cls, source: Source) -> Feed:
        return cls(source.name, source.listen, source.backoff())

    @property
    def own_ships(self) -> set[int]:
        return self.decoder.own_ships

    def run(self, stop: threading.Event) -> None:
        """Read until `stop`, and return within three seconds of it."""
        # Looking up a name or connecting cannot be interrupted, so a thread that can be left behind does it.
        reader = threading.Thread(target=self._keep_reading, args=[stop], name=self.name, daemon=True)
        reader.start()
        stop.wait()
        reader.join(_CLOSING_S)

    def _keep_reading(self, stop: threading.Event) -> None:
        reports_before = 0
        while not stop.is_set():
            opened_s = time.monotonic()
            try:
                self._read(stop)
            except PermanentError as error:
                self.problem = str(error)
                self.state = "stopped"
                log.error("%s is stopped: %s", self.name, error)
                return
            except BaseException as error:  # a panic in a compiled library is no Exception
                self.backoff.connection_ended(time.monotonic() - opened_s, self.reports > reports_before)
                reports_before = self.reports
                stop.wait(self._note_failure(error))

    def _note_failure(self, error: BaseException) -> float:
        """Returns how long to wait."""
        wait_s = self.backoff.next_wait_s(error.wait_s if isinstance(error, BusyError) else 0.0)
        problem = first_line(error)
        if not isinstance(error, OSError | ValueError):
            problem = f"its reader failed with {type(error).__name__}: {problem}"
            self._crash = problem
            self._crashed_s = time.monotonic()
            self.restarts += 1
        if problem != self.problem or wait_s > SILENT_AFTER_S:
            log.warning("%s: %s. Trying again in %s", self.name, problem, say_duration(max(1, round(wait_s))))
        self.problem = problem
        self.state = "reconnecting"
        self.reconnections += 1
        # Half a line must not join the first of the next connection.
        self.put(b"\n")
        return wait_s

    def _read(self, stop: threading.Event) -> None:
        pieces = self.listen()
        try:
            self._queue(pieces, stop)
        finally:
            if isinstance(pieces, Generator):
                pieces.close()

    def _queue(self, pieces: Iterator[bytes], stop: threading.Event) -> None:
        last_s = time.monotonic()
        for piece in pieces:
            if piece:
                self.put(piece)
                self.problem = ""
                last_s = time.monotonic()
            self.state = "connected"
            # Not reading makes a TCP sender wait, so nothing is lost and memory stays bounded.
            while self._bytes_in - self._bytes_out > _MAX_WAITING_BYTES and not stop.wait(_WAIT_FOR_ROOM_S):
                last_s = time.monotonic()
            if stop.is_set():
                return
            if time.monotonic() - last_s > _REOPEN_SILENT_S:
                raise TimeoutError(f"nothing came for {_REOPEN_SILENT_S:.0f} s")
        raise ConnectionError("the other end closed the connection")

    def put(self, piece: bytes) -> None:
        self._waiting.append((time.time(), piece))
        self._bytes_in += len(piece)
        if not piece.isspace():
            self._last_line_s = time.monotonic()
            self._first_line_s = self._first_line_s or self._last_line_s

    def take(self) -> Iterator[tuple[pl.DataFrame, pl.DataFrame | None]]:
        """The reports of ships and distress beacons, and the static data, since the last call."""
        pieces = [self._waiting.popleft() for _ in range(len(self._waiting))]
        self._bytes_out += sum(len(piece) for _, piece in pieces)
        # AIS times are good to a second, and decoding in bulk is far quicker.
        for _, together in itertools.groupby(pieces, key=lambda timed: int(timed[0])):
            times_s, parts = zip(*together, strict=True)
            reports, static = self.decoder.feed(b"".join(parts), times_s[-1])
            reports = join_reports([reports, *self.decoder.take_beacons()])
            # A copy, as `health` is called from other threads.
            self._dropped = Counter(self.decoder.faults)
            if len(reports):
                self.reports += len(reports)
                self.heard_s = time.monotonic()
                self._dropped_when_heard = self._dropped
            yield reports, static

    def health(self, started_s: float) -> dict[str, Any]:
        """The `state` is connecting, connected, silent, no positions, reconnecting, restarted or stopped."""
        silent_s = _since_s(self.heard_s or started_s)
        state, problem = self._diagnose(silent_s)
        return {
            "name": self.name,
            "state": state,
            "problem": printable(problem),
            "silent_s": round(silent_s, 1),
            "reports": self.reports,
            "reconnections": self.reconnections,
            "restarts": self.restarts,
            "dropped": Counter(self._dropped),
        }

    def _diagnose(self, silent_s: float) -> tuple[str, str]:
        if self.state != "stopped" and self._crashed_s and _since_s(self._crashed_s) < RESTART_SHOWN_S:
            return "restarted", self._crash
        if self.state != "connected":
            return self.state, self.problem
        if self._sends_no_positions(silent_s):
            return "no positions", self._why_no_positions()
        if silent_s > SILENT_AFTER_S:
            return "silent", self.problem
        return "connected", self.problem

    def _sends_no_positions(self, silent_s: float) -> bool:
        if not (self._first_line_s and self._last_line_s) or _since_s(self._last_line_s) >= SILENT_AFTER_S:
            return False
        if self.heard_s:
            return silent_s > SILENT_AFTER_S
        # One line, such as a greeting, is not yet a feed in the wrong format.
        return self._last_line_s - self._first_line_s > FIRST_POSITION_WITHIN_S or silent_s > SILENT_AFTER_S

    def _why_no_positions(self) -> str:
        dropped_since = self._dropped - self._dropped_when_heard
        if not dropped_since:
            return "lines come, but none is a ship's position report"
        [(reason, count)] = dropped_since.most_common(1)
        return f"lines come, but none gives a position. The commonest reason: {reason} ({count:,})"


def _since_s(moment_s: float) -> float:
    return time.monotonic() - moment_s
