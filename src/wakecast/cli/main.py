"""The entry point: lists the commands, and turns errors into one line."""

import atexit
import gc
import io
import logging
import sys
from typing import Annotated

import typer

import wakecast
from wakecast.cli import forecasting, learning, preparing, reproducing, scoring
from wakecast.cli.options import with_groups
from wakecast.core.errors import WakecastError

app = typer.Typer(
    help="Say where ships will be, from AIS data. Start with: wakecast demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
COMMANDS = (
    scoring.demo,
    preparing.inspect,
    preparing.prepare,
    learning.train,
    forecasting.predict,
    scoring.evaluate,
    scoring.compare,
    learning.tune,
    reproducing.reproduce,
    learning.models,
)
for command in COMMANDS:
    app.command()(with_groups(command))


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"wakecast {wakecast.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version)
    ] = False,
) -> None:
    pass


def main() -> None:
    # PyTorch and Numba make a million lasting objects; looking for garbage among them costs a second a run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A ship's name must not end the run on a terminal that cannot show it.
        sys.stdout.reconfigure(errors="replace")
    log = logging.getLogger("wakecast")
    log.handlers, log.propagate = [logging.StreamHandler()], False
    log.setLevel(logging.INFO)
    try:
        app(prog_name="wakecast")
    except (WakecastError, OSError) as error:
        sys.exit(f"error: {' '.join(str(error).splitlines())}")
