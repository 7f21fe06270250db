"""What the network learns from: its losses, and the variety that it is shown."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from wakecast.core.arrays import Arrays
from wakecast.core.forecast import COVERAGE
from wakecast.forecasters.wake.reasoning import Reasoner
from wakecast.training.loop import Batch, Network, seeded, to_batch

_MIRRORED = ("ship_vectors", "optional_vectors", "passage_vectors", "offsets", "futures", "beyond", "truth")
_SILENT_AT_FIRST = ("notice", "vote", "route_vote", "output", "steer", "none")
# Shares of training cases that lose these inputs, so that the network copes where they are missing.
_HIDE_MEMORY = 0.05
_HIDE_PASSAGE = 0.1
_HIDE_OPTIONAL = 0.3
_SPREAD_WEIGHT, _ODDS_WEIGHT = 0.03, 0.03
# How well "none of these passages" fits any path, where the passage that it follows exactly scores 1.
_FIT_OF_NONE = 0.1


class WakeNetwork(Network):
    ship_seen: Tensor
    passage_seen: Tensor

    def __init__(self, sizes: Mapping[str, tuple[int, int]], dropout: float, seed: int) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        for name in ("ship", "passage"):
            self.register_buffer(f"{name}_seen", torch.zeros(sizes[name][0]))
        with seeded(seed):
            for name, size in sizes.items():
                self.add_module(name, layer := nn.Linear(*size))
                for part in layer.parameters() if name in _SILENT_AT_FIRST else ():
                    nn.init.zeros_(part)

    def note_inputs(self, lessons: Arrays) -> None:
        ever = to_batch({name: np.asarray(part.any(axis=0))[None] for name, part in lessons.items()})
        ship, passages = self.reasoner().inputs(ever | {"mirrored": torch.ones(1, 1)})
        self.ship_seen, self.passage_seen = ship[0], passages[0].amax(0)

    def reasoner(self) -> Reasoner:
        def constant(values: object) -> Tensor:
            return torch.as_tensor(values, device=self.ship_seen.device).detach()

        weights = self.state_dict(keep_vars=True)
        return Reasoner(
            weights,
            torch,
            functional.linear,
            torch.relu,
            functional.silu,
            torch.sigmoid,
            torch.softmax,
            constant,
            self.dropout,
        )

    def loss(self, batch: Batch) -> Tensor:
        batch = _varied(batch)
        answer = self.reasoner().answer(batch)
        miss = batch["truth"] - answer.departure
        spread = (_pinball(answer.ellipse, miss.detach()) * batch["known"]).mean()
        fit = functional.pad(batch["fit"], (0, 1), value=_FIT_OF_NONE)
        surprise = -(((answer.odds * fit).sum(-1) + 1e-6).log() * batch["known"][:, -1]).mean()
        return _mean(miss, batch) + _SPREAD_WEIGHT * spread + _ODDS_WEIGHT * surprise

    def score(self, batch: Batch) -> Tensor:
        return _mean(batch["truth"] - self.reasoner().answer(batch).departure, batch)


def _mean(miss: Tensor, batch: Batch) -> Tensor:
    return (miss.norm(dim=-1) * batch["weight"]).sum(-1).mean()


def _varied(batch: Batch) -> Batch:
    """The batch with some cases mirrored port to starboard, and some inputs hidden."""
    present = batch["present"]
    draws = torch.rand(len(present), 3, device=present.device)
    varied = batch | {"mirrored": (mirrored := (draws[:, :1] < 0.5).float())}
    for name in _MIRRORED:
        flat = batch[name].flatten(1)
        sideways = torch.arange(flat.shape[1], device=flat.device) % 2
        varied[name] = torch.addcmul(flat, flat * sideways.float(), mirrored, value=-2).view_as(batch[name])
    varied["present"] = present * (draws[:, 1:2] > _HIDE_MEMORY) * (torch.rand_like(present) > _HIDE_PASSAGE)
    shown = draws[:, 2:] > _HIDE_OPTIONAL
    varied["optional_facts"] = batch["optional_facts"] * shown
    varied["optional_vectors"] = varied["optional_vectors"] * shown[..., None]
    return varied


def _pinball(ellipse: Tensor, miss: Tensor) -> Tensor:
    """Least for the smallest ellipse that the miss leaves one time in ten: a quantile loss on log reach."""
    log_ahead, log_abeam, shear = ellipse.unbind(-1)
    ahead = miss[..., 0] * (-log_ahead).exp()
    abeam = (miss[..., 1] - shear * miss[..., 0]) * (-log_abeam).exp()
    log_reach = (ahead**2 + abeam**2 + 1e-6).log() / 2
    return (log_ahead + log_abeam) / 2 + log_reach.relu() / (1 - COVERAGE)
