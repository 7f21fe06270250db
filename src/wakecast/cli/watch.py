"""The commands `encounters` and `anomalies`."""

from pathlib import Path
from typing import TYPE_CHECKING

import wakecast
from wakecast.cli.options import Files, Json, Reading
from wakecast.cli.output import show_json
from wakecast.cli.results import Results, TableOut
from wakecast.cli.watch_options import AnomalyOptions, EncounterOptions, Model
from wakecast.forecasters.registry import DEFAULT
from wakecast.io.files.paths import expand

if TYPE_CHECKING:
    import polars as pl


_TERMINAL_ROWS = 50


def encounters(
    files: Files,
    encounter_options: EncounterOptions,
    results: Results,
    reading: Reading,
    model: Model = DEFAULT,
    out: TableOut = None,
    json: Json = False,
) -> None:
    """List the collision warnings that a live watch would have given. A close pass in a channel is normal."""
    _check(out, [*files, model])
    alerts = wakecast.encounters(
        reading.open_all_ships(files), model, mmsi=reading.mmsi, **results.picks(), **vars(encounter_options)
    )
    _show(alerts, "Encounters", results, out, json)


def anomalies(
    files: Files,
    anomaly_options: AnomalyOptions,
    results: Results,
    reading: Reading,
    model: Model = DEFAULT,
    out: TableOut = None,
    json: Json = False,
) -> None:
    """List the ships that left their route, stopped, drifted, jumped or fell silent."""
    _check(out, [*files, model, *expand(anomaly_options.normal or [])])
    alerts = wakecast.anomalies(
        reading.open_all_ships(files),
        model,
        mmsi=reading.mmsi,
        **results.picks(),
        **anomaly_options.keywords(),
    )
    _show(alerts, "Abnormal ships", results, out, json)


def _check(out: Path | None, inputs: list[Path | str]) -> None:
    import polars as pl

    from wakecast.report import writing

    if out:
        writing.check_before_work(out, pl.DataFrame, inputs, None)


def _show(alerts: "pl.DataFrame", title: str, results: Results, out: Path | None, json: bool) -> None:
    from wakecast.report import tables, terminal

    if out:
        results.write(alerts, out)
    if json:
        show_json(alerts)
    elif not out and len(alerts):
        terminal.show([tables.alert_table(title, alerts, _TERMINAL_ROWS, results.zone)])
