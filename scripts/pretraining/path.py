"""The first stage: the network that gives `wake`'s one path and its ellipses."""

import polars as pl

from pretraining.views import make_examples
from wakecast.core.arrays import Arrays
from wakecast.core.timing import Timing
from wakecast.forecasters.wake.features import training_arrays
from wakecast.forecasters.wake.forecaster import Wake
from wakecast.forecasters.wake.loss import TrainableWake
from wakecast.forecasters.wake.settings import WakeSettings
from wakecast.training.loop import train_network
from wakecast.training.network import weights_of
from wakecast.training.recipe import Recipe
from wakecast.training.run import Run

CASES = 2_000_000
RECIPE = Recipe(epochs=6, batch_size=512, learning_rate=4e-3)


def pretrain_path(reports: pl.DataFrame, run: Run) -> Arrays:
    training, validation = make_examples(reports, run.max_cases, run.seed, training_arrays)
    network = TrainableWake(Wake(Timing(), WakeSettings()).sizes, dropout=0.0, seed=run.seed)
    network.note_inputs(training)
    train_network(network, training, validation, RECIPE, run)
    return weights_of(network)
