"""The command `fill`."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import wakecast
from wakecast.cli.options import Files, Json, Reading
from wakecast.cli.output import show_json
from wakecast.cli.results import Results, TracksOut
from wakecast.forecasters.registry import DEFAULT
from wakecast.io.files.remote import spell_path

if TYPE_CHECKING:
    from wakecast.io.reading import Reader
    from wakecast.pipeline.filled import FilledFile

Model = Annotated[
    str,
    Option(
        "--model",
        "-m",
        metavar="FILE",
        help="A model file, whose remembered routes are used too.",
        show_default=False,
    ),
]
Step = Annotated[str, Option(metavar="DURATION", help="The time between filled rows.")]
Shortest = Annotated[str, Option(metavar="DURATION", help="Fill only silences that are longer than this.")]
Longest = Annotated[str, Option(metavar="DURATION", help="Leave longer silences open. At most 12h.")]


def fill(
    files: Files,
    out: TracksOut,
    results: Results,
    reading: Reading,
    model: Model = DEFAULT,
    step: Step = "1m",
    shortest: Shortest = "5m",
    longest: Longest = "12h",
    json: Json = False,
) -> None:
    """Fill the gaps in tracks along the routes that ships take. Each filled row is marked."""
    import polars as pl

    from wakecast.io.files.atomic import check_output
    from wakecast.report import writing

    options: dict[str, Any] = {
        "model": model,
        "step": step,
        "shortest": shortest,
        "longest": longest,
        "mmsi": reading.mmsi,
        **results.picks(),
    }
    if out.suffix.lower() == ".parquet":
        check_output(out, [*files, model])
        done = wakecast.fill_to_file(reading.open_all_ships(files), out, **options)
    else:
        writing.check_before_work(out, pl.DataFrame, [*files, model], None)
        done = _export(reading.open_all_ships(files), out, options, results)
    if json:
        show_json(vars(done) | {"path": spell_path(done.path)})
    results.wrote(out, f": {done.rows:,} rows, of which {done.filled:,} are filled")


def _export(reports: Reader, out: Path, options: dict[str, Any], results: Results) -> FilledFile:
    """For other programs. Such a table must fit in memory."""
    import polars as pl

    from wakecast.io.files.scratch import scratch_folder

    with scratch_folder() as folder:
        done = wakecast.fill_to_file(reports, folder / "tracks.parquet", **options)
        table = pl.read_parquet(done.path)
    wakecast.write(table, out, local_time=results.local_time)
    return dataclasses.replace(done, path=out)
