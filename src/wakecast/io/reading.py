"""The one way in for reports."""

from __future__ import annotations

import logging
import os
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import polars as pl

from wakecast.core.clock import Moment
from wakecast.core.errors import InputError, TooLittleDataError, first_line, spell_counts
from wakecast.core.schema import join_reports
from wakecast.io.atomic import PathLike
from wakecast.io.formats.detection import open_tables
from wakecast.io.formats.frames import read_frame
from wakecast.io.formats.raw import RawTable, without_stub
from wakecast.io.layout import Columns, Hints, Layout, Scale
from wakecast.io.selection import Box, Ships, conditions
from wakecast.io.ships import StaticData
from wakecast.io.sources import STANDARD_INPUT, expand
from wakecast.io.unpacking import Unpacker
from wakecast.io.values import Interpreter, whole_times

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

Source: TypeAlias = "PathLike | Sequence[PathLike] | pl.DataFrame | pl.LazyFrame | pd.DataFrame"


def read(source: Source, **options: Any) -> pl.DataFrame:
    """Position reports from files or a data frame, with "not available" as null and otherwise uncleaned.

    The result has `mmsi, time, lat, lon`, and whichever of `sog, cog, heading, vessel_type, length, width,
    status, name` the source has. Rows with no position are skipped, and counted in the log. The options are:

    - filters: `bbox` (west, south, east, north), `start` (included), `end` (not included), `mmsi`;
    - for a table that cannot say: `columns`, `time_format`, `time_zone`, `scale`, `encoding`.
    """
    return _collect(Reader(source, **options), keep_unplaced=False)


def read_for_cleaning(source: Source) -> pl.DataFrame:
    """As `read`, but reports with no position stay, so that cleaning counts them with the rest."""
    return _collect(Reader(source), keep_unplaced=True)


def _collect(reader: Reader, keep_unplaced: bool) -> pl.DataFrame:
    reports, skipped = join_reports(list(reader)), reader.skipped
    if not keep_unplaced and (reports["lat"].has_nulls() or reports["lon"].has_nulls()):
        placed = reports.drop_nulls(["lat", "lon"])
        reports, skipped["no position"] = placed, len(reports) - len(placed)
    if skipped:
        log.info("Skipped on reading: %s", spell_counts(skipped))
    return reports


def sample_reports() -> Path:
    """The bundled file of New York Harbor's traffic, 1 to 7 December 2020: positions only."""
    return Path(__file__).parent.parent / "data" / "new-york.parquet"


class Reader:
    """Gives the reports of a source in batches, and keeps what it found and assumed on the way."""

    def __init__(
        self,
        source: Source,
        *,
        bbox: Box | None = None,
        start: Moment | None = None,
        end: Moment | None = None,
        mmsi: Ships | None = None,
        columns: Columns | None = None,
        time_format: str | None = None,
        time_zone: str | None = None,
        scale: Scale | None = None,
        encoding: str | None = None,
    ) -> None:
        self.wanted, self.has_box = conditions(bbox, start, end, mmsi), bbox is not None
        self.hints = Hints.parse(columns, scale, time_format, time_zone, encoding)
        self.source = [source] if isinstance(source, str | os.PathLike) else source
        names = list(self.source) if isinstance(self.source, Sequence) else [None]
        self.files = (
            expand(map(str, names)) if all(isinstance(name, str | os.PathLike) for name in names) else []
        )
        self.layouts: list[Layout] = []
        self.static = StaticData()

    @property
    def skipped(self) -> Counter[str]:
        """What the source held besides ships' position reports, by reason."""
        return sum((layout.skipped for layout in self.layouts), Counter())

    def __iter__(self) -> Iterator[pl.DataFrame]:
        found = passed = 0
        for batch in (
            (batch for path in self.files for batch in self._file(path)) if self.files else self._frame()
        ):
            found += len(batch)
            batch = batch.filter(self.wanted) if self.wanted else batch
            passed += len(batch)
            yield batch
        if self.files and not found:
            besides = f" ({spell_counts(self.skipped)})" if self.skipped else ""
            others = " or the others" * (len(self.files) > 1)
            raise InputError(f"cannot read {self.files[0]}{others}: there are no reports{besides}")
        if self.wanted and not passed:
            raise TooLittleDataError(
                "no report passes the filters"
                + " (bbox is WEST,SOUTH,EAST,NORTH: longitude first)" * self.has_box
            )

    def _frame(self) -> Iterator[pl.DataFrame]:
        try:
            yield from self._table(
                layout := Layout("the data frame"), read_frame(self.source, self.hints, layout)
            )
        except pl.exceptions.PolarsError as error:
            raise InputError(f"a column has a type that cannot be used: {first_line(error)}") from None

    def _file(self, path: Path) -> Iterator[pl.DataFrame]:
        name = "standard input" if path == STANDARD_INPUT else str(path)
        try:
            with tempfile.TemporaryDirectory(prefix="wakecast-", ignore_cleanup_errors=True) as folder:
                if path == STANDARD_INPUT or not path.is_file():
                    stream = sys.stdin.buffer if path == STANDARD_INPUT else path.open("rb")
                    path = Unpacker(Path(folder), None).copy(stream, "stream")
                for plain in Unpacker(Path(folder), path.stat().st_size or 1).files(path):
                    for layout, table in open_tables(plain, name, self.hints, Path(folder)):
                        yield from self._table(layout, table)
        except (InputError, OSError, pl.exceptions.PolarsError) as error:
            raise InputError(f"cannot read {name}: {first_line(error, 400)}") from None

    def _table(self, layout: Layout, table: RawTable) -> Iterator[pl.DataFrame]:
        self.layouts.append(layout)
        interpreter = None

        def all_times() -> pl.Series:
            return whole_times(table.whole().select("^(date|time)$").unique().collect(engine="streaming"))

        for raw in without_stub(table.batches):
            interpreter = interpreter or Interpreter(layout, self.hints, all_times, table.trusted)
            reports, static = interpreter.interpret(raw)
            if static is not None:
                self.static.learn(static)
            yield self.static.fill(reports)
