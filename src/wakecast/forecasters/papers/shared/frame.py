"""A frame decides what a network's numbers mean, so that any network runs in any frame."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from torch import Tensor, nn

from wakecast.core.arrays import Arrays, Bools, Floats, Ints, Rows
from wakecast.training.network import Batch

# A position is two numbers. They come first in a fix, and in a network's output.
POSITION_CHANNELS = 2
POSITION = slice(POSITION_CHANNELS)


@dataclass(frozen=True)
class Window(Rows):
    """What is known of each case at its cut-off."""

    past: Floats  # [case, step, field], oldest first
    neighbours: Floats | None = None  # [case, ship, step, field]; NaN where there is no ship


class Sizes(NamedTuple):
    """What a network is built for."""

    window: int  # steps of the past
    inputs: int  # channels per step of the past
    position_inputs: int  # the first inputs, which say where the ship is; the rest say how it moves
    steps: int  # of the future
    means: int  # values forecast per step
    outputs: int  # channels per step of the future: the means, and then those of a Gaussian

    @property
    def has_gaussian(self) -> bool:
        return self.outputs > self.means


class Inputs(NamedTuple):
    """What a network is given."""

    past: Tensor  # [case, window, inputs]
    start: Tensor  # [case, means]: the last known point, in the terms of the output
    teacher: Tensor | None = None  # [case, steps, means]: the truth, only while training by teacher forcing
    neighbours: Tensor | None = None  # [case, ship, step, inputs]
    present: Tensor | None = None  # [case, ship]


class Frame(nn.Module):
    """Turns windows into a network's inputs, and the network's output into a forecast."""

    sizes: Sizes

    def fit(self, window: Window, truth: Floats, visit: Ints) -> None:
        """Take scales or places from the training cases. Those of one `visit` are one passage of one ship."""
        raise NotImplementedError

    def encode(self, window: Window, truth: Floats | None = None) -> Arrays:
        """The arrays that batches are cut from. With the truth, they include `truth` and `known`."""
        raise NotImplementedError

    def inputs(self, batch: Batch) -> Inputs:
        raise NotImplementedError

    def teacher(self, batch: Batch) -> Tensor:
        """The truth, in the terms of the output."""
        return batch["truth"]

    def loss(self, output: Tensor, batch: Batch) -> Tensor:
        """What training minimises."""
        raise NotImplementedError

    def score(self, output: Tensor, batch: Batch) -> Tensor:
        """What validation chooses the best epoch by."""
        return self.loss(output, batch)

    def decode(self, window: Window, output: Tensor) -> tuple[Floats, Floats | None]:
        """The future in the terms of the past, and for Gaussians the `spread_m` of a `Forecast`."""
        raise NotImplementedError


def present_ships(neighbours: Floats) -> Bools:
    """[case, ship]: which places among the neighbours hold a ship."""
    return np.isfinite(neighbours[..., 0, 0])


def masked_mean(values: Tensor, known: Tensor) -> Tensor:
    return (values * known).sum() / known.sum().clamp(min=1)
