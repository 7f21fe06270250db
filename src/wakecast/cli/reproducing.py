"""The command `reproduce`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import wakecast
from wakecast.cli.options import Device, Json, Reading, output
from wakecast.cli.output import say, show_json
from wakecast.forecasters.registry import PAPERS
from wakecast.io.files.paths import expand


def reproduce(
    paper: Annotated[str, Argument(metavar="PAPER", help=", ".join(PAPERS))],
    reading: Reading,
    files: Annotated[
        list[Path] | None, Argument(metavar="FILE", help="AIS reports.", show_default="a bundled week")
    ] = None,
    out: Annotated[Path | None, output("The folder for results.", "DIR", "reproduce-PAPER")] = None,
    full: Annotated[
        bool, Option("--full", help="Use the paper's sizes and budget. This takes hours to days.")
    ] = False,
    batches: Annotated[
        int | None, Option(metavar="N", help="Train each network for this many batches.")
    ] = None,
    seeds: Annotated[
        int | None, Option(metavar="N", help="Repeats of the main experiment.", show_default="3")
    ] = None,
    series: Annotated[
        Path | None, Option(metavar="FILE", help="For dqe-stien: a table of other time series.")
    ] = None,
    device: Device = "auto",
    json: Json = False,
) -> None:
    """Rerun a paper's experiments and judge its claims. Run it again to resume."""
    from wakecast.report import terminal
    from wakecast.reproduction import reproducing, result

    folder = out or reproducing.default_folder(paper)
    result.check_folder(folder, [*expand(files or []), *filter(None, [series])])
    reports = reading.open(files or [wakecast.sample_reports()]) if files or reading != Reading() else None
    found = wakecast.reproduce(
        paper, reports, out=folder, full=full, batches=batches, seeds=seeds, series=series, device=device
    )
    if json:
        show_json({"notes": found.notes, "verdicts": found.verdicts, "figures": found.figures})
        return
    for heading, lines in found.notes.items():
        say(heading, *(f"  {line}" for line in lines), "")
    terminal.show([*result.tables_of(found.findings[0])[:1], found.verdict_table()])
    say(f"Open {folder / result.REPORT_NAME} for every table and figure.")
