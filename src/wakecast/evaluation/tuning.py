"""Searches a model's settings with Optuna, judged on validation data only."""

from __future__ import annotations

import dataclasses
import logging
import math
import sqlite3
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
from wakecast.core.errors import ModelFileError, SettingError, TrainingError
from wakecast.core.forecaster import Epoch, Run
from wakecast.core.timing import Timing
from wakecast.forecasters import registry
from wakecast.forecasters.model import Model
from wakecast.forecasters.training import fit, untrained
from wakecast.io.atomic import PathLike, check_output
from wakecast.io.reading import Source, read_for_cleaning
from wakecast.tracks.cleaning import Cleaning, to_tracks

log = logging.getLogger(__name__)

DEFAULT_TRIALS = 20

_STUDY_NAME = "wakecast 1"  # with the version of what is stored
_HISTORY_STEPS = (10, 20, 30, 60)
_FINISHED = (TrialState.COMPLETE, TrialState.PRUNED)


@dataclass(frozen=True)
class Tuning:
    model: Model  # trained with the best settings
    best: dict[str, Any]  # keywords for `train`
    trials: pl.DataFrame  # trial, state, error_m, and each setting tried


def tune(
    reports: Source,
    model: str = registry.DEFAULT,
    *,
    trials: int | None = None,
    budget: Duration | None = None,
    study: PathLike | None = None,
    horizon: Duration | None = None,
    step: Duration | None = None,
    history: Duration | None = None,
    max_gap: Duration = "15m",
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
    budget_s = None if budget is None else duration_s(budget, "budget")
    run, cleaning = Run(seed, epochs, device, progress=progress), Cleaning.parse(max_gap)
    tracks = to_tracks(read_for_cleaning(reports), cleaning)
    best: dict[int, Model] = {}

    def train_with(tried: Mapping[str, Any], run: Run) -> Model:
        settings = {name: value for name, value in tried.items() if name != "history"}
        blank = untrained(model, timing.changed(history=tried.get("history")), cleaning, **fixed, **settings)
        return fit(blank, tracks, run)

    def objective(trial: optuna.Trial) -> float:
        def prune_if_trailing(epoch: Epoch) -> None:
            trial.report(epoch.validation_score, epoch.number)
            if trial.should_prune():
                log.info("Trial %d: pruned after epoch %d", trial.number, epoch.number)
                raise optuna.TrialPruned

        tried = {name: _suggest(trial, name, choice) for name, choice in space.items()}
        try:
            trained = train_with(tried, dataclasses.replace(run, on_epoch=prune_if_trailing))
        except TrainingError as error:
            log.info("Trial %d: %s", trial.number, error)
            raise optuna.TrialPruned from None
        assert trained.record is not None
        error_m = trained.record.validation_error_m
        log.info("Trial %d: off by %s m", trial.number, f"{error_m:,.1f}")
        if all(
            error_m < other.value
            for other in search.get_trials(states=[TrialState.COMPLETE])
            if other.value is not None
        ):
            best.clear()
            best[trial.number] = trained
        return error_m

    identity = tracks.digest(repr((model, timing, cleaning, epochs, seed, sorted(fixed.items()), space)))
    with _open_study(study, identity, seed) as search:
        done = len(search.get_trials(states=_FINISHED))
        if done:
            log.info("Resuming after %d trials", done)
        else:
            search.enqueue_trial(defaults)
        wanted = trials or (None if budget_s else DEFAULT_TRIALS)
        search.optimize(objective, n_trials=wanted and max(wanted - done, 0), timeout=budget_s)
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
        best.get(winner.number) or train_with(winner.params, run),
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
    if with_history and name != registry.BASELINE:
        own = math.ceil(timing.history_s / timing.step_s)
        spelled = {steps: spell_duration(steps * timing.step_s) for steps in sorted({own, *_HISTORY_STEPS})}
        space["history"], defaults["history"] = CategoricalDistribution(list(spelled.values())), spelled[own]
    if not space:
        raise SettingError(f"{name} has no setting left to tune")
    return space, defaults


def _suggest(trial: optuna.Trial, name: str, choice: Any) -> Any:
    if isinstance(choice, CategoricalDistribution):
        return trial.suggest_categorical(name, choice.choices)
    suggest = trial.suggest_int if isinstance(choice, IntDistribution) else trial.suggest_float
    return suggest(name, choice.low, choice.high, log=choice.log)


@contextmanager
def _open_study(path: PathLike | None, identity: str, seed: int) -> Iterator[optuna.Study]:
    verbosity, storage = optuna.logging.get_verbosity(), None
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        if path is not None:
            storage = _storage(check_output(path))
        pruner = optuna.pruners.MedianPruner(n_startup_trials=3, n_warmup_steps=2)
        study = optuna.create_study(
            storage=storage, study_name=_STUDY_NAME, pruner=pruner, load_if_exists=True
        )
        if study.trials and study.user_attrs.get("identity") != identity:
            raise SettingError(f"the study {path} is of other data or settings: remove it, or name another")
        study.set_user_attr("identity", identity)
        # A resumed search must not draw the same numbers, and so the same trials, again.
        study.sampler = optuna.samplers.TPESampler(
            seed=(seed + len(study.trials)) % 2**32, n_startup_trials=6
        )
        yield study
    finally:
        optuna.logging.set_verbosity(verbosity)
        if storage is not None:
            storage.engine.dispose()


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
