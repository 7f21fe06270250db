"""The one builder of histories, for training, scoring and prediction alike."""

from dataclasses import dataclass

import numpy as np

from wakecast.core.arrays import Bools, Floats, Ints, Rows, expand_ranges, length
from wakecast.core.errors import SettingError
from wakecast.core.geodesy import KNOT_M_S, Frames, angle_deg, rotation
from wakecast.core.history import SPEED_UNKNOWN, History
from wakecast.core.schema import numbers, ship_type
from wakecast.core.timing import Timing
from wakecast.tracks.sampling import sample, step_back
from wakecast.tracks.tracks import Tracks

MAX_CASES = 50_000_000


@dataclass(frozen=True)
class Cases(Rows):
    """Ships at cut-offs: which report each forecast starts from."""

    row: Ints
    cutoff_s: Floats


def regular_cutoffs_s(start_s: float, end_s: float, every_s: float) -> Floats:
    """Every multiple of `every_s` from start to end, so that runs over different files line up."""
    first = np.ceil(start_s / every_s)
    last = np.floor(end_s / every_s)
    if last - first > MAX_CASES:
        raise SettingError(
            f"that makes more than {MAX_CASES:,} cut-offs: use a longer interval or a shorter period"
        )
    return np.arange(first, last + 1) * every_s


def cases_at(tracks: Tracks, cutoffs_s: Floats, max_age_s: float, among: Bools | None = None) -> Cases:
    """At each of the sorted cut-offs, the last usable report of every ship heard within `max_age_s`."""
    # Most reports are overtaken before the first cut-off or come after the last, and need no search.
    is_candidate = tracks.current_until_s > cutoffs_s.min(initial=np.inf)
    is_candidate &= tracks.time_s <= cutoffs_s.max(initial=-np.inf)
    rows = np.flatnonzero(is_candidate if among is None else is_candidate & among)
    start = np.searchsorted(cutoffs_s, tracks.time_s[rows], side="left")
    stop = np.minimum(
        np.searchsorted(cutoffs_s, tracks.current_until_s[rows], side="left"),
        np.searchsorted(cutoffs_s, tracks.time_s[rows] + max_age_s, side="right"),
    )
    if (stop - start).sum() > MAX_CASES:
        raise SettingError(f"that makes more than {MAX_CASES:,} forecasts: use fewer cut-offs or fewer ships")
    candidate, cutoff = expand_ranges(start, stop - start)
    return Cases(rows[candidate], cutoffs_s[cutoff])[np.argsort(cutoff, kind="stable")]


def build_history(tracks: Tracks, rows: Ints, timing: Timing) -> History:
    """Each ship as known at the given report. No later report is read."""
    last = tracks.reports[rows]
    first = tracks.first_row(rows)
    course_deg = np.nan_to_num(numbers(last, "cog"))
    frames = Frames.at(numbers(last, "lat"), numbers(last, "lon"), course_deg)
    tracked_s = tracks.time_s[rows] - tracks.time_s[first]

    to_frame = rotation(course_deg)
    no_origin = np.zeros((len(rows), 2))
    offsets_s = -timing.lags_s
    past_m = sample(tracks.time_s, tracks.xyz, rows, first, offsets_s, frames.origin_xyz, frames.axes)
    velocity_m_s = sample(tracks.time_s, tracks.velocity_m_s, rows, first, offsets_s, no_origin, to_frame)

    # Before a track began, the ship is taken to have sailed as it did at first. The first report may have
    # no speed; the next one's is then the best guess at it.
    opening_row = np.where(tracks.state[first] != SPEED_UNKNOWN, first, np.minimum(first + 1, rows))
    opening_m_s = np.einsum("cij,cj->ci", to_frame, tracks.velocity_m_s[opening_row])
    opening_m_s = opening_m_s.astype(np.float32)[:, None]
    unseen_s = np.maximum(timing.lags_s - tracked_s[:, None], 0).astype(np.float32)[..., None]
    return History(
        mmsi=tracks.mmsi[rows],
        issued_s=tracks.time_s[rows],
        speed_m_s=np.where(tracks.moving[rows], numbers(last, "sog") * KNOT_M_S, 0.0),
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


def build_truth(
    tracks: Tracks, rows: Ints, frames: Frames, leads_s: Floats, until_s: float = np.inf
) -> Floats:
    """Where each ship went: [case, step, 2], NaN where that takes a report from `until_s` or later."""
    last = _last_before(tracks, rows, until_s)
    truth_m = sample(tracks.time_s, tracks.xyz, rows, last, leads_s, frames.origin_xyz, frames.axes)
    known_s = tracks.time_s[last] - tracks.time_s[rows]
    truth_m[leads_s > known_s[:, None]] = np.nan
    return truth_m


def build_fixes(
    tracks: Tracks, rows: Ints, frames: Frames, path_m: Floats, offsets_s: Floats, until_s: float = np.inf
) -> Floats:
    """A past (negative offsets) or future path as fixes, with the motion reported along it."""
    ends = _last_before(tracks, rows, until_s) if offsets_s[-1] > 0 else tracks.first_row(rows)
    no_origin = np.zeros((len(rows), 2))
    no_rotation = np.tile(np.eye(2), (len(rows), 1, 1))
    velocity_m_s = sample(tracks.time_s, tracks.velocity_m_s, rows, ends, offsets_s, no_origin, no_rotation)
    heading = sample(tracks.time_s, tracks.heading_vector, rows, ends, offsets_s, no_origin, no_rotation)
    lat, lon = frames.locate(path_m)
    speed_kn = length(velocity_m_s) / KNOT_M_S
    course_deg = np.where(speed_kn > 0, angle_deg(velocity_m_s), frames.course_deg[:, None])
    fixes = np.stack([lon, lat, speed_kn, course_deg, angle_deg(heading)], axis=-1)
    fixes[np.isnan(lat)] = np.nan
    return fixes


def build_past_fixes(tracks: Tracks, rows: Ints, history: History) -> Floats:
    """As many fixes as the history has steps, the last report last."""
    fixes = build_fixes(tracks, rows, history.frames, history.past_m[:, :-1], -history.timing.lags_s[:-1])
    return fixes[:, ::-1]


def rows_before(tracks: Tracks, rows: Ints, lag_s: float | Floats) -> Ints:
    """The last report of each row's track that is at least this much older, or else the track's first."""
    reached, _ = step_back(tracks.time_s, rows, tracks.first_row(rows), tracks.time_s[rows] - lag_s)
    return reached


def longest_gap_s(tracks: Tracks, rows: Ints, span_s: float) -> Floats:
    """The longest silence on each row's track, in this time before it."""
    _, gap_s = step_back(tracks.time_s, rows, tracks.first_row(rows), tracks.time_s[rows] - span_s)
    return gap_s


def _last_before(tracks: Tracks, rows: Ints, until_s: float) -> Ints:
    """The last report of each row's track that is before `until_s`, but never one before the row."""
    last = tracks.last_row(rows)
    if np.isinf(until_s):
        return last
    first = tracks.first_row(rows)
    running_count = np.r_[0, np.cumsum(tracks.time_s < until_s)]
    earlier_in_track = running_count[last + 1] - running_count[first]
    return np.maximum(first + earlier_in_track - 1, rows)
