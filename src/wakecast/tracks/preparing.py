"""Cleans an archive of any size into one Parquet file of tracks."""

import dataclasses
import functools
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import polars as pl

from wakecast.core.clock import Duration, Moment, duration_s
from wakecast.core.errors import OutputError, TooLittleDataError, require_choice, spell_counts
from wakecast.core.interpolation import METHODS as INTERPOLATIONS
from wakecast.io.files.atomic import PathLike, check_output, replacing
from wakecast.io.files.remote import is_remote
from wakecast.io.files.scratch import scratch_folder
from wakecast.io.formats.prepared import STRAY, has_looked_ahead, write_tracks
from wakecast.io.layout import Columns, Scale
from wakecast.io.reading import Reader
from wakecast.io.selection import Box, Ships
from wakecast.io.ship_filter import ShipFilter, ShipTypes
from wakecast.parallel.workers import parallel_map
from wakecast.tracks.buckets import Buckets
from wakecast.tracks.cleaning import HMC_LODH, MAX_SPEED_KN, METHODS, Cleaning, to_tracks, with_hmc_lodh
from wakecast.tracks.loading import Reports, apply_reading_options, rules_for
from wakecast.tracks.resampling import resampled
from wakecast.tracks.tracks import Tracks


@dataclass(frozen=True)
class Prepared:
    """What `prepare` wrote.

    Attributes:
        path: The Parquet file.
        reports: How many reports were read.
        ships: How many ships are in the file.
        tracks: How many tracks are in the file.
        rows: How many rows are in the file, without those marked as `stray`.
        dropped: How many reports were left out, by reason.
    """

    path: Path
    reports: int
    ships: int
    tracks: int
    rows: int
    dropped: dict[str, int]


@dataclass(frozen=True)
class _Steps:
    """What is done to each group of ships."""

    rules: Cleaning
    method: str
    step_s: float | None
    interpolation: str
    ship_filter: ShipFilter
    input_looked_ahead: bool = False


class _Part(NamedTuple):
    """The rows to write for one group of ships."""

    table: pl.DataFrame
    dropped: dict[str, int]


@dataclass
class _Totals:
    reports: int = 0
    dropped: Counter[str] = field(default_factory=Counter)
    ships: int = 0
    tracks: int = 0
    rows: int = 0

    def add(self, part: _Part) -> None:
        kept = part.table.select("mmsi", "track")
        if STRAY in part.table.columns:
            kept = kept.filter(~part.table[STRAY])
        self.rows += len(kept)
        self.ships += kept["mmsi"].n_unique()
        self.tracks += kept["track"].n_unique()
        self.dropped.update(part.dropped)


def prepare(
    source: Reports,
    out: PathLike,
    *,
    step: Duration | None = None,
    interpolation: str = "linear",
    cleaning: str = "standard",
    max_gap: Duration | None = None,
    max_speed_kn: float = MAX_SPEED_KN,
    bbox: Box | None = None,
    start: Moment | None = None,
    end: Moment | None = None,
    mmsi: Ships | None = None,
    ship_type: ShipTypes | None = None,
    min_length: float | None = None,
    columns: Columns | None = None,
    time_format: str | None = None,
    time_zone: str | None = None,
    scale: Scale | None = None,
    encoding: str | None = None,
) -> Prepared:
    """Clean any amount of reports into one Parquet file, without holding them all in memory.

    Args:
        source: Files, a dataframe, a prepared file, or `Tracks`. Tracks are cleaned again only if you
            filter them or give another `max_gap` or `max_speed_kn`.
        out: The file to write. Scratch files, of about 100 bytes a report, go beside it.
        step: Write the table of `resample`, with this step, in place of the table of `clean`.
        interpolation: With a step: `"linear"`, `"quadratic"` or `"cubic"`.
        cleaning: `"standard"` or `"hmc-lodh"`, as the `method` of `clean`.
        max_gap: A longer silence ends a track, as for `clean`.
        max_speed_kn: A report that its ship could not have reached at this speed is a jump.
        bbox: Keep the reports inside west, south, east, north.
        start: Keep the reports from this time on.
        end: Keep the reports before this time.
        mmsi: Keep the reports of these ships.
        ship_type: Keep the ships of these types, such as `"cargo,tanker"`, or of these AIS type codes.
        min_length: Keep the ships that are at least this many metres long.
        columns: Which column holds which field, as for `read`.
        time_format: The format of the times, as for `read`.
        time_zone: The zone of times that name none, as for `read`.
        scale: Factors for columns in other units, as for `read`.
        encoding: The encoding of text files, as for `read`.

    Returns:
        The path, and counts of what was read, dropped and written.

    Raises:
        InputError: The source cannot be read.
        TooLittleDataError: There is nothing to write.
        OutputError: The file cannot be written, or its name does not end in `.parquet`.

    Example:
        >>> done = wakecast.prepare(wakecast.sample_reports(), "tracks.parquet", end="2020-12-02")
        >>> done.ships, done.rows
    """
    ship_filter = ShipFilter.parse(ship_type, min_length)
    source, rules = apply_reading_options(
        source,
        Cleaning.parse(max_gap, max_speed_kn),
        bbox=bbox,
        start=start,
        end=end,
        mmsi=mmsi,
        columns=columns,
        time_format=time_format,
        time_zone=time_zone,
        scale=scale,
        encoding=encoding,
    )
    out = check_output(out, source.files if isinstance(source, Reader) else [])
    if out.suffix.lower() != ".parquet":
        raise OutputError(f"cannot write {out}: its name must end in .parquet")
    require_choice("interpolation", interpolation, INTERPOLATIONS)
    require_choice("cleaning", cleaning, METHODS)
    step_s = None if step is None else duration_s(step, "step")
    steps = _Steps(
        rules=rules, method=cleaning, step_s=step_s, interpolation=interpolation, ship_filter=ship_filter
    )

    with replacing(out) as unfinished:
        if isinstance(source, Tracks):
            totals = _write_cleaned(source, steps, unfinished)
        else:
            with scratch_folder(None if is_remote(out) else out.parent) as folder:
                totals = _clean_and_write(source, Buckets(folder), steps, unfinished)
        if not totals.rows:
            cause = spell_counts(totals.dropped) or "no track spans a step"
            if ship_filter:
                cause = f"no ship {ship_filter} has a track"
            raise TooLittleDataError(f"there is nothing to write ({cause})")
    return Prepared(
        path=out,
        reports=totals.reports,
        ships=totals.ships,
        tracks=totals.tracks,
        rows=totals.rows,
        dropped=dict(totals.dropped),
    )


def _write_cleaned(tracks: Tracks, steps: _Steps, path: Path) -> _Totals:
    totals = _Totals(reports=len(tracks.table) + sum(tracks.dropped.values()))
    part = _part_of_tracks(steps, tracks)
    write_tracks(
        _numbered([part], totals), part.table.schema, dataclasses.asdict(steps.rules), tracks.signals, path
    )
    return totals


def _clean_and_write(reader: Reader, buckets: Buckets, steps: _Steps, path: Path) -> _Totals:
    for batch in reader:
        buckets.add(batch)
    steps = dataclasses.replace(
        steps,
        rules=rules_for(reader, steps.rules),
        input_looked_ahead=any(map(has_looked_ahead, reader.layouts)),
    )
    totals = _Totals(reports=int(buckets.sizes.sum()), dropped=reader.skipped)
    schema = _part_of_reports(steps, buckets.blank).table.schema
    groups = map(buckets.take, buckets.groups())
    parts = parallel_map(functools.partial(_part_of_reports, steps), groups, threads=True)
    write_tracks(_numbered(parts, totals), schema, dataclasses.asdict(steps.rules), reader.signals, path)
    return totals


def _part_of_reports(steps: _Steps, reports: pl.DataFrame) -> _Part:
    tracks = to_tracks(reports, steps.rules, allow_empty=True)
    if steps.input_looked_ahead:
        tracks = tracks.marked_as_looking_ahead()
    return _part_of_tracks(steps, tracks)


def _part_of_tracks(steps: _Steps, tracks: Tracks) -> _Part:
    tracks = tracks.select(steps.ship_filter.matches(tracks.reports))
    if steps.method == HMC_LODH and not tracks.looked_ahead:
        tracks = with_hmc_lodh(tracks)
    if steps.step_s is None:
        return _Part(tracks.marked_table, tracks.dropped)
    return _Part(resampled(tracks, steps.step_s, steps.interpolation), tracks.dropped)


def _numbered(parts: Iterable[_Part], totals: _Totals) -> Iterator[pl.DataFrame]:
    """The tables, with one series of track numbers through all of them. Each is added to `totals`."""
    next_track = 0
    for part in parts:
        track = part.table["track"].rle_id().cast(pl.Int64)
        yield part.table.with_columns(track + next_track)
        next_track += track.n_unique()
        totals.add(part)
