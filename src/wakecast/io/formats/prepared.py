"""Prepared tracks: plain Parquet, with a version in its metadata.

A resampled row already knows the report after it. So each also carries the last real report at or before
its time, and wakecast reads those, never the interpolated values.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import polars as pl
from polars.io.plugins import register_io_source

from wakecast.core.errors import InputError
from wakecast.io.layout import Layout

VERSION, VERSION_KEY = 1, "wakecast.tracks.version"
REAL, INTERPOLATED = "report_", ("time", "lat", "lon", "sog", "cog", "heading")


def write_tracks(tables: Iterable[pl.DataFrame], schema: pl.Schema, path: Path) -> None:
    """Write tables one after another, holding few at a time."""
    failures = []

    def source(*_: object) -> Iterator[pl.DataFrame]:
        try:
            yield from tables
        except Exception as error:  # Polars would wrap it in one of its own.
            failures.append(error)

    rows = register_io_source(source, schema=schema)
    with path.open("wb") as file:
        rows.sink_parquet(file, compression="lz4", metadata={VERSION_KEY: str(VERSION)})
    if failures:
        raise failures[0]


def check_version(metadata: Mapping[str, str]) -> bool:
    """Whether a Parquet file holds prepared tracks that this release can read."""
    if (version := metadata.get(VERSION_KEY)) is None:
        return False
    if not (version.isdecimal() and len(version) < 9 and int(version) <= VERSION):
        raise InputError(
            f"it is from a newer wakecast (tracks format {version[:9]}, and this one reads up to {VERSION})"
        )
    return True


def real_reports(table: pl.LazyFrame, layout: Layout) -> pl.LazyFrame:
    """For resampled tracks, the reports behind them; any other table as it is."""
    names = table.collect_schema().names()
    if not {"mmsi", "time", *(REAL + name for name in ("time", "lat", "lon"))} <= set(names):
        return table
    layout.assume("the tracks are resampled, so the real reports behind them are read")
    real = {name: pl.col(REAL + name) for name in INTERPOLATED if REAL + name in names}
    is_new = pl.any_horizontal(
        pl.col(name).ne_missing(pl.col(name).shift()) for name in ("mmsi", "time", "lat")
    )
    return table.with_columns(**real).drop(REAL + name for name in real).filter(is_new)
