"""The papers' metrics.

Each is a function of means over cases, so that one table of terms serves for the figure, for any group of
cases, and for resampling. Arrays are [case, step, field], and the first two fields are the position.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from wakecast.core.arrays import Floats
from wakecast.core.geodesy import distance_m, wrap_180
from wakecast.core.history import FIELDS, LAT, LON

TEST_ROUNDS, _SHARE_PER_ROUND = 100, 0.1


@dataclass(frozen=True)
class Answer:
    """What one trained model said of the cases, and what it cost."""

    forecast: Floats
    truth: Floats
    span: Floats  # of each field in the training data, for errors on the scale 0..1
    costs: dict[str, float] = field(default_factory=dict)
    curve: list[list[float]] = field(default_factory=list)  # epoch, training loss, validation score
    spread_m: Floats | None = None
    angular: tuple[int, ...] = ()  # fields whose errors go the short way round

    @property
    def error(self) -> Floats:
        error = self.forecast - self.truth
        error[..., self.angular] = wrap_180(error[..., self.angular])
        return error


class Metric(NamedTuple):
    name: str
    terms: Callable[[Answer], Floats]  # [case, term]
    combine: Callable[[Floats], Floats] = lambda means: means.mean(axis=-1)  # [..., term] to [...]


def _squares(answer: Answer) -> Floats:
    return (answer.error[..., :2] ** 2).mean(axis=1)


def _scaled_squares(answer: Answer) -> Floats:
    return _squares(answer) / answer.span[:2] ** 2


def _variances(answer: Answer) -> Floats:
    centred: Floats = answer.truth[..., :2] - answer.truth[0, 0, :2]
    centred = wrap_180(centred) if answer.angular else centred
    return np.concatenate([_squares(answer), centred.mean(axis=1), (centred**2).mean(axis=1)], axis=-1)


def _unexplained(means: Floats) -> Floats:
    return (means[..., :2] / np.maximum(means[..., 4:] - means[..., 2:4] ** 2, 1e-30)).mean(axis=-1)


def _rounds(answer: Answer) -> Floats:
    """Each round tests a random tenth of the windows, the same for every model."""
    drawn = np.random.default_rng(0).random((len(answer.truth), TEST_ROUNDS)) < _SHARE_PER_ROUND
    return np.concatenate([drawn * _scaled_squares(answer).mean(axis=1, keepdims=True), drawn], axis=-1)


def _deviation(means: Floats) -> Floats:
    return np.ma.std(np.ma.divide(means[..., :TEST_ROUNDS], means[..., TEST_ROUNDS:]), axis=-1)


def _distances_m(answer: Answer) -> Floats:
    ends = (fixes[..., field] for fixes in (answer.forecast, answer.truth) for field in (LAT, LON))
    return distance_m(*ends).mean(axis=1, keepdims=True)


def _percentages(answer: Answer) -> Floats:
    """DQE-STIEN divides by the forecast, not by the truth."""
    return 100 * (np.abs(answer.error[..., :2]) / np.maximum(np.abs(answer.forecast[..., :2]), 1e-12)).mean(
        axis=1
    )


def feature_mse(name: str) -> Metric:
    """On the scale 0..1, over the steps at which the feature is known."""
    index = FIELDS.index(name)

    def terms(answer: Answer) -> Floats:
        squares = (answer.error[..., index] / answer.span[index]) ** 2
        return np.stack([np.nansum(squares, axis=1), np.isfinite(squares).sum(axis=1)], axis=-1)

    return Metric(
        f"MSE {name}", terms, lambda means: means[..., 0] / np.where(means[..., 1] > 0, means[..., 1], np.nan)
    )


def cost(name: str) -> Metric:
    return Metric(name, lambda answer: np.full((len(answer.truth), 1), answer.costs.get(name, np.nan)))


DISTANCE = Metric("mean distance, m", _distances_m)
MAE = Metric("MAE", lambda answer: np.abs(answer.error[..., :2]).mean(axis=1))
MSE = Metric("MSE", _squares)
RMSE = Metric("RMSE", _squares, lambda means: np.sqrt(means).mean(axis=-1))
MAPE = Metric("MAPE, %", _percentages)
R2 = Metric("R²", _variances, lambda means: 1 - _unexplained(means))
UNEXPLAINED = Metric("1 - R²", _variances, _unexplained)
SCALED_MSE = Metric("scaled MSE", _scaled_squares)
ROUND_DEVIATION = Metric("its deviation over rounds", _rounds, _deviation)
VALIDATION_LOSS = cost("validation loss")
PARAMETERS, MEGAFLOPS, TRAINING_S, PREDICTING_S = map(
    cost, ("parameters", "MFLOPs", "training, s", "predicting, s")
)
