"""What the TCP and UDP sources share."""

from collections.abc import Callable, Iterator

from wakecast.core.errors import SettingError

POLL_S = 1.0

_MAX_PORT = 65_535


def host_and_port(address: str, scheme: str) -> tuple[str, int]:
    """From `HOST:PORT`. A port alone is on this machine."""
    host, _, port = str(address).removeprefix(f"{scheme}://").rpartition(":")
    is_number = port.isdecimal() and len(port) <= len(str(_MAX_PORT))
    if not (is_number and 0 < int(port) <= _MAX_PORT):
        raise SettingError(f"{scheme} must be HOST:PORT, or a port on this machine, not {address!r}")
    return host.strip("[]") or "127.0.0.1", int(port)


def pieces_from(receive: Callable[[], bytes]) -> Iterator[bytes]:
    """What a socket gives until it is closed. An empty piece comes first, and after each timeout."""
    yield b""
    while True:
        try:
            piece = receive()
        except TimeoutError:
            yield b""
            continue
        if not piece:
            return
        yield piece
