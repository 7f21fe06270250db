"""Searches a model's settings with Optuna, judged on validation data only."""

from __future__ import annotations

import dataclasses
import functools
import logging
import math
import sqlite3
import statistics
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import optuna
import polars as pl
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState

from wakecast.core.clock import Duration, duration_s, spell_duration
from wakecast.core.errors import (
    ModelFileError,
    OutputError,
    SettingError,
    TooLittleDataError,
    TrainingError,
    WakecastError,
)
from wakecast.core.timing import Timing
from wakecast.forecasters import registry
from wakecast.io.files.atomic import PathLike, check_output
from wakecast.parallel.workers import spread
from wakecast.pipeline.fitting import fit, untrained
from wakecast.pipeline.model import Model
from wakecast.tracks.cleaning import Cleaning
from wakecast.tracks.loading import Reports, load_tracks_to_score
from wakecast.tracks.tracks import Tracks
from wakecast.training.run import Epoch, Run

log = logging.getLogger(__name__)

DEFAULT_TRIALS = 20

_STUDY_NAME = "wakecast 1"  # with the version of what is stored
# Trials are drawn a few at a time, with or without a cluster, so that both give the same search.
_TRIALS_PER_ROUND, _LEAST_CURVES = 4, 3
_HISTORY_STEPS = (10, 20, 30, 60)
_FINISHED = (TrialState.COMPLETE, TrialState.PRUNED)


@dataclass(frozen=True)
class Tuning:
    model: Model  # trained with the best settings
    best: dict[str, Any]  # keywords for `train`
    trials: pl.DataFrame  # trial, state, error_m, and each setting tried


def tune(
    reports: Reports,
    model: str = registry.DEFAULT,
    *,
    trials: int | None = None,
    budget: Duration | None = None,
    study: PathLike | None = None,
    horizon: Duration | None = None,
    step: Duration | None = None,
    history: Duration | None = None,
    max_gap: Duration | None = None,
    epochs: int | None = None,
    seed: int = 0,
    device: str = "auto",
    progress: bool = True,
    **fixed: object,
) -> Tuning:
    """Try settings until there are `trials` in all, or no new trial may start within the time `budget`.

    The first trial has the defaults. Each is trained as by `train` and judged by its mean error on the
    validation part; one that trails the median after an epoch is pruned. A `study` file keeps the trials, so
    that the search can be resumed or extended. The history and other keywords, if given, are held fixed.
    """
    timing = registry.default_timing(model, fixed).changed(horizon=horizon, step=step, history=history)
    space, defaults = _space(model, timing, fixed, history is None)
    if trials is not None and trials < 1:
        raise SettingError(f"trials must be at least 1, not {trials}")
    budget_s = math.inf if budget is None else duration_s(budget, "budget")
    run, cleaning = Run(seed, epochs, device, progress=progress), Cleaning.parse(max_gap)
    tracks = load_tracks_to_score(reports, cleaning)
    best: dict[int, Model] = {}

    def blank_with(tried: Mapping[str, Any]) -> Model:
        settings = {name: value for name, value in tried.items() if name != "history"}
        return untrained(model, timing.changed(history=tried.get("history")), cleaning, **fixed, **settings)

    def run_round(count: int) -> None:
        asked, medians = [search.ask(space) for _ in range(count)], _medians(search)
        results = spread(
            functools.partial(_attempt, tracks, run, medians), (blank_with(trial.params) for trial in asked)
        )
        for trial, (trained, epochs_run) in zip(asked, results, strict=True):
            _tell(search, trial, trained, epochs_run)
            if isinstance(trained, Model) and search.best_trial.number == trial.number:
                best.clear()
                best[trial.number] = trained
            if time.monotonic() > deadline_s:
                return

    identity = tracks.digest(repr((model, timing, cleaning, epochs, seed, sorted(fixed.items()), space)))
    with _open_study(study, identity, seed) as search:
        done = len(search.get_trials(states=_FINISHED))
        if done:
            log.info("Resuming after %d trials", done)
        else:
            search.enqueue_trial(defaults)
        wanted, deadline_s = trials or (math.inf if budget else DEFAULT_TRIALS), time.monotonic() + budget_s
        while done < wanted:
            run_round(count := int(min(wanted - done, _TRIALS_PER_ROUND)))
            done += count
            if time.monotonic() > deadline_s:
                break
        if not search.get_trials(states=[TrialState.COMPLETE]):
            raise TrainingError("no trial finished: fix a lower learning_rate, or allow more trials")
        winner, finished = search.best_trial, search.get_trials(states=_FINISHED)
    rows = [
        {
            "trial": t.number,
            "state": t.state.name.lower(),
            "error_m": t.value if t.state == TrialState.COMPLETE else None,
        }
        | t.params
        for t in finished
    ]
    # A winner from an earlier run is trained again, which with the same seed gives the same model.
    return Tuning(
        best.get(winner.number) or fit(blank_with(winner.params), tracks, run),
        winner.params,
        pl.DataFrame(rows, infer_schema_length=None),
    )


def _space(
    name: str, timing: Timing, fixed: Mapping[str, object], with_history: bool
) -> tuple[dict[str, BaseDistribution], dict[str, Any]]:
    """The range of each setting to search, widened to hold its default, and those defaults."""
    settings = registry.settings_of(name, fixed)
    space: dict[str, BaseDistribution] = {}
    defaults = {}
    for field in dataclasses.fields(settings):
        if field.metadata.get("tune") and field.name not in fixed:
            default = defaults[field.name] = getattr(settings, field.name)
            low, high = min(field.metadata["tune"][0], default), max(field.metadata["tune"][1], default)
            kind = IntDistribution if isinstance(default, int) else FloatDistribution
            space[field.name] = kind(low, high, log=low > 0)
    if with_history and name not in (registry.BASELINE, registry.DEFAULT):
        own = math.ceil(timing.history_s / timing.step_s)
        spelled = {steps: spell_duration(steps * timing.step_s) for steps in sorted({own, *_HISTORY_STEPS})}
        space["history"], defaults["history"] = CategoricalDistribution(list(spelled.values())), spelled[own]
    if not space:
        raise SettingError(f"{name} has no setting left to tune")
    return space, defaults


def _attempt(
    tracks: Tracks, run: Run, medians: Mapping[int, float], blank: Model
) -> tuple[Model | str, list[Epoch]]:
    """The trained model, or why there is none, and its epochs."""
    epochs: list[Epoch] = []

    def prune_if_trailing(epoch: Epoch) -> None:
        epochs.append(epoch)
        if min(one.validation_score for one in epochs) > medians.get(epoch.number, math.inf):
            raise TrainingError(f"pruned after epoch {epoch.number}")

    try:
        return fit(blank, tracks, dataclasses.replace(run, on_epoch=prune_if_trailing)), epochs
    except TrainingError as error:
        return str(error), epochs


def _medians(search: optuna.Study) -> dict[int, float]:
    """By epoch, the score that a trial must not trail. Optuna's own pruner cannot travel to a cluster."""
    curves = [trial.intermediate_values for trial in search.get_trials(states=[TrialState.COMPLETE])]
    numbers = (
        {number for curve in curves for number in curve if number > 1}
        if len(curves) >= _LEAST_CURVES
        else set()
    )
    return {
        number: statistics.median(curve[number] for curve in curves if number in curve) for number in numbers
    }


def _tell(search: optuna.Study, trial: optuna.Trial, trained: Model | str, epochs: list[Epoch]) -> None:
    for epoch in epochs:
        trial.report(epoch.validation_score, epoch.number)
    if isinstance(trained, str):
        log.info("Trial %d: %s", trial.number, trained)
        search.tell(trial, state=TrialState.PRUNED)
    elif trained.record and trained.record.validation_cases:
        log.info("Trial %d: off by %s m", trial.number, f"{trained.record.validation_error_m:,.1f}")
        search.tell(trial, trained.record.validation_error_m)
    else:
        raise TooLittleDataError("too little data to tune: there is none to spare for validation")


@contextmanager
def _open_study(path: PathLike | None, identity: str, seed: int) -> Iterator[optuna.Study]:
    verbosity, storage = optuna.logging.get_verbosity(), None
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        if path is not None:
            storage = _storage(check_output(path))
        study = optuna.create_study(storage=storage, study_name=_STUDY_NAME, load_if_exists=True)
        if study.trials and study.user_attrs.get("identity") != identity:
            raise SettingError(f"the study {path} is of other data or settings: remove it, or name another")
        study.set_user_attr("identity", identity)
        # A resumed search must not draw the same numbers, and so the same trials, again.
        study.sampler = optuna.samplers.TPESampler(
            seed=(seed + len(study.trials)) % 2**32, n_startup_trials=6
        )
        yield study
    except WakecastError:
        raise
    except Exception as error:
        if failure := _database_failure(error):
            raise OutputError(f"cannot write {path}: {failure}") from None
        raise
    finally:
        optuna.logging.set_verbosity(verbosity)
        if storage is not None:
            storage.engine.dispose()


def _database_failure(error: BaseException | None) -> sqlite3.OperationalError | None:
    """Such as a full disk, which Optuna and SQLAlchemy each wrap in errors of their own."""
    while error and not isinstance(error, sqlite3.OperationalError):
        error = error.__cause__ or error.__context__
    return error if isinstance(error, sqlite3.OperationalError) else None


def _storage(path: Path) -> optuna.storages.RDBStorage:
    """SQLite survives a kill. Optuna would add its tables to any database, so strangers are refused."""
    if path.exists() and path.stat().st_size:
        try:
            with closing(sqlite3.connect(path)) as database:
                database.execute("SELECT study_name FROM studies")
        except sqlite3.DatabaseError:
            raise ModelFileError(f"{path} is damaged, or not a wakecast study") from None
    return optuna.storages.RDBStorage(
        "sqlite:///study", engine_kwargs={"creator": lambda: sqlite3.connect(path, check_same_thread=False)}
    )
