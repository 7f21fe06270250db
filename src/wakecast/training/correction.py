"""From a few earlier forecasts and their truth, how to correct the next ones. All is per node of the path."""

from dataclasses import dataclass

import numpy as np

from wakecast.core.arrays import Bools, Floats, Ints, Rows, length
from wakecast.core.forecast import COVERAGE, Forecast
from wakecast.core.timing import Timing

_SHARES = np.linspace(1, 0, 6)
# A departure this many times the usual one is half corrected: the trials say little about its kind.
_UNUSUAL = 25.0
_LEAST_USUAL_M = 1.0
# The base weights count for as much as this many independent trials.
_PRIOR_TRIALS = 15.0
# Trials of one voyage count as one if they start within a lead of each other, or within this time.
_LEAST_INDEPENDENT_S = 600.0
_SCALE_LIMITS = (0.5, 3.0)


@dataclass(frozen=True)
class Trials(Rows):
    """Earlier forecasts, with what the ships did. Paths are departures from dead reckoning."""

    voyage: Ints
    issued_s: Floats
    known_s: Floats  # [trial, node]: when the report came that gave the truth
    departure_m: Floats  # [trial, node, 2]
    needed_m: Floats  # [trial, node, 2]
    spread_m: Floats  # [trial, node, 2, 2]


@dataclass(frozen=True)
class Correction(Rows):
    """Each field is [check, node]."""

    share: Floats  # what is kept of a departure from dead reckoning of the usual size
    usual_m: Floats  # that size
    scale: Floats  # of the ellipse

    def at_steps(self, timing: Timing) -> Correction:
        by_step = timing.between_nodes.T
        return Correction(self.share @ by_step, self.usual_m @ by_step, self.scale @ by_step)


def shrunk_m(departure_m: Floats, share: Floats, usual_m: Floats) -> Floats:
    """What is kept of departures. One that is far larger than usual, as at a bend, is left almost whole."""
    likeness = 1 / (1 + (length(departure_m) / (_UNUSUAL * usual_m)) ** 2)
    return (1 - (1 - share) * likeness)[..., None] * departure_m


def fit_correction(trials: Trials, nodes_s: Floats, moment_s: float) -> Correction:
    """One check, from the truth that was known at the moment. With none, it changes nothing."""
    known = trials.known_s <= moment_s
    independent = _independent_count(trials, known, nodes_s)
    mean_m = np.sum(length(trials.departure_m), axis=0, where=known) / np.maximum(known.sum(axis=0), 1)
    usual_m = np.maximum(mean_m, _LEAST_USUAL_M)

    candidates_m = shrunk_m(trials.departure_m, _SHARES[:, None, None], usual_m)
    errors_m = np.sum(length(trials.needed_m - candidates_m), axis=1, where=known)
    weight = independent / (independent + _PRIOR_TRIALS)
    share = 1 - weight * (1 - _SHARES[errors_m.argmin(axis=0)])

    reach = Forecast(shrunk_m(trials.departure_m, share, usual_m), trials.spread_m).reach(trials.needed_m)
    scale = _covering_scale(reach, known, independent) ** weight
    return Correction(share[None], usual_m[None], scale[None])


def _independent_count(trials: Trials, known: Bools, nodes_s: Floats) -> Floats:
    """By node, how many different periods of voyages the known trials come from."""
    period = trials.issued_s[:, None] // np.maximum(nodes_s, _LEAST_INDEPENDENT_S)
    voyage_count = trials.voyage.max(initial=0) + 1
    labels = np.where(known, period * voyage_count + trials.voyage[:, None], np.nan)
    is_new = np.diff(np.sort(labels, axis=0), axis=0, prepend=-np.inf) > 0
    return is_new.sum(axis=0, dtype=float)


def _covering_scale(reach: Floats, known: Bools, independent: Floats) -> Floats:
    """By node, the conformal quantile of the errors, which are measured in ellipses."""
    if not len(reach):
        return np.ones(reach.shape[1])
    level = np.minimum(COVERAGE * (1 + 1 / np.maximum(independent, 1)), 1)
    rank = np.ceil(level * known.sum(axis=0)).astype(np.intp) - 1
    ranked = np.sort(np.where(known, reach, np.inf), axis=0)
    return ranked[rank, np.arange(len(rank))].clip(*_SCALE_LIMITS)
