"""Listens for UDP datagrams."""

import socket
from collections.abc import Iterator

from wakecast.live.sources.protocol import Source
from wakecast.live.sources.sockets import POLL_S, host_and_port, pieces_from

_BUFFER_BYTES = 2**22
_MAX_DATAGRAM_BYTES = 2**16


class UdpSource(Source):
    def __init__(self, address: str) -> None:
        self._host, self._port = host_and_port(address, "udp")
        self.name = f"udp {self._host}:{self._port}"

    def listen(self) -> Iterator[bytes]:
        family = socket.AF_INET6 if ":" in self._host else socket.AF_INET
        with socket.socket(family, socket.SOCK_DGRAM) as receiver:
            receiver.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _BUFFER_BYTES)
            receiver.bind((self._host, self._port))
            receiver.settimeout(POLL_S)
            # A datagram holds whole lines, but the last one may lack its line end.
            yield from pieces_from(lambda: receiver.recv(_MAX_DATAGRAM_BYTES) + b"\n")
