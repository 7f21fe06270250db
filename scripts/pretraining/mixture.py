"""The second stage: the network that weighs and shapes the mixture around a path network's forecasts."""

import polars as pl

from pretraining.views import make_examples
from wakecast.core.arrays import Arrays
from wakecast.forecasters.wake.mixture.features import training_arrays
from wakecast.forecasters.wake.mixture.loss import TrainableMixture
from wakecast.training.loop import train_network
from wakecast.training.network import weights_of
from wakecast.training.recipe import Recipe
from wakecast.training.run import Run

CASES = 1_200_000
RECIPE = Recipe(epochs=6, batch_size=512, learning_rate=5e-3)


def pretrain_mixture(reports: pl.DataFrame, path_weights: Arrays, run: Run) -> Arrays:
    # Another seed draws other cases than those that the path network has seen.
    training, validation = make_examples(
        reports, run.max_cases, run.seed + 1, lambda examples: training_arrays(path_weights, examples)
    )
    network = TrainableMixture(training, dropout=0.0, seed=run.seed)
    train_network(network, training, validation, RECIPE, run)
    return weights_of(network)
