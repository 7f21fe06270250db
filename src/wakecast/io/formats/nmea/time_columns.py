"""Finds the columns beside a sentence that say when, and by which station, it was heard."""

import re
from dataclasses import dataclass

import polars as pl

from wakecast.core.errors import InputError
from wakecast.io.interpret.column_names import find_columns, stated_zone
from wakecast.io.interpret.times import trial_times
from wakecast.io.layout import Hints

PUNCTUATION = " \t\"'[]()<>:,;-"
MOST_COLUMNS = 40
# As in "January 31, 2024 12:00:00 PM".
MOST_TIME_WORDS = 5
# In a table, a time has at most a date in the cell before.
MOST_TIME_CELLS = 2

_STATION_NAME = re.compile(r"(?i)\W*(station|source|src|receiver|rx)[\W_]?(id|name)?\W*")


@dataclass(frozen=True)
class TimeColumns:
    columns: tuple[str, ...]  # of the time, or of its parts; none if the table has no time
    zone: str | None = None
    station: str | None = None

    def text(self, rows: pl.DataFrame) -> pl.Series:
        """Each row's time as it is written, with its parts joined."""
        if len(self.columns) == 1:
            return rows[self.columns[0]]
        parts = [pl.col(name).cast(pl.String) for name in self.columns] or [pl.repeat(None, pl.len())]
        joined = rows.select(pl.concat_str(parts, separator=" ")).to_series()
        return joined.str.strip_chars(PUNCTUATION)


def neighbours(columns: list[str], longest: int) -> list[tuple[str, ...]]:
    """Every group of adjacent columns, up to a length."""
    columns = columns[:MOST_COLUMNS]
    return [
        tuple(columns[start : start + length])
        for length in range(1, longest + 1)
        for start in range(len(columns) - length + 1)
    ]


def find_time_columns(
    sample: pl.DataFrame, candidates: list[tuple[str, ...]], names: dict[str, str], hints: Hints
) -> TimeColumns:
    """Of the groups of columns that read as times, the one that is named so, or else the fullest.

    `names` has the header's name for each column that has one.
    """
    found = _columns_by_meaning(names, hints)
    named = found.get("time")
    if named and "date" in found:
        candidates = [(found["date"], named), *candidates]
    zone = hints.time_zone or stated_zone(names.get(named or "", ""))
    station = next((column for column, name in names.items() if _STATION_NAME.fullmatch(name)), None)

    ranks = {}
    for columns in candidates:
        text = TimeColumns(columns).text(sample).drop_nulls()
        times = trial_times(text, hints.time_format, zone)
        if times.count() > len(text) / 2:
            ranks[columns] = (named in columns, len(columns), times.n_unique())
    return TimeColumns(max(ranks, key=ranks.__getitem__, default=()), zone, station)


def _columns_by_meaning(names: dict[str, str], hints: Hints) -> dict[str, str]:
    if hints.in_order:
        return {name: column for column, name in names.items()}
    columns = list(names)
    found = {meaning: columns[place] for meaning, place in find_columns(list(names.values()), hints).items()}
    wanted = hints.named.get("time")
    if wanted is not None and ("time" not in found or wanted.lower() != names[found["time"]].lower()):
        raise InputError(f"no column for {wanted!r} beside the sentences")
    return found
