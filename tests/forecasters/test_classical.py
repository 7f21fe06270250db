import numpy as np
import pytest
from statsmodels.tsa.arima.model import ARIMA
from statsmodels.tsa.holtwinters import ExponentialSmoothing
from traffic import reports

import wakecast
from wakecast.core.timing import Timing
from wakecast.forecasters import registry

SERIES = 0.5 * np.arange(40) + np.tile([3.0, -1, -4, 2], 10) + np.random.default_rng(0).normal(0, 0.3, 40)


def test_arima_agrees_with_statsmodels():
    model = registry.create("arima", Timing(), {})
    model.coefficients = (0.6, 0.25)
    assert model.extend(SERIES, 6) == pytest.approx(
        ARIMA(SERIES, order=(2, 1, 0)).filter([0.6, 0.25, 1]).forecast(6)
    )


def test_arima_finds_the_coefficients_that_made_the_tracks():
    legs_m = np.random.default_rng(0).normal(0, 60, (3000, 2))
    for step in range(2, len(legs_m)):
        legs_m[step] += 0.6 * legs_m[step - 1] + 0.3 * legs_m[step - 2]
    track = reports(60 * np.arange(3000), *legs_m.cumsum(axis=0).T)
    assert wakecast.train(track, "arima", horizon="5m").forecaster.coefficients == pytest.approx(
        (0.6, 0.3), abs=0.04
    )


def test_holt_winters_agrees_with_statsmodels():
    model = registry.create("holt-winters", Timing(), {"period": 4})
    model.coefficients = (0.5, 0.2, 0.3)
    trend = (SERIES[4:8].mean() - SERIES[:4].mean()) / 4
    level = SERIES[:4].mean() - 2.5 * trend
    start = {
        "initial_level": level,
        "initial_trend": trend,
        "initial_seasonal": SERIES[:4] - level - trend * np.arange(1, 5),
    }
    theirs = ExponentialSmoothing(
        SERIES, "add", seasonal="add", seasonal_periods=4, initialization_method="known", **start
    )
    fitted = theirs.fit(smoothing_level=0.5, smoothing_trend=0.2, smoothing_seasonal=0.3, optimized=False)
    assert model.extend(SERIES, 3) == pytest.approx(fitted.forecast(3))


def test_the_position_filter_follows_the_last_report_and_then_stands():
    # From P = 1: the gain is 1.1 / 1.11.
    assert registry.create("position-kalman", Timing(), {}).extend(np.array([0.0, 111]), 2) == pytest.approx(
        [110, 110]
    )
