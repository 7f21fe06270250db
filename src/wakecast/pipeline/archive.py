"""Reads traffic of any size into bounded memory: the passages from all of it, and the tracks from a part."""

import functools
import itertools
import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from wakecast.core.schema import join_reports
from wakecast.forecasters.protocol import Forecaster
from wakecast.io.files.scratch import scratch_folder
from wakecast.longrange.voyages import MAX_FIXES, Fixes, VoyageMemory
from wakecast.memory.merging import MAX_MINUTES, merged, to_minutes
from wakecast.memory.passages import Passages
from wakecast.parallel.workers import parallel_map
from wakecast.pipeline.summary import TrafficSummary
from wakecast.tracks.buckets import Buckets
from wakecast.tracks.cleaning import Cleaning, to_tracks
from wakecast.tracks.loading import Reports, load_tracks, open_reader, rules_for, tracks_of
from wakecast.tracks.tracks import Tracks

log = logging.getLogger(__name__)

MAX_REPORTS = 8_000_000

# A period is long enough for this many histories with their horizons.
_WINDOWS_PER_PERIOD = 4
_GOLDEN_RATIO = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Archive:
    tracks: Tracks
    summary: TrafficSummary
    memory: Passages | None = None  # of all the traffic, where `tracks` is only a part
    all_voyages: VoyageMemory | None = None  # likewise

    @property
    def voyages(self) -> VoyageMemory:
        return self.all_voyages or VoyageMemory.from_tracks(self.tracks)

    @classmethod
    def of(cls, tracks: Tracks) -> Archive:
        return cls(tracks, TrafficSummary.of(tracks))


class _Group(NamedTuple):
    """What is kept of a group of ships."""

    summary: TrafficSummary
    sample: pl.DataFrame
    minutes: pl.DataFrame | None
    fixes: Fixes | None


def read_archive(reports: Reports, cleaning: Cleaning, forecaster: Forecaster) -> Archive:
    """Past `MAX_REPORTS`, everything passes through the disk, and the tracks are those of a few periods."""
    if isinstance(reports, Tracks):
        return Archive.of(load_tracks(reports, cleaning))
    reader = open_reader(reports)
    batches = iter(reader)
    held = _first_batches(batches)
    if sum(map(len, held)) <= MAX_REPORTS:
        table = join_reports(list(_drained(held)))
        archive = Archive.of(tracks_of(reader, table, cleaning))
    else:
        with scratch_folder() as folder:
            buckets = Buckets(folder)
            in_sample = _fill(buckets, itertools.chain(_drained(held), batches), forecaster)
            archive = _sampled(buckets, in_sample, rules_for(reader, cleaning), forecaster)
    reader.log_skipped()
    return archive


def _first_batches(batches: Iterator[pl.DataFrame]) -> list[pl.DataFrame]:
    """All of them, or as many as pass `MAX_REPORTS`."""
    held = []
    count = 0
    for batch in batches:
        held.append(batch)
        count += len(batch)
        if count > MAX_REPORTS:
            break
    return held


def _drained(batches: list[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Empties the list on the way, so that each batch can be freed once it is used."""
    while batches:
        yield batches.pop(0)


def _fill(buckets: Buckets, batches: Iterable[pl.DataFrame], forecaster: Forecaster) -> pl.Expr:
    """Put all reports in the buckets. Returns a filter for periods that hold half of `MAX_REPORTS`."""
    timing = forecaster.needs.timing or forecaster.timing
    period_s = round(_WINDOWS_PER_PERIOD * (timing.history_s + timing.horizon_s))
    period = pl.col("time").dt.epoch("s") // period_s
    sizes = Counter[int]()
    for batch in batches:
        buckets.add(batch)
        sizes.update(dict(batch.select(period).drop_nulls().to_series().value_counts().rows()))
    # Steps of the golden ratio back from the newest period cover the archive evenly, however few are taken.
    newest = max(sizes, default=0)
    periods = sorted(sizes, key=lambda number: (newest - number) * _GOLDEN_RATIO % 1)
    totals = np.cumsum([sizes[number] for number in periods])
    return period.is_in(periods[: np.searchsorted(totals, MAX_REPORTS / 2) + 1])


def _sampled(buckets: Buckets, in_sample: pl.Expr, cleaning: Cleaning, forecaster: Forecaster) -> Archive:
    needs = forecaster.needs
    horizon_s = (needs.timing or forecaster.timing).horizon_s if needs.passages else None
    reduce = functools.partial(_reduce_group, cleaning, in_sample, horizon_s)
    summaries = []
    samples: list[pl.DataFrame] = []
    minutes: list[pl.DataFrame] = []
    fixes: list[Fixes] = []
    for group in parallel_map(reduce, map(buckets.take, buckets.groups()), threads=True):
        summaries.append(group.summary)
        # Even one period of the world's traffic is too much, and is cut down to some of the ships.
        if sum(map(len, samples)) < MAX_REPORTS:
            samples.append(group.sample)
        if group.minutes is not None:
            minutes.append(group.minutes)
        if group.fixes is not None:
            fixes.append(group.fixes)
        if sum(map(len, fixes)) > 2 * MAX_FIXES:
            fixes = [VoyageMemory.merged(fixes).fixes]
        if sum(map(len, minutes)) > 2 * MAX_MINUTES:
            minutes = [to_minutes(merged(minutes))]

    tracks = to_tracks(join_reports(samples), cleaning)
    summary = sum(summaries[1:], summaries[0])
    log.info("Training uses %s of the %s reports", f"{len(tracks):,}", f"{summary.reports:,}")
    voyages = VoyageMemory.merged(fixes) if fixes else None
    return Archive(tracks, summary, merged(minutes) if minutes else None, voyages)


def _reduce_group(
    cleaning: Cleaning, in_sample: pl.Expr, horizon_s: float | None, reports: pl.DataFrame
) -> _Group:
    tracks = to_tracks(reports, cleaning, allow_empty=True)
    minutes = None if horizon_s is None else to_minutes(Passages.from_tracks(tracks, horizon_s))
    fixes = None if horizon_s is None else VoyageMemory.from_tracks(tracks).fixes
    return _Group(TrafficSummary.of(tracks), reports.filter(in_sample), minutes, fixes)
