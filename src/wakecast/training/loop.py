"""The one training loop: seeded, stopped early, resumable."""

from __future__ import annotations

import copy
import itertools
import logging
import math
from collections.abc import Callable, Iterator, Mapping, Sized
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import TypeAlias

import numpy as np
import torch
from torch import Tensor, nn

from wakecast.core.arrays import Arrays, Ints, batches
from wakecast.core.errors import SettingError, TrainingError, first_line
from wakecast.io.files.tensor_file import digest
from wakecast.training.checkpoint import Checkpoint
from wakecast.training.progress import progress_bar
from wakecast.training.recipe import Recipe
from wakecast.training.run import Epoch, Run

Batch: TypeAlias = dict[str, Tensor]

log = logging.getLogger(__name__)


class Network(nn.Module):
    """What the trainer needs from a model."""

    def loss(self, batch: Batch) -> Tensor:
        """The mean over the batch of what training minimises."""
        raise NotImplementedError

    def score(self, batch: Batch) -> Tensor:
        """The mean over the batch of what decides, on validation data, which epoch is kept."""
        return self.loss(batch)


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


def train_network(
    network: Network,
    training: Arrays,
    validation: Arrays,
    recipe: Recipe,
    run: Run,
    groups: Ints | None = None,
) -> bool:
    """Leave in `network`, on the CPU, the weights that validated best. Returns whether they are new.

    With `groups`, the bounds of runs of cases, each pass draws just one case from each run.
    """
    groups = np.arange(_count(training) + 1) if groups is None else groups
    recipe = recipe.fitted(len(groups) - 1, run.epochs)
    learner, checkpoint = _Learner(network, recipe, choose_device(run.device)), None
    if run.checkpoint:
        identity = digest(
            repr((recipe, run.seed, network)), weights_of(network), training, validation, {"groups": groups}
        )
        networks = {"best": network, "latest": learner.latest, "averaged": learner.averaged}
        checkpoint = Checkpoint(run.checkpoint, identity, networks, learner.optimiser)
    resumed = checkpoint.resume() if checkpoint else None
    standing = _Standing(**resumed) if resumed else _Standing(0, 0, learner.validate(validation))

    per_epoch = recipe.epoch_batches
    with progress_bar(
        "Training", recipe.epochs * per_epoch, run.progress, standing.epochs_done * per_epoch
    ) as advance:
        while standing.epochs_done < min(recipe.epochs, standing.best_epoch + recipe.patience):
            # Seeding each epoch afresh makes a resumed run equal to an unbroken one.
            with seeded(run.seed * 100_003 + standing.epochs_done):
                loss = learner.study(training, groups, standing.epochs_done, advance)
            score = learner.validate(validation)
            if not math.isfinite(loss + score):
                _give_up(standing)
                break
            standing.epochs_done += 1
            if score < standing.best_score:
                standing.best_epoch, standing.best_score = standing.epochs_done, score
                network.load_state_dict(learner.averaged.state_dict())
            if checkpoint:
                checkpoint.save(asdict(standing))
            if run.on_epoch:
                run.on_epoch(Epoch(standing.epochs_done, loss, score))
    if checkpoint:
        checkpoint.discard()
    network.eval()
    return standing.best_epoch > 0


class _Learner:
    """A working copy of a network, and the running average of its weights."""

    def __init__(self, network: Network, recipe: Recipe, device: torch.device) -> None:
        self.recipe, self.device = recipe, device
        self.latest = copy.deepcopy(network).to(device).train()
        self.averaged = copy.deepcopy(network).to(device).eval()
        self.optimiser = torch.optim.AdamW(
            self.latest.parameters(), weight_decay=recipe.weight_decay, fused=True
        )

    def study(self, training: Arrays, groups: Ints, epoch: int, advance: Callable[[], None]) -> float:
        """One epoch. Returns its mean loss, or NaN as soon as a step cannot be taken."""
        recipe, total = self.recipe, 0.0
        drawn = itertools.islice(_draw(torch.tensor(groups), recipe.batch_size), recipe.epoch_batches)
        for step, rows in enumerate(drawn, start=epoch * recipe.epoch_batches + 1):
            self.optimiser.param_groups[0]["lr"] = recipe.rate_at(step)
            total += self._descend(to_batch(training, rows, self.device))
            if math.isnan(total):
                break
            self._follow(share=min(max(2 / recipe.epoch_batches, 1 / step), 1) if recipe.average else 1)
            advance()
        return total / recipe.epoch_batches

    @torch.no_grad()
    def validate(self, validation: Arrays) -> float:
        total = 0.0
        for rows in batches(_count(validation), 512):
            batch = to_batch(validation, rows, self.device)
            total += self.averaged.score(batch).item() * _count(batch)
        return total / _count(validation)

    def _descend(self, batch: Batch) -> float:
        self.optimiser.zero_grad()
        (loss := self.latest.loss(batch)).backward()
        norm = nn.utils.clip_grad_norm_(self.latest.parameters(), self.recipe.max_gradient_norm, foreach=True)
        if not (norm + loss).isfinite():
            return math.nan
        if math.isfinite(self.recipe.max_gradient_value):
            nn.utils.clip_grad_value_(self.latest.parameters(), self.recipe.max_gradient_value, foreach=True)
        self.optimiser.step()
        return loss.item()

    @torch.no_grad()
    def _follow(self, share: float) -> None:
        for slow, fast in zip(self.averaged.parameters(), self.latest.parameters(), strict=True):
            slow.lerp_(fast, share)


def _count(arrays: Mapping[str, Sized]) -> int:
    return len(next(iter(arrays.values())))


def _draw(bounds: Tensor, batch_size: int) -> Iterator[Tensor]:
    while True:
        rows = bounds[:-1] + torch.randint(2**31, (len(bounds) - 1,)) % bounds.diff()
        yield from rows[torch.randperm(len(rows))].split(batch_size)


def _give_up(standing: _Standing) -> None:
    cause = f"the loss is no longer a number in epoch {standing.epochs_done + 1}"
    if not standing.best_epoch:
        raise TrainingError(f"{cause}, and nothing was learned before: try a lower learning_rate")
    log.warning("Training stopped: %s. Keeping the weights of epoch %d", cause, standing.best_epoch)
