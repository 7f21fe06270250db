"""The one training loop: seeded, stopped early, resumable."""

import logging
import math
from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np

from wakecast.core.arrays import Arrays, Ints
from wakecast.core.errors import TrainingError
from wakecast.io.files.tensor_file import digest
from wakecast.training import plateau
from wakecast.training.checkpoint import Checkpoint, Progress
from wakecast.training.network import Network, choose_device, weights_of
from wakecast.training.progress import progress_bar
from wakecast.training.recipe import PLATEAU, Recipe
from wakecast.training.run import Epoch, Run
from wakecast.training.trainers import ReplayingTrainer, Trainer, TrainingSet, count_cases

log = logging.getLogger(__name__)

# Keeps the seeds of one run's epochs apart from those of the next run.
_SEEDS_PER_RUN = 100_003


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
    return Training(network, training, validation, recipe, run, groups).complete(keep_checkpoint)


def train_side_by_side(trainings: Sequence[Training]) -> None:
    """Let networks take turns until all have stopped. On a GPU they then run at the same time.

    Each must do the same operations for every batch. `Training.complete` then tells how it ended.
    """
    waiting = deque(training.turns(replay=True) for training in trainings)
    while waiting:
        turns = waiting.popleft()
        for _ in turns:
            waiting.append(turns)
            break


class Training:
    """One network's run, from its starting weights until it stops."""

    def __init__(
        self,
        network: Network,
        training: Arrays,
        validation: Arrays,
        recipe: Recipe,
        run: Run,
        groups: Ints | None = None,
    ) -> None:
        if groups is None:
            groups = np.arange(count_cases(training) + 1)
        self.network = network
        self.data = TrainingSet(training, validation, groups)
        self.recipe = recipe.fitted(len(groups) - 1, run.epochs)
        self.run = run
        self.progress = Progress(epochs_done=0, best_epoch=0, best_score=math.inf)
        self.has_diverged = False
        self._has_stopped = False
        self._checkpoint: Checkpoint | None = None

    @property
    def has_converged(self) -> bool:
        return self.recipe.schedule == PLATEAU and plateau.has_converged(self.progress.scores)

    def complete(self, keep_checkpoint: bool = False) -> bool:
        """Train, unless that is done already. Returns whether the network's weights are new."""
        if not self._has_stopped:
            for _ in self.turns(replay=False):
                pass
        if self.has_diverged:
            _report_divergence(self.progress)
        if self._checkpoint and not keep_checkpoint:
            self._checkpoint.discard()
        return self.progress.best_epoch > 0

    def turns(self, replay: bool) -> Iterator[None]:
        """Trains, and pauses wherever another network may take a turn."""
        recipe = self.recipe
        trainer = self._new_trainer(replay)
        self.progress = progress = self._starting_progress(trainer)
        for number in range(1, len(progress.losses) + 1):
            self._report_epoch(number)
        total_batches = recipe.epochs * recipe.epoch_batches
        batches_done = progress.epochs_done * recipe.epoch_batches
        with progress_bar("Training", total_batches, self.run.progress, batches_done) as advance:
            while self._goes_on():
                # Seeding each epoch afresh makes a resumed run equal to an unbroken one.
                seed = self.run.seed * _SEEDS_PER_RUN + progress.epochs_done
                loss = yield from trainer.train_epoch(progress.epochs_done, seed, self._stalls(), advance)
                score = trainer.validate()
                if not math.isfinite(loss + score):
                    self.has_diverged = True
                    break
                self._record_epoch(trainer, loss, score)
        self.network.eval()
        self._has_stopped = True

    def _new_trainer(self, replay: bool) -> Trainer:
        device = choose_device(self.run.device)
        # Only this schedule's batches all have one size.
        if replay and device.type == "cuda" and self.recipe.schedule == PLATEAU:
            return ReplayingTrainer(self.network, self.data, self.recipe, device, self.run.seed)
        return Trainer(self.network, self.data, self.recipe, device)

    def _starting_progress(self, trainer: Trainer) -> Progress:
        """From the checkpoint, if there is one of this run."""
        if self.run.checkpoint:
            data = self.data
            settings = repr((self.recipe, self.run.seed, self.network))
            arrays = (weights_of(self.network), data.training, data.validation, {"groups": data.groups})
            networks = {"best": self.network, "latest": trainer.latest, "averaged": trainer.averaged}
            identity = digest(settings, *arrays)
            self._checkpoint = Checkpoint(self.run.checkpoint, identity, networks, trainer.optimisers)
            if resumed := self._checkpoint.resume():
                return resumed
        score = trainer.validate()
        return Progress(epochs_done=0, best_epoch=0, best_score=score, scores=[score])

    def _stalls(self) -> int:
        return plateau.count_stalls(self.progress.scores) if self.recipe.schedule == PLATEAU else 0

    def _goes_on(self) -> bool:
        progress = self.progress
        if progress.epochs_done >= self.recipe.epochs:
            return False
        if self.recipe.schedule == PLATEAU:
            return self._stalls() < plateau.STALLS_TO_CONVERGE
        return progress.epochs_done < progress.best_epoch + self.recipe.patience

    def _record_epoch(self, trainer: Trainer, loss: float, score: float) -> None:
        progress = self.progress
        progress.epochs_done += 1
        progress.scores.append(score)
        progress.losses.append(loss)
        if score < progress.best_score:
            progress.best_epoch = progress.epochs_done
            progress.best_score = score
            self.network.load_state_dict(trainer.averaged.state_dict())
        if self._checkpoint:
            self._checkpoint.save(progress)
        self._report_epoch(progress.epochs_done)

    def _report_epoch(self, number: int) -> None:
        if self.run.on_epoch:
            self.run.on_epoch(Epoch(number, self.progress.losses[number - 1], self.progress.scores[number]))


def _report_divergence(progress: Progress) -> None:
    """An error if no epoch has improved the network yet, and otherwise a warning."""
    cause = f"the loss is no longer a number in epoch {progress.epochs_done + 1}"
    if not progress.best_epoch:
        raise TrainingError(f"{cause}, and nothing was learned before: try a lower learning_rate")
    log.warning("Training stopped: %s. Keeping the weights of epoch %d", cause, progress.best_epoch)
