"""A table's first rows, for trying a column out as an id, a time or a number."""

import functools
from collections.abc import Callable, Mapping

import polars as pl

from wakecast.core.schema import TIME
from wakecast.io.interpret import cells
from wakecast.io.interpret.geometry import to_points
from wakecast.io.interpret.times import trial_times, whole_times
from wakecast.io.layout import Hints

# Gives that number of a table's first rows, with all its columns.
type Head = Callable[[int], pl.DataFrame]

SAMPLE_ROWS = 5000
NEARLY_ALL = 0.9

_UNUSABLE_TYPES = (pl.Binary, pl.Object, pl.Boolean, pl.Null)


class ColumnSample:
    """Columns are given by their place in the header. No row is read until one is needed."""

    def __init__(self, head: Head, hints: Hints, found: Mapping[str, int]) -> None:
        """`found` has the place of each column chosen so far. The caller keeps it up to date."""
        self.head = head
        self.found = found
        self._hints = hints
        self._times: dict[int, pl.Series] = {}

    @functools.cached_property
    def _rows(self) -> pl.DataFrame:
        return self.head(SAMPLE_ROWS)

    def raw(self, place: int, name: str) -> pl.Series:
        """A column under one of our names. It is all null if its type can hold nothing of use."""
        column = self._rows.to_series(place).alias(name)
        if column.dtype.is_nested() or column.dtype in _UNUSABLE_TYPES:
            return pl.repeat(None, len(column), dtype=pl.String, eager=True).alias(name)
        return column

    def numbers(self, place: int, name: str) -> pl.Series:
        column = self.raw(place, name)
        return cells.to_numbers(column.cast(pl.String) if column.dtype.is_temporal() else column)

    def times(self, place: int) -> pl.Series:
        """Null where a cell is no time."""
        if place not in self._times:
            self._times[place] = self._read_times(place)
        return self._times[place]

    def tracks(self, time_place: int, id_place: int | None = None) -> pl.DataFrame:
        """The positions, with times and ids from these columns. With no ids, all rows are one ship's."""
        if id_place is None:
            id_place = self.found.get("mmsi")
        ids = pl.lit("") if id_place is None else self.raw(id_place, "mmsi").cast(pl.String)
        return self._positions.with_columns(mmsi=ids, time=self.times(time_place))

    def _read_times(self, place: int) -> pl.Series:
        parts = [self.raw(place, "time")]
        if self.found.get("date", place) != place:
            parts.append(self.raw(self.found["date"], "date"))
        raw = whole_times(pl.DataFrame(parts))
        if not raw.count():
            return pl.repeat(None, len(raw), dtype=TIME, eager=True)
        return trial_times(raw, self._hints.time_format, zone=None)

    @functools.cached_property
    def _positions(self) -> pl.DataFrame:
        if "geometry" in self.found:
            lon, lat = to_points(self._rows.to_series(self.found["geometry"]))
            return pl.DataFrame({"lat": cells.to_numbers(lat), "lon": cells.to_numbers(lon)})
        scale = self._hints.scale
        return pl.DataFrame(
            [self.numbers(self.found[name], name) * scale.get(name, 1) for name in ("lat", "lon")]
        )
