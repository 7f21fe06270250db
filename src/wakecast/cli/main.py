"""The entry point: lists the commands, and turns errors into one line."""

import atexit
import gc
import io
import logging
import os
import runpy
import sys
from pathlib import Path
from typing import Annotated

import typer

import wakecast
from wakecast.cli import (
    arrivals,
    demo,
    evaluate,
    fill,
    inspect,
    locate,
    models,
    passes,
    places,
    predict,
    prepare,
    reproduce,
    serve,
    train,
    watch,
)
from wakecast.cli.decorators import with_cluster_option, with_head_start, with_option_groups
from wakecast.cli.output import PrintableFormatter
from wakecast.core.errors import WakecastError, printable, system_failure

# PyTorch and Numba make a million lasting objects; looking for garbage among them costs a second a run.
_ALLOCATIONS_PER_COLLECTION = 200_000

# In the order of the help.
COMMANDS = (
    with_head_start(demo.demo, like="predict"),
    inspect.inspect,
    with_cluster_option(prepare.prepare),
    with_cluster_option(with_head_start(fill.fill)),
    train.train,
    train.remember,
    with_cluster_option(with_head_start(predict.predict)),
    with_cluster_option(locate.locate),
    with_cluster_option(arrivals.arrivals),
    with_cluster_option(places.places),
    with_cluster_option(evaluate.evaluate),
    with_cluster_option(evaluate.compare),
    with_cluster_option(train.tune),
    with_cluster_option(reproduce.reproduce),
    models.models,
    serve.serve,
    with_cluster_option(with_head_start(watch.encounters)),
    with_cluster_option(passes.passes),
    with_cluster_option(with_head_start(watch.anomalies, like="predict")),
)

app = typer.Typer(
    help="Forecast where ships will be, from AIS data. Start with: wakecast demo",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in COMMANDS:
    app.command()(with_option_groups(command))


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"wakecast {wakecast.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version)
    ] = False,
    plugin: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE.py",
            exists=True,
            dir_okay=False,
            help="First run this Python file, which registers your own models.",
        ),
    ] = None,
) -> None:
    for path in plugin or ():
        runpy.run_path(str(path))


def main() -> None:
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A ship's name must not end the run on a terminal that cannot show it.
        sys.stdout.reconfigure(errors="replace")
    _start_log()
    try:
        try:
            app(prog_name="wakecast")
        finally:
            _flush_output()
    except (WakecastError, OSError) as error:
        sys.exit(f"error: {printable(str(error))}")
    except Exception as error:
        reason = system_failure(error)
        if reason:
            sys.exit(f"error: {reason}")
        raise


def _start_log() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(PrintableFormatter())
    log = logging.getLogger("wakecast")
    log.handlers = [handler]
    log.propagate = False
    log.setLevel(logging.INFO)
    # Other libraries' warnings may quote a file's name too.
    if logging.lastResort:
        logging.lastResort.setFormatter(PrintableFormatter())


def _flush_output() -> None:
    """Flush before the exit, while a full disk can still be reported in one line."""
    try:
        if sys.stdout:
            sys.stdout.flush()
    except OSError as error:
        # Otherwise Python would try again as it exits, and print a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            raise
