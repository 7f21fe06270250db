"""Cleans an archive of any size into one Parquet file of tracks.

Reports are dealt into buckets by ship, on disk when they outgrow memory. A ship's whole record is then in
one bucket, so its tracks run on across files, and buckets can be cleaned side by side.
"""

from __future__ import annotations

import os
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from wakecast.core.clock import Duration, duration_s
from wakecast.core.errors import OutputError, TooLittleDataError, require_choice, spell_counts
from wakecast.core.interpolation import METHODS as INTERPOLATIONS
from wakecast.core.schema import COLUMNS, join_reports, ship_numbers
from wakecast.io.atomic import PathLike, check_output, replacing
from wakecast.io.formats.prepared import VERSION, VERSION_KEY
from wakecast.io.reading import Reader, Source
from wakecast.tracks.cleaning import METHODS, Cleaning, enhanced, to_tracks
from wakecast.tracks.resampling import resample

_BUCKETS = 256
_ROWS_IN_MEMORY = 4_000_000
# Buckets are cleaned in groups of about this many rows, which is quickest.
_ROWS_AT_ONCE = 250_000
_MAX_THREADS = 4


@dataclass(frozen=True)
class Prepared:
    path: Path
    reports: int  # that were read
    ships: int
    tracks: int
    rows: int  # that were written
    dropped: dict[str, int]


def prepare(
    source: Source,
    out: PathLike,
    *,
    step: Duration | None = None,
    interpolation: str = "linear",
    cleaning: str = "standard",
    max_gap: Duration = "15m",
    max_speed_kn: float = 60.0,
    **reading: Any,
) -> Prepared:
    """Write the table of `clean`, or with a `step` that of `resample`, without holding it in memory.

    Other keywords are those of `read`. Scratch files, of about 100 bytes a report, go beside `out`.
    """
    reader, rules = Reader(source, **reading), Cleaning.parse(max_gap, max_speed_kn)
    out = check_output(out, reader.files)
    if out.suffix.lower() != ".parquet":
        raise OutputError(f"cannot write {out}: its name must end in .parquet")
    require_choice("interpolation", interpolation, INTERPOLATIONS)
    require_choice("cleaning", cleaning, METHODS)
    if step is not None:
        duration_s(step, "step")

    with (
        replacing(out) as scratch,
        tempfile.TemporaryDirectory(prefix=".wakecast-", dir=out.parent) as folder,
    ):
        buckets = _Buckets(Path(folder))
        for batch in reader:
            buckets.add(batch)

        def clean_group(numbers: list[int]) -> tuple[Path, Counter[str], Counter[str]]:
            reports = buckets.take(numbers)
            tracks = to_tracks(reports, rules, allow_empty=True)
            tracks = enhanced(tracks, rules) if cleaning == "hmc-lodh" and len(tracks) else tracks
            table = tracks.table if step is None else resample(tracks, step, interpolation)
            table = table.with_columns(pl.col("track").rle_id().cast(pl.Int64))
            table.write_ipc(part := Path(folder) / f"tracks-{numbers[0]}", compression="uncompressed")
            counts = Counter(
                rows=len(table), ships=table["mmsi"].n_unique(), tracks=table["track"].n_unique()
            )
            return part, counts, Counter(tracks.dropped)

        total, dropped, parts = Counter[str](), reader.skipped, []
        with ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_THREADS)) as pool:
            for part, counts, lost in pool.map(clean_group, buckets.groups()):
                parts.append(pl.scan_ipc(part, glob=False).with_columns(pl.col("track") + total["tracks"]))
                total, dropped = total + counts, dropped + lost
        if not total["rows"]:
            raise TooLittleDataError(
                f"there is nothing to write ({spell_counts(dropped) or 'no track spans a step'})"
            )
        pl.concat(parts).sink_parquet(scratch, compression="lz4", metadata={VERSION_KEY: str(VERSION)})
    return Prepared(
        out, int(buckets.sizes.sum()), total["ships"], total["tracks"], total["rows"], dict(dropped)
    )


class _Buckets:
    def __init__(self, folder: Path) -> None:
        self.folder, self.sizes = folder, np.zeros(_BUCKETS, np.int64)
        self.held: list[list[pl.DataFrame]] = [[] for _ in range(_BUCKETS)]
        self.spilled: list[list[Path]] = [[] for _ in range(_BUCKETS)]
        self.rows_held = 0
        self.blank = pl.DataFrame(schema={name: COLUMNS[name] for name in ("mmsi", "time")})

    def add(self, batch: pl.DataFrame) -> None:
        # Files may differ in their columns; every group must come out with all of them.
        self.blank = join_reports([self.blank, batch.clear()])
        # MMSIs mostly end in zeros, so the remainder is taken by a prime first.
        bucket = (ship_numbers(batch["mmsi"]) % 65_521 % _BUCKETS).astype(np.uint8)
        sizes, batch = np.bincount(bucket, minlength=_BUCKETS), batch[np.argsort(bucket, kind="stable")]
        for number, (start, size) in enumerate(zip(np.cumsum(sizes) - sizes, sizes, strict=True)):
            self.held[number] += [batch.slice(start, size)] * bool(size)
        self.sizes, self.rows_held = self.sizes + sizes, self.rows_held + len(batch)
        if self.rows_held >= _ROWS_IN_MEMORY:
            self._spill()

    def groups(self) -> Iterator[list[int]]:
        group = (np.cumsum(self.sizes) - self.sizes) // _ROWS_AT_ONCE
        return (np.flatnonzero(group == number).tolist() for number in np.unique(group[self.sizes > 0]))

    def take(self, numbers: list[int]) -> pl.DataFrame:
        parts = [self.blank]
        for number in numbers:
            for path in self.spilled[number]:
                parts.append(pl.read_ipc(path.read_bytes()))
                path.unlink()
            parts += self.held[number]
            self.held[number] = []
        return join_reports(parts).rechunk()

    def _spill(self) -> None:
        for number, parts in enumerate(self.held):
            if parts:
                self.spilled[number].append(
                    path := self.folder / f"reports-{number}-{len(self.spilled[number])}"
                )
                join_reports(parts).write_ipc(path, compression="uncompressed")
                parts.clear()
        self.rows_held = 0
