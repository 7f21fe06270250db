"""The lines and ellipses that a map draws for each forecast."""

from __future__ import annotations

from collections import defaultdict
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from wakecast.core.arrays import Floats, Ints
from wakecast.core.clock import say_duration
from wakecast.pipeline.prediction import Prediction
from wakecast.report.basemap import lon_near, pack_lines
from wakecast.tracks.windows import build_history, build_truth

# About a metre.
DEGREE_DECIMALS = 5

_MAX_POINTS_PER_LINE = 60
_ELLIPSES_PER_SHIP = 3

PackedLine: TypeAlias = list[int]
RecordsByCase: TypeAlias = dict[int, list[dict[str, Any]]]


class ShipShapes:
    """Each method gives one kind of shape for every case. Longitudes are kept near `middle_lon`."""

    def __init__(self, prediction: Prediction, middle_lon: float) -> None:
        self._prediction = prediction
        self._timing = prediction.timing
        self.history = build_history(prediction.tracks, prediction.cases.row, self._timing)
        self._frames = self.history.frames
        self.ship_lat = self._frames.lat
        self.ship_lon = lon_near(self._frames.lon, middle_lon)

    def past(self, span_s: float = np.inf) -> list[PackedLine]:
        # The history runs on in a straight line before the track began; the map shows only what was seen.
        lags = np.flatnonzero(self._timing.lags_s <= span_s)
        oldest_seen_lag = (self.history.tracked_s // self._timing.step_s).astype(int)
        seen_lags = np.minimum(lags, oldest_seen_lag[:, None])
        return self._path_lines(np.take_along_axis(self.history.past_m, seen_lags[..., None], axis=1))

    def forecast(self) -> list[PackedLine]:
        steps = self._prediction.steps
        return self._lines_from_ship(self._by_step(steps["lat"]), self._by_step(steps["lon"]))

    def dead_reckoning(self) -> list[PackedLine]:
        return self._path_lines(self.history.dead_reckoning_m(self._timing.leads_s))

    def truth(self) -> list[PackedLine]:
        tracks = self._prediction.tracks
        truth_m = build_truth(tracks, self._prediction.cases.row, self._frames, self._timing.leads_s)
        return self._path_lines(truth_m)

    def other_routes(self) -> RecordsByCase:
        steps = self._prediction.branches
        routes = steps.gather_every(len(self._timing.leads_s))
        lat = self._by_step(steps["lat"])
        lon = self._by_step(steps["lon"])
        lines = self._lines_from_ship(lat, lon, routes["case"].to_numpy())
        return _by_case(routes.select("case", pl.col("probability").round(2)), lines)

    def passages(self) -> RecordsByCase:
        passages = self._prediction.support
        if passages.is_empty():
            return {}
        lat = passages["lat"].explode().to_numpy().reshape(len(passages), -1)
        lon = passages["lon"].explode().to_numpy().reshape(len(passages), -1)
        lines = pack_lines(self._points(lat, lon, passages["case"].to_numpy()))
        facts = passages.select(
            "case",
            "backwards",
            weight=pl.col("weight").round(2),
            ageS=(pl.col("issued") - pl.col("passed")).dt.total_seconds(),
            sameShip="same_ship",
        )
        return _by_case(facts, lines)

    def ellipses(self) -> RecordsByCase:
        """A few, evenly spaced up to the horizon. A stopped ship has only the last."""
        steps = self._prediction.steps
        leads_s = self._timing.leads_s
        shares = np.arange(1, _ELLIPSES_PER_SHIP + 1) / _ELLIPSES_PER_SHIP
        drawn_steps = np.unique(np.ceil(shares * len(leads_s)).astype(int) - 1)

        is_drawn = np.zeros((len(self.history), len(leads_s)), bool)
        is_drawn[:, drawn_steps] = (self.history.speed_m_s != 0)[:, None]
        is_drawn[:, -1] = True
        cases, step_numbers = np.nonzero(is_drawn)
        drawn = steps.filter(is_drawn.ravel())

        lead_names = pl.Series([say_duration(float(lead_s)) for lead_s in leads_s])
        ellipses = drawn.select(
            "case",
            lead=lead_names[step_numbers],
            lat=pl.col("lat").round(DEGREE_DECIMALS),
            lon=lon_near(drawn["lon"].to_numpy(), self.ship_lon[cases]).round(DEGREE_DECIMALS),
            majorM=pl.col("major_m").round(),
            minorM=pl.col("minor_m").round(),
            bearingDeg=pl.col("bearing_deg").round(),
        )
        return _by_case(ellipses)

    def _by_step(self, column: pl.Series) -> Floats:
        return column.to_numpy().reshape(-1, len(self._timing.leads_s))

    def _path_lines(self, path_m: Floats) -> list[PackedLine]:
        """From paths in each ship's own frame."""
        lat, lon = self._frames.locate(path_m)
        return self._lines_from_ship(lat, lon)

    def _lines_from_ship(self, lat: Floats, lon: Floats, cases: Ints | None = None) -> list[PackedLine]:
        """`cases` says whose each line is, if there is not one line per case."""
        if cases is None:
            cases = np.arange(len(self.history))
        starts = np.stack([self.ship_lon[cases], self.ship_lat[cases]], axis=-1)
        return pack_lines(np.concatenate([starts[:, None], self._points(lat, lon, cases)], axis=1))

    def _points(self, lat: Floats, lon: Floats, cases: Ints) -> Floats:
        """[line, point, (lon, lat)], thinned so that the last point is kept."""
        points = np.stack([lon_near(lon, self.ship_lon[cases, None]), lat], axis=-1)
        last = points.shape[1] - 1
        stride = 1 + last // _MAX_POINTS_PER_LINE
        return points[:, last % stride :: stride]


def _by_case(table: pl.DataFrame, lines: list[PackedLine] | None = None) -> RecordsByCase:
    """The table's rows as records, each with its `line` if there are lines."""
    records = defaultdict(list)
    for row, record in enumerate(table.iter_rows(named=True)):
        if lines is not None:
            record["line"] = lines[row]
        records[record.pop("case")].append(record)
    return records
