"""Hands results to pandas, GeoPandas, MovingPandas and notebooks."""

import importlib
from typing import Any

import polars as pl

from wakecast.core.display import Drawable
from wakecast.core.errors import OutputError, SettingError, first_line
from wakecast.core.schema import REQUIRED
from wakecast.io.formats.pandas_tables import WGS_84

# The columns that tell one line from another, in whichever table has them.
_LINE_KEYS = ("mmsi", "track", "twin", "issued", "cutoff", "route")


def to_pandas(table: pl.DataFrame) -> Any:
    _import_from_extra("pandas")
    _import_from_extra("pyarrow")
    return table.to_pandas()


def to_geopandas(table: pl.DataFrame) -> Any:
    """Convert a table of positions to GeoPandas.

    Args:
        table: Any table with `lat` and `lon`, such as reports or a forecast's `table`. Or a forecast's
            `regions`.

    Returns:
        A `GeoDataFrame` with the same columns, and a point or a region in WGS 84 for each row.

    Raises:
        SettingError: The extra `[geo]` is not installed, or the table lacks a column that is needed.

    Example:
        >>> reports = wakecast.read(wakecast.sample_reports())
        >>> points = wakecast.to_geopandas(reports.head(100))
    """
    geopandas = _import_from_extra("geopandas")
    rows = to_pandas(table)
    if "lat" not in table.columns and "geometry" in table.columns:
        shapes = geopandas.GeoSeries.from_wkb(rows.pop("geometry"))
    else:
        _require_columns(table, "to_geopandas", ("lat", "lon"))
        shapes = geopandas.points_from_xy(rows["lon"], rows["lat"])
    return geopandas.GeoDataFrame(rows, geometry=shapes, crs=WGS_84)


def to_movingpandas(table: pl.DataFrame) -> Any:
    """Convert a table of positions to MovingPandas.

    Args:
        table: Any table with `mmsi`, `time`, `lat` and `lon`.

    Returns:
        A `TrajectoryCollection` with a trajectory for each ship, track or forecast. MovingPandas has no
        time zones, so the times are UTC without one.

    Raises:
        SettingError: The extra `[geo]` is not installed, or the table lacks a column that is needed.

    Example:
        >>> reports = wakecast.read(wakecast.sample_reports())
        >>> trajectories = wakecast.to_movingpandas(reports.head(100))
    """
    movingpandas = _import_from_extra("movingpandas")
    _require_columns(table, "to_movingpandas", REQUIRED)
    keys = [name for name in _LINE_KEYS if name in table.columns]
    lines = table.with_columns(pl.col("time").dt.replace_time_zone(None), line=pl.struct(keys).rank("dense"))
    return movingpandas.TrajectoryCollection(to_geopandas(lines), "line", obj_id_col="mmsi", t="time")


def _require_columns(table: pl.DataFrame, function: str, names: tuple[str, ...]) -> None:
    if missing := [name for name in names if name not in table.columns]:
        raise SettingError(f"{function}() needs {', '.join(names)}, but the table lacks {', '.join(missing)}")


def from_other_library(table: Any) -> pl.DataFrame | None:
    """A `LazyFrame` or a table of pandas, GeoPandas or Arrow, in Polars. None for what is no table."""
    try:
        if isinstance(table, pl.LazyFrame):
            return table.collect()
        if hasattr(table, "iloc") and hasattr(table, "columns"):
            without_shapes = _with_wkb(table) if hasattr(table, "to_wkt") else table
            # A named index holds data, such as times. An unnamed one only numbers the rows.
            return pl.from_pandas(without_shapes, include_index=any(table.index.names))
        return pl.DataFrame(table) if hasattr(table, "__arrow_c_stream__") else None
    except (pl.exceptions.PolarsError, ImportError, TypeError, ValueError) as error:
        raise OutputError(f"cannot write this {type(table).__name__}: {first_line(error)}") from None


def _with_wkb(table: Any) -> Any:
    """A GeoPandas table with its shapes as WKB in degrees, in the column `geometry`. Others become text."""
    if table.active_geometry_name is None:
        return table.to_wkt()
    shapes = table.geometry if table.crs is None else table.geometry.to_crs(WGS_84)
    others = _import_from_extra("geopandas").GeoDataFrame(table.drop(columns=table.active_geometry_name))
    return others.to_wkt().assign(geometry=shapes.to_wkb())


class Placed(Drawable):
    """A result whose `table` has a time and a position in each row."""

    @property
    def table(self) -> pl.DataFrame:
        raise NotImplementedError

    def to_pandas(self) -> Any:
        """Convert `table` to pandas.

        Returns:
            A pandas `DataFrame` with the same columns.

        Raises:
            SettingError: The extra `[geo]` is not installed.

        Example:
            >>> rows = wakecast.clean(wakecast.sample_reports()).to_pandas()
        """
        return to_pandas(self.table)

    def to_geopandas(self) -> Any:
        """Convert `table` to GeoPandas.

        Returns:
            A `GeoDataFrame` with a point in WGS 84 for each row.

        Raises:
            SettingError: The extra `[geo]` is not installed.

        Example:
            >>> points = wakecast.clean(wakecast.sample_reports()).to_geopandas()
        """
        return to_geopandas(self.table)

    def to_movingpandas(self) -> Any:
        """Convert `table` to MovingPandas.

        Returns:
            A `TrajectoryCollection` with a trajectory for each track or forecast. Its times are UTC.

        Raises:
            SettingError: The extra `[geo]` is not installed.

        Example:
            >>> reports = wakecast.read(wakecast.sample_reports())
            >>> trajectories = wakecast.clean(reports.head(100)).to_movingpandas()
        """
        return to_movingpandas(self.table)


def _import_from_extra(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise SettingError(f"that needs {error.name}: install wakecast with its extra [geo]") from None
