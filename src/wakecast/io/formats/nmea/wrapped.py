"""Sentences inside something else: a table, a logger's lines or JSON.

The wrapper's times are read as any table's are. Each is then put before its sentence as an epoch, which
gives a plain log for the decoder.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence

import polars as pl

from wakecast.io.formats.nmea.time_columns import MOST_TIME_CELLS, TimeColumns, find_time_columns, neighbours
from wakecast.io.formats.raw import BATCH_ROWS, RawTable
from wakecast.io.interpret.column_names import find_columns
from wakecast.io.interpret.times import TimeReader
from wakecast.io.layout import Hints, Layout

AIS_SENTENCE = r"[!$][A-Z]{2}VD[MO],\d,\d,"

# With its tag blocks. One that has lost its checksum is taken too, so that the decoder counts it.
TAGGED_SENTENCE = r"(?:\\[^\\\s]*\\)*[!$][A-Z]{4,5},(?:[^*!\n]*\*[0-9A-Fa-f]{2}|[^*!\n]*)"
SAMPLE_ROWS = 200


def as_log(sentences: pl.Series, times: pl.Series, stations: pl.Series | None = None) -> bytes:
    """Lines for the decoder, from cells of text or lists that hold any number of sentences each."""
    if isinstance(sentences.dtype, pl.List):
        sentences = sentences.list.join("\n")
    rows = pl.DataFrame({"sentence": sentences.str.extract_all(TAGGED_SENTENCE), "time": times})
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
            counts[column.name] = column.drop_nulls().head(SAMPLE_ROWS).str.contains(AIS_SENTENCE).sum()
    return max(counts, key=counts.__getitem__) if any(counts.values()) else None


def has_positions(header: Sequence[str], hints: Hints) -> bool:
    """Such a table is decoded already, and its sentences are not needed."""
    found = find_columns(header, hints).keys()
    return {"mmsi", "lat", "lon"} <= found or {"mmsi", "geometry"} <= found


def read_sentence_table(table: pl.LazyFrame, hints: Hints, layout: Layout) -> RawTable | None:
    """The messages in a table's column of sentences. None if it has positions, or no such column."""
    names = table.collect_schema().names()
    if has_positions(names, hints):
        return None
    sample = table.head(SAMPLE_ROWS).collect()
    column = sentence_column(sample)
    if column is None:
        return None
    layout.format += " with NMEA 0183 sentences"
    others = [name for name in names if name != column and not sample[name].dtype.is_nested()]
    candidates = neighbours(others, MOST_TIME_CELLS)
    stamp = find_time_columns(sample.select(others), candidates, {name: name for name in others}, hints)
    return decode_with_times(
        lambda: table.collect_batches(chunk_size=BATCH_ROWS), column, stamp, hints, layout
    )


def decode_with_times(
    batches: Callable[[], Iterable[pl.DataFrame]],
    column: str,
    stamp: TimeColumns,
    hints: Hints,
    layout: Layout,
) -> RawTable:
    """The messages in a column of sentences, each with the time in its row."""
    # Only sentences need Numba, which is slow to import.
    from wakecast.io.formats.nmea.decoder import decoded

    def all_times() -> pl.Series:
        return pl.concat(stamp.text(batch).unique() for batch in batches())

    def blocks() -> Iterator[bytes]:
        reader = TimeReader(layout, hints.time_format, stamp.zone, all_times)
        for batch in batches():
            stations = batch[stamp.station] if stamp.station else None
            yield as_log(batch[column], reader.read(stamp.text(batch)), stations)

    return decoded(blocks(), layout)
