"""Forecasts, with the tracks that they were made from."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from wakecast.core.arrays import Bools, Ints
from wakecast.core.errors import SettingError
from wakecast.core.forecast import Forecast
from wakecast.core.history import History
from wakecast.core.schema import MAX_ROWS_IN_MEMORY
from wakecast.core.timing import Timing
from wakecast.io.exports import Placed
from wakecast.io.files.atomic import PathLike
from wakecast.pipeline.deferred import Batch, DeferredBatches
from wakecast.pipeline.regions.land import Land, read_land
from wakecast.pipeline.regions.served import afloat_forecast
from wakecast.pipeline.regions.tables import (
    Leads,
    region_table,
    require_few_enough_regions,
    sample_table,
    steps_of,
)
from wakecast.pipeline.tables import (
    arrival_times,
    branch_table,
    leaving_table,
    route_table,
    step_table,
    support_table,
    with_twins,
)
from wakecast.places.place import Place
from wakecast.tracks.tracks import Tracks
from wakecast.tracks.windows import Cases

if TYPE_CHECKING:
    from wakecast.pipeline.predictor import Predictor

_ROWS_PER_PART = 500_000


@dataclass(frozen=True, repr=False, eq=False)
class Prediction(Placed):
    """Forecasts, with the tracks that they were made from. `wakecast.write` saves them, or draws a map.

    More than 3 million rows are not held. They are forecast each time that a table or a file is asked for.

    Attributes:
        model_name: The model that made them.
        timing: Their horizon and step.
        tracks: The tracks up to the cut-off.
        cutoff_s: The cut-off in Unix seconds; the last one, if there are several.
        destination: The place that the ships are bound for, if that was given as `to`.
    """

    model_name: str
    timing: Timing
    tracks: Tracks
    cases: Cases
    batches: Sequence[Batch]
    cutoff_s: float
    repeated: bool
    predictor: Predictor  # draws samples when they are asked for
    asked: Bools | None = None  # the reports of the ships that were asked for; None for all
    land: Land | None = None  # that bounds the paths, samples and regions
    destination: Place | None = None
    twins: pl.Series | None = None  # of a part, since the whole numbers them

    def __repr__(self) -> str:
        return f"Prediction({len(self.cases):,} forecasts by {self.model_name})"

    @cached_property
    def ships(self) -> pl.DataFrame:
        """One row per forecast: the report that it starts from, its `cutoff`, and `twin`.

        A stopped ship has its `leave_probability` within the horizon, and its likely `leave_time` if it does.
        With a destination, a ship that is not there yet has `arrival_time`, and nine in ten get there from
        `arrival_earliest` to `arrival_latest`.
        """
        expected = pl.concat(self._expectations(*batch) for batch in self.batches)
        return self.tracks.reports[self.cases.row].with_columns(*expected, *self._owners.drop("mmsi"))

    @cached_property
    def table(self) -> pl.DataFrame:
        """One row per forecast and step. `twin` is 0, except that it numbers ships that share an MMSI.

        It has at most 15 million rows. For more, use `parts` or `wakecast.write`.
        """
        return self._named(self.steps)

    @cached_property
    def routes(self) -> pl.DataFrame:
        """`table` as `route` 0, then the other routes where a fairway forks, each with its `probability`."""
        return self._named(self.route_steps)

    @cached_property
    def passages(self) -> pl.DataFrame:
        """The past passages that each forecast is mostly based on, with their `weight` and their lines."""
        return self._named(self.support)

    def parts(self) -> Iterator[Prediction]:
        """Go through the forecasts in order, with only one part of them in memory.

        Yields:
            Forecasts of about half a million rows, or fewer.

        Example:
            >>> prediction = wakecast.forecast(wakecast.sample_reports(), at="2020-12-07T14:00")
            >>> rows = sum(len(part.table) for part in prediction.parts())
        """
        if self.row_count <= _ROWS_PER_PART:
            yield self
            return
        start = 0
        batches = []
        for rows, history, forecast in self._placed_batches():
            batches.append((history, forecast))
            is_full = (rows.stop - start) * len(self.timing.leads_s) >= _ROWS_PER_PART
            if is_full or rows.stop == len(self.cases):
                part = slice(start, rows.stop)
                yield replace(self, cases=self.cases[part], batches=batches, twins=self._owners["twin"][part])
                start = rows.stop
                batches = []

    def samples(self, n: int, seed: int = 0, *, land: PathLike | None = None) -> pl.DataFrame:
        """Draw equally likely paths that each ship may sail.

        Args:
            n: How many for each forecast, up to 10,000.
            seed: The same seed gives the same paths.
            land: A GeoJSON file of polygons that the paths must not enter.

        Returns:
            One row per forecast, `sample` and step, with `mmsi`, `issued`, `time`, `lat`, `lon` and `twin`.

        Raises:
            SettingError: `n` or `seed` is out of range, or there would be more than 15 million rows.
            InputError: `land` cannot be read.

        Example:
            >>> prediction = wakecast.forecast(wakecast.sample_reports(), at="2020-12-07T14:00")
            >>> paths = prediction.samples(20, seed=1)
        """
        bounds = self.land if land is None else read_land(land)
        return self._named(sample_table(self.predictor, self.cases, n, seed, bounds))

    def regions(self, leads: Leads | None = None, *, land: PathLike | None = None) -> pl.DataFrame:
        """Find the smallest area that holds each ship nine times in ten.

        Args:
            leads: Times after `issued`, such as `["10m", "30m"]`. Each must be a step of the forecast.
                By default, the horizon.
            land: A GeoJSON file of polygons that the regions must stay out of.

        Returns:
            One row per forecast and lead, with `mmsi`, `issued`, `time`, `geometry`, `area_km2` and `twin`.
                The geometry is a polygon or multipolygon as WKB, in longitude and latitude.

        Raises:
            SettingError: A lead is not a step of the forecast, or there would be over a million regions.
            InputError: `land` cannot be read.

        Example:
            >>> prediction = wakecast.forecast(wakecast.sample_reports(), at="2020-12-07T14:00")
            >>> regions = prediction.regions(["10m", "30m"])
        """
        bounded = self if land is None else replace(self, land=read_land(land))
        return self._named(bounded.region_steps(steps_of(leads, self.timing)))

    def bounded_by(self, land: PathLike | Land) -> Prediction:
        """Keep the forecasts off the land.

        Args:
            land: A GeoJSON file of polygons.

        Returns:
            Forecasts whose `table`, `routes`, samples and regions stay out of the polygons.

        Raises:
            InputError: `land` cannot be read.

        Example:
            >>> prediction = wakecast.forecast(wakecast.sample_reports(), at="2020-12-07T14:00")
            >>> table = prediction.bounded_by("land.geojson").table  # doctest: +SKIP
        """
        polygons = read_land(land)
        afloat = partial(afloat_forecast, self.predictor, land=polygons)
        if isinstance(self.batches, DeferredBatches):
            return replace(self, batches=self.batches.changed_by(afloat), land=polygons)
        batches = [
            (history, afloat(self.cases[rows], history, forecast))
            for rows, history, forecast in self._placed_batches()
        ]
        return replace(self, batches=batches, land=polygons)

    def of(self, cases: Ints) -> Prediction:
        """Pick some of the forecasts.

        Args:
            cases: Their rows in `ships`, in rising order.

        Returns:
            Those forecasts. Each keeps its `twin`.

        Raises:
            SettingError: `cases` are not rows of `ships`, or not in rising order.

        Example:
            >>> prediction = wakecast.forecast(wakecast.sample_reports(), at="2020-12-07T14:00")
            >>> first_two = prediction.of([0, 1])
        """
        cases = _rising_rows(cases, len(self.cases))
        batches = []
        for rows, history, forecast in self._placed_batches():
            chosen = cases[(cases >= rows.start) & (cases < rows.stop)] - rows.start
            batches.append((history[chosen], forecast[chosen]))
        return replace(self, cases=self.cases[cases], batches=batches, twins=self._owners["twin"][cases])

    @property
    def row_count(self) -> int:
        """How many rows `table` has."""
        return len(self.cases) * len(self.timing.leads_s)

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
        return asked.n_unique() - self._owners["mmsi"].n_unique()

    @cached_property
    def sails(self) -> Bools:
        """For each row of `ships`, whether its forecast moves: the ship is under way, or will leave."""
        return np.concatenate([forecast.path_m.any(axis=(1, 2)) for _, forecast in self.batches])

    # The same tables by `case`, which is the row in `ships`.

    @cached_property
    def steps(self) -> pl.DataFrame:
        return self._gathered(step_table)

    @cached_property
    def branches(self) -> pl.DataFrame:
        return self._gathered(branch_table)

    @cached_property
    def route_steps(self) -> pl.DataFrame:
        return self._gathered(route_table)

    @cached_property
    def support(self) -> pl.DataFrame:
        return self._gathered(support_table)

    def region_steps(self, steps: Ints) -> pl.DataFrame:
        """`regions` by `case`, at these rising numbers of steps."""
        require_few_enough_regions(len(self.cases), steps)
        tables = []
        for rows, history, forecast in self._placed_batches():
            table = region_table(self.predictor, self.cases[rows], history, forecast, steps, self.land)
            tables.append(table.with_columns(pl.col("case") + rows.start))
        return pl.concat(tables)

    def _placed_batches(self) -> Iterator[tuple[slice, History, Forecast]]:
        """Each batch, with its rows in `cases`."""
        start = 0
        for history, forecast in self.batches:
            yield slice(start, start + len(history)), history, forecast
            start += len(history)

    def _gathered(self, tabulate: Callable[[History, Forecast], pl.DataFrame]) -> pl.DataFrame:
        tables = []
        row_count = 0
        _require_room(self.row_count)
        for rows, history, forecast in self._placed_batches():
            tables.append(tabulate(history, forecast).with_columns(pl.col("case") + rows.start))
            row_count += len(tables[-1])
            _require_room(row_count)
        return pl.concat(tables)

    def _expectations(self, history: History, forecast: Forecast) -> pl.DataFrame:
        leaving = leaving_table(history, forecast)
        return leaving if self.destination is None else leaving.hstack(arrival_times(history, forecast))

    @cached_property
    def _owners(self) -> pl.DataFrame:
        """The `mmsi`, `cutoff` and `twin` of each forecast."""
        owners = with_twins(self.tracks.reports.select("mmsi")[self.cases.row], self.cases.cutoff_s)
        return owners if self.twins is None else owners.with_columns(self.twins)

    def _named(self, table: pl.DataFrame) -> pl.DataFrame:
        keys = ["mmsi", "twin", "cutoff"] if self.repeated else ["mmsi", "twin"]
        owners = self._owners.select(keys)[table["case"]]
        return table.rename({"case": "mmsi"}).with_columns(owners)


def _rising_rows(cases: Ints, count: int) -> Ints:
    rows = np.asarray(cases)
    if not rows.size:
        return np.zeros(0, np.intp)
    if rows.ndim != 1 or not np.issubdtype(rows.dtype, np.integer):
        raise SettingError("cases must be a list of row numbers, such as [0, 1]")
    if rows[0] < 0 or rows[-1] >= count or (rows[1:] < rows[:-1]).any():
        raise SettingError(f"cases must be rows of ships, which has {count:,}, in rising order")
    return rows.astype(np.intp)


def _require_room(row_count: int) -> None:
    if row_count > MAX_ROWS_IN_MEMORY:
        raise SettingError(
            f"a table in memory holds up to {MAX_ROWS_IN_MEMORY:,} rows: "
            "write the forecasts to a .parquet or .csv file, or go through forecast().parts()"
        )
