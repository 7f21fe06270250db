"""The command `prepare`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Option

import wakecast
from wakecast.cli.options import Files, Json, MaxGap, Reading, output
from wakecast.cli.output import show_json, wrote
from wakecast.core.errors import spell_counts
from wakecast.io.files.remote import spell_path

log = logging.getLogger(__name__)

Out = Annotated[Path, output("The .parquet file to write.")]
Step = Annotated[str | None, Option(metavar="DURATION", help="Also resample the tracks at this interval.")]
Interpolation = Annotated[str, Option(metavar="NAME", help="How to resample: linear, quadratic or cubic.")]
Cleaning = Annotated[str, Option(metavar="NAME", help="The cleaning method: standard or hmc-lodh.")]


def prepare(
    files: Files,
    out: Out,
    reading: Reading,
    step: Step = None,
    interpolation: Interpolation = "linear",
    cleaning: Cleaning = "standard",
    max_gap: MaxGap = None,
    json: Json = False,
) -> None:
    """Clean any amount of reports, and write the tracks to a Parquet file that every command accepts."""
    prepared = wakecast.prepare(
        files,
        out,
        step=step,
        interpolation=interpolation,
        cleaning=cleaning,
        max_gap=max_gap,
        **vars(reading),
    )
    if json:
        show_json(vars(prepared) | {"path": spell_path(prepared.path)})
    if prepared.dropped:
        log.info("Dropped: %s", spell_counts(prepared.dropped))
    wrote(out, f": {prepared.rows:,} rows in {prepared.tracks:,} tracks of {prepared.ships:,} ships")
