"""CSV that is safe to open in a spreadsheet."""

from typing import IO

import polars as pl
import polars.selectors as cs

_POSITIONS = r"^(report_)?(lat|lon)$"
# Only where the unit is known can digits be known to mean nothing.
_MEASURES = r"^((report_)?(sog|cog|heading)|.*_(m|deg|kn|s))$"
_POSITION_DECIMALS = 6
_MEASURE_DECIMALS = 3
_FORMULA_START = r"^([=+\-@\t\r])"


def write_csv(table: pl.DataFrame, file: IO[bytes] | None, include_header: bool = True) -> str:
    """Digits that mean something, times in UTC, and no formulas. With no file, it returns the text."""
    text = cs.string() | cs.categorical() | cs.enum()
    safe = table.with_columns(
        (cs.float() & cs.matches(_MEASURES)).round(_MEASURE_DECIMALS),
        (cs.float() & cs.matches(_POSITIONS)).round(_POSITION_DECIMALS),
        cs.datetime(time_zone="*").dt.convert_time_zone("UTC"),
        text.cast(pl.String).str.replace(_FORMULA_START, "'$1"),
    )
    return safe.write_csv(file, include_header=include_header, datetime_format="%Y-%m-%dT%H:%M:%S%.fZ") or ""
