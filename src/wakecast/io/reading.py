"""`read`, and the `Reader` through which all reports come in."""

from __future__ import annotations

import functools
import logging
import os
import weakref
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import polars as pl

from wakecast.core.clock import Moment
from wakecast.core.errors import InputError, TooLittleDataError, spell_counts
from wakecast.core.schema import join_reports
from wakecast.io.batches import Findings, parse_dataframe, parse_files, parse_group
from wakecast.io.files.atomic import PathLike
from wakecast.io.files.paths import STANDARD_INPUT, expand, spell_source
from wakecast.io.files.remote import is_remote
from wakecast.io.interpret.conversion import Batch
from wakecast.io.interpret.static_data import StaticData
from wakecast.io.interpret.units import UnitChecker
from wakecast.io.layout import Columns, Hints, Layout, Scale
from wakecast.io.selection import Box, Ships, conditions
from wakecast.io.signals import Signals, beacon_reports
from wakecast.io.small_files import in_groups
from wakecast.parallel.workers import on_cluster, parallel_map

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

type ReportSource = PathLike | Sequence[PathLike] | pl.DataFrame | pl.LazyFrame | pd.DataFrame | Reader

# What `read` has returned, by `id`. Checking the units of such a table again could overrule the options
# that it was read with, or give another answer after its filters.
_already_read: weakref.WeakValueDictionary[int, pl.DataFrame] = weakref.WeakValueDictionary()


class HasReports(Protocol):
    """Anything that holds a table of reports, such as `Tracks`."""

    @property
    def table(self) -> pl.DataFrame: ...


def read(
    source: ReportSource | HasReports,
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
) -> pl.DataFrame:
    """Read position reports, without cleaning them.

    The format, columns and units are found from the content. The last five options are only for
    ambiguous files, and an error message names the one that is needed.

    Args:
        source: A file, folder or pattern, a list of them, a Polars or pandas dataframe, or `Tracks`.
        bbox: Keep reports in this box: west, south, east and north, in degrees.
        start: Keep reports from this time on.
        end: Keep reports before this time.
        mmsi: Keep this ship, or these ships.
        columns: The source's own names, as in `{"mmsi": "Boat"}`. For a table with no header, its columns
            in order, as in `"time,mmsi,_,lat,lon"`.
        time_format: Codes such as `"%d/%m/%Y %H:%M:%S"`, or `"excel"` for a spreadsheet's count of days.
        time_zone: The zone of times that state none, such as `"Asia/Shanghai"`. The default is UTC.
        scale: Factors that turn values into degrees, knots and metres, as in `{"sog": 0.1}`.
        encoding: The encoding of a text file, such as `"cp1251"`.

    Returns:
        A table with `mmsi`, `time`, `lat` and `lon`, and whichever of `sog`, `cog`, `heading`, `vessel_type`,
        `length`, `width`, `status`, `name`, `to_bow`, `to_port`, `destination`, `eta` and `draught` the
        source has. "Not available" is null. Rows with no position are skipped, and counted in the log.

    Raises:
        InputError: The source cannot be read, or is ambiguous.
        SettingError: An option has a value that cannot be used.
        TooLittleDataError: No report passes the filters.

    Example:
        >>> reports = wakecast.read(wakecast.sample_reports(), bbox=(-74.1, 40.6, -74.0, 40.7))
    """
    reader = Reader(
        source,
        bbox=bbox,
        start=start,
        end=end,
        mmsi=mmsi,
        columns=columns,
        time_format=time_format,
        time_zone=time_zone,
        scale=scale,
        encoding=encoding,
    )
    tables = list(reader.tables(ships_only=False))
    # Tracks keep the reports of distress beacons beside their rows.
    beacons = reader.signals.beacons
    reports = join_reports([*tables, beacons] if len(beacons) else tables)
    count_before = len(reports)
    if reports["lat"].has_nulls() or reports["lon"].has_nulls():
        reports = reports.drop_nulls(["lat", "lon"])
    reader.log_skipped(without_position=count_before - len(reports))
    return _remember_as_read(reports)


def read_for_cleaning(source: ReportSource) -> pl.DataFrame:
    """As `read`, but without the base stations, buoys and aircraft that only their MMSI gives away.

    Reports with no position stay, so that cleaning counts them with the rest.
    """
    reader = Reader.of(source)
    reports = join_reports(list(reader))
    reader.log_skipped()
    return _remember_as_read(reports)


def _remember_as_read(reports: pl.DataFrame) -> pl.DataFrame:
    _already_read[id(reports)] = reports
    return reports


def sample_reports() -> Path:
    """Find the bundled sample: New York Harbor's traffic from 1 to 7 December 2020, with positions only.

    Returns:
        The path of a Parquet file, for any function that takes reports.

    Example:
        >>> reports = wakecast.read(wakecast.sample_reports())
    """
    return Path(__file__).parent.parent / "data" / "new-york.parquet"


class Reader:
    """Gives the reports of a source in batches, and keeps what it found and assumed on the way."""

    def __init__(
        self,
        source: ReportSource | HasReports,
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
        signals: Signals | None = None,
        sources: tuple[str, ...] = (),
    ) -> None:
        """`signals` and `sources` are those that an earlier reading found for this source."""
        self._filters = conditions(bbox, start, end, mmsi)
        self._has_box = bbox is not None
        self.hints = Hints.parse(columns, scale, time_format, time_zone, encoding)
        self.files = _files_named_by(source)
        self.sources = sources or tuple(map(_name_of, self.files))
        own_table = _table_of(source)
        self.source = source if own_table is None else own_table
        self._is_checked = own_table is not None or _already_read.get(id(source)) is source
        self._earlier_signals = signals or _signals_of(source)
        self._findings = Findings()
        self.static = StaticData()

    @classmethod
    def of(cls, source: ReportSource) -> Reader:
        return source if isinstance(source, Reader) else cls(source)

    def log_skipped(self, without_position: int = 0) -> None:
        skipped = self.skipped + Counter({"no position": without_position})
        if skipped:
            log.info("Skipped on reading: %s", spell_counts(skipped))

    @property
    def layouts(self) -> list[Layout]:
        """One for each table read so far."""
        return self._findings.layouts

    @property
    def skipped(self) -> Counter[str]:
        """What the source held besides ships' position reports, by reason."""
        return sum((layout.skipped for layout in self.layouts), Counter())

    @property
    def signals(self) -> Signals:
        """The distress beacons and own ships that were found so far."""
        earlier = self._earlier_signals
        beacons = [earlier.beacons, *(table for layout in self.layouts for table in layout.beacons)]
        own_ships = earlier.own_ships.union(*(layout.own_ships for layout in self.layouts))
        return Signals(beacon_reports(beacons), own_ships).where(*self._filters)

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return self.tables(ships_only=True)

    def tables(self, ships_only: bool) -> Iterator[pl.DataFrame]:
        """With `ships_only`, stations that only their MMSI gives away are skipped too."""
        found = 0
        passed = 0
        for reports, static in UnitChecker(self.hints, ships_only).reports(self._batches()):
            if static is not None:
                self.static.learn(static)
            wanted = reports.filter(self._filters) if self._filters else reports
            found += len(reports)
            passed += len(wanted)
            yield self.static.fill(wanted)
        self._report_own_outputs()
        if not passed and len(self.signals.beacons):
            return
        if self.files and not found:
            raise self._no_reports_error()
        if self._filters and not passed:
            advice = " (bbox is WEST,SOUTH,EAST,NORTH: longitude first)" if self._has_box else ""
            raise TooLittleDataError(f"no report passes the filters{advice}")

    def _report_own_outputs(self) -> None:
        """Files that wakecast wrote are skipped beside reports, and refused alone."""
        for name, reason in self._findings.own_outputs.items():
            if not self.layouts:
                raise InputError(f"cannot read {name}: {reason}")
            log.warning("Skipped %s: %s", name, reason)

    def _no_reports_error(self) -> InputError:
        others = " or the others" if len(self.files) > 1 else ""
        skipped = f" ({spell_counts(self.skipped)})" if self.skipped else ""
        return InputError(f"cannot read {spell_source(self.files[0])}{others}: there are no reports{skipped}")

    def _batches(self) -> Iterator[Batch]:
        if not self.files:
            for batch in parse_dataframe(self.source, self.hints, self._findings):
                if self._is_checked:
                    batch.trusted = True
                yield batch
        elif on_cluster() and len(self.files) > 1 and STANDARD_INPUT not in self.files:
            # A worker has a working folder of its own.
            paths = [path if is_remote(path) else path.absolute() for path in self.files]
            parse = functools.partial(parse_group, self.hints)
            for findings, batches in parallel_map(parse, in_groups(paths)):
                self._findings.layouts += findings.layouts
                self._findings.own_outputs |= findings.own_outputs
                yield from batches
        else:
            yield from parse_files(self.files, self.hints, self._findings)


def _files_named_by(source: object) -> list[Path]:
    """Empty if the source is no path or list of paths."""
    if isinstance(source, str | os.PathLike):
        return expand([source])
    if isinstance(source, Sequence) and all(isinstance(name, str | os.PathLike) for name in source):
        if not source:
            raise InputError("there are no reports: the list of files is empty")
        return expand(source)
    return []


def _name_of(file: Path) -> str:
    """Without its folders, which a page that is passed on should not give away."""
    return "standard input" if file == STANDARD_INPUT else file.name


def _signals_of(source: object) -> Signals:
    signals = getattr(source, "signals", None)
    return signals if isinstance(signals, Signals) else Signals()


def _table_of(source: object) -> pl.DataFrame | None:
    """The reports that `Tracks` or the like holds. In pandas, `table` could be the name of a column."""
    table = getattr(source, "table", None)
    return table if isinstance(table, pl.DataFrame) else None
