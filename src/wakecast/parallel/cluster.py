"""Joins a Ray cluster, or starts one that nothing outside this machine can reach."""

from __future__ import annotations

import logging
import os
import socket
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any
from unittest import mock

from wakecast.core.errors import SettingError, first_line
from wakecast.parallel.workers import RAY

LOCAL = "local"
# Ray reads these when it is imported. Despite its name, the second keeps it on loopback on any system.
PRIVATE = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}

_CONNECT_S = 5.0


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Inside this block, large jobs run on the Ray cluster at `address`, or for `local` on one started here.

    Results are those of one machine. With None, the block changes nothing.
    """
    if address is None:
        yield
        return
    with mock.patch.dict(os.environ, PRIVATE if address == LOCAL else {}):
        try:
            import ray
        except ImportError:
            raise SettingError("a cluster needs Ray: install wakecast with its extra [cluster]") from None
        with nullcontext() if ray.is_initialized() else _joined(ray, address):
            token = RAY.set(ray)
            try:
                yield
            finally:
                RAY.reset(token)


def without_dashboard() -> AbstractContextManager[Any]:
    """Even with its page and statistics off, that process queries the clouds' metadata services."""
    return mock.patch("ray._private.node.Node.start_api_server", create=True)


def _joined(ray: Any, address: str) -> AbstractContextManager[Any]:
    try:
        if address not in (LOCAL, "auto"):
            # Ray would keep trying a wrong address for many minutes.
            host, _, port = address.removeprefix("ray://").rpartition(":")
            if not port.isdecimal():
                raise ValueError("give HOST:PORT, auto or local")
            socket.create_connection((host.strip("[]"), int(port)), _CONNECT_S).close()
        with without_dashboard():
            return ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, OverflowError, ValueError, RuntimeError) as error:
        raise SettingError(f"cannot join the cluster {address}: {first_line(error)}") from None
