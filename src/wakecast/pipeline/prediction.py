"""Forecasts, with the tracks that they were made from."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from wakecast.core.arrays import Bools, Ints
from wakecast.core.forecast import Forecast
from wakecast.core.history import History
from wakecast.core.schema import time_column
from wakecast.core.timing import Timing
from wakecast.io.exports import Placed
from wakecast.pipeline.tables import branch_table, step_table, support_table
from wakecast.tracks.tracks import Tracks
from wakecast.tracks.windows import Cases

if TYPE_CHECKING:
    from wakecast.pipeline.predictor import Predictor


@dataclass(frozen=True, repr=False, eq=False)
class Prediction(Placed):
    """Forecasts, with the tracks that they were made from. `wakecast.write` saves them, or draws a map.

    Attributes:
        model_name: The model that made them.
        timing: Their horizon and step.
        tracks: The tracks up to the cut-off.
        cutoff_s: The cut-off in Unix seconds; the last one, if there are several.
    """

    model_name: str
    timing: Timing
    tracks: Tracks
    cases: Cases
    batches: list[tuple[History, Forecast]]
    cutoff_s: float
    repeated: bool
    predictor: Predictor  # draws samples when they are asked for
    asked: Bools | None = None  # the reports of the ships that were asked for; None for all

    def __repr__(self) -> str:
        return f"Prediction({len(self.cases):,} forecasts by {self.model_name})"

    @cached_property
    def ships(self) -> pl.DataFrame:
        """One row per forecast: the report that it starts from, its `cutoff`, and `twin`."""
        last = self.tracks.reports[self.cases.row].with_columns(cutoff=time_column(self.cases.cutoff_s))
        if last["mmsi"].n_unique() == len(last):
            return last.with_columns(twin=pl.lit(0, pl.Int8))
        return last.with_columns(twin=pl.int_range(pl.len(), dtype=pl.Int8).over("cutoff", "mmsi"))

    @cached_property
    def table(self) -> pl.DataFrame:
        """One row per forecast and step. `twin` is 0, except that it numbers ships that share an MMSI."""
        return self._named(self.steps)

    @cached_property
    def routes(self) -> pl.DataFrame:
        """`table` as `route` 0, then the other routes where a fairway forks, each with its `probability`."""
        return self._named(self.route_steps)

    @cached_property
    def passages(self) -> pl.DataFrame:
        """The past passages that each forecast is mostly based on, with their `weight` and their lines."""
        return self._named(self.support)

    def of(self, cases: Ints) -> Prediction:
        """Pick some of the forecasts.

        Args:
            cases: Their rows in `ships`, in rising order.

        Returns:
            Those forecasts.

        Example:
            >>> prediction = wakecast.forecast(wakecast.sample_reports(), at="2020-12-07T14:00")
            >>> first_two = prediction.of([0, 1])
        """
        cases = np.asarray(cases, np.intp)
        batches = []
        for (history, forecast), start in zip(self.batches, self._starts, strict=False):
            rows = cases[(cases >= start) & (cases < start + len(history))] - start
            batches.append((history[rows], forecast[rows]))
        return replace(self, cases=self.cases[cases], batches=batches)

    @property
    def dropped(self) -> dict[str, int]:
        """Reports that cleaning dropped, by reason."""
        return self.tracks.dropped

    @cached_property
    def left_out(self) -> int:
        """Ships that have no forecast because they were not heard lately."""
        asked = self.tracks.reports["mmsi"]
        if self.asked is not None:
            asked = asked.filter(self.asked)
        return asked.n_unique() - self.ships["mmsi"].n_unique()

    # The same tables by `case`, which is the row in `ships`.

    @cached_property
    def steps(self) -> pl.DataFrame:
        return self._gathered(step_table)

    @cached_property
    def branches(self) -> pl.DataFrame:
        return self._gathered(branch_table)

    @cached_property
    def route_steps(self) -> pl.DataFrame:
        others = self.branches.gather_every(len(self.timing.leads_s))
        taken = np.bincount(others["case"], others["probability"], minlength=len(self.cases))
        first = self.steps.with_columns(route=pl.lit(0, pl.Int8), probability=1 - taken[self.steps["case"]])
        return pl.concat([first, self.branches], how="diagonal_relaxed").sort("case", maintain_order=True)

    @cached_property
    def support(self) -> pl.DataFrame:
        return self._gathered(support_table)

    @property
    def _starts(self) -> Ints:
        return np.cumsum([0, *(len(history) for history, _ in self.batches)])

    def _gathered(self, tabulate: Callable[[History, Forecast], pl.DataFrame]) -> pl.DataFrame:
        return pl.concat(
            tabulate(*batch).with_columns(pl.col("case") + start)
            for batch, start in zip(self.batches, self._starts, strict=False)
        )

    def _named(self, table: pl.DataFrame) -> pl.DataFrame:
        keys = ["mmsi", "twin", "cutoff"] if self.repeated else ["mmsi", "twin"]
        owners = self.ships.select(keys)[table["case"]]
        return table.rename({"case": "mmsi"}).with_columns(owners)
