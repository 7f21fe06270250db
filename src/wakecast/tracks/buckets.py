"""Deals reports into buckets by ship, on disk when they outgrow memory.

A ship's whole record is then in one bucket, so its tracks run on across files, and buckets can be cleaned
side by side.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from wakecast.core.schema import COLUMNS, REQUIRED, join_reports, ship_numbers

_BUCKETS = 256
# Many MMSIs end in zeros. Taking the remainder by a prime first spreads them evenly.
_PRIME = 65_521
_ROWS_IN_MEMORY = 8_000_000
# Buckets are given out in groups of about this many rows, which are cleaned quickest.
_ROWS_AT_ONCE = 100_000


class Buckets:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.sizes = np.zeros(_BUCKETS, np.int64)
        self.held: list[list[pl.DataFrame]] = [[] for _ in range(_BUCKETS)]
        self.spilled: list[list[Path]] = [[] for _ in range(_BUCKETS)]
        self.rows_held = 0
        self.blank = pl.DataFrame(schema={name: COLUMNS[name] for name in REQUIRED})

    def add(self, batch: pl.DataFrame) -> None:
        # Files may differ in their columns; every group must come out with all of them.
        self.blank = join_reports([self.blank, batch.clear()])
        bucket = (ship_numbers(batch["mmsi"]) % _PRIME % _BUCKETS).astype(np.uint8)
        by_bucket = batch[np.argsort(bucket, kind="stable")]
        sizes = np.bincount(bucket, minlength=_BUCKETS)
        starts = np.cumsum(sizes) - sizes
        for number in np.flatnonzero(sizes):
            self.held[number].append(by_bucket.slice(starts[number], sizes[number]))
        self.sizes += sizes
        self.rows_held += len(batch)
        if self.rows_held >= _ROWS_IN_MEMORY:
            self._spill()

    def groups(self) -> Iterator[list[int]]:
        """The numbers of the buckets, in groups to `take` together."""
        rows_before = np.cumsum(self.sizes) - self.sizes
        group_of_bucket = rows_before // _ROWS_AT_ONCE
        for group in np.unique(group_of_bucket[self.sizes > 0]):
            yield np.flatnonzero(group_of_bucket == group).tolist()

    def take(self, numbers: list[int]) -> pl.DataFrame:
        """Remove the reports of these buckets, from memory and from disk, and return them."""
        reports = self.read(numbers)
        for number in numbers:
            for path in self.spilled[number]:
                path.unlink()
            self.held[number] = []
        return reports

    def read(self, numbers: list[int]) -> pl.DataFrame:
        """The reports of these buckets, which keep them."""
        parts = [self.blank]
        for number in numbers:
            parts += [pl.read_ipc(path.read_bytes()) for path in self.spilled[number]]
            parts += self.held[number]
        return join_reports(parts).rechunk()

    def _spill(self) -> None:
        for number, parts in enumerate(self.held):
            if parts:
                path = self.folder / f"reports-{number}-{len(self.spilled[number])}"
                self.spilled[number].append(path)
                with path.open("wb") as file:
                    join_reports(parts).write_ipc(file, compression="uncompressed")
                parts.clear()
        self.rows_held = 0
