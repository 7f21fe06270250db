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
        precedents = history.precedents
        timing = self.timing
        # A softmax over the passages and dead reckoning, whose weight is 1 before the division.
        weights = np.exp((self.settings.straight_mismatch - precedents.mismatch) / self.settings.temperature)
        weights /= 1 + weights.sum(axis=1, keepdims=True)

        # [case, passage, node, 2]: how far each passage departs from dead reckoning.
        futures_m = precedents.future_m[:, :, REPLAYS.index("scaled")]
        departures_m = futures_m - history.dead_reckoning_m(timing.nodes_s)[:, None]
        mean_departure_m = np.einsum("cp,cpni->cni", weights, departures_m)
        path_m = history.dead_reckoning_m(timing.leads_s) + timing.through_nodes @ mean_departure_m
        return Forecast(path_m, default_spread_m(history), support=support_of(precedents, weights))
