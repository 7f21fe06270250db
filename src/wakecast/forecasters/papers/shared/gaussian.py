"""The bivariate Gaussian that some networks give for a position.

Its three numbers follow the means in a network's output: two log deviations, then a correlation.
"""

import math

import torch
from torch import Tensor

from wakecast.core.arrays import Floats
from wakecast.core.forecast import COVERAGE

GAUSSIAN_CHANNELS = 3

# These limits keep the likelihood finite.
_LOG_DEVIATION_RANGE = (-10, 5)
_MAX_CORRELATION = 0.99
# In two dimensions, the share 1 - exp(-r^2 / 2) lies within r deviations.
_DEVIATIONS_TO_COVER = math.sqrt(-2 * math.log(1 - COVERAGE))


def gaussian(output: Tensor) -> tuple[Tensor, Tensor]:
    """The deviations [..., 2] and the correlation [...] in a network's output."""
    log_deviation = output[..., -GAUSSIAN_CHANNELS:-1].clamp(*_LOG_DEVIATION_RANGE)
    correlation = _MAX_CORRELATION * output[..., -1].tanh()
    return log_deviation.exp(), correlation


def gaussian_loss(error: Tensor, output: Tensor) -> Tensor:
    """The negative log likelihood of an error [..., 2].

    With the error (x, y) in units of the deviations sx and sy, and the correlation r, it is

        (x^2 - 2 r x y + y^2) / (2 (1 - r^2)) + log(2 pi sx sy sqrt(1 - r^2))
    """
    deviation, correlation = gaussian(output)
    x, y = (error / deviation).unbind(-1)
    determinant = 1 - correlation**2
    mahalanobis_squared = (x**2 - 2 * correlation * x * y + y**2) / determinant
    return (mahalanobis_squared + determinant.log()) / 2 + deviation.log().sum(-1) + math.log(2 * math.pi)


def gaussian_spread(output: Tensor) -> Floats:
    """[..., 2, 2]: maps the unit circle to the ellipse that holds 90% of the Gaussian."""
    deviation, correlation = gaussian(output)
    # The Cholesky factor of the correlation matrix.
    first_row = torch.stack([torch.ones_like(correlation), torch.zeros_like(correlation)], -1)
    second_row = torch.stack([correlation, (1 - correlation**2).sqrt()], -1)
    factor = torch.stack([first_row, second_row], -2)
    return (_DEVIATIONS_TO_COVER * deviation[..., None] * factor).numpy()


def sample_errors_m(spread_m: Floats, standard_normal: Floats) -> Floats:
    """Turn standard normal numbers [..., 2] into samples of the Gaussians that have these ellipses."""
    return ((spread_m / _DEVIATIONS_TO_COVER) @ standard_normal[..., None])[..., 0]
