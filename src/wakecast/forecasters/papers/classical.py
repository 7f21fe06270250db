"""The statistical models that DQE-STIEN compares with (its table 3), for all ships at once.

Each treats the two coordinates alike and is linear in them, so working in metres from the ship gives the
same result as working in degrees.
"""

import itertools
from dataclasses import dataclass

import numpy as np

from wakecast.core.arrays import Arrays, Floats, length
from wakecast.core.forecast import Forecast, default_spread_m
from wakecast.core.history import Examples, History
from wakecast.forecasters.protocol import Forecaster
from wakecast.forecasters.settings import bounded
from wakecast.training.run import Run

_FITTING_CASES = 2000


class SeriesModel(Forecaster):
    """Carries on a series [step, ...], oldest first, with a few coefficients."""

    coefficients: tuple[float, ...]

    def extend(self, series: Floats, steps: int) -> Floats:
        raise NotImplementedError

    def forecast(self, history: History) -> Forecast:
        path_m = self.extend(history.past_m.swapaxes(0, 1)[::-1].astype(np.float64), len(self.timing.leads_s))
        return Forecast(path_m.swapaxes(0, 1), default_spread_m(history))

    def state(self) -> Arrays:
        return {"coefficients": np.array(self.coefficients)}

    def restore(self, state: Arrays) -> None:
        self.coefficients = tuple(state["coefficients"])


class PositionKalman(SeriesModel):
    """A = H = P = I, Q = 0.1 I and R = 0.01 I. It has no velocity, so it forecasts that ships stop."""

    coefficients = (0.1, 0.01)

    def extend(self, series: Floats, steps: int) -> Floats:
        (process, measurement), position, variance = self.coefficients, series[0], 1.0
        for measured in series[1:]:
            gain = (variance + process) / (variance + process + measurement)
            position, variance = position + gain * (measured - position), gain * measurement
        return np.repeat(position[None], steps, axis=0)


@dataclass(frozen=True)
class HoltWintersSettings:
    period: int = bounded(1140, 2, 1440)  # in steps; the season needs a history of two periods


class HoltWinters(SeriesModel):
    """Additive level, trend and season. With a history shorter than two periods the season stays zero."""

    Settings = HoltWintersSettings
    learns = True
    coefficients: tuple[float, ...] = (0.9, 0.5, 0.1)

    def extend(self, series: Floats, steps: int) -> Floats:
        alpha, beta, gamma = self.coefficients
        period = self.settings.period if len(series) >= 2 * self.settings.period else 1
        first, second = series[:period].mean(axis=0), series[period : 2 * period].mean(axis=0)
        trend = (second - first) / period
        season = series[:period] - first - np.multiply.outer(np.arange(period) - (period - 1) / 2, trend)
        level = first - trend * (period + 1) / 2
        for step, value in enumerate(series):
            expected = level + trend
            surprise = value - expected - season[step % period]
            level, trend = expected + alpha * surprise, trend + alpha * beta * surprise
            season[step % period] += gamma * surprise * (period > 1)
        ahead = np.arange(1, steps + 1)
        return level + np.multiply.outer(ahead, trend) + season[(len(series) - 1 + ahead) % period]

    def fit(self, training: Examples, validation: Examples, run: Run) -> None:
        some = training[:: 1 + len(training) // _FITTING_CASES]

        def error_m(coefficients: tuple[float, ...]) -> float:
            self.coefficients = coefficients
            return float(np.nanmean(length(self.forecast(some.history).path_m - some.truth_m)))

        self.coefficients = min(
            itertools.product((0.5, 0.8, 1.0), (0.03, 0.1, 0.3, 0.6, 1.0), (0.0, 0.2)), key=error_m
        )


class Arima(SeriesModel):
    """ARIMA(2,1,0): each step is a weighted sum of the two before, fitted by least squares on all ships."""

    learns = True
    coefficients: tuple[float, ...] = (1.0, 0.0)

    def extend(self, series: Floats, steps: int) -> Floats:
        legs = list(np.diff(series, axis=0)[[max(len(series) - 3, 0), -1]])
        for _ in range(steps):
            legs.append(self.coefficients[0] * legs[-1] + self.coefficients[1] * legs[-2])
        return series[-1] + np.cumsum(legs[2:], axis=0)

    def fit(self, training: Examples, validation: Examples, run: Run) -> None:
        known = training[np.isfinite(training.truth_m[:, 0, 0])]
        legs = -np.diff(known.history.position_ago_m(self.timing.step_s * np.arange(3.0)), axis=1)
        before = legs.swapaxes(1, 2).reshape(-1, 2).astype(np.float64)
        self.coefficients = tuple(np.linalg.lstsq(before, known.truth_m[:, 0].ravel())[0])
