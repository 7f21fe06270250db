"""Connects to a receiver or relay over TCP."""

import socket
from collections.abc import Iterator

from wakecast.live.sources.protocol import Source
from wakecast.live.sources.sockets import POLL_S, host_and_port, pieces_from

_CONNECT_S = 10.0
_PIECE_BYTES = 2**18


class TcpSource(Source):
    def __init__(self, address: str) -> None:
        self._host, self._port = host_and_port(address, "tcp")
        self.name = f"tcp {self._host}:{self._port}"

    def listen(self) -> Iterator[bytes]:
        with socket.create_connection((self._host, self._port), _CONNECT_S) as connection:
            connection.settimeout(POLL_S)
            yield from pieces_from(lambda: connection.recv(_PIECE_BYTES))
