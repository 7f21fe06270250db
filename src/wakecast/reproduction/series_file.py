"""Reads a table of time series, as people save it."""

import logging
import re
import statistics
from pathlib import Path

import polars as pl

from wakecast.core.errors import InputError, first_line
from wakecast.io.files.atomic import PathLike, with_home
from wakecast.io.files.scratch import scratch_folder
from wakecast.io.formats.delimited import Row, first_rows
from wakecast.io.formats.text import as_utf8, decode, sample_of

log = logging.getLogger(__name__)

MIN_ROWS = 52
_MAX_ROWS = 200_000
_MIN_COLUMNS = 2
_MAX_COLUMNS = 64
_MAX_BYTES = 2**29
# These say which row it is, also where they are numbers.
_LABEL_COLUMN = re.compile(r"(date|time|datetime|timestamp|index|unnamed.*|)", re.IGNORECASE)
_DECIMAL_COMMA = r"^([^.,]*),([^.,]*)$"
_SUMMARY_CELL = r"(?i)^\s*(grand )?(totals?|sum|mean|average|合计|总计):?\s*$"


def read_series(source: PathLike | pl.DataFrame) -> pl.DataFrame:
    """The numeric columns of a dataframe, a Parquet file or a CSV file. Gaps take the value before."""
    table = source if isinstance(source, pl.DataFrame) else _read_table(with_home(source))
    is_summary = pl.any_horizontal(False, pl.col(pl.String).str.contains(_SUMMARY_CELL).fill_null(False))
    numbers = pl.DataFrame(_numeric_columns(table.filter(~is_summary)))
    numbers = numbers.filter(pl.any_horizontal(False, pl.all().is_not_null()))
    if gaps := sum(column.null_count() for column in numbers):
        log.warning("Cells of the series that are no numbers, and take the value before: %d", gaps)
    numbers = numbers.fill_null(strategy="forward").drop_nulls()
    if not (_MIN_COLUMNS <= numbers.width <= _MAX_COLUMNS and MIN_ROWS <= numbers.height <= _MAX_ROWS):
        raise InputError(
            f"a series needs {_MIN_COLUMNS} to {_MAX_COLUMNS} numeric columns and {MIN_ROWS} to "
            f"{_MAX_ROWS:,} rows, but this has {numbers.width} and {numbers.height:,}"
        )
    return numbers


def _numeric_columns(table: pl.DataFrame) -> list[pl.Series]:
    """Those in which most cells are numbers, so that one bad cell cannot change what is forecast."""
    columns = []
    for cells in table.select(pl.selectors.numeric() | pl.selectors.string()):
        values = cells.str.strip_chars() if cells.dtype == pl.String else cells
        values = values.cast(pl.Float64, strict=False)
        values = values.set(~values.is_finite().fill_null(False), None)
        if values.count() > cells.count() / 2 and not _LABEL_COLUMN.fullmatch(cells.name.strip()):
            columns.append(values)
    return columns


def _read_table(path: Path) -> pl.DataFrame:
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise InputError(f"it is larger than {_MAX_BYTES // 2**20} MiB")
        if path.suffix.lower() == ".parquet":
            return pl.read_parquet(path, glob=False)
        return _read_csv(path)
    except (OSError, InputError, pl.exceptions.PolarsError) as error:
        raise InputError(f"cannot read {path} as a CSV or Parquet table: {first_line(error)}") from None


def _read_csv(path: Path) -> pl.DataFrame:
    """As text, with numbers spelled as Polars reads them."""
    sample, encoding = decode(sample_of(path), None)
    header = _header(sample)
    with scratch_folder(None) as scratch:
        cells = pl.read_csv(
            as_utf8(path, sample, encoding, scratch).read_bytes(),
            separator=header.separator,
            skip_lines=header.lines_above,
            infer_schema=False,
            truncate_ragged_lines=True,
        )
    if header.separator != ",":
        cells = cells.select(pl.all().str.replace(_DECIMAL_COMMA, "$1.$2"))
    # Any other comma groups thousands.
    return cells.select(pl.all().str.replace_all(",", ""))


def _header(sample: str) -> Row:
    """The first line with as many cells as most have. A title above it has fewer, or empty ones."""
    rows = [row for row in first_rows(sample) if sum(map(bool, row.cells)) >= _MIN_COLUMNS]
    if not rows:
        raise InputError(f"no line has {_MIN_COLUMNS} columns")
    # Decimal commas split every row of numbers, but not the header.
    separator = statistics.mode(row.separator for row in rows)
    rows = [row for row in rows if row.separator == separator]
    width = statistics.mode(len(row.cells) for row in rows)
    return next(row for row in rows if len(row.cells) == width)
