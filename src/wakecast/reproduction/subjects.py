"""What the runner needs from the data of an experiment, whether that is traffic or another time series."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import polars as pl

from wakecast.core.arrays import Floats, Ints
from wakecast.core.timing import Timing
from wakecast.reproduction.metrics import Outcome
from wakecast.tracks.tracks import Tracks
from wakecast.training.run import Run


@dataclass(frozen=True, eq=False)
class StudyData:
    """What the user gave."""

    tracks: Tracks
    series: pl.DataFrame | None
    is_bundled: bool  # whether the tracks are the bundled week
    full: bool  # the paper's own budget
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
    settings: Mapping[str, object]
    run: Run
    interpolation: str | None = None  # resample whole tracks first, by this method


class Subject(Protocol):
    """Data that is split into a training part and a test part, such as one ship or one route."""

    name: str
    note: str  # describes it in the report
    identity: str  # a digest of its data

    def held_out(self, timing: Timing, max_cases: int) -> HeldOutCases:
        """Choose the test cases."""

    def run(self, job: Job, cases: HeldOutCases) -> Outcome:
        """Train a model on the training part, and forecast the test cases."""
