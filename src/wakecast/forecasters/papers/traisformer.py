"""TrAISformer, by Nguyen and Fablet, at a size that trains on a laptop.

A ship's state every ten minutes is four bins: latitude, longitude, speed and course. A causal Transformer
classifies the next state, and paths are sampled from it step by step. The loss adds the cross-entropy of
coarser bins, so that a near miss costs less than a far one.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from wakecast.core.arrays import Arrays, Floats, batches
from wakecast.core.forecast import Branches, Forecast, default_spread_m
from wakecast.core.geodesy import to_xyz, wrap_180
from wakecast.core.history import COG, LAT, LON, SOG, Examples, History
from wakecast.core.interpolation import weights
from wakecast.core.timing import Timing
from wakecast.forecasters.protocol import Forecaster, Needs
from wakecast.forecasters.settings import bounded
from wakecast.training.loop import Batch, Network, load_weights, seeded, train_network, weights_of
from wakecast.training.recipe import Recipe
from wakecast.training.run import Run

_SPEED_BINS, _COURSE_BINS = 30, 72  # of one knot, and of five degrees
_COARSE, _HEADS = 3, 4
# Sampling keeps to the likeliest bins, and to those that a ship could reach in a step.
_TOP_BINS, _FASTEST_DEG_S = 10, 2e-4
_EPOCH_BATCHES, _CASES_AT_ONCE = 250, 64


@dataclass(frozen=True)
class TraisformerSettings:
    stride_s: int = bounded(600, 1, 7200)
    bins: int = bounded(252, 9, 2048, tune=(96, 512))  # each way across the training area
    width: int = bounded(96, 16, 1024, tune=(64, 256))
    layers: int = bounded(3, 1, 16, tune=(2, 8))
    samples: int = bounded(16, 1, 64)
    learning_rate: float = bounded(4e-3, 1e-6, 1, tune=(3e-4, 1e-2))


class _Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.ask = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.merge = nn.Linear(width, width)
        self.think = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )

    def forward(self, states: Tensor, before: Tensor | None, mask: Tensor | None) -> tuple[Tensor, Tensor]:
        """Takes a whole sequence; or one more state of each sample, and the keys and values `before`."""
        asked = self.ask(states).unflatten(-1, (3, _HEADS, -1)).permute(2, 0, 3, 1, 4)
        known = asked[1:] if before is None else torch.cat([before, asked[1:]], -2)
        heard = nn.functional.scaled_dot_product_attention(
            asked[0], known[0], known[1], mask, is_causal=before is None
        )
        states = states + self.merge(heard.transpose(1, 2).flatten(2))
        return states + self.think(states), known


class _Transformer(Network):
    area: Tensor  # [(corner, size of a bin), (lat, lon)]

    def __init__(self, settings: TraisformerSettings, length: int) -> None:
        super().__init__()
        self.sizes = [settings.bins, settings.bins, _SPEED_BINS, _COURSE_BINS]
        width = settings.width // 16 * 16
        self.register_buffer("area", torch.ones(2, 2, dtype=torch.float64))
        self.embeddings = nn.ModuleList(_embedding(size, width // 4) for size in self.sizes)
        self.order = nn.Parameter(torch.zeros(length, width))
        self.blocks = nn.ModuleList(_Block(width) for _ in range(settings.layers))
        self.classify = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, sum(self.sizes)))

    def forward(
        self, bins: Tensor, order: Tensor, before: list[Tensor] | None = None, mask: Tensor | None = None
    ) -> tuple[Tensor, list[Tensor]]:
        embedded = [embed(part) for embed, part in zip(self.embeddings, bins.unbind(-1), strict=True)]
        states, known = torch.cat(embedded, -1) + order, []
        for number, block in enumerate(self.blocks):
            states, own = block(states, before[number] if before else None, mask)
            known.append(own)
        return states, known

    def loss(self, batch: Batch) -> Tensor:
        bins, total = batch["bins"].long(), torch.zeros((), device=self.order.device)
        seen = batch["seen"][:, 1:] > 0
        logits = self.classify(self(bins[:, :-1], self.order[: bins.shape[1] - 1])[0][seen]).split(
            self.sizes, -1
        )
        for own, truth in zip(logits, bins[:, 1:][seen].T, strict=True):
            near = (truth[:, None] + torch.arange(_COARSE, device=truth.device) - _COARSE // 2).clamp(
                0, own.shape[1] - 1
            )
            chance = own.log_softmax(-1).gather(1, near)
            total = total - (chance[:, _COARSE // 2] + chance.logsumexp(-1)).sum()
        return total / seen.sum().clamp(min=1)

    @torch.inference_mode()
    def sample(self, past: Tensor, luck: Tensor, reach: Tensor) -> Tensor:
        """[case, sample, step, 4]. Every case draws the same `luck`, so that a forecast is repeatable."""
        (states, known), samples, seen = self(past, self.order[: past.shape[1]]), luck.shape[1], past.shape[1]
        states, last, drawn = states[:, -1:].expand(-1, samples, -1), past[:, -1:], []
        # The samples share one past, and each attends to that and to its own steps alone.
        mask = torch.ones(samples, seen, dtype=torch.bool)
        for step, numbers in enumerate(luck):
            if step:
                mask = torch.cat([mask, torch.eye(samples, dtype=torch.bool)], 1)
                states, known = self(last, self.order[seen + step - 1], known, mask)
            chosen = []
            for field, logits in enumerate(self.classify(states).split(self.sizes, -1)):
                if field < len(reach):
                    far = (torch.arange(logits.shape[-1]) - last[..., field, None]).abs() > reach[field]
                    logits = logits.masked_fill(far, -torch.inf)
                logits, bins = logits.topk(min(_TOP_BINS, logits.shape[-1]))
                rank = (logits.softmax(-1).cumsum(-1)[..., :-1] < numbers[:, field, None]).sum(
                    -1, keepdim=True
                )
                chosen.append(bins.gather(-1, rank))
            drawn.append(last := torch.cat(chosen, -1))
        return torch.stack(drawn, 2)


def _embedding(size: int, width: int) -> nn.Embedding:
    """Starts with neighbouring bins alike, which spares a small network from having to find their order."""
    phase = (
        torch.arange(size)[:, None]
        * 2
        * math.pi
        / size
        * torch.logspace(0, math.log10(size / 3), width // 2).round()
    )
    return nn.Embedding.from_pretrained(torch.cat([phase.sin(), phase.cos()], -1), freeze=False)


class Traisformer(Forecaster):
    """The forecast is the median of the samples, and takes the place of the first among the routes."""

    Settings = TraisformerSettings
    learns = needs_training = True

    settings: TraisformerSettings
    network: _Transformer

    @classmethod
    def defaults(cls, given: Mapping[str, object]) -> tuple[Timing, dict[str, object]]:
        return Timing(history_s=3 * 3600.0), {}

    @property
    def sight(self) -> Timing:
        stride_s = float(self.settings.stride_s)
        return Timing(stride_s * math.ceil(self.timing.horizon_s / stride_s), stride_s, self.timing.history_s)

    @property
    def needs(self) -> Needs:
        return Needs(fixes=True, timing=self.sight)

    def forecast(self, history: History) -> Forecast:
        assert history.past_fixes is not None
        size, samples, sight = self.network.area[1].numpy(), self.settings.samples, self.sight
        past, inside = self._binned(history.past_fixes)
        luck = torch.rand(len(sight.leads_s), samples, 4, generator=torch.Generator().manual_seed(0))
        reach = torch.tensor(1 + _FASTEST_DEG_S * sight.step_s / size * [1, 2])
        drawn = [
            self.network.sample(torch.from_numpy(past[rows]), luck, reach)
            for rows in batches(len(past), _CASES_AT_ONCE)
        ]
        # From the ship's own place in its bin, so that the first step does not jump to a bin's middle.
        moved = (torch.cat(drawn).numpy() - past[:, None, -1:])[..., :2] * size
        lat, lon = np.moveaxis(moved + history.past_fixes[:, None, -1:, [LAT, LON]], -1, 0)
        points_m = history.frames.project(to_xyz(lat, lon).reshape(len(past), -1, 3)).reshape(moved.shape)
        paths_m = weights(np.r_[0.0, sight.leads_s], self.timing.leads_s, "cubic")[:, 1:] @ points_m
        # It has no bins for other waters.
        inside = inside[:, -1]
        path_m = np.where(
            inside[:, None, None], np.median(paths_m, axis=1), history.dead_reckoning_m(self.timing.leads_s)
        )
        branches = Branches(
            np.repeat(inside[:, None] / samples, samples - 1, axis=1), paths_m[:, 1:].astype(np.float32)
        )
        return Forecast(path_m, default_spread_m(history, self.timing.leads_s), branches)

    def fit(self, training: Examples, validation: Examples, run: Run) -> None:
        self.network, frames = self._new_network(run.seed), training.history.frames
        places = np.stack([frames.lat, frames.lon[0] + wrap_180(frames.lon - frames.lon[0])], -1)
        low, high = places.min(axis=0), places.max(axis=0)
        margin = (high - low) / 50 + 1e-3
        self.network.area = torch.tensor(
            np.stack([low - margin, (high - low + 2 * margin) / self.settings.bins])
        )
        recipe = Recipe(16, 64, self.settings.learning_rate, epoch_batches=_EPOCH_BATCHES)
        train_network(
            self.network,
            self._lessons(training),
            self._lessons(validation[:: 1 + len(validation) // 2000]),
            recipe,
            run,
        )

    def state(self) -> Arrays:
        return weights_of(self.network)

    def restore(self, state: Arrays) -> None:
        self.network = self._new_network(seed=0)
        load_weights(self.network, state)

    def _new_network(self, seed: int) -> _Transformer:
        with seeded(seed):
            return _Transformer(self.settings, len(self.sight.lags_s) + len(self.sight.leads_s)).eval()

    def _lessons(self, examples: Examples) -> Arrays:
        assert examples.history.past_fixes is not None
        assert examples.true_fixes is not None
        bins, seen = self._binned(np.concatenate([examples.history.past_fixes, examples.true_fixes], axis=1))
        lags_s = self.sight.lags_s[-2::-1]
        seen[:, : len(lags_s)] &= lags_s < examples.history.tracked_s[:, None]
        return {"bins": bins.astype(np.int16), "seen": seen}

    def _binned(self, fixes: Floats) -> tuple[np.ndarray, np.ndarray]:
        """[case, step, 4], and whether each fix is known and within the area."""
        (corner, size), sizes = self.network.area.numpy(), np.array(self.network.sizes)
        lat, lon = (fixes[..., LAT] - corner[0]) / size[0], (fixes[..., LON] - corner[1]) % 360 / size[1]
        values = np.stack([lat, lon, fixes[..., SOG], fixes[..., COG] * _COURSE_BINS / 360], -1)
        return np.nan_to_num(values).clip(0, sizes - 1).astype(np.int64), (lat >= 0) & (
            np.maximum(lat, lon) < sizes[0]
        )
