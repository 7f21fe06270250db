"""Cleans an archive of any size into one Parquet file of tracks."""

from __future__ import annotations

import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from wakecast.core.clock import Duration, duration_s
from wakecast.core.errors import OutputError, TooLittleDataError, require_choice, spell_counts
from wakecast.core.interpolation import METHODS as INTERPOLATIONS
from wakecast.core.workers import spread
from wakecast.io.atomic import PathLike, check_output, replacing
from wakecast.io.formats.prepared import write_tracks
from wakecast.io.reading import Reader, Source
from wakecast.io.remote import is_remote
from wakecast.tracks.buckets import Buckets
from wakecast.tracks.cleaning import METHODS, Cleaning, enhanced, to_tracks
from wakecast.tracks.resampling import resample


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

    def make_tracks(reports: pl.DataFrame) -> tuple[pl.DataFrame, dict[str, int]]:
        tracks = to_tracks(reports, rules, allow_empty=True)
        tracks = enhanced(tracks, rules) if cleaning == "hmc-lodh" and len(tracks) else tracks
        return tracks.table if step is None else resample(tracks, step, interpolation), tracks.dropped

    def numbered(results: Iterable[tuple[pl.DataFrame, dict[str, int]]]) -> Iterator[pl.DataFrame]:
        for table, lost in results:
            track = table["track"].rle_id().cast(pl.Int64)
            yield table.with_columns(track + total["tracks"])
            total.update(rows=len(table), ships=table["mmsi"].n_unique(), tracks=track.n_unique())
            dropped.update(lost)

    with (
        replacing(out) as scratch,
        tempfile.TemporaryDirectory(
            prefix=".wakecast-", dir=None if is_remote(out) else out.parent
        ) as folder,
    ):
        buckets = Buckets(Path(folder))
        for batch in reader:
            buckets.add(batch)
        total, dropped = Counter[str](), reader.skipped
        results = spread(make_tracks, map(buckets.take, buckets.groups()), threads=True)
        write_tracks(numbered(results), make_tracks(buckets.blank)[0].schema, scratch)
        if not total["rows"]:
            raise TooLittleDataError(
                f"there is nothing to write ({spell_counts(dropped) or 'no track spans a step'})"
            )
    return Prepared(
        out, int(buckets.sizes.sum()), total["ships"], total["tracks"], total["rows"], dict(dropped)
    )
