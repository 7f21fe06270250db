"""From flat records to the columns of reports, with their times in UTC."""

import dataclasses
import functools
import re
from collections.abc import Callable

import numpy as np
import polars as pl

from wakecast.core.errors import InputError
from wakecast.core.schema import TIME
from wakecast.io.formats.raw import report_columns
from wakecast.io.formats.records import dialects
from wakecast.io.formats.records.rows import first_of, nulls
from wakecast.io.formats.records.syntax import MALFORMED
from wakecast.io.interpret import cells
from wakecast.io.interpret.column_names import find_columns, stated_factor, stated_zone
from wakecast.io.interpret.conversion import from_parts
from wakecast.io.interpret.times import TimeReader, whole_times
from wakecast.io.layout import SCALED, Hints, Layout

# Keys with which an envelope or a header says when it was made, beside the usual names of a time.
_MADE_AT = re.compile("(?i)time|stamp|date|generated|created|fetched|as_?of")
_LAST_SECOND_CODE = 63
_LARGEST_EXACT_FLOAT = 2**53
_MOST_REMEMBERED_CHOICES = 256


class FieldReader:
    """Counts the records with a value of the wrong type in the layout, and leaves them out."""

    def __init__(self, hints: Hints, layout: Layout, all_times: Callable[[], pl.Series], live: bool) -> None:
        self._hints = hints
        self._layout = layout
        self._all_times = all_times
        self._live = live
        self._time_readers: dict[str | None, TimeReader] = {}
        self._choices: dict[tuple[str, ...], dict[str, str]] = {}
        self._found = functools.lru_cache(_MOST_REMEMBERED_CHOICES)(self._find_afresh)

    def time_of(self, flat: pl.DataFrame) -> pl.Series | None:
        """The time of envelopes, headers or bare sentences, from the first key that gives one."""
        named = self.find(flat.columns).get("time")
        keys = [key for key in flat.columns if key == named or _MADE_AT.search(key)]
        times = None
        for key in sorted(keys, key=lambda key: key != named):
            try:
                times = first_of(times, self._read_times(flat[key], key))
            except InputError:
                if key == named:
                    raise
        return times if times is not None and times.count() else None

    def reports(self, records: pl.DataFrame, fallback_times: pl.Series | None) -> pl.DataFrame:
        """`fallback_times` has the time for each record that has none of its own."""
        columns, keys = self._chosen(self._completed(records, fallback_times))
        if "date" in columns:
            columns["time"] = whole_times(pl.DataFrame([columns.pop("date"), columns["time"]]))

        typed = {"time": self._read_times(columns["time"], keys["time"])}
        for name in ("mmsi", "lat", "lon", "sog", "cog", "heading"):
            if name in columns and not columns[name].dtype.is_numeric():
                typed[name] = cells.to_numbers(columns[name])
        is_wrong = self._take_typed(columns, typed)
        if fallback_times is not None and columns["time"].dtype == TIME and columns["time"].has_nulls():
            columns["time"] = columns["time"].zip_with(columns["time"].is_not_null(), fallback_times)
        # A feed's columns are taken at their word, so a serial number must not pass for a message type.
        if self._live and "message" in columns and not dialects.holds_message_types(columns["message"]):
            del columns["message"]
        # Here and not later, since records that give parts may be joined to some that give the whole.
        columns |= from_parts(columns)
        if self._live:
            _apply_stated_units(columns, keys)
        else:
            self._layout.columns = keys | self._layout.columns

        reports = pl.DataFrame(columns)
        if is_wrong.any():
            self._layout.skipped[MALFORMED] += int(is_wrong.sum())
            return reports.filter(~is_wrong)
        return reports

    def _take_typed(self, columns: dict[str, pl.Series], typed: dict[str, pl.Series]) -> np.ndarray:
        """Put the typed columns in place. Returns which rows had a value of the wrong type."""
        is_wrong = np.zeros(len(columns["time"]), bool)
        for name, values in typed.items():
            unread = cells.unreadable(columns[name], values)
            # In a file, such a column holds ids that are text, or is refused later with an example.
            if len(unread) > values.count() and not self._live:
                continue
            is_long_id = name == "mmsi" and not self._live and (values.abs() > _LARGEST_EXACT_FLOAT).any()
            if len(unread):
                is_wrong |= columns[name].cast(pl.String).is_in(unread.implode()).fill_null(False).to_numpy()
            if not is_long_id:
                columns[name] = values
        return is_wrong

    def _completed(self, records: pl.DataFrame, fallback_times: pl.Series | None) -> pl.DataFrame:
        """With the keys that records may rightly lack: a time, and a position if all are static messages."""
        found = self.find(records.columns)
        if "message" in found and "geometry" not in found:
            absent = [name for name in ("lat", "lon") if name not in found]
            records = records.hstack([nulls(len(records), pl.Float64).alias(name) for name in absent])
        if fallback_times is None:
            return records
        while "time" in found and _is_second_of_minute(records[found["time"]]):
            records = records.drop(found["time"])
            found = self.find(records.columns)
        key = self._hints.named.get("time", "time")
        if "time" not in found or ("time" in self._hints.named and found["time"].lower() != key.lower()):
            return records.hstack([fallback_times.alias(key)])
        return records

    def _chosen(self, records: pl.DataFrame) -> tuple[dict[str, pl.Series], dict[str, str]]:
        """The columns that reports are made of, and their own keys. The choice is made only once."""
        names = tuple(records.columns)
        if keys := self._choices.get(names):
            return {name: records[key].alias(name) for name, key in keys.items()}, keys
        layout = dataclasses.replace(self._layout, columns={})
        columns = report_columns(records.lazy(), self._hints, layout).collect().to_dict()
        keys = {name: layout.columns.get(name, name) for name in columns}
        if len(self._choices) < _MOST_REMEMBERED_CHOICES and set(keys.values()) <= set(names):
            self._choices[names] = keys
        return columns, keys

    def _read_times(self, times: pl.Series, key: str) -> pl.Series:
        if times.dtype == TIME:
            return times
        # Every number is read as a float, and 20240131120000.0 is no time.
        if times.dtype == pl.Float64 and not (times.to_numpy() % 1 > 0).any():
            times = times.cast(pl.Int64, strict=False)
        zone = self._hints.time_zone or stated_zone(key)
        if zone not in self._time_readers:
            reader = TimeReader(self._layout, self._hints.time_format, zone, self._all_times)
            self._time_readers[zone] = reader
        try:
            return self._time_readers[zone].read(times)
        except InputError:
            if not self._live:
                raise
            # Nobody can be asked whether the day or the month is first, and other records must not suffer.
            is_ambiguous = times.str.contains(r"^\s*\d\d?[/-]").fill_null(False)
            return self._time_readers[zone].read(times.set(is_ambiguous, None))

    def find(self, keys: list[str]) -> dict[str, str]:
        """The key for each of our columns, by names alone."""
        return self._found(tuple(keys))

    def _find_afresh(self, keys: tuple[str, ...]) -> dict[str, str]:
        return {name: keys[place] for name, place in find_columns(keys, self._hints).items()}


def _is_second_of_minute(column: pl.Series) -> bool:
    return column.dtype.is_numeric() and not (column.abs() > _LAST_SECOND_CODE).any()


def _apply_stated_units(columns: dict[str, pl.Series], keys: dict[str, str]) -> None:
    """As in `speed_kmh`. A file's are applied with the rest of its units."""
    for name in set(SCALED) & keys.keys():
        factor = stated_factor(name, keys[name])
        if factor != 1:
            columns[name] = cells.to_numbers(columns[name]) * factor
