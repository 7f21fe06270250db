"""CSV and its kin, as people save them."""

from __future__ import annotations

import csv
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import polars as pl

from wakecast.core.errors import InputError
from wakecast.io.columns import find_columns
from wakecast.io.formats.raw import BATCH_ROWS, RawTable, choose, renamed
from wakecast.io.layout import SCALED, Hints, Layout

_MAX_LINES_ABOVE_HEADER, _MAX_HEADER = 100, 2**15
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
    header, above, separator = max(first_rows(sample), key=lambda row: _fit(row.cells, hints))
    columns = choose(header, hints, layout)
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


def _fit(cells: list[str], hints: Hints) -> tuple[int, bool]:
    """How well a line serves as the header or, with columns given in order, as the first row."""
    known = len(find_columns(cells, hints))
    return known, len(cells) > 1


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
