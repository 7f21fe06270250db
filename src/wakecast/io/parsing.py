"""From one file or frame to batches of reports. The layout of each table is added to `layouts` on the way."""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

import polars as pl

from wakecast.core.errors import InputError, first_line
from wakecast.io.formats.detection import open_tables
from wakecast.io.formats.frames import read_frame
from wakecast.io.formats.raw import RawTable, without_stub
from wakecast.io.layout import Hints, Layout
from wakecast.io.remote import downloaded, spell_path
from wakecast.io.sources import STANDARD_INPUT
from wakecast.io.unpacking import Unpacker
from wakecast.io.values import Interpreter, whole_times

# Position reports, and any rows that only describe a ship.
Batch: TypeAlias = tuple[pl.DataFrame, pl.DataFrame | None]


def parse_frame(frame: object, hints: Hints, layouts: list[Layout]) -> Iterator[Batch]:
    layouts.append(layout := Layout("the data frame"))
    try:
        yield from _interpreted(read_frame(frame, hints, layout), hints, layout)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"a column has a type that cannot be used: {first_line(error)}") from None


def parse_file(source: Path, hints: Hints, layouts: list[Layout]) -> Iterator[Batch]:
    name = "standard input" if source == STANDARD_INPUT else spell_path(source)
    try:
        with (
            tempfile.TemporaryDirectory(prefix="wakecast-", ignore_cleanup_errors=True) as folder,
            downloaded(source) as path,
        ):
            # Polars opens only regular files, and only names that this locale can spell.
            if path == STANDARD_INPUT or not (path.is_file() and str(path).isprintable()):
                stream = sys.stdin.buffer if path == STANDARD_INPUT else path.open("rb")
                path = Unpacker(Path(folder), None).copy(stream, "stream")
            for plain in Unpacker(Path(folder), path.stat().st_size or 1).files(path):
                for layout, table in open_tables(plain, name, hints, Path(folder)):
                    layouts.append(layout)
                    yield from _interpreted(table, hints, layout)
    except (InputError, OSError, pl.exceptions.PolarsError) as error:
        raise InputError(f"cannot read {name}: {first_line(error, 400)}") from None


def parse_whole_file(hints: Hints, source: Path) -> tuple[list[Layout], list[Batch]]:
    layouts: list[Layout] = []
    return layouts, list(parse_file(source, hints, layouts))


def _interpreted(table: RawTable, hints: Hints, layout: Layout) -> Iterator[Batch]:
    def all_times() -> pl.Series:
        return whole_times(table.whole().select("^(date|time)$").unique().collect(engine="streaming"))

    interpreter = None
    for raw in without_stub(table.batches):
        interpreter = interpreter or Interpreter(layout, hints, all_times, table.trusted)
        yield interpreter.interpret(raw)
