"""A frame decides what a network's numbers mean, so that any network runs in any frame."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from wakecast.core.arrays import Arrays, Floats, Ints, Rows
from wakecast.core.forecast import COVERAGE
from wakecast.training.loop import Batch

# A bivariate Gaussian takes two log deviations and a correlation, which follow the means in the output.
GAUSSIAN_NUMBERS = 3
_DEVIATIONS_TO_COVER = math.sqrt(-2 * math.log(1 - COVERAGE))


@dataclass(frozen=True)
class Window(Rows):
    past: Floats  # [case, step, field], oldest first
    neighbours: Floats | None = None  # [case, ship, step, field]


class Sizes(NamedTuple):
    """What a network is built for."""

    window: int
    inputs: int  # per step; the first `position_inputs` of them say where the ship is, the rest how it moves
    position_inputs: int
    steps: int
    means: int  # per step
    outputs: int  # the means, and then a Gaussian's other numbers


class Inputs(NamedTuple):
    """What a network is given."""

    past: Tensor  # [case, window, inputs]
    start: Tensor  # [case, means]: the last known point, in the terms of the output
    teacher: Tensor | None = None  # [case, steps, means]: the truth, only while training by teacher forcing
    neighbours: Tensor | None = None  # [case, ship, step, inputs]
    present: Tensor | None = None  # [case, ship]


class Frame(nn.Module):
    sizes: Sizes

    def fit(self, window: Window, truth: Floats, visit: Ints) -> None:
        """Take scales or places from the training cases. Those of one `visit` are one passage of one ship."""
        raise NotImplementedError

    def encode(self, window: Window, truth: Floats | None = None) -> Arrays:
        """With the truth, the result has `truth` and `known` too."""
        raise NotImplementedError

    def inputs(self, batch: Batch) -> Inputs:
        raise NotImplementedError

    def loss(self, output: Tensor, batch: Batch) -> Tensor:
        raise NotImplementedError

    def score(self, output: Tensor, batch: Batch) -> Tensor:
        return self.loss(output, batch)

    def decode(self, window: Window, output: Tensor) -> tuple[Floats, Floats | None]:
        """The future in the terms of the past, and for Gaussians the `spread_m` of a `Forecast`."""
        raise NotImplementedError


def gaussian(numbers: Tensor) -> tuple[Tensor, Tensor]:
    """The two deviations and the correlation that a network's last three numbers stand for."""
    return numbers[..., -3:-1].clamp(-10, 5).exp(), 0.99 * numbers[..., -1].tanh()


def gaussian_loss(miss: Tensor, numbers: Tensor) -> Tensor:
    """The negative log likelihood of a miss [..., 2] under a bivariate Gaussian."""
    deviation, correlation = gaussian(numbers)
    x, y = (miss / deviation).unbind(-1)
    free = 1 - correlation**2
    distance = (x**2 - 2 * correlation * x * y + y**2) / free
    return (distance + free.log()) / 2 + deviation.log().sum(-1) + math.log(2 * math.pi)


def gaussian_spread(numbers: Tensor) -> Floats:
    """[..., 2, 2]: maps the unit circle to the ellipse that holds 90% of a Gaussian."""
    deviation, correlation = gaussian(numbers)
    shape = [
        torch.ones_like(correlation),
        torch.zeros_like(correlation),
        correlation,
        (1 - correlation**2).sqrt(),
    ]
    return (
        _DEVIATIONS_TO_COVER * deviation[..., None] * torch.stack(shape, -1).unflatten(-1, (2, 2))
    ).numpy()


def deviations(spread_m: Floats) -> Floats:
    """The inverse of the scaling in `gaussian_spread`: maps standard normal numbers to samples."""
    return spread_m / _DEVIATIONS_TO_COVER


def mean_of(values: Tensor, known: Tensor) -> Tensor:
    return (values * known).sum() / known.sum().clamp(min=1)
