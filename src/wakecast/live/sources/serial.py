"""Reads a receiver on a serial port."""

from collections.abc import Iterator

from serial import Serial

from wakecast.live.sources.protocol import Source

_AIS_BAUD = 38_400
_POLL_S = 0.5
_PIECE_BYTES = 2**18


class SerialSource(Source):
    def __init__(self, address: str) -> None:
        """The address is `DEVICE` or `DEVICE:BAUD`."""
        device, _, baud = address.rpartition(":")
        has_baud = bool(device) and baud.isdecimal()
        self._device = device if has_baud else address
        self._baud = int(baud) if has_baud else _AIS_BAUD
        self.name = f"serial {self._device}"

    def listen(self) -> Iterator[bytes]:
        with Serial(self._device, self._baud, timeout=_POLL_S) as port:
            yield b""
            while True:
                yield port.read(_PIECE_BYTES)
