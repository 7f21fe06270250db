"""Hands results to pandas, GeoPandas, MovingPandas and notebooks."""

from __future__ import annotations

import importlib
from typing import Any

import polars as pl

from wakecast.core.display import Drawable
from wakecast.core.errors import OutputError, SettingError, first_line

# The columns that tell one line from another, in whichever table has them.
_LINE_KEYS = ("mmsi", "track", "twin", "issued", "cutoff", "route")


def to_pandas(table: pl.DataFrame) -> Any:
    _needing("pandas")
    _needing("pyarrow")
    return table.to_pandas()


def to_geopandas(table: pl.DataFrame) -> Any:
    """Any table with `lat` and `lon`, as points in WGS 84."""
    geopandas, frame = _needing("geopandas"), to_pandas(table)
    return geopandas.GeoDataFrame(
        frame, geometry=geopandas.points_from_xy(frame["lon"], frame["lat"]), crs=4326
    )


def to_movingpandas(table: pl.DataFrame) -> Any:
    """A trajectory for each track or forecast. MovingPandas has no time zones; the times are UTC."""
    keys = [name for name in _LINE_KEYS if name in table.columns]
    lines = table.with_columns(pl.col("time").dt.replace_time_zone(None), line=pl.struct(keys).rank("dense"))
    return _needing("movingpandas").TrajectoryCollection(
        to_geopandas(lines), "line", obj_id_col="mmsi", t="time"
    )


def from_other_library(table: Any) -> pl.DataFrame | None:
    """A lazy frame or a table of pandas, GeoPandas or Arrow, in Polars. None for what is no table."""
    try:
        if isinstance(table, pl.LazyFrame):
            return table.collect()
        if hasattr(table, "iloc") and hasattr(table, "columns"):
            without_shapes = table.to_wkt() if hasattr(table, "to_wkt") else table
            # A named index holds data, such as times. An unnamed one only numbers the rows.
            return pl.from_pandas(without_shapes, include_index=any(table.index.names))
        return pl.DataFrame(table) if hasattr(table, "__arrow_c_stream__") else None
    except (pl.exceptions.PolarsError, ImportError, TypeError, ValueError) as error:
        raise OutputError(f"cannot write this {type(table).__name__}: {first_line(error)}") from None


class Placed(Drawable):
    """A result whose `table` has a time and a position in each row."""

    @property
    def table(self) -> pl.DataFrame:
        raise NotImplementedError

    def to_pandas(self) -> Any:
        return to_pandas(self.table)

    def to_geopandas(self) -> Any:
        return to_geopandas(self.table)

    def to_movingpandas(self) -> Any:
        return to_movingpandas(self.table)


def _needing(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise SettingError(f"that needs {error.name}: install wakecast with its extra [geo]") from None
