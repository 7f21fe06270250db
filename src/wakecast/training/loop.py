"""The one training loop: seeded, stopped early, resumable."""

from __future__ import annotations

import copy
import itertools
import logging
import math
from collections.abc import Callable, Iterator, Mapping, Sized
from contextlib import contextmanager
from typing import TypeAlias

import numpy as np
import torch
from torch import Tensor, nn

from wakecast.core.arrays import Arrays, Ints, batches
from wakecast.core.errors import SettingError, TrainingError, first_line
from wakecast.io.files.tensor_file import digest
from wakecast.training.checkpoint import Checkpoint, Progress
from wakecast.training.progress import progress_bar
from wakecast.training.recipe import Recipe
from wakecast.training.run import Epoch, Run

Batch: TypeAlias = dict[str, Tensor]

log = logging.getLogger(__name__)

_VALIDATION_BATCH_SIZE = 512
# Keeps the seeds of one run's epochs apart from those of the next run.
_SEEDS_PER_RUN = 100_003
# The weights are averaged over about this share of an epoch.
_AVERAGED_EPOCHS = 0.5


class Network(nn.Module):
    """What the trainer needs from a model."""

    def loss(self, batch: Batch) -> Tensor:
        """The mean over the batch of what training minimises."""
        raise NotImplementedError

    def score(self, batch: Batch) -> Tensor:
        """The mean over the batch of what decides, on validation data, which epoch is kept."""
        return self.loss(batch)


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
    keep_checkpoint: bool = False,
) -> bool:
    """Leave in `network`, on the CPU, the weights that validated best. Returns whether they are new.

    With `groups`, the bounds of runs of cases, each pass draws just one case from each run.
    `keep_checkpoint` is for a caller that has more to do, and removes the checkpoint itself.
    """
    if groups is None:
        groups = np.arange(_count(training) + 1)
    recipe = recipe.fitted(len(groups) - 1, run.epochs)
    trainer = _Trainer(network, recipe, choose_device(run.device))

    checkpoint = None
    progress = None
    if run.checkpoint:
        settings = repr((recipe, run.seed, network))
        identity = digest(settings, weights_of(network), training, validation, {"groups": groups})
        networks = {"best": network, "latest": trainer.latest, "averaged": trainer.averaged}
        checkpoint = Checkpoint(run.checkpoint, identity, networks, trainer.optimiser)
        progress = checkpoint.resume()
    if progress is None:
        progress = Progress(epochs_done=0, best_epoch=0, best_score=trainer.validate(validation))

    total_batches = recipe.epochs * recipe.epoch_batches
    batches_done = progress.epochs_done * recipe.epoch_batches
    with progress_bar("Training", total_batches, run.progress, batches_done) as advance:
        while progress.epochs_done < min(recipe.epochs, progress.best_epoch + recipe.patience):
            # Seeding each epoch afresh makes a resumed run equal to an unbroken one.
            with seeded(run.seed * _SEEDS_PER_RUN + progress.epochs_done):
                loss = trainer.train_epoch(training, groups, progress.epochs_done, advance)
            score = trainer.validate(validation)
            if not math.isfinite(loss + score):
                _report_divergence(progress)
                break
            progress.epochs_done += 1
            if score < progress.best_score:
                progress.best_epoch = progress.epochs_done
                progress.best_score = score
                network.load_state_dict(trainer.averaged.state_dict())
            if checkpoint:
                checkpoint.save(progress)
            if run.on_epoch:
                run.on_epoch(Epoch(progress.epochs_done, loss, score))
    if checkpoint and not keep_checkpoint:
        checkpoint.discard()
    network.eval()
    return progress.best_epoch > 0


class _Trainer:
    """A working copy of a network, its optimiser, and the running average of its weights."""

    def __init__(self, network: Network, recipe: Recipe, device: torch.device) -> None:
        self.recipe = recipe
        self.device = device
        self.latest = copy.deepcopy(network).to(device).train()
        self.averaged = copy.deepcopy(network).to(device).eval()
        self.optimiser = torch.optim.AdamW(
            self.latest.parameters(), weight_decay=recipe.weight_decay, fused=True
        )

    def train_epoch(self, training: Arrays, groups: Ints, epoch: int, advance: Callable[[], None]) -> float:
        """Returns the mean loss, or NaN as soon as a step cannot be taken."""
        recipe = self.recipe
        drawn = itertools.islice(draw_batches(torch.tensor(groups), recipe.batch_size), recipe.epoch_batches)
        total_loss = 0.0
        for step, rows in enumerate(drawn, start=epoch * recipe.epoch_batches + 1):
            self.optimiser.param_groups[0]["lr"] = recipe.rate_at(step)
            total_loss += self._optimiser_step(to_batch(training, rows, self.device))
            if math.isnan(total_loss):
                break
            self._update_average(step)
            advance()
        return total_loss / recipe.epoch_batches

    @torch.no_grad()
    def validate(self, validation: Arrays) -> float:
        """The mean score of the averaged weights."""
        total_score = 0.0
        for rows in batches(_count(validation), _VALIDATION_BATCH_SIZE):
            batch = to_batch(validation, rows, self.device)
            total_score += self.averaged.score(batch).item() * _count(batch)
        return total_score / _count(validation)

    def _optimiser_step(self, batch: Batch) -> float:
        self.optimiser.zero_grad()
        loss = self.latest.loss(batch)
        loss.backward()
        norm = nn.utils.clip_grad_norm_(self.latest.parameters(), self.recipe.max_gradient_norm, foreach=True)
        if not (norm + loss).isfinite():
            return math.nan
        if math.isfinite(self.recipe.max_gradient_value):
            nn.utils.clip_grad_value_(self.latest.parameters(), self.recipe.max_gradient_value, foreach=True)
        self.optimiser.step()
        return loss.item()

    @torch.no_grad()
    def _update_average(self, step: int) -> None:
        """A plain mean over the first steps, and an exponential moving average after them."""
        share_of_latest = 1.0
        if self.recipe.average:
            averaged_steps = min(step, _AVERAGED_EPOCHS * self.recipe.epoch_batches)
            share_of_latest = min(1 / averaged_steps, 1.0)
        for averaged, latest in zip(self.averaged.parameters(), self.latest.parameters(), strict=True):
            averaged.lerp_(latest, share_of_latest)
        # Such as the statistics of batch normalisation, which are running averages already.
        for averaged_buffer, buffer in zip(self.averaged.buffers(), self.latest.buffers(), strict=True):
            averaged_buffer.copy_(buffer)


def _count(arrays: Mapping[str, Sized]) -> int:
    return len(next(iter(arrays.values())))


def draw_batches(bounds: Tensor, batch_size: int) -> Iterator[Tensor]:
    """Batches of rows without end. Each pass takes one row at random from each group, in random order."""
    group_sizes = bounds.diff()
    while True:
        rows = bounds[:-1] + torch.randint(2**31, (len(group_sizes),)) % group_sizes
        yield from rows[torch.randperm(len(rows))].split(batch_size)


def _report_divergence(progress: Progress) -> None:
    """An error if no epoch has improved the network yet, and otherwise a warning."""
    cause = f"the loss is no longer a number in epoch {progress.epochs_done + 1}"
    if not progress.best_epoch:
        raise TrainingError(f"{cause}, and nothing was learned before: try a lower learning_rate")
    log.warning("Training stopped: %s. Keeping the weights of epoch %d", cause, progress.best_epoch)
