"""What the runner needs from the data of an experiment, whether that is traffic or another time series."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import polars as pl

from wakecast.core.arrays import Floats, Ints
from wakecast.core.timing import Timing
from wakecast.reproduction.metrics import Answer
from wakecast.tracks.tracks import Tracks
from wakecast.training.run import Run


@dataclass(frozen=True, eq=False)
class Material:
    """What the user gave."""

    tracks: Tracks
    series: pl.DataFrame | None
    full: bool  # the paper's own budget
    quick: bool  # the default budget, which also takes fewer ships


class Questions(NamedTuple):
    """The test cases of one subject, which every arm of an experiment answers."""

    rows: Ints
    past: Floats  # [case, step, field]
    block: Ints  # cases close in time are not independent, so whole blocks are resampled
    kinds: pl.DataFrame  # labels of the cases; figures are averaged over the column `part`


class Job(NamedTuple):
    """One model to train and ask."""

    model: str
    timing: Timing
    settings: Mapping[str, object]
    run: Run
    interpolation: str | None  # resample whole tracks first, by this method


class Subject(Protocol):
    name: str
    note: str
    identity: str  # a digest of its data

    def questions(self, timing: Timing, most: int) -> Questions: ...

    def answer(self, job: Job, questions: Questions) -> Answer: ...
