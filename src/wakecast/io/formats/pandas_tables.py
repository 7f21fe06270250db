"""From pandas and GeoPandas to Polars, by way of NumPy.

Polars' own conversion needs PyArrow, and pandas does not.
"""

import math
from collections.abc import Mapping
from typing import Any

import polars as pl

WGS_84 = 4326  # its EPSG code


def is_pandas(table: object) -> bool:
    return hasattr(table, "reset_index") and hasattr(table, "columns")


def with_plain_columns(table: Any) -> Any:
    """With a named index as columns, and any geometry as WKB in WGS 84."""
    levels = [name for name in table.index.names if name and name not in table.columns]
    if levels:
        table = table.reset_index(levels)
    if getattr(table, "active_geometry_name", None):
        points = table.geometry.to_crs(WGS_84) if table.crs else table.geometry
        table = table.drop(columns=points.name).assign(geometry=points.to_wkb().to_numpy())
    return table


def to_polars(table: Any, places: Mapping[str, int]) -> pl.DataFrame:
    """The columns at these places, under these names."""
    return pl.DataFrame({name: _to_series(table.iloc[:, place]) for name, place in places.items()})


def _to_series(values: Any) -> pl.Series:
    if getattr(values.dtype, "tz", None):
        utc = values.dt.tz_convert(None).to_numpy("datetime64[us]")
        return pl.Series(utc).dt.replace_time_zone("UTC")
    if values.dtype.kind == "M":
        return pl.Series(values.to_numpy("datetime64[us]"))
    if values.dtype.kind in "iuf":
        numbers = values.to_numpy(float, na_value=math.nan) if values.hasnans else values.to_numpy()
        return pl.Series(numbers, nan_to_null=True)
    if values.dtype.kind == "b":
        return pl.Series(_cells(values), dtype=pl.Boolean)
    if values.dtype == object and values.count() and isinstance(values.dropna().iloc[0], bytes):
        return pl.Series(_cells(values), dtype=pl.Binary)
    if str(values.dtype).endswith("binary[pyarrow]"):
        return pl.Series(_cells(values), dtype=pl.Binary)
    return pl.Series(_cells(values.astype("string")), dtype=pl.String)


def _cells(values: Any) -> list[Any]:
    return list(values.to_numpy(object, na_value=None).tolist())
