"""The options of one training run, and what it reports. This file does not need PyTorch."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from wakecast.core.errors import SettingError


class Epoch(NamedTuple):
    number: int
    training_loss: float
    validation_score: float


@dataclass(frozen=True)
class Run:
    """How one training run is carried out."""

    seed: int = 0
    epochs: int | None = None  # None: the forecaster's own number
    device: str = "auto"
    checkpoint: Path | None = None
    progress: bool = True
    validation_share: float = 0.15
    max_cases: int = 120_000  # to learn from; more are sampled down
    on_epoch: Callable[[Epoch], None] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.seed, int) or not 0 <= self.seed < 2**32:
            raise SettingError(f"seed must be a whole number from 0 to {2**32 - 1}, not {self.seed!r}")
        if self.epochs is not None and (not isinstance(self.epochs, int) or self.epochs < 0):
            raise SettingError(f"epochs must be a whole number from 0 up, not {self.epochs!r}")
