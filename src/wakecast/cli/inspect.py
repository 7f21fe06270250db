"""The command `inspect`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import wakecast
from wakecast.cli.options import Files, Json, Land, MaxGap, Reading
from wakecast.cli.output import say, show_json, wrote

MapOut = Annotated[
    Path | None, Option("--map", "-o", metavar="FILE", help="Also write a map of the traffic (.html).")
]


def inspect(
    files: Files,
    reading: Reading,
    out: MapOut = None,
    land: Land = None,
    max_gap: MaxGap = None,
    json: Json = False,
) -> None:
    """Show how a file is read, what it holds, and what cleaning would drop."""
    from wakecast.report import writing

    if out:
        writing.check_before_work(out, wakecast.Inspection, files, land)
    inspection = wakecast.inspect(files, max_gap=max_gap, **vars(reading))
    if json:
        show_json(inspection.figures())
    else:
        say(*repr(inspection).split("\n"))
    if out:
        wakecast.write(inspection, out, land=land)
        wrote(out)
