"""The commands `serve`, `encounters` and `anomalies`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import wakecast
from wakecast.alerts.defaults import FALSE_ALARMS, PROBABILITY, WITHIN_M
from wakecast.cli.options import Files, Json, Reading, output
from wakecast.cli.output import show_json, wrote
from wakecast.core.errors import SettingError
from wakecast.forecasters.registry import DEFAULT
from wakecast.io.files.paths import expand

if TYPE_CHECKING:
    import polars as pl


_TERMINAL_ROWS = 50

Model = Annotated[str, Option("--model", "-m", metavar="FILE|NAME", help="A model file, or a name.")]
Out = Annotated[Path | None, output("Write .csv or .parquet.")]


def _option(panel: str, text: str, metavar: str, *names: str, **more: Any) -> Any:
    return Option(*names, help=text, metavar=metavar, rich_help_panel=panel, **more)


@dataclass(frozen=True)
class EncounterOptions:
    within_m: Annotated[
        float, _option("Alerts", "A pass nearer than this is close.", "METRES", "--within-m")
    ] = WITHIN_M
    probability: Annotated[float, _option("Alerts", "Alert when a close pass is this likely.", "P")] = (
        PROBABILITY
    )
    ahead: Annotated[
        str | None,
        _option("Alerts", "How far ahead to look for close passes.", "DURATION", show_default="10m"),
    ] = None


@dataclass(frozen=True)
class AnomalyOptions:
    false_alarms: Annotated[
        float,
        _option("Alerts", "False alarms allowed for each kind of anomaly, per 1,000 ship-hours.", "RATE"),
    ] = FALSE_ALARMS
    normal: Annotated[
        list[Path] | None, _option("Alerts", "Measure that rate on this traffic of your own.", "FILE")
    ] = None

    def keywords(self) -> dict[str, Any]:
        return {"false_alarms": self.false_alarms, "normal": self.normal or None}


@dataclass(frozen=True)
class FeedOptions:
    tcp: Annotated[
        list[str] | None, _option("Sources", "Connect to NMEA or AIS-catcher JSON.", "HOST:PORT")
    ] = None
    udp: Annotated[
        list[str] | None, _option("Sources", "Listen for NMEA or JSON datagrams.", "[HOST:]PORT")
    ] = None
    serial: Annotated[
        list[str] | None, _option("Sources", "Read a receiver, at 38400 baud unless given.", "DEVICE[:BAUD]")
    ] = None
    aisstream: Annotated[
        str | None,
        _option("Sources", "aisstream.io in this box; the key is in AISSTREAM_API_KEY.", "W,S,E,N"),
    ] = None
    aisstream_url: Annotated[
        str | None, _option("Sources", "A relay or stand-in for aisstream.io.", "URL")
    ] = None
    speed: Annotated[
        float | None, _option("Sources", "Replay this many times faster than real time.", "N")
    ] = None
    record: Annotated[
        Path | None, _option("Storage and webhook", "Record every report, in one file a day.", "DIR")
    ] = None
    store: Annotated[
        Path | None,
        _option(
            "Storage and webhook",
            "Where to keep alerts and learned passages.",
            "DIR",
            show_default="wakecast-store",
        ),
    ] = None
    webhook: Annotated[
        str | None,
        _option("Storage and webhook", "Post alerts to this URL.", "URL", envvar="WAKECAST_WEBHOOK"),
    ] = None


def serve(
    feed_options: FeedOptions,
    encounter_options: EncounterOptions,
    anomaly_options: AnomalyOptions,
    reading: Reading,
    replay: Annotated[
        list[Path] | None, _option("Sources", "Play a file as if it were live.", "FILE")
    ] = None,
    model: Model = DEFAULT,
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
    given = {name: value for name, value in vars(feed_options).items() if value is not None}
    if replay:
        given["replay"] = reading.open(expand(replay))
    wakecast.serve(
        model,
        host=host,
        port=port,
        allow_host=allow_host or (),
        **given,
        **vars(encounter_options),
        **anomaly_options.keywords(),
    )


def encounters(
    files: Files,
    encounter_options: EncounterOptions,
    reading: Reading,
    model: Model = DEFAULT,
    out: Out = None,
    json: Json = False,
) -> None:
    """List the collision warnings that a live watch would have given. A close pass in a channel is normal."""
    _check(out, [*files, model])
    alerts = wakecast.encounters(
        reading.open_all_ships(files), model, mmsi=reading.mmsi, **vars(encounter_options)
    )
    _show(alerts, "Encounters", out, json)


def anomalies(
    files: Files,
    anomaly_options: AnomalyOptions,
    reading: Reading,
    model: Model = DEFAULT,
    out: Out = None,
    json: Json = False,
) -> None:
    """List the ships that left their route, stopped, drifted, jumped or fell silent."""
    _check(out, [*files, model, *expand(anomaly_options.normal or [])])
    alerts = wakecast.anomalies(
        reading.open_all_ships(files), model, mmsi=reading.mmsi, **anomaly_options.keywords()
    )
    _show(alerts, "Abnormal ships", out, json)


def _check(out: Path | None, inputs: list[Path | str]) -> None:
    import polars as pl

    from wakecast.report import writing

    if out:
        writing.check_before_work(out, pl.DataFrame, inputs, None)


def _show(alerts: "pl.DataFrame", title: str, out: Path | None, json: bool) -> None:
    from wakecast.report import tables, terminal

    if out:
        wakecast.write(alerts, out)
        wrote(out)
    if json:
        show_json(alerts)
    elif not out and len(alerts):
        terminal.show([tables.alert_table(title, alerts, _TERMINAL_ROWS)])
