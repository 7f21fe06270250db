"""Forecasts in one call, from a model, a model file, or just a model's name."""

from __future__ import annotations

import logging
import os
from pathlib import Path
from typing import Any, TypeAlias

import polars as pl

from wakecast.core.clock import Duration, Moment, duration_s, spell_duration
from wakecast.core.errors import SettingError, TooLittleDataError, require_choice
from wakecast.core.timing import Timing
from wakecast.forecasters import registry
from wakecast.io.files.atomic import PathLike
from wakecast.io.selection import Ships
from wakecast.pipeline.fitting import fit, untrained
from wakecast.pipeline.model import Model, load
from wakecast.pipeline.mpc import check_updates
from wakecast.pipeline.prediction import Prediction
from wakecast.tracks.cleaning import Cleaning
from wakecast.tracks.loading import Reports, load_tracks
from wakecast.tracks.tracks import Tracks
from wakecast.training.run import Run

log = logging.getLogger(__name__)

ModelChoice: TypeAlias = Model | PathLike


def name_or_model(choice: ModelChoice) -> str | Model:
    """Names stay names; files are opened."""
    if isinstance(choice, Model) or registry.is_model(choice):
        return choice if isinstance(choice, Model) else str(choice)
    path = Path(choice) if isinstance(choice, str | os.PathLike) else None
    if path is None or not (path.suffix or len(path.parts) > 1 or path.exists()):
        require_choice("model", str(choice), registry.models())
    return load(choice)


def ready_model(choice: ModelChoice) -> Model:
    """A model that can forecast as it is: a trained one, or the name of one that needs no training."""
    if isinstance(chosen := name_or_model(choice), Model):
        return chosen
    if (blank := untrained(chosen, Timing(), Cleaning())).forecaster.needs_training:
        raise SettingError(f"{chosen} must be trained first: give the model file that train writes")
    return blank


def check_timing(model: Model, **asked: Duration | None) -> None:
    """A trained model has its own horizon, step and history; asking for others must not pass unnoticed."""
    for name, duration in asked.items():
        own_s = getattr(model.timing, f"{name}_s")
        if duration is not None and duration_s(duration, name) != own_s:
            raise SettingError(
                f"the model was trained with {name} {spell_duration(own_s)}: train again for {duration}"
            )


def forecast(
    reports: Reports,
    model: ModelChoice = registry.DEFAULT,
    *,
    horizon: Duration | None = None,
    step: Duration | None = None,
    at: Moment | None = None,
    max_age: Duration | None = "10m",
    every: Duration | None = None,
    mpc: int = 0,
    mmsi: Ships | None = None,
) -> Prediction:
    """`Model.forecast`, for a model, a model file or a name.

    By its name alone, `wake` uses its base weights, with the reports' own past as its memory. A model
    that is of no use untrained first learns from these reports, up to the cut-off.
    """
    chosen = name_or_model(model)
    check_updates(mpc)
    if isinstance(chosen, Model):
        check_timing(chosen, horizon=horizon, step=step)
    else:
        chosen = untrained(chosen, Timing().changed(horizon=horizon, step=step), Cleaning())
        if chosen.forecaster.needs_training:
            if max_age is not None:
                duration_s(max_age, "max_age")  # A typing slip should not wait for the training to end.
            reports = load_tracks(reports, chosen.cleaning, at)
            chosen = _on_the_spot(chosen, reports, every is not None)
    return chosen.forecast(reports, at=at, max_age=max_age, every=every, mpc=mpc, mmsi=mmsi)


def predict(reports: Reports, model: ModelChoice = registry.DEFAULT, **options: Any) -> pl.DataFrame:
    """The table of `forecast`, which takes the same arguments."""
    return forecast(reports, model, **options).table


def _on_the_spot(blank: Model, tracks: Tracks, repeated: bool) -> Model:
    reason = "it would learn the future of the earlier cut-offs: train on older reports, or use wake"
    if not repeated:
        try:
            return fit(blank, tracks, Run())
        except TooLittleDataError as error:
            reason = str(error)
    log.warning("Using %s in place of an untrained %s (%s)", registry.BASELINE, blank.name, reason)
    return untrained(registry.BASELINE, blank.timing, blank.cleaning)
