"""Tells from its start whether a file holds reports, so that no output replaces it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from wakecast.core.errors import InputError
from wakecast.io.formats import text
from wakecast.io.formats.delimited import first_rows
from wakecast.io.formats.signatures import PARQUET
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


def holds_reports(path: Path) -> bool:
    """Whether a file has reports that `read` takes, perhaps with options. Never for wakecast's results.

    An archive or workbook counts unopened, since wakecast writes neither.
    """
    try:
        if not path.is_file():
            return False
        start = text.sample_of(path)
        if start.startswith(PARQUET):
            with path.open("rb") as file:
                return _names_positions(list(pl.read_parquet_schema(file)))
        if _ARCHIVE.match(start):
            return True
        return not _PAGE_OR_MODEL.match(start) and _text_holds_reports(start)
    except (InputError, OSError, pl.exceptions.PolarsError):
        return False


def _text_holds_reports(start: bytes) -> bool:
    # Radio noise may keep a log from being decoded.
    if _SENTENCE.search(start.decode("latin-1")):
        return True
    sample, _ = text.decode(start, None)
    if _SENTENCE.search(sample):
        return True
    if _JSON.match(sample):
        return _names_positions(list(dict.fromkeys(_JSON_KEY.findall(sample))))
    rows = [row.cells for row in first_rows(sample)]
    if any(map(own_output_kind, rows)):
        return False
    return any(_names_positions(cells) or _is_bare_report(cells) for cells in rows)


def _names_positions(header: Sequence[str]) -> bool:
    found = find_columns(header, Hints()).keys()
    has_positions = {"lat", "lon"} <= found or ("geometry" in found and len(found) > 1)
    has_sentences = any("nmea" in name.lower() for name in header)
    return (has_positions or has_sentences or {"mmsi", "time"} <= found) and not own_output_kind(header)


def _is_bare_report(cells: Sequence[str]) -> bool:
    """For a table with no header, or one in an unknown language."""
    coordinates = sum(bool(_COORDINATE.fullmatch(cell)) for cell in cells)
    return coordinates >= 2 and any(_MMSI.fullmatch(cell) for cell in cells)
