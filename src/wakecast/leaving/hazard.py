"""The time of leaving, as a hazard that is constant within each bin of lead time."""

import numpy as np

from wakecast.core.arrays import Floats

# A ship has left once it has been this far from its last report.
LEFT_M = 500.0

EDGES_S = 60.0 * np.array([0, 2, 4, 6, 8, 10, 13, 16, 20, 25, 30, 40, 50, 60, 80, 100, 140, 180])
WIDTHS_S = np.diff(EDGES_S)
BINS = len(WIDTHS_S)

# The last bin's hazard holds for all later times.
_OPEN_WIDTHS_S = np.append(WIDTHS_S[:-1], np.inf)


def time_in_bins_s(leads_s: Floats) -> Floats:
    """How much of the time up to each lead lies in each bin: [lead, bin]."""
    return np.clip(leads_s[:, None] - EDGES_S[:-1], 0, _OPEN_WIDTHS_S)


def probability_by(hazard_per_s: Floats, leads_s: Floats) -> Floats:
    """The probability of having left by each lead: [case, lead]."""
    return -np.expm1(-hazard_per_s @ time_in_bins_s(leads_s).T)


def quantile_s(hazard_per_s: Floats, probability: Floats) -> Floats:
    """For each case, the lead by which it has left with the given probability."""
    wanted = -np.log1p(-probability)
    in_each_bin = hazard_per_s * WIDTHS_S
    before_bin = np.cumsum(in_each_bin, axis=1) - in_each_bin
    return np.clip((wanted[:, None] - before_bin) / hazard_per_s, 0, _OPEN_WIDTHS_S).sum(axis=1)
