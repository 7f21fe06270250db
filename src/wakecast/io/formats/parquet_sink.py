"""Writes tables into one Parquet file, one after another."""

from collections.abc import Iterable, Iterator
from typing import IO, Any

import polars as pl
from polars.io.plugins import register_io_source


def sink_parquet(tables: Iterable[pl.DataFrame], schema: pl.Schema, file: IO[bytes], **options: Any) -> None:
    """Few of the tables are held at a time. The options are those of Polars' `sink_parquet`."""
    failures = []

    def source(*_: object) -> Iterator[pl.DataFrame]:
        try:
            yield from tables
        except Exception as error:  # Polars would wrap it in one of its own.
            failures.append(error)

    register_io_source(source, schema=schema).sink_parquet(file, **options)
    if failures:
        raise failures[0]
