"""Reads traffic of any size into bounded memory: the routes from all of it, and the tracks from a part."""

from __future__ import annotations

import itertools
import logging
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from wakecast.core.schema import join_reports
from wakecast.core.timing import Timing
from wakecast.io.files.scratch import scratch_folder
from wakecast.io.reading import Reader
from wakecast.memory.merging import MAX_MINUTES, merged, to_minutes
from wakecast.memory.passages import Passages
from wakecast.parallel.workers import spread
from wakecast.tracks.buckets import Buckets
from wakecast.tracks.cleaning import Cleaning, to_tracks
from wakecast.tracks.loading import Reports, load_tracks, open_reader, rules_for, tracks_of
from wakecast.tracks.tracks import Tracks

log = logging.getLogger(__name__)

MAX_REPORTS = 8_000_000

_WINDOWS_PER_PERIOD = 4
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Census:
    """How much traffic there is."""

    start_s: float
    end_s: float
    reports: int
    ships: int
    dropped: dict[str, int]

    @classmethod
    def of(cls, tracks: Tracks) -> Census:
        return cls(
            *tracks.period,
            len(tracks) - int(tracks.stray.sum()),
            tracks.reports["mmsi"].n_unique(),
            tracks.dropped,
        )

    def __add__(self, other: Census) -> Census:
        """With the traffic of other ships."""
        span_s = min(self.start_s, other.start_s), max(self.end_s, other.end_s)
        dropped = dict(Counter(self.dropped) + Counter(other.dropped))
        return Census(*span_s, self.reports + other.reports, self.ships + other.ships, dropped)


@dataclass(frozen=True)
class Archive:
    tracks: Tracks
    census: Census
    memory: Passages | None = None  # of all the traffic, where `tracks` is only a part

    @classmethod
    def of(cls, tracks: Tracks) -> Archive:
        return cls(tracks, Census.of(tracks))


def gather(traffic: Reports, cleaning: Cleaning, timing: Timing, with_memory: bool) -> Archive:
    """Past `MAX_REPORTS`, it all passes through the disk, and the tracks are of a few even periods."""
    if isinstance(traffic, Tracks):
        return Archive.of(load_tracks(traffic, cleaning))
    reader = open_reader(traffic)
    batches = iter(reader)
    held = []
    for batch in batches:
        held.append(batch)
        if sum(map(len, held)) > MAX_REPORTS:
            with scratch_folder() as folder:
                drained = itertools.chain((held.pop(0) for _ in range(len(held))), batches)
                archive = _sampled(reader, drained, Buckets(folder), cleaning, timing, with_memory)
            break
    else:
        reports = join_reports(held)
        held.clear()
        archive = Archive.of(tracks_of(reader, reports, cleaning))
    reader.log_skipped()
    return archive


def _sampled(
    reader: Reader,
    batches: Iterable[pl.DataFrame],
    buckets: Buckets,
    cleaning: Cleaning,
    timing: Timing,
    with_memory: bool,
) -> Archive:
    period = pl.col("time").dt.epoch("s") // round(
        _WINDOWS_PER_PERIOD * (timing.history_s + timing.horizon_s)
    )
    sizes = Counter[int]()
    for batch in batches:
        buckets.add(batch)
        sizes.update(dict(batch.select(period).drop_nulls().to_series().value_counts().rows()))
    cleaning = rules_for(reader, cleaning)
    # Steps of the golden ratio back from the newest period cover the archive evenly, however few are taken.
    newest = max(sizes, default=0)
    periods = sorted(sizes, key=lambda number: (newest - number) * _GOLDEN % 1)
    totals = np.cumsum([sizes[number] for number in periods])
    periods = periods[: np.searchsorted(totals, MAX_REPORTS / 2) + 1]

    def digest(reports: pl.DataFrame) -> tuple[Census, pl.DataFrame, list[pl.DataFrame]]:
        tracks = to_tracks(reports, cleaning, allow_empty=True)
        routes = [to_minutes(Passages.from_tracks(tracks, timing.horizon_s))] if with_memory else []
        return Census.of(tracks), reports.filter(period.is_in(periods)), routes

    censuses, sample, minutes = [], list[pl.DataFrame](), []
    for census, reports, routes in spread(digest, map(buckets.take, buckets.groups()), threads=True):
        censuses.append(census)
        # Even one period of the world's traffic is too much, and is cut down to some of the ships.
        sample += [reports] * (sum(map(len, sample)) < MAX_REPORTS)
        minutes += routes
        if sum(map(len, minutes)) > 2 * MAX_MINUTES:
            minutes = [to_minutes(merged(minutes))]
    tracks, census = to_tracks(join_reports(sample), cleaning), sum(censuses[1:], censuses[0])
    log.info(
        "The cases to learn from are drawn from %s of the %s reports",
        f"{len(tracks):,}",
        f"{census.reports:,}",
    )
    return Archive(tracks, census, merged(minutes) if with_memory else None)
