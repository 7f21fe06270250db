"""A ship's declared time of arrival, in UTC. AIS gives it with no year, which sources spell in many ways."""

import dataclasses
from collections.abc import Mapping

import numpy as np
import polars as pl

from wakecast.core.errors import InputError
from wakecast.core.schema import TIME
from wakecast.io.interpret import cells
from wakecast.io.interpret.times import TimeReader
from wakecast.io.layout import Layout

ETA_PARTS = ("eta_month", "eta_day", "eta_hour", "eta_minute")

# Message 5 packs month, day, hour and minute into one number: the lowest bit and the size of each.
_SHIFTS = (16, 11, 6, 0)
_LIMITS = (16, 32, 32, 64)
# Every MMDDHHMM is at least this, and every packed number that holds a date is less.
_LEAST_DIGITS = 1_000_000
_YEARLESS = r"^(\d\d?)[-/](\d\d?)[T ]+(\d\d?):(\d\d?)(?::\d\d)? ?(?:Z|UTC)?$"
_DIGITS = r"^(\d\d?)(\d\d)(\d\d)(\d\d)(?:\.0)?$"
_MONTHS = 12
_HOURS = 24
_MINUTES = 60


def eta_from_parts(columns: Mapping[str, pl.Series]) -> pl.Series | None:
    """One column for `read_etas`, if the table gives month, day, hour and minute in place of one."""
    if "eta" in columns or not all(part in columns for part in ETA_PARTS):
        return None
    return _packed([cells.to_numbers(columns[part]) for part in ETA_PARTS]).alias("eta")


def read_etas(raw: pl.Series, report_times: pl.Series, times: TimeReader) -> pl.Series:
    """Codes for "not available", and what cannot be read, become null. `times` reads the reports'."""
    if raw.dtype.is_temporal():
        return _whole_times(raw, times)
    # In a log only a few rows have one, and in a table ships repeat theirs.
    rows = raw.is_not_null().arg_true()
    etas = _unknown(len(raw))
    if rows.is_empty():
        return etas
    given = raw[rows]
    spellings = given.unique()
    packed = _packed_from(spellings)
    read = _unknown(len(rows))
    if packed.count():
        read = _nearest(given.replace_strict(spellings, packed), report_times[rows])
    if packed.has_nulls():
        dated = spellings.filter(packed.is_null())
        read = read.fill_null(given.replace_strict(dated, _whole_times(dated, times), default=None))
    return etas.scatter(rows, read)


def _unknown(count: int) -> pl.Series:
    return pl.Series(dtype=TIME).clear(count)


def _packed(parts: list[pl.Series]) -> pl.Series:
    fields = [
        pl.when(part.is_between(0, limit - 1)).then(part * 2**shift)
        for part, shift, limit in zip(parts, _SHIFTS, _LIMITS, strict=True)
    ]
    return pl.select(pl.sum_horizontal(fields, ignore_nulls=False)).to_series()


def _packed_from(spellings: pl.Series) -> pl.Series:
    """Null for those that are not without a year."""
    numbers = spellings.cast(pl.Float64, strict=False)
    packed = numbers.set(~numbers.is_between(0, _LEAST_DIGITS, "left").fill_null(False), None)
    for pattern in (_YEARLESS, _DIGITS):
        if packed.has_nulls():
            text = spellings.cast(pl.String).str.strip_chars()
            parts = text.str.extract_groups(pattern).struct.unnest().cast(pl.Float64, strict=False)
            packed = packed.fill_null(_packed(parts.get_columns()))
    return packed


def _nearest(packed: pl.Series, report_times: pl.Series) -> pl.Series:
    """In the year that brings each nearest to its report."""
    rows = (packed.is_not_null() & report_times.is_not_null()).arg_true()
    number = packed[rows].to_numpy().astype(np.int64)
    month, day, hour, minute = (
        (number >> shift) % limit for shift, limit in zip(_SHIFTS, _LIMITS, strict=True)
    )
    reported = report_times[rows].to_numpy()
    years = reported.astype("datetime64[Y]") + np.array([[-1], [0], [1]])
    months = years.astype("datetime64[M]") + (month - 1)
    dates = months.astype("datetime64[D]") + (day - 1)
    candidates = dates.astype("datetime64[m]") + (hour * _MINUTES + minute)
    nearest = np.abs(candidates - reported).argmin(axis=0), np.arange(len(rows))

    is_in_month = dates[nearest].astype("datetime64[M]") == months[nearest]
    is_real = is_in_month & (month >= 1) & (month <= _MONTHS) & (hour < _HOURS) & (minute < _MINUTES)
    etas = np.full(len(packed), np.datetime64("NaT", "us"))
    etas[rows.to_numpy()[is_real]] = candidates[nearest][is_real]
    return pl.Series(etas).cast(TIME)


def _whole_times(raw: pl.Series, times: TimeReader) -> pl.Series:
    """Read as the table's own times are, or else by their looks. Nothing is refused for its ETAs."""
    reader = dataclasses.replace(times, layout=Layout(""), all_times=lambda: raw.cast(pl.String))
    try:
        etas = reader.read(raw).cast(TIME)
        if times.format and etas.has_nulls():
            etas = etas.fill_null(dataclasses.replace(reader, format=None).read(raw))
    except InputError:
        return _unknown(len(raw))
    return etas
