"""Sentences inside something else: a table, a logger's lines or JSON.

The wrapper's times are read as any table's are. Each is then put before its sentence as an epoch, which
gives a plain log for the decoder.
"""

from __future__ import annotations

import csv
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from wakecast.core.errors import InputError
from wakecast.io.formats.raw import BATCH_ROWS, RawTable
from wakecast.io.formats.text import line_blocks
from wakecast.io.interpret.columns import find_columns, stated_zone
from wakecast.io.interpret.times import TimeReader
from wakecast.io.layout import Hints, Layout

AIS_SENTENCE = r"[!$][A-Z]{2}VD[MO],\d,\d,"

# With its tag blocks. One that has lost its checksum is taken too, so that the decoder counts it.
_SENTENCE = r"(?:\\[^\\\s]*\\)*[!$][A-Z]{4,5},(?:[^*!\n]*\*[0-9A-Fa-f]{2}|[^*!\n]*)"
_SEPARATORS = "\t;|,"
_PUNCTUATION = " \t\"'[]()<>:,;-"
_STATION_NAME = re.compile(r"(?i)\W*(station|source|src|receiver|rx)[\W_]?(id|name)?\W*")
# Such as CET or AEST, but not GMT.
_SHORT_ZONE = r"(:\d\d(?:\.\d+)?) ([A-FH-Z][A-Z]{1,2}T)\b"
_EPOCH = r"^\d{9,13}(\.\d*)?$"
_SAMPLE_ROWS = 200
# "January 31, 2024 12:00:00 PM" is five words. In a table, a time has at most a date in the cell before.
_MOST_WORDS, _MOST_CELLS = 5, 2
_MOST_COLUMNS = 40


def as_log(sentences: pl.Series, times: pl.Series, stations: pl.Series | None = None) -> bytes:
    """Lines for the decoder, from cells of text or lists that hold any number of sentences each."""
    if isinstance(sentences.dtype, pl.List):
        sentences = sentences.list.join("\n")
    rows = pl.DataFrame({"sentence": sentences.str.extract_all(_SENTENCE), "time": times})
    parts = [(pl.col("time").dt.epoch("us") / 1e6).cast(pl.String), pl.lit(" ")]
    if stations is not None:
        rows = rows.with_columns(station=stations.hash())
        parts.append(pl.format("\\s:{}\\", "station"))
    rows = rows.filter(pl.col("sentence").list.len() > 0).explode("sentence")
    line = pl.concat_str(*parts, "sentence", pl.lit("\n"), ignore_nulls=True)
    return str(rows.select(line.str.join("")).item()).encode()


def sentence_column(table: pl.DataFrame) -> str | None:
    """The column that holds the most AIS sentences, if any does."""
    counts = {}
    for column in table:
        if column.dtype == pl.List(pl.String):
            column = column.list.first()
        if column.dtype == pl.String:
            counts[column.name] = column.drop_nulls().head(_SAMPLE_ROWS).str.contains(AIS_SENTENCE).sum()
    return max(counts, key=counts.__getitem__) if any(counts.values()) else None


def has_positions(header: Sequence[str], hints: Hints) -> bool:
    """Such a table is decoded already, and its sentences are not needed."""
    found = find_columns(header, hints).keys()
    return {"mmsi", "lat", "lon"} <= found or {"mmsi", "geometry"} <= found


def read_sentence_table(table: pl.LazyFrame, hints: Hints, layout: Layout) -> RawTable | None:
    """The messages in a frame's column of sentences. None if it has positions, or no such column."""
    names = table.collect_schema().names()
    if has_positions(names, hints):
        return None
    sample = table.head(_SAMPLE_ROWS).collect()
    column = sentence_column(sample)
    if column is None:
        return None
    layout.format += " with NMEA 0183 sentences"
    others = [name for name in names if name != column and not sample[name].dtype.is_nested()]
    stamp = _find_stamp(sample.select(others), _runs(others, _MOST_CELLS), {n: n for n in others}, hints)
    return _stamped(lambda: table.collect_batches(chunk_size=BATCH_ROWS), column, stamp, hints, layout)


def read_log(path: Path, sample: str, hints: Hints, layout: Layout) -> RawTable:
    """A sentence to a line, and perhaps a header. `path` is UTF-8, and `sample` is how it begins."""
    # Only sentences need Numba, which is slow to import.
    from wakecast.io.formats.nmea.decoder import read_nmea

    lines = sample.splitlines()
    first = next(place for place, line in enumerate(lines) if re.search(AIS_SENTENCE, line))
    wrappings = _wrappings(pl.Series(lines[first:])).filter(pl.col("sentence").str.contains(AIS_SENTENCE))
    wrappings = wrappings.head(_SAMPLE_ROWS)
    separator = _separator(wrappings)
    places = _places(wrappings, separator)
    names = _names(places, lines[:first], separator, hints)
    has_options = bool(hints.time_format or hints.in_order or hints.named)
    # A header can tell several times apart, or state a zone.
    has_choice = bool(names) and (len(places) > 1 or any(map(stated_zone, names.values())))
    is_plain = not (has_options or has_choice) and _decoder_can_time(sample)
    if not places or (is_plain and not hints.time_zone):
        return read_nmea(path, layout)

    short_zone = re.search(_SHORT_ZONE, "\n".join(wrappings["before"] + wrappings["after"]))
    if short_zone and not hints.time_zone:
        raise InputError(f"{short_zone[2]} may mean several zones: give --time-zone, such as Europe/Oslo")
    cells = _cells(wrappings, separator, places)
    longest = _MOST_WORDS if separator == " " else _MOST_CELLS
    sides = [[str(place) for place in side] for _, side in itertools.groupby(places, lambda place: place < 0)]
    stamp = _find_stamp(cells, [run for side in sides for run in _runs(side, longest)], names, hints)
    if not stamp.columns or (is_plain and stamp.text(cells).str.contains(_EPOCH).all()):
        return read_nmea(path, layout)

    def batches() -> Iterator[pl.DataFrame]:
        wanted = [int(name) for name in (*stamp.columns, stamp.station) if name]
        for block in line_blocks(path):
            yield _cells(_wrappings(block), separator, wanted)

    layout.format = "NMEA 0183, with times beside it"
    return _stamped(batches, "sentence", stamp, hints, layout)


@dataclass(frozen=True)
class _Stamp:
    """Where a table says when, and by which station, a sentence was heard."""

    columns: tuple[str, ...]  # of the time, or of its parts; none if it has no time
    zone: str | None
    station: str | None

    def text(self, rows: pl.DataFrame) -> pl.Series:
        if len(self.columns) == 1:
            return rows[self.columns[0]]
        parts = [pl.col(name).cast(pl.String) for name in self.columns] or [pl.repeat(None, pl.len())]
        joined = rows.select(pl.concat_str(parts, separator=" ")).to_series()
        return joined.str.strip_chars(_PUNCTUATION)


def _stamped(
    batches: Callable[[], Iterable[pl.DataFrame]], column: str, stamp: _Stamp, hints: Hints, layout: Layout
) -> RawTable:
    from wakecast.io.formats.nmea.decoder import decoded

    def all_times() -> pl.Series:
        return pl.concat(stamp.text(batch).unique() for batch in batches())

    def blocks() -> Iterator[bytes]:
        reader = TimeReader(layout, hints.time_format, stamp.zone, all_times)
        for batch in batches():
            stations = batch[stamp.station] if stamp.station else None
            yield as_log(batch[column], reader.read(stamp.text(batch)), stations)

    return decoded(blocks(), layout)


def _runs(names: list[str], longest: int) -> list[tuple[str, ...]]:
    """Every run of neighbours, up to a length."""
    names = names[:_MOST_COLUMNS]
    return [
        tuple(names[start : start + length])
        for length in range(1, longest + 1)
        for start in range(len(names) - length + 1)
    ]


def _find_stamp(
    sample: pl.DataFrame, runs: list[tuple[str, ...]], names: dict[str, str], hints: Hints
) -> _Stamp:
    """Of the runs of columns that read as times, the one that is named so, or else the fullest.

    `names` has the header's name for each column that has one.
    """
    found = {name: list(names)[place] for name, place in find_columns(list(names.values()), hints).items()}
    if hints.in_order:
        found = {name: column for column, name in names.items()}
    named = found.get("time")
    if "time" in hints.named and (named is None or hints.named["time"].lower() != names[named].lower()):
        raise InputError(f"no column for {hints.named['time']!r} beside the sentences")
    if named and "date" in found:
        runs = [(found["date"], named), *runs]
    zone = hints.time_zone or stated_zone(names.get(named or "", ""))
    station = next((column for column, name in names.items() if _STATION_NAME.fullmatch(name)), None)

    def merit(run: tuple[str, ...]) -> tuple[bool, bool, int, int]:
        text = _Stamp(run, zone, station).text(sample).drop_nulls()
        # Either order of day and month will do here. The reader of the whole table settles it.
        times = max(
            (_times(text, hints, zone, day_first) for day_first in (True, False)), key=pl.Series.count
        )
        is_time = times.count() > len(text) / 2
        return is_time, named in run, len(run), times.n_unique()

    merits = {run: merit(run) for run in runs}
    best = max(merits, key=merits.__getitem__, default=())
    return _Stamp(best if best and merits[best][0] else (), zone, station)


def _times(text: pl.Series, hints: Hints, zone: str | None, day_first: bool) -> pl.Series:
    return TimeReader(Layout(""), hints.time_format, zone, pl.Series, day_first).read(text)


def _decoder_can_time(sample: str) -> bool:
    from wakecast.io.formats.nmea.decoder import Decoder

    times = Decoder().feed(sample.encode(errors="replace") + b"\n")["time"]
    return times.count() > len(times) / 2


def _wrappings(lines: pl.Series) -> pl.DataFrame:
    """Each line's sentences, and the text before and after them."""
    pattern = f"^(?P<before>.*?)(?P<sentence>(?:{_SENTENCE}[ ,]*)*{_SENTENCE})(?P<after>.*)$"
    parts = lines.filter(~lines.str.starts_with("#")).str.extract_groups(pattern).struct.unnest()
    # The quotes round a sentence belong to neither side.
    return parts.drop_nulls().with_columns(
        pl.col("before").str.strip_chars_end(" \"'").str.strip_chars_start(" "),
        pl.col("after").str.strip_chars_start(" \"'").str.strip_chars_end(" "),
    )


def _separator(wrappings: pl.DataFrame) -> str:
    """What stands next to most sentences. A logger's line is taken as words."""

    def uses(separator: str) -> int:
        is_next = wrappings["before"].str.ends_with(separator) | wrappings["after"].str.starts_with(separator)
        return int(is_next.sum())

    commonest = max(_SEPARATORS, key=uses)
    return commonest if uses(commonest) > len(wrappings) / 2 else " "


def _split(side: str, separator: str) -> pl.Expr:
    """The cells before or after the sentence. A separator within quotes separates nothing."""
    if separator == " ":
        return pl.col(side).str.extract_all(r"\S+")
    mark = re.escape(separator) if separator == "|" else separator
    cell = f'(?: *"[^"]*")?[^{mark}]*'
    return pl.col(side).str.extract_all(cell + mark if side == "before" else mark + cell)


def _places(wrappings: pl.DataFrame, separator: str) -> list[int]:
    """The cells before the sentence count from the line's start, and those after it back from its end."""
    before, after = (
        wrappings.select(_split(side, separator).list.len().quantile(0.9, "higher")).item() or 0
        for side in ("before", "after")
    )
    return [*range(min(int(before), _MOST_COLUMNS)), *range(-min(int(after), _MOST_COLUMNS), 0)]


def _cells(wrappings: pl.DataFrame, separator: str, places: list[int]) -> pl.DataFrame:
    """The sentences, and a column named by each place."""
    # A word keeps its punctuation, which may be part of a time.
    padding = " " if separator == " " else _PUNCTUATION + separator
    cells = {
        str(place): _split("after" if place < 0 else "before", separator)
        .list.get(place, null_on_oob=True)
        .str.strip_chars(padding)
        .str.replace(_SHORT_ZONE, "$1")
        .str.replace(r"(:\d\d),(\d)", "$1.$2")
        .replace("", None)
        for place in places
    }
    return wrappings.select("sentence", **cells)


def _names(places: list[int], above: list[str], separator: str, hints: Hints) -> dict[str, str]:
    """Each cell's name, from the columns given in order or from a header above the first sentence."""
    if hints.in_order:
        headers = [list(hints.in_order)]
    else:
        rows = (next(csv.reader([line], delimiter=separator, skipinitialspace=True), []) for line in above)
        headers = [row for row in rows if row and not re.search(r"[!$\\]|^\W*\d", separator.join(row))]
    fitting = [header for header in headers if len(header) == len(places) + 1]
    return {str(place): fitting[-1][place].strip() for place in places} if fitting else {}
