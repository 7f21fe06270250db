"""CSV that is safe to open in a spreadsheet."""

from typing import IO

import polars as pl
import polars.selectors as cs

# Of the workbooks that wakecast writes.
AUTHOR = "wakecast"

_POSITIONS = r"^(report_)?(lat|lon)$"
# Only where the unit is known can digits be known to mean nothing.
_MEASURES = r"^((report_)?(sog|cog|heading)|.*_(m|deg|kn|s))$"
_POSITION_DECIMALS = 6
_MEASURE_DECIMALS = 3
_FORMULA_START = r"^([=+\-@\t\r])"
_NOT_ASCII = r"[^\x00-\x7f]"
_TEXT = cs.string() | cs.categorical() | cs.enum()


def meaningful_digits(table: pl.DataFrame) -> pl.DataFrame:
    return table.with_columns(
        (cs.float() & cs.matches(_MEASURES)).cast(pl.Float64).round(_MEASURE_DECIMALS),
        (cs.float() & cs.matches(_POSITIONS)).cast(pl.Float64).round(_POSITION_DECIMALS),
    )


def write_csv(
    table: pl.DataFrame, file: IO[bytes] | None, include_header: bool = True, later_ascii: bool = True
) -> str:
    """Digits that mean something, times in UTC, and no formulas. With no file, it returns the text.

    Excel reads a file as UTF-8 only if it starts with a byte order mark. Some programs take that mark for
    part of the first column's name, so a file that is all ASCII goes without. `later_ascii` says whether
    the rows that will follow these are.
    """
    safe = meaningful_digits(table).with_columns(
        cs.datetime(time_zone="*").dt.convert_time_zone("UTC"),
        _TEXT.cast(pl.String).str.replace(_FORMULA_START, "'$1"),
    )
    text = safe.write_csv(
        file,
        include_header=include_header,
        include_bom=include_header and not (later_ascii and is_ascii(safe)),
        datetime_format="%Y-%m-%dT%H:%M:%S%.fZ",
    )
    return text or ""


def is_ascii(table: pl.DataFrame) -> bool:
    texts = [pl.Series(table.columns, dtype=pl.String), *table.select(_TEXT)]
    return not any(column.str.contains(_NOT_ASCII).any() for column in texts)
