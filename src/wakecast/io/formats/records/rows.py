"""Small steps on the rows of flat records, of which each has only some of the keys."""

import polars as pl

from wakecast.core.schema import TIME

# The column that keeps each record's place in its table, and with it the way to its envelope or header.
ROW = "row number"


def where(records: pl.DataFrame, wanted: pl.Series) -> pl.DataFrame:
    """Those rows, with only the keys that they have."""
    if wanted.all():
        return records
    return pl.DataFrame([column for column in records.filter(wanted) if column.count() or column.name == ROW])


def nulls(length: int, dtype: pl.DataType | type[pl.DataType] = TIME) -> pl.Series:
    return pl.Series([None], dtype=dtype).new_from_index(0, length)


def first_of(times: pl.Series | None, otherwise: pl.Series | None) -> pl.Series | None:
    """Each row's time from the first column that has one. None stands for a column with no times."""
    if times is None:
        return otherwise
    if otherwise is None or not times.has_nulls():
        return times
    return times.zip_with(times.is_not_null(), otherwise)
