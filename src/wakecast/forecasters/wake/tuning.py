"""Tunes `wake`'s two networks to a user's traffic: first the path's, and then the mixture's."""

import logging

import numpy as np

from wakecast.core.arrays import Arrays
from wakecast.core.history import Examples
from wakecast.forecasters.side_networks import tune
from wakecast.forecasters.wake.features import training_arrays
from wakecast.forecasters.wake.layers import LayerSize
from wakecast.forecasters.wake.loss import TrainableWake
from wakecast.forecasters.wake.mixture import features as mixture_features
from wakecast.forecasters.wake.mixture.loss import TrainableMixture
from wakecast.forecasters.wake.settings import WakeSettings
from wakecast.forecasters.wake.weights import Weights
from wakecast.training.loop import train_network
from wakecast.training.network import load_weights, weights_of
from wakecast.training.recipe import Recipe
from wakecast.training.run import Run

log = logging.getLogger(__name__)

_PATH_EPOCHS = 8
_PATH_EPOCHS_FROM_NOTHING = 12
_MIXTURE_RECIPE = Recipe(epochs=4, learning_rate=2e-3, patience=2)
_MIXTURE_CASES = 80_000


def tuned(
    base: Weights | None,
    sizes: dict[str, LayerSize],
    settings: WakeSettings,
    training: Examples,
    validation: Examples,
    run: Run,
) -> Weights:
    """Each network keeps its `base` weights unless tuning does better on validation."""
    path = _tuned_path(base.path if base else None, sizes, settings, training, validation, run)
    some = np.unique(np.linspace(0, len(training) - 1, _MIXTURE_CASES).astype(np.intp))
    arrays = mixture_features.training_arrays(path, training[some])
    network = TrainableMixture(arrays, settings.dropout, run.seed)
    if base and base.mixture:
        load_weights(network, base.mixture)
    tune(network, arrays, mixture_features.training_arrays(path, validation), _MIXTURE_RECIPE, run)
    if run.checkpoint:
        run.checkpoint.unlink(missing_ok=True)
    return Weights(path, weights_of(network))


def _tuned_path(
    base: Arrays | None,
    sizes: dict[str, LayerSize],
    settings: WakeSettings,
    training: Examples,
    validation: Examples,
    run: Run,
) -> Arrays:
    arrays = training_arrays(training)
    network = TrainableWake(sizes, settings.dropout, run.seed)
    if base:
        load_weights(network, base)
    else:
        network.note_inputs(arrays)
    epochs = _PATH_EPOCHS if base else _PATH_EPOCHS_FROM_NOTHING
    recipe = Recipe(epochs, learning_rate=settings.learning_rate, weight_decay=settings.weight_decay)
    improved = train_network(network, arrays, training_arrays(validation), recipe, run, keep_checkpoint=True)
    if base and run.progress and not improved:
        log.info("Tuning did no better on the validation part, so the base weights are kept")
    return weights_of(network)
