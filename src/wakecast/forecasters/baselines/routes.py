"""The mean of the nearest past passages."""

from dataclasses import dataclass

import numpy as np

from wakecast.core.forecast import Forecast, default_spread_m
from wakecast.core.history import History
from wakecast.forecasters.protocol import Forecaster, Needs
from wakecast.forecasters.settings import bounded
from wakecast.memory.precedents import REPLAYS
from wakecast.memory.recall import support_of


@dataclass(frozen=True)
class RoutesSettings:
    passages: int = bounded(8, 1, 64, tune=(2, 32))
    temperature: float = bounded(1.0, 0.1, 100, tune=(0.3, 5))
    # Dead reckoning takes part as a passage with this mismatch, so it is what remains in unknown water.
    straight_mismatch: float = bounded(8.0, 0, 25, tune=(3, 20))


class Routes(Forecaster):
    """Follows the passages that match the ship best, at its own pace, weighted by how well they match."""

    Settings = RoutesSettings

    settings: RoutesSettings

    @property
    def needs(self) -> Needs:
        return Needs(passages=self.settings.passages)

    def forecast(self, history: History) -> Forecast:
        assert history.precedents is not None
        found, timing = history.precedents, self.timing
        weights = np.exp((self.settings.straight_mismatch - found.mismatch) / self.settings.temperature)
        weights /= 1 + weights.sum(axis=1, keepdims=True)
        departures_m = (
            found.future_m[:, :, REPLAYS.index("scaled")] - history.dead_reckoning_m(timing.nodes_s)[:, None]
        )
        departure_m = timing.through_nodes @ np.einsum("cp,cpki->cki", weights, departures_m)
        path_m = history.dead_reckoning_m(timing.leads_s) + departure_m
        return Forecast(path_m, default_spread_m(history), support=support_of(found, weights))
