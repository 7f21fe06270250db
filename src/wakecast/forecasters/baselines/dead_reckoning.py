"""Dead reckoning: the baseline that every other model is measured against."""

from wakecast.core.forecast import Forecast
from wakecast.core.history import History
from wakecast.forecasters.protocol import Forecaster


class DeadReckoning(Forecaster):
    """Holds the last reported speed and course; where a file has none, those of the last minute."""

    def forecast(self, history: History) -> Forecast:
        return Forecast.along(history, history.dead_reckoning_m(self.timing.leads_s))
