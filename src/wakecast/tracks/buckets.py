"""Deals reports into buckets by ship, on disk when they outgrow memory.

A ship's whole record is then in one bucket, so its tracks run on across files, and buckets can be cleaned
side by side.
"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from wakecast.core.schema import COLUMNS, REQUIRED, join_reports, ship_numbers

_BUCKETS = 256
_ROWS_IN_MEMORY = 8_000_000
# Buckets are given out in groups of about this many rows, which are cleaned quickest.
_ROWS_AT_ONCE = 100_000


class Buckets:
    def __init__(self, folder: Path) -> None:
        self.folder, self.sizes = folder, np.zeros(_BUCKETS, np.int64)
        self.held: list[list[pl.DataFrame]] = [[] for _ in range(_BUCKETS)]
        self.spilled: list[list[Path]] = [[] for _ in range(_BUCKETS)]
        self.rows_held = 0
        self.blank = pl.DataFrame(schema={name: COLUMNS[name] for name in REQUIRED})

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
                with path.open("wb") as file:
                    join_reports(parts).write_ipc(file, compression="uncompressed")
                parts.clear()
        self.rows_held = 0
