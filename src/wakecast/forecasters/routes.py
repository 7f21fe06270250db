"""The mean of the nearest past passages."""

import numpy as np

from wakecast.core.forecast import Forecast, default_spread_m
from wakecast.core.forecaster import Forecaster
from wakecast.core.history import REPLAYS, History

_PASSAGES = 8
_TEMPERATURE = 1.0
# Dead reckoning takes part as a passage this poor, so it is what remains in unknown water.
_DEAD_RECKONING_MISMATCH = 8.0


class Routes(Forecaster):
    """Follows the passages that match the ship best, at its own pace, weighted by how well they match."""

    @property
    def passages(self) -> int:
        return _PASSAGES

    def forecast(self, history: History) -> Forecast:
        assert history.precedents is not None
        found, timing = history.precedents, self.timing
        weights = np.exp((_DEAD_RECKONING_MISMATCH - found.mismatch) / _TEMPERATURE)
        weights /= 1 + weights.sum(axis=1, keepdims=True)
        departures_m = (
            found.future_m[:, :, REPLAYS.index("scaled")] - history.dead_reckoning_m(timing.knots_s)[:, None]
        )
        departure_m = timing.through_knots @ np.einsum("cp,cpki->cki", weights, departures_m)
        return Forecast(history.dead_reckoning_m(timing.leads_s) + departure_m, default_spread_m(history))
