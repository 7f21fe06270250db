"""Traffic, with a model that is ready to be asked about it."""

import functools
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.spatial import KDTree

from wakecast.core.arrays import Floats, Ints, length
from wakecast.core.forecast import Forecast
from wakecast.core.geodesy import KNOT_M_S
from wakecast.core.history import UNDER_WAY, History
from wakecast.memory.passages import TICK_S, Passages
from wakecast.pipeline.inputs import InputBuilder
from wakecast.pipeline.model import Model
from wakecast.pipeline.predictor import Predictor
from wakecast.tracks.tracks import Tracks
from wakecast.tracks.windows import Cases

CHECK_EVERY_S = 60.0
MAX_AGE_S = 600.0  # a ship that is unheard for longer gets no forecast
MOMENT_S = 1e-3  # makes one end of a period exclusive

_RESTING_KN = 1.5
_BERTH_CELL_M = 50.0
_HOUR_S = 3600.0


@dataclass(frozen=True)
class Scene:
    model: Model
    builder: InputBuilder
    recent: Passages  # those in the tracks themselves

    @classmethod
    def of(
        cls, model: Model, tracks: Tracks, learned: Passages | None = None, recent: Passages | None = None
    ) -> Scene:
        """Every model gets a memory of passages here, since that also says which water ships use."""
        needs = model.forecaster.needs
        timing = needs.timing or model.timing
        recent = recent or Passages.from_tracks(tracks, timing.horizon_s)
        builder = InputBuilder(needs, model.timing, tracks, [model.memory, learned], recent)
        return cls(model, builder, recent)

    @property
    def tracks(self) -> Tracks:
        return self.builder.tracks

    @functools.cached_property
    def berths(self) -> tuple[KDTree, Floats]:
        """The places where a remembered ship has all but stopped, and when each became known."""
        rests = [_resting_places(memory) for memory in self.builder.memories]
        cells = pl.concat(rests).group_by(pl.col("x", "y", "z") // _BERTH_CELL_M).min()
        middles_xyz = (cells.select("x", "y", "z").to_numpy() + 0.5) * _BERTH_CELL_M
        return KDTree(middles_xyz), cells["known_s"].to_numpy()

    @property
    def predictor(self) -> Predictor:
        return Predictor(self.model, self.builder)

    def forecast(self, cases: Cases) -> tuple[History, Forecast]:
        return self.predictor.plain_forecast(cases)

    def ships(self, rows: Ints, suffix: str = "") -> pl.DataFrame:
        """The `mmsi` and `name` in these reports."""
        reports = self.tracks.reports
        name = pl.col("name") if "name" in reports.columns else pl.lit(None, pl.String).alias("name")
        return reports[rows].select("mmsi", name).rename(lambda column: column + suffix)


def _resting_places(memory: Passages) -> pl.DataFrame:
    legs_m = length(np.diff(memory.xyz, axis=0))
    leg_ends = 1 + np.flatnonzero(legs_m < _RESTING_KN * KNOT_M_S * TICK_S)
    x, y, z = memory.xyz[leg_ends].T
    return pl.DataFrame({"known_s": memory.known_s[leg_ends], "x": x, "y": y, "z": z})


def first_check_s(time_s: Floats) -> Floats:
    """The first check that knows of a report from each time."""
    return np.ceil(time_s / CHECK_EVERY_S) * CHECK_EVERY_S


def ship_hours(tracks: Tracks) -> float:
    """The time that ships spent under way, which is what rates of alerts are counted against."""
    rows = np.flatnonzero((tracks.state == UNDER_WAY) & ~tracks.stray)
    next_rows = np.minimum(rows + 1, tracks.last_row(rows))
    spans_s: Floats = tracks.time_s[next_rows] - tracks.time_s[rows]
    return float(spans_s.sum() / _HOUR_S)
