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
# The smoothing factors that Holt-Winters tries.
_LEVEL_FACTORS = (0.5, 0.8, 1.0)
_TREND_FACTORS = (0.03, 0.1, 0.3, 0.6, 1.0)
_SEASON_FACTORS = (0.0, 0.2)
_ARIMA_ORDER = 2


class SeriesModel(Forecaster):
    """Carries on a series [step, ...], oldest first, with a few coefficients."""

    coefficients: tuple[float, ...]

    def extend(self, series: Floats, steps: int) -> Floats:
        raise NotImplementedError

    def forecast(self, history: History) -> Forecast:
        oldest_first_m = history.past_m.swapaxes(0, 1)[::-1].astype(np.float64)
        path_m = self.extend(oldest_first_m, len(self.timing.leads_s))
        return Forecast(path_m.swapaxes(0, 1), default_spread_m(history))

    def state(self) -> Arrays:
        return {"coefficients": np.array(self.coefficients)}

    def restore(self, state: Arrays) -> None:
        self.coefficients = tuple(state["coefficients"])


class PositionKalman(SeriesModel):
    """A = H = P = I, Q = 0.1 I and R = 0.01 I. It has no velocity, so it forecasts that ships stop."""

    coefficients = (0.1, 0.01)  # Q and R

    def extend(self, series: Floats, steps: int) -> Floats:
        process_noise, measurement_noise = self.coefficients
        position = series[0]
        variance = 1.0
        for measured in series[1:]:
            predicted_variance = variance + process_noise
            gain = predicted_variance / (predicted_variance + measurement_noise)
            position = position + gain * (measured - position)
            variance = gain * measurement_noise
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
        alpha, beta, gamma = self.coefficients  # the smoothing of the level, the trend and the season
        has_season = len(series) >= 2 * self.settings.period
        period = self.settings.period if has_season else 1
        level, trend, season = _starting_state(series, period)
        for step, value in enumerate(series):
            expected = level + trend
            error = value - expected - season[step % period]
            level = expected + alpha * error
            trend = trend + alpha * beta * error
            if has_season:
                season[step % period] += gamma * error
        ahead = np.arange(1, steps + 1)
        return level + np.multiply.outer(ahead, trend) + season[(len(series) - 1 + ahead) % period]

    def fit(self, training: Examples, validation: Examples, run: Run) -> None:
        sample = training[:: 1 + len(training) // _FITTING_CASES]

        def error_m(coefficients: tuple[float, ...]) -> float:
            self.coefficients = coefficients
            return float(np.nanmean(length(self.forecast(sample.history).path_m - sample.truth_m)))

        candidates = itertools.product(_LEVEL_FACTORS, _TREND_FACTORS, _SEASON_FACTORS)
        self.coefficients = min(candidates, key=error_m)


def _starting_state(series: Floats, period: int) -> tuple[Floats, Floats, Floats]:
    """The level, trend and season just before a series, from the means of its first two periods."""
    first_mean = series[:period].mean(axis=0)
    second_mean = series[period : 2 * period].mean(axis=0)
    trend = (second_mean - first_mean) / period
    level = first_mean - trend * (period + 1) / 2
    steps_from_middle = np.arange(period) - (period - 1) / 2
    season = series[:period] - first_mean - np.multiply.outer(steps_from_middle, trend)
    return level, trend, season


class Arima(SeriesModel):
    """ARIMA(2,1,0): each leg is a weighted sum of the two before, fitted by least squares on all ships."""

    learns = True
    coefficients: tuple[float, ...] = (1.0, 0.0)

    def extend(self, series: Floats, steps: int) -> Floats:
        last_weight, earlier_weight = self.coefficients
        past_legs = np.diff(series, axis=0)
        earlier_leg = past_legs[-2] if len(past_legs) > 1 else past_legs[-1]
        legs = [earlier_leg, past_legs[-1]]
        for _ in range(steps):
            legs.append(last_weight * legs[-1] + earlier_weight * legs[-2])
        return series[-1] + np.cumsum(legs[_ARIMA_ORDER:], axis=0)

    def fit(self, training: Examples, validation: Examples, run: Run) -> None:
        known = training[np.isfinite(training.truth_m[:, 0, 0])]
        lags_s = self.timing.step_s * np.arange(_ARIMA_ORDER + 1.0)
        legs_m = -np.diff(known.history.position_ago_m(lags_s), axis=1)  # [case, leg, axis], newest first
        # One equation for each case and axis.
        past_legs_m = legs_m.swapaxes(1, 2).reshape(-1, _ARIMA_ORDER).astype(np.float64)
        next_leg_m = known.truth_m[:, 0].ravel()
        solution, *_ = np.linalg.lstsq(past_legs_m, next_leg_m)
        self.coefficients = tuple(solution)
