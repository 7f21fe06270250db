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
from wakecast.core.history import UNDER_WAY
from wakecast.core.timing import Timing
from wakecast.evaluation.candidates import Candidates
from wakecast.evaluation.cases import Trial, classify, draw_trial
from wakecast.evaluation.result import Evaluation
from wakecast.evaluation.rounds import plan_rounds, why_no_cases
from wakecast.evaluation.scores import Outcome, measure, summarise
from wakecast.evaluation.water import UsedWater
from wakecast.forecasters import registry
from wakecast.parallel.workers import spread
from wakecast.pipeline.fitting import fit
from wakecast.pipeline.model import Model
from wakecast.pipeline.mpc import check_updates
from wakecast.pipeline.one_call import ModelChoice
from wakecast.pipeline.prediction import Prediction
from wakecast.pipeline.predictor import Predictor
from wakecast.tracks.loading import Reports, load_tracks_to_score
from wakecast.tracks.splits import at_most
from wakecast.tracks.tracks import Tracks
from wakecast.tracks.windows import build_history
from wakecast.training.run import Run

SAMPLE_CASES = 40


def evaluate(reports: Reports, model: ModelChoice = registry.DEFAULT, **options: Any) -> Evaluation:
    """`compare`, for one model and dead reckoning."""
    return compare(reports, [model], **options)


def compare(
    reports: Reports,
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
    candidates = Candidates.of(choices, settings, max_gap, horizon=horizon, step=step, history=history)
    tracks = load_tracks_to_score(reports, candidates.cleaning)
    rounds, method = plan_rounds(tracks, candidates, split, folds, seed)

    random = np.random.default_rng(seed)
    kinds = []
    sample = None
    water = UsedWater(tracks)
    outcomes: dict[str, list[Outcome]] = defaultdict(list)
    training_s: dict[str, float] = defaultdict(float)
    for number, round_ in enumerate(rounds):
        trial = draw_trial(round_.scored, round_.allowed, candidates.timing, random)
        if UNDER_WAY not in round_.scored.state[trial.cases.row]:
            continue
        kinds.append(_kinds(round_.scored, trial, candidates.timing, number))
        served = {label: candidates.model(label) for label in candidates.entrants}
        if round_.training is not None:
            blanks = [served[label] for label in candidates.settings]
            for label, (model, took_s) in zip(
                candidates.settings,
                spread(functools.partial(_timed_fit, round_.training, run), blanks),
                strict=True,
            ):
                served[label], training_s[label] = model, training_s[label] + took_s
        for label, model in served.items():
            outcomes[label].extend(_score(model, round_.scored, trial, water))
            if mpc and label != registry.BASELINE:
                outcomes[f"{label}+mpc"].extend(_score(model, round_.scored, trial, water, mpc))
            if label == next(iter(candidates.entrants)):
                sample = _sample(model, round_.scored, trial, random)
    if sample is None:
        raise TooLittleDataError(why_no_cases(tracks, candidates))
    scores = summarise(pl.concat(kinds), outcomes, candidates.timing, seed)
    return Evaluation(scores, candidates.timing, method, dict(training_s), tracks.dropped, sample)


def _timed_fit(training: Tracks, run: Run, blank: Model) -> tuple[Model, float]:
    started_s = time.perf_counter()
    return fit(blank, training, run), time.perf_counter() - started_s


def _kinds(tracks: Tracks, trial: Trial, timing: Timing, fold: int) -> pl.DataFrame:
    kinds = classify(build_history(tracks, trial.cases.row, timing), trial.truth_m)
    return kinds.with_columns(voyage=tracks.track[trial.cases.row] + (fold << 40))


def _score(model: Model, tracks: Tracks, trial: Trial, water: UsedWater, mpc: int = 0) -> Iterator[Outcome]:
    done = 0
    for history, forecast in Predictor.of(model, tracks).batches(trial.cases, mpc):
        yield measure(
            forecast,
            trial.truth_m[done : done + len(forecast)],
            water.missed(history.frames, forecast.path_m),
        )
        done += len(forecast)


def _sample(model: Model, tracks: Tracks, trial: Trial, random: np.random.Generator) -> Prediction:
    drawn = at_most(np.flatnonzero(tracks.state[trial.cases.row] == UNDER_WAY), SAMPLE_CASES, random)
    cases = trial.cases[random.permutation(drawn)]
    return Predictor.of(model, tracks).prediction(cases, float(cases.cutoff_s.max()), repeated=True)
