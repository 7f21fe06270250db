"""The command `reproduce`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import wakecast
from wakecast.cli.options import Device, Json, Reading, output
from wakecast.cli.output import say, show_json
from wakecast.forecasters.registry import PAPERS
from wakecast.io.files.paths import expand

# Each takes up to a gigabyte of memory.
_MAX_DEFAULT_WORKERS = 4


def reproduce(
    paper: Annotated[str, Argument(metavar="PAPER", help=", ".join(PAPERS))],
    reading: Reading,
    files: Annotated[
        list[Path] | None, Argument(metavar="FILE", help="AIS reports.", show_default="a bundled week")
    ] = None,
    out: Annotated[Path | None, output("The folder for results.", "DIR", "reproduce-PAPER")] = None,
    full: Annotated[
        bool, Option("--full", help="Run every experiment at the paper's sizes. Hours without a GPU.")
    ] = False,
    batches: Annotated[
        int | None,
        Option(metavar="N", help="Run every experiment, with at most this many batches a network."),
    ] = None,
    seeds: Annotated[
        int | None,
        Option(
            metavar="N",
            help="Repeats of the main experiment.",
            show_default="3, or 5 with --full or --batches",
        ),
    ] = None,
    main_only: Annotated[
        bool, Option("--main-only", help="With --full or --batches: still run only the main experiment.")
    ] = False,
    series: Annotated[
        Path | None, Option(metavar="FILE", help="For dqe-stien: a table of other time series.")
    ] = None,
    device: Device = "auto",
    workers: Annotated[
        int | None, Option(metavar="N", help="Processes that train.", show_default="one per core, up to 4")
    ] = None,
    json: Json = False,
) -> None:
    """Rerun a paper's experiments and judge its claims. Run it again to resume."""
    from wakecast.parallel.processes import usable_cores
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
        paper,
        reports,
        out=folder,
        full=full,
        batches=batches,
        seeds=seeds,
        main_only=main_only,
        series=series,
        device=device,
        workers=min(usable_cores(), _MAX_DEFAULT_WORKERS) if workers is None else workers,
    )
    if json:
        show_json({"notes": result.notes, "verdicts": result.verdicts, "figures": result.figures})
        return
    for heading, lines in result.notes.items():
        say(heading, *(f"  {line}" for line in lines), "")
    headline = [finding for finding in result.findings if finding.experiment.headline]
    main_tables = [table for finding in headline for table in tables_of(finding)[:1]]
    terminal.show([*main_tables, *result.verdict_tables()])
    say(f"Open {folder / REPORT_NAME} for every table and figure.")
