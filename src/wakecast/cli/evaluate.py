"""The commands `evaluate` and `compare`, which differ only in the models that they score by default."""

import datetime as dt
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Option

import wakecast
from wakecast.cli.options import (
    Figures,
    Files,
    Json,
    Land,
    Mpc,
    PlacesFile,
    PlaceTexts,
    Reading,
    Training,
    given_places,
    output,
)
from wakecast.cli.output import say, show_json, wrote
from wakecast.cli.results import TABLE_FORMATS, Results
from wakecast.core.clock import moments_in_zone
from wakecast.core.errors import SettingError
from wakecast.forecasters.registry import COMPARED_BY_DEFAULT, DEFAULT

_JSON_FIELDS = ("method", "summary", "scores", "training_s", "dropped", "models", "by_seed", "best_of")
_JSON_FIELDS_OF_ARRIVALS = ("within_s", "arrivals", "reliability")


@dataclass(frozen=True)
class Scoring:
    model: Annotated[
        list[str] | None,
        Option("--model", "-m", metavar="FILE|NAME,...", help="The model files or names to score."),
    ] = None
    split: Annotated[
        str,
        Option(
            metavar="time|ship",
            help="time: score on a later period. ship: also score only ships that training did not use.",
        ),
    ] = "time"
    folds: Annotated[
        int, Option(metavar="K", help="Train and score this many times, on different parts of the data.")
    ] = 1
    seeds: Annotated[
        int, Option(metavar="N", help="Train each network with this many seeds, and show their spread.")
    ] = 1
    best_of: Annotated[
        int, Option(metavar="K", help="How many paths to draw for the best-of-K errors and the CRPS.")
    ] = 20
    mpc: Mpc = 0
    places: PlacesFile = None
    place: PlaceTexts = None
    within: Annotated[
        str | None,
        Option(
            metavar="DURATION",
            help="With places: score arrivals this far ahead, up to 12h.",
            show_default="3h",
        ),
    ] = None
    out: Annotated[
        list[Path] | None,
        output(f"Also write a page (.html) or tables (.tex, .md, {TABLE_FORMATS}). Can be repeated."),
    ] = None
    cases: Annotated[
        Path | None, Option(metavar="FILE", help=f"Write the errors of every case ({TABLE_FORMATS}).")
    ] = None
    figures: Figures = None
    land: Land = None
    json: Json = False


def evaluate(files: Files, scoring: Scoring, results: Results, training: Training, reading: Reading) -> None:
    """Score a model (by default wake) and dead reckoning, on traffic that was not used for training."""
    _score(files, scoring.model or [DEFAULT], scoring, results, training, reading)


def compare(files: Files, scoring: Scoring, results: Results, training: Training, reading: Reading) -> None:
    """Score several models (by default wake, routes and kalman) on the same cases."""
    _score(files, scoring.model or list(COMPARED_BY_DEFAULT), scoring, results, training, reading)


def show_evaluation(
    evaluation: wakecast.Evaluation, *, json: bool, with_breakdowns: bool, zone: dt.tzinfo = dt.UTC
) -> None:
    from wakecast.report import score_tables, terminal
    from wakecast.report.arrival_scores import arrival_tables

    terminal.log_dropped(evaluation.dropped)
    if json:
        fields = _JSON_FIELDS + (_JSON_FIELDS_OF_ARRIVALS if evaluation.within_s else ())
        show_json({name: getattr(evaluation, name) for name in fields})
        return
    say(moments_in_zone(evaluation.method, zone), "")
    terminal.show([score_tables.summary_table(evaluation)])
    if with_breakdowns:
        terminal.show(score_tables.breakdown_tables(evaluation))
    terminal.show(arrival_tables(evaluation))


def _score(
    files: list[Path],
    model_options: list[str],
    scoring: Scoring,
    results: Results,
    training: Training,
    reading: Reading,
) -> None:
    models = [model for option in model_options for model in _split_models(option)]
    _check_outputs(scoring, [*files, *models])
    keywords = training.keywords() | results.picks()
    places = given_places(scoring.places, scoring.place)
    evaluation = wakecast.compare(
        reading.open(files),
        models,
        split=scoring.split,
        folds=scoring.folds,
        seeds=scoring.seeds,
        best_of=scoring.best_of,
        mpc=scoring.mpc,
        places=places,
        within=scoring.within,
        **keywords,
    )
    show_evaluation(evaluation, json=scoring.json, with_breakdowns=True, zone=results.zone)
    for out in scoring.out or ():
        results.write(evaluation, out, land=scoring.land)
    if scoring.cases:
        results.write(evaluation.cases, scoring.cases)
    if scoring.figures:
        wakecast.write_figures(evaluation, scoring.figures)
        wrote(scoring.figures)


def _check_outputs(scoring: Scoring, inputs: list[Path | str]) -> None:
    import polars as pl

    from wakecast.io.files.atomic import make_folder
    from wakecast.report.writing import check_before_work

    outs = scoring.out or []
    for out in outs:
        check_before_work(out, wakecast.Evaluation, inputs, scoring.land, scoring.places)
    if scoring.cases:
        if scoring.cases.resolve() in [out.resolve() for out in outs]:
            raise SettingError("--cases and --out name the same file")
        check_before_work(scoring.cases, pl.DataFrame, inputs, scoring.land, scoring.places)
    if scoring.figures:
        make_folder(scoring.figures)


def _split_models(option: str) -> list[str]:
    """Commas separate models, unless they are part of a file's name."""
    if Path(option).exists():
        return [option]
    return re.split(r"\s*,\s*", option)
