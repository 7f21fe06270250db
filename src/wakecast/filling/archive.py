"""Fills any amount of reports in bounded memory: one pass learns the routes, and a second fills the gaps."""

import functools
import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl

from wakecast.core.clock import say_duration
from wakecast.core.errors import TooLittleDataError, spell_counts
from wakecast.core.timing import Timing
from wakecast.filling.candidates import Chart
from wakecast.filling.rows import OTHER_SHIP, OVER_LAND, STILL, TOO_LONG, UNDER_WAY, Limits, fill_tracks
from wakecast.io.files.scratch import scratch_folder
from wakecast.io.formats.prepared import has_looked_ahead
from wakecast.io.reading import Reader
from wakecast.io.selection import Ships, conditions
from wakecast.io.ship_filter import ShipFilter
from wakecast.io.signals import Signals
from wakecast.memory.merging import MAX_MINUTES, merged, to_minutes
from wakecast.memory.passages import Passages
from wakecast.parallel.workers import parallel_map
from wakecast.tracks.buckets import Buckets
from wakecast.tracks.cleaning import Cleaning, to_tracks
from wakecast.tracks.loading import Reports, apply_reading_options, rules_for
from wakecast.tracks.tracks import Tracks

log = logging.getLogger(__name__)

# Hourly reports make sixty rows each, so a group of ships is filled in parts that span this many steps.
_STEPS_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Request:
    limits: Limits
    mmsi: Ships | None = None
    ships: ShipFilter = field(default_factory=ShipFilter)


@dataclass
class Filling:
    """A source that has been read, and whose routes are known."""

    request: Request
    chart: Chart
    groups: Callable[[], Iterable[pl.DataFrame | Tracks]]  # each holds all the reports of its ships
    clean: Callable[[pl.DataFrame | Tracks], Tracks]
    blank: Tracks
    signals: Signals
    dropped: Counter[str]
    gaps: Counter[str] = field(default_factory=Counter)

    @property
    def schema(self) -> pl.Schema:
        return fill_tracks(self.chart, self.blank, self.request.limits).table.schema

    def tables(self) -> Iterator[pl.DataFrame]:
        """A few ships at a time, with one series of track numbers through all of them."""
        job = functools.partial(fill_tracks, self.chart, limits=self.request.limits)
        parts = (part for group in self.groups() for part in _asked_parts(self.clean(group), self.request))
        next_track = 0
        for part in parallel_map(job, parts, threads=True):
            yield part.table.with_columns(pl.col("track") + next_track)
            next_track += part.table["track"].n_unique()
            self.gaps.update(part.gaps)
        if not next_track:
            raise TooLittleDataError(
                "no report passes the filters: none is from the ships that were asked for"
            )
        self._log_counts()

    def _log_counts(self) -> None:
        gaps = self.gaps
        if self.dropped:
            log.info("Dropped: %s", spell_counts(self.dropped))
        log.info("Gaps filled: %s", spell_counts({kind: gaps[kind] for kind in (UNDER_WAY, STILL)}) or "none")
        left = {
            f"longer than {say_duration(self.request.limits.longest_s)}": gaps[TOO_LONG],
            "that may lie between two ships with one MMSI": gaps[OTHER_SHIP],
        }
        if any(left.values()):
            log.info("Gaps left open: %s", spell_counts(left))
        if gaps[OVER_LAND]:
            log.info("Fills that may cross land, as no way by water is known: %s", f"{gaps[OVER_LAND]:,}")


@contextmanager
def filling(
    reports: Reports,
    cleaning: Cleaning,
    memory: Passages | None,
    request: Request,
    scratch: Path | None = None,
) -> Iterator[Filling]:
    """Reports that outgrow memory wait in a folder inside `scratch`."""
    source, rules = apply_reading_options(reports, cleaning)
    with scratch_folder(scratch) as folder:
        groups: Callable[[], Iterable[pl.DataFrame | Tracks]]
        if isinstance(source, Reader):
            buckets = Buckets(folder)
            for batch in source:
                buckets.add(batch)
            looked_ahead = any(map(has_looked_ahead, source.layouts))
            clean = functools.partial(_cleaned, rules_for(source, rules), looked_ahead)
            groups = lambda: map(buckets.read, buckets.groups())  # noqa: E731 - one of two branches
            blank = clean(buckets.blank)
            dropped = source.skipped
        else:
            clean = functools.partial(_cleaned, rules, False)
            groups = lambda: [source]  # noqa: E731
            blank = source.select(np.zeros(len(source), bool))
            dropped = Counter()

        minutes = [_minutes_of(blank) if memory is None else to_minutes(memory)]
        kept = 0
        for more, count, reasons in parallel_map(functools.partial(_survey, clean), groups(), threads=True):
            minutes.append(more)
            kept += count
            dropped.update(reasons)
            if sum(map(len, minutes)) > 2 * MAX_MINUTES:
                minutes = [to_minutes(merged(minutes))]
        if not kept:
            causes = f" ({spell_counts(dropped)})" if dropped else ""
            raise TooLittleDataError(f"there is no usable report{causes}")
        chart = Chart.of(merged(minutes))
        minutes.clear()
        yield Filling(request, chart, groups, clean, blank, source.signals, dropped)


def _cleaned(rules: Cleaning, looked_ahead: bool, group: pl.DataFrame | Tracks) -> Tracks:
    tracks = group if isinstance(group, Tracks) else to_tracks(group, rules, allow_empty=True)
    return tracks.marked_as_looking_ahead() if looked_ahead else tracks


def _minutes_of(tracks: Tracks) -> pl.DataFrame:
    return to_minutes(Passages.from_tracks(tracks, Timing().horizon_s))


def _survey(
    clean: Callable[[pl.DataFrame | Tracks], Tracks], group: pl.DataFrame | Tracks
) -> tuple[pl.DataFrame, int, dict[str, int]]:
    tracks = clean(group)
    return _minutes_of(tracks), len(tracks), tracks.dropped


def _asked_parts(tracks: Tracks, request: Request) -> Iterator[Tracks]:
    """The ships that were asked for, a few at a time."""
    is_asked = request.ships.matches(tracks.reports)
    if request.mmsi is not None:
        is_asked &= tracks.reports.select(conditions(None, None, None, request.mmsi)).to_series().to_numpy()
    limits = request.limits
    steps = np.diff(tracks.time_s, prepend=np.inf).clip(0, limits.longest_s) / limits.step_s
    _, ship = np.unique(tracks.mmsi, return_inverse=True)
    part = (np.cumsum(np.bincount(ship, steps * is_asked)) // _STEPS_AT_ONCE)[ship]
    for number in np.unique(part[is_asked]):
        yield tracks.select(is_asked & (part == number))
