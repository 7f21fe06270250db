"""The command `predict`."""

import datetime as dt
import logging
from pathlib import Path
from typing import Annotated

from typer import Option

import wakecast
from wakecast.cli.forecast_options import At, MaxAge, Model, describe_max_age, parse_max_age
from wakecast.cli.options import Files, Horizon, Json, Mpc, PlacesFile, Reading, Step, output
from wakecast.cli.output import show_json_rows
from wakecast.cli.results import TABLE_FORMATS, Results
from wakecast.core.clock import spell_moment
from wakecast.core.errors import SettingError, TooLittleDataError
from wakecast.forecasters.registry import DEFAULT

log = logging.getLogger(__name__)

_TERMINAL_ROWS = 50
_LEAVING_ROWS = 10

Out = Annotated[Path | None, output(f"Write a map (.html) or a table ({TABLE_FORMATS}).")]
Every = Annotated[
    str | None, Option(metavar="DURATION", help="Forecast again at this interval, up to the cut-off.")
]
Routes = Annotated[bool, Option("--routes", help="Also write the other routes that each ship may take.")]
Regions = Annotated[
    str | None,
    Option(
        metavar="LEAD,...",
        help="Write the areas that hold each ship 9 times in 10 at these times, such as 10m,30m. "
        "For .geojson, .geoparquet and .html.",
    ),
]
Land = Annotated[
    Path | None,
    Option(
        metavar="FILE", help="GeoJSON polygons of land. Forecasts stay out of them, and a map draws them."
    ),
]
To = Annotated[
    str | None,
    Option(
        metavar="PLACE",
        help="Where the ships are bound: LAT,LON, NAME=LAT,LON, a GeoJSON file, or a name in --places. "
        "Pick the ships with --mmsi.",
    ),
]


def predict(
    files: Files,
    results: Results,
    reading: Reading,
    model: Model = DEFAULT,
    out: Out = None,
    at: At = None,
    max_age: MaxAge = "auto",
    every: Every = None,
    to: To = None,
    places: PlacesFile = None,
    routes: Routes = False,
    regions: Regions = None,
    mpc: Mpc = 0,
    land: Land = None,
    horizon: Horizon = None,
    step: Step = None,
    json: Json = False,
) -> None:
    """Forecast every ship from its last report. Print the result, or write a table or a map."""
    from wakecast.pipeline.bound.destination import read_destination
    from wakecast.report import tables, terminal, writing
    from wakecast.report.destinations import bound_table

    if places and to is None:
        raise SettingError("--places needs --to NAME here. For every place, use wakecast arrivals")
    destination = None if to is None else read_destination(to, places)
    writing.check_regions(out, wakecast.Prediction, regions)
    if out:
        destination_source = places or to
        inputs: list[Path | str] = [*files, model]
        if destination_source:
            inputs.append(destination_source)
        writing.check_before_work(out, wakecast.Prediction, inputs, land)
    prediction = wakecast.forecast(
        reading.open_all_ships(files),
        model,
        horizon=horizon,
        step=step,
        at=at,
        max_age=parse_max_age(max_age),
        every=every,
        mpc=mpc,
        mmsi=reading.mmsi,
        to=destination,
        **results.picks(),
    )
    _require_forecasts(prediction, max_age, every, results)
    terminal.log_dropped(prediction.dropped)
    _log_counts(prediction, max_age, results.zone)

    if land:
        prediction = prediction.bounded_by(land)
    if out:
        results.write(prediction, out, routes=routes, regions=regions)
    if json:
        show_json_rows(part.routes if routes else part.table for part in prediction.parts())
    elif not out:
        terminal.show([tables.forecast_table(prediction, _TERMINAL_ROWS, results.zone)])
        leaving = tables.leaving_table(prediction, _LEAVING_ROWS, results.zone)
        if leaving.rows:
            terminal.show([leaving])
    if destination and not json:
        terminal.show([bound_table(prediction, _TERMINAL_ROWS, results.zone)])


def _require_forecasts(
    prediction: wakecast.Prediction, max_age: str, every: str | None, results: Results
) -> None:
    if len(prediction.cases) > 0:
        return
    cutoff = spell_moment(prediction.cutoff_s, results.zone)
    when = f"any multiple of {every} up to {cutoff}" if every else cutoff
    ship = "such ship" if any(results.picks().values()) else "ship"
    raise TooLittleDataError(
        f"no {ship} was heard {describe_max_age(max_age)} before {when}: "
        "change --at, give --max-age none, or use wakecast locate"
    )


def _log_counts(prediction: wakecast.Prediction, max_age: str, zone: dt.tzinfo) -> None:
    if prediction.left_out:
        left_out = f"{prediction.left_out:,}"
        log.info(
            "Ships left out because they were not heard %s (see --max-age, or wakecast locate): %s",
            describe_max_age(max_age),
            left_out,
        )
    forecasts = f"{len(prediction.cases):,}"
    log.info("Forecasts: %s, from reports up to %s", forecasts, spell_moment(prediction.cutoff_s, zone))
