"""How often each ship reports, and where its reports are too far apart to say what it did between them."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from wakecast.core.arrays import Bools, Floats

if TYPE_CHECKING:
    from wakecast.tracks.tracks import Tracks

# A ship with longer gaps between its reports is heard rarely, and its data are sparse.
LONG_GAP_S = 600.0


def next_gap_s(tracks: Tracks) -> Floats:
    """The time from each report to the next of its track; zero at the track's end."""
    goes_on = np.diff(tracks.track, append=-1) == 0
    return np.where(goes_on, np.diff(tracks.time_s, append=0), 0.0)


def is_mostly_sparse(tracks: Tracks, long_gap_s: float = LONG_GAP_S) -> bool:
    """Whether long gaps make up most of the time that ships move. Dense data have a few too."""
    gap_s = next_gap_s(tracks)[tracks.moving]
    return bool(gap_s[gap_s > long_gap_s].sum() > gap_s.sum() / 2)


def on_dense_track(tracks: Tracks) -> Bools:
    """Whether short gaps make up most of each report's track. This looks ahead, so no forecast may use it."""
    gap_s = next_gap_s(tracks)
    balance_s = np.bincount(tracks.track, np.where(gap_s > LONG_GAP_S, -gap_s, gap_s))
    return balance_s[tracks.track] > 0
