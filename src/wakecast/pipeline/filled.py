"""Filled tracks, in one table or written to a file part by part."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from wakecast.core.errors import OutputError, SettingError
from wakecast.core.schema import FILLED, MAX_ROWS_IN_MEMORY
from wakecast.filling.archive import Request, filling
from wakecast.io.files.atomic import PathLike, check_output, replacing
from wakecast.io.files.remote import is_remote
from wakecast.io.formats.prepared import write_tracks
from wakecast.io.reading import Reader
from wakecast.memory.passages import Passages
from wakecast.tracks.cleaning import Cleaning
from wakecast.tracks.loading import Reports
from wakecast.tracks.tracks import Tracks


@dataclass(frozen=True)
class FilledFile:
    """What `fill_to_file` wrote.

    Attributes:
        path: The file.
        rows: How many rows it has.
        filled: How many of them are filled.
        gaps: How many gaps there were of each kind.
        dropped: How many reports were left out, by reason.
    """

    path: Path
    rows: int
    filled: int
    gaps: dict[str, int]
    dropped: dict[str, int]


def filled_table(
    reports: Reports, cleaning: Cleaning, memory: Passages | None, request: Request
) -> pl.DataFrame:
    tables = []
    with filling(reports, cleaning, memory, request) as work:
        for table in work.tables():
            tables.append(table)
            if sum(map(len, tables)) > MAX_ROWS_IN_MEMORY:
                raise SettingError(
                    f"that makes more than {MAX_ROWS_IN_MEMORY:,} rows: use a longer step, or fill_to_file"
                )
    # The tracks are numbered again, so that the table does not depend on how the work was split.
    table = pl.concat(tables).sort("mmsi", maintain_order=True)
    return table.with_columns(pl.col("track").rle_id().cast(pl.Int64))


def write_filled(
    reports: Reports, out: PathLike, cleaning: Cleaning, memory: Passages | None, request: Request
) -> FilledFile:
    source = reports if isinstance(reports, Tracks) else Reader.of(reports)
    path = check_output(out, source.files if isinstance(source, Reader) else [])
    if path.suffix.lower() != ".parquet":
        raise OutputError(f"cannot write {path}: its name must end in .parquet")
    scratch = None if is_remote(path) else path.parent
    with replacing(path) as unfinished, filling(source, cleaning, memory, request, scratch) as work:
        rules = dataclasses.asdict(work.blank.cleaning)
        write_tracks(work.tables(), work.schema, rules, work.signals, unfinished)
        written = pl.scan_parquet(unfinished, glob=False)
        rows, filled = written.select(pl.len(), pl.sum(FILLED)).collect(engine="streaming").row(0)
    return FilledFile(path, rows, filled, dict(+work.gaps), dict(work.dropped))
