"""Finds a stretch of time in the files of a `Recorder`, without reading a whole day."""

import bisect
import math
from collections.abc import Iterator
from pathlib import Path

import polars as pl
import polars.selectors as cs

from wakecast.core.clock import to_datetime
from wakecast.core.errors import InputError, first_line
from wakecast.core.schema import COLUMNS, unix_seconds
from wakecast.io.interpret.cells import without_formula_guard
from wakecast.io.interpret.stations import is_beacon_mmsi
from wakecast.tracks.cleaning import drop_incomplete

MAX_READ_BYTES = 64 * 2**20

_DAY_FILES = "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]*.csv"
# Reports are in the order in which they were heard. So a block more at each end holds the late ones.
_BLOCK_BYTES = 4 * 2**20
_SAMPLE_BYTES = 2**16
# The time at which a sample was heard: its late reports, and a few wrong stamps, do not move this quantile.
_HEARD_QUANTILE = 0.9


class Recording:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def span_s(self) -> tuple[float, float] | None:
        """About when it starts and ends. None while it is empty."""
        paths = self._paths()
        start_s = next(_edges_s(paths, at_end=False), None)
        end_s = next(_edges_s(paths[::-1], at_end=True), None)
        return None if start_s is None or end_s is None else (start_s, end_s)

    def reports(self, start_s: float, end_s: float) -> Iterator[pl.DataFrame]:
        """The ships' reports in blocks, newest first. What lies beyond `MAX_READ_BYTES` is left out."""
        start, end = to_datetime(start_s), to_datetime(end_s)
        paths = [path for path in self._paths() if f"{start:%F}" <= _day_of(path) <= f"{end:%F}"]
        blocks = [(path, offset) for path in paths for offset in _blocks_between(path, start_s, end_s)]
        for path, offset in blocks[::-1][: MAX_READ_BYTES // _BLOCK_BYTES]:
            reports = _read(path, offset, _BLOCK_BYTES).filter(pl.col("time").is_between(start, end))
            ships = reports.filter(~is_beacon_mmsi(reports["mmsi"]))
            complete, _ = drop_incomplete(ships, check_future=False)
            yield complete.with_columns(map(without_formula_guard, complete.select(cs.string())))

    def _paths(self) -> list[Path]:
        return sorted(self.folder.glob(_DAY_FILES), key=lambda path: path.stem)


def _day_of(path: Path) -> str:
    return path.name[: len("YYYY-MM-DD")]


def _edges_s(paths: list[Path], at_end: bool) -> Iterator[float]:
    """The first or last time in each file that has reports."""
    for path in paths:
        offset = max(path.stat().st_size - _SAMPLE_BYTES, 0) if at_end else 0
        times = _read(path, offset, _SAMPLE_BYTES)["time"]
        # A report with a wrong stamp is filed under the day on which it was heard.
        times_s = unix_seconds(times.filter(times.dt.to_string("%F") == _day_of(path)))
        if len(times_s):
            yield float(times_s.max() if at_end else times_s.min())


def _blocks_between(path: Path, start_s: float, end_s: float) -> range:
    """The offsets of the blocks that hold these times."""

    def heard_s(offset: int) -> float:
        times_s = _read(path, offset, _SAMPLE_BYTES)["time"].dt.epoch("s")
        return times_s.quantile(_HEARD_QUANTILE) or math.inf

    offsets = range(0, path.stat().st_size, _BLOCK_BYTES)
    first = bisect.bisect_left(offsets, start_s, key=heard_s) - 1
    stop = bisect.bisect_right(offsets, end_s, key=heard_s) + 1
    return offsets[max(first, 0) : stop]


def _read(path: Path, offset: int, size_bytes: int) -> pl.DataFrame:
    """The whole lines that start in this part of the file. The last line may still be under way."""
    try:
        with path.open("rb") as file:
            header = file.readline()
            if offset:
                file.seek(offset - 1)
                file.readline()
            lines = file.read(max(offset + size_bytes - file.tell(), 0))
            if lines and not lines.endswith(b"\n"):
                lines += file.readline()
        names = header.decode(errors="replace").strip().split(",")
        if not {"mmsi", "time", "lat", "lon"} <= set(names) <= set(COLUMNS):
            return pl.DataFrame(schema=COLUMNS)  # another program's file, or one that was just begun
        reports = pl.read_csv(
            header + lines[: lines.rfind(b"\n") + 1],
            schema={name: COLUMNS[name] for name in names},
            ignore_errors=True,
            truncate_ragged_lines=True,
            encoding="utf8-lossy",
        )
    except (OSError, pl.exceptions.PolarsError) as error:
        raise InputError(f"cannot read the recording {path.name}: {first_line(error)}") from None
    return reports.drop_nulls(["mmsi", "time"])
