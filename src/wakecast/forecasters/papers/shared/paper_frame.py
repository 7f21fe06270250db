"""The papers' own frame: absolute values, scaled to 0..1, with a squared-error or likelihood loss."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor

from wakecast.core.arrays import Arrays, Floats, Ints
from wakecast.core.geodesy import EARTH_RADIUS_M, angle_deg, rotation, unit_vector, wrap_180
from wakecast.core.history import COG, LAT, LON
from wakecast.forecasters.papers.shared.frame import (
    Frame,
    Inputs,
    Sizes,
    Window,
    gaussian_loss,
    gaussian_spread,
    mean_of,
)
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
        low, high, mean = (part((0, 1)).filled(0) for part in (values.min, values.max, values.mean))
        self.low, self.span, self.mean = map(torch.tensor, (low, np.where(high > low, high - low, 1), mean))

    def encode(self, window: Window, truth: Floats | None = None) -> Arrays:
        arrays: Arrays = {"past": self._scaled(window.past)}
        if window.neighbours is not None:
            arrays |= {
                "neighbours": self._scaled(window.neighbours),
                "present": np.isfinite(window.neighbours[..., 0, 0]),
            }
        if truth is not None:
            arrays |= {
                "truth": self._scaled(truth)[..., : self.sizes.means],
                "known": np.isfinite(truth[..., : self.sizes.means]),
            }
        return arrays

    def inputs(self, batch: Batch) -> Inputs:
        return Inputs(
            batch["past"],
            batch["past"][:, -1, : self.sizes.means],
            None,
            batch.get("neighbours"),
            batch.get("present"),
        )

    def loss(self, output: Tensor, batch: Batch) -> Tensor:
        miss, known = batch["truth"] - output[..., : self.sizes.means], batch["known"]
        if self.sizes.outputs == self.sizes.means:
            return mean_of(miss**2, known)
        # The Gaussian is over the position. Speed and course, for feeding back, get a squared error.
        return mean_of(gaussian_loss(miss[..., :2], output), known[..., 0]) + mean_of(
            miss[..., 2:] ** 2, known[..., 2:]
        )

    def decode(self, window: Window, output: Tensor) -> tuple[Floats, Floats | None]:
        means = self.sizes.means
        future = np.full((*output.shape[:2], window.past.shape[-1]), np.nan)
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
        self.middle_lon = torch.tensor(
            float(angle_deg(unit_vector(window.past[:, -1, LON]).mean(axis=0))), dtype=torch.float64
        )
        super().fit(window, truth, visit)

    def decode(self, window: Window, output: Tensor) -> tuple[Floats, Floats | None]:
        fixes = super().decode(window, output)[0]
        fixes[..., LON] = wrap_180(fixes[..., LON] + self.middle_lon.item())
        fixes[..., LAT] = fixes[..., LAT].clip(-90, 90)
        if self.sizes.outputs == self.sizes.means:
            return fixes, None
        now = window.past[:, -1]
        degree_m = np.radians(EARTH_RADIUS_M) * np.stack(
            [np.cos(np.radians(now[:, LAT])), np.ones(len(now))], -1
        )
        east_north_m = gaussian_spread(output) * (self.span.numpy()[:2] * degree_m)[:, None, :, None]
        return fixes, rotation(now[:, COG])[:, None] @ east_north_m[:, :, ::-1]

    def _columns(self, values: Floats) -> Floats:
        values = super()._columns(values)
        # So that waters across 180 degrees are in one piece.
        values[..., LON] = wrap_180(values[..., LON] - self.middle_lon.item())
        return values
