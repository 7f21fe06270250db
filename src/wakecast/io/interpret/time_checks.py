"""Tests whether a column's values can be the times of the reports."""

import datetime as dt
import re

import polars as pl

from wakecast.io.interpret.column_sample import NEARLY_ALL, ColumnSample
from wakecast.io.interpret.plausibility import FEWEST_RUNS
from wakecast.io.interpret.straight_runs import Legs

# A date with a year and a clock, or an epoch that is not rounded.
_FULL_TIME = re.compile(r".*(?<!\d)(199\d|20\d\d)(?!\d).*\d:\d\d.*|[1-4]\d{6}(?!000)\d{3}(\d{3})*(\.\d+)?")
_ROUNDED_EPOCH = r"^\s*\d([.,]\d{1,6})?[eE]\+?\d+\s*$"
_ROUNDING_STEP_US = 1000 * 10**6
_BEFORE_AIS = dt.datetime(1990, 1, 1, tzinfo=dt.UTC)
_SHIP_AND_POSITION = ["mmsi", "lat", "lon"]


def look_like_full_times(raw: pl.Series) -> bool:
    """A quick test for a few cells, which parses nothing."""
    return raw.dtype != pl.Float32 and all(_FULL_TIME.fullmatch(str(time).strip()) for time in raw.to_list())


def time_fault(sample: ColumnSample, place: int) -> str | None:
    """Why a column cannot be the time of the reports, or None if it can."""
    times = sample.times(place)
    if times.count() <= sample.raw(place, "time").count() / 2:
        return "holds no full times"
    if (times < _BEFORE_AIS).sum() > times.count() / 2:
        return f"is stuck in {times.min().year}"  # type: ignore[union-attr]
    return "is rounded" if is_rounded(sample, place) else None


def is_rounded(sample: ColumnSample, place: int) -> bool:
    """A spreadsheet shows an epoch as 1.72E+12, and saves it so."""
    raw = sample.raw(place, "time").drop_nulls()
    if raw.dtype == pl.Float32:
        return True
    if raw.dtype == pl.String and raw.str.contains(_ROUNDED_EPOCH).sum() > len(raw) / 2:
        return True
    is_epoch = sample.numbers(place, "time").count() > 0
    is_round = (sample.times(place).to_physical() % _ROUNDING_STEP_US == 0).all()
    return is_epoch and is_round and stands_still(sample, place)


def stands_still(sample: ColumnSample, place: int) -> bool:
    """Whether the time mostly stays the same while the ships move."""
    if "mmsi" not in sample.found:
        return False
    return _count_changes(sample, place) <= sample.tracks(place).n_unique(_SHIP_AND_POSITION) / 2


def moving_with_positions(sample: ColumnSample, places: list[int]) -> list[int]:
    """The columns that change when a ship has moved and, of these, those that keep its speed steady."""
    if len(places) > 1:
        changes = {place: _count_changes(sample, place) for place in places}
        places = [place for place in places if changes[place] >= NEARLY_ALL * max(changes.values())]
    if len(places) > 1:
        runs = {place: len(Legs(sample.tracks(place)).straight_runs()) for place in places}
        most_runs = max(runs.values())
        if most_runs >= FEWEST_RUNS:
            places = [place for place in places if runs[place] >= most_runs / 2]
    return places


def _count_changes(sample: ColumnSample, place: int) -> int:
    """At how many of the ships' positions a column has a second of its own."""
    table = sample.tracks(place).drop_nulls("time").unique(_SHIP_AND_POSITION, keep="first")
    return table.select("mmsi", pl.col("time").dt.truncate("1s")).n_unique()
