"""Forecasts, with the tracks that they were made from."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from wakecast.core.schema import time_column
from wakecast.core.timing import Timing
from wakecast.tracks.tracks import Tracks
from wakecast.tracks.windows import Cases


@dataclass(frozen=True, repr=False, eq=False)
class Prediction:
    model_name: str
    timing: Timing
    tracks: Tracks
    cases: Cases
    steps: pl.DataFrame
    cutoff_s: float  # the last, if there are several
    repeated: bool

    @cached_property
    def ships(self) -> pl.DataFrame:
        """One row per forecast: the report that it starts from, its `cutoff`, and `twin`."""
        last = self.tracks.reports[self.cases.row].with_columns(cutoff=time_column(self.cases.cutoff_s))
        return last.with_columns(twin=pl.int_range(pl.len(), dtype=pl.Int8).over("cutoff", "mmsi"))

    @cached_property
    def table(self) -> pl.DataFrame:
        """One row per forecast and step. `twin` is 0, except that it numbers ships that share an MMSI."""
        owner = np.repeat(np.arange(len(self.cases)), len(self.timing.leads_s))
        return self.steps.with_columns(self.ships.select("mmsi", "twin", *["cutoff"] * self.repeated)[owner])

    @property
    def dropped(self) -> dict[str, int]:
        """Reports that cleaning dropped, by reason."""
        return self.tracks.dropped

    @cached_property
    def left_out(self) -> int:
        """Ships that have no forecast because they were not heard lately."""
        return self.tracks.reports["mmsi"].n_unique() - self.ships["mmsi"].n_unique()
