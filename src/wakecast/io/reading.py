"""The one way in for reports."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import polars as pl

from wakecast.core.clock import Moment
from wakecast.core.errors import InputError, TooLittleDataError, first_line
from wakecast.core.schema import COLUMNS
from wakecast.io.atomic import PathLike
from wakecast.io.columns import require_columns
from wakecast.io.delimited import read_delimited
from wakecast.io.selection import Box, Ships, conditions
from wakecast.io.unpacking import starts_with, unpack
from wakecast.io.values import to_reports

if TYPE_CHECKING:
    import pandas as pd

Source: TypeAlias = "PathLike | Sequence[PathLike] | pl.DataFrame | pl.LazyFrame | pd.DataFrame"


def read(
    source: Source,
    *,
    bbox: Box | None = None,
    start: Moment | None = None,
    end: Moment | None = None,
    mmsi: Ships | None = None,
) -> pl.DataFrame:
    """Position reports from files or a data frame, with "not available" as null and otherwise uncleaned.

    The result has `mmsi, time, lat, lon`, and whichever of `sog, cog, heading, vessel_type, length, width,
    status, name` the source has. `bbox` is west, south, east, north; `start` is included and `end` is not.
    """
    wanted = conditions(bbox, start, end, mmsi)
    if isinstance(source, str | os.PathLike):
        source = [source]
    if (
        isinstance(source, Sequence)
        and source
        and all(isinstance(path, str | os.PathLike) for path in source)
    ):
        tables = [_read_file(Path(path).expanduser()).filter(True, *wanted) for path in source]
        reports = pl.concat(tables, how="diagonal")
        reports = reports.select(name for name in COLUMNS if name in reports.columns)
    else:
        reports = _read_frame(source).filter(True, *wanted)
    if wanted and reports.is_empty():
        hint = " (bbox is WEST,SOUTH,EAST,NORTH: longitude first)" if bbox is not None else ""
        raise TooLittleDataError(f"no report passes the filters{hint}")
    return reports


def sample_reports() -> Path:
    """The bundled file of New York Harbor's traffic, 1 to 7 December 2020: positions only."""
    return Path(__file__).parent.parent / "data" / "new-york.parquet"


def _read_file(path: Path) -> pl.DataFrame:
    try:
        if not path.is_file():
            raise InputError(
                "it is a folder: name the files in it" if path.is_dir() else "there is no such file"
            )
        with tempfile.TemporaryDirectory(prefix="wakecast-") as folder:
            tables = [_read_table(plain, Path(folder)) for plain in unpack(path, Path(folder))]
        reports = pl.concat(tables, how="diagonal")
        if reports.is_empty():
            raise InputError("it has a header but no reports")
        return reports
    except (InputError, OSError, pl.exceptions.PolarsError) as error:
        raise InputError(
            f"cannot read {path}: {getattr(error, 'strerror', None) or first_line(error)}"
        ) from None


def _read_table(path: Path, scratch: Path) -> pl.DataFrame:
    if starts_with(path, b"PAR1"):
        return _read_frame(pl.scan_parquet(path, glob=False))
    return to_reports(read_delimited(path, scratch))


def _read_frame(frame: object) -> pl.DataFrame:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        columns = require_columns(frame.collect_schema().names())
        raw = (
            frame.lazy().select(pl.nth(position).alias(name) for name, position in columns.items()).collect()
        )
    elif hasattr(frame, "reset_index") and hasattr(frame, "columns"):
        raw = _from_pandas(frame)
    else:
        raise InputError(
            f"reports must be a path, a list of paths or a data frame, not {type(frame).__name__}"
        )
    try:
        return to_reports(raw)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"a column has a type that cannot be used: {first_line(error)}") from None


def _from_pandas(frame: pd.DataFrame) -> pl.DataFrame:
    """The report columns, also those in the index."""
    if levels := [name for name in frame.index.names if name and name not in frame.columns]:
        frame = frame.reset_index(levels)
    columns = require_columns([str(name) for name in frame.columns])
    parts = {name: frame.iloc[:, position] for name, position in columns.items()}
    parts = {name: part.astype("string") if part.dtype == object else part for name, part in parts.items()}
    return pl.DataFrame({name: pl.from_pandas(part) for name, part in parts.items()})
