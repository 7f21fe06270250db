"""Joins the learned passages with those in the held reports, so that each is known once and whole."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from wakecast.live.engine.ship_times import ShipTimes
from wakecast.memory.merging import merged, to_minutes
from wakecast.memory.passages import TICK_S, Passages, passage_of_each_point
from wakecast.pipeline.model import Model
from wakecast.pipeline.predictor import Predictor
from wakecast.tracks.tracks import Tracks


@dataclass(frozen=True, eq=False)
class OlderPassages:
    learned: Passages
    held_from_s: float  # no report that is held is older
    learned_after_s: float  # by this age, every minute has been learned

    def predictor(self, model: Model, times: ShipTimes, tracks: Tracks) -> Predictor:
        """As for a file that also has the reports from which the passages were learned."""
        ended, ongoing = self._parts
        timing = model.forecaster.needs.timing or model.timing
        recent = Passages.from_tracks(tracks, timing.horizon_s)
        minutes = to_minutes(recent)
        # The oldest reports have lost their past, so they may be linked across a gap that was a break.
        age_s = times.of(minutes["mmsi"].to_numpy()) - minutes["time_s"].to_numpy()
        parts = [ongoing, minutes.filter(age_s <= self.learned_after_s)]
        return Predictor.of(model, tracks, ended, merged(parts) if any(map(len, parts)) else recent)

    @cached_property
    def _parts(self) -> tuple[Passages | None, pl.DataFrame]:
        """Most passages ended long ago, and are indexed once. Only the others are joined each time."""
        learned = self.learned
        end_s = learned.start_s + TICK_S * np.diff(learned.bounds)
        has_ended = (end_s < self.held_from_s)[passage_of_each_point(learned.bounds)]
        minutes = to_minutes(learned)
        return merged([minutes.filter(has_ended)]) if has_ended.any() else None, minutes.filter(~has_ended)
