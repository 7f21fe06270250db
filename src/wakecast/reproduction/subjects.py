"""What the runner needs from the data of an experiment, whether that is traffic or another time series."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import polars as pl

from wakecast.core.arrays import Floats, Ints
from wakecast.core.timing import Timing
from wakecast.reproduction.metrics import Outcome
from wakecast.tracks.tracks import Tracks
from wakecast.training.run import Run

if TYPE_CHECKING:
    from wakecast.forecasters.papers.shared.forecaster import SequenceForecaster
    from wakecast.training.loop import Training


@dataclass(frozen=True, eq=False)
class StudyData:
    """What the user gave."""

    tracks: Tracks
    series: pl.DataFrame | None
    is_bundled: bool  # whether the tracks are the bundled week
    full: bool  # the paper's own sizes
    quick: bool  # the default budget, which also takes fewer ships


class HeldOutCases(NamedTuple):
    """The test cases of one subject. Every arm of an experiment forecasts the same ones."""

    rows: Ints
    past: Floats  # [case, step, field]
    block: Ints  # cases close in time are not independent, so whole blocks are resampled
    kinds: pl.DataFrame  # labels of the cases; figures are averaged over the column `part`


class Job(NamedTuple):
    """One model to train and test."""

    model: str
    timing: Timing
    settings: Mapping[str, Any]
    run: Run
    interpolation: str | None = None  # resample whole tracks first, by this method
    is_trial: bool = False  # only tries a learning rate, and so is never tested


class Subject(Protocol):
    """Data that is split into a training part and a test part, such as one ship or one route."""

    name: str
    note: str  # describes it in the report
    identity: str  # a digest of its data

    def held_out(self, timing: Timing, max_cases: int) -> HeldOutCases:
        """Choose the test cases."""

    def prepare(self, job: Job) -> tuple[SequenceForecaster, Training]:
        """A new network, and the run that will train it on the training part."""

    def test(self, forecaster: SequenceForecaster, job: Job, cases: HeldOutCases) -> Outcome:
        """Forecast the test cases with a trained network."""

    def run_yardstick(self, job: Job, cases: HeldOutCases) -> Outcome:
        """Fit and test a model that is no network of the papers."""
