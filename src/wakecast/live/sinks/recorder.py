"""Keeps what a watch hears, in one CSV file for each UTC day."""

import os
from pathlib import Path

import numpy as np
import polars as pl
from filelock import FileLock, Timeout

from wakecast.core.arrays import Floats
from wakecast.core.errors import OutputError, first_line
from wakecast.core.schema import COLUMNS, time_column, unix_seconds
from wakecast.io.files.atomic import PathLike, make_folder
from wakecast.io.files.spreadsheets import write_csv
from wakecast.io.interpret.stations import is_beacon_mmsi
from wakecast.live.machine_clock import MachineClock
from wakecast.live.sinks.protocol import Sink

_HEADER = ",".join(COLUMNS).encode() + b"\n"
_FIRST_RELEASE_HEADER = b"mmsi,time,lat,lon,sog,cog,heading,vessel_type,length,width,status,name\n"
_TAIL_BYTES = 2**12
_DAY_S = 86_400.0
# In a log, a day far from the last few stamps gets a file of its own only if it has this many reports.
_RECENT_STAMPS = 15


class Recorder(Sink):
    name = "recording"

    def __init__(self, folder: PathLike, machine: MachineClock) -> None:
        self.machine = machine
        self.folder = make_folder(folder)
        self._last_s = np.zeros(0)
        # The lock is the operating system's, so it goes with the process, however that ends.
        self._lock = FileLock(self.folder / ".lock", thread_local=False)
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            raise OutputError(
                f"cannot record to {self.folder}: another server is using it: give this one its own --record"
            ) from None
        except OSError as error:
            raise OutputError(f"cannot record to {self.folder}: {first_line(error)}") from None

    def record(self, reports: pl.DataFrame) -> None:
        """Every report keeps the stamp that it came with."""
        has_position = pl.all_horizontal(pl.col("lat", "lon").is_not_null())
        is_beacon = pl.Series(is_beacon_mmsi(reports["mmsi"]))
        reports = reports.filter(has_position | is_beacon).drop_nulls(["mmsi", "time"])
        if reports.is_empty():
            return
        whole = pl.concat([pl.DataFrame(schema=COLUMNS), reports], how="diagonal_relaxed")
        days = time_column(self._filing_times_s(unix_seconds(reports["time"]))).dt.date()
        for (day,), rows in whole.group_by(days.alias("day"), maintain_order=True):
            path = self.folder / f"{day}.csv"
            try:
                if _starts_with(path, _FIRST_RELEASE_HEADER):
                    # It has fewer columns, so the day goes on in a second file.
                    path = path.with_stem(f"{day}-2")
                _append(path, write_csv(rows, None, include_header=False).encode())
            except OSError as error:
                raise OutputError(f"cannot record to {path}: {first_line(error)}") from None

    def close(self) -> None:
        self._lock.release()

    def _filing_times_s(self, time_s: Floats) -> Floats:
        """A report with a wrong stamp goes into the file of the day on which it was heard."""
        if self.machine.trusted:
            return np.where(self.machine.is_recent(time_s), time_s, self.machine.wall_s)
        self._last_s = np.r_[self._last_s, time_s][-_RECENT_STAMPS:]
        usual_s = np.quantile(self._last_s, 0.5, method="lower")
        _, day, counts = np.unique(time_s // _DAY_S, return_inverse=True, return_counts=True)
        believable = (np.abs(time_s - usual_s) <= _DAY_S) | (counts[day] >= _RECENT_STAMPS)
        return np.where(believable, time_s, usual_s)


def _starts_with(path: Path, header: bytes) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(header)) == header


def _append(path: Path, lines: bytes) -> None:
    """Half a line, left by a kill or a full disk, would be read as a wrong position. So it is cut off."""
    with path.open("a+b", buffering=0) as file:
        file.seek(0)
        if not _HEADER.startswith(file.read(len(_HEADER))):
            raise OSError("another program wrote that file")
        tail_start = max(file.seek(0, os.SEEK_END) - _TAIL_BYTES, 0)
        file.seek(tail_start)
        size = tail_start + file.read().rfind(b"\n") + 1
        file.truncate(size)
        rest = memoryview(lines if size else _HEADER + lines)
        try:
            while rest:
                written = file.write(rest)
                rest = rest[written:]
        except OSError:
            file.truncate(size)
            raise
