"""What every format gives."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import polars as pl

from wakecast.io.interpret.column_choice import choose_columns
from wakecast.io.layout import Hints, Layout

BATCH_ROWS = 1_000_000
# Of the batch before.
_SHORT_BATCH_SHARE = 0.01


class RawTable(NamedTuple):
    """Columns under our names, with their own values. The layout's columns are known by the first batch."""

    batches: Iterable[pl.DataFrame]
    whole: Callable[[], pl.LazyFrame]  # for a look at all of it
    trusted: bool = False  # its units are ours by definition


def with_short_batches_joined(batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """A short batch joins the one before, or its one bad cell would pass for a whole unreadable column."""
    held = None
    for batch in batches:
        if held is not None and len(batch) < len(held) * _SHORT_BATCH_SHARE:
            batch = pl.concat([held, batch], how="diagonal_relaxed")
        elif held is not None:
            yield held
        held = batch
    if held is not None:
        yield held


def renamed(table: pl.LazyFrame, columns: dict[str, int]) -> pl.LazyFrame:
    return table.select(pl.nth(place).alias(name) for name, place in columns.items())


def report_columns(table: pl.LazyFrame, hints: Hints, layout: Layout) -> pl.LazyFrame:
    """The columns of a table that reports are made of, under our names."""
    header = table.collect_schema().names()
    return renamed(table, choose_columns(header, lambda rows: table.head(rows).collect(), hints, layout))
