"""Runs a model on tracks: its forecaster for the moving ships, and the steps that all models share."""

from __future__ import annotations

import dataclasses
import functools
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from wakecast.core.arrays import Bools, Floats, run_bounds
from wakecast.core.errors import SettingError
from wakecast.core.forecast import Forecast, default_spread_m, widened
from wakecast.core.history import STOPPED, History
from wakecast.leaving.distribution import Leaving
from wakecast.memory.passages import Passages
from wakecast.parallel.compiled import side_by_side
from wakecast.pipeline.deferred import Batch, DeferredBatches
from wakecast.pipeline.fleet_paths import FleetPaths
from wakecast.pipeline.inputs import InputBuilder
from wakecast.pipeline.mpc import correct
from wakecast.pipeline.prediction import Prediction
from wakecast.pipeline.self_check import SelfChecks, run_checks
from wakecast.pipeline.stopped import StoppedForecast
from wakecast.tracks.cleaning import MAX_GAP_S
from wakecast.tracks.tracks import Tracks
from wakecast.tracks.windows import Cases, build_history
from wakecast.training.calibration import stretched

if TYPE_CHECKING:
    from wakecast.pipeline.model import Model

MAX_ROWS = 100_000_000
MAX_FORECASTS = 10_000_000

# Past either, the forecasts are made when they are read. One with 30 steps takes about 4 kB.
_MOST_HELD_ROWS = 3_000_000
_MOST_HELD_FORECASTS = 200_000
# Cases times their steps of history and horizon.
_STEPS_PER_BATCH = 240_000
# A stopped ship takes this much of the memory and time of a moving one.
_LOAD_OF_STOPPED_CASE = 0.125
_CASES_WORTH_A_THREAD = 500
# Of a velocity that is derived over an hour. It grows as the root of that time.
_DERIVED_ERROR_M_S = 3.0


@dataclass(frozen=True)
class Predictor:
    """A model that is ready to be asked about one set of tracks."""

    model: Model
    builder: InputBuilder
    checks: SelfChecks | None = None

    @classmethod
    def of(
        cls, model: Model, tracks: Tracks, learned: Passages | None = None, recent: Passages | None = None
    ) -> Predictor:
        """`learned` is a further route memory. `recent` is that of `tracks`, if it is at hand already."""
        stored = [model.memory, learned]
        return cls(model, InputBuilder(model.forecaster.needs, model.timing, tracks, stored, recent))

    def prediction(self, cases: Cases, cutoff_s: float, repeated: bool, mpc: int = 0) -> Prediction:
        timing = self.model.timing
        row_count = len(cases) * len(timing.leads_s)
        if row_count > MAX_ROWS or len(cases) > MAX_FORECASTS:
            limit = f"{MAX_ROWS:,} rows" if row_count > MAX_ROWS else f"{MAX_FORECASTS:,} forecasts"
            raise SettingError(f"that makes more than {limit}: use fewer cut-offs or fewer ships")
        name = f"{self.model.name}+mpc" if mpc else self.model.name
        predictor = self.checked(cases.cutoff_s)
        answers: Sequence[Batch] = predictor.batches(cases, mpc)
        if row_count <= _MOST_HELD_ROWS and len(cases) <= _MOST_HELD_FORECASTS:
            answers = list(answers)
        return Prediction(name, timing, self.builder.tracks, cases, answers, cutoff_s, repeated, predictor)

    def checked(self, cutoffs_s: Floats) -> Predictor:
        """With the self-checks for these cut-offs, if it runs on base weights that were never calibrated."""
        model = self.model
        needs_checks = model.forecaster.pretrained and model.stretch is None
        if not needs_checks or self.checks is not None or not len(cutoffs_s):
            return self
        checks = run_checks(self.plain_forecast, self.builder.tracks, model.timing, cutoffs_s)
        return dataclasses.replace(self, checks=checks)

    def batches(self, cases: Cases, mpc: int = 0) -> DeferredBatches:
        """`forecast`, in batches that fit in memory and can run on a cluster."""
        forecast = functools.partial(self.checked(cases.cutoff_s).forecast, mpc=mpc)
        return DeferredBatches(forecast, list(self._in_batches(cases)))

    def forecast(self, cases: Cases, mpc: int = 0) -> tuple[History, Forecast]:
        history = self._history(cases)
        # The stopped ships keep only one core busy, so the moving ones are forecast meanwhile.
        forecast, stopped = side_by_side(
            lambda: self._calibrated_forecast(history, self._inputs(cases, history)),
            lambda: self._stopped_forecast(cases, history),
            in_parallel=len(cases) >= _CASES_WORTH_A_THREAD,
        )
        forecast = self._refined_by(stopped, cases, history, forecast)
        if mpc:
            forecast = correct(history, forecast, mpc)
        return history, forecast

    def plain_forecast(self, cases: Cases) -> tuple[History, Forecast]:
        """Without the self-checks and leaving. Alerts use this, as their levels were set for it."""
        history = self._history(cases)
        return history, self._calibrated_forecast(history, self._inputs(cases, history))

    def leaving(self, cases: Cases, history: History) -> Leaving | None:
        """What the stopped ships among these cases may do. None if there are none, or all stay in place."""
        stopped = history.state == STOPPED
        if self.model.leaving is None or not stopped.any():
            return None
        builder = self.builder
        return self.model.leaving.forecast(builder.tracks, builder.memories, cases[stopped], history[stopped])

    def paths(self, cases: Cases) -> FleetPaths:
        """The distribution of one batch of cases. It is that of the model without `mpc`."""
        history = self._history(cases)
        inputs = self._inputs(cases, history)
        of_moving = None if inputs is None else self.model.forecaster.distribution(inputs)
        if of_moving is not None:
            inputs = None  # their ellipses are not needed
        ellipses = self._corrected(cases, history, self._calibrated_forecast(history, inputs))
        return FleetPaths(history, ellipses, of_moving, self.leaving(cases, history))

    def draw(self, cases: Cases, count: int, leads_s: Floats, seed: int) -> Floats:
        """Equally likely paths [case, count, lead, 2]. Those of one case do not depend on the others."""
        return np.concatenate(
            [self.paths(part).draw(count, leads_s, seed) for part in self._in_batches(cases)]
        )

    def is_elliptic(self, cases: Cases, leads_s: Floats) -> Bools:
        """[case, lead]: whether the calibrated ellipse already is the 90% region."""
        return np.concatenate([self.paths(part).is_elliptic(leads_s) for part in self._in_batches(cases)])

    def _in_batches(self, cases: Cases) -> Iterator[Cases]:
        # The forecaster may work in finer steps than are served.
        steps = max(
            len(timing.leads_s) + len(timing.lags_s) for timing in (self.model.timing, self.builder.timing)
        )
        size = _STEPS_PER_BATCH // steps
        load = np.where(self.builder.tracks.moving[cases.row], 1, _LOAD_OF_STOPPED_CASE)
        starts = run_bounds(np.cumsum(load) // size)[1:-1]
        return (cases[start:stop] for start, stop in itertools.pairwise([0, *starts, len(cases)]))

    def _history(self, cases: Cases) -> History:
        return build_history(self.builder.tracks, cases.row, self.model.timing)

    def _inputs(self, cases: Cases, history: History) -> History | None:
        """The history of the moving cases, with all that the forecaster needs."""
        moving = history.moving
        return self.builder.add(history[moving], cases[moving]) if moving.any() else None

    def _stopped_forecast(self, cases: Cases, history: History) -> StoppedForecast | None:
        leaving = self.leaving(cases, history)
        return None if leaving is None else StoppedForecast.of(history[history.state == STOPPED], leaving)

    def _refined_by(
        self, stopped: StoppedForecast | None, cases: Cases, history: History, forecast: Forecast
    ) -> Forecast:
        forecast = self._corrected(cases, history, forecast)
        return forecast if stopped is None else stopped.put_into(history, forecast)

    def _calibrated_forecast(self, history: History, inputs: History | None) -> Forecast:
        forecast = stay_put(history)
        if inputs is not None:
            moving = history.moving
            answer = self._ask_forecaster(inputs)
            forecast.path_m[moving] = answer.path_m
            forecast.spread_m[moving] = answer.spread_m
            forecast = dataclasses.replace(
                answer.among(moving), path_m=forecast.path_m, spread_m=forecast.spread_m
            )
        if self.model.stretch is not None:
            forecast = stretched(forecast, self.model.stretch[history.state])
        return forecast

    def _corrected(self, cases: Cases, history: History, forecast: Forecast) -> Forecast:
        if self.checks is not None:
            forecast = self.checks.applied(history, forecast, cases.cutoff_s)
        if self.model.stretch is not None:
            return forecast
        return self._with_unknown_motion(cases, history, forecast)

    def _with_unknown_motion(self, cases: Cases, history: History, forecast: Forecast) -> Forecast:
        """A speed that is derived from two reports far apart says little about the ship's speed now."""
        tracks = self.builder.tracks
        previous = np.maximum(cases.row - 1, tracks.first_row(cases.row))
        gap_s = tracks.time_s[cases.row] - tracks.time_s[previous]
        rows = np.flatnonzero(history.moving & tracks.derived_sog[cases.row] & (gap_s > MAX_GAP_S))
        if not len(rows):
            return forecast
        error_m_s = _DERIVED_ERROR_M_S * np.sqrt(gap_s[rows] / 3600)
        spread_m = forecast.spread_m.copy()
        spread_m[rows] = widened(spread_m[rows], error_m_s[:, None] * history.timing.leads_s)
        return dataclasses.replace(forecast, spread_m=spread_m)

    def _ask_forecaster(self, history: History) -> Forecast:
        answer = self.model.forecaster.forecast(history)
        shape = (len(history), len(self.model.timing.leads_s), 2)
        if answer.path_m.shape != shape:
            raise SettingError(
                f"{self.model.name} gave paths of the shape {answer.path_m.shape}, not {shape}"
            )
        return answer


def stay_put(history: History) -> Forecast:
    spread_m = default_spread_m(history)
    return Forecast(np.zeros(spread_m.shape[:-1]), spread_m)
