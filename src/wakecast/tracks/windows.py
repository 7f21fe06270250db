"""The one builder of histories, for training, scoring and prediction alike."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from wakecast.core.arrays import Floats, Ints, Rows, expand_ranges
from wakecast.core.errors import SettingError
from wakecast.core.geodesy import KNOT_M_S, Frames, rotation
from wakecast.core.history import SPEED_UNKNOWN, History
from wakecast.core.schema import numbers, ship_type
from wakecast.core.timing import Timing
from wakecast.tracks.sampling import sample
from wakecast.tracks.tracks import Tracks

MAX_CASES = 50_000_000


@dataclass(frozen=True)
class Cases(Rows):
    """Ships at cut-offs: which report each forecast starts from."""

    row: Ints
    cutoff_s: Floats


def regular_cutoffs_s(start_s: float, end_s: float, every_s: float) -> Floats:
    """Every multiple of `every_s` from start to end, so that runs over different files line up."""
    first, last = np.ceil(start_s / every_s), np.floor(end_s / every_s)
    if last - first > MAX_CASES:
        raise SettingError(
            f"that makes more than {MAX_CASES:,} cut-offs: use a longer interval or a shorter period"
        )
    return np.arange(first, last + 1) * every_s


def cases_at(tracks: Tracks, cutoffs_s: Floats, max_age_s: float) -> Cases:
    """At each of the sorted cut-offs, the last usable report of every ship heard within `max_age_s`."""
    start = np.searchsorted(cutoffs_s, tracks.time_s, side="left")
    stop = np.minimum(
        np.searchsorted(cutoffs_s, tracks.current_until_s, side="left"),
        np.searchsorted(cutoffs_s, tracks.time_s + max_age_s, side="right"),
    )
    if (stop - start).sum() > MAX_CASES:
        raise SettingError(f"that makes more than {MAX_CASES:,} forecasts: use fewer cut-offs or fewer ships")
    row, cutoff = expand_ranges(start, stop - start)
    return Cases(row, cutoffs_s[cutoff])[np.argsort(cutoff, kind="stable")]


def build_history(tracks: Tracks, rows: Ints, timing: Timing) -> History:
    """Each ship as known at the given report. No later report is read."""
    last, first = tracks.reports[rows], tracks.first_row(rows)
    lat, lon, course_deg = numbers(last, "lat"), numbers(last, "lon"), np.nan_to_num(numbers(last, "cog"))
    frames, turn = Frames.at(lat, lon, course_deg), rotation(course_deg)
    tracked_s = tracks.time_s[rows] - tracks.time_s[first]

    past_m = sample(tracks.time_s, tracks.xyz, rows, first, -timing.lags_s, frames.origin_xyz, frames.axes)
    velocity_m_s = sample(
        tracks.time_s, tracks.velocity_m_s, rows, first, -timing.lags_s, np.zeros((len(rows), 2)), turn
    )
    # A track's first report may have no speed; the next one's is the best guess at it.
    opening = np.where(tracks.state[first] != SPEED_UNKNOWN, first, np.minimum(first + 1, rows))
    opening_m_s = np.einsum("cij,cj->ci", turn, tracks.velocity_m_s[opening]).astype(np.float32)[:, None]
    unseen_s = np.maximum(timing.lags_s - tracked_s[:, None], 0).astype(np.float32)[..., None]
    return History(
        mmsi=tracks.mmsi[rows],
        issued_s=tracks.time_s[rows],
        lat=lat,
        lon=lon,
        speed_m_s=np.where(tracks.moving[rows], numbers(last, "sog") * KNOT_M_S, 0.0),
        course_deg=course_deg,
        heading_deg=numbers(last, "heading"),
        state=tracks.state[rows],
        ship_type=ship_type(numbers(last, "vessel_type")),
        length_m=numbers(last, "length"),
        tracked_s=np.minimum(tracked_s, timing.lags_s[-1]),
        report_gap_s=tracks.time_s[rows] - tracks.time_s[np.maximum(rows - 1, first)],
        past_m=past_m - unseen_s * opening_m_s,
        past_velocity_m_s=np.where(unseen_s > 0, opening_m_s, velocity_m_s),
        frames=frames,
        timing=timing,
    )


def build_truth(tracks: Tracks, rows: Ints, history: History, until_s: float = np.inf) -> Floats:
    """Where each ship went: [case, step, 2], NaN where that takes a report from `until_s` or later."""
    first, last = tracks.first_row(rows), tracks.last_row(rows)
    if np.isfinite(until_s):
        earlier = np.r_[0, np.cumsum(tracks.time_s < until_s)]
        last = np.maximum(first + earlier[last + 1] - earlier[first] - 1, rows)
    leads_s, frames = history.timing.leads_s, history.frames
    truth_m = sample(tracks.time_s, tracks.xyz, rows, last, leads_s, frames.origin_xyz, frames.axes)
    truth_m[leads_s > (tracks.time_s[last] - tracks.time_s[rows])[:, None]] = np.nan
    return truth_m
