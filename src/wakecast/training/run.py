"""The options of one training run, and what it reports. This file does not need PyTorch."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from wakecast.core.errors import SettingError

MAX_SEED = 2**32 - 1


class Epoch(NamedTuple):
    number: int
    training_loss: float
    validation_score: float


@dataclass(frozen=True)
class Run:
    """The options of one training run. A forecaster's `fit` is given one.

    Attributes:
        seed: The seed of every random choice.
        epochs: The most passes over the training examples. With None, the forecaster chooses.
        device: `"auto"`, `"cpu"`, `"cuda"` or another device of PyTorch.
        checkpoint: The file that an interrupted run resumes from.
        progress: Whether to show a progress bar.
        validation_share: The share of the cases, from the newest, kept for validation and calibration.
        max_cases: The most training examples to use. If there are more, they are sampled.
        on_epoch: Called after each epoch, with its number, training loss and validation score.
            A resumed run first repeats the calls for its earlier epochs.

    Raises:
        SettingError: The seed or the number of epochs is not a whole number in range.

    Example:
        >>> run = wakecast.Run(seed=1, epochs=5, device="cpu")
    """

    seed: int = 0
    epochs: int | None = None
    device: str = "auto"
    checkpoint: Path | None = None
    progress: bool = True
    validation_share: float = 0.2
    max_cases: int = 120_000
    on_epoch: Callable[[Epoch], None] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.seed, int) or not 0 <= self.seed <= MAX_SEED:
            raise SettingError(f"seed must be a whole number from 0 to {MAX_SEED}, not {self.seed!r}")
        if self.epochs is not None and (not isinstance(self.epochs, int) or self.epochs < 0):
            raise SettingError(f"epochs must be a whole number from 0 up, not {self.epochs!r}")
