"""One decoder for files and live feeds: lines of JSON in, and raw tables out."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from wakecast.core.errors import InputError
from wakecast.core.schema import STATIC, TIME
from wakecast.io.formats.nmea.wrapped import as_log, sentence_column
from wakecast.io.formats.raw import report_columns
from wakecast.io.formats.records import dialects, nesting, syntax
from wakecast.io.formats.records.fields import FieldReader
from wakecast.io.formats.records.rows import ROW, first_of, nulls, where
from wakecast.io.formats.records.syntax import MALFORMED
from wakecast.io.interpret.codes import POSITION_MESSAGES, STATIC_MESSAGES
from wakecast.io.interpret.own_output import OwnOutputError
from wakecast.io.interpret.stations import NO_SHIP
from wakecast.io.layout import Hints, Layout

if TYPE_CHECKING:
    from wakecast.io.formats.nmea.decoder import Decoder

# Sources that share a feed, or a file, each with its own name for the id.
_MOST_SOURCES = 8
# On a feed, a header or a GPS fix times only the records that arrive this soon after it.
_HEADER_LASTS_S = 2


class JsonDecoder:
    """Gives tables under our names, with times in UTC. What gives no report is counted in the layout."""

    def __init__(
        self, hints: Hints, layout: Layout, all_times: Callable[[], pl.Series], live: bool = False
    ) -> None:
        """`all_times` is for dates that could be day-first or month-first."""
        self._hints = hints
        self._layout = layout
        self._live = live
        self._fields = FieldReader(hints, layout, all_times, live)
        self._arrival_s = math.nan
        self._header_time: pl.Series | None = None
        self._header_arrival_s = math.nan
        self._sentences: Decoder | None = None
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
        return [
            reports
            for reports in self._open_envelopes(table, fallback_times=None, envelopes=None)
            if len(reports)
        ]

    def _open_envelopes(
        self, table: pl.DataFrame, fallback_times: pl.Series | None, envelopes: pl.Series | None
    ) -> Iterator[pl.DataFrame]:
        """`envelopes` numbers each row's envelope, and `fallback_times` has that envelope's time."""
        columns = nesting.innermost(table)
        flat = pl.DataFrame(nesting.flattened(columns) | {ROW: np.arange(len(table))})
        lists = nesting.record_lists(columns, flat.columns, self._hints)
        is_envelope = np.logical_or.reduce([column.is_not_null().to_numpy() for column in lists])
        parts, others = self._split_by_source(where(flat, pl.Series(~is_envelope)) if lists else flat)
        fallback_times = self._with_headers(others, len(flat), fallback_times, envelopes)

        for part in parts:
            part = self._from_ships(part)
            if len(part):
                yield from self._reports(
                    part.drop(ROW), None if fallback_times is None else fallback_times[part[ROW]]
                )
        for column in lists:
            rows = pl.DataFrame({ROW: flat[ROW], "record": column}).explode("record").drop_nulls()
            times = first_of(self._fields.time_of(flat), fallback_times)
            inner = self._with_envelope_keys(rows["record"].struct.unnest(), flat, rows[ROW])
            yield from self._open_envelopes(inner, None if times is None else times[rows[ROW]], rows[ROW])

    def _with_envelope_keys(self, records: pl.DataFrame, flat: pl.DataFrame, rows: pl.Series) -> pl.DataFrame:
        """An envelope round one ship's track holds that ship's id, and perhaps its name and size."""
        inner_keys = list(nesting.flattened(nesting.innermost(records.clear())))
        if "mmsi" in self._fields.find(inner_keys) or "lat" not in self._fields.find(inner_keys):
            return records
        about_ship = ("mmsi", *STATIC)
        keys = [key for name, key in self._fields.find(flat.columns).items() if name in about_ship]
        return records.with_columns(flat[key][rows] for key in keys if key not in records.columns)

    def _split_by_source(self, flat: pl.DataFrame) -> tuple[list[pl.DataFrame], list[pl.DataFrame]]:
        """The records of each source, by the key of its id; and the rest, such as headers."""
        parts: list[pl.DataFrame] = []
        others: list[pl.DataFrame] = []
        for _ in range(_MOST_SOURCES):
            id_key = self._fields.find(flat.columns).get("mmsi")
            if id_key is None:
                break
            has_id = flat[id_key].is_not_null()
            part = dialects.in_plain_terms(where(flat, has_id))
            found = self._fields.find(part.columns).keys()
            is_reports = found & {"lat", "geometry", "message"} or sentence_column(part)
            (parts if is_reports else others).append(part)
            if has_id.all():
                self._has_seen_ids |= bool(parts)
                return parts, others
            flat = where(flat, ~has_id).drop(id_key, strict=False)
        self._has_seen_ids |= bool(parts)

        if key := sentence_column(flat):
            has_sentence = flat[key].is_not_null()
            parts.append(dialects.in_plain_terms(where(flat, has_sentence)))
            flat = where(flat, ~has_sentence)
        # A file's ids may be under a key that only their values give away.
        may_be_reports = not (self._live or self._has_seen_ids or dialects.is_own_position(flat))
        (parts if may_be_reports and "lat" in self._fields.find(flat.columns) else others).append(flat)
        return parts, others

    def _from_ships(self, records: pl.DataFrame) -> pl.DataFrame:
        """Other messages go first, since their keys mislead: a weather report has a time and a speed."""
        if dialects.MESSAGE_TYPE not in records.columns:
            return records
        types = records[dialects.MESSAGE_TYPE].cast(pl.Float64, strict=False).to_numpy()
        is_wanted = np.isin(types, POSITION_MESSAGES + STATIC_MESSAGES) | np.isnan(types)
        if others := int(np.count_nonzero(~is_wanted)):
            self._layout.skipped[NO_SHIP] += others
        return where(records, pl.Series(is_wanted))

    def _with_headers(
        self,
        others: list[pl.DataFrame],
        length: int,
        fallback_times: pl.Series | None,
        envelopes: pl.Series | None,
    ) -> pl.Series | None:
        """Each row's time from the last header before it, or else from its envelope."""
        times = self._header_times(others, length)
        if envelopes is None:
            return self._carried_forward(times, length)
        if times is None:
            return fallback_times
        rows = pl.DataFrame({"time": times, "envelope": envelopes})
        return first_of(
            rows.select(pl.col("time").forward_fill().over("envelope")).to_series(), fallback_times
        )

    def _header_times(self, others: list[pl.DataFrame], length: int) -> pl.Series | None:
        """The times of the rows that are no reports, in their places. Those rows are counted as skipped."""
        times = None
        for other in filter(len, others):
            self._layout.skipped[NO_SHIP] += len(other)
            if not self._live and self.refusal is None:
                self._note_refusal(other.drop(ROW))
            own_times = self._fields.time_of(other)
            if own_times is not None:
                times = nulls(length) if times is None else times
                times = times.scatter(other[ROW], own_times)
        return times

    def _carried_forward(self, times: pl.Series | None, length: int) -> pl.Series | None:
        """Outside an envelope, a header's time also holds for the next batch."""
        before = None if self._header_time is None else self._header_time.new_from_index(0, length)
        if times is not None and times.count():
            times = times.forward_fill()
            self._header_time = times.tail(1)
            self._header_arrival_s = self._arrival_s
        return first_of(times, before)

    def _note_refusal(self, records: pl.DataFrame) -> None:
        try:
            report_columns(records.lazy(), self._hints, Layout(""))
        except InputError as error:
            self.refusal = error

    def _reports(self, records: pl.DataFrame, fallback_times: pl.Series | None) -> Iterator[pl.DataFrame]:
        if not math.isnan(self._arrival_s):
            arrival = pl.Series([round(self._arrival_s * 1e6)]).cast(TIME)
            fallback_times = first_of(fallback_times, arrival.new_from_index(0, len(records)))
        is_bare = self._has_only_sentences(records)
        if is_bare is not None:
            yield self._from_sentences(
                where(records, is_bare), None if fallback_times is None else fallback_times.filter(is_bare)
            )
            records = where(records, ~is_bare)
            fallback_times = None if fallback_times is None else fallback_times.filter(~is_bare)
        if records.is_empty():
            return
        try:
            yield self._fields.reports(records, fallback_times)
        except InputError as error:
            if isinstance(error, OwnOutputError) and not self._live:
                raise
            self._layout.skipped[MALFORMED] += len(records)
            self.refusal = error

    def _has_only_sentences(self, records: pl.DataFrame) -> pl.Series | None:
        """The records that their source did not decode, if there are any."""
        found = self._fields.find(records.columns)
        decoded = [records[found[name]] for name in ("lat", "name", "vessel_type", "to_bow") if name in found]
        if any(not column.has_nulls() for column in decoded):
            return None
        key = sentence_column(records)
        if key is None:
            return None
        is_bare = pl.all_horizontal(records[key].is_not_null(), *(column.is_null() for column in decoded))
        mask = pl.select(is_bare).to_series()
        return mask if mask.any() else None

    def _from_sentences(self, records: pl.DataFrame, fallback_times: pl.Series | None) -> pl.DataFrame:
        # Only sentences need Numba, which is slow to import.
        from wakecast.io.formats.nmea.decoder import Decoder

        key = sentence_column(records)
        times = first_of(self._fields.time_of(records), fallback_times)
        if key is None:
            self._layout.skipped[MALFORMED] += len(records)
            return pl.DataFrame()
        self._sentences = self._sentences or Decoder()
        log = as_log(records[key], nulls(len(records)) if times is None else times)
        messages = self._sentences.feed(log, self._arrival_s)
        self._layout.own_ships |= self._sentences.own_ships
        if len(messages) and not messages["time"].count():
            self.refusal = InputError("it has no times, and NMEA sentences hold no date")
            self._layout.skipped["no time"] += len(messages)
            return pl.DataFrame()
        self._layout.columns = {name: name for name in messages.columns} | self._layout.columns
        return messages
