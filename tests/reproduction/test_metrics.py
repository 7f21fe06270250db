import numpy as np
import pytest
from sklearn import metrics as sklearn
from traffic import DEGREE_M

from wakecast.reproduction import metrics
from wakecast.reproduction.metrics import Outcome

RANDOM = np.random.default_rng(0)
TRUTH = RANDOM.normal(40, 2, (30, 4, 5))
NOISY = Outcome(TRUTH + RANDOM.normal(0, 1, TRUTH.shape), TRUTH, np.full(5, 2.0))


def value(metric, outcome):
    return metric.combine(metric.terms(outcome).mean(axis=0))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (metrics.MAE, sklearn.mean_absolute_error),
        (metrics.MSE, sklearn.mean_squared_error),
        (metrics.RMSE, sklearn.root_mean_squared_error),
        (metrics.R2, sklearn.r2_score),
        (metrics.SCALED_MSE, lambda truth, forecast: sklearn.mean_squared_error(truth / 2, forecast / 2)),
        (metrics.MAPE, lambda truth, forecast: 100 * sklearn.mean_absolute_percentage_error(forecast, truth)),
    ],
)
def test_metrics_agree_with_scikit_learn(ours, theirs):
    truth, forecast = (part[..., :2].reshape(-1, 2) for part in (NOISY.truth, NOISY.forecast))
    assert value(ours, NOISY) == pytest.approx(theirs(truth, forecast))


def test_a_worked_example_across_180_degrees_and_north():
    truth = np.array([[[179.5, 0, 10, 359, np.nan], [179.5, 0, 10, 359, 10]]])
    forecast = np.array([[[-179.5, 0, 12, 1, 0], [179.5, 3, 10, 359, 46]]])
    outcome = Outcome(forecast, truth, np.array([1, 1, 20, 360, 360]), angular=(0, 3, 4))
    assert value(metrics.DISTANCE, outcome) == pytest.approx(2 * DEGREE_M)
    assert value(metrics.MAE, outcome) == 1
    by_feature = [value(metrics.feature_mse(name), outcome) for name in ("sog", "cog", "heading")]
    assert by_feature == pytest.approx([0.1**2 / 2, (2 / 360) ** 2 / 2, 0.1**2])


def test_the_deviation_over_rounds_is_that_of_a_tenth_of_the_cases():
    errors = RANDOM.exponential(1, 4000)
    outcome = Outcome(np.sqrt(errors)[:, None, None] * np.ones(2), np.zeros((4000, 1, 2)), np.ones(2))
    assert value(metrics.ROUND_DEVIATION, outcome) == pytest.approx(errors.std() / 400**0.5, rel=0.2)
