"""A text file with a sentence on each line, and perhaps a header."""

import re
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from wakecast.core.errors import InputError
from wakecast.io.formats.nmea import log_cells
from wakecast.io.formats.nmea.time_columns import (
    MOST_TIME_CELLS,
    MOST_TIME_WORDS,
    TimeColumns,
    find_time_columns,
    neighbours,
)
from wakecast.io.formats.nmea.wrapped import AIS_SENTENCE, SAMPLE_ROWS, decode_with_times
from wakecast.io.formats.raw import RawTable
from wakecast.io.formats.text import line_blocks
from wakecast.io.interpret.column_names import stated_zone
from wakecast.io.layout import Hints, Layout

_EPOCH = r"^\d{9,13}(\.\d*)?$"


def read_log(path: Path, sample: str, hints: Hints, layout: Layout) -> RawTable:
    """`path` is UTF-8, and `sample` is how it begins."""
    # Only sentences need Numba, which is slow to import.
    from wakecast.io.formats.nmea.decoder import read_nmea

    lines = sample.splitlines()
    first = next(place for place, line in enumerate(lines) if re.search(AIS_SENTENCE, line))
    wrappings = log_cells.split_at_sentences(pl.Series(lines[first:]))
    wrappings = wrappings.filter(pl.col("sentence").str.contains(AIS_SENTENCE)).head(SAMPLE_ROWS)
    separator = log_cells.find_separator(wrappings)
    places = log_cells.cell_places(wrappings, separator)
    names = log_cells.cell_names(places, lines[:first], separator, hints)

    is_plain = _is_plain_log(sample, names, hints)
    if not places or (is_plain and not hints.time_zone):
        return read_nmea(path, layout)

    if not hints.time_zone:
        _refuse_short_zones(wrappings)
    cells = log_cells.cells_at(wrappings, separator, places)
    stamp = find_time_columns(cells, _time_candidates(places, separator), names, hints)
    # An epoch is the same in every zone.
    if not stamp.columns or (is_plain and stamp.text(cells).str.contains(_EPOCH).all()):
        return read_nmea(path, layout)

    layout.format = "NMEA 0183, with times beside it"
    return decode_with_times(lambda: _batches(path, separator, stamp), "sentence", stamp, hints, layout)


def _is_plain_log(sample: str, names: dict[str, str], hints: Hints) -> bool:
    """Whether the decoder finds the right times by itself, which is the quickest way."""
    from wakecast.io.formats.nmea.decoder import Decoder

    if hints.time_format or hints.in_order or hints.named:
        return False
    # A header can tell several times apart, or state a zone.
    if len(names) > 1 or any(map(stated_zone, names.values())):
        return False
    times = Decoder().feed(sample.encode(errors="replace") + b"\n")["time"]
    return times.count() > len(times) / 2


def _refuse_short_zones(wrappings: pl.DataFrame) -> None:
    found = re.search(log_cells.SHORT_ZONE, "\n".join(wrappings["before"] + wrappings["after"]))
    if found:
        _, zone = found.groups()
        raise InputError(f"{zone} may mean several zones: give --time-zone, such as Europe/Oslo")


def _time_candidates(places: list[int], separator: str) -> list[tuple[str, ...]]:
    """The parts of a time are all on one side of the sentence."""
    longest = MOST_TIME_WORDS if separator == " " else MOST_TIME_CELLS
    before = [str(place) for place in places if place >= 0]
    after = [str(place) for place in places if place < 0]
    return neighbours(before, longest) + neighbours(after, longest)


def _batches(path: Path, separator: str, stamp: TimeColumns) -> Iterator[pl.DataFrame]:
    places = [int(name) for name in (*stamp.columns, stamp.station) if name]
    for block in line_blocks(path):
        yield log_cells.cells_at(log_cells.split_at_sentences(block), separator, places)
