"""TrAISformer, by Nguyen and Fablet, at a size that trains on a laptop.

A ship's state every ten minutes is four bins: latitude, longitude, speed and course. A causal Transformer
classifies the next state, and paths are sampled from it step by step. The loss adds the cross-entropy of
coarser bins, so that a near miss costs less than a far one.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from wakecast.core.arrays import Arrays, Bools, Floats, Ints, batches
from wakecast.core.attention import AttentionWeights
from wakecast.core.forecast import Branches, Forecast, default_spread_m
from wakecast.core.geodesy import Frames, to_xyz, wrap_180
from wakecast.core.history import COG, LAT, LON, SOG, Examples, History
from wakecast.core.interpolation import weights
from wakecast.core.timing import Timing
from wakecast.forecasters.architecture import CUSTOM, PAPER, SMALL, Architecture
from wakecast.forecasters.papers.causal_transformer import COURSE_BINS, STATE_FIELDS, CausalTransformer
from wakecast.forecasters.papers.shared.attention import Axes, ago_s_of, labelled
from wakecast.forecasters.papers.shared.recording import AttentionRecorder
from wakecast.forecasters.protocol import Forecaster, Needs
from wakecast.forecasters.settings import bounded
from wakecast.training.loop import train_network
from wakecast.training.network import load_weights, seeded, weights_of
from wakecast.training.recipe import Recipe
from wakecast.training.run import Run

# No ship is faster, in latitude and in longitude. The second allows for short degrees up to 60 N or S.
_FASTEST_DEG_S = np.array([2e-4, 4e-4])
_CASES_AT_ONCE = 64
# The area is that of the training cases, and a margin: a fiftieth of its size and a little more.
_MARGIN_PARTS = 50
_MIN_MARGIN_DEG = 1e-3
_EPOCHS = 16
_BATCH_SIZE = 64
_EPOCH_BATCHES = 250
_VALIDATION_CASES = 2000


@dataclass(frozen=True)
class TraisformerSettings:
    stride_s: int = bounded(600, 1, 7200)
    bins: int = bounded(252, 9, 2048, tune=(96, 512))  # each way across the training area
    width: int = bounded(96, 16, 1024, tune=(64, 256))
    layers: int = bounded(3, 1, 16, tune=(2, 8))
    samples: int = bounded(16, 1, 64)
    learning_rate: float = bounded(4e-3, 1e-6, 1, tune=(3e-4, 1e-2))


class Traisformer(Forecaster):
    """The forecast is the median of the samples, and takes the place of the first among the routes."""

    Settings = TraisformerSettings
    learns = True
    needs_training = True

    settings: TraisformerSettings
    network: CausalTransformer

    @classmethod
    def defaults(cls, given: Mapping[str, object]) -> tuple[Timing, dict[str, object]]:
        return Timing(history_s=3 * 3600.0), {}

    @property
    def network_timing(self) -> Timing:
        """The network takes steps of `stride_s`, whatever the step of the forecast is."""
        stride_s = float(self.settings.stride_s)
        strides = math.ceil(self.timing.horizon_s / stride_s)
        return Timing(horizon_s=strides * stride_s, step_s=stride_s, history_s=self.timing.history_s)

    @property
    def needs(self) -> Needs:
        return Needs(fixes=True, timing=self.network_timing)

    def forecast(self, history: History) -> Forecast:
        assert history.past_fixes is not None
        leads_s = self.timing.leads_s
        past_bins, in_area = self._binned(history.past_fixes)
        paths_m = self._sample_paths_m(history, past_bins)

        # The network has no bins for other waters, so ships there get dead reckoning.
        inside = in_area[:, -1]
        path_m = np.where(
            inside[:, None, None], np.median(paths_m, axis=1), history.dead_reckoning_m(leads_s)
        )
        other_paths_m = paths_m[:, 1:].astype(np.float32)
        probability = np.zeros(other_paths_m.shape[:2])
        probability[inside] = 1 / self.settings.samples
        return Forecast(path_m, default_spread_m(history, leads_s), Branches(probability, other_paths_m))

    def attention(self, history: History) -> list[AttentionWeights]:
        """Within the past, before any step is sampled."""
        assert history.past_fixes is not None
        past_bins, _ = self._binned(history.past_fixes)
        with torch.inference_mode(), AttentionRecorder() as recorder:
            self.network(torch.from_numpy(past_bins), self.network.order[: past_bins.shape[1]])
        declared = {f"layer {layer + 1}": "time by time" for layer in range(self.settings.layers)}
        axes = Axes(ago_s_of(self.network_timing), self.network_timing.leads_s)
        return labelled(recorder.weights, declared, axes, len(history))

    def fit(self, training: Examples, validation: Examples, run: Run) -> None:
        self.network = self._new_network(run.seed)
        self.network.area = self._area_around(training.history.frames)
        validation = validation[:: 1 + len(validation) // _VALIDATION_CASES]
        recipe = Recipe(
            epochs=_EPOCHS,
            batch_size=_BATCH_SIZE,
            learning_rate=self.settings.learning_rate,
            epoch_batches=_EPOCH_BATCHES,
        )
        train_network(self.network, self._encode(training), self._encode(validation), recipe, run)

    def architecture(self) -> Architecture:
        dimensions = {name: getattr(self.settings, name) for name in ("width", "layers", "bins")}
        is_small = dimensions.items() <= vars(TraisformerSettings()).items()
        parameters = sum(part.numel() for part in self.network.parameters())
        return Architecture(PAPER, SMALL if is_small else CUSTOM, parameters, dimensions)

    def state(self) -> Arrays:
        return weights_of(self.network)

    def restore(self, state: Arrays) -> None:
        self.network = self._new_network(seed=0)
        load_weights(self.network, state)

    def _new_network(self, seed: int) -> CausalTransformer:
        with seeded(seed):
            network = CausalTransformer(
                position_bins=self.settings.bins,
                width=self.settings.width,
                layers=self.settings.layers,
                steps=len(self.network_timing.lags_s) + len(self.network_timing.leads_s),
            )
        return network.eval()

    def _area_around(self, frames: Frames) -> Tensor:
        # Measured from the first ship, so that waters across 180 degrees are in one piece.
        lon = frames.lon[0] + wrap_180(frames.lon - frames.lon[0])
        places = np.stack([frames.lat, lon], -1)
        low = places.min(axis=0)
        span = places.max(axis=0) - low
        margin = span / _MARGIN_PARTS + _MIN_MARGIN_DEG
        bin_deg = (span + 2 * margin) / self.settings.bins
        return torch.tensor(np.stack([low - margin, bin_deg]))

    def _sample_paths_m(self, history: History, past_bins: Ints) -> Floats:
        """[case, sample, step, 2], at the steps of the forecast."""
        assert history.past_fixes is not None
        strides = self.network_timing
        cases = len(past_bins)
        _, bin_deg = self.network.area.numpy()
        generator = torch.Generator().manual_seed(0)
        uniform = torch.rand(len(strides.leads_s), self.settings.samples, STATE_FIELDS, generator=generator)
        reach = torch.tensor(1 + _FASTEST_DEG_S * strides.step_s / bin_deg)
        drawn = [
            self.network.sample(torch.from_numpy(past_bins[rows]), uniform, reach)
            for rows in batches(cases, _CASES_AT_ONCE)
        ]

        # From the ship's own place in its bin, so that the first step does not jump to a bin's middle.
        moved_bins = torch.cat(drawn).numpy() - past_bins[:, None, -1:]
        moved_deg = moved_bins[..., : len(bin_deg)] * bin_deg
        lat, lon = np.moveaxis(moved_deg + history.past_fixes[:, None, -1:, [LAT, LON]], -1, 0)
        points_m = history.frames.project(to_xyz(lat, lon).reshape(cases, -1, 3)).reshape(moved_deg.shape)

        # The spline starts at the ship. That is the origin, so its weight adds nothing.
        spline = weights(np.r_[0.0, strides.leads_s], self.timing.leads_s, "cubic")
        return spline[:, 1:] @ points_m

    def _encode(self, examples: Examples) -> Arrays:
        """Each case's past and future as one sequence of bins, and which of its steps were really seen."""
        assert examples.history.past_fixes is not None
        assert examples.true_fixes is not None
        bins, seen = self._binned(np.concatenate([examples.history.past_fixes, examples.true_fixes], axis=1))
        oldest_first_lags_s = self.network_timing.lags_s[:-1][::-1]
        seen[:, : len(oldest_first_lags_s)] &= oldest_first_lags_s < examples.history.tracked_s[:, None]
        return {"bins": bins.astype(np.int16), "seen": seen}

    def _binned(self, fixes: Floats) -> tuple[Ints, Bools]:
        """The bins [case, step, field], and whether each fix is known and within the area."""
        (south, west), (lat_bin_deg, lon_bin_deg) = self.network.area.numpy()
        row = (fixes[..., LAT] - south) / lat_bin_deg
        column = (fixes[..., LON] - west) % 360 / lon_bin_deg
        in_area = (row >= 0) & (np.maximum(row, column) < self.settings.bins)
        values = np.stack([row, column, fixes[..., SOG], fixes[..., COG] * COURSE_BINS / 360], -1)
        last_bins = np.array(self.network.bin_counts) - 1
        return np.nan_to_num(values).clip(0, last_bins).astype(np.int64), in_area
