"""The lines and regions that a map draws for each forecast."""

from collections import defaultdict
from typing import Any

import numpy as np
import polars as pl
import shapely

from wakecast.core.arrays import Bools, Floats, Ints
from wakecast.core.clock import say_duration
from wakecast.pipeline.prediction import Prediction
from wakecast.pipeline.regions.tables import Leads, steps_of
from wakecast.report.basemap import lon_near, pack_lines
from wakecast.report.geojson import AREA_DIGITS
from wakecast.tracks.windows import build_history, build_truth

# About a metre.
DEGREE_DECIMALS = 5

_MAX_POINTS_PER_LINE = 60
_LEADS_PER_SHIP = 3

type PackedLine = list[int]
type RecordsByCase = dict[int, list[dict[str, Any]]]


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

    def leads(self, leads: Leads | None, with_regions: Bools) -> RecordsByCase:
        """Where each ship will be at a few times: its point, and its region or else its ellipse.

        By default the times are evenly spaced up to the horizon. A ship that stays put has only the last.
        """
        leads_s = self._timing.leads_s
        drawn_steps = self._even_steps() if leads is None else steps_of(leads, self._timing)
        is_drawn = np.zeros((len(self.history), len(leads_s)), bool)
        is_drawn[:, drawn_steps] = self._prediction.sails[:, None]
        is_drawn[:, drawn_steps[-1]] = True
        cases, step_numbers = np.nonzero(is_drawn)
        drawn = self._prediction.steps.filter(is_drawn.ravel())

        lead_names = pl.Series([say_duration(float(lead_s)) for lead_s in leads_s])
        records = _by_case(
            drawn.select(
                "case",
                lead=lead_names[step_numbers],
                leadS=leads_s[step_numbers],
                lat=pl.col("lat").round(DEGREE_DECIMALS),
                lon=lon_near(drawn["lon"].to_numpy(), self.ship_lon[cases]).round(DEGREE_DECIMALS),
                majorM=pl.col("major_m").round(),
                minorM=pl.col("minor_m").round(),
                bearingDeg=pl.col("bearing_deg").round(),
            )
        )
        sails = self._prediction.sails
        self._add_regions(records, np.flatnonzero(with_regions & sails), drawn_steps)
        self._add_regions(records, np.flatnonzero(with_regions & ~sails), drawn_steps[-1:])
        return records

    def _even_steps(self) -> Ints:
        shares = np.arange(1, _LEADS_PER_SHIP + 1) / _LEADS_PER_SHIP
        return np.unique(np.ceil(shares * len(self._timing.leads_s)).astype(int) - 1)

    def _add_regions(self, records: RecordsByCase, cases: Ints, steps: Ints) -> None:
        if not len(cases):
            return
        regions = self._prediction.of(cases).region_steps(steps)
        shapes = shapely.from_wkb(regions["geometry"]).reshape(len(cases), len(steps))
        areas_km2 = regions["area_km2"].round_sig_figs(AREA_DIGITS).to_numpy().reshape(shapes.shape)
        for row, case in enumerate(cases.tolist()):
            for record, shape, area_km2 in zip(records[case], shapes[row], areas_km2[row], strict=True):
                record["region"] = {"areaKm2": float(area_km2), "rings": self._rings(shape, case)}

    def _rings(self, region: shapely.Geometry, case: int) -> list[PackedLine]:
        """Outlines and holes alike, as the map fills them by the even-odd rule."""
        lines = []
        for ring in shapely.get_rings(shapely.get_parts(region)):
            lon, lat = shapely.get_coordinates(ring).T
            lines.append(pack_lines(np.stack([lon_near(lon, self.ship_lon[case]), lat], axis=-1)))
        return lines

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
