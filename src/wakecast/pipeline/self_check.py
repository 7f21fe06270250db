"""Base weights that were never calibrated on these waters check themselves on the earlier reports.

A check is made at every tenth minute, from the forecasts of the hours before it whose truth is known by
then. A case takes the last check before its cut-off, so it does not matter which other cases are asked for.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from wakecast.core.arrays import Floats, Rows, batches, join
from wakecast.core.forecast import Forecast
from wakecast.core.history import UNDER_WAY, History
from wakecast.core.seeds import hashed
from wakecast.core.timing import Timing
from wakecast.tracks.rates import usual_gap_s
from wakecast.tracks.sampling import first_at_or_after
from wakecast.tracks.tracks import Tracks
from wakecast.tracks.windows import Cases, build_truth, cases_at, is_truth_trusted
from wakecast.training.correction import Correction, Trials, fit_correction, shrunk_m

CHECK_EVERY_S = 600.0

# A check looks back this far, and a horizon more.
_WINDOW_S = 2 * 3600.0
# The window is cut into this many slots, and a few ships are forecast in each.
_SLOTS = 50
_SHIPS_PER_SLOT = 3
_MAX_AGE_S = 600.0
_TRIALS_PER_BATCH = 2000

type Ask = Callable[[Cases], tuple[History, Forecast]]


@dataclass(frozen=True)
class SelfChecks(Rows):
    """What the checks at some moments found."""

    moment_s: Floats  # in rising order
    correction: Correction

    def applied(self, history: History, forecast: Forecast, cutoff_s: Floats) -> Forecast:
        """The forecast, with each ship under way corrected by the last check before its cut-off."""
        check = np.searchsorted(self.moment_s, cutoff_s, side="right") - 1
        rows = np.flatnonzero((check >= 0) & (history.state == UNDER_WAY))
        timing = history.timing
        correction = self.correction[check[rows]].at_steps(timing)
        straight_m = history.frames[rows].reckon(history.speed_m_s[rows], timing.leads_s)
        path_m = forecast.path_m.copy()
        path_m[rows] = straight_m + shrunk_m(path_m[rows] - straight_m, correction.share, correction.usual_m)
        spread_m = forecast.spread_m.copy()
        spread_m[rows] *= correction.scale[..., None, None]
        return replace(forecast, path_m=path_m, spread_m=spread_m)


def last_check_s(cutoff_s: Floats | float) -> Floats:
    return np.floor_divide(cutoff_s, CHECK_EVERY_S) * CHECK_EVERY_S


def check_window_s(timing: Timing) -> float:
    return _WINDOW_S + timing.horizon_s


def run_checks(ask: Ask, tracks: Tracks, timing: Timing, cutoffs_s: Floats) -> SelfChecks:
    """The checks that these cut-offs need. `ask` gives the uncorrected forecasts."""
    moments_s = np.unique(last_check_s(cutoffs_s))
    window_s = check_window_s(timing)
    cases = _trial_cases(tracks, moments_s, window_s)
    parts = [_trials(ask, tracks, cases[rows]) for rows in batches(len(cases), _TRIALS_PER_BATCH)]
    trials = Trials(**join([dict(vars(part)) for part in parts]))
    starts = np.searchsorted(cases.cutoff_s, moments_s - window_s)
    stops = np.searchsorted(cases.cutoff_s, moments_s)
    is_rare = usual_gap_s(tracks, cases.row) > 0
    is_trusted = is_truth_trusted(tracks, cases.row, timing.nodes_s)
    # Where most ships are heard rarely, the straight lines between reports would shrink the ellipses.
    trusted = replace(trials, known_s=np.where(is_trusted, trials.known_s, np.inf))
    found = []
    for start, stop, moment_s in zip(starts, stops, moments_s, strict=True):
        is_sparse = is_rare[start:stop].sum() > (stop - start) / 2
        found.append(fit_correction((trusted if is_sparse else trials)[start:stop], timing.nodes_s, moment_s))
    return SelfChecks(moments_s, Correction(**join([dict(vars(one)) for one in found])))


def _trial_cases(tracks: Tracks, moments_s: Floats, window_s: float) -> Cases:
    """In each slot of the windows before these moments, a few ships under way. They are in order of time."""
    slot_s = window_s / _SLOTS
    first_slots = np.ceil((moments_s - window_s) / slot_s).astype(np.int64)
    slots = np.unique(first_slots[:, None] + np.arange(_SLOTS))
    # A report is tried once at most, in the slot that follows it.
    cases = cases_at(tracks, slots * slot_s, min(slot_s, _MAX_AGE_S), among=tracks.state == UNDER_WAY)
    # The order changes from slot to slot, so that many different ships are tried.
    order = hashed(tracks.mmsi[cases.row], cases.cutoff_s.astype(np.int64))
    cases = cases[np.lexsort((order, cases.cutoff_s))]
    rank = np.arange(len(cases)) - np.searchsorted(cases.cutoff_s, cases.cutoff_s)
    return cases[rank < _SHIPS_PER_SLOT]


def _trials(ask: Ask, tracks: Tracks, cases: Cases) -> Trials:
    history, forecast = ask(cases)
    timing = history.timing
    straight_m = history.dead_reckoning_m(timing.nodes_s)
    due_s = history.issued_s[:, None] + timing.nodes_s
    return Trials(
        voyage=tracks.track[cases.row],
        issued_s=history.issued_s,
        known_s=first_at_or_after(tracks.time_s, cases.row, tracks.last_row(cases.row), due_s),
        departure_m=forecast.path_m[:, timing.node_steps] - straight_m,
        needed_m=build_truth(tracks, cases.row, history.frames, timing.nodes_s) - straight_m,
        spread_m=forecast.spread_m[:, timing.node_steps],
    )
