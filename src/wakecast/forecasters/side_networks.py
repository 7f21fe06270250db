"""Builds and tunes the small networks beside a forecaster's own: the mixture, arrivals and long range."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from torch import nn

from wakecast.core.arrays import Arrays
from wakecast.training.loop import train_network
from wakecast.training.network import Network, seeded
from wakecast.training.recipe import Recipe
from wakecast.training.run import Run

# Output layers start small, but not at zero: their channels must be able to become different.
_OUTPUT_WEIGHT_SHARE = 0.1


def add_layers(
    network: Network, sizes: Mapping[str, tuple[int, int]], output_layers: Collection[str], seed: int
) -> None:
    """Add a linear layer for each name in `sizes`, which gives its inputs and outputs."""
    with seeded(seed):
        for name, size in sizes.items():
            layer = nn.Linear(*size)
            if name in output_layers:
                layer.weight.data *= _OUTPUT_WEIGHT_SHARE
            network.add_module(name, layer)


def tune(network: Network, training: Arrays, validation: Arrays, recipe: Recipe, run: Run) -> bool:
    """As `train_network`. The run's checkpoint and callback are the forecaster's, and so are not used."""
    epochs = min(run.epochs or recipe.epochs, recipe.epochs)
    own_run = replace(run, epochs=epochs, checkpoint=None, on_epoch=None)
    return train_network(network, training, validation, recipe, own_run)
