"""The commands `inspect` and `prepare`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Option

import wakecast
from wakecast.cli.options import Files, Json, Land, Reading, output
from wakecast.cli.output import show_json, wrote
from wakecast.core.errors import spell_counts
from wakecast.io.files.remote import spell_path

log = logging.getLogger(__name__)

MaxGap = Annotated[
    str | None,
    Option(metavar="DURATION", help="A longer silence ends a track.", show_default="fitted to each ship"),
]


def inspect(
    files: Files,
    reading: Reading,
    out: Annotated[
        Path | None, Option("--map", "-o", metavar="FILE", help="Also draw the traffic, in .html.")
    ] = None,
    land: Land = None,
    max_gap: MaxGap = None,
    json: Json = False,
) -> None:
    """Show how a file is read, what it holds, and what cleaning would drop."""
    from wakecast.report import terminal, writing

    if out:
        writing.check_ahead(out, wakecast.Inspection, files, land)
    inspection = wakecast.inspect(files, max_gap=max_gap, **vars(reading))
    if json:
        show_json(inspection.figures())
    else:
        print(*map(terminal.plain, repr(inspection).split("\n")), sep="\n")
    if out:
        wakecast.write(inspection, out, land=land)
        wrote(out)


def prepare(
    files: Files,
    out: Annotated[Path, output("The .parquet file to write.")],
    reading: Reading,
    step: Annotated[str | None, Option(metavar="DURATION", help="Also resample, to this step.")] = None,
    interpolation: Annotated[str, Option(metavar="NAME", help="linear, quadratic or cubic.")] = "linear",
    cleaning: Annotated[str, Option(metavar="NAME", help="standard or hmc-lodh.")] = "standard",
    max_gap: MaxGap = None,
    json: Json = False,
) -> None:
    """Clean reports of any size into tracks, in a Parquet file that every command accepts."""
    done = wakecast.prepare(
        files,
        out,
        step=step,
        interpolation=interpolation,
        cleaning=cleaning,
        max_gap=max_gap,
        **vars(reading),
    )
    if json:
        show_json(vars(done) | {"path": spell_path(done.path)})
    if done.dropped:
        log.info("Dropped: %s", spell_counts(done.dropped))
    wrote(out, f": {done.rows:,} rows in {done.tracks:,} tracks of {done.ships:,} ships")
