"""Tables that already have types: Parquet, and Polars, pandas and GeoPandas frames."""

from __future__ import annotations

import itertools
import math
from pathlib import Path
from typing import Any

import polars as pl

from wakecast.core.errors import InputError
from wakecast.io.formats import prepared
from wakecast.io.formats.raw import BATCH_ROWS, RawTable, report_columns
from wakecast.io.interpret.choosing import choose
from wakecast.io.layout import Hints, Layout


def read_parquet(path: Path, hints: Hints, layout: Layout) -> RawTable:
    metadata = pl.read_parquet_metadata(path)
    is_prepared = prepared.check_version(metadata)
    if is_prepared:
        layout.prepared = {key: value for key, value in metadata.items() if key != "ARROW:schema"}
    layout.format = "prepared tracks" if is_prepared else "Parquet"
    table = _chosen(pl.scan_parquet(path, glob=False), hints, layout)
    return RawTable(table.collect_batches(chunk_size=BATCH_ROWS), lambda: table, trusted=is_prepared)


def read_frame(frame: object, hints: Hints, layout: Layout) -> RawTable:
    layout.format = "a data frame"
    if hasattr(frame, "reset_index") and hasattr(frame, "columns"):
        table = _from_pandas(frame, hints, layout)
    elif isinstance(frame, pl.DataFrame):
        table = _from_polars(frame, hints, layout)
    elif isinstance(frame, pl.LazyFrame):
        table = _chosen(frame, hints, layout).collect()
    else:
        raise InputError(
            f"reports must be a path, a list of paths or a data frame, not {type(frame).__name__}"
        )
    return RawTable([table], table.lazy)


def _chosen(table: pl.LazyFrame, hints: Hints, layout: Layout) -> pl.LazyFrame:
    table = prepared.real_reports(table, layout)
    return report_columns(table, hints, layout)


def _from_polars(frame: pl.DataFrame, hints: Hints, layout: Layout) -> pl.DataFrame:
    """As `_chosen`, but with no query where none is needed: a small frame costs little else."""
    whole = frame.lazy()
    if (real := prepared.real_reports(whole, layout)) is not whole:
        frame = real.collect()
    columns = choose(frame.columns, frame.head, hints, layout)
    return pl.DataFrame([frame.to_series(place).alias(name) for name, place in columns.items()])


def _from_pandas(frame: Any, hints: Hints, layout: Layout) -> pl.DataFrame:
    """Converts only the columns that are wanted, also those in the index."""
    if levels := [name for name in frame.index.names if name and name not in frame.columns]:
        frame = frame.reset_index(levels)
    if getattr(frame, "active_geometry_name", None):
        points = frame.geometry.to_crs(4326) if frame.crs else frame.geometry
        frame = frame.drop(columns=points.name).assign(geometry=points.to_wkb().to_numpy())
    header = [str(name) for name in frame.columns]
    if any(name.startswith(prepared.REAL) for name in header) and len(set(header)) == len(header):
        return _from_polars(_converted(frame, dict(zip(header, itertools.count()))), hints, layout)
    by_place = {str(place): place for place in range(len(header))}
    columns = choose(header, lambda rows: _converted(frame.iloc[:rows], by_place), hints, layout)
    return _converted(frame, columns)


def _converted(frame: Any, places: dict[str, int]) -> pl.DataFrame:
    return pl.DataFrame({name: _column(frame.iloc[:, place]) for name, place in places.items()})


def _column(values: Any) -> pl.Series:
    """By way of NumPy, since Polars' own conversion needs PyArrow and pandas does not."""
    if getattr(values.dtype, "tz", None):
        return pl.Series(values.dt.tz_convert(None).to_numpy("datetime64[us]")).dt.replace_time_zone("UTC")
    if values.dtype.kind == "M":
        return pl.Series(values.to_numpy("datetime64[us]"))
    if values.dtype.kind in "iuf":
        return pl.Series(
            values.to_numpy(float, na_value=math.nan) if values.hasnans else values.to_numpy(),
            nan_to_null=True,
        )
    is_binary = values.count() and isinstance(values.dropna().iloc[0], bytes)
    cells = (values if is_binary else values.astype("string")).to_numpy(object, na_value=None).tolist()
    return pl.Series(cells, dtype=pl.Binary if is_binary else pl.String)
