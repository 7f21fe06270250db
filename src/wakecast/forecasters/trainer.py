"""The one training loop: seeded, stopped early, resumable."""

from __future__ import annotations

import copy
import itertools
import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from typing import TypeAlias

import torch
from torch import Tensor, nn

from wakecast.core.arrays import Arrays, Ints, batches
from wakecast.core.errors import SettingError, TrainingError, first_line
from wakecast.core.forecaster import Epoch, Run
from wakecast.forecasters.checkpoint import Checkpoint
from wakecast.io.progress import progress_bar
from wakecast.io.tensor_file import digest

Batch: TypeAlias = dict[str, Tensor]

log = logging.getLogger(__name__)

_MIN_BATCHES_PER_EPOCH = 60
_WARM_UP_SHARE, _DECAY = 0.03, 0.95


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
    max_gradient_value: float = math.inf
    patience: int = 4  # epochs without a better validation score,
    patience_batches: int = 0  # and batches
    schedule: str = "cosine"  # of the learning rate; or constant, or decay
    average: bool = True  # validate a running average of the weights, which is steadier than the last step's
    epoch_batches: int = 0  # 0: an epoch is one pass over the cases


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
) -> None:
    """Leave in `network`, on the CPU, the weights that validated best.

    With `groups`, the bounds of runs of cases, each pass draws just one case from each run.
    """
    device, bounds = (
        choose_device(run.device),
        torch.arange(_count(training) + 1) if groups is None else torch.tensor(groups),
    )
    epochs, cases = recipe.epochs if run.epochs is None else run.epochs, len(bounds) - 1
    batch_size = (
        recipe.batch_size
        if recipe.epoch_batches
        else max(min(recipe.batch_size, cases // _MIN_BATCHES_PER_EPOCH), 16)
    )
    if recipe.schedule == "cosine":
        # The smaller batches that few cases get are noisier, and would diverge at the full rate.
        recipe = replace(
            recipe, learning_rate=recipe.learning_rate * min(batch_size / recipe.batch_size, 1) ** 0.5
        )
    per_epoch = recipe.epoch_batches or math.ceil(cases / batch_size)
    patience = max(recipe.patience, math.ceil(recipe.patience_batches / per_epoch))
    learner, averaged = copy.deepcopy(network).to(device).train(), copy.deepcopy(network).to(device).eval()
    optimiser = torch.optim.AdamW(learner.parameters(), weight_decay=recipe.weight_decay, fused=True)

    checkpoint = None
    if run.checkpoint:
        settings = repr((recipe, epochs, run.seed, network))
        identity = digest(settings, weights_of(network), training, validation, {"groups": bounds.numpy()})
        checkpoint = Checkpoint(
            run.checkpoint, identity, {"best": network, "learner": learner, "averaged": averaged}, optimiser
        )
    resumed = checkpoint.resume() if checkpoint else None
    standing = _Standing(**resumed) if resumed else _Standing(0, 0, _validate(averaged, validation, device))

    with progress_bar(
        "Training", epochs * per_epoch, run.progress, standing.epochs_done * per_epoch
    ) as advance:
        while (epoch := standing.epochs_done) < min(epochs, standing.best_epoch + patience):
            losses = []
            # Seeding each epoch afresh makes a resumed run equal to an unbroken one.
            with seeded(run.seed * 100_003 + epoch):
                for step, rows in enumerate(
                    itertools.islice(_draw(bounds, batch_size), per_epoch), epoch * per_epoch + 1
                ):
                    optimiser.param_groups[0]["lr"] = _learning_rate(
                        recipe, step / (epochs * per_epoch), epoch
                    )
                    losses.append(_descend(learner, optimiser, to_batch(training, rows, device), recipe))
                    if math.isnan(losses[-1]):
                        break
                    _follow(averaged, learner, share=max(2 / per_epoch, 1 / step) if recipe.average else 1)
                    advance()
            score = math.nan if math.isnan(losses[-1]) else _validate(averaged, validation, device)
            if not math.isfinite(score):
                _give_up(standing)
                break
            standing.epochs_done += 1
            if score < standing.best_score:
                standing.best_epoch, standing.best_score = standing.epochs_done, score
                network.load_state_dict(averaged.state_dict())
            if checkpoint:
                checkpoint.save(asdict(standing))
            if run.on_epoch:
                run.on_epoch(Epoch(standing.epochs_done, sum(losses) / len(losses), score))
    if checkpoint:
        checkpoint.discard()
    network.eval()


def _count(arrays: Arrays) -> int:
    return len(next(iter(arrays.values())))


def _draw(bounds: Tensor, batch_size: int) -> Iterator[Tensor]:
    while True:
        rows = bounds[:-1] + torch.randint(2**31, (len(bounds) - 1,)) % bounds.diff()
        yield from rows[torch.randperm(len(rows))].split(batch_size)


def _learning_rate(recipe: Recipe, done: float, epoch: int) -> float:
    cosine = min(done / _WARM_UP_SHARE, 1.0) * (0.51 + 0.49 * math.cos(math.pi * done))
    return recipe.learning_rate * {"cosine": cosine, "constant": 1.0, "decay": _DECAY**epoch}[recipe.schedule]


def _give_up(standing: _Standing) -> None:
    cause = f"the loss is no longer a number in epoch {standing.epochs_done + 1}"
    if not standing.best_epoch:
        raise TrainingError(f"{cause}, and nothing was learned before: try a lower learning_rate")
    log.warning("Training stopped: %s. Keeping the weights of epoch %d", cause, standing.best_epoch)


def _descend(learner: Network, optimiser: torch.optim.Optimizer, batch: Batch, recipe: Recipe) -> float:
    """One step down the gradient. Returns the loss, or NaN if no step could be taken."""
    optimiser.zero_grad()
    (loss := learner.loss(batch)).backward()
    norm = nn.utils.clip_grad_norm_(learner.parameters(), recipe.max_gradient_norm, foreach=True)
    if not (norm + loss).isfinite():
        return math.nan
    if math.isfinite(recipe.max_gradient_value):
        nn.utils.clip_grad_value_(learner.parameters(), recipe.max_gradient_value, foreach=True)
    optimiser.step()
    return loss.item()


@torch.no_grad()
def _follow(averaged: nn.Module, learner: nn.Module, share: float) -> None:
    for slow, fast in zip(averaged.parameters(), learner.parameters(), strict=True):
        slow.lerp_(fast, min(share, 1.0))


@torch.no_grad()
def _validate(network: Network, validation: Arrays, device: torch.device) -> float:
    count = _count(validation)
    parts = batches(count, 512)
    return (
        sum(network.score(to_batch(validation, p, device)).item() * len(range(count)[p]) for p in parts)
        / count
    )
