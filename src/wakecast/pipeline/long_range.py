"""A predictor for horizons past three hours. The first half hour is still the model's own forecast."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import shapely

from wakecast.core.arrays import Bools, Floats, Ints, batches
from wakecast.core.forecast import Forecast
from wakecast.core.history import History
from wakecast.core.interpolation import weights
from wakecast.core.seeds import case_seeds
from wakecast.core.timing import Timing
from wakecast.longrange.afloat import afloat_part, first_afloat
from wakecast.longrange.model import LongRangeModel
from wakecast.longrange.paths import LongPaths
from wakecast.longrange.voyages import Fixes, VoyageMemory, find_state_starts
from wakecast.pipeline.fleet_paths import FleetPaths
from wakecast.pipeline.mpc import correct
from wakecast.pipeline.predictor import Predictor, stay_put
from wakecast.pipeline.retiming import is_long_range, retimed_model
from wakecast.tracks.tracks import Tracks
from wakecast.tracks.windows import Cases

if TYPE_CHECKING:
    from wakecast.pipeline.model import Model

NEAR = Timing()

# What the model's own forecast adds at the end of its half hour fades over this time.
_FADES_S = 5400.0
_STEPS_PER_BATCH = 60_000
_MOST_CASES_PER_BATCH = 400


@dataclass(frozen=True)
class Voyaging:
    """The long-range model, with the voyages that it remembers and those in some tracks."""

    model: LongRangeModel
    stored: VoyageMemory | None
    tracks: Tracks

    @classmethod
    def of(cls, model: Model, tracks: Tracks) -> Voyaging:
        return cls(model.long_range or LongRangeModel.base(), model.voyages, tracks)

    @cached_property
    def _recent(self) -> VoyageMemory:
        return VoyageMemory.from_tracks(self.tracks)

    @cached_property
    def _state_starts(self) -> Ints:
        return find_state_starts(self.tracks)

    def fixes(self, rows: Ints) -> Fixes:
        """The ships at these reports of the tracks."""
        return Fixes.of(self.tracks, rows, self._state_starts)

    def known_at(self, cutoff_s: float) -> list[VoyageMemory]:
        known = [memory.known_at(cutoff_s) for memory in (self.stored, self._recent) if memory]
        return [memory for memory in known if memory]


@dataclass(frozen=True)
class LongRangeFleet(FleetPaths):
    parts: list[tuple[Ints, LongPaths]]  # the cases of each cut-off

    def draw(self, count: int, leads_s: Floats, seed: int) -> Floats:
        seeds = case_seeds(seed, self.history.mmsi, self.history.issued_s)
        drawn_m = np.empty((len(seeds), count, len(leads_s), 2), np.float32)
        for rows, paths in self.parts:
            drawn_m[rows] = paths.draw(count, leads_s, seeds[rows])
        return drawn_m

    def afloat_part(self, case: int, region_m: shapely.Geometry) -> shapely.Geometry:
        memories = next(paths.memories for rows, paths in self.parts if case in rows)
        return afloat_part(memories, self.history.frames[case : case + 1], region_m)


@dataclass(frozen=True, kw_only=True)
class LongRangePredictor(Predictor):
    near: Predictor
    voyaging: Voyaging

    def checked(self, cutoffs_s: Floats) -> Predictor:
        return replace(self, near=self.near.checked(cutoffs_s))

    def forecast(self, cases: Cases, mpc: int = 0) -> tuple[History, Forecast]:
        history = self._history(cases)
        leads_s = history.timing.leads_s
        _, near = self.near.forecast(cases)
        forecast = stay_put(history)
        near_at_leads = weights(np.r_[0.0, NEAR.leads_s], leads_s, "linear")[:, 1:]
        fading = np.clip(1 - (leads_s - NEAR.horizon_s) / _FADES_S, 0, 1)[:, None]
        for rows, paths in self._parts(cases, history):
            own_m = near_at_leads @ (near.path_m[rows] - paths.served_m(NEAR.leads_s))
            served_m = paths.served_m(leads_s)
            forecast.path_m[rows] = first_afloat(
                paths.memories, paths.frames, served_m + fading * own_m, served_m
            )
            forecast.spread_m[rows] = paths.ellipses(leads_s)
        is_near = leads_s <= NEAR.horizon_s
        forecast.path_m[:, is_near] = near_at_leads[is_near] @ near.path_m
        near_spread = weights(NEAR.leads_s, leads_s[is_near], "linear")
        forecast.spread_m[:, is_near] = np.einsum("ls,csij->clij", near_spread, near.spread_m)
        return history, correct(history, forecast, mpc) if mpc else forecast

    def paths(self, cases: Cases) -> FleetPaths:
        history = self._history(cases)
        return LongRangeFleet(history, stay_put(history), None, None, list(self._parts(cases, history)))

    def is_elliptic(self, cases: Cases, leads_s: Floats) -> Bools:
        return np.zeros((len(cases), len(leads_s)), bool)

    def _parts(self, cases: Cases, history: History) -> Iterator[tuple[Ints, LongPaths]]:
        ships = self.voyaging.fixes(cases.row)
        horizon_s = self.model.timing.horizon_s
        for cutoff_s in np.unique(cases.cutoff_s).tolist():
            rows = np.flatnonzero(cases.cutoff_s == cutoff_s)
            memories = self.voyaging.known_at(cutoff_s)
            frames = history.frames[rows]
            yield rows, LongPaths.of(self.voyaging.model, memories, ships[rows], frames, cutoff_s, horizon_s)

    def _in_batches(self, cases: Cases) -> Iterator[Cases]:
        size = min(_STEPS_PER_BATCH // len(self.model.timing.leads_s), _MOST_CASES_PER_BATCH)
        return (cases[rows] for rows in batches(len(cases), size))


def near_model(model: Model) -> Model:
    """The model for the ships that `located_table` finds by their forecast."""
    return retimed_model(model, NEAR) if model.timing.horizon_s > NEAR.horizon_s else model


def predictor_for(model: Model, tracks: Tracks) -> Predictor:
    """The predictor that suits the model's horizon."""
    if not is_long_range(model.name, model.timing.horizon_s):
        return Predictor.of(model, tracks)
    near = Predictor.of(retimed_model(model, NEAR), tracks)
    uncalibrated = replace(model, region_levels=None)
    return LongRangePredictor(uncalibrated, near.builder, near=near, voyaging=Voyaging.of(model, tracks))
