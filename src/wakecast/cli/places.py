"""The command `places`."""

from typing import Annotated

from typer import Option

import wakecast
from wakecast.cli.options import Files, Json, Reading
from wakecast.cli.output import show_json
from wakecast.cli.results import Results, TableOut

_TERMINAL_ROWS = 20

MinVisits = Annotated[int, Option(metavar="N", help="Leave out places with fewer stays than this.")]


def places(
    files: Files,
    results: Results,
    reading: Reading,
    out: TableOut = None,
    min_visits: MinVisits = 1,
    json: Json = False,
) -> None:
    """Find the berths and anchorages where ships stay. Write them as GeoJSON, to edit for --places."""
    import polars as pl

    from wakecast.report import terminal, writing
    from wakecast.report.place_list import place_list

    if out:
        writing.check_before_work(out, pl.DataFrame, files, None)
    tracks = wakecast.clean(reading.open(files))
    terminal.log_dropped(tracks.dropped)
    table = wakecast.find_places(tracks, min_visits=min_visits, **results.picks())
    if json:
        show_json(table.drop("geometry"))
    else:
        terminal.show([place_list(table, _TERMINAL_ROWS, is_written=out is not None)])
    if out:
        results.write(table, out)
