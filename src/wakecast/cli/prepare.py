"""The command `prepare`."""

import dataclasses
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import wakecast
from wakecast.cli.options import Files, Json, MaxGap, Reading
from wakecast.cli.output import show_json
from wakecast.cli.results import Results, TracksOut
from wakecast.core.errors import spell_counts
from wakecast.io.files.remote import spell_path

if TYPE_CHECKING:
    from wakecast.tracks.preparing import Prepared

log = logging.getLogger(__name__)

Step = Annotated[str | None, Option(metavar="DURATION", help="Also resample the tracks at this interval.")]
Interpolation = Annotated[str, Option(metavar="NAME", help="How to resample: linear, quadratic or cubic.")]
Cleaning = Annotated[str, Option(metavar="NAME", help="The cleaning method: standard or hmc-lodh.")]


def prepare(
    files: Files,
    out: TracksOut,
    results: Results,
    reading: Reading,
    step: Step = None,
    interpolation: Interpolation = "linear",
    cleaning: Cleaning = "standard",
    max_gap: MaxGap = None,
    json: Json = False,
) -> None:
    """Clean any amount of reports, and write the tracks to a Parquet file that every command accepts."""
    options: dict[str, Any] = {
        "step": step,
        "interpolation": interpolation,
        "cleaning": cleaning,
        "max_gap": max_gap,
    }
    options |= results.picks() | vars(reading)
    if out.suffix.lower() == ".parquet":
        prepared = wakecast.prepare(files, out, **options)
    else:
        prepared = _export(files, out, options, results)
    if json:
        show_json(vars(prepared) | {"path": spell_path(prepared.path)})
    if prepared.dropped:
        log.info("Dropped: %s", spell_counts(prepared.dropped))
    results.wrote(out, f": {prepared.rows:,} rows in {prepared.tracks:,} tracks of {prepared.ships:,} ships")


def _export(files: list[Path], out: Path, options: dict[str, Any], results: Results) -> Prepared:
    """For other programs. Unlike a prepared file, such tracks must fit in memory."""
    import polars as pl

    from wakecast.io.files.scratch import scratch_folder
    from wakecast.report import writing

    writing.check_before_work(out, wakecast.Tracks, files, None)
    with scratch_folder() as folder:
        prepared = wakecast.prepare(files, folder / "tracks.parquet", **options)
        result: pl.DataFrame | wakecast.Tracks
        if options["step"]:
            result = pl.read_parquet(prepared.path)
        else:
            result = dataclasses.replace(wakecast.clean(prepared.path), dropped=prepared.dropped)
    wakecast.write(result, out, local_time=results.local_time)
    return dataclasses.replace(prepared, path=out)
