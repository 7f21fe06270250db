"""Joins a Ray cluster, or starts one that nothing outside this machine can reach."""

import logging
import os
import socket
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

from wakecast.core.errors import SettingError, first_line
from wakecast.parallel.workers import RAY

LOCAL = "local"
# Ray reads these when it is imported. Despite its name, the second keeps it on loopback on any system.
PRIVATE = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}

_CONNECT_TIMEOUT_S = 5.0
# The method of Ray's `Node` that starts the dashboard's process.
_START_DASHBOARD = "start_api_server"


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Run the large jobs inside a `with` block on a Ray cluster. The results are those of one machine.

    Args:
        address: Ray's `"HOST:PORT"`, `"auto"`, or `"local"` to start a cluster on this machine that only
            listens on loopback. With None, the block changes nothing.

    Returns:
        A context manager. If it has joined or started a cluster, it leaves it at the end of the block.

    Raises:
        SettingError: Ray is not installed, or the cluster cannot be joined.

    Example:
        >>> with wakecast.cluster("local"):  # doctest: +SKIP
        ...     wakecast.prepare("2024/*.zip", "tracks.parquet")
    """
    if address is None:
        yield
        return
    with ExitStack() as stack:
        if address == LOCAL:
            stack.enter_context(_environment(PRIVATE))
        ray = _import_ray()
        if not ray.is_initialized():
            stack.enter_context(_join(ray, address))
        token = RAY.set(ray)
        stack.callback(RAY.reset, token)
        yield


@contextmanager
def without_dashboard() -> Iterator[None]:
    """Keep Ray from starting its dashboard's process, or refuse to go on if that cannot be done.

    Even with its page and statistics off, that process queries the clouds' metadata services. Ray has no
    option against it, so the private method that starts it is replaced for the time of the block.
    """
    node_class = _node_class()
    start_dashboard = getattr(node_class, _START_DASHBOARD)
    setattr(node_class, _START_DASHBOARD, _start_nothing)
    try:
        yield
    finally:
        setattr(node_class, _START_DASHBOARD, start_dashboard)


def _node_class() -> type:
    """Ray's `Node`, after checking that it still starts the dashboard by the method that is replaced."""
    try:
        from ray._private.node import Node

        names_used_at_start = Node.start_head_processes.__code__.co_names
        if hasattr(Node, _START_DASHBOARD) and _START_DASHBOARD in names_used_at_start:
            return Node
    except ImportError, AttributeError:
        pass
    raise SettingError(
        "wakecast cannot turn off the dashboard of this version of Ray, so Ray was not started: "
        "install an older Ray or a newer wakecast"
    )


def _start_nothing(*_args: object, **_options: object) -> None:
    pass


def _import_ray() -> Any:
    try:
        import ray
    except ImportError:
        raise SettingError("a cluster needs Ray: install wakecast with its extra [cluster]") from None
    return ray


def _join(ray: Any, address: str) -> AbstractContextManager[Any]:
    with without_dashboard():
        try:
            if address not in (LOCAL, "auto"):
                _check_reachable(address)
            return ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except (OSError, OverflowError, ValueError, RuntimeError) as error:
            raise SettingError(f"cannot join the cluster {address}: {first_line(error)}") from None


def _check_reachable(address: str) -> None:
    """Ray would keep trying a wrong address for many minutes."""
    host, _, port = address.removeprefix("ray://").rpartition(":")
    if not port.isdecimal():
        raise ValueError("give HOST:PORT, auto or local")
    socket.create_connection((host.strip("[]"), int(port)), _CONNECT_TIMEOUT_S).close()


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    """Set environment variables for the time of a block."""
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(before)
