"""The command `passes`."""

from typing import Annotated

from typer import Option

import wakecast
from wakecast.cli.options import Files, Json, Reading
from wakecast.cli.output import show_json
from wakecast.cli.results import Results, TableOrMapOut

_TERMINAL_ROWS = 20

Ordinary = Annotated[
    bool, Option("--ordinary", help="Also list close passes that are normal at their place.")
]


def passes(
    files: Files,
    results: Results,
    reading: Reading,
    ordinary: Ordinary = False,
    out: TableOrMapOut = None,
    json: Json = False,
) -> None:
    """List the near misses that really happened, hull to hull, ranked against what is usual there."""
    from wakecast.report import terminal, writing
    from wakecast.report.events import Events
    from wakecast.report.pass_list import pass_list

    if out:
        writing.check_before_work(out, Events, files, None)
    tracks = wakecast.clean(reading.open_all_ships(files))
    table = wakecast.passes(tracks, ordinary=ordinary, mmsi=reading.mmsi, **results.picks())
    if out:
        results.write(table, out, reports=tracks)
    if json:
        show_json(table)
    elif not out and len(table):
        terminal.show([pass_list(table, _TERMINAL_ROWS, results.zone)])
