"""From reports to a calibrated model."""

from __future__ import annotations

import logging
from dataclasses import replace

import numpy as np
import polars as pl

from wakecast.core.arrays import Ints, length
from wakecast.core.clock import Duration, spell_duration, to_datetime
from wakecast.core.errors import TooLittleDataError
from wakecast.core.timing import Timing
from wakecast.forecasters import registry
from wakecast.forecasters.protocol import Needs
from wakecast.io.files.atomic import PathLike, check_output
from wakecast.memory.merging import MAX_MINUTES, merged, to_minutes
from wakecast.pipeline.archive import Archive
from wakecast.pipeline.inputs import InputBuilder
from wakecast.pipeline.model import Model, TrainingRecord, gather_for
from wakecast.pipeline.predictor import stay_put
from wakecast.tracks.cleaning import Cleaning, to_tracks
from wakecast.tracks.hmc_lodh import enhance
from wakecast.tracks.loading import Reports
from wakecast.tracks.splits import Split, at_most, learnable_rows, split_by_time
from wakecast.tracks.tracks import Tracks
from wakecast.tracks.windows import build_truth
from wakecast.training.calibration import fit_stretch
from wakecast.training.run import Run

log = logging.getLogger(__name__)

MIN_CASES = 100
_CASES_PER_VALIDATION_CASE = 8
# With nothing to learn, more of the traffic can size the ellipses.
_CALIBRATING_SHARE = 0.5

# Cases times their steps of history and horizon: long windows are fewer, so memory stays bounded.
_MAX_CASE_STEPS = 24_000_000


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
    """Fit a model to raw reports, and size its ellipses on the newest of them.

    `wake` starts from its base weights, and with `epochs=0` keeps them.
    The timing is 30m ahead, in steps of 1m, from 30m of history, unless the model has its own.
    With a `checkpoint` path, an interrupted run resumes there if its data and settings are the same.
    Other keywords are the model's own settings.
    """
    timing = registry.default_timing(model, settings).changed(horizon=horizon, step=step, history=history)
    blank = untrained(model, timing, Cleaning.parse(max_gap), **settings)
    run = Run(seed, epochs, device, None if checkpoint is None else check_output(checkpoint), progress)
    return fit(blank, gather_for(blank, reports), run)


def untrained(name: str, timing: Timing, cleaning: Cleaning, /, **settings: object) -> Model:
    return Model(name, registry.create(name, timing, settings), cleaning)


def fit(blank: Model, tracks: Tracks | Archive, run: Run) -> Model:
    """Train the forecaster of a blank model, in place, and return the model that serves it."""
    archive = tracks if isinstance(tracks, Archive) else Archive.of(tracks)
    forecaster, tracks = blank.forecaster, archive.tracks
    blank = replace(blank, cleaning=tracks.cleaning)
    # One memory holds everything; each case sees only what was known at its own cut-off.
    builder = InputBuilder(forecaster.needs, blank.timing, tracks, [archive.memory])
    memory = archive.memory or builder.recent
    if memory and len(memory.xyz) > MAX_MINUTES:
        memory = merged([to_minutes(memory)])
    record = TrainingRecord(**vars(archive.census), seed=run.seed)
    untuned = forecaster.pretrained and run.epochs == 0
    try:
        split = _split(tracks, blank.timing, _CALIBRATING_SHARE if untuned else run.validation_share)
    except TooLittleDataError as error:
        if not forecaster.pretrained:
            raise
        log.warning("Keeping the base weights and their ellipses, as there is %s", error)
        return replace(blank, memory=memory, record=record)

    random, sight = np.random.default_rng(run.seed), builder.timing
    most = min(run.max_cases, _MAX_CASE_STEPS // (len(sight.leads_s) + len(sight.lags_s)))
    checked_rows = at_most(split.validation, most // _CASES_PER_VALIDATION_CASE, random)
    validation = builder.examples(checked_rows)
    still_rows = learnable_rows(tracks, ~tracks.moving & (tracks.time_s >= split.at_s), blank.timing.step_s)
    still = InputBuilder(Needs(), blank.timing, tracks).examples(at_most(still_rows, len(validation), random))
    if forecaster.learns:
        source, rows = _to_learn_from(builder, split, blank)
        rows = at_most(rows, 0 if untuned else most, random)
        if run.progress and len(rows) and (forecaster.needs_training or forecaster.pretrained):
            log.info("Training %s on %s cases", blank.name, f"{len(rows):,}")
        forecaster.fit(source.examples(rows, split.at_s), validation, run)

    forecast, leads_s = forecaster.forecast(validation.history), blank.timing.leads_s
    validation = replace(
        validation, truth_m=build_truth(tracks, checked_rows, validation.history.frames, leads_s)
    )
    stretch = fit_stretch(
        [(forecast, validation, forecaster.pretrained), (stay_put(still.history), still, False)]
    )
    straight_m = validation.history.dead_reckoning_m(leads_s)
    record = replace(
        record,
        validation_cases=len(validation),
        validation_error_m=float(np.nanmean(length(forecast.path_m - validation.truth_m))),
        validation_dead_reckoning_m=float(np.nanmean(length(straight_m - validation.truth_m))),
    )
    return replace(blank, memory=memory, stretch=stretch, record=record)


def _to_learn_from(builder: InputBuilder, split: Split, blank: Model) -> tuple[InputBuilder, Ints]:
    if builder.needs.cleaning != "hmc-lodh":
        return builder, split.training
    # It looks along whole tracks, so only the training part may pass through it.
    earlier = builder.tracks.table.filter(pl.col("time") < to_datetime(split.at_s))
    tracks = to_tracks(enhance(earlier)[0], blank.cleaning)
    rows = learnable_rows(tracks, tracks.moving, blank.timing.step_s)
    return InputBuilder(builder.needs, blank.timing, tracks), rows


def _split(tracks: Tracks, timing: Timing, validation_share: float) -> Split:
    rows = learnable_rows(tracks, tracks.moving, timing.step_s)
    split = split_by_time(tracks, rows, timing.horizon_s, validation_share)
    # Without whole horizons to learn from, the far end of each forecast would be a guess.
    ends_s = np.minimum(tracks.time_s[tracks.last_row(split.training)], split.at_s)
    if (whole := (ends_s - tracks.time_s[split.training] >= timing.horizon_s).sum()) < MIN_CASES:
        wanted = f"{MIN_CASES} reports of moving ships with the next {spell_duration(timing.horizon_s)}"
        sparse = tracks.reports["mmsi"].n_unique() < len(tracks) / 2 < len(tracks.bounds)
        hint = "; ships here report rarely, so try a longer max_gap" if sparse else ""
        raise TooLittleDataError(
            f"too little data to train: it takes {wanted} on record, and there are {whole}{hint}"
        )
    return split
