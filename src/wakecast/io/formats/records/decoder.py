"""One decoder for files and live feeds: lines of JSON in, and raw tables out."""

from __future__ import annotations

import dataclasses
import functools
import math
import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from wakecast.core.errors import InputError
from wakecast.core.schema import TIME
from wakecast.io import cells
from wakecast.io.columns import find_columns, stated_factor, stated_zone
from wakecast.io.formats.nmea.wrapped import as_log, sentence_column
from wakecast.io.formats.raw import report_columns
from wakecast.io.formats.records import dialects, nesting, syntax
from wakecast.io.formats.records.syntax import MALFORMED
from wakecast.io.layout import SCALED, Hints, Layout
from wakecast.io.results import ResultError
from wakecast.io.stations import NO_SHIP
from wakecast.io.times import TimeReader, whole_times
from wakecast.io.values import POSITION_MESSAGES, STATIC_MESSAGES

if TYPE_CHECKING:
    from wakecast.io.formats.nmea.decoder import Decoder

_ROW = "row number"
# Keys with which an envelope or a header says when it was made, beside the usual names of a time.
_MADE_AT = re.compile("(?i)time|stamp|date|generated|created|fetched|as_?of")
_LAST_SECOND_CODE = 63
_SIDES = {"length": ("bow", "stern"), "width": ("port", "starboard")}
# Sources that share a feed, or a file, each with its own name for the id.
_MOST_VOCABULARIES = 8
_MOST_REMEMBERED_CHOICES = 256
# On a feed, a header or a GPS fix times only the records that arrive this soon after it.
_HEADER_LASTS_S = 2


class JsonDecoder:
    """Gives tables under our names, with times in UTC. What gives no report is counted in the layout."""

    def __init__(
        self, hints: Hints, layout: Layout, all_times: Callable[[], pl.Series] = pl.Series, live: bool = False
    ) -> None:
        """`all_times` is for dates that could be day-first or month-first."""
        self._hints = hints
        self._layout = layout
        self._all_times = all_times
        self._live = live
        self._arrival_s = math.nan
        self._header_time: pl.Series | None = None
        self._header_arrival_s = math.nan
        self._sentences: Decoder | None = None
        self._time_readers: dict[str | None, TimeReader] = {}
        self._choices: dict[tuple[str, ...], dict[str, str]] = {}
        self._found = functools.lru_cache(_MOST_REMEMBERED_CHOICES)(self._find_afresh)
        self._has_seen_ids = False
        # Why records were passed over, for when no other gives a report.
        self.refusal: InputError | None = None

    @property
    def sentence_faults(self) -> Counter[str]:
        return self._sentences.faults if self._sentences else Counter()

    def feed(self, lines: pl.Series, arrival_s: float = math.nan) -> list[pl.DataFrame]:
        """A record with no time, of its own or from its envelope or header, gets `arrival_s`."""
        self._arrival_s = arrival_s
        if arrival_s - self._header_arrival_s > _HEADER_LASTS_S:
            self._header_time = None
        return self.decode(syntax.parse_lines(lines, self._layout.skipped))

    def decode(self, table: pl.DataFrame) -> list[pl.DataFrame]:
        return [reports for reports in self._opened(table, None, None) if len(reports)]

    def _opened(
        self, table: pl.DataFrame, given: pl.Series | None, envelopes: pl.Series | None
    ) -> Iterator[pl.DataFrame]:
        """`envelopes` numbers the envelope that each row came from, and `given` has that one's time."""
        columns = nesting.innermost(table)
        flat = pl.DataFrame(nesting.flattened(columns) | {_ROW: np.arange(len(table))})
        lists = nesting.record_lists(columns, flat.columns, self._hints)
        is_envelope = np.logical_or.reduce([column.is_not_null().to_numpy() for column in lists])
        parts, others = self._sorted_out(_where(flat, pl.Series(~is_envelope)) if lists else flat)
        given = self._with_headers(others, len(flat), given, envelopes)

        for part in parts:
            yield from self._reports(part.drop(_ROW), None if given is None else given[part[_ROW]])
        for column in lists:
            rows = pl.DataFrame({_ROW: flat[_ROW], "record": column}).explode("record").drop_nulls()
            times = _first_of(self._time_of(flat), given)
            inner = self._with_envelope_keys(rows["record"].struct.unnest(), flat, rows[_ROW])
            yield from self._opened(inner, None if times is None else times[rows[_ROW]], rows[_ROW])

    def _with_envelope_keys(self, records: pl.DataFrame, flat: pl.DataFrame, rows: pl.Series) -> pl.DataFrame:
        """An envelope round one ship's track holds that ship's id, and perhaps its name and size."""
        inner_keys = list(nesting.flattened(nesting.innermost(records.clear())))
        if "mmsi" in self._find(inner_keys) or "lat" not in self._find(inner_keys):
            return records
        about_ship = ("mmsi", "name", "vessel_type", "length", "width")
        keys = [key for name, key in self._find(flat.columns).items() if name in about_ship]
        return records.with_columns(flat[key][rows] for key in keys if key not in records.columns)

    def _sorted_out(self, flat: pl.DataFrame) -> tuple[list[pl.DataFrame], list[pl.DataFrame]]:
        """The records of each source, by the key of its id; and the rest, such as headers."""
        parts: list[pl.DataFrame] = []
        others: list[pl.DataFrame] = []
        for _ in range(_MOST_VOCABULARIES):
            id_key = self._find(flat.columns).get("mmsi")
            if id_key is None:
                break
            has_id = flat[id_key].is_not_null()
            part = dialects.in_plain_terms(_where(flat, has_id))
            found = self._find(part.columns).keys()
            is_reports = found & {"lat", "geometry", "message"} or sentence_column(part)
            (parts if is_reports else others).append(part)
            if has_id.all():
                self._has_seen_ids |= bool(parts)
                return parts, others
            flat = _where(flat, ~has_id).drop(id_key, strict=False)
        self._has_seen_ids |= bool(parts)

        if key := sentence_column(flat):
            has_sentence = flat[key].is_not_null()
            parts.append(dialects.in_plain_terms(_where(flat, has_sentence)))
            flat = _where(flat, ~has_sentence)
        # A file's ids may be under a key that only their values give away.
        may_be_reports = not (self._live or self._has_seen_ids or dialects.is_own_position(flat))
        (parts if may_be_reports and "lat" in self._find(flat.columns) else others).append(flat)
        return parts, others

    def _with_headers(
        self, others: list[pl.DataFrame], length: int, given: pl.Series | None, envelopes: pl.Series | None
    ) -> pl.Series | None:
        """Each row's time from the last header before it, or else from its envelope."""
        times = None
        for other in filter(len, others):
            self._layout.skipped[NO_SHIP] += len(other)
            if not self._live and self.refusal is None:
                self._note_refusal(other.drop(_ROW))
            if (own := self._time_of(other)) is not None:
                times = _nulls(length) if times is None else times
                times = times.scatter(other[_ROW], own)
        if envelopes is not None:
            if times is not None:
                rows = pl.DataFrame({"time": times, "envelope": envelopes})
                times = rows.select(pl.col("time").forward_fill().over("envelope")).to_series()
            return _first_of(times, given)

        before = None if self._header_time is None else self._header_time.new_from_index(0, length)
        if times is not None and times.count():
            times = times.forward_fill()
            self._header_time = times.tail(1)
            self._header_arrival_s = self._arrival_s
        return _first_of(times, before)

    def _note_refusal(self, records: pl.DataFrame) -> None:
        try:
            report_columns(records.lazy(), self._hints, Layout(""))
        except InputError as error:
            self.refusal = error

    def _time_of(self, flat: pl.DataFrame) -> pl.Series | None:
        """The time of envelopes, headers or bare sentences, from the first key that gives one."""
        named = self._find(flat.columns).get("time")
        keys = [key for key in flat.columns if key == named or _MADE_AT.search(key)]
        times = None
        for key in sorted(keys, key=lambda key: key != named):
            try:
                times = _first_of(times, self._read_times(flat[key], key))
            except InputError:
                if not self._live:
                    raise
        return times if times is not None and times.count() else None

    def _reports(self, records: pl.DataFrame, given: pl.Series | None) -> Iterator[pl.DataFrame]:
        if len(records) and not math.isnan(self._arrival_s):
            arrival = pl.Series([round(self._arrival_s * 1e6)]).cast(TIME)
            given = _first_of(given, arrival.new_from_index(0, len(records)))
        is_bare = self._has_only_sentences(records)
        if is_bare is not None:
            yield self._from_sentences(
                _where(records, is_bare), None if given is None else given.filter(is_bare)
            )
            records = _where(records, ~is_bare)
            given = None if given is None else given.filter(~is_bare)
        if records.is_empty():
            return
        try:
            yield self._from_fields(records, given)
        except InputError as error:
            if isinstance(error, ResultError) and not self._live:
                raise
            self._layout.skipped[MALFORMED] += len(records)
            self.refusal = error

    def _has_only_sentences(self, records: pl.DataFrame) -> pl.Series | None:
        """The records that their source did not decode, if there are any."""
        found = self._find(records.columns)
        decoded = [records[found[name]] for name in ("lat", "name", "vessel_type", "bow") if name in found]
        if any(not column.has_nulls() for column in decoded):
            return None
        key = sentence_column(records)
        if key is None:
            return None
        is_bare = pl.all_horizontal(records[key].is_not_null(), *(column.is_null() for column in decoded))
        if "message" in found:
            # Leaving out messages that we would not use spares most decoded logs the import of Numba.
            types = records[found["message"]].cast(pl.Int64, strict=False)
            is_used = types.is_in(POSITION_MESSAGES + STATIC_MESSAGES)
            is_bare &= pl.lit(is_used).fill_null(True)
        mask = pl.select(is_bare).to_series()
        return mask if mask.any() else None

    def _from_sentences(self, records: pl.DataFrame, given: pl.Series | None) -> pl.DataFrame:
        # Only sentences need Numba, which is slow to import.
        from wakecast.io.formats.nmea.decoder import Decoder

        key = sentence_column(records)
        times = _first_of(self._time_of(records), given)
        if key is None:
            self._layout.skipped[MALFORMED] += len(records)
            return pl.DataFrame()
        self._sentences = self._sentences or Decoder()
        log = as_log(records[key], _nulls(len(records)) if times is None else times)
        messages = self._sentences.feed(log, self._arrival_s)
        if len(messages) and not messages["time"].count():
            self.refusal = InputError("it has no times, and NMEA sentences hold no date")
            self._layout.skipped["no time"] += len(messages)
            return pl.DataFrame()
        self._layout.columns = {name: name for name in messages.columns} | self._layout.columns
        return messages

    def _from_fields(self, records: pl.DataFrame, given: pl.Series | None) -> pl.DataFrame:
        columns, keys = self._chosen(self._completed(records, given))
        if "date" in columns:
            columns["time"] = whole_times(pl.DataFrame([columns.pop("date"), columns["time"]]))

        typed = {"time": self._read_times(columns["time"], keys["time"])}
        for name in ("mmsi", "lat", "lon", "sog", "cog", "heading"):
            if name in columns and not columns[name].dtype.is_numeric():
                typed[name] = cells.to_numbers(columns[name])
        is_wrong = self._take_typed(columns, typed)
        if given is not None and columns["time"].dtype == TIME:
            columns["time"] = _first_of(columns["time"], given)  # type: ignore[assignment]
        if keys.get("message") == dialects.MESSAGE_TYPE:
            types = columns["message"].to_numpy()
            is_wrong |= (types < 1) | (types > dialects.LAST_MESSAGE)
        for size, (one_side, other_side) in _SIDES.items():
            if size not in columns and one_side in columns and other_side in columns:
                columns[size] = cells.to_numbers(columns[one_side]) + cells.to_numbers(columns[other_side])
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
            is_long_id = name == "mmsi" and not self._live and (values.abs() > 2**53).any()
            if len(unread):
                is_wrong |= columns[name].cast(pl.String).is_in(unread.implode()).fill_null(False).to_numpy()
            if not is_long_id:
                columns[name] = values
        return is_wrong

    def _completed(self, records: pl.DataFrame, given: pl.Series | None) -> pl.DataFrame:
        """With the keys that records may rightly lack: a time, and a position if all are static messages."""
        found = self._find(records.columns)
        if "message" in found and "geometry" not in found:
            absent = [name for name in ("lat", "lon") if name not in found]
            records = records.hstack([_nulls(len(records), pl.Float64).alias(name) for name in absent])
        if given is None:
            return records
        while "time" in found and _is_second_of_minute(records[found["time"]]):
            records = records.drop(found["time"])
            found = self._find(records.columns)
        key = self._hints.named.get("time", "time")
        if "time" not in found or ("time" in self._hints.named and found["time"].lower() != key.lower()):
            return records.hstack([given.alias(key)])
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
        return self._time_readers[zone].read(times)

    def _find(self, keys: list[str]) -> dict[str, str]:
        return self._found(tuple(keys))

    def _find_afresh(self, keys: tuple[str, ...]) -> dict[str, str]:
        return {name: keys[place] for name, place in find_columns(keys, self._hints).items()}


def _where(flat: pl.DataFrame, wanted: pl.Series) -> pl.DataFrame:
    """Those rows, with only the keys that they have."""
    if wanted.all():
        return flat
    return pl.DataFrame([column for column in flat.filter(wanted) if column.count() or column.name == _ROW])


def _nulls(length: int, dtype: pl.DataType | type[pl.DataType] = TIME) -> pl.Series:
    return pl.Series([None], dtype=dtype).new_from_index(0, length)


def _first_of(times: pl.Series | None, otherwise: pl.Series | None) -> pl.Series | None:
    if times is None:
        return otherwise
    if otherwise is None or not times.has_nulls():
        return times
    return times.zip_with(times.is_not_null(), otherwise)


def _is_second_of_minute(column: pl.Series) -> bool:
    return column.dtype.is_numeric() and not (column.abs() > _LAST_SECOND_CODE).any()


def _apply_stated_units(columns: dict[str, pl.Series], keys: dict[str, str]) -> None:
    """As in `speed_kmh`. A file's are applied with the rest of its units."""
    for name in set(SCALED) & keys.keys():
        if (factor := stated_factor(name, keys[name])) != 1:
            columns[name] = cells.to_numbers(columns[name]) * factor
