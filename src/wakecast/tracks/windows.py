"""The one builder of histories, for training, scoring and prediction alike."""

from dataclasses import dataclass

import numpy as np

from wakecast.core.arrays import Bools, Floats, Ints, Rows, expand_ranges, length
from wakecast.core.errors import SettingError
from wakecast.core.geodesy import KNOT_M_S, Frames, angle_deg, rotation
from wakecast.core.history import SPEED_UNKNOWN, History
from wakecast.core.schema import numbers, ship_type
from wakecast.core.timing import Timing
from wakecast.tracks.rates import LONG_GAP_S
from wakecast.tracks.sampling import sample, step_back
from wakecast.tracks.tracks import Tracks

MAX_CASES = 50_000_000

_LONGEST_USEFUL_GAP_S = 75 * 60.0
# Truth may be interpolated while the likely error of that is at most this share of a forecast's.
_MOST_INTERPOLATION_ERROR = 0.2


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


def cases_at(
    tracks: Tracks, cutoffs_s: Floats, max_age_s: float | Floats, among: Bools | None = None
) -> Cases:
    """At each of the sorted cut-offs, the last usable report of every ship heard within `max_age_s`.

    That is one age for all, or one for each report.
    """
    # Most reports are overtaken before the first cut-off or come after the last, and need no search.
    is_candidate = tracks.current_until_s > cutoffs_s.min(initial=np.inf)
    is_candidate &= tracks.time_s <= cutoffs_s.max(initial=-np.inf)
    rows = np.flatnonzero(is_candidate if among is None else is_candidate & among)
    expires_s = tracks.time_s[rows] + np.broadcast_to(max_age_s, len(tracks))[rows]
    start = np.searchsorted(cutoffs_s, tracks.time_s[rows], side="left")
    stop = np.minimum(
        np.searchsorted(cutoffs_s, tracks.current_until_s[rows], side="left"),
        np.searchsorted(cutoffs_s, expires_s, side="right"),
    )
    if (stop - start).sum() > MAX_CASES:
        raise SettingError(f"that makes more than {MAX_CASES:,} forecasts: use fewer cut-offs or fewer ships")
    candidate, cutoff = expand_ranges(start, stop - start)
    return Cases(rows[candidate], cutoffs_s[cutoff])[np.argsort(cutoff, kind="stable")]


def build_history(tracks: Tracks, rows: Ints, timing: Timing) -> History:
    """Each ship as known at the given report. No later report is read."""
    last = tracks.reports[rows]
    gap_s = tracks.time_s[rows] - tracks.time_s[np.maximum(rows - 1, tracks.first_row(rows))]
    # The straight line from a report of hours ago would look like a turn just now.
    is_past_unseen = gap_s > max(_LONGEST_USEFUL_GAP_S, timing.history_s)
    is_past_unseen &= tracks.moving[rows] & ~tracks.derived_sog[rows]
    first = np.where(is_past_unseen, rows, tracks.first_row(rows))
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
        report_gap_s=gap_s,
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


def is_truth_trusted(tracks: Tracks, rows: Ints, leads_s: Floats) -> Bools:
    """[case, lead]: whether a report lies near enough to that time to say where the ship was.

    Only times are read: trusting the legs that look straight would leave just the easy cases. Both errors are
    those of a ship that changes its velocity at random.
    """
    due_s = tracks.time_s[rows, None] + leads_s
    # Each track gets its own stretch of one rising axis, so that one search finds the next report.
    stretch_s = tracks.time_s.max(initial=0) - tracks.time_s.min(initial=0) + leads_s[-1] + 1
    axis_s = tracks.time_s + stretch_s * tracks.track
    after = np.searchsorted(axis_s, axis_s[rows, None] + leads_s)
    has_report_after = after <= tracks.last_row(rows)[:, None]
    after = np.minimum(after, len(tracks) - 1)
    before_s = tracks.time_s[after - 1]
    span_s = np.maximum(tracks.time_s[after] - before_s, 1)
    interpolation_error = (due_s - before_s) * (tracks.time_s[after] - due_s) / np.sqrt(span_s)
    is_near = interpolation_error <= _MOST_INTERPOLATION_ERROR * leads_s**1.5
    return has_report_after & (is_near | (span_s <= LONG_GAP_S))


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
