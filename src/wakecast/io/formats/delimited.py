"""CSV and its kin, as people save them."""

from __future__ import annotations

import contextlib
import csv
import itertools
import re
from collections.abc import Iterator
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
_MAX_HEADER = 2**15
_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}


class Row(NamedTuple):
    cells: list[str]
    lines_above: int
    separator: str


def first_rows(sample: str) -> Iterator[Row]:
    """Each line that may be the header, split by each separator."""
    lines = re.split("\r\n?|\n", sample, maxsplit=_MAX_LINES_ABOVE_HEADER)[:_MAX_LINES_ABOVE_HEADER]
    for above, line in enumerate(lines):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line[:_MAX_HEADER]], delimiter=separator, skipinitialspace=True))
            yield Row(cells, above, separator)


def read_delimited(path: Path, sample: str, hints: Hints, layout: Layout, scratch: Path) -> RawTable:
    """`path` is UTF-8, and `sample` is how it begins."""
    header, above, separator = _header(sample, hints)
    columns = choose_columns(
        header, lambda rows: _head(path, Row(header, above, separator), rows), hints, layout
    )
    layout.format += f", separated by {_SEPARATORS[separator]}" + f", from line {above + 1}" * bool(above)
    above += not hints.in_order

    def scan(path: Path, separator: str, above: int, typed: bool) -> pl.LazyFrame:
        types = {"mmsi": pl.Int64} | dict.fromkeys((*SCALED, "vessel_type", "status"), pl.Float64)
        by_place = {place: types.get(name) for name, place in columns.items() if typed}
        schema = {str(place): by_place.get(place) or pl.String for place in range(len(header))}
        rows = pl.scan_csv(
            path,
            has_header=False,
            separator=separator,
            skip_lines=above,
            schema=schema,
            encoding="utf8-lossy",
            truncate_ragged_lines=True,
            missing_columns="insert",
            extra_columns="ignore",
            raise_if_empty=False,
            glob=False,
        )
        return renamed(rows, columns)

    def batches() -> Iterator[pl.DataFrame]:
        """Plain numbers parse fastest. If they end, the rest is read as text, or by the csv module."""
        done = 0
        for attempt in range(3):
            source = (
                (_requoted(path, separator, above, scratch), ",", 0)
                if attempt == 2
                else (path, separator, above)
            )
            try:
                for batch in (
                    scan(*source, typed=attempt == 0).slice(done).collect_batches(chunk_size=BATCH_ROWS)
                ):
                    done += len(batch)
                    yield batch
            except pl.exceptions.ComputeError:
                if attempt == 2:
                    raise
            else:
                return

    return RawTable(batches(), lambda: scan(path, separator, above, typed=False))


def _header(sample: str, hints: Hints) -> Row:
    """The line that serves best as the header or, with columns given in order, as the first row."""
    best = Row([], 0, ",")
    best_fit = (-1, False)
    for row in first_rows(sample):
        found = find_columns(row.cells, hints)
        if own_output_kind(row.cells) or (not hints.in_order and found.keys() >= set(REQUIRED)):
            return row
        if (fit := (len(found), len(row.cells) > 1)) > best_fit:
            best = row
            best_fit = fit
    return best


def _head(path: Path, header: Row, count: int) -> pl.DataFrame:
    """The first rows, as text. The csv module forgives the stray quotes that Polars refuses."""
    width = len(header.cells)
    rows = []
    with path.open(encoding="utf-8-sig", errors="replace") as file, contextlib.suppress(csv.Error):
        lines = itertools.islice(file, header.lines_above + 1, None)
        reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True)
        for cells in itertools.islice(filter(any, reader), count):
            rows.append([cell or None for cell in cells[:width]] + [None] * (width - len(cells)))
    return pl.DataFrame(rows, schema={str(place): pl.String for place in range(width)}, orient="row")


def _requoted(path: Path, separator: str, above: int, scratch: Path) -> Path:
    """Names such as SEA 6" are often saved unquoted, which Polars refuses and the csv module accepts."""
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
