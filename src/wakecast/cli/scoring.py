"""The commands `evaluate`, `compare` and `demo`."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Option

import wakecast
from wakecast.cli.options import Files, Json, Land, Mpc, Reading, Training, output
from wakecast.cli.output import say, show_json, wrote
from wakecast.forecasters.registry import COMPARED_BY_DEFAULT, DEFAULT


@dataclass(frozen=True)
class Scoring:
    model: Annotated[
        list[str] | None, Option("--model", "-m", metavar="FILE|NAME,...", help="What to score.")
    ] = None
    split: Annotated[str, Option(metavar="time|ship", help="Score a later period, or new ships in it.")] = (
        "time"
    )
    folds: Annotated[int, Option(metavar="K", help="Train and score this often, on different parts.")] = 1
    mpc: Mpc = 0
    out: Annotated[Path | None, output("Also write .html, .csv or .parquet.")] = None
    land: Land = None
    json: Json = False


def evaluate(files: Files, scoring: Scoring, training: Training, reading: Reading) -> None:
    """Score a model (by default wake) beside dead reckoning, on traffic that it has not trained on."""
    _score(files, scoring.model or [DEFAULT], scoring, training, reading)


def compare(files: Files, scoring: Scoring, training: Training, reading: Reading) -> None:
    """Score several models (by default wake, routes and kalman) on the same cases."""
    _score(files, scoring.model or list(COMPARED_BY_DEFAULT), scoring, training, reading)


def demo(
    out: Annotated[Path, output("The folder for the report.", "DIR")] = Path("wakecast-demo"),
    json: Json = False,
) -> None:
    """Train on a bundled week of New York Harbor, compare the models, and write a report with a map."""
    from wakecast.demonstration import REPORT_NAME

    _show(wakecast.demo(out), json)
    if not json:
        say(
            f"Open {out / REPORT_NAME} in a browser. The reports are beside it, to try the other commands on."
        )


def _score(
    files: list[Path], listed: list[str], scoring: Scoring, training: Training, reading: Reading
) -> None:
    from wakecast.report import writing

    models = [
        one for text in listed for one in ([text] if Path(text).exists() else re.split(r"\s*,\s*", text))
    ]
    if scoring.out:
        writing.check_ahead(scoring.out, wakecast.Evaluation, [*files, *models], scoring.land)
    keywords = training.keywords()
    keywords.update(split=scoring.split, folds=scoring.folds, mpc=scoring.mpc)
    evaluation = wakecast.compare(reading.open(files), models, **keywords)
    _show(evaluation, scoring.json)
    if scoring.out:
        wakecast.write(evaluation, scoring.out, land=scoring.land)
        wrote(scoring.out)


def _show(evaluation: "wakecast.Evaluation", json: bool) -> None:
    from wakecast.report import tables, terminal

    terminal.log_dropped(evaluation.dropped)
    if json:
        show_json(
            {
                name: getattr(evaluation, name)
                for name in ("method", "summary", "scores", "training_s", "dropped")
            }
        )
        return
    say(evaluation.method, "")
    terminal.show(tables.evaluation_tables(evaluation))
