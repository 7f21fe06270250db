"""Trains models on one part of the reports and scores them all on the same cases from another."""

from __future__ import annotations

import functools
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from wakecast.core.clock import Duration
from wakecast.core.errors import TooLittleDataError
from wakecast.core.forecaster import Run
from wakecast.core.history import UNDER_WAY
from wakecast.core.timing import Timing
from wakecast.core.workers import spread
from wakecast.evaluation.cases import Trial, classify, draw_trial
from wakecast.evaluation.lineup import Lineup
from wakecast.evaluation.result import Evaluation
from wakecast.evaluation.rounds import plan_rounds, why_no_cases
from wakecast.evaluation.scores import Outcome, measure, summarise
from wakecast.evaluation.water import UsedWater
from wakecast.forecasters import registry
from wakecast.forecasters.model import Model
from wakecast.forecasters.mpc import check_updates
from wakecast.forecasters.predicting import ModelChoice
from wakecast.forecasters.prediction import Prediction
from wakecast.forecasters.training import fit
from wakecast.tracks.loading import Traffic, load_tracks_to_score
from wakecast.tracks.splits import at_most
from wakecast.tracks.tracks import Tracks
from wakecast.tracks.windows import build_history

SAMPLE_CASES = 40


def evaluate(reports: Traffic, model: ModelChoice = registry.DEFAULT, **options: Any) -> Evaluation:
    """`compare`, for one model and dead reckoning."""
    return compare(reports, [model], **options)


def compare(
    reports: Traffic,
    models: Sequence[ModelChoice] = registry.COMPARED_BY_DEFAULT,
    *,
    split: str = "time",
    folds: int = 1,
    horizon: Duration | None = None,
    step: Duration | None = None,
    history: Duration | None = None,
    max_gap: Duration | None = None,
    epochs: int | None = None,
    seed: int = 0,
    device: str = "auto",
    progress: bool = True,
    mpc: int = 0,
    **settings: object,
) -> Evaluation:
    """Score models and dead reckoning on the same cases.

    A model given by name is trained here, on reports from before those it is scored on. One that is already
    trained is scored only outside its training period. With `mpc`, each is scored a second time,
    corrected as in `Model.predict`. Other keywords go to the models with that setting.
    """
    run = Run(seed, epochs, device, progress=progress)
    check_updates(mpc)
    choices = [models] if isinstance(models, str | Path | Model) else models
    lineup = Lineup.of(choices, settings, max_gap, horizon=horizon, step=step, history=history)
    tracks = load_tracks_to_score(reports, lineup.cleaning)
    rounds, method = plan_rounds(tracks, lineup, split, folds, seed)

    random = np.random.default_rng(seed)
    kinds = []
    sample = None
    water = UsedWater(tracks)
    outcomes: dict[str, list[Outcome]] = defaultdict(list)
    training_s: dict[str, float] = defaultdict(float)
    for number, round_ in enumerate(rounds):
        trial = draw_trial(round_.scored, round_.allowed, lineup.timing, random)
        if UNDER_WAY not in round_.scored.state[trial.cases.row]:
            continue
        kinds.append(_kinds(round_.scored, trial, lineup.timing, number))
        served = {label: lineup.model(label) for label in lineup.entrants}
        if round_.training is not None:
            blanks = [served[label] for label in lineup.settings]
            for label, (model, took_s) in zip(
                lineup.settings,
                spread(functools.partial(_timed_fit, round_.training, run), blanks),
                strict=True,
            ):
                served[label], training_s[label] = model, training_s[label] + took_s
        for label, model in served.items():
            outcomes[label].extend(_score(model, round_.scored, trial, water))
            if mpc and label != registry.BASELINE:
                outcomes[f"{label}+mpc"].extend(_score(model, round_.scored, trial, water, mpc))
            if label == next(iter(lineup.entrants)):
                sample = _sample(model, round_.scored, trial, random)
    if sample is None:
        raise TooLittleDataError(why_no_cases(tracks, lineup))
    scores = summarise(pl.concat(kinds), outcomes, lineup.timing, seed)
    return Evaluation(scores, lineup.timing, method, dict(training_s), tracks.dropped, sample)


def _timed_fit(training: Tracks, run: Run, blank: Model) -> tuple[Model, float]:
    started_s = time.perf_counter()
    return fit(blank, training, run), time.perf_counter() - started_s


def _kinds(tracks: Tracks, trial: Trial, timing: Timing, fold: int) -> pl.DataFrame:
    kinds = classify(build_history(tracks, trial.cases.row, timing), trial.truth_m)
    return kinds.with_columns(voyage=tracks.track[trial.cases.row] + (fold << 40))


def _score(model: Model, tracks: Tracks, trial: Trial, water: UsedWater, mpc: int = 0) -> Iterator[Outcome]:
    done = 0
    for history, forecast in model.run(tracks, trial.cases, mpc):
        yield measure(
            forecast,
            trial.truth_m[done : done + len(forecast)],
            water.missed(history.frames, forecast.path_m),
        )
        done += len(forecast)


def _sample(model: Model, tracks: Tracks, trial: Trial, random: np.random.Generator) -> Prediction:
    drawn = at_most(np.flatnonzero(tracks.state[trial.cases.row] == UNDER_WAY), SAMPLE_CASES, random)
    cases = trial.cases[random.permutation(drawn)]
    return model.issue(tracks, cases, float(cases.cutoff_s.max()), repeated=True)
