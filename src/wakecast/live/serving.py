"""Puts a live watch together from a user's choices, and serves it."""

from __future__ import annotations

import logging
import os
import socket
from collections.abc import Sequence
from types import FrameType

import uvicorn

from wakecast.alerts.defaults import FALSE_ALARMS, PROBABILITY, WITHIN_M
from wakecast.alerts.encounters import EncounterRule
from wakecast.alerts.reviewing import anomaly_levels
from wakecast.core.clock import Duration
from wakecast.core.errors import SettingError, first_line
from wakecast.forecasters import registry
from wakecast.io.files.atomic import PathLike
from wakecast.io.reading import ReportSource, read_for_cleaning
from wakecast.io.selection import Box
from wakecast.live.engine.monitor import Monitor
from wakecast.live.engine.service import Service
from wakecast.live.engine.store import Store
from wakecast.live.http.app import make_app
from wakecast.live.http.guard import TOKEN, Access
from wakecast.live.sinks.recorder import Recorder
from wakecast.live.sinks.webhook import Webhook
from wakecast.live.sources import feed as feeds
from wakecast.live.sources.replay import BUNDLED, Replay
from wakecast.pipeline.one_call import ModelChoice, ready_model

log = logging.getLogger(__name__)

# So that the bundled hour opens on ships that have a past.
_DEMO_HEAD_START_S, _DEMO_SPEED = 900.0, 5.0


def serve(
    model: ModelChoice = registry.DEFAULT,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    allow_host: Sequence[str] = (),
    **choices: object,
) -> None:
    """Watch traffic, and serve its map and API until interrupted. The other keywords are `make_service`'s."""
    access = Access.of(host, os.environ.get(TOKEN), allow_host)
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except (OSError, OverflowError) as error:
        raise SettingError(f"cannot listen on {host} port {port}: {first_line(error)}") from None
    with listener:
        # asyncio does this only for sockets of its own; without it, a short answer waits 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        service = make_service(model, **choices)  # type: ignore[arg-type]
        sources = ", ".join(feed.name for feed in service.feeds) or (
            "a replay" if choices.get("replay") is not None else "a bundled hour of New York Harbor"
        )
        shown = "localhost" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
        log.info(
            "Watching %s. Open http://%s:%d/%s",
            sources,
            shown,
            listener.getsockname()[1],
            "?token=..." * bool(access.token),
        )
        # An access log would hold the token of anyone who signs in.
        config = uvicorn.Config(
            make_app(service, access),
            log_level="warning",
            access_log=False,
            ws="none",
            timeout_graceful_shutdown=3,
        )
        _Server(config, service).run([listener])


def make_service(
    model: ModelChoice = registry.DEFAULT,
    *,
    tcp: Sequence[str] = (),
    udp: Sequence[str] = (),
    serial: Sequence[str] = (),
    aisstream: Box | None = None,
    aisstream_url: str = feeds.AISSTREAM_URL,
    replay: ReportSource | None = None,
    speed: float | None = None,
    record: PathLike | None = None,
    store: PathLike | None = None,
    webhook: str | None = None,
    within_m: float = WITHIN_M,
    probability: float = PROBABILITY,
    ahead: Duration | None = None,
    false_alarms: float = FALSE_ALARMS,
    normal: ReportSource | None = None,
) -> Service:
    """With no source, it replays a bundled hour. A replay is neither recorded nor stored."""
    kinds = ((feeds.tcp, tcp), (feeds.udp, udp), (feeds.serial_port, serial))
    live = [
        make(one) for make, given in kinds for one in ([given] if isinstance(given, str | int) else given)
    ]
    live += [] if aisstream is None else [feeds.aisstream(aisstream, aisstream_url)]
    if live and (replay is not None or speed is not None):
        raise SettingError("a replay and its speed cannot be combined with a live feed")
    if not live and record:
        raise SettingError("only a live feed can be recorded: give --tcp, --udp, --serial or --aisstream")
    hook, model = Webhook(webhook) if webhook else None, ready_model(model)
    rule = EncounterRule.of(model, within_m, probability, ahead)
    levels = anomaly_levels(model, false_alarms, normal)
    if live:
        recorder = Recorder(record) if record else None
        monitor = Monitor(model, rule, levels, Store(store or "wakecast-store"))
        return Service(monitor, live, recorder=recorder, webhook=hook)
    if replay is None:
        played = Replay(
            read_for_cleaning(BUNDLED), _DEMO_SPEED if speed is None else speed, _DEMO_HEAD_START_S
        )
    else:
        played = Replay(read_for_cleaning(replay), 1.0 if speed is None else speed)
    return Service(Monitor(model, rule, levels), replay=played, webhook=hook)


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, service: Service) -> None:
        super().__init__(config)
        self.service = service

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Streams never end by themselves, and the server would wait for them."""
        self.service.stop.set()
        super().handle_exit(sig, frame)
