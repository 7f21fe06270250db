"""`tune`: searches a model's settings, judged on validation data only."""

import math
from dataclasses import dataclass
from typing import Any

import polars as pl

from wakecast.core.clock import Duration, Moment, duration_s
from wakecast.core.errors import SettingError
from wakecast.core.extras import require_train_extra
from wakecast.forecasters import registry
from wakecast.io.files.atomic import PathLike
from wakecast.io.layout import Columns, Scale
from wakecast.io.selection import Box, Ships
from wakecast.pipeline.model import Model
from wakecast.tracks.cleaning import Cleaning
from wakecast.tracks.loading import Reports, apply_reading_options, load_tracks_to_score
from wakecast.training.run import Run

DEFAULT_TRIALS = 20


@dataclass(frozen=True)
class Tuning:
    """What `tune` found.

    Attributes:
        model: The model that was trained with the best settings.
        best: Those settings, as keywords for `train`.
        trials: One row per trial, with the columns `trial, state, error_m` and each setting that was tried.
    """

    model: Model
    best: dict[str, Any]
    trials: pl.DataFrame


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
    bbox: Box | None = None,
    start: Moment | None = None,
    end: Moment | None = None,
    mmsi: Ships | None = None,
    columns: Columns | None = None,
    time_format: str | None = None,
    time_zone: str | None = None,
    scale: Scale | None = None,
    encoding: str | None = None,
    **settings: object,
) -> Tuning:
    """Search for the settings of a model that give the lowest validation error. It needs the extra `[train]`.

    The first trial has the defaults. Each is trained as by `train`, and judged by its mean error on the
    validation part. A trial that is worse than the median of the others after an epoch is pruned.

    Args:
        reports: Files, a dataframe, a prepared file, or `Tracks`.
        model: The name of the model.
        trials: How many trials to have in all. The default is 20, or no limit if there is a `budget`.
        budget: No trial starts after this much time.
        study: A file that keeps the trials, so that the search can be resumed or extended.
        horizon: How far ahead to forecast, as for `train`.
        step: The time between the points of a forecast.
        history: How far back a model looks. If given, it is not searched.
        max_gap: A longer silence ends a track, as for `clean`.
        epochs: The most passes over the training examples. By default each model has its own number.
        seed: The seed of every random choice.
        device: Where networks are trained: `"auto"`, `"cpu"` or `"cuda"`.
        progress: Whether to show progress while training.
        bbox: Keep the reports inside west, south, east, north.
        start: Keep the reports from this time on.
        end: Keep the reports before this time.
        mmsi: Keep the reports of these ships.
        columns: Which column holds which field, as for `read`.
        time_format: The format of the times, as for `read`.
        time_zone: The zone of times that name none, as for `read`.
        scale: Factors for columns in other units, as for `read`.
        encoding: The encoding of text files, as for `read`.
        **settings: The model's own settings. Those that are given are not searched.

    Returns:
        The best model, its settings, and a table of the trials.

    Raises:
        SettingError: Optuna is not installed, an option is wrong, or the study is of other data or settings.
        InputError: The reports cannot be read, or were cleaned by HMC-LODH, which uses later reports.
        TooLittleDataError: There are too few reports to train and validate on.
        ModelFileError: The file at `study` is not a study.
        TrainingError: No trial finished.

    Example:
        >>> tuning = wakecast.tune(wakecast.sample_reports(), "kalman", trials=2, end="2020-12-02")
        >>> tuning.best
    """
    require_train_extra("tune", "optuna")
    from wakecast.evaluation.tuning.search import Search
    from wakecast.evaluation.tuning.space import SearchSpace
    from wakecast.evaluation.tuning.study_file import open_study

    timing = registry.default_timing(model, settings).changed(horizon=horizon, step=step, history=history)
    space = SearchSpace.of(model, timing, settings, search_history=history is None)
    max_trials = _max_trials(trials, budget)
    budget_s = math.inf if budget is None else duration_s(budget, "budget")
    run = Run(seed=seed, epochs=epochs, device=device, progress=progress)
    asked = Cleaning.parse(max_gap)
    source, cleaning = apply_reading_options(
        reports,
        asked,
        bbox=bbox,
        start=start,
        end=end,
        mmsi=mmsi,
        columns=columns,
        time_format=time_format,
        time_zone=time_zone,
        scale=scale,
        encoding=encoding,
    )
    tracks = load_tracks_to_score(source, cleaning)

    # Study files hold this digest. A change to how it is made would keep them from being resumed.
    options = (model, timing, asked, epochs, seed, sorted(settings.items()), space.distributions)
    with open_study(study, tracks.digest(repr(options)), seed) as opened:
        search = Search(opened, space, tracks, run)
        search.run(max_trials, budget_s)
        return Tuning(model=search.best_model(), best=opened.best_params, trials=search.table())


def _max_trials(trials: int | None, budget: Duration | None) -> float:
    if trials is None:
        return DEFAULT_TRIALS if budget is None else math.inf
    if not (trials >= 1 and trials % 1 == 0):
        raise SettingError(f"trials must be a whole number from 1 up, not {trials!r}")
    return trials
