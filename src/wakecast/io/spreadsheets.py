"""CSV that is safe to open in a spreadsheet."""

from typing import IO

import polars as pl

_POSITIONS = "^(report_)?(lat|lon)$"


def write_csv(table: pl.DataFrame, file: IO[bytes] | None, include_header: bool = True) -> str:
    """Digits that mean something, times in UTC, and no formulas. With no file, it returns the text."""
    safe = table.with_columns(
        pl.selectors.float().exclude(_POSITIONS).round(3),
        pl.col(_POSITIONS).round(6),
        pl.selectors.datetime(time_zone="*").dt.convert_time_zone("UTC"),
        pl.col(pl.String).str.replace(r"^([=+\-@\t\r])", "'$1"),
    )
    return safe.write_csv(file, include_header=include_header, datetime_format="%Y-%m-%dT%H:%M:%S%.fZ") or ""
