"""Sources of live messages. Each is read by a thread of its own, and opened again when it fails."""

from __future__ import annotations

import itertools
import json
import logging
import os
import socket
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeAlias

import polars as pl
import serial
from websockets.exceptions import WebSocketException
from websockets.sync.client import connect

from wakecast.core.errors import SettingError, first_line
from wakecast.io.formats.feed import FeedDecoder
from wakecast.io.selection import Box, parse_box

log = logging.getLogger(__name__)

# Opens the source and gives its bytes: an empty piece at once, and one each second that nothing comes.
Listener: TypeAlias = Callable[[], Iterator[bytes]]

AISSTREAM_URL, AISSTREAM_KEY = "wss://stream.aisstream.io/v0/stream", "AISSTREAM_API_KEY"
SILENT_AFTER_S = 60.0

_REOPEN_SILENT_S = 300.0
_FIRST_WAIT_S = 0.5
_LONGEST_WAIT_S = 30.0
_CONNECT_S = 10.0
_PIECE_BYTES, _MAX_WAITING_BYTES = 2**18, 2**24
_BAUD = 38_400


@dataclass
class Feed:
    name: str
    listen: Listener
    state: str = "connecting"
    problem: str = ""
    reports: int = 0
    reconnections: int = 0
    heard_s: float | None = None  # on the monotonic clock
    decoder: FeedDecoder = field(default_factory=FeedDecoder)
    _waiting: deque[tuple[float, bytes]] = field(default_factory=deque)
    _bytes_in: int = 0
    _bytes_out: int = 0

    def run(self, stop: threading.Event) -> None:
        wait_s, before = _FIRST_WAIT_S, 0
        while not stop.is_set():
            try:
                self._read(stop)
            except (OSError, WebSocketException, ValueError) as error:
                if (problem := first_line(error)) != self.problem:
                    log.warning("%s: %s. Trying again", self.name, problem)
                self.problem = problem
            # Half a line must not join the first of the next connection.
            self.put(b"\n")
            # A source that only greets and hangs up must not be called again at once.
            wait_s = _FIRST_WAIT_S if self.reports > before else min(2 * wait_s, _LONGEST_WAIT_S)
            before = self.reports
            self.state, self.reconnections = "reconnecting", self.reconnections + 1
            stop.wait(wait_s)

    def _read(self, stop: threading.Event) -> None:
        last_s = time.monotonic()
        for piece in self.listen():
            if piece:
                self.put(piece)
                last_s, self.problem = time.monotonic(), ""
            self.state = "connected"
            # Not reading makes a TCP sender wait, so nothing is lost and memory stays bounded.
            while self._bytes_in - self._bytes_out > _MAX_WAITING_BYTES and not stop.wait(0.05):
                last_s = time.monotonic()
            if stop.is_set():
                return
            if time.monotonic() - last_s > _REOPEN_SILENT_S:
                raise TimeoutError(f"nothing came for {_REOPEN_SILENT_S:.0f} s")
        raise ConnectionError("the other end closed the connection")

    def put(self, piece: bytes) -> None:
        self._waiting.append((time.time(), piece))
        self._bytes_in += len(piece)

    def take(self) -> Iterator[tuple[pl.DataFrame, pl.DataFrame | None]]:
        """The reports and static data that have come since the last call."""
        pieces = [self._waiting.popleft() for _ in range(len(self._waiting))]
        self._bytes_out += sum(len(piece) for _, piece in pieces)
        # AIS times are good to a second, and decoding in bulk is far quicker.
        for _, together in itertools.groupby(pieces, key=lambda timed: int(timed[0])):
            times_s, parts = zip(*together, strict=True)
            reports, static = self.decoder.feed(b"".join(parts), times_s[-1])
            if len(reports):
                self.reports, self.heard_s = self.reports + len(reports), time.monotonic()
            yield reports, static

    def health(self, started_s: float) -> dict[str, Any]:
        """A feed that sends only rubbish is silent too."""
        silent_s = time.monotonic() - (self.heard_s or started_s)
        state = "silent" if self.state == "connected" and silent_s > SILENT_AFTER_S else self.state
        counts = {
            "reports": self.reports,
            "reconnections": self.reconnections,
            "dropped": Counter(self.decoder.faults),
        }
        return {
            "name": self.name,
            "state": state,
            "problem": self.problem,
            "silent_s": round(silent_s, 1),
            **counts,
        }


def tcp(address: str) -> Feed:
    host, port = _host_and_port(address, "tcp")

    def listen() -> Iterator[bytes]:
        with socket.create_connection((host, port), _CONNECT_S) as connection:
            connection.settimeout(1)
            yield from _pieces(partial(connection.recv, _PIECE_BYTES))

    return Feed(f"tcp {host}:{port}", listen)


def udp(address: str) -> Feed:
    host, port = _host_and_port(address, "udp")

    def listen() -> Iterator[bytes]:
        with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_DGRAM) as receiver:
            receiver.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**22)
            receiver.bind((host, port))
            receiver.settimeout(1)
            yield from _pieces(lambda: receiver.recv(2**16) + b"\n")

    return Feed(f"udp {host}:{port}", listen)


def serial_port(address: str) -> Feed:
    device, _, baud = address.rpartition(":")
    if not (device and baud.isdecimal()):
        device, baud = address, str(_BAUD)

    def listen() -> Iterator[bytes]:
        with serial.Serial(device, int(baud), timeout=0.5) as port:
            yield b""
            while True:
                yield port.read(_PIECE_BYTES)

    return Feed(f"serial {device}", listen)


def aisstream(box: Box, url: str = AISSTREAM_URL) -> Feed:
    west, south, east, north = parse_box(box)
    if not (key := os.environ.get(AISSTREAM_KEY, "").strip()):
        raise SettingError(f"aisstream.io needs your key in the environment variable {AISSTREAM_KEY}")
    spans = [(west, east)] if west <= east else [(west, 180), (-180, east)]
    subscription = {
        "APIKey": key,
        "BoundingBoxes": [[[south, left], [north, right]] for left, right in spans],
    }
    # At the debug level the library would log the subscription, and so the key.
    unheard = logging.Logger("aisstream", logging.CRITICAL + 1)

    def listen() -> Iterator[bytes]:
        try:
            with connect(url, open_timeout=_CONNECT_S, logger=unheard) as stream:
                stream.send(json.dumps(subscription))
                for piece in _pieces(lambda: stream.recv(1, decode=False).replace(b"\n", b" ") + b"\n"):
                    if piece.lstrip(b"{ ").startswith(b'"error"'):
                        raise ConnectionError(f"it answered {piece.decode(errors='replace').strip()}")
                    yield piece
        except (OSError, WebSocketException) as error:
            raise ConnectionError(str(error).replace(key, "***")) from None

    return Feed("aisstream.io", listen)


def _pieces(receive: Callable[[], bytes]) -> Iterator[bytes]:
    yield b""
    while True:
        try:
            if not (piece := receive()):
                return
        except TimeoutError:
            piece = b""
        yield piece


def _host_and_port(address: str, option: str) -> tuple[str, int]:
    host, _, port = str(address).removeprefix(f"{option}://").rpartition(":")
    if not (port.isdecimal() and len(port) < 6 and 0 < int(port) < 2**16):
        raise SettingError(f"{option} must be HOST:PORT, or a port on this machine, not {address!r}")
    return host.strip("[]") or "127.0.0.1", int(port)
