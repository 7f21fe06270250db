"""The papers' own frame: absolute values, scaled to 0..1, with a squared-error or likelihood loss."""

import numpy as np
import torch
from torch import Tensor

from wakecast.core.arrays import Arrays, Floats, Ints
from wakecast.core.geodesy import EARTH_RADIUS_M, angle_deg, rotation, unit_vector, wrap_180
from wakecast.core.history import COG, LAT, LON
from wakecast.forecasters.papers.shared.frame import (
    POSITION,
    POSITION_CHANNELS,
    Frame,
    Inputs,
    Sizes,
    Window,
    masked_mean,
    present_ships,
)
from wakecast.forecasters.papers.shared.gaussian import gaussian_loss, gaussian_spread
from wakecast.training.network import Batch

# A column that hardly varies must not be blown up.
_MIN_UNIT = 0.01


class MinMaxFrame(Frame):
    """For any table of series. Its first columns are the inputs, and the first of those are forecast.

    A missing input takes its column's mean. A missing truth is left out of the loss.

    With `standardise`, the layers read and write values with a mean of 0 and a deviation of 1, and learn
    several times sooner. That is a linear map at each end, which their first and last weights could absorb.
    The loss stays on the scale 0..1.
    """

    low: Tensor
    span: Tensor
    mean: Tensor
    # On the scale 0..1: what the layers know as 0, and as a difference of 1.
    origin: Tensor
    unit: Tensor

    def __init__(self, sizes: Sizes, standardise: bool = False) -> None:
        super().__init__()
        self.sizes = sizes
        self.standardise = standardise
        self.register_buffer("origin", torch.zeros(sizes.inputs), persistent=standardise)
        self.register_buffer("unit", torch.ones(sizes.inputs), persistent=standardise)
        for name in ("low", "span", "mean"):
            self.register_buffer(name, torch.zeros(sizes.inputs, dtype=torch.float64))

    def fit(self, window: Window, truth: Floats, visit: Ints) -> None:
        values = np.ma.masked_invalid(self._columns(np.concatenate([window.past, truth], axis=1)))
        cases_and_steps = (0, 1)
        low = values.min(cases_and_steps).filled(0)
        high = values.max(cases_and_steps).filled(0)
        self.low = torch.tensor(low)
        self.span = torch.tensor(np.where(high > low, high - low, 1))
        self.mean = torch.tensor(values.mean(cases_and_steps).filled(0))
        if self.standardise:
            deviation = torch.tensor(values.std(cases_and_steps).filled(0))
            self.origin = ((self.mean - self.low) / self.span).float()
            self.unit = (deviation / self.span).clamp(min=_MIN_UNIT).float()

    def encode(self, window: Window, truth: Floats | None = None) -> Arrays:
        arrays: Arrays = {"past": self._scaled(window.past)}
        if window.neighbours is not None:
            arrays["neighbours"] = self._scaled(window.neighbours)
            arrays["present"] = present_ships(window.neighbours)
        if truth is not None:
            arrays["truth"] = self._scaled(truth)[..., : self.sizes.means]
            arrays["known"] = np.isfinite(truth[..., : self.sizes.means])
        return arrays

    def inputs(self, batch: Batch) -> Inputs:
        past = self._for_layers(batch["past"])
        neighbours = batch.get("neighbours")
        return Inputs(
            past=past,
            start=past[:, -1, : self.sizes.means],
            neighbours=None if neighbours is None else self._for_layers(neighbours),
            present=batch.get("present"),
        )

    def teacher(self, batch: Batch) -> Tensor:
        return self._for_layers(batch["truth"])

    def loss(self, output: Tensor, batch: Batch) -> Tensor:
        if not self.sizes.has_gaussian:
            return self.score(output, batch)
        error = batch["truth"] - self._means(output)
        known = batch["known"]
        # The Gaussian is over the position. Speed and course, for feeding back, get a squared error.
        motion = slice(POSITION_CHANNELS, None)
        unit = self.unit[POSITION]
        surprise = gaussian_loss(error[..., POSITION] / unit, output) + unit.log().sum()
        position_loss = masked_mean(surprise, known[..., LON])
        motion_loss = masked_mean(error[..., motion] ** 2, known[..., motion])
        return position_loss + motion_loss

    def score(self, output: Tensor, batch: Batch) -> Tensor:
        """The squared error; for a Gaussian, that of its mean.

        A decoder that was taught with the truth is too sure of itself on its own output. There its likelihood
        gets worse while its forecasts get better.
        """
        squares = (batch["truth"] - self._means(output)) ** 2
        scored = POSITION if self.sizes.has_gaussian else slice(None)
        return masked_mean(squares[..., scored], batch["known"][..., scored])

    def decode(self, window: Window, output: Tensor) -> tuple[Floats, Floats | None]:
        means = self.sizes.means
        cases, steps, _ = output.shape
        future = np.full((cases, steps, window.past.shape[-1]), np.nan)
        future[..., :means] = (self._means(output) * self.span[:means] + self.low[:means]).numpy()
        return future, None

    def _for_layers(self, scaled: Tensor) -> Tensor:
        columns = scaled.shape[-1]
        return (scaled - self.origin[:columns]) / self.unit[:columns]

    def _means(self, output: Tensor) -> Tensor:
        """What the layers forecast, on the scale 0..1."""
        means = self.sizes.means
        return output[..., :means] * self.unit[:means] + self.origin[:means]

    def _columns(self, values: Floats) -> Floats:
        return values[..., : self.sizes.inputs].copy()

    def _scaled(self, values: Floats) -> Floats:
        values = self._columns(values)
        values = np.where(np.isnan(values), self.mean.numpy(), values)
        return ((values - self.low.numpy()) / self.span.numpy()).astype(np.float32)


class PaperFrame(MinMaxFrame):
    """For fixes. Course and heading are plain numbers, as in the papers, so 359 and 0 are far apart."""

    middle_lon: Tensor

    def __init__(self, sizes: Sizes, standardise: bool = False) -> None:
        super().__init__(sizes, standardise)
        self.register_buffer("middle_lon", torch.zeros((), dtype=torch.float64))

    def fit(self, window: Window, truth: Floats, visit: Ints) -> None:
        mean_direction = unit_vector(window.past[:, -1, LON]).mean(axis=0)
        self.middle_lon = torch.tensor(float(angle_deg(mean_direction)), dtype=torch.float64)
        super().fit(window, truth, visit)

    def decode(self, window: Window, output: Tensor) -> tuple[Floats, Floats | None]:
        fixes, _ = super().decode(window, output)
        fixes[..., LON] = wrap_180(fixes[..., LON] + self.middle_lon.item())
        fixes[..., LAT] = fixes[..., LAT].clip(-90, 90)
        if not self.sizes.has_gaussian:
            return fixes, None
        return fixes, self._spread_m(window.past[:, -1], output)

    def _spread_m(self, last_fix: Floats, output: Tensor) -> Floats:
        """The Gaussians, from scaled longitude and latitude to metres ahead and to starboard."""
        lat_degree_m = np.full(len(last_fix), np.radians(EARTH_RADIUS_M))
        lon_degree_m = lat_degree_m * np.cos(np.radians(last_fix[:, LAT]))
        unit_m = (self.span * self.unit).numpy()[POSITION] * np.stack([lon_degree_m, lat_degree_m], -1)
        east_north_m = gaussian_spread(output) * unit_m[:, None, :, None]
        north_east_m = east_north_m[:, :, ::-1]
        return rotation(last_fix[:, COG])[:, None] @ north_east_m

    def _columns(self, values: Floats) -> Floats:
        values = super()._columns(values)
        # So that waters across 180 degrees are in one piece.
        values[..., LON] = wrap_180(values[..., LON] - self.middle_lon.item())
        return values
