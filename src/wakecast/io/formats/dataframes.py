"""Tables that already have types: Parquet, and Polars, pandas and GeoPandas dataframes."""

from pathlib import Path
from typing import Any

import polars as pl

from wakecast.core.errors import InputError
from wakecast.io.formats import prepared
from wakecast.io.formats.nmea.wrapped import has_positions, read_sentence_table
from wakecast.io.formats.pandas_tables import is_pandas, to_polars, with_plain_columns
from wakecast.io.formats.raw import BATCH_ROWS, RawTable, report_columns
from wakecast.io.interpret.column_choice import choose_columns
from wakecast.io.layout import Hints, Layout


def read_parquet(path: Path, hints: Hints, layout: Layout) -> RawTable:
    layout.format = "Parquet"
    rows = pl.scan_parquet(path, glob=False)
    if sentences := read_sentence_table(rows, hints, layout):
        return sentences
    metadata = pl.read_parquet_metadata(path)
    is_prepared = prepared.check_version(metadata)
    if is_prepared:
        layout.prepared = {key: value for key, value in metadata.items() if key != "ARROW:schema"}
        layout.format = "prepared tracks"
        prepared.restore_signals(metadata, layout)
    table = report_columns(prepared.real_reports(rows, layout), hints, layout)
    return RawTable(table.collect_batches(chunk_size=BATCH_ROWS), lambda: table, trusted=is_prepared)


def read_dataframe(table: object, hints: Hints, layout: Layout) -> RawTable:
    layout.format = "a dataframe"
    if is_pandas(table):
        return _read_pandas(with_plain_columns(table), hints, layout)
    if isinstance(table, pl.DataFrame):
        return _read_polars(table, hints, layout)
    if isinstance(table, pl.LazyFrame):
        return _read_lazy(table, hints, layout)
    raise InputError(f"reports must be a path, a list of paths or a dataframe, not {type(table).__name__}")


def _read_lazy(table: pl.LazyFrame, hints: Hints, layout: Layout) -> RawTable:
    if sentences := read_sentence_table(table, hints, layout):
        return sentences
    reports = prepared.real_reports(table, layout)
    return _as_one_batch(report_columns(reports, hints, layout).collect())


def _read_polars(table: pl.DataFrame, hints: Hints, layout: Layout) -> RawTable:
    """A plain table is read without a query, which would be most of the cost of a small one."""
    if _needs_every_column(table.columns, hints):
        return _read_lazy(table.lazy(), hints, layout)
    places = choose_columns(table.columns, table.head, hints, layout)
    return _as_one_batch(pl.DataFrame([table.to_series(place).alias(name) for name, place in places.items()]))


def _read_pandas(table: Any, hints: Hints, layout: Layout) -> RawTable:
    """Of a plain table, only the columns that are wanted are converted."""
    header = [str(name) for name in table.columns]
    by_name = {name: place for place, name in enumerate(header)}
    if len(by_name) == len(header) and _needs_every_column(header, hints):
        return _read_lazy(to_polars(table, by_name).lazy(), hints, layout)
    # Names may repeat in pandas, but not in Polars.
    by_place = {str(place): place for place in range(len(header))}
    places = choose_columns(header, lambda rows: to_polars(table.iloc[:rows], by_place), hints, layout)
    return _as_one_batch(to_polars(table, places))


def _needs_every_column(header: list[str], hints: Hints) -> bool:
    """Prepared tracks have marks to follow, and a table without positions may have sentences anywhere."""
    return prepared.has_marks(header) or not has_positions(header, hints)


def _as_one_batch(table: pl.DataFrame) -> RawTable:
    return RawTable([table], table.lazy)
