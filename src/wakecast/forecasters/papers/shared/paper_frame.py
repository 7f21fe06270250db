"""The papers' own frame: absolute values, scaled to 0..1, with a squared-error or likelihood loss."""

from __future__ import annotations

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
from wakecast.training.loop import Batch


class MinMaxFrame(Frame):
    """For any table of series. Its first columns are the inputs, and the first of those are forecast.

    A missing input takes its column's mean. A missing truth is left out of the loss.
    """

    low: Tensor
    span: Tensor
    mean: Tensor

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.sizes = sizes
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
        return Inputs(
            past=batch["past"],
            start=batch["past"][:, -1, : self.sizes.means],
            neighbours=batch.get("neighbours"),
            present=batch.get("present"),
        )

    def loss(self, output: Tensor, batch: Batch) -> Tensor:
        error = batch["truth"] - output[..., : self.sizes.means]
        known = batch["known"]
        if not self.sizes.has_gaussian:
            return masked_mean(error**2, known)
        # The Gaussian is over the position. Speed and course, for feeding back, get a squared error.
        motion = slice(POSITION_CHANNELS, None)
        position_loss = masked_mean(gaussian_loss(error[..., POSITION], output), known[..., LON])
        motion_loss = masked_mean(error[..., motion] ** 2, known[..., motion])
        return position_loss + motion_loss

    def decode(self, window: Window, output: Tensor) -> tuple[Floats, Floats | None]:
        means = self.sizes.means
        cases, steps, _ = output.shape
        future = np.full((cases, steps, window.past.shape[-1]), np.nan)
        future[..., :means] = (output[..., :means] * self.span[:means] + self.low[:means]).numpy()
        return future, None

    def _columns(self, values: Floats) -> Floats:
        return values[..., : self.sizes.inputs].copy()

    def _scaled(self, values: Floats) -> Floats:
        values = self._columns(values)
        values = np.where(np.isnan(values), self.mean.numpy(), values)
        return ((values - self.low.numpy()) / self.span.numpy()).astype(np.float32)


class PaperFrame(MinMaxFrame):
    """For fixes. Course and heading are plain numbers, as in the papers, so 359 and 0 are far apart."""

    middle_lon: Tensor

    def __init__(self, sizes: Sizes) -> None:
        super().__init__(sizes)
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
        span_m = self.span.numpy()[POSITION] * np.stack([lon_degree_m, lat_degree_m], -1)
        east_north_m = gaussian_spread(output) * span_m[:, None, :, None]
        north_east_m = east_north_m[:, :, ::-1]
        return rotation(last_fix[:, COG])[:, None] @ north_east_m

    def _columns(self, values: Floats) -> Floats:
        values = super()._columns(values)
        # So that waters across 180 degrees are in one piece.
        values[..., LON] = wrap_180(values[..., LON] - self.middle_lon.item())
        return values
