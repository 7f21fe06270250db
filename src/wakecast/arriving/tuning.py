"""Tunes the model of arrivals to a user's traffic. It needs PyTorch."""

import numpy as np

from wakecast.arriving.asking import Traffic
from wakecast.arriving.examples import make_examples
from wakecast.arriving.loss import TrainableArrivals
from wakecast.arriving.model import ArrivalModel
from wakecast.core.arrays import Arrays, join
from wakecast.forecasters.side_networks import tune
from wakecast.training.network import load_weights, weights_of
from wakecast.training.recipe import Recipe
from wakecast.training.run import Run

_RECIPE = Recipe(epochs=3, batch_size=128, learning_rate=1.5e-3, weight_decay=0.01, patience=2)
_MOST_CASES = 30_000
_VALIDATION_SHARE = 0.15
# The share of the cases that are asked about each time.
_SHARE_BY_WITHIN_S = {2700.0: 0.2, 5400.0: 0.3, 9000.0: 0.4, 21_600.0: 0.1}
# With fewer, validation cannot tell better weights from luckier ones.
_LEAST_VALIDATION_CASES = 300


def tuned(base: ArrivalModel, traffic: Traffic, split_s: float, run: Run) -> ArrivalModel:
    """Learn from the traffic before `split_s`. Returns `base` if that is no better on the later traffic."""
    random = np.random.default_rng(run.seed)
    count = min(run.max_cases, _MOST_CASES)
    validation = _examples(traffic, (split_s, np.inf), _VALIDATION_SHARE * count, random)
    if len(validation.get("ship", ())) < _LEAST_VALIDATION_CASES:
        return base
    training = _examples(traffic, (-np.inf, split_s), count, random)
    if not training:
        return base
    network = TrainableArrivals(training, run.seed)
    load_weights(network, base.weights)
    improved = tune(network, training, validation, _RECIPE, run)
    return ArrivalModel(weights_of(network)) if improved else base


def _examples(
    traffic: Traffic, period_s: tuple[float, float], count: float, random: np.random.Generator
) -> Arrays:
    parts = [
        part
        for within_s, share in _SHARE_BY_WITHIN_S.items()
        for part in make_examples(traffic, period_s, within_s, round(share * count), random)
    ]
    return join(parts) if parts else {}
