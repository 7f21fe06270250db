"""What an evaluation found."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import polars as pl

from wakecast.core.display import Drawable
from wakecast.core.errors import require_choice
from wakecast.core.history import STATES, UNDER_WAY
from wakecast.core.timing import Timing
from wakecast.io.exports import to_pandas
from wakecast.pipeline.prediction import Prediction

# A forecast point is off the water when no ship has come this near to it.
OFF_WATER_M = 200.0


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation(Drawable):
    """`scores` has one row per model and group of cases.

    Its columns are `model, by, group, cases, voyages, error_m, error_low_m, error_high_m, gain, gain_low,
    gain_high, coverage, area_km2, off_water, best_of_n_m`. The gain is dead reckoning's error over the
    model's; intervals are 95%. Each figure is a mean over the group's steps: all of them, or one lead.
    """

    scores: pl.DataFrame
    timing: Timing
    method: str  # what was trained on and what was scored, in a sentence
    training_s: dict[str, float]  # by model, for those trained here
    dropped: dict[str, int]
    sample: Prediction  # cases drawn at random, forecast by the first model

    def __repr__(self) -> str:
        headline = self.summary.select("model", "cases", "error_m", "gain", "coverage", "area_km2")
        return f"{self.method}\n{headline}"

    @property
    def summary(self) -> pl.DataFrame:
        """One row per model, for ships under way."""
        return self.by("state").filter(group=STATES[UNDER_WAY]).drop("group")

    def to_pandas(self) -> Any:
        return to_pandas(self.scores)

    def by(self, what: str) -> pl.DataFrame:
        """The scores by `lead`, `ship type`, `motion` or `state`."""
        require_choice("grouping", what, self.scores["by"].unique(maintain_order=True).to_list())
        return self.scores.filter(by=what).drop("by")
