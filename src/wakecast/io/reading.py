"""The one way in for reports."""

from __future__ import annotations

import copy
import functools
import logging
import os
import weakref
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import polars as pl

from wakecast.core.clock import Moment
from wakecast.core.errors import InputError, TooLittleDataError, spell_counts
from wakecast.core.schema import join_reports
from wakecast.io.files.atomic import PathLike
from wakecast.io.files.paths import STANDARD_INPUT, expand
from wakecast.io.files.remote import is_remote
from wakecast.io.interpret.judging import Judge
from wakecast.io.interpret.ships import StaticData
from wakecast.io.interpret.values import Batch
from wakecast.io.layout import Columns, Hints, Layout, Scale
from wakecast.io.parsing import Findings, parse_files, parse_frame, parse_whole_file
from wakecast.io.selection import Box, Ships, conditions
from wakecast.parallel.workers import on_cluster, spread

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

ReportSource: TypeAlias = (
    "PathLike | Sequence[PathLike] | pl.DataFrame | pl.LazyFrame | pd.DataFrame | Reader"
)

# What `read` has returned, by `id`. A second verdict could overrule its options, or differ after its filters.
_already_read: weakref.WeakValueDictionary[int, pl.DataFrame] = weakref.WeakValueDictionary()


def read(source: ReportSource, **options: Any) -> pl.DataFrame:
    """Position reports from files or a data frame, with "not available" as null and otherwise uncleaned.

    The result has `mmsi, time, lat, lon`, and whichever of `sog, cog, heading, vessel_type, length, width,
    status, name` the source has. Rows with no position are skipped, and counted in the log. The options are:

    - filters: `bbox` (west, south, east, north), `start` (included), `end` (not included), `mmsi`;
    - for a table that cannot say: `columns`, `time_format`, `time_zone`, `scale`, `encoding`.
    """
    return _collect(Reader(source, **options), for_cleaning=False)


def read_for_cleaning(source: ReportSource) -> pl.DataFrame:
    """As `read`, but without the base stations, buoys and aircraft that only their MMSI gives away.

    Reports with no position stay, so that cleaning counts them with the rest.
    """
    return _collect(Reader.of(source), for_cleaning=True)


def _collect(reader: Reader, for_cleaning: bool) -> pl.DataFrame:
    reports, unplaced = join_reports(list(reader.tables(ships_only=for_cleaning))), 0
    if not for_cleaning and (reports["lat"].has_nulls() or reports["lon"].has_nulls()):
        placed = reports.drop_nulls(["lat", "lon"])
        reports, unplaced = placed, len(reports) - len(placed)
    reader.log_skipped(unplaced)
    return as_read(reports)


def as_read(reports: pl.DataFrame) -> pl.DataFrame:
    """Marks reports that came from `read`, or rows of them, so that they are not judged again."""
    _already_read[id(reports)] = reports
    return reports


def sample_reports() -> Path:
    """The bundled file of New York Harbor's traffic, 1 to 7 December 2020: positions only."""
    return Path(__file__).parent.parent / "data" / "new-york.parquet"


class Reader:
    """Gives the reports of a source in batches, and keeps what it found and assumed on the way."""

    def __init__(
        self,
        source: ReportSource,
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
        self.ships = mmsi
        self._place_and_time = conditions(bbox, start, end, None)
        self.wanted = self._place_and_time + conditions(None, None, None, mmsi)
        self.has_box = bbox is not None
        self.hints = Hints.parse(columns, scale, time_format, time_zone, encoding)
        self.source = [source] if isinstance(source, str | os.PathLike) else source
        names = list(self.source) if isinstance(self.source, Sequence) else [None]
        self.files = (
            expand(map(str, names)) if all(isinstance(name, str | os.PathLike) for name in names) else []
        )
        self._findings = Findings()
        self.static = StaticData()

    @classmethod
    def of(cls, source: ReportSource) -> Reader:
        return source if isinstance(source, Reader) else cls(source)

    def unfiltered_by_ship(self) -> Reader:
        """A reader of the same source, with the same options except `mmsi`."""
        reader = copy.copy(self)
        reader.ships = None
        reader.wanted = self._place_and_time
        reader._findings = Findings()
        reader.static = StaticData()
        return reader

    def log_skipped(self, unplaced: int = 0) -> None:
        if skipped := self.skipped + Counter({"no position": unplaced}):
            log.info("Skipped on reading: %s", spell_counts(skipped))

    @property
    def layouts(self) -> list[Layout]:
        """One for each table read so far."""
        return self._findings.layouts

    @property
    def skipped(self) -> Counter[str]:
        """What the source held besides ships' position reports, by reason."""
        return sum((layout.skipped for layout in self.layouts), Counter())

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return self.tables(ships_only=True)

    def tables(self, ships_only: bool) -> Iterator[pl.DataFrame]:
        """With `ships_only`, stations that only their MMSI gives away are skipped too."""
        found = passed = 0
        for reports, static in Judge(self.hints, ships_only).reports(self._batches()):
            if static is not None:
                self.static.learn(static)
            batch = self.static.fill(reports.filter(self.wanted) if self.wanted else reports)
            found, passed = found + len(reports), passed + len(batch)
            yield batch
        for name, reason in self._findings.results.items():
            if not self.layouts:
                raise InputError(f"cannot read {name}: {reason}")
            log.warning("Skipped %s: %s", name, reason)
        if self.files and not found:
            besides = f" ({spell_counts(self.skipped)})" if self.skipped else ""
            others = " or the others" * (len(self.files) > 1)
            raise InputError(f"cannot read {self.files[0]}{others}: there are no reports{besides}")
        if self.wanted and not passed:
            raise TooLittleDataError(
                "no report passes the filters"
                + " (bbox is WEST,SOUTH,EAST,NORTH: longitude first)" * self.has_box
            )

    def _batches(self) -> Iterator[Batch]:
        if not self.files:
            for batch in parse_frame(self.source, self.hints, self._findings):
                if _already_read.get(id(self.source)) is self.source:
                    batch.trusted = True
                yield batch
        elif on_cluster() and len(self.files) > 1 and STANDARD_INPUT not in self.files:
            # A worker has a working folder of its own.
            paths = [path if is_remote(path) else path.absolute() for path in self.files]
            for findings, batches in spread(functools.partial(parse_whole_file, self.hints), paths):
                self._findings.layouts += findings.layouts
                self._findings.results |= findings.results
                yield from batches
        else:
            yield from parse_files(self.files, self.hints, self._findings)
