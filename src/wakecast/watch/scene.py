"""Traffic, with a model that is ready to be asked about it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl

from wakecast.core.arrays import Floats, Ints
from wakecast.core.forecast import Forecast
from wakecast.core.history import UNDER_WAY, History
from wakecast.forecasters.briefing import Briefing
from wakecast.forecasters.memory.passages import Passages
from wakecast.forecasters.model import Model
from wakecast.tracks.tracks import Tracks
from wakecast.tracks.windows import Cases

CHECK_EVERY_S = 60.0
MAX_AGE_S = 600.0


@dataclass(frozen=True)
class Scene:
    model: Model
    briefing: Briefing
    recent: Passages

    @classmethod
    def of(
        cls, model: Model, tracks: Tracks, learned: Passages | None = None, recent: Passages | None = None
    ) -> Scene:
        """Every model gets a route memory here, since it also says which water ships use."""
        needs = model.forecaster.needs
        recent = recent or Passages.from_tracks(tracks, (needs.timing or model.timing).horizon_s)
        return cls(model, Briefing(needs, model.timing, tracks, [model.memory, learned], recent), recent)

    @property
    def tracks(self) -> Tracks:
        return self.briefing.tracks

    def forecast(self, cases: Cases) -> tuple[History, Forecast]:
        return self.model.answer(self.briefing, cases)

    def ships(self, rows: Ints, suffix: str = "") -> pl.DataFrame:
        """The `mmsi` and `name` in these reports."""
        reports = self.tracks.reports
        name = pl.col("name") if "name" in reports.columns else pl.lit(None, pl.String).alias("name")
        return reports[rows].select("mmsi", name).rename(lambda column: column + suffix)


def ship_hours(tracks: Tracks) -> float:
    """The time that ships spent under way, which is what rates of alerts are counted against."""
    rows = np.flatnonzero((tracks.state == UNDER_WAY) & ~tracks.stray)
    spans_s: Floats = tracks.time_s[np.minimum(rows + 1, tracks.last_row(rows))] - tracks.time_s[rows]
    return float(spans_s.sum() / 3600)
