"""From whatever a user gives as reports, to tracks. Every function that takes reports comes through here."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from wakecast.core.clock import Duration, Moment, moment_s, spell_moment, to_datetime
from wakecast.core.errors import InputError, TooLittleDataError, require_choice
from wakecast.core.schema import join_reports, unix_seconds
from wakecast.io.formats.prepared import cleaning_of, has_looked_ahead
from wakecast.io.reading import Reader, ReportSource
from wakecast.tracks.cleaning import HMC_LODH, MAX_SPEED_KN, METHODS, Cleaning, to_tracks, with_hmc_lodh
from wakecast.tracks.tracks import Tracks

log = logging.getLogger(__name__)

type Reports = ReportSource | Tracks


def clean(
    source: Reports,
    *,
    method: str = "standard",
    max_gap: Duration | None = None,
    max_speed_kn: float = MAX_SPEED_KN,
) -> Tracks:
    """Drop bad reports, separate ships that share an MMSI, split at gaps, and derive missing motion.

    Args:
        source: Files, a dataframe, a prepared file, or `Tracks`.
        method: `"standard"` or `"hmc-lodh"`. The second also drops a stopped ship's repeats and refills
            outliers. It uses later reports, so forecasts cannot be scored on its tracks.
        max_gap: A longer silence ends a track. By default it is 15 minutes, or up to 4 hours for a ship
            that reports rarely.
        max_speed_kn: A report that its ship could not have reached at this speed is a jump.

    Returns:
        The tracks. Every function that takes reports also takes them, and does not clean them again.

    Raises:
        InputError: The source cannot be read.
        TooLittleDataError: It has no usable report.

    Example:
        >>> tracks = wakecast.clean(wakecast.sample_reports())
        >>> stays = tracks.stops("5m")
    """
    require_choice("cleaning", method, METHODS)
    tracks = load_tracks(source, Cleaning.parse(max_gap, max_speed_kn))
    if method == HMC_LODH and not tracks.looked_ahead:
        return with_hmc_lodh(tracks)
    return tracks


def load_tracks(
    traffic: Reports, cleaning: Cleaning, at: Moment | None = None, beacons_suffice: bool = False
) -> Tracks:
    """The tracks as they were known at `at`. Tracks are cleaned again only if other rules are asked for."""
    if isinstance(traffic, Tracks) and _is_cleaned_by(traffic, cleaning):
        return traffic if at is None else _tracks_until(traffic, at)
    reader = open_reader(traffic)
    reports = join_reports(list(reader))
    reader.log_skipped()
    if at is None:
        return tracks_of(
            reader, reports, cleaning, allow_empty=beacons_suffice and len(reader.signals.beacons) > 0
        )
    return _with_signals_until(tracks_of(reader, _reports_until(reports, at), cleaning), at)


def apply_reading_options(
    source: Reports, cleaning: Cleaning, **options: Any
) -> tuple[Tracks | Reader, Cleaning]:
    """Tracks that can be used as they are, or else a reader with the options of `read`; and the rules.

    Tracks that are filtered must be linked again, or a ship that left the box would seem to sail through it.
    """
    given = {name: value for name, value in options.items() if value is not None}
    if isinstance(source, Tracks):
        if not given and _is_cleaned_by(source, cleaning):
            return source, source.cleaning
        return _reader_of_tracks(source, **given), cleaning.or_else(source.cleaning)
    reader = Reader(source, **given) if given else Reader.of(source)
    return reader, cleaning


def _is_cleaned_by(tracks: Tracks, asked: Cleaning) -> bool:
    return asked.or_else(tracks.cleaning) == tracks.cleaning


def open_reader(traffic: Reports) -> Reader:
    """A reader of the reports as they were heard, also where they come from tracks."""
    if isinstance(traffic, Tracks):
        return _reader_of_tracks(traffic)
    return Reader.of(traffic)


def _reader_of_tracks(tracks: Tracks, **options: Any) -> Reader:
    return Reader(tracks.marked_table, signals=tracks.signals, sources=tracks.sources, **options)


def tracks_of(reader: Reader, reports: pl.DataFrame, cleaning: Cleaning, allow_empty: bool = False) -> Tracks:
    """Clean reports that came from a reader. Those of a prepared file keep its rules and its marks."""
    tracks = to_tracks(reports, rules_for(reader, cleaning), allow_empty)
    tracks = replace(tracks, signals=reader.signals, sources=reader.sources)
    if any(map(has_looked_ahead, reader.layouts)):
        return tracks.marked_as_looking_ahead()
    return tracks


def rules_for(reader: Reader, asked: Cleaning) -> Cleaning:
    """What was asked for, or else what the reader's files were prepared with. The widest gap wins."""
    prepared_with = [Cleaning(**rules) for rules in map(cleaning_of, reader.layouts) if rules]
    if not prepared_with:
        return asked
    return asked.or_else(max(prepared_with, key=lambda rules: rules.max_gap_s))


def load_tracks_to_score(traffic: Reports, cleaning: Cleaning) -> Tracks:
    """As `load_tracks`, but refuses tracks whose cleaning has used later reports."""
    tracks = load_tracks(traffic, cleaning)
    if tracks.looked_ahead:
        raise InputError(
            f"these tracks were cleaned by {HMC_LODH}, which uses later reports and would make forecasts "
            "look better than they are: give the raw reports, or tracks with the standard cleaning"
        )
    return tracks


def cutoff_of(tracks: Tracks, at: Moment | None) -> float:
    """The moment asked for, or else the newest report whose time can be believed."""
    if at is not None:
        return moment_s(at, "at")
    cutoff_s = tracks.period.end_s
    later = np.count_nonzero(tracks.time_s > cutoff_s)
    if later:
        log.warning(
            "Reports not used, because their time is far ahead of all others: %d (up to %s). Give --at to "
            "use them",
            later,
            spell_moment(float(tracks.time_s.max())),
        )
    return cutoff_s


def _reports_until(reports: pl.DataFrame, at: Moment) -> pl.DataFrame:
    """Reports with no time stay, to be counted when they are dropped."""
    known = reports.filter((pl.col("time") <= to_datetime(moment_s(at, "at"))).fill_null(True))
    if reports["time"].count() and not known["time"].count():
        raise _too_early(at, float(unix_seconds(reports["time"].drop_nulls()).min()))
    return known


def _tracks_until(tracks: Tracks, at: Moment) -> Tracks:
    known = tracks.time_s <= moment_s(at, "at")
    if not known.any():
        raise _too_early(at, float(tracks.time_s.min()))
    return _with_signals_until(tracks.select(known), at)


def _with_signals_until(tracks: Tracks, at: Moment) -> Tracks:
    if tracks.signals.beacons.is_empty():
        return tracks
    return replace(tracks, signals=tracks.signals.where(pl.col("time") <= to_datetime(moment_s(at, "at"))))


def _too_early(at: Moment, first_s: float) -> TooLittleDataError:
    return TooLittleDataError(f"the cut-off {at} is before the first report, at {spell_moment(first_s)}")
