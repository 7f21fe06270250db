"""Cleans an archive of any size into one Parquet file of tracks."""

from __future__ import annotations

import dataclasses
import functools
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from wakecast.core.clock import Duration, duration_s
from wakecast.core.errors import OutputError, TooLittleDataError, require_choice, spell_counts
from wakecast.core.interpolation import METHODS as INTERPOLATIONS
from wakecast.io.files.atomic import PathLike, check_output, replacing
from wakecast.io.files.remote import is_remote
from wakecast.io.files.scratch import scratch_folder
from wakecast.io.formats.prepared import STRAY, has_looked_ahead, write_tracks
from wakecast.io.reading import Reader, ReportSource
from wakecast.parallel.workers import spread
from wakecast.tracks.buckets import Buckets
from wakecast.tracks.cleaning import HMC_LODH, MAX_SPEED_KN, METHODS, Cleaning, to_tracks, with_hmc_lodh
from wakecast.tracks.loading import rules_for
from wakecast.tracks.resampling import resample


@dataclass(frozen=True)
class Prepared:
    path: Path
    reports: int  # that were read
    ships: int
    tracks: int
    rows: int  # that were written, without strays
    dropped: dict[str, int]


@dataclass(frozen=True)
class _Steps:
    """What is done to each group of ships."""

    rules: Cleaning
    method: str
    looked_ahead: bool  # already, in an input
    step: Duration | None
    interpolation: str


class _Part(NamedTuple):
    table: pl.DataFrame
    dropped: dict[str, int]


@dataclass
class _Totals:
    dropped: Counter[str]
    counts: Counter[str] = field(default_factory=Counter)
    next_track: int = 0

    def numbered(self, parts: Iterable[_Part]) -> Iterator[pl.DataFrame]:
        """The tables, with one series of track numbers through all of them."""
        for table, dropped in parts:
            track = table["track"].rle_id().cast(pl.Int64)
            yield table.with_columns(track + self.next_track)
            self.next_track += track.n_unique()
            sound = table.select("mmsi", "track")
            if STRAY in table.columns:
                sound = sound.filter(~table[STRAY])
            self.counts.update(
                rows=len(sound), ships=sound["mmsi"].n_unique(), tracks=sound["track"].n_unique()
            )
            self.dropped.update(dropped)


def prepare(
    source: ReportSource,
    out: PathLike,
    *,
    step: Duration | None = None,
    interpolation: str = "linear",
    cleaning: str = "standard",
    max_gap: Duration | None = None,
    max_speed_kn: float = MAX_SPEED_KN,
    **reading: Any,
) -> Prepared:
    """Write the table of `clean`, or with a `step` that of `resample`, without holding it in memory.

    Other keywords are those of `read`. Scratch files, of about 100 bytes a report, go beside `out`.
    """
    reader = Reader(source, **reading)
    asked = Cleaning.parse(max_gap, max_speed_kn)
    out = check_output(out, reader.files)
    if out.suffix.lower() != ".parquet":
        raise OutputError(f"cannot write {out}: its name must end in .parquet")
    require_choice("interpolation", interpolation, INTERPOLATIONS)
    require_choice("cleaning", cleaning, METHODS)
    if step is not None:
        duration_s(step, "step")

    with replacing(out) as scratch, scratch_folder(None if is_remote(out) else out.parent) as folder:
        buckets = Buckets(folder)
        for batch in reader:
            buckets.add(batch)
        looked_ahead = any(map(has_looked_ahead, reader.layouts))
        steps = _Steps(rules_for(reader, asked), cleaning, looked_ahead, step, interpolation)
        totals = _Totals(reader.skipped)
        parts = spread(
            functools.partial(_make_part, steps), map(buckets.take, buckets.groups()), threads=True
        )
        schema = _make_part(steps, buckets.blank).table.schema
        write_tracks(totals.numbered(parts), schema, dataclasses.asdict(steps.rules), scratch)
        if not totals.counts["rows"]:
            cause = spell_counts(totals.dropped) or "no track spans a step"
            raise TooLittleDataError(f"there is nothing to write ({cause})")
    return Prepared(out, reports=int(buckets.sizes.sum()), dropped=dict(totals.dropped), **totals.counts)


def _make_part(steps: _Steps, reports: pl.DataFrame) -> _Part:
    tracks = to_tracks(reports, steps.rules, allow_empty=True)
    if steps.looked_ahead:
        tracks = tracks.marked_as_looking_ahead()
    elif steps.method == HMC_LODH:
        tracks = with_hmc_lodh(tracks)
    if steps.step is None:
        return _Part(tracks.marked_table, tracks.dropped)
    return _Part(resample(tracks, steps.step, steps.interpolation), tracks.dropped)
