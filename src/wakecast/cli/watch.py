"""The commands `encounters` and `anomalies`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import wakecast
from wakecast.alerts.defaults import OWN
from wakecast.cli.options import Files, Json, Reading
from wakecast.cli.output import show_json
from wakecast.cli.results import Results, TableOrMapOut
from wakecast.cli.watch_options import EncounterOptions, Model, Own, QuietOptions, RateOptions
from wakecast.forecasters.registry import DEFAULT
from wakecast.io.files.paths import expand

if TYPE_CHECKING:
    import polars as pl

    from wakecast.tracks.loading import Reports


_TERMINAL_ROWS = 50


def encounters(
    files: Files,
    rate_options: RateOptions,
    encounter_options: EncounterOptions,
    quiet_options: QuietOptions,
    results: Results,
    reading: Reading,
    model: Model = DEFAULT,
    own: Own = OWN,
    out: TableOrMapOut = None,
    json: Json = False,
) -> None:
    """List the collision warnings that a live watch would have given, and what came of each."""
    _check_output(out, [*files, model], rate_options, quiet_options)
    reports = _open_reports(files, reading, model, out)
    alerts = wakecast.encounters(
        reports,
        model,
        mmsi=reading.mmsi,
        own=own,
        **results.picks(),
        **quiet_options.keywords(),
        **rate_options.keywords(),
        **vars(encounter_options),
    )
    _show(alerts, "Encounters", results, out, json, reports=reports, model=model)


def anomalies(
    files: Files,
    rate_options: RateOptions,
    quiet_options: QuietOptions,
    results: Results,
    reading: Reading,
    model: Model = DEFAULT,
    out: TableOrMapOut = None,
    json: Json = False,
) -> None:
    """List distress beacons, and the ships that left their route, stopped, drifted, jumped or fell silent."""
    _check_output(out, [*files, model], rate_options, quiet_options)
    reports = _open_reports(files, reading, model, out, beacons_suffice=True)
    alerts = wakecast.anomalies(
        reports,
        model,
        mmsi=reading.mmsi,
        **results.picks(),
        **quiet_options.keywords(),
        **rate_options.keywords(),
    )
    _show(alerts, "Abnormal ships", results, out, json, reports=reports, model=model)


def _check_output(
    out: Path | None, inputs: list[Path | str], rate_options: RateOptions, quiet_options: QuietOptions
) -> None:
    from wakecast.report import writing
    from wakecast.report.events import Events

    normal = expand(rate_options.normal or [])
    exempt = quiet_options.exempt or []
    if out:
        writing.check_before_work(out, Events, [*inputs, *normal, *exempt], None)


def _open_reports(
    files: list[Path], reading: Reading, model: str, out: Path | None, beacons_suffice: bool = False
) -> Reports:
    """A map needs the tracks too, and they are made only once."""
    from wakecast.pipeline.one_call import ready_model
    from wakecast.report.writing import is_page
    from wakecast.tracks.loading import load_tracks

    reader = reading.open_all_ships(files)
    if not is_page(out):
        return reader
    return load_tracks(reader, ready_model(model).cleaning, beacons_suffice=beacons_suffice)


def _show(
    alerts: pl.DataFrame, title: str, results: Results, out: Path | None, json: bool, **for_map: Any
) -> None:
    from wakecast.report import tables, terminal

    if out:
        results.write(alerts, out, **for_map)
    if json:
        show_json(alerts)
    elif not out and len(alerts):
        terminal.show([tables.alert_table(title, alerts, _TERMINAL_ROWS, results.zone)])
