"""The papers' metrics.

Each is a function of means over cases, so that one table of terms serves for the figure, for any group of
cases, and for resampling. Arrays are [case, step, field], and the first two fields are the position.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from wakecast.core.arrays import Floats
from wakecast.core.geodesy import distance_m, wrap_180
from wakecast.core.history import FIELDS, LAT, LON

_POSITION = slice(2)
_TEST_ROUNDS = 100
_SHARE_PER_ROUND = 0.1
# These avoid a division by zero.
_MIN_VARIANCE = 1e-30
_MIN_DIVISOR = 1e-12


@dataclass(frozen=True)
class Outcome:
    """What one trained model forecast for the test cases, and what that cost."""

    forecast: Floats
    truth: Floats
    span: Floats  # of each field in the training data, for errors on the scale 0..1
    costs: dict[str, float] = field(default_factory=dict)
    curve: list[list[float]] = field(default_factory=list)  # epoch, training loss, validation score
    spread_m: Floats | None = None
    angular: tuple[int, ...] = ()  # fields whose errors go the short way round
    converged: bool | None = None  # None for a yardstick, which is no network of the papers
    max_epochs: int = 0  # that its training was allowed

    @property
    def error(self) -> Floats:
        error = self.forecast - self.truth
        error[..., self.angular] = wrap_180(error[..., self.angular])
        return error


def _mean_of_terms(means: Floats) -> Floats:
    return means.mean(axis=-1)


class Metric(NamedTuple):
    """Its value is `combine` of the means over cases of its `terms`."""

    name: str
    terms: Callable[[Outcome], Floats]  # [case, term]
    combine: Callable[[Floats], Floats] = _mean_of_terms  # [..., term] to [...]


def _absolute_errors(outcome: Outcome) -> Floats:
    return np.abs(outcome.error[..., _POSITION]).mean(axis=1)


def _squared_errors(outcome: Outcome) -> Floats:
    return (outcome.error[..., _POSITION] ** 2).mean(axis=1)


def _scaled_squared_errors(outcome: Outcome) -> Floats:
    return _squared_errors(outcome) / outcome.span[_POSITION] ** 2


def _mean_of_roots(means: Floats) -> Floats:
    return np.sqrt(means).mean(axis=-1)


def _variance_terms(outcome: Outcome) -> Floats:
    """For both coordinates: the squared error, the truth, and the truth squared."""
    # Measured from the first case, so that the variance loses no digits and can span 180 degrees.
    truth: Floats = outcome.truth[..., _POSITION] - outcome.truth[0, 0, _POSITION]
    if outcome.angular:
        truth = wrap_180(truth)
    return np.concatenate([_squared_errors(outcome), truth.mean(axis=1), (truth**2).mean(axis=1)], axis=-1)


def _unexplained_share(means: Floats) -> Floats:
    squared_error, truth, truth_squared = np.split(means, 3, axis=-1)
    variance = np.maximum(truth_squared - truth**2, _MIN_VARIANCE)
    return (squared_error / variance).mean(axis=-1)


def _round_terms(outcome: Outcome) -> Floats:
    """For each round, a case's error if it is drawn; then for each round, whether it is drawn.

    Each round tests a random tenth of the cases, the same for every model.
    """
    drawn = np.random.default_rng(0).random((len(outcome.truth), _TEST_ROUNDS)) < _SHARE_PER_ROUND
    errors = _scaled_squared_errors(outcome).mean(axis=1, keepdims=True)
    return np.concatenate([np.where(drawn, errors, 0), drawn], axis=-1)


def _deviation_over_rounds(means: Floats) -> Floats:
    errors, drawn = np.split(means, 2, axis=-1)
    # A round that drew no case is masked, and so left out.
    return np.ma.std(np.ma.divide(errors, drawn), axis=-1)


def _distances_m(outcome: Outcome) -> Floats:
    forecast = outcome.forecast
    truth = outcome.truth
    distances_m = distance_m(forecast[..., LAT], forecast[..., LON], truth[..., LAT], truth[..., LON])
    return distances_m.mean(axis=1, keepdims=True)


def _percentage_errors(outcome: Outcome) -> Floats:
    """DQE-STIEN divides by the forecast, not by the truth."""
    divisor = np.maximum(np.abs(outcome.forecast[..., _POSITION]), _MIN_DIVISOR)
    return 100 * (np.abs(outcome.error[..., _POSITION]) / divisor).mean(axis=1)


def feature_mse(name: str) -> Metric:
    """On the scale 0..1, over the steps at which the feature is known."""
    index = FIELDS.index(name)

    def terms(outcome: Outcome) -> Floats:
        squares = (outcome.error[..., index] / outcome.span[index]) ** 2
        return np.stack([np.nansum(squares, axis=1), np.isfinite(squares).sum(axis=1)], axis=-1)

    def combine(means: Floats) -> Floats:
        squares, known_steps = np.moveaxis(means, -1, 0)
        return squares / np.where(known_steps > 0, known_steps, np.nan)

    return Metric(f"MSE {name}", terms, combine)


def cost(name: str) -> Metric:
    """One of an outcome's `costs`, which is the same for every case."""
    return Metric(name, lambda outcome: np.full((len(outcome.truth), 1), outcome.costs.get(name, np.nan)))


DISTANCE = Metric("mean distance, m", _distances_m)
MAE = Metric("MAE", _absolute_errors)
MSE = Metric("MSE", _squared_errors)
RMSE = Metric("RMSE", _squared_errors, _mean_of_roots)
MAPE = Metric("MAPE, %", _percentage_errors)
R2 = Metric("R²", _variance_terms, lambda means: 1 - _unexplained_share(means))
UNEXPLAINED = Metric("1 - R²", _variance_terms, _unexplained_share)
SCALED_MSE = Metric("scaled MSE", _scaled_squared_errors)
ROUND_DEVIATION = Metric("its deviation over rounds", _round_terms, _deviation_over_rounds)
VALIDATION_LOSS = cost("validation loss")
PARAMETERS = cost("parameters")
MEGAFLOPS = cost("MFLOPs")
BATCHES = cost("batches")
LEARNING_RATE = cost("learning rate")
TRAINING_S = cost("training, s")
PREDICTING_S = cost("predicting, s")
