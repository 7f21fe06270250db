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


class Matching(NamedTuple):
    """A passage's mismatch with a ship is a sum of differences, each in its own unit, and of penalties."""

    position_m: float = 150.0
    velocity_m_s: float = 1.0
    four_minutes_ago_m: float = 400.0
    twelve_minutes_ago_m: float = 1500.0
    other_ship: float = 1.0
    other_type: float = 0.5
    backwards: float = 2.0
    unseen_future: float = 3.0
    worst: float = 25.0  # the most that still counts as a match


@dataclass(frozen=True)
class Needs:
    """What a forecaster wants beyond each ship's own past."""

    passages: int = 0  # from route memory
    matching: Matching = Matching()  # noqa: RUF009 - a tuple
    fixes: bool = False  # the past, and in training the future, in the terms of AIS reports
    neighbours: int = 0  # how many of the ships nearby
    cleaning: str = "standard"  # of the tracks that it learns from
    timing: Timing | None = None  # of its histories and examples, if that differs from its forecasts'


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
    needs_training: bool = False  # whether it is of no use before `fit`
    pretrained: bool = False  # whether it comes with weights and ellipses that `fit` only tunes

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
