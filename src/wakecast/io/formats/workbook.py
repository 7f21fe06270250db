"""Excel workbooks. Each sheet of reports is saved as CSV, and read as one."""

from collections.abc import Iterator
from pathlib import Path

import fastexcel
import polars as pl

from wakecast.core.errors import InputError, first_line
from wakecast.io.interpret.column_names import find_columns
from wakecast.io.layout import Hints

_MAX_ROWS_ABOVE_HEADER = 100


def sheets_as_csv(path: Path, hints: Hints, scratch: Path) -> Iterator[Path]:
    """The sheets that have the required columns, or else the first, to be refused for what it lacks."""
    try:
        book = fastexcel.read_excel(path.read_bytes())
        sheets = [
            book.load_sheet(name, header_row=None, dtypes="string").to_polars() for name in book.sheet_names
        ]
    except fastexcel.FastExcelError as error:
        raise InputError(f"the workbook is damaged: {first_line(error)}") from None
    sheets = [sheet for sheet in sheets if sheet.width]
    if not sheets:
        raise InputError("the workbook is empty")
    with_reports = [sheet for sheet in sheets if _has_header(sheet, hints)]
    for sheet in with_reports or sheets[:1]:
        sheet.write_csv(scratch / "sheet.csv", include_header=False)
        yield scratch / "sheet.csv"


def _has_header(sheet: pl.DataFrame, hints: Hints) -> bool:
    rows = sheet.head(_MAX_ROWS_ABOVE_HEADER).fill_null("").rows()
    return any(_is_header(find_columns(row, hints)) for row in rows)


def _is_header(found: dict[str, int]) -> bool:
    """A sheet's ids may have a name that only their values explain."""
    return {"mmsi", "time"} <= found.keys() or {"time", "lat", "lon"} <= found.keys()
