"""A predictor whose ships are all bound for one place. Those that are there keep the model's forecast."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from wakecast.arriving.model import ArrivalModel
from wakecast.core.arrays import Bools, Floats, batches
from wakecast.core.forecast import Forecast
from wakecast.core.history import History
from wakecast.core.seeds import case_seeds
from wakecast.memory.routing import Waterways
from wakecast.pipeline.arrivals import places_for, traffic_of
from wakecast.pipeline.bound.destination import Destination
from wakecast.pipeline.bound.planning import Planner
from wakecast.pipeline.bound.voyages import Voyages
from wakecast.pipeline.fleet_paths import FleetPaths
from wakecast.pipeline.mpc import correct
from wakecast.pipeline.predictor import Predictor
from wakecast.places.place import Place
from wakecast.tracks.windows import Cases

# Cases times their steps. Each has hundreds of draws, and dozens of trips that are hours long.
_STEPS_PER_BATCH = 6000
_MOST_CASES_PER_BATCH = 200


@dataclass(frozen=True)
class BoundPaths(FleetPaths):
    is_bound: Bools
    voyages: Voyages

    def draw(self, count: int, leads_s: Floats, seed: int) -> Floats:
        history = self.voyages.history
        drawn_m = super().draw(count, leads_s, seed)
        seeds = case_seeds(seed, history.mmsi, history.issued_s)
        drawn_m[self.is_bound] = self.voyages.draw(count, leads_s, seeds)
        return drawn_m

    def is_elliptic(self, leads_s: Floats) -> Bools:
        return super().is_elliptic(leads_s) & ~self.is_bound[:, None]


@dataclass(frozen=True, kw_only=True)
class BoundPredictor(Predictor):
    planner: Planner

    @classmethod
    def to(cls, place: Place, plain: Predictor, cutoff_s: float) -> BoundPredictor:
        [place] = places_for(plain, [place], cutoff_s)
        traffic = traffic_of(plain)
        arriving = plain.model.arriving or ArrivalModel.base()
        planner = Planner(Destination.at(place), traffic, Waterways.of(traffic.memories), arriving)
        return cls(plain.model, plain.builder, plain.checks, planner=planner)

    def forecast(self, cases: Cases, mpc: int = 0) -> tuple[History, Forecast]:
        history, forecast = super().forecast(cases)
        forecast = replace(forecast, arrival_s=np.full((len(cases), 3), np.nan))
        is_bound = ~self.planner.is_there(history)
        if is_bound.any():
            bound = self._voyages(cases, history, forecast, is_bound).forecast()
            forecast = _with_rows(forecast, is_bound, bound)
        return history, correct(history, forecast, mpc) if mpc else forecast

    def paths(self, cases: Cases) -> FleetPaths:
        plain = super().paths(cases)
        is_bound = ~self.planner.is_there(plain.history)
        if not is_bound.any():
            return plain
        voyages = self._voyages(cases, *super().forecast(cases), is_bound)
        return BoundPaths(**vars(plain), is_bound=is_bound, voyages=voyages)

    def _voyages(self, cases: Cases, history: History, plain: Forecast, is_bound: Bools) -> Voyages:
        return self.planner.voyages(cases[is_bound], history[is_bound]).leaning_to(plain.path_m[is_bound])

    def _in_batches(self, cases: Cases) -> Iterator[Cases]:
        size = int(np.clip(_STEPS_PER_BATCH // len(self.model.timing.leads_s), 1, _MOST_CASES_PER_BATCH))
        return (cases[rows] for rows in batches(len(cases), size))


def _with_rows(plain: Forecast, rows: Bools, bound: Forecast) -> Forecast:
    """The model's other routes and its passages do not hold for a ship with a destination."""
    merged: dict[str, Any] = {}
    for name in ("path_m", "spread_m", "leave_probability", "leave_s", "arrival_s"):
        own = getattr(plain, name)
        merged[name] = np.full(len(rows), np.nan) if own is None else own.copy()
        merged[name][rows] = getattr(bound, name)
    return Forecast(**merged)
