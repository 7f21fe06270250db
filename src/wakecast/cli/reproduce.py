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
    from wakecast.reproduction.entry import default_folder
    from wakecast.reproduction.result import REPORT_NAME, check_folder
    from wakecast.reproduction.tables import tables_of

    folder = out or default_folder(paper)
    inputs = expand(files or [])
    check_folder(folder, inputs if series is None else [*inputs, series])
    # Given no reports, `reproduce` takes the bundled week and says so in its notes.
    reports = None
    if files or reading != Reading():
        reports = reading.open(files or [wakecast.sample_reports()])
    result = wakecast.reproduce(
        paper, reports, out=folder, full=full, batches=batches, seeds=seeds, series=series, device=device
    )
    if json:
        show_json({"notes": result.notes, "verdicts": result.verdicts, "figures": result.figures})
        return
    for heading, lines in result.notes.items():
        say(heading, *(f"  {line}" for line in lines), "")
    main_table, *_ = tables_of(result.findings[0])
    terminal.show([main_table, result.verdict_table()])
    say(f"Open {folder / REPORT_NAME} for every table and figure.")
