"""From reports to a trained and calibrated model."""

import enum
import logging
from dataclasses import replace

import numpy as np

from wakecast.arriving.model import ArrivalModel
from wakecast.collision.tuning import tuned_odds
from wakecast.core.arrays import Floats, Ints, length
from wakecast.core.clock import Duration, spell_duration
from wakecast.core.errors import TooLittleDataError
from wakecast.core.extras import INSTALL_TRAIN, is_installed, require_train_extra
from wakecast.core.history import STOPPED, Examples
from wakecast.core.timing import Timing
from wakecast.forecasters import registry
from wakecast.forecasters.protocol import Needs
from wakecast.io.files.atomic import PathLike, check_output
from wakecast.longrange.tuning import fitted as fitted_long_range
from wakecast.memory.merging import MAX_MINUTES, merged, to_minutes
from wakecast.pipeline.archive import Archive, read_archive
from wakecast.pipeline.arrivals import traffic_of
from wakecast.pipeline.inputs import InputBuilder
from wakecast.pipeline.model import Model, base_leaving
from wakecast.pipeline.predictor import Predictor, stay_put
from wakecast.pipeline.regions.levels import fit_levels
from wakecast.pipeline.retiming import is_long_range
from wakecast.pipeline.stopped import may_be_away
from wakecast.pipeline.summary import TrainingRecord
from wakecast.tracks import cleaning
from wakecast.tracks.cleaning import Cleaning
from wakecast.tracks.loading import Reports
from wakecast.tracks.rates import LONG_GAP_S, is_mostly_sparse, on_dense_track
from wakecast.tracks.splits import Split, at_most, halve_by_voyage, learnable_rows, split_by_time
from wakecast.tracks.tracks import Tracks
from wakecast.tracks.windows import Cases, build_truth, is_truth_trusted
from wakecast.training.calibration import fit_stretch
from wakecast.training.run import Epoch, Run

log = logging.getLogger(__name__)

MIN_CASES = 100

_CASES_PER_VALIDATION_CASE = 8
_LEAST_REPORTS_PER_HORIZON = 6
# With nothing to learn, more of the traffic can size the ellipses.
_CALIBRATING_SHARE = 0.5
# Cases times their steps of history and horizon: long windows are fewer, so memory stays bounded.
_MAX_CASE_STEPS = 24_000_000


class SideModel(enum.Flag):
    """What `wake` also tunes, though a forecast to its own horizon does not need it."""

    NONE = 0
    ARRIVALS = enum.auto()
    PASSING = enum.auto()
    LONG_RANGE = enum.auto()
    ALL = ARRIVALS | PASSING | LONG_RANGE


def train(
    reports: Reports,
    model: str = registry.DEFAULT,
    *,
    horizon: Duration | None = None,
    step: Duration | None = None,
    history: Duration | None = None,
    max_gap: Duration | None = None,
    epochs: int | None = None,
    seed: int = 0,
    device: str = "auto",
    checkpoint: PathLike | None = None,
    progress: bool = True,
    **settings: object,
) -> Model:
    """Fit a model to past traffic, and calibrate it on the newest part.

    Args:
        reports: Files of any size, a dataframe or `Tracks`.
        model: A name from `wakecast.models()`.
        horizon: How far ahead to forecast. By default 30 minutes, unless the model has its own.
        step: The time between forecast positions. By default 1 minute.
        history: How much of a ship's past the model sees. By default 30 minutes.
        max_gap: A longer silence ends a track. By default it is fitted to each ship.
        epochs: The most passes over the data. With 0, or without PyTorch, `wake` keeps its base weights.
        seed: The same seed, data and machine give the same model.
        device: `"auto"`, `"cpu"` or `"cuda"`.
        checkpoint: A file from which an interrupted run resumes, if its data and settings are the same.
        progress: Whether to show a progress bar.
        **settings: The model's own settings, such as `passages=16`. `wakecast models NAME` lists them.

    Returns:
        The model.

    Raises:
        InputError: The reports cannot be read.
        SettingError: An argument is wrong, or the model needs the extra `[train]`.
        TooLittleDataError: There are too few moving ships to learn from.
        TrainingError: The loss stopped being a number before anything was learned.

    Example:
        >>> model = wakecast.train(wakecast.sample_reports(), epochs=0)
        >>> model.save("harbour.wake")
    """
    timing = registry.default_timing(model, settings).changed(horizon=horizon, step=step, history=history)
    blank = untrained(model, timing, Cleaning.parse(max_gap), **settings)
    run = Run(seed, epochs, device, None if checkpoint is None else check_output(checkpoint), progress)
    return fit(blank, read_archive(reports, blank.cleaning, blank.forecaster), run)


def untrained(name: str, timing: Timing, rules: Cleaning, /, **settings: object) -> Model:
    return Model(name, registry.create(name, timing, settings), rules, leaving=base_leaving(name))


def fit(
    blank: Model,
    traffic: Tracks | Archive,
    run: Run,
    *,
    paths_only: bool = False,
    side_models: SideModel = SideModel.ALL,
) -> Model:
    """Train the forecaster of a blank model, in place, and return the model that serves it.

    `paths_only` leaves out what only ellipses, arrivals and warnings need.
    """
    archive = traffic if isinstance(traffic, Archive) else Archive.of(traffic)
    forecaster = blank.forecaster
    asked_run = run
    run = _possible_run(blank, run)
    # One memory holds everything; each case sees only what was known at its own cut-off.
    builder = InputBuilder(forecaster.needs, blank.timing, archive.tracks, [archive.memory])
    memory = archive.memory or builder.recent
    if memory and len(memory.xyz) > MAX_MINUTES:
        memory = merged([to_minutes(memory)])
    record = TrainingRecord(**vars(archive.summary), seed=run.seed)
    model = replace(blank, cleaning=archive.tracks.cleaning, memory=memory, record=record)
    if forecaster.needs.passages:
        model = replace(model, voyages=archive.voyages)
    if paths_only:
        side_models = SideModel.NONE
    if is_long_range(model.name, model.timing.horizon_s):
        side_models |= SideModel.LONG_RANGE
    if not forecaster.pretrained or asked_run.epochs == 0:
        side_models = SideModel.NONE
    if SideModel.LONG_RANGE in side_models and model.voyages:
        model = replace(model, long_range=fitted_long_range(model.voyages, asked_run))

    is_sparse = forecaster.pretrained and _is_too_sparse_to_tune(archive.tracks, model.timing)
    if is_sparse:
        dense = archive.tracks.select(on_dense_track(archive.tracks))
        builder = InputBuilder(forecaster.needs, blank.timing, dense, recent=memory)

    validation_share = _CALIBRATING_SHARE if _keeps_weights(model, run) else run.validation_share
    try:
        split = split_for_training(builder.tracks, model.timing, validation_share)
    except TooLittleDataError as error:
        if not forecaster.pretrained:
            raise
        if is_sparse:
            log.info("Ships here are heard rarely: %s learns their routes, and keeps its weights", model.name)
        else:
            log.warning("Keeping the base weights and their ellipses, as there is %s", error)
        return model

    random = np.random.default_rng(run.seed)
    validation_rows, calibration_rows = _held_out_rows(model, builder, split, run, random)
    validation = builder.examples(validation_rows)
    if forecaster.learns:
        model = _learned(model, _training_examples(model, builder, split, run, random), validation, run)
    if paths_only:
        return model
    truth_m = build_truth(builder.tracks, validation_rows, validation.history.frames, model.timing.leads_s)
    record = _with_validation_errors(record, model, replace(validation, truth_m=truth_m))

    if model.leaving is not None:
        # It needs no PyTorch, so it is tuned whenever the user asked for tuning.
        model = replace(
            model, leaving=model.leaving.fitted(builder.tracks, builder.memories, split, asked_run)
        )
    if SideModel.ARRIVALS in side_models and not _keeps_weights(model, run):
        model = replace(model, arriving=_tuned_arrivals(Predictor(model, builder), split, run))
    stopped = _stopped_examples(Predictor(model, builder), split, len(calibration_rows), random)
    stretch = _fit_ellipses(model, _served_examples(model, builder, calibration_rows), stopped)
    model = replace(model, stretch=stretch, record=record)
    if SideModel.PASSING in side_models:
        model = replace(model, passing=tuned_odds(Predictor(model, builder), np.random.default_rng(run.seed)))
    return replace(model, region_levels=fit_levels(Predictor(model, builder), calibration_rows))


def learning_examples(blank: Model, tracks: Tracks, run: Run) -> tuple[Examples, Examples]:
    """The examples that `fit` would train and validate on, for a model without route memory."""
    builder = InputBuilder(blank.forecaster.needs, blank.timing, tracks)
    split = split_for_training(tracks, blank.timing, run.validation_share)
    random = np.random.default_rng(run.seed)
    validation_rows, _ = _held_out_rows(blank, builder, split, run, random)
    return _training_examples(blank, builder, split, run, random), builder.examples(validation_rows)


def _learned(model: Model, training: Examples, validation: Examples, run: Run) -> Model:
    """Fit the forecaster, and keep its loss curves."""
    curve = []

    def note(epoch: Epoch) -> None:
        curve.append((epoch.number, epoch.training_loss, epoch.validation_score))
        if run.on_epoch:
            run.on_epoch(epoch)

    model.forecaster.fit(training, validation, replace(run, on_epoch=note))
    return replace(model, curve=np.array(curve)) if curve else model


def _tuned_arrivals(predictor: Predictor, split: Split, run: Run) -> ArrivalModel:
    from wakecast.arriving.tuning import tuned

    return tuned(ArrivalModel.base(), traffic_of(predictor), split.at_s, run)


def _possible_run(model: Model, run: Run) -> Run:
    """The run that was asked for or, without PyTorch, one that keeps the base weights."""
    if not model.forecaster.learns_with_torch or is_installed("torch") or _keeps_weights(model, run):
        return run
    if not model.forecaster.pretrained:
        require_train_extra(f"training {model.name}")
    log.info("%s keeps its base weights. To also tune them to your waters, %s", model.name, INSTALL_TRAIN)
    return replace(run, epochs=0)


def _is_too_sparse_to_tune(tracks: Tracks, timing: Timing) -> bool:
    """Base weights would only unlearn from the straight lines between rare reports."""
    return is_mostly_sparse(tracks, max(LONG_GAP_S, timing.horizon_s / _LEAST_REPORTS_PER_HORIZON))


def _keeps_weights(model: Model, run: Run) -> bool:
    return model.forecaster.pretrained and run.epochs == 0


def most_cases(timing: Timing, run: Run) -> int:
    return min(run.max_cases, _MAX_CASE_STEPS // (len(timing.leads_s) + len(timing.lags_s)))


def split_for_training(tracks: Tracks, timing: Timing, validation_share: float) -> Split:
    rows = learnable_rows(tracks, tracks.moving, timing.step_s)
    split = split_by_time(tracks, rows, timing.horizon_s, validation_share)
    # Without whole horizons to learn from, the far end of each forecast would be a guess.
    ends_s = np.minimum(tracks.time_s[tracks.last_row(split.training)], split.at_s)
    whole_cases = np.count_nonzero(ends_s - tracks.time_s[split.training] >= timing.horizon_s)
    if whole_cases >= MIN_CASES:
        return split
    message = (
        f"too little data to train: it takes {MIN_CASES} reports of moving ships with the next "
        f"{spell_duration(timing.horizon_s)} on record, and there are {whole_cases}"
    )
    has_broken_tracks = tracks.reports["mmsi"].n_unique() < len(tracks) / 2 < len(tracks.bounds)
    if has_broken_tracks:
        message += "; ships here report rarely, so try a longer max_gap"
    raise TooLittleDataError(message)


def _held_out_rows(
    model: Model, builder: InputBuilder, split: Split, run: Run, random: np.random.Generator
) -> tuple[Ints, Ints]:
    """The cases that choose the weights, and those that calibrate what was chosen."""
    most = most_cases(builder.timing, run) // _CASES_PER_VALIDATION_CASE
    if not model.forecaster.learns:
        rows = at_most(split.validation, most, random)
        return rows, rows
    validation, calibration = halve_by_voyage(builder.tracks, split.validation)
    return at_most(validation, most, random), at_most(calibration, most, random)


def _stopped_examples(predictor: Predictor, split: Split, most: int, random: np.random.Generator) -> Examples:
    """With no truth where a ship may be away: the model of leaving sizes those ellipses."""
    tracks = predictor.builder.tracks
    timing = predictor.model.timing
    rows = learnable_rows(tracks, ~tracks.moving & (tracks.time_s >= split.at_s), timing.step_s)
    rows = at_most(rows, most, random)
    examples = InputBuilder(Needs(), timing, tracks).examples(rows)
    leaving = predictor.leaving(Cases(rows, tracks.time_s[rows]), examples.history)
    if leaving is not None:
        is_away = np.zeros(examples.truth_m.shape[:2], bool)
        is_away[examples.history.state == STOPPED] = may_be_away(leaving, timing.leads_s)
        examples.truth_m[is_away] = np.nan
    return _with_trusted_truth(examples, tracks, rows, timing)


def _training_examples(
    model: Model, builder: InputBuilder, split: Split, run: Run, random: np.random.Generator
) -> Examples:
    rows: Ints = split.training
    if builder.needs.cleaning != cleaning.STANDARD:
        # Further cleaning may look along whole tracks, so only the training part passes through it.
        earlier = builder.tracks.select(builder.tracks.time_s < split.at_s)
        tracks = cleaning.METHODS[builder.needs.cleaning](earlier)
        builder = InputBuilder(builder.needs, model.timing, tracks)
        rows = learnable_rows(tracks, tracks.moving, model.timing.step_s)
    rows = at_most(rows, 0 if _keeps_weights(model, run) else most_cases(builder.timing, run), random)
    takes_long = model.forecaster.needs_training or model.forecaster.pretrained
    if run.progress and takes_long and len(rows):
        log.info("Training %s on %s cases", model.name, f"{len(rows):,}")
    return builder.examples(rows, split.at_s)


def _served_examples(model: Model, builder: InputBuilder, rows: Ints) -> Examples:
    """With the truth at the steps that are served. The forecaster may have a timing of its own."""
    examples = builder.examples(rows)
    truth_m = build_truth(builder.tracks, rows, examples.history.frames, model.timing.leads_s)
    return _with_trusted_truth(replace(examples, truth_m=truth_m), builder.tracks, rows, model.timing)


def _with_trusted_truth(examples: Examples, tracks: Tracks, rows: Ints, timing: Timing) -> Examples:
    """The straight lines between rare reports would make the ellipses too small."""
    if is_mostly_sparse(tracks):
        examples.truth_m[~is_truth_trusted(tracks, rows, timing.leads_s)] = np.nan
    return examples


def _fit_ellipses(model: Model, moving: Examples, stopped: Examples) -> Floats:
    forecaster = model.forecaster
    return fit_stretch(
        [
            (forecaster.forecast(moving.history), moving, forecaster.pretrained),
            (stay_put(stopped.history), stopped, False),
        ]
    )


def _with_validation_errors(record: TrainingRecord, model: Model, validation: Examples) -> TrainingRecord:
    def mean_error_m(path_m: Floats) -> float:
        return float(np.nanmean(length(path_m - validation.truth_m)))

    return replace(
        record,
        validation_cases=len(validation),
        validation_error_m=mean_error_m(model.forecaster.forecast(validation.history).path_m),
        validation_dead_reckoning_m=mean_error_m(validation.history.dead_reckoning_m(model.timing.leads_s)),
    )
