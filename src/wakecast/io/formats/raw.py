"""What every format gives."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

import polars as pl

from wakecast.io.columns import require_columns
from wakecast.io.layout import Hints, Layout

BATCH_ROWS = 1_000_000


class RawTable(NamedTuple):
    """Columns under our names, with their own values. The layout's columns are known by the first batch."""

    batches: Iterable[pl.DataFrame]
    whole: Callable[[], pl.LazyFrame]  # for a look at all of it
    trusted: bool = False  # its units are ours by definition


def choose(header: list[str], hints: Hints, layout: Layout) -> dict[str, int]:
    """The position of each of our columns, noted in the layout."""
    columns = dict(sorted(require_columns(header, hints).items(), key=lambda item: item[1]))
    layout.columns = {
        name: f"column {place + 1}" if hints.in_order else header[place].strip()
        for name, place in columns.items()
    }
    return columns


def renamed(table: pl.LazyFrame, columns: dict[str, int]) -> pl.LazyFrame:
    return table.select(pl.nth(place).alias(name) for name, place in columns.items())
