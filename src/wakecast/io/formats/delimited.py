"""CSV and other delimited text, as people save it."""

import contextlib
import csv
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import polars as pl

from wakecast.core.errors import InputError
from wakecast.core.schema import REQUIRED
from wakecast.io.formats.raw import BATCH_ROWS, RawTable, renamed
from wakecast.io.interpret.column_choice import choose_columns
from wakecast.io.interpret.column_names import find_columns
from wakecast.io.interpret.own_output import own_output_kind
from wakecast.io.layout import SCALED, Hints, Layout

_MAX_LINES_ABOVE_HEADER = 100
_LONGEST_HEADER = 2**15
_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_SEPARATED_BY = ", separated by "
_NUMBER_TYPES = {"mmsi": pl.Int64} | dict.fromkeys((*SCALED, "vessel_type", "status"), pl.Float64)


class Row(NamedTuple):
    cells: list[str]
    lines_above: int
    separator: str


def first_rows(sample: str) -> Iterator[Row]:
    """Each line that may be the header, split by each separator."""
    lines = re.split("\r\n?|\n", sample, maxsplit=_MAX_LINES_ABOVE_HEADER)[:_MAX_LINES_ABOVE_HEADER]
    for above, line in enumerate(lines):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line[:_LONGEST_HEADER]], delimiter=separator, skipinitialspace=True))
            yield Row(cells, above, separator)


def read_delimited(path: Path, sample: str, hints: Hints, layout: Layout, scratch: Path) -> RawTable:
    """`path` is UTF-8, and `sample` is how it begins."""
    header = _header(sample, hints)
    columns = choose_columns(header.cells, lambda rows: _head(path, header, rows), hints, layout)
    layout.format += _SEPARATED_BY + _SEPARATORS[header.separator]
    if header.lines_above:
        layout.format += f", from line {header.lines_above + 1}"
    # With columns given in order, the first row is no header.
    lines_above = header.lines_above if hints.in_order else header.lines_above + 1
    body = _Body(path, header.separator, lines_above=lines_above, width=len(header.cells), columns=columns)
    return RawTable(_batches(body, scratch), lambda: body.scan(typed=False))


def is_delimited(layout: Layout) -> bool:
    return _SEPARATED_BY in layout.format


@dataclass(frozen=True)
class _Body:
    """The rows of a file below its header."""

    path: Path
    separator: str
    lines_above: int
    width: int
    columns: dict[str, int]

    def scan(self, typed: bool) -> pl.LazyFrame:
        """Unless `typed`, numbers are read as text."""
        schema: dict[str, type[pl.DataType]] = {str(place): pl.String for place in range(self.width)}
        if typed:
            for name, place in self.columns.items():
                schema[str(place)] = _NUMBER_TYPES.get(name, pl.String)
        rows = pl.scan_csv(
            self.path,
            has_header=False,
            separator=self.separator,
            skip_lines=self.lines_above,
            schema=schema,
            encoding="utf8-lossy",
            truncate_ragged_lines=True,
            missing_columns="insert",
            extra_columns="ignore",
            raise_if_empty=False,
            glob=False,
        )
        return renamed(rows, self.columns)

    def requoted(self, scratch: Path) -> _Body:
        """Names such as SEA 6" are often saved unquoted, which Polars refuses and the csv module accepts."""
        copy = _requoted(self.path, self.separator, self.lines_above, scratch)
        return replace(self, path=copy, separator=",", lines_above=0)


def _batches(body: _Body, scratch: Path) -> Iterator[pl.DataFrame]:
    """Plain numbers parse fastest. If they end, the rest is read as text, or by the csv module."""
    rows_done = 0

    def remaining(rows: pl.LazyFrame) -> Iterator[pl.DataFrame]:
        nonlocal rows_done
        for batch in rows.slice(rows_done).collect_batches(chunk_size=BATCH_ROWS):
            rows_done += len(batch)
            yield batch

    for typed in (True, False):
        with contextlib.suppress(pl.exceptions.ComputeError):
            yield from remaining(body.scan(typed))
            return
    yield from remaining(body.requoted(scratch).scan(typed=False))


def _header(sample: str, hints: Hints) -> Row:
    """The line that serves best as the header or, with columns given in order, as the first row."""
    rows = []
    for row in first_rows(sample):
        is_complete = not hints.in_order and find_columns(row.cells, hints).keys() >= set(REQUIRED)
        if is_complete or own_output_kind(row.cells):
            return row
        rows.append(row)
    return max(rows, key=lambda row: (len(find_columns(row.cells, hints)), len(row.cells) > 1))


def _head(path: Path, header: Row, count: int) -> pl.DataFrame:
    """The first rows, as text. The csv module forgives the stray quotes that Polars refuses."""
    width = len(header.cells)
    rows = []
    with path.open(encoding="utf-8-sig", errors="replace") as file, contextlib.suppress(csv.Error):
        lines = itertools.islice(file, header.lines_above + 1, None)
        reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True)
        for cells in itertools.islice(filter(any, reader), count):
            padded = itertools.chain(cells, itertools.repeat(""))
            rows.append([cell or None for cell in itertools.islice(padded, width)])
    return pl.DataFrame(rows, schema={str(place): pl.String for place in range(width)}, orient="row")


def _requoted(path: Path, separator: str, above: int, scratch: Path) -> Path:
    copy = scratch / "requoted"
    with (
        path.open(encoding="utf-8-sig", errors="replace") as source,
        copy.open("w", encoding="utf-8", newline="") as target,
    ):
        rows = csv.reader(itertools.islice(source, above, None), delimiter=separator, strict=True)
        try:
            csv.writer(target).writerows(rows)
        except csv.Error as error:
            raise InputError(
                f"a quotation mark is not closed by line {above + rows.line_num}: {error}"
            ) from None
    return copy
