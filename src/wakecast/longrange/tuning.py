"""Fits the long-range model to a user's traffic. Its weights are tuned only where PyTorch is installed."""

from dataclasses import replace

import numpy as np

from wakecast.core.arrays import Arrays, Floats, batches
from wakecast.core.extras import is_installed
from wakecast.core.forecast import COVERAGE
from wakecast.longrange.examples import make_examples
from wakecast.longrange.mixture import Mixture
from wakecast.longrange.model import STRETCH_LEADS_S, LongRangeModel
from wakecast.longrange.voyages import VoyageMemory
from wakecast.training.recipe import Recipe
from wakecast.training.run import Run

_RECIPE = Recipe(epochs=4, batch_size=128, learning_rate=4e-3, weight_decay=0.02, patience=2)
_MOST_CASES = 30_000
_VALIDATION_SHARE = 0.15
# A shorter period has too few whole voyages to learn from.
_LEAST_PERIOD_S = 60 * 3600.0
_LEAST_VALIDATION_SHIPS = 10
# Beside the ships that calibrate the ellipses, the shipped size counts for this many.
_PRIOR_SHIPS = 20
_CASES_AT_ONCE = 1000


def fitted(memory: VoyageMemory, run: Run) -> LongRangeModel | None:
    """None if the traffic is too little to improve on the shipped model."""
    time_s = memory.fixes.time_s
    if not len(memory) or np.ptp(time_s) < _LEAST_PERIOD_S:
        return None
    random = np.random.default_rng(run.seed)
    count = min(run.max_cases, _MOST_CASES, 2 * len(memory))
    split_s = float(np.quantile(time_s, 1 - _VALIDATION_SHARE))
    validation = make_examples(memory, (split_s, np.inf), round(_VALIDATION_SHARE * count), random)
    if len(np.unique(validation.get("mmsi", []))) < _LEAST_VALIDATION_SHIPS:
        return None
    model = LongRangeModel.base()
    if is_installed("torch"):
        training = make_examples(memory, (-np.inf, split_s), count, random)
        model = replace(model, weights=_tuned(model.weights, training, validation, run))
    return replace(model, stretch=calibrated_stretch(model, validation))


def calibrated_stretch(model: LongRangeModel, examples: Arrays) -> Floats:
    """How much larger the ellipses must be to hold nine in ten of these ships that were under way."""
    reaches = []
    for rows in batches(len(examples["mmsi"]), _CASES_AT_ONCE):
        inputs = {name: part[rows].astype(np.float32) for name, part in examples.items()}
        mixture = Mixture.of(model.weights, inputs)
        miss_m = inputs["truth"] * inputs["unit_m"][:, None] - mixture.median_m
        in_ellipses = np.linalg.solve(mixture.ellipses(mixture.median_m), miss_m[..., None])
        reaches.append(np.linalg.norm(in_ellipses[..., 0], axis=1))
    reach = np.concatenate(reaches)

    stretch = model.stretch.copy()
    nearest = np.abs(np.log(examples["lead_s"][:, None] / STRETCH_LEADS_S)).argmin(axis=1)
    for number in range(len(stretch)):
        chosen = (nearest == number) & examples["under_way"]
        ships = len(np.unique(examples["mmsi"][chosen]))
        if ships:
            needed = np.quantile(reach[chosen], COVERAGE)
            stretch[number] += ships / (ships + _PRIOR_SHIPS) * (needed - stretch[number])
    return stretch


def _tuned(weights: Arrays, training: Arrays, validation: Arrays, run: Run) -> Arrays:
    from wakecast.forecasters.side_networks import tune
    from wakecast.longrange.loss import TrainableWays
    from wakecast.training.network import load_weights, weights_of

    if not training:
        return weights
    network = TrainableWays(training, run.seed)
    load_weights(network, weights)
    tune(network, training, validation, _RECIPE, run)
    return weights_of(network)
