"""The steps of training: taken one by one on any device, or replayed from a recording on a GPU."""

import copy
import itertools
import math
from collections.abc import Callable, Generator, Iterator, Mapping, Sized
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from wakecast.core.arrays import Arrays, Ints, batches
from wakecast.training.muon import Muon, weight_matrices
from wakecast.training.network import Batch, Network, seeded, to_batch
from wakecast.training.recipe import PLATEAU, Recipe
from wakecast.training.replay import Replay

# Pauses wherever another network may take a turn. Returns the mean loss, or NaN if a step failed.
type EpochInTurns = Generator[None, None, float]

_VALIDATION_BATCH_SIZE = 512
# The weights are averaged over about this share of an epoch.
_AVERAGED_EPOCHS = 0.5


@dataclass(frozen=True)
class TrainingSet:
    training: Arrays
    validation: Arrays
    groups: Ints  # the bounds of runs of training cases; each pass draws one case from each run


class Trainer:
    """A working copy of a network, its optimisers, and the running average of its weights."""

    def __init__(self, network: Network, data: TrainingSet, recipe: Recipe, device: torch.device) -> None:
        self.data = data
        self.recipe = recipe
        self.device = device
        self.latest = copy.deepcopy(network).to(device).train()
        self.averaged = copy.deepcopy(network).to(device).eval()
        self.weights: list[Tensor] = list(self.latest.parameters())
        self.averaged_weights: list[Tensor] = list(self.averaged.parameters())
        self.optimisers = self._new_optimisers(recipe.learning_rate)

    def train_epoch(self, epoch: int, seed: int, stalls: int, advance: Callable[[], None]) -> EpochInTurns:
        total_loss = 0.0
        with seeded(seed):
            for step, rows in self._numbered_batches(epoch):
                for optimiser in self.optimisers.values():
                    for group in optimiser.param_groups:
                        group["lr"] = self.recipe.rate_at(step, stalls)
                total_loss += self._step(to_batch(self.data.training, rows, self.device)).item()
                if math.isnan(total_loss):
                    break
                self._update_average(step)
                advance()
        yield
        return total_loss / self.recipe.epoch_batches

    @torch.no_grad()
    def validate(self) -> float:
        """The mean score of the averaged weights."""
        # Such as the statistics of batch normalisation, which are running averages already.
        for averaged_buffer, buffer in zip(self.averaged.buffers(), self.latest.buffers(), strict=True):
            averaged_buffer.copy_(buffer)
        validation = self.data.validation
        total_score = 0.0
        for rows in batches(count_cases(validation), _VALIDATION_BATCH_SIZE):
            batch = to_batch(validation, rows, self.device)
            total_score += self.averaged.score(batch).item() * count_cases(batch)
        return total_score / count_cases(validation)

    def _new_optimisers(self, rate: float | Tensor) -> dict[str, torch.optim.Optimizer]:
        """By their keys in a checkpoint. A recorded step needs its rate as a tensor."""
        matrices = weight_matrices(self.latest) if self.recipe.optimiser == "muon" else []
        others = [part for part in self.weights if not any(part is matrix for matrix in matrices)]
        decay = self.recipe.weight_decay
        optimisers: dict[str, torch.optim.Optimizer] = {}
        if others:
            optimisers["optimiser"] = torch.optim.AdamW(
                others, rate, weight_decay=decay, fused=True, capturable=torch.is_tensor(rate)
            )
        if matrices:
            optimisers["muon"] = Muon(matrices, rate, decay)
        return optimisers

    def _numbered_batches(self, epoch: int) -> Iterator[tuple[int, Tensor]]:
        recipe = self.recipe
        bounds = torch.tensor(self.data.groups)
        if recipe.schedule == PLATEAU:
            drawn = iter(draw_full_batches(bounds, recipe.batch_size, recipe.epoch_batches))
        else:
            drawn = itertools.islice(draw_batches(bounds, recipe.batch_size), recipe.epoch_batches)
        return enumerate(drawn, start=epoch * recipe.epoch_batches + 1)

    def _step(self, batch: Batch) -> Tensor:
        """Returns the loss, or NaN if its gradient is no number. Nothing here waits for the device."""
        for optimiser in self.optimisers.values():
            optimiser.zero_grad()
        loss = self.latest.loss(batch)
        loss.backward()
        norm = nn.utils.clip_grad_norm_(self.weights, self.recipe.max_gradient_norm, foreach=True)
        if math.isfinite(self.recipe.max_gradient_value):
            nn.utils.clip_grad_value_(self.weights, self.recipe.max_gradient_value, foreach=True)
        for optimiser in self.optimisers.values():
            optimiser.step()
        return torch.where((norm + loss).isfinite(), loss.detach(), math.nan)

    @torch.no_grad()
    def _update_average(self, step: int) -> None:
        """A plain mean over the first steps, and an exponential moving average after them."""
        share_of_latest = 1.0
        if self.recipe.average:
            averaged_steps = min(step, _AVERAGED_EPOCHS * self.recipe.epoch_batches)
            share_of_latest = min(1 / averaged_steps, 1.0)
        torch._foreach_lerp_(self.averaged_weights, self.weights, share_of_latest)


class ReplayingTrainer(Trainer):
    """Keeps its cases on a GPU and has a stream of its own there, so that several run at the same time.

    The network must do the same operations for every batch, and batches must all have one size.
    """

    def __init__(
        self, network: Network, data: TrainingSet, recipe: Recipe, device: torch.device, seed: int
    ) -> None:
        self.stream = torch.cuda.Stream(device)
        with torch.cuda.stream(self.stream):
            super().__init__(network, data, recipe, device)
            self.cases = to_batch(data.training, device=device)
            self.rows = torch.zeros(recipe.batch_size, dtype=torch.int64, device=device)
            self.rate = torch.zeros((), device=device)
            self.total_loss = torch.zeros((), device=device)
        self.optimisers = self._new_optimisers(self.rate)
        self.replay = Replay(self.stream, seed)

    def train_epoch(self, epoch: int, seed: int, stalls: int, advance: Callable[[], None]) -> EpochInTurns:
        with seeded(seed), torch.cuda.stream(self.stream):
            steps, drawn = zip(*self._numbered_batches(epoch), strict=True)
            rows_by_step = torch.stack(drawn).to(self.device)
            self.total_loss.zero_()
        for step, rows in zip(steps, rows_by_step, strict=True):
            with torch.cuda.stream(self.stream):
                self.rows.copy_(rows)
                self.rate.fill_(self.recipe.rate_at(step, stalls))
                self.replay.run(self._step_on_rows)
                self._update_average(step)
            advance()
            yield
        self.stream.synchronize()
        return self.total_loss.item() / self.recipe.epoch_batches

    def validate(self) -> float:
        with torch.cuda.stream(self.stream):
            return super().validate()

    def _step_on_rows(self) -> None:
        self.total_loss += self._step({name: part[self.rows] for name, part in self.cases.items()})


def count_cases(arrays: Mapping[str, Sized]) -> int:
    return len(next(iter(arrays.values())))


def draw_batches(bounds: Tensor, batch_size: int) -> Iterator[Tensor]:
    """Batches of rows without end. Each pass takes one row at random from each group, in random order."""
    group_sizes = bounds.diff()
    while True:
        rows = bounds[:-1] + torch.randint(2**31, (len(group_sizes),)) % group_sizes
        yield from rows[torch.randperm(len(rows))].split(batch_size)


def draw_full_batches(bounds: Tensor, batch_size: int, count: int) -> Tensor:
    """[batch, row]: as `draw_batches`, but a batch that ends a pass is filled from the next."""
    pass_size = len(bounds) - 1
    passes = itertools.islice(draw_batches(bounds, pass_size), math.ceil(count * batch_size / pass_size))
    return torch.cat(list(passes))[: count * batch_size].view(count, batch_size)
