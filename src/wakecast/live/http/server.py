"""Runs the HTTP application on a socket."""

import socket
from types import FrameType

import uvicorn

from wakecast.core.errors import SettingError, first_line
from wakecast.live.engine.service import Service
from wakecast.live.http.app import make_app
from wakecast.live.http.guard import Access

_SHUTDOWN_S = 3
_ALL_INTERFACES = ("0.0.0.0", "::")


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise SettingError(f"cannot listen on {host} port {port}: {first_line(error)}") from None
    # asyncio does this only for sockets of its own. Without it, a short answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def page_url(host: str, listener: socket.socket, access: Access) -> str:
    """The address to show to the user. It leaves out the token itself."""
    if host in _ALL_INTERFACES:
        host = "localhost"
    elif ":" in host:
        host = f"[{host}]"
    port = listener.getsockname()[1]
    query = "?token=..." if access.token else ""
    return f"http://{host}:{port}/{query}"


def run_server(service: Service, access: Access, listener: socket.socket) -> None:
    config = uvicorn.Config(
        make_app(service, access),
        log_level="warning",
        access_log=False,  # it would hold the token of anyone who signs in
        ws="none",
        timeout_graceful_shutdown=_SHUTDOWN_S,
    )
    _Server(config, service).run([listener])


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, service: Service) -> None:
        super().__init__(config)
        self.service = service

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Streams never end by themselves, and the server would wait for them."""
        self.service.stop.set()
        super().handle_exit(sig, frame)
