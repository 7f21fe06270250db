"""The protocol that every model implements."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Protocol

from wakecast.core.arrays import Arrays
from wakecast.core.errors import SettingError
from wakecast.core.forecast import Forecast
from wakecast.core.history import Examples, History
from wakecast.core.timing import Timing


class Epoch(NamedTuple):
    number: int
    training_loss: float
    validation_score: float


@dataclass(frozen=True)
class Needs:
    """What a forecaster wants beyond each ship's own past."""

    passages: int = 0  # from route memory
    fixes: bool = False  # the past, and in training the future, in the terms of AIS reports
    neighbours: int = 0  # how many of the ships nearby
    cleaning: str = "standard"  # of the tracks that it learns from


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


@dataclass(frozen=True)
class NoSettings:
    pass


class Forecaster(Protocol):
    """Turns the histories of moving ships into paths.

    Cleaning, the cut-off, route memory, stopped ships, calibration and saving are done around it. Subclass
    this to inherit the defaults, which suit a forecaster that learns nothing.
    """

    Settings: ClassVar[type[Any]] = NoSettings  # a frozen dataclass of JSON values, all with defaults
    learns: ClassVar[bool] = False  # whether `fit` wants training examples
    needs_training: ClassVar[bool] = False  # whether it is of no use before `fit`

    timing: Timing
    settings: Any

    def __init__(self, timing: Timing, settings: Any) -> None:
        self.timing, self.settings = timing, settings

    @classmethod
    def defaults(cls, given: Mapping[str, object]) -> tuple[Timing, dict[str, object]]:
        """The default timing and settings, which may depend on the settings given."""
        return Timing(), {}

    @property
    def needs(self) -> Needs:
        return Needs()

    def forecast(self, history: History) -> Forecast: ...

    def fit(self, training: Examples, validation: Examples, run: Run) -> None:
        return None

    def state(self) -> Arrays:
        """Everything that `fit` learned."""
        return {}

    def restore(self, state: Arrays) -> None:
        return None
