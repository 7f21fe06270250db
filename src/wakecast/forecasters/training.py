"""From reports to a calibrated model."""

from __future__ import annotations

import logging

import numpy as np
import polars as pl

from wakecast.core.arrays import length
from wakecast.core.clock import Duration, spell_duration, to_datetime
from wakecast.core.errors import TooLittleDataError
from wakecast.core.forecaster import Needs, Run
from wakecast.core.timing import Timing
from wakecast.forecasters import registry
from wakecast.forecasters.briefing import Briefing
from wakecast.forecasters.calibration import fit_stretch
from wakecast.forecasters.model import Model, TrainingRecord, stay_put
from wakecast.io.atomic import PathLike, check_output
from wakecast.io.reading import Source, read_for_cleaning
from wakecast.tracks.cleaning import Cleaning, to_tracks
from wakecast.tracks.hmc_lodh import enhance
from wakecast.tracks.splits import Split, at_most, learnable_rows, split_by_time
from wakecast.tracks.tracks import Tracks

log = logging.getLogger(__name__)

MIN_CASES = 100
_CASES_PER_VALIDATION_CASE = 8

# Cases times their steps of history and horizon: long windows are fewer, so memory stays bounded.
_MAX_CASE_STEPS = 24_000_000


def train(
    reports: Source,
    model: str = registry.DEFAULT,
    *,
    horizon: Duration | None = None,
    step: Duration | None = None,
    history: Duration | None = None,
    max_gap: Duration = "15m",
    epochs: int | None = None,
    seed: int = 0,
    device: str = "auto",
    checkpoint: PathLike | None = None,
    progress: bool = True,
    **settings: object,
) -> Model:
    """Fit a model to raw reports, and size its ellipses on the newest of them.

    The timing is 30m ahead, in steps of 1m, from 30m of history, unless the model has its own.
    With a `checkpoint` path, an interrupted run resumes there if its data and settings are the same.
    Other keywords are the model's own settings.
    """
    timing = registry.default_timing(model, settings).changed(horizon=horizon, step=step, history=history)
    blank = untrained(model, timing, Cleaning.parse(max_gap), **settings)
    run = Run(seed, epochs, device, None if checkpoint is None else check_output(checkpoint), progress)
    return fit(blank, to_tracks(read_for_cleaning(reports), blank.cleaning), run)


def untrained(name: str, timing: Timing, cleaning: Cleaning, /, **settings: object) -> Model:
    return Model(name, registry.create(name, timing, settings), cleaning)


def fit(blank: Model, tracks: Tracks, run: Run) -> Model:
    """Train the forecaster of a blank model, in place, and return the model that serves it."""
    forecaster, timing, random = blank.forecaster, blank.timing, np.random.default_rng(run.seed)
    split = _split(tracks, timing, run.validation_share)
    most = min(run.max_cases, _MAX_CASE_STEPS // (len(timing.leads_s) + len(timing.lags_s)))
    if run.progress and forecaster.needs_training:
        log.info("Training %s on %s cases", blank.name, f"{min(len(split.training), most):,}")

    # One memory holds everything; each case sees only what was known at its own cut-off.
    briefing = Briefing(forecaster.needs, timing, tracks)
    validation = briefing.examples(at_most(split.validation, most // _CASES_PER_VALIDATION_CASE, random))
    still_rows = learnable_rows(tracks, ~tracks.moving & (tracks.time_s >= split.at_s), timing.step_s)
    still_rows = at_most(still_rows, len(validation), random)
    still = Briefing(Needs(), timing, tracks).examples(still_rows)
    if forecaster.learns:
        source, rows = briefing, split.training
        if forecaster.needs.cleaning == "hmc-lodh":
            # It looks along whole tracks, so only the training part may pass through it.
            earlier = tracks.table.filter(pl.col("time") < to_datetime(split.at_s))
            source = Briefing(forecaster.needs, timing, to_tracks(enhance(earlier)[0], blank.cleaning))
            rows = learnable_rows(source.tracks, source.tracks.moving, timing.step_s)
        forecaster.fit(source.examples(at_most(rows, most, random), split.at_s), validation, run)

    forecast = forecaster.forecast(validation.history)
    stretch = fit_stretch([(forecast, validation), (stay_put(still.history), still)])
    straight_m = validation.history.dead_reckoning_m(timing.leads_s)
    record = TrainingRecord(
        start_s=float(tracks.time_s.min()),
        end_s=float(tracks.time_s.max()),
        reports=len(tracks) - int(tracks.stray.sum()),
        ships=tracks.reports["mmsi"].n_unique(),
        dropped=tracks.dropped,
        seed=run.seed,
        validation_cases=len(validation),
        validation_error_m=float(np.nanmean(length(forecast.path_m - validation.truth_m))),
        validation_dead_reckoning_m=float(np.nanmean(length(straight_m - validation.truth_m))),
    )
    return Model(blank.name, forecaster, blank.cleaning, briefing.recent, stretch, record)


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
