"""Puts a live watch together from a user's options, and serves it."""

import logging
import os
from collections.abc import Sequence

from wakecast.alerts.defaults import ENTER_PROBABILITY, FALSE_ALARMS, NOTICE, OWN, WITHIN
from wakecast.alerts.protocol import Rule
from wakecast.alerts.reviewing import anomaly_rules, encounter_rule
from wakecast.alerts.rules.encounter import Limit
from wakecast.alerts.rules.zones import zone_rules
from wakecast.alerts.screening import Screen
from wakecast.core.clock import Duration
from wakecast.core.errors import SettingError
from wakecast.core.schema import numbers
from wakecast.core.zones import Zone, parse_zone
from wakecast.forecasters import registry
from wakecast.io.files.atomic import PathLike
from wakecast.io.selection import Box
from wakecast.io.ship_filter import ShipTypes
from wakecast.live import heap
from wakecast.live.engine.board import Board
from wakecast.live.engine.monitor import Monitor
from wakecast.live.engine.service import Service
from wakecast.live.engine.store import Store
from wakecast.live.http.guard import TOKEN, Access
from wakecast.live.http.server import listen, page_url, run_server
from wakecast.live.machine_clock import MachineClock
from wakecast.live.sinks.protocol import Sink
from wakecast.live.sinks.recorder import Recorder
from wakecast.live.sinks.webhook import Webhook
from wakecast.live.sources.aisstream import AISSTREAM_URL, AisstreamSource
from wakecast.live.sources.feed import Feed
from wakecast.live.sources.protocol import Source
from wakecast.live.sources.replay import Replay
from wakecast.live.sources.serial import SerialSource
from wakecast.live.sources.tcp import TcpSource
from wakecast.live.sources.udp import UdpSource
from wakecast.pipeline.arrivals import parse_within_s
from wakecast.pipeline.one_call import ModelChoice, ready_model
from wakecast.pipeline.retiming import reaching
from wakecast.places.reading import PlacesLike, read_places, require_near_traffic
from wakecast.tracks.loading import Reports

log = logging.getLogger(__name__)

_DEFAULT_STORE = "wakecast-store"


def serve(
    model: ModelChoice = registry.DEFAULT,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    allow_host: Sequence[str] = (),
    tcp: Sequence[str] = (),
    udp: Sequence[str] = (),
    serial: Sequence[str] = (),
    aisstream: Box | None = None,
    aisstream_url: str = AISSTREAM_URL,
    sources: Sequence[Source] = (),
    replay: Reports | None = None,
    speed: float | None = None,
    record: PathLike | None = None,
    store: PathLike | None = None,
    webhook: str | None = None,
    sinks: Sequence[Sink] = (),
    within_m: float | None = None,
    probability: float | None = None,
    ahead: Duration | None = None,
    false_alarms: float = FALSE_ALARMS,
    normal: Reports | None = None,
    rules: Sequence[Rule] = (),
    own: int | str | None = OWN,
    ship_type: ShipTypes | None = None,
    min_length: float | None = None,
    ignore_type: ShipTypes | None = None,
    exempt: PlacesLike | None = None,
    places: PlacesLike | None = None,
    within: Duration = WITHIN,
    notice: Duration = NOTICE,
    enter_probability: float = ENTER_PROBABILITY,
    local_time: Zone | None = None,
) -> None:
    """Watch traffic, and serve its map, alerts and HTTP API until interrupted.

    With no source, it replays a bundled hour of New York Harbor.

    Args:
        model: A model, a model file, or the name of a model that needs no training.
        host: The address to listen on. Any but loopback needs a secret in `WAKECAST_TOKEN`.
        port: The port of the page and the API. With 0, a free one is chosen.
        allow_host: Names by which clients reach this server.
        tcp: Receivers to connect to, each as `HOST:PORT`.
        udp: Ports to listen on, each as `PORT` or `HOST:PORT`.
        serial: Receivers on serial ports, each as `DEVICE` or `DEVICE:BAUD`.
        aisstream: Read aisstream.io in this box: west, south, east, north. The key is in `AISSTREAM_API_KEY`.
        aisstream_url: A relay or stand-in for aisstream.io.
        sources: Live sources of your own.
        replay: Files, a data frame, or `Tracks`, to play as if they were live.
        speed: How many times faster than real time to replay, up to 3,600.
        record: A folder for every live report, in one CSV file a day.
        store: A folder for alerts and learned passages, by default `wakecast-store`. A replay uses none.
        webhook: A URL that gets a POST when an alert opens or closes.
        sinks: Receivers of your own, for alerts or reports.
        within_m: Also warn of every likely pass nearer than this, between the reported positions. In a
            channel, the distance is a fifth of it. If only `probability` is given, it is 100.
        probability: How likely such a pass must be. If only `within_m` is given, it is 0.75.
        ahead: How far ahead to look for close passes. By default 10 minutes.
        false_alarms: How many alerts of each built-in kind normal traffic may raise in 1,000 ship-hours.
        normal: Traffic of your own on which to measure that rate.
        rules: Alert rules of your own, which run beside the built-in ones.
        own: Keep only the collision risks of this MMSI, and centre the page on it. `"auto"` takes the ship
            that sends `!AIVDO`, if one does. `"none"` keeps those of all ships.
        ship_type: Raise only the alerts that involve these types, such as `"cargo,tanker"`, or AIS codes.
        min_length: Raise only those that involve a ship of at least this many metres.
        ignore_type: Raise none that involves a ship of these types, such as `"tug"`.
        exempt: Zones in which collision and anomaly alerts are not raised, in any form of `places`.
        places: Named lines and areas, as for `arrivals`. The page gets a board of arrivals at them, and
            those with the property `alerts` raise "will enter", "entered" and "left".
        within: How far ahead the board looks, up to 12 hours.
        notice: How far ahead "will enter" looks.
        enter_probability: "Will enter" opens when the ship is this likely to enter within the notice.
        local_time: A zone such as `"Asia/Shanghai"` or `"+08:00"`, for the page and the reasons of alerts.

    Raises:
        SettingError: An option is not valid, or the port is in use.
        InputError: The places or the replay cannot be read.
        OutputError: The store or the recording cannot be opened.

    Example:
        >>> wakecast.serve(tcp=["192.168.1.20:10110"], record="heard")  # doctest: +SKIP
    """
    heap.share_between_threads()
    access = Access.of(host, os.environ.get(TOKEN), _as_list(allow_host))
    with listen(host, port) as listener:
        live_sources = [
            *map(TcpSource, _as_list(tcp)),
            *map(UdpSource, _as_list(udp)),
            *map(SerialSource, _as_list(serial)),
            *sources,
        ]
        if aisstream is not None:
            live_sources.append(AisstreamSource(aisstream, aisstream_url))
        service = make_service(
            model,
            sources=live_sources,
            replay=replay,
            speed=speed,
            record=record,
            store=store,
            webhook=webhook,
            sinks=sinks,
            within_m=within_m,
            probability=probability,
            ahead=ahead,
            false_alarms=false_alarms,
            normal=normal,
            rules=rules,
            own=own,
            ship_type=ship_type,
            min_length=min_length,
            ignore_type=ignore_type,
            exempt=exempt,
            places=places,
            within=within,
            notice=notice,
            enter_probability=enter_probability,
            local_time=local_time,
        )
        log.info("Watching %s. Open %s", _describe(live_sources, replay), page_url(host, listener, access))
        run_server(service, access, listener)


def make_service(
    model: ModelChoice = registry.DEFAULT,
    *,
    sources: Sequence[Source] = (),
    replay: Reports | None = None,
    speed: float | None = None,
    record: PathLike | None = None,
    store: PathLike | None = None,
    webhook: str | None = None,
    sinks: Sequence[Sink] = (),
    within_m: float | None = None,
    probability: float | None = None,
    ahead: Duration | None = None,
    false_alarms: float = FALSE_ALARMS,
    normal: Reports | None = None,
    rules: Sequence[Rule] = (),
    own: int | str | None = OWN,
    ship_type: ShipTypes | None = None,
    min_length: float | None = None,
    ignore_type: ShipTypes | None = None,
    exempt: PlacesLike | None = None,
    places: PlacesLike | None = None,
    within: Duration = WITHIN,
    notice: Duration = NOTICE,
    enter_probability: float = ENTER_PROBABILITY,
    local_time: Zone | None = None,
) -> Service:
    """A live watch without its HTTP server. The options are those of `serve`."""
    if sources and (replay is not None or speed is not None):
        raise SettingError("a replay and its speed cannot be combined with a live feed")
    if record and not sources:
        raise SettingError("only a live feed can be recorded: give --tcp, --udp, --serial or --aisstream")
    _require_subclass(sources, Source)
    _require_subclass(sinks, Sink)
    webhook_sink = Webhook(webhook) if webhook else None
    places = () if places is None else read_places(places)
    screen = Screen.parse(
        own=own,
        ship_type=ship_type,
        min_length=min_length,
        ignore_type=ignore_type,
        exempt=exempt,
        rules=rules,
    )
    within_s = parse_within_s(within)
    time_zone = parse_zone(local_time)
    model = reaching(ready_model(model), ahead, "ahead")
    limit = Limit.of(within_m, probability)
    collision_rule = encounter_rule(model, false_alarms, normal, limit, ahead, time_zone)
    place_rules = zone_rules(places, notice, enter_probability, time_zone)
    minute_rules = [*anomaly_rules(model, false_alarms, normal), *rules, *place_rules]
    if not sources:
        playing = Replay.of(replay, speed)
        screen.check_against(playing.reports)
        if places:
            require_near_traffic(places, numbers(playing.reports, "lat"), numbers(playing.reports, "lon"))
        monitor = Monitor(model, collision_rule, minute_rules, screen=screen)
        board = Board(monitor, places, within_s) if places else None
        return Service(
            monitor, replay=playing, sinks=sinks, webhook=webhook_sink, board=board, time_zone=time_zone
        )

    machine = MachineClock()
    if record:
        sinks = [Recorder(record, machine), *sinks]
    monitor = Monitor(model, collision_rule, minute_rules, Store(store or _DEFAULT_STORE), screen)
    feeds = [Feed.of(source) for source in sources]
    board = Board(monitor, places, within_s) if places else None
    return Service(
        monitor, feeds, sinks=sinks, webhook=webhook_sink, machine=machine, board=board, time_zone=time_zone
    )


def _as_list(addresses: Sequence[str]) -> Sequence[str]:
    """One address may be given without a list."""
    return [addresses] if isinstance(addresses, str | int) else addresses


def _require_subclass(parts: Sequence[object], protocol: type) -> None:
    name = protocol.__name__
    for part in parts:
        if protocol not in type(part).__mro__ or not hasattr(part, "name"):
            raise SettingError(
                f"a {name.lower()} must be an instance of a wakecast.{name} subclass with a name"
            )


def _describe(sources: Sequence[Source], replay: Reports | None) -> str:
    if sources:
        return ", ".join(source.name for source in sources)
    return "a bundled hour of New York Harbor" if replay is None else "a replay"
