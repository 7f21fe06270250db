"""Keeps what a watch hears, in one CSV file for each UTC day."""

from __future__ import annotations

import os
from pathlib import Path

import polars as pl

from wakecast.core.errors import OutputError, first_line
from wakecast.core.schema import COLUMNS
from wakecast.io.atomic import PathLike, make_folder
from wakecast.io.spreadsheets import write_csv

_HEADER = ",".join(COLUMNS).encode() + b"\n"
_TAIL_BYTES = 2**12


class Recorder:
    def __init__(self, folder: PathLike) -> None:
        self.folder = make_folder(folder)

    def add(self, reports: pl.DataFrame) -> None:
        whole = pl.concat([pl.DataFrame(schema=COLUMNS), reports], how="diagonal")
        for (day,), rows in whole.group_by(pl.col("time").dt.date().alias("day"), maintain_order=True):
            path = self.folder / f"{day}.csv"
            try:
                _append(path, write_csv(rows, None, include_header=False).encode())
            except OSError as error:
                raise OutputError(f"cannot record to {path}: {first_line(error)}") from None


def _append(path: Path, lines: bytes) -> None:
    """Half a line, left by a kill or a full disk, would be read as a wrong position. So it is cut off."""
    with path.open("a+b", buffering=0) as file:
        file.seek(0)
        if not _HEADER.startswith(file.read(len(_HEADER))):
            raise OSError("another program wrote that file")
        start = file.seek(max(file.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
        size = file.truncate(start + file.read().rfind(b"\n") + 1)
        rest = memoryview(lines if size else _HEADER + lines)
        try:
            while rest:
                rest = rest[file.write(rest) :]
        except OSError:
            file.truncate(size)
            raise
