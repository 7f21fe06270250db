"""The protocol that every model implements."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Protocol

from wakecast.core.arrays import Arrays
from wakecast.core.errors import SettingError
from wakecast.core.forecast import Forecast
from wakecast.core.history import Examples, History
from wakecast.core.timing import Timing


@dataclass(frozen=True)
class Run:
    """How one training run is carried out."""

    seed: int = 0
    epochs: int | None = None  # None: the forecaster's own number
    device: str = "auto"
    checkpoint: Path | None = None
    progress: bool = True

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

    @property
    def passages(self) -> int:
        """How many precedents from route memory it wants in each history."""
        return 0

    def forecast(self, history: History) -> Forecast: ...

    def fit(self, training: Examples, validation: Examples, run: Run) -> None:
        return None

    def state(self) -> Arrays:
        """Everything that `fit` learned."""
        return {}

    def restore(self, state: Arrays) -> None:
        return None
