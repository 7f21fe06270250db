"""The command `predict`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Option

import wakecast
from wakecast.cli.options import Files, Horizon, Json, Land, Mpc, Reading, Step, output
from wakecast.cli.output import show_json, wrote
from wakecast.core.clock import spell_moment
from wakecast.core.errors import TooLittleDataError
from wakecast.forecasters.registry import DEFAULT

log = logging.getLogger(__name__)

_TERMINAL_ROWS = 50
_MODEL = "A model file, or a name. By its name, wake needs no training."


def predict(
    files: Files,
    reading: Reading,
    model: Annotated[str, Option("--model", "-m", metavar="FILE|NAME", help=_MODEL)] = DEFAULT,
    out: Annotated[Path | None, output("Write .html, .csv, .parquet or .geojson.")] = None,
    at: Annotated[
        str | None, Option(metavar="TIME", help="The cut-off.", show_default="the newest report")
    ] = None,
    max_age: Annotated[str, Option(metavar="DURATION|none", help="Leave out ships silent longer.")] = "10m",
    every: Annotated[str | None, Option(metavar="DURATION", help="Repeat, up to the cut-off.")] = None,
    routes: Annotated[
        bool, Option("--routes", help="Also write the other routes where a fairway forks.")
    ] = False,
    mpc: Mpc = 0,
    land: Land = None,
    horizon: Horizon = None,
    step: Step = None,
    json: Json = False,
) -> None:
    """Forecast every ship from its last report, to the terminal, a table or a map."""
    from wakecast.report import tables, terminal, writing

    if out:
        writing.check_ahead(out, wakecast.Prediction, [*files, model], land)
    reports = reading.open_all_ships(files)
    age = None if max_age.lower() == "none" else max_age
    prediction = wakecast.forecast(
        reports,
        model,
        horizon=horizon,
        step=step,
        at=at,
        max_age=age,
        every=every,
        mpc=mpc,
        mmsi=reading.mmsi,
    )
    cutoff = spell_moment(prediction.cutoff_s)
    if not len(prediction.cases):
        when = f"any multiple of {every} up to {cutoff}" if every else cutoff
        raise TooLittleDataError(
            f"no ship was heard within {max_age} before {when}: change --at, or give --max-age none"
        )
    terminal.log_dropped(prediction.dropped)
    if prediction.left_out:
        log.info(
            "Ships left out, as not heard within %s (see --max-age): %s", max_age, f"{prediction.left_out:,}"
        )
    log.info("Forecasts: %s, from reports up to %s", f"{len(prediction.cases):,}", cutoff)
    if out:
        wakecast.write(prediction, out, land=land, routes=routes)
        wrote(out)
    if json:
        show_json(prediction.routes if routes else prediction.table)
    elif not out:
        terminal.show([tables.forecast_table(prediction, _TERMINAL_ROWS)])
