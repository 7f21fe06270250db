"""How a network is trained: batches, rates and when to stop."""

import math
from dataclasses import dataclass, replace

from wakecast.training.plateau import RATE_CUT

PLATEAU = "plateau"

_MIN_BATCHES_PER_EPOCH = 60
_MIN_BATCH_SIZE = 16

# The cosine schedule rises over this share of the run, and ends at this share of its peak.
_WARM_UP_SHARE = 0.03
_FINAL_RATE_SHARE = 0.02
_DECAY_PER_EPOCH = 0.95
_PLATEAU_WARM_UP_BATCHES = 20


@dataclass(frozen=True)
class Recipe:
    epochs: int
    batch_size: int = 256
    learning_rate: float = 3e-3
    weight_decay: float = 0.05
    max_gradient_norm: float = 1.0
    max_gradient_value: float = math.inf
    patience: int = 4  # stop after this many epochs without a better validation score
    patience_batches: int = 0  # but not before this many batches without one
    schedule: str = "cosine"  # of the learning rate; or constant, decay or plateau
    average: bool = True  # validate a running average of the weights, which is steadier than the last step's
    epoch_batches: int = 0  # 0: an epoch is one pass over the cases
    optimiser: str = "adam"  # or muon, for the weight matrices

    def fitted(self, cases: int, epochs: int | None) -> Recipe:
        """With everything in whole epochs of a known length. Few cases get smaller batches, and so more."""
        batch_size = self.batch_size
        learning_rate = self.learning_rate
        if not self.epoch_batches:
            batch_size = min(batch_size, max(cases // _MIN_BATCHES_PER_EPOCH, _MIN_BATCH_SIZE))
        if self.schedule == "cosine":
            # Smaller batches are noisier, and would diverge at the peak rate.
            learning_rate *= (batch_size / self.batch_size) ** 0.5
        epoch_batches = self.epoch_batches or math.ceil(cases / batch_size)
        return replace(
            self,
            epochs=self.epochs if epochs is None else epochs,
            batch_size=batch_size,
            learning_rate=learning_rate,
            epoch_batches=epoch_batches,
            patience=max(self.patience, math.ceil(self.patience_batches / epoch_batches)),
        )

    def rate_at(self, step: int, stalls: int = 0) -> float:
        """The learning rate of a fitted recipe, at a batch counted from 1."""
        if self.schedule == PLATEAU:
            return self.learning_rate * min(step / _PLATEAU_WARM_UP_BATCHES, 1.0) * RATE_CUT**stalls
        if self.schedule == "cosine":
            done = step / (self.epochs * self.epoch_batches)
            warm_up = min(done / _WARM_UP_SHARE, 1.0)
            middle = (1 + _FINAL_RATE_SHARE) / 2
            amplitude = (1 - _FINAL_RATE_SHARE) / 2
            return self.learning_rate * warm_up * (middle + amplitude * math.cos(math.pi * done))
        if self.schedule == "decay":
            epochs_done = (step - 1) // self.epoch_batches
            return self.learning_rate * _DECAY_PER_EPOCH**epochs_done
        return self.learning_rate
