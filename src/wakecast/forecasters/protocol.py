"""The protocol that every model implements."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

from wakecast.core.arrays import Arrays
from wakecast.core.forecast import Forecast
from wakecast.core.history import Examples, History
from wakecast.core.timing import Timing
from wakecast.memory.precedents import Matching
from wakecast.training.run import Run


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
