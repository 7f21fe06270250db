"""CSV and its kin, as people save them."""

import csv
import itertools
import re
import shutil
from pathlib import Path

import charset_normalizer
import polars as pl

from wakecast.core.errors import InputError
from wakecast.io.columns import find_columns, require_columns

_SAMPLE_BYTES = 2**16
_MAX_LINES_ABOVE_HEADER = 100
_SEPARATORS = ",;\t|"


def read_delimited(path: Path, scratch: Path) -> pl.DataFrame:
    """The report columns of a text file, still as text."""
    with path.open("rb") as file:
        # End on a whole character: at a line's end, which in UTF-16 has a zero after it.
        sample = file.read(_SAMPLE_BYTES) + file.readline(_SAMPLE_BYTES)
        sample += b"\0" * (file.read(1) == b"\0")
    decoded = charset_normalizer.from_bytes(sample).best()
    if decoded is None:
        raise InputError("it is neither text nor Parquet")
    text = str(decoded)
    if not text.strip():
        raise InputError("the file is empty")
    if decoded.encoding not in ("ascii", "utf_8") or re.search("\r(?!\n)", text):
        path = _as_utf8(path, decoded.encoding, scratch)

    lines = re.split("\r\n?|\n", text)[:_MAX_LINES_ABOVE_HEADER]
    layouts = [
        (
            next(csv.reader([line[:_SAMPLE_BYTES]], delimiter=separator, skipinitialspace=True)),
            number,
            separator,
        )
        for number, line in enumerate(lines)
        for separator in _SEPARATORS
    ]
    header, number, separator = max(layouts, key=lambda layout: len(find_columns(layout[0])))
    columns = require_columns(header)
    try:
        return _scan(path, separator, number, columns)
    except pl.exceptions.ComputeError:
        # Names such as SEA 6" are often saved unquoted, which Polars refuses and the csv module accepts.
        return _scan(_requoted(path, separator, number, scratch), ",", 0, columns)


def _scan(path: Path, separator: str, lines_above: int, columns: dict[str, int]) -> pl.DataFrame:
    rows = pl.scan_csv(
        path,
        separator=separator,
        skip_lines=lines_above,
        infer_schema=False,
        encoding="utf8-lossy",
        truncate_ragged_lines=True,
        glob=False,
    )
    return rows.select(pl.nth(position).alias(name) for name, position in columns.items()).collect()


def _requoted(path: Path, separator: str, lines_above: int, scratch: Path) -> Path:
    copy = scratch / "requoted"
    with (
        path.open(encoding="utf-8-sig", errors="replace") as source,
        copy.open("w", encoding="utf-8", newline="") as target,
    ):
        rows = csv.reader(itertools.islice(source, lines_above, None), delimiter=separator, strict=True)
        try:
            csv.writer(target).writerows(rows)
        except csv.Error as error:
            raise InputError(
                f"a quotation mark is not closed by line {lines_above + rows.line_num}: {error}"
            ) from None
    return copy


def _as_utf8(path: Path, encoding: str, scratch: Path) -> Path:
    copy = scratch / "utf-8"
    with path.open(encoding=encoding, errors="replace") as source, copy.open("w", encoding="utf-8") as target:
        shutil.copyfileobj(source, target)
    return copy
