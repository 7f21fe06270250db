"""Trains models on one part of the reports and scores them all on the same cases from another."""

from __future__ import annotations

import dataclasses
import logging
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from wakecast.core.arrays import Bools, Floats
from wakecast.core.clock import Duration, spell_duration, spell_moment, to_datetime
from wakecast.core.errors import SettingError, TooLittleDataError, require_choice
from wakecast.core.forecaster import Run
from wakecast.core.history import UNDER_WAY
from wakecast.core.timing import Timing
from wakecast.evaluation.cases import Trial, classify, draw_trial
from wakecast.evaluation.result import Evaluation
from wakecast.evaluation.scores import Outcome, measure, summarise
from wakecast.forecasters import registry
from wakecast.forecasters.model import Model, TrainingRecord
from wakecast.forecasters.mpc import check_updates
from wakecast.forecasters.predicting import ModelChoice, check_timing, name_or_model
from wakecast.forecasters.prediction import Prediction
from wakecast.forecasters.training import fit, untrained
from wakecast.io.reading import Source, read
from wakecast.tracks.cleaning import Cleaning, to_tracks
from wakecast.tracks.splits import Fold, at_most, make_folds
from wakecast.tracks.tracks import Tracks
from wakecast.tracks.windows import build_history

log = logging.getLogger(__name__)

SAMPLE_CASES = 40


class _Round(NamedTuple):
    """One fold: what the named models learn from, and what all are scored on."""

    training: Tracks | None
    scored: Tracks
    allowed: Bools


def evaluate(reports: Source, model: ModelChoice = registry.DEFAULT, **options: Any) -> Evaluation:
    """`compare`, for one model and dead reckoning."""
    return compare(reports, [model], **options)


def compare(
    reports: Source,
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
    entrants = _label([models] if isinstance(models, str | Path | Model) else models)
    ready = {label: model for label, model in entrants.items() if isinstance(model, Model)}
    timing = _shared_timing(entrants, settings, horizon=horizon, step=step, history=history)
    cleaning = Cleaning.parse(max_gap) if max_gap else next((m.cleaning for m in ready.values()), Cleaning())
    own_settings = _share_out(settings, [name for name in entrants if name not in ready], timing)
    records = [model.record for model in ready.values() if model.record]
    if records and split == "ship":
        raise SettingError("a trained model cannot be split by ship: give the model's name, to train it here")

    reports = read(reports)
    tracks = to_tracks(reports, cleaning)
    if records and folds == 1 and own_settings.keys() <= {registry.BASELINE}:
        require_choice("split", split, ["time"])
        rounds, method = iter([_Round(None, tracks, tracks.usable)]), "Scored outside the period of training"
    else:
        plan = make_folds(tracks.time_s, tracks.mmsi, split, folds, seed)
        rounds, method = _rounds(reports, plan, timing, cleaning), _describe(plan)

    random, kinds, sample = np.random.default_rng(seed), [], None
    outcomes: dict[str, list[Outcome]] = defaultdict(list)
    training_s = dict.fromkeys(own_settings, 0.0)
    for number, (training, scored, allowed) in enumerate(rounds):
        trial = draw_trial(scored, allowed & _untouched(scored, records, timing), timing, random)
        if UNDER_WAY not in scored.state[trial.cases.row]:
            continue
        kinds.append(_kinds(scored, trial, timing, number))
        served = {}
        for label in entrants:
            served[label] = ready.get(label) or untrained(label, timing, cleaning, **own_settings[label])
            if label not in ready and training is not None:
                log.info("Training %s%s", label, f", fold {number + 1} of {folds}" * (folds > 1))
                started_s = time.perf_counter()
                served[label] = fit(served[label], training, run)
                training_s[label] += time.perf_counter() - started_s
            outcomes[label].extend(_score(served[label], scored, trial))
            if mpc and label != registry.BASELINE:
                outcomes[f"{label}+mpc"].extend(_score(served[label], scored, trial, mpc))
        sample = _sample(next(iter(served.values())), scored, trial, random)
    if sample is None:
        raise TooLittleDataError(_why_no_cases(tracks, records, timing))

    joined = {
        label: Outcome(*map(np.concatenate, zip(*parts, strict=True))) for label, parts in outcomes.items()
    }
    scores = summarise(pl.concat(kinds), joined, timing, seed)
    spent_s = {label: seconds for label, seconds in training_s.items() if seconds}
    return Evaluation(scores, timing, f"{method}.", spent_s, tracks.dropped, sample)


def _label(choices: Sequence[ModelChoice]) -> dict[str, str | Model]:
    """Each model under a name of its own, with dead reckoning among them."""
    entrants: dict[str, str | Model] = {}
    for choice in [*choices, registry.BASELINE]:
        chosen = name_or_model(choice)
        label = (
            chosen
            if isinstance(chosen, str)
            else choice.name
            if isinstance(choice, Model)
            else Path(choice).name
        )
        if isinstance(chosen, Model):
            while label in entrants or label in choices or (label == registry.BASELINE != chosen.name):
                label += "'"
        entrants.setdefault(label, chosen)
    return entrants


def _shared_timing(
    entrants: Mapping[str, str | Model], settings: Mapping[str, object], **asked: Duration | None
) -> Timing:
    """That of the trained models, or else of the first."""
    ready = [model for model in entrants.values() if isinstance(model, Model)]
    if not ready:
        return registry.default_timing(next(iter(entrants)), settings).changed(**asked)
    for model in ready:
        check_timing(model, **asked)
        if not np.array_equal(model.timing.leads_s, ready[0].timing.leads_s):
            raise SettingError("these models differ in horizon or step, so they cannot share their cases")
    return ready[0].timing


def _share_out(
    settings: Mapping[str, object], names: Sequence[str], timing: Timing
) -> dict[str, dict[str, object]]:
    """Each model's own settings, checked before any is trained."""
    known = {
        name: [field.name for field in dataclasses.fields(registry.kind_of(name).Settings)] for name in names
    }
    for setting in settings:
        require_choice("setting", setting, sorted({setting for own in known.values() for setting in own}))
    shares = {
        name: {key: value for key, value in settings.items() if key in own} for name, own in known.items()
    }
    for name, share in shares.items():
        registry.create(name, timing, share)
    return shares


def _rounds(
    reports: pl.DataFrame, plan: Sequence[Fold], timing: Timing, cleaning: Cleaning
) -> Iterator[_Round]:
    time, mmsi = pl.col("time"), pl.col("mmsi")
    for start_s, end_s, held_out in plan:
        held = [] if held_out is None else held_out.tolist()
        training = to_tracks(reports.filter(time < to_datetime(start_s), ~mmsi.is_in(held)), cleaning)
        # Only a history's worth of earlier reports, or a held-out ship's old trips would reach the memory.
        scored = to_tracks(reports.filter(time >= to_datetime(start_s - timing.history_s)), cleaning)
        allowed = (scored.time_s >= start_s) & (scored.time_s < end_s)
        yield _Round(
            training, scored, allowed if held_out is None else allowed & np.isin(scored.mmsi, held_out)
        )


def _describe(plan: Sequence[Fold]) -> str:
    start = spell_moment(plan[0].start_s)
    if plan[0].held_out is not None:
        folds = f", in {len(plan)} folds" * (len(plan) > 1)
        return f"Trained on reports before {start}; scored after it, on ships left out of training{folds}"
    if len(plan) > 1:
        return f"Scored on {len(plan)} periods from {start}, each after training on all reports before it"
    return f"Trained on reports before {start}; scored on those after"


def _untouched(tracks: Tracks, records: Sequence[TrainingRecord], timing: Timing) -> Bools:
    """Reports whose next horizon lies outside every period of training."""
    time_s: Floats = tracks.time_s
    outside = [(time_s > record.end_s) | (time_s + timing.horizon_s < record.start_s) for record in records]
    return np.array(np.all([tracks.usable, *outside], axis=0))


def _kinds(tracks: Tracks, trial: Trial, timing: Timing, fold: int) -> pl.DataFrame:
    kinds = classify(build_history(tracks, trial.cases.row, timing), trial.truth_m)
    return kinds.with_columns(voyage=tracks.track[trial.cases.row] + (fold << 40))


def _score(model: Model, tracks: Tracks, trial: Trial, mpc: int = 0) -> Iterator[Outcome]:
    done = 0
    for _, forecast in model.run(tracks, trial.cases, mpc):
        yield measure(forecast, trial.truth_m[done : done + len(forecast)])
        done += len(forecast)


def _sample(model: Model, tracks: Tracks, trial: Trial, random: np.random.Generator) -> Prediction:
    drawn = at_most(np.flatnonzero(tracks.state[trial.cases.row] == UNDER_WAY), SAMPLE_CASES, random)
    cases = trial.cases[random.permutation(drawn)]
    return model.issue(tracks, cases, float(cases.cutoff_s.max()), repeated=True)


def _why_no_cases(tracks: Tracks, records: Sequence[TrainingRecord], timing: Timing) -> str:
    reason = f"nothing to score: no ship is under way and tracked for {spell_duration(timing.horizon_s)}"
    if _untouched(tracks, records, timing).sum() == tracks.usable.sum():
        return f"{reason} in the part of these reports that is scored"
    start, end = spell_moment(min(r.start_s for r in records)), spell_moment(max(r.end_s for r in records))
    return f"{reason} outside the period that the model trained on, {start} to {end}"
