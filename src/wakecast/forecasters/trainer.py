"""The one training loop: seeded, stopped early, resumable."""

from __future__ import annotations

import copy
import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import TypeAlias

import torch
from rich.console import Console
from rich.progress import Progress
from torch import Tensor, nn

from wakecast.core.arrays import Arrays, batches
from wakecast.core.errors import SettingError, TrainingError, first_line
from wakecast.core.forecaster import Run
from wakecast.forecasters.checkpoint import Checkpoint
from wakecast.io.tensor_file import digest

Batch: TypeAlias = dict[str, Tensor]

log = logging.getLogger(__name__)

_MIN_BATCHES_PER_EPOCH = 60
_WARM_UP_SHARE = 0.03


class Network(nn.Module):
    """What the trainer needs from a model."""

    def loss(self, batch: Batch) -> Tensor:
        """The mean over the batch of what training minimises."""
        raise NotImplementedError

    def score(self, batch: Batch) -> Tensor:
        """The mean over the batch of what decides, on validation data, which epoch is kept."""
        return self.loss(batch)


@dataclass(frozen=True)
class Recipe:
    epochs: int
    batch_size: int = 256
    learning_rate: float = 3e-3
    weight_decay: float = 0.05
    max_gradient_norm: float = 1.0
    patience: int = 4  # epochs without a better validation score


@dataclass
class _Standing:
    epochs_done: int
    best_epoch: int
    best_score: float


def choose_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise SettingError(f"device {name!r} cannot be used, try cpu or cuda: {first_line(error)}") from None


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Torch's random numbers from a seed, without disturbing the caller's."""
    with torch.random.fork_rng(range(torch.cuda.device_count())):
        torch.manual_seed(seed)
        yield


def to_batch(arrays: Arrays, rows: slice | Tensor = slice(None), device: torch.device | None = None) -> Batch:
    """Some rows as 32-bit tensors; they may be stored smaller."""
    return {name: torch.from_numpy(part)[rows].to(device).float() for name, part in arrays.items()}


def weights_of(network: nn.Module) -> Arrays:
    return {name: part.detach().cpu().numpy().copy() for name, part in network.state_dict().items()}


def load_weights(network: nn.Module, weights: Arrays) -> None:
    network.load_state_dict({name: torch.from_numpy(part) for name, part in weights.items()})


def train_network(network: Network, training: Arrays, validation: Arrays, recipe: Recipe, run: Run) -> None:
    """Leave in `network`, on the CPU, the weights that validated best.

    What is validated is a running average of the weights, which is steadier than the last step's.
    """
    device, count = choose_device(run.device), len(next(iter(training.values())))
    epochs = recipe.epochs if run.epochs is None else run.epochs
    parts = batches(count, max(min(recipe.batch_size, count // _MIN_BATCHES_PER_EPOCH), 16))
    learner, averaged = copy.deepcopy(network).to(device).train(), copy.deepcopy(network).to(device).eval()
    optimiser = torch.optim.AdamW(learner.parameters(), weight_decay=recipe.weight_decay, fused=True)

    checkpoint = None
    if run.checkpoint:
        identity = digest(
            repr((recipe, epochs, run.seed, network)), weights_of(network), training, validation
        )
        networks = {"best": network, "learner": learner, "averaged": averaged}
        checkpoint = Checkpoint(run.checkpoint, identity, networks, optimiser)
    resumed = checkpoint.resume() if checkpoint else None
    standing = _Standing(**resumed) if resumed else _Standing(0, 0, _validate(averaged, validation, device))

    console = Console(stderr=True)
    hidden = not (run.progress and (console.is_terminal or console.is_jupyter))
    with Progress(console=console, transient=True, disable=hidden) as progress:
        steps = epochs * len(parts)
        bar = progress.add_task("Training", total=steps, completed=standing.epochs_done * len(parts))
        while standing.epochs_done < min(epochs, standing.best_epoch + recipe.patience):
            # Seeding each epoch afresh makes a resumed run equal to an unbroken one.
            with seeded(run.seed * 100_003 + standing.epochs_done):
                order = torch.randperm(count)
                for step, part in enumerate(parts, start=standing.epochs_done * len(parts)):
                    optimiser.param_groups[0]["lr"] = recipe.learning_rate * _pace((step + 1) / steps)
                    _descend(learner, optimiser, to_batch(training, order[part], device), recipe)
                    _follow(averaged, learner, share=max(2 / len(parts), 1 / (step + 1)))
                    progress.advance(bar)
            standing.epochs_done += 1
            score = _validate(averaged, validation, device)
            log.debug("epoch %d: validation score %.5g", standing.epochs_done, score)
            if score < standing.best_score:
                standing.best_epoch, standing.best_score = standing.epochs_done, score
                network.load_state_dict(averaged.state_dict())
            progress.update(bar, description=f"Training, epoch {standing.epochs_done} of at most {epochs}")
            if checkpoint:
                checkpoint.save(asdict(standing))
    if checkpoint:
        checkpoint.discard()
    network.eval()


def _pace(done: float) -> float:
    """The learning rate as a share of its peak: a short rise, then half a cosine."""
    return min(done / _WARM_UP_SHARE, 1.0) * (0.51 + 0.49 * math.cos(math.pi * done))


def _descend(learner: Network, optimiser: torch.optim.Optimizer, batch: Batch, recipe: Recipe) -> None:
    optimiser.zero_grad()
    learner.loss(batch).backward()
    if not nn.utils.clip_grad_norm_(learner.parameters(), recipe.max_gradient_norm, foreach=True).isfinite():
        raise TrainingError("the training loss is no longer a number: try a lower learning rate")
    optimiser.step()


@torch.no_grad()
def _follow(averaged: nn.Module, learner: nn.Module, share: float) -> None:
    for slow, fast in zip(averaged.parameters(), learner.parameters(), strict=True):
        slow.lerp_(fast, min(share, 1.0))


@torch.no_grad()
def _validate(network: Network, validation: Arrays, device: torch.device) -> float:
    count = len(next(iter(validation.values())))
    parts = batches(count, 512)
    return (
        sum(network.score(to_batch(validation, p, device)).item() * len(range(count)[p]) for p in parts)
        / count
    )
