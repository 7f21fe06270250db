"""Trains models on one part of the reports and scores them all on the same cases from another."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from wakecast.core.clock import Duration, Moment, say_duration
from wakecast.core.errors import SettingError, TooLittleDataError, require_count
from wakecast.core.schema import numbers
from wakecast.evaluation.arrival_cases import ArrivalTask
from wakecast.evaluation.arrival_scoreboard import ArrivalScoreboard
from wakecast.evaluation.arrival_scores import summarise_arrivals
from wakecast.evaluation.candidates import Candidates
from wakecast.evaluation.cases import timing_for_sparse
from wakecast.evaluation.displacement import DEFAULT_SAMPLES, MAX_SAMPLES, MIN_SAMPLES
from wakecast.evaluation.folds import plan_folds, scoring_only, why_no_cases
from wakecast.evaluation.result import Evaluation
from wakecast.evaluation.scoreboard import Scoreboard
from wakecast.forecasters import registry
from wakecast.io.layout import Columns, Scale
from wakecast.io.selection import Box, Ships
from wakecast.io.ship_filter import ShipFilter, ShipTypes
from wakecast.pipeline.model import Model
from wakecast.pipeline.mpc import check_updates
from wakecast.pipeline.one_call import ModelChoice
from wakecast.places.reading import PlacesLike, require_near_traffic
from wakecast.tracks.loading import Reports, apply_reading_options, load_tracks_to_score
from wakecast.tracks.rates import is_mostly_sparse
from wakecast.training.run import Run

MAX_SEEDS = 100


def evaluate(
    reports: Reports,
    model: ModelChoice = registry.DEFAULT,
    *,
    split: str = "time",
    folds: int = 1,
    horizon: Duration | None = None,
    step: Duration | None = None,
    history: Duration | None = None,
    max_gap: Duration | None = None,
    epochs: int | None = None,
    seed: int = 0,
    seeds: int = 1,
    best_of: int = DEFAULT_SAMPLES,
    device: str = "auto",
    progress: bool = True,
    mpc: int = 0,
    places: PlacesLike | None = None,
    within: Duration | None = None,
    ship_type: ShipTypes | None = None,
    min_length: float | None = None,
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
) -> Evaluation:
    """Score one model and dead reckoning on the same cases. This is `compare` for one model.

    Args:
        reports: Files, a dataframe, a prepared file, or `Tracks`.
        model: A name, which is trained here on reports from before those it is scored on. Or a `Model` or
            its file, which is scored only outside its training period.
        split: `"time"` scores the last fifth of the reports. `"ship"` also leaves the scored ships out of
            training.
        folds: How many periods, or groups of ships, to train for and score in turn.
        horizon: How far ahead to forecast, as for `train`. On sparse data the default is 3 hours.
        step: The time between the points of a forecast. On sparse data the default fits the reports.
        history: How far back a model looks.
        max_gap: A longer silence ends a track, as for `clean`.
        epochs: The most passes over the training examples. By default each model has its own number.
        seed: The seed of every random choice.
        seeds: Train each model that learns this many times, with seeds from `seed` up, and score all on
            the same cases. At most 100.
        best_of: The K of the best-of-K errors: how many paths to draw for each case, from 2 to 1,000.
        device: Where networks are trained: `"auto"`, `"cpu"` or `"cuda"`.
        progress: Whether to show progress while training.
        mpc: If above 0, score each model a second time, with this many corrections as in `Model.predict`.
        places: Also score arrivals at these places, which are given as for `Model.arrivals`.
        within: How long after a cut-off an arrival counts, up to 12 hours. By default 3 hours.
        ship_type: Score only these types, such as `"cargo,tanker"`. Training and memory use all ships.
        min_length: Score only ships that are at least this many metres long.
        bbox: Keep the reports inside west, south, east, north.
        start: Keep the reports from this time on.
        end: Keep the reports before this time.
        mmsi: Keep the reports of these ships.
        columns: Which column holds which field, as for `read`.
        time_format: The format of the times, as for `read`.
        time_zone: The zone of times that name none, as for `read`.
        scale: Factors for columns in other units, as for `read`.
        encoding: The encoding of text files, as for `read`.
        **settings: The model's own settings.

    Returns:
        The scores.

    Raises:
        InputError: The reports or the places cannot be read, or the reports were cleaned by HMC-LODH,
            which uses later reports.
        SettingError: A model, a setting or an option is wrong.
        TooLittleDataError: There is too little to train on, or nothing to score.

    Example:
        >>> evaluation = wakecast.evaluate(wakecast.sample_reports(), "kalman", end="2020-12-03")
        >>> evaluation.by("lead")
    """
    return compare(
        reports,
        [model],
        split=split,
        folds=folds,
        horizon=horizon,
        step=step,
        history=history,
        max_gap=max_gap,
        epochs=epochs,
        seed=seed,
        seeds=seeds,
        best_of=best_of,
        device=device,
        progress=progress,
        mpc=mpc,
        places=places,
        within=within,
        ship_type=ship_type,
        min_length=min_length,
        bbox=bbox,
        start=start,
        end=end,
        mmsi=mmsi,
        columns=columns,
        time_format=time_format,
        time_zone=time_zone,
        scale=scale,
        encoding=encoding,
        **settings,
    )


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
    seeds: int = 1,
    best_of: int = DEFAULT_SAMPLES,
    device: str = "auto",
    progress: bool = True,
    mpc: int = 0,
    places: PlacesLike | None = None,
    within: Duration | None = None,
    ship_type: ShipTypes | None = None,
    min_length: float | None = None,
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
) -> Evaluation:
    """Score several models and dead reckoning on the same cases.

    Args:
        reports: Files, a dataframe, a prepared file, or `Tracks`.
        models: A name is trained here, on reports from before those it is scored on. A `Model` or its file
            is scored only outside its training period. All share the timing of the trained models, or
            else that of the first.
        split: `"time"` scores the last fifth of the reports. `"ship"` also leaves the scored ships out of
            training.
        folds: How many periods, or groups of ships, to train for and score in turn.
        horizon: How far ahead to forecast, as for `train`. On sparse data the default is 3 hours.
        step: The time between the points of a forecast. On sparse data the default fits the reports.
        history: How far back a model looks.
        max_gap: A longer silence ends a track, as for `clean`.
        epochs: The most passes over the training examples. By default each model has its own number.
        seed: The seed of every random choice.
        seeds: Train each model that learns this many times, with seeds from `seed` up, and score all on
            the same cases. At most 100.
        best_of: The K of the best-of-K errors: how many paths to draw for each case, from 2 to 1,000.
        device: Where networks are trained: `"auto"`, `"cpu"` or `"cuda"`.
        progress: Whether to show progress while training.
        mpc: If above 0, score each model a second time, with this many corrections as in `Model.predict`.
        places: Also score arrivals at these places, which are given as for `Model.arrivals`.
        within: How long after a cut-off an arrival counts, up to 12 hours. By default 3 hours.
        ship_type: Score only these types, such as `"cargo,tanker"`. Training and memory use all ships.
        min_length: Score only ships that are at least this many metres long.
        bbox: Keep the reports inside west, south, east, north.
        start: Keep the reports from this time on.
        end: Keep the reports before this time.
        mmsi: Keep the reports of these ships.
        columns: Which column holds which field, as for `read`.
        time_format: The format of the times, as for `read`.
        time_zone: The zone of times that name none, as for `read`.
        scale: Factors for columns in other units, as for `read`.
        encoding: The encoding of text files, as for `read`.
        **settings: Models' own settings. Each goes to the models that have it.

    Returns:
        The scores.

    Raises:
        InputError: The reports or the places cannot be read, or the reports were cleaned by HMC-LODH,
            which uses later reports.
        SettingError: A model, a setting or an option is wrong.
        TooLittleDataError: There is too little to train on, or nothing to score.

    Example:
        >>> reports = wakecast.sample_reports()
        >>> wakecast.compare(reports, ["routes", "kalman"], horizon="10m", end="2020-12-03").summary
    """
    run = Run(seed=seed, epochs=epochs, device=device, progress=progress)
    check_updates(mpc)
    require_count("best_of", best_of, MIN_SAMPLES, MAX_SAMPLES)
    task = ArrivalTask.parse(places, within)
    ship_filter = ShipFilter.parse(ship_type, min_length)
    choices = [models] if isinstance(models, str | Path | Model) else models
    candidates = Candidates.of(choices, settings, max_gap, horizon=horizon, step=step, history=history)
    runs = _runs(run, seeds, candidates)
    source, cleaning = apply_reading_options(
        reports,
        candidates.cleaning,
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
    has_default_timing = horizon is None and step is None
    sparse_timing = timing_for_sparse(tracks, candidates.timing) if has_default_timing else None
    if sparse_timing:
        candidates = replace(candidates, timing=sparse_timing)
    planned_folds, method = plan_folds(tracks, candidates, split, folds, seed)
    if sparse_timing:
        method += f" Ships are heard rarely, so the steps are {say_duration(sparse_timing.step_s)} apart."
    if is_mostly_sparse(tracks):
        method += " Only forecasts with reports near enough to check them are scored."
    if ship_filter:
        planned_folds = scoring_only(planned_folds, tracks.mmsi[ship_filter.passes(tracks.reports)])
        method += f" Only ships {ship_filter} are scored."

    if seeds > 1:
        method += f" Models that learn were trained with {seeds} seeds, and their scores are the means."

    arrivals = None
    if task:
        require_near_traffic(task.places, numbers(tracks.reports, "lat"), numbers(tracks.reports, "lon"))
        arrivals = ArrivalScoreboard(task, candidates, seed)

    scoreboard = Scoreboard(tracks, candidates, runs, mpc, best_of, arrivals)
    for fold in planned_folds:
        scoreboard.add_fold(fold)
    if scoreboard.is_empty:
        raise TooLittleDataError(why_no_cases(tracks, candidates))
    scores, cases = scoreboard.scores_and_cases()
    arrival_scores, reliability = summarise_arrivals(arrivals) if arrivals else (None, None)
    return Evaluation(
        scores=scores,
        timing=candidates.timing,
        method=method,
        training_s=dict(scoreboard.training_s),
        dropped=tracks.dropped,
        sample=scoreboard.sample_of_best(scores),
        models=scoreboard.models,
        cases=cases,
        losses=scoreboard.losses(),
        best_of=best_of,
        arrivals=arrival_scores,
        reliability=reliability,
        within_s=task.within_s if task else None,
    )


def _runs(first: Run, seeds: int, candidates: Candidates) -> list[Run]:
    require_count("seeds", seeds, 1, MAX_SEEDS)
    if seeds > 1 and not candidates.learners:
        raise SettingError("more seeds would change nothing, as no model learns here: give a network's name")
    return [replace(first, seed=first.seed + number) for number in range(seeds)]
