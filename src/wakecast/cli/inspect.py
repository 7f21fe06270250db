"""The command `inspect`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import wakecast
from wakecast.cli.options import Files, Json, Land, MaxGap, Reading
from wakecast.cli.output import say, show_json
from wakecast.cli.results import TABLE_FORMATS, Results
from wakecast.core.clock import moments_in_zone

_OUT_HELP = f"Also write a map of the traffic (.html), or its ships and their tracks ({TABLE_FORMATS})."
Out = Annotated[Path | None, Option("--out", "--map", "-o", metavar="FILE", help=_OUT_HELP)]


def inspect(
    files: Files,
    results: Results,
    reading: Reading,
    out: Out = None,
    land: Land = None,
    max_gap: MaxGap = None,
    json: Json = False,
) -> None:
    """Show how a file is read, what it holds, and what cleaning would drop."""
    from wakecast.report import writing

    if out:
        writing.check_before_work(out, wakecast.Inspection, files, land)
    inspection = wakecast.inspect(files, max_gap=max_gap, **results.picks(), **vars(reading))
    if json:
        show_json(inspection.figures())
    else:
        say(*moments_in_zone(repr(inspection), results.zone).split("\n"))
    if out:
        results.write(inspection, out, land=land)
