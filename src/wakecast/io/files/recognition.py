"""Tells from its start whether a file holds reports, so that no output replaces it."""

import re
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

import fastexcel
import polars as pl

from wakecast.core.errors import InputError
from wakecast.io.files.spreadsheets import AUTHOR
from wakecast.io.formats import text
from wakecast.io.formats.delimited import first_rows
from wakecast.io.formats.signatures import PARQUET, ZIP
from wakecast.io.interpret.column_names import find_columns
from wakecast.io.interpret.own_output import own_output_kind
from wakecast.io.layout import Hints

# Zip (and so Excel), gzip, bzip2, xz, Zstandard and tar.
_ARCHIVE = re.compile(rb"PK\x03\x04|\x1f\x8b|BZh|\xfd7zXZ|\x28\xb5\x2f\xfd|.{257}ustar", re.DOTALL)
_PAGE_OR_MODEL = re.compile(rb'\s*<(!doctype|html)|.{4}\0{4}\{"', re.DOTALL | re.IGNORECASE)
_SENTENCE = re.compile(r"[!$][A-Z]{2}VD[MO],\d")
_JSON = re.compile(r'\s*(\{\s*"|\[\s*[{\[])')
_JSON_KEY = re.compile(r'"([^"\\]{1,60})"\s*:')
_MMSI = re.compile(r"[2-7]\d{8}")
_COORDINATE = re.compile(r"-?\d{1,3}[.,]\d+")
_WORKBOOK_PROPERTIES = "docProps/core.xml"
_PROPERTIES_BYTES = 4096
_ROWS_TO_JUDGE = 100


def holds_reports(path: Path) -> bool:
    """Whether a file has reports that `read` takes, perhaps with options. Never for wakecast's results.

    An archive counts unopened, and so does a workbook that wakecast did not write.
    """
    try:
        if not path.is_file():
            return False
        start = text.sample_of(path)
        if start.startswith(PARQUET):
            with path.open("rb") as file:
                return _names_positions(list(pl.read_parquet_schema(file)))
        if start.startswith(ZIP) and (sheets := _own_sheets(path)):
            return any(map(_rows_hold_reports, sheets))
        if _ARCHIVE.match(start):
            return True
        return not _PAGE_OR_MODEL.match(start) and _text_holds_reports(start)
    except InputError, OSError, pl.exceptions.PolarsError:
        return False


def own_result_kind(path: Path) -> str | None:
    """What a file holds, if it is one of wakecast's results."""
    try:
        start = text.sample_of(path)
        if start.startswith(PARQUET):
            with path.open("rb") as file:
                return own_output_kind(pl.read_parquet_schema(file))
        if start.startswith(ZIP):
            sheets = _own_sheets(path)
            if not sheets or any(map(_rows_hold_reports, sheets)):
                return None
            return own_output_kind(sheets[0][0]) if sheets[0] else None
    except InputError, OSError, pl.exceptions.PolarsError:
        return None
    sample = start.decode("utf-8-sig", errors="replace")
    if _JSON.match(sample):
        return own_output_kind(_JSON_KEY.findall(sample))
    return own_output_kind(sample.partition("\n")[0].split(","))


def _own_sheets(path: Path) -> list[list[Sequence[str]]]:
    """The first rows of each sheet, if wakecast wrote this workbook. A user may have added sheets since."""
    try:
        with zipfile.ZipFile(path) as archive, archive.open(_WORKBOOK_PROPERTIES) as properties:
            if f"<dc:creator>{AUTHOR}<".encode() not in properties.read(_PROPERTIES_BYTES):
                return []
        book = fastexcel.read_excel(path.read_bytes())
        sheets = [
            book.load_sheet(name, header_row=None, n_rows=_ROWS_TO_JUDGE, dtypes="string")
            for name in book.sheet_names
        ]
    except KeyError, RuntimeError, zipfile.BadZipFile, zlib.error, fastexcel.FastExcelError:
        return []
    return [list(sheet.to_polars().fill_null("").rows()) for sheet in sheets]


def _text_holds_reports(start: bytes) -> bool:
    # Radio noise may keep a log from being decoded.
    if _SENTENCE.search(start.decode("latin-1")):
        return True
    sample, _ = text.decode(start, None)
    if _SENTENCE.search(sample):
        return True
    if _JSON.match(sample):
        return _names_positions(list(dict.fromkeys(_JSON_KEY.findall(sample))))
    return _rows_hold_reports([row.cells for row in first_rows(sample)])


def _rows_hold_reports(rows: Sequence[Sequence[str]]) -> bool:
    if any(map(own_output_kind, rows)):
        return False
    has_sentences = any(_SENTENCE.search(cell) for cells in rows for cell in cells)
    return has_sentences or any(_names_positions(cells) or _is_bare_report(cells) for cells in rows)


def _names_positions(header: Sequence[str]) -> bool:
    found = find_columns(header, Hints()).keys()
    has_positions = {"lat", "lon"} <= found or ("geometry" in found and len(found) > 1)
    has_sentences = any("nmea" in name.lower() for name in header)
    return (has_positions or has_sentences or {"mmsi", "time"} <= found) and not own_output_kind(header)


def _is_bare_report(cells: Sequence[str]) -> bool:
    """For a table with no header, or one in an unknown language."""
    coordinates = sum(bool(_COORDINATE.fullmatch(cell)) for cell in cells)
    return coordinates >= 2 and any(_MMSI.fullmatch(cell) for cell in cells)
