"""Runs the trials of a search, and prunes those that fall behind."""

import dataclasses
import functools
import logging
import math
import statistics
import time
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import optuna
import polars as pl
from optuna.trial import TrialState

from wakecast.core.errors import TooLittleDataError, TrainingError
from wakecast.evaluation.tuning.space import SearchSpace
from wakecast.parallel.workers import parallel_map
from wakecast.pipeline.fitting import fit
from wakecast.pipeline.model import Model
from wakecast.tracks.tracks import Tracks
from wakecast.training.run import Epoch, Run

log = logging.getLogger(__name__)

# Trials are drawn a few at a time, with or without a cluster, so that both give the same search.
_TRIALS_PER_ROUND = 4
_MIN_TRIALS_TO_PRUNE = 3
_FIRST_PRUNED_EPOCH = 2
_FINISHED = (TrialState.COMPLETE, TrialState.PRUNED)


class _TrialResult(NamedTuple):
    model: Model | None  # None if training was pruned, or failed
    epochs: list[Epoch]
    why_stopped: str = ""


class Search:
    def __init__(self, study: optuna.Study, space: SearchSpace, tracks: Tracks, run: Run) -> None:
        self._study = study
        self._space = space
        self._tracks = tracks
        self._run = run
        self._best_model: Model | None = None

    def run(self, max_trials: float, budget_s: float) -> None:
        """Add trials until the study has `max_trials`, or the time is spent."""
        deadline_s = time.monotonic() + budget_s
        done = len(self._study.get_trials(states=_FINISHED))
        if done:
            log.info("Resuming after %d trials", done)
        else:
            self._study.enqueue_trial(self._space.defaults)
        while done < max_trials:
            count = int(min(max_trials - done, _TRIALS_PER_ROUND))
            self._run_round(count, deadline_s)
            done += count
            if time.monotonic() > deadline_s:
                break
        if not self._study.get_trials(states=[TrialState.COMPLETE]):
            raise TrainingError("no trial finished: set a lower learning_rate, or allow more trials")

    def best_model(self) -> Model:
        if self._best_model is not None:
            return self._best_model
        # The best trial is from an earlier run. Training it again with the same seed gives the same model.
        untrained = self._space.model_at(self._study.best_params, self._tracks.cleaning)
        return fit(untrained, self._tracks, self._run)

    def table(self) -> pl.DataFrame:
        rows = []
        for trial in self._study.get_trials(states=_FINISHED):
            error_m = trial.value if trial.state == TrialState.COMPLETE else None
            state = trial.state.name.lower()
            rows.append({"trial": trial.number, "state": state, "error_m": error_m, **trial.params})
        return pl.DataFrame(rows, infer_schema_length=None)

    def _run_round(self, count: int, deadline_s: float) -> None:
        trials = [self._study.ask(self._space.distributions) for _ in range(count)]
        models = (self._space.model_at(trial.params, self._tracks.cleaning) for trial in trials)
        train = functools.partial(_train_or_prune, self._tracks, self._run, self._median_scores())
        for trial, result in zip(trials, parallel_map(train, models), strict=True):
            self._record(trial, result)
            if time.monotonic() > deadline_s:
                return

    def _median_scores(self) -> dict[int, float]:
        """By epoch, the score that a trial must reach. Optuna's own pruner cannot travel to a cluster."""
        complete = self._study.get_trials(states=[TrialState.COMPLETE])
        if len(complete) < _MIN_TRIALS_TO_PRUNE:
            return {}
        scores_by_epoch = defaultdict(list)
        for trial in complete:
            for epoch, score in trial.intermediate_values.items():
                if epoch >= _FIRST_PRUNED_EPOCH:
                    scores_by_epoch[epoch].append(score)
        return {epoch: statistics.median(scores) for epoch, scores in scores_by_epoch.items()}

    def _record(self, trial: optuna.Trial, result: _TrialResult) -> None:
        for epoch in result.epochs:
            trial.report(epoch.validation_score, epoch.number)
        if result.model is None:
            log.info("Trial %d: %s", trial.number, result.why_stopped)
            self._study.tell(trial, state=TrialState.PRUNED)
            return
        record = result.model.record
        if record is None or not record.validation_cases:
            raise TooLittleDataError(
                "too little data to tune: it takes more reports, at most 10 minutes apart"
            )
        log.info("Trial %d: off by %s m", trial.number, f"{record.validation_error_m:,.1f}")
        self._study.tell(trial, record.validation_error_m)
        if self._study.best_trial.number == trial.number:
            self._best_model = result.model


def _train_or_prune(
    tracks: Tracks, run: Run, median_scores: Mapping[int, float], untrained: Model
) -> _TrialResult:
    epochs: list[Epoch] = []

    def prune_if_behind(latest: Epoch) -> None:
        epochs.append(latest)
        best_score = min(epoch.validation_score for epoch in epochs)
        if best_score > median_scores.get(latest.number, math.inf):
            raise TrainingError(f"pruned after epoch {latest.number}")

    try:
        model = fit(untrained, tracks, dataclasses.replace(run, on_epoch=prune_if_behind))
    except TrainingError as error:
        return _TrialResult(model=None, epochs=epochs, why_stopped=str(error))
    return _TrialResult(model, epochs)
