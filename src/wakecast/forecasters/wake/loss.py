"""The network as PyTorch trains it: its loss, and the augmentation of its examples."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from wakecast.core.arrays import Arrays
from wakecast.core.forecast import COVERAGE
from wakecast.forecasters.wake.layers import LayerSize
from wakecast.forecasters.wake.network import WakeNetwork
from wakecast.training.network import Batch, Network, seeded, to_batch
from wakecast.training.torch_backend import torch_backend

# Inputs whose last axis is (ahead, starboard).
_VECTORS = ("ship_vectors", "optional_vectors", "passage_vectors", "offsets", "futures", "beyond", "truth")
_LAYERS_THAT_START_AT_ZERO = ("notice", "vote", "route_vote", "output", "steer", "none")

# Shares of training cases that lose these inputs, so that the network copes where they are missing.
_HIDE_MEMORY = 0.05
_HIDE_PASSAGE = 0.1
_HIDE_OPTIONAL = 0.3

_ELLIPSE_WEIGHT = 0.03
_ODDS_WEIGHT = 0.03
# How well "none of these passages" fits any path, where the passage that it follows exactly scores 1.
_FIT_OF_NONE = 0.1
_TINY = 1e-6


class TrainableWake(Network):
    ship_seen: Tensor
    passage_seen: Tensor

    def __init__(self, sizes: Mapping[str, LayerSize], dropout: float, seed: int) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        for name in ("ship", "passage"):
            self.register_buffer(f"{name}_seen", torch.zeros(sizes[name].inputs))
        with seeded(seed):
            for name, size in sizes.items():
                layer = nn.Linear(size.inputs, size.outputs)
                if name in _LAYERS_THAT_START_AT_ZERO:
                    nn.init.zeros_(layer.weight)
                    nn.init.zeros_(layer.bias)
                self.add_module(name, layer)

    def note_inputs(self, examples: Arrays) -> None:
        """Mark the inputs that are ever other than zero in these examples."""
        ever = to_batch({name: np.asarray(part.any(axis=0))[None] for name, part in examples.items()})
        ship, passages = self.network().input_vectors(ever | {"mirrored": torch.ones(1, 1)})
        self.ship_seen = ship[0]
        self.passage_seen = passages[0].amax(0)

    def network(self) -> WakeNetwork:
        return WakeNetwork(
            self.state_dict(keep_vars=True), torch_backend(self.ship_seen.device, self.dropout)
        )

    def loss(self, batch: Batch) -> Tensor:
        batch = _augmented(batch)
        outputs = self.network()(batch)
        error = batch["truth"] - outputs.departure
        ellipse_loss = (_pinball_loss(outputs.ellipse, error.detach()) * batch["known"]).mean()
        fit = functional.pad(batch["fit"], (0, 1), value=_FIT_OF_NONE)
        log_likelihood = ((outputs.odds * fit).sum(-1) + _TINY).log()
        odds_loss = -(log_likelihood * batch["known"][:, -1]).mean()
        return _mean_error(error, batch) + _ELLIPSE_WEIGHT * ellipse_loss + _ODDS_WEIGHT * odds_loss

    def score(self, batch: Batch) -> Tensor:
        return _mean_error(batch["truth"] - self.network()(batch).departure, batch)


def _mean_error(error: Tensor, batch: Batch) -> Tensor:
    return (error.norm(dim=-1) * batch["weight"]).sum(-1).mean()


def _augmented(batch: Batch) -> Batch:
    """The batch with half of its cases mirrored from port to starboard, and some inputs hidden."""
    present = batch["present"]
    mirror_draw, memory_draw, optional_draw = torch.rand(len(present), 3, 1, device=present.device).unbind(1)
    mirrored = (mirror_draw < 0.5).float()
    augmented = batch | {"mirrored": mirrored}
    for name in _VECTORS:
        # On flat rows, since PyTorch is slow over a last axis of two.
        flat = batch[name].flatten(1)
        is_starboard = (torch.arange(flat.shape[1], device=flat.device) % 2).float()
        augmented[name] = torch.addcmul(flat, flat * is_starboard, mirrored, value=-2).view_as(batch[name])

    augmented["present"] = present * (memory_draw > _HIDE_MEMORY) * (torch.rand_like(present) > _HIDE_PASSAGE)
    has_optional = optional_draw > _HIDE_OPTIONAL
    augmented["optional_facts"] = batch["optional_facts"] * has_optional
    augmented["optional_vectors"] = augmented["optional_vectors"] * has_optional[..., None]
    return augmented


def _pinball_loss(ellipse: Tensor, error: Tensor) -> Tensor:
    """A quantile loss, which is least for the smallest ellipse that the error leaves one time in ten.

    loss = log(size) + max(log(reach), 0) / (1 - coverage), where the reach is the error in ellipses.
    """
    log_ahead, log_abeam, shear = ellipse.unbind(-1)
    ahead = error[..., 0] * (-log_ahead).exp()
    abeam = (error[..., 1] - shear * error[..., 0]) * (-log_abeam).exp()
    log_reach = (ahead**2 + abeam**2 + _TINY).log() / 2
    return (log_ahead + log_abeam) / 2 + log_reach.relu() / (1 - COVERAGE)
