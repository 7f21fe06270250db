"""How often ships are heard: each by itself, and the traffic as a whole."""

import numpy as np

from wakecast.core.arrays import Bools, Floats, Ints
from wakecast.tracks.linking import LONGEST_FITTED_GAP_S
from wakecast.tracks.tracks import Tracks

# A ship whose reports are usually further apart is heard rarely, and its data are sparse.
LONG_GAP_S = 600.0

# A ship's rate is read from this many of its long gaps. They must fill this share of the time since.
_GAPS_FOR_A_RATE = 5
_LEAST_SHARE_IN_GAPS = 0.9
# With fewer, a ship is taken to be like the others.
_LEAST_OWN_GAPS = 2
# After a longer silence the ship was away, which says nothing about its rate.
_LONGEST_GAP_S = 2 * LONGEST_FITTED_GAP_S
# A ship may miss two of its usual reports and still be forecast.
_USUAL_GAPS_PER_AGE = 3.0


def fitted_max_age_s(tracks: Tracks) -> Floats:
    """For how long forecasts may start from each report: ten minutes, or more if its ship is heard rarely."""
    max_age_s = np.full(len(tracks), LONG_GAP_S)
    rows = np.flatnonzero(tracks.current_until_s - tracks.time_s > LONG_GAP_S)
    max_age_s[rows] = max_age_for_s(usual_gap_s(tracks, rows))
    return max_age_s


def max_age_for_s(usual_s: Floats | float) -> Floats:
    return np.clip(_USUAL_GAPS_PER_AGE * np.asarray(usual_s), LONG_GAP_S, LONGEST_FITTED_GAP_S)


def usual_gap_s(tracks: Tracks, rows: Ints) -> Floats:
    """At each of these reports, how long the ship usually goes unheard; zero if it is heard often.

    No later report is read. Short gaps count only by their length, since a satellite hears ships in bursts.
    """
    gap_s = np.diff(tracks.time_s, prepend=-np.inf)
    follows_on = _follows_on(tracks, gap_s)
    long_rows = np.flatnonzero(follows_on & (gap_s > LONG_GAP_S))
    if not len(long_rows):
        return np.zeros(len(rows))

    starts = np.flatnonzero(~follows_on)
    first = starts[np.searchsorted(starts, rows, side="right") - 1]
    seen = np.searchsorted(long_rows, rows, side="right")
    count = np.minimum(seen - np.searchsorted(long_rows, first), _GAPS_FOR_A_RATE)
    total_s = np.r_[0, np.cumsum(gap_s[long_rows])]
    in_gaps_s = total_s[seen] - total_s[seen - count]
    since = np.where(count == _GAPS_FOR_A_RATE, long_rows.take(seen - count, mode="clip") - 1, first)
    is_rare = in_gaps_s >= _LEAST_SHARE_IN_GAPS * (tracks.time_s[rows] - tracks.time_s[since])
    usual_s = np.where(is_rare, in_gaps_s / np.maximum(count, 1), 0)

    is_new = is_rare & (count < _LEAST_OWN_GAPS)
    usual_s[is_new] = _gap_of_fleet_s(
        tracks.time_s[follows_on], gap_s[follows_on], tracks.time_s[rows[is_new]]
    )
    return usual_s


def next_gap_s(tracks: Tracks) -> Floats:
    """The time from each report to the next of its track; zero at the track's end."""
    goes_on = np.diff(tracks.track, append=-1) == 0
    return np.where(goes_on, np.diff(tracks.time_s, append=0), 0.0)


def moving_gaps_s(tracks: Tracks) -> Floats:
    """The gaps that follow the reports of moving ships."""
    gap_s = next_gap_s(tracks)
    return gap_s[tracks.moving & (gap_s > 0)]


def is_mostly_sparse(tracks: Tracks, long_gap_s: float = LONG_GAP_S) -> bool:
    """Whether long gaps make up most of the time that ships move. Dense data have a few too."""
    gap_s = moving_gaps_s(tracks)
    return bool(gap_s[gap_s > long_gap_s].sum() > gap_s.sum() / 2)


def on_dense_track(tracks: Tracks) -> Bools:
    """Whether short gaps make up most of each report's track. This looks ahead, so no forecast may use it."""
    gap_s = next_gap_s(tracks)
    balance_s = np.bincount(tracks.track, np.where(gap_s > LONG_GAP_S, -gap_s, gap_s))
    return balance_s[tracks.track] > 0


def _follows_on(tracks: Tracks, gap_s: Floats) -> Bools:
    """Whether the row before each report is its ship's report before, and the ship was not simply away."""
    is_same_track = np.diff(tracks.track, prepend=-1) == 0
    is_same_ship = np.diff(tracks.mmsi, prepend=tracks.mmsi[:1]) == 0
    has_no_rival = tracks.rival[tracks.track] == tracks.track
    return (is_same_track | (is_same_ship & has_no_rival)) & (gap_s > 0) & (gap_s <= _LONGEST_GAP_S)


def _gap_of_fleet_s(end_s: Floats, gap_s: Floats, moments_s: Floats) -> Floats:
    """The mean long gap in the hours up to each moment, if most gaps that ended then were long; else zero."""
    window_s = moments_s - np.array([[_LONGEST_GAP_S], [0]])
    long = np.flatnonzero(gap_s > LONG_GAP_S)
    long = long[np.argsort(end_s[long])]
    start, stop = np.searchsorted(end_s[long], window_s, side="right")
    all_start, all_stop = np.searchsorted(np.sort(end_s), window_s, side="right")
    total_s = np.r_[0, np.cumsum(gap_s[long])]
    mean_s = (total_s[stop] - total_s[start]) / np.maximum(stop - start, 1)
    return np.where(stop - start > (all_stop - all_start) / 2, mean_s, 0)
