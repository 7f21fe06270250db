"""The protocol that every model implements."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol

from wakecast.core.arrays import Arrays
from wakecast.core.attention import AttentionWeights
from wakecast.core.distribution import Distribution
from wakecast.core.forecast import Forecast
from wakecast.core.history import Examples, History
from wakecast.core.timing import Timing
from wakecast.forecasters.architecture import Architecture
from wakecast.memory.precedents import Matching
from wakecast.training.run import Run


@dataclass(frozen=True)
class Needs:
    """What a forecaster wants beyond each ship's own past.

    Attributes:
        passages: How many past passages to find in route memory, as `history.precedents`.
        matching: How those passages are chosen.
        fixes: Whether to add the past, and in training the future, in the terms of AIS reports.
        neighbours: How many of the ships nearby to add, as `history.neighbours`.
        cleaning: The method of cleaning for the tracks that it learns from.
        timing: The timing of its histories and examples, if that differs from the timing of its forecasts.
    """

    passages: int = 0
    matching: Matching = field(default_factory=Matching)
    fixes: bool = False
    neighbours: int = 0
    cleaning: str = "standard"
    timing: Timing | None = None


@dataclass(frozen=True)
class NoSettings:
    pass


class Forecaster(Protocol):
    """Turns the histories of moving ships into paths.

    Cleaning, the cut-off, route memory, stopped ships, calibration and saving are done around it. Subclass
    this to inherit the defaults, which suit a forecaster that learns nothing.

    Attributes:
        Settings: A frozen dataclass of numbers, flags and text, all with defaults.
        presets: Settings that are not kept, but choose the defaults of others. Each has its choices.
        learns: Whether `fit` wants training examples.
        learns_with_torch: Whether `fit` needs PyTorch to learn from them.
        needs_training: Whether it is of no use before `fit`.
        pretrained: Whether it comes with weights and ellipses that `fit` only tunes.
        timing: The horizon, step and history.
        settings: An instance of `Settings`.
    """

    Settings: ClassVar[type[Any]] = NoSettings
    presets: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    learns: ClassVar[bool] = False
    learns_with_torch: ClassVar[bool] = False
    needs_training: bool = False
    pretrained: bool = False

    timing: Timing
    settings: Any

    def __init__(self, timing: Timing, settings: Any) -> None:
        self.timing = timing
        self.settings = settings

    @classmethod
    def defaults(cls, given: Mapping[str, object]) -> tuple[Timing, dict[str, object]]:
        """Choose the default timing and settings.

        Args:
            given: The settings that the user gave.

        Returns:
            The timing, and the settings that differ from the defaults of `Settings`.
        """
        return Timing(), {}

    @property
    def needs(self) -> Needs:
        """What to add to each history."""
        return Needs()

    def forecast(self, history: History) -> Forecast:
        """Forecast some moving ships.

        Args:
            history: One row per ship.

        Returns:
            A path for each ship, at `self.timing.leads_s`.
        """
        ...

    def distribution(self, history: History) -> Distribution | None:
        """Describe all the paths that some moving ships may take. It is asked only for samples and regions.

        Args:
            history: One row per ship.

        Returns:
            The distribution, or None to have it made from the ellipses.
        """
        return None

    def attention(self, history: History) -> list[AttentionWeights]:
        """Say what the forecasts of some moving ships attend to. It is asked only by `Model.attention`.

        Args:
            history: One row per ship.

        Returns:
            The weights of each layer of attention. By default there are none.
        """
        return []

    def extended(self, timing: Timing) -> Forecaster | None:
        """Make a forecaster that sees further than this one, with what this one has learned.

        Args:
            timing: The longer horizon, and the step.

        Returns:
            That forecaster, or None to have each path go on at its last velocity. By default, a forecaster
                that learns nothing is made anew.
        """
        return None if self.learns else type(self)(timing, self.settings)

    def fit(self, training: Examples, validation: Examples, run: Run) -> None:
        """Learn from past traffic. It is called only if `learns` is true.

        Args:
            training: The cases to learn from.
            validation: Later cases, to choose between epochs or settings.
            run: The seed, the number of epochs and the device.
        """
        return

    def architecture(self) -> Architecture | None:
        """Describe the trained network, for tables of scores.

        Returns:
            Its frame, size and number of parameters, or None if this is no network.
        """
        return None

    def state(self) -> Arrays:
        """Give what is to be saved.

        Returns:
            Everything that `fit` learned, as NumPy arrays by name.
        """
        return {}

    def restore(self, state: Arrays) -> None:
        """Take back what was saved.

        Args:
            state: What `state` returned.
        """
        return
