"""The command `serve`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Option

import wakecast
from wakecast.alerts.defaults import ENTER_PROBABILITY, NOTICE, OWN, WITHIN
from wakecast.cli.options import PlacesFile, PlaceTexts, Reading, given_places, in_panel
from wakecast.cli.watch_options import EncounterOptions, Model, Own, QuietOptions, RateOptions
from wakecast.core.errors import SettingError
from wakecast.forecasters.registry import DEFAULT
from wakecast.io.files.paths import expand


@dataclass(frozen=True)
class FeedOptions:
    tcp: Annotated[
        list[str] | None, in_panel("Sources", "Connect to NMEA or AIS-catcher JSON.", "HOST:PORT")
    ] = None
    udp: Annotated[
        list[str] | None, in_panel("Sources", "Listen for NMEA or JSON datagrams.", "[HOST:]PORT")
    ] = None
    serial: Annotated[
        list[str] | None, in_panel("Sources", "Read a receiver, at 38400 baud unless given.", "DEVICE[:BAUD]")
    ] = None
    aisstream: Annotated[
        str | None,
        in_panel("Sources", "aisstream.io in this box; the key is in AISSTREAM_API_KEY.", "W,S,E,N"),
    ] = None
    aisstream_url: Annotated[
        str | None, in_panel("Sources", "A relay or stand-in for aisstream.io.", "URL")
    ] = None
    speed: Annotated[
        float | None, in_panel("Sources", "Replay this many times faster than real time.", "N")
    ] = None
    record: Annotated[
        Path | None, in_panel("Storage and webhook", "Record every report, in one file a day.", "DIR")
    ] = None
    store: Annotated[
        Path | None,
        in_panel(
            "Storage and webhook",
            "Where to keep alerts and learned passages.",
            "DIR",
            show_default="wakecast-store",
        ),
    ] = None
    webhook: Annotated[
        str | None,
        in_panel("Storage and webhook", "Post alerts to this URL.", "URL", envvar="WAKECAST_WEBHOOK"),
    ] = None


@dataclass(frozen=True)
class PlaceOptions:
    within: Annotated[
        str, in_panel("Arrivals", "How far ahead the board of arrivals looks, up to 12h.", "DURATION")
    ] = WITHIN
    notice: Annotated[str, in_panel("Alerts", 'How far ahead "will enter" looks.', "DURATION")] = NOTICE
    enter_probability: Annotated[
        float, in_panel("Alerts", 'Raise "will enter" when a ship is this likely to.', "P")
    ] = ENTER_PROBABILITY


@dataclass(frozen=True)
class PickOptions:
    ship_type: Annotated[
        list[str] | None,
        in_panel(
            "Alerts",
            "Raise only alerts that involve these types, such as cargo,tanker.",
            "TYPE,...",
            "--type",
        ),
    ] = None
    min_length: Annotated[
        float | None,
        in_panel("Alerts", "Raise only alerts that involve a ship at least this long.", "METRES"),
    ] = None


def serve(
    feed_options: FeedOptions,
    encounter_options: EncounterOptions,
    rate_options: RateOptions,
    pick_options: PickOptions,
    quiet_options: QuietOptions,
    place_options: PlaceOptions,
    reading: Reading,
    replay: Annotated[
        list[Path] | None, in_panel("Sources", "Play a file as if it were live.", "FILE")
    ] = None,
    model: Model = DEFAULT,
    own: Own = OWN,
    places: PlacesFile = None,
    place: PlaceTexts = None,
    local_time: Annotated[
        str | None,
        Option(
            metavar="ZONE",
            help="Show times in this zone, such as Asia/Shanghai or +08:00.",
            show_default="UTC",
        ),
    ] = None,
    port: Annotated[int, Option(metavar="N", help="The port of the page and the API.")] = 8000,
    host: Annotated[
        str,
        Option(metavar="ADDRESS", help="The address to listen on. Any but loopback needs WAKECAST_TOKEN."),
    ] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="A name by which clients reach this server.")
    ] = None,
) -> None:
    """Watch live traffic on a map, with warnings. With no source, replay an hour of New York Harbor."""
    if reading != Reading() and not replay:
        raise SettingError("filters and file options apply only to --replay")
    if place_options != PlaceOptions() and not (places or place):
        raise SettingError("--within, --notice and --enter-probability need --places or --place")
    given = {name: value for name, value in vars(feed_options).items() if value is not None}
    if replay:
        given["replay"] = reading.open(expand(replay))
    wakecast.serve(
        model,
        local_time=local_time,
        host=host,
        port=port,
        allow_host=allow_host or (),
        places=given_places(places, place),
        own=own,
        ship_type=pick_options.ship_type or None,
        min_length=pick_options.min_length,
        **quiet_options.keywords(),
        **vars(place_options),
        **given,
        **vars(encounter_options),
        **rate_options.keywords(),
    )
