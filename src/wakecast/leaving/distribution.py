"""The forecast of stopped ships: the probability and the time of leaving, and paths from the berth."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from wakecast.core.arrays import Floats, Ints, Rows, length
from wakecast.core.seeds import uniforms
from wakecast.leaving.hazard import probability_by, quantile_s, time_in_bins_s
from wakecast.leaving.ways import MOST_TICKS_TO_LEAVE, Berths, Ways, choose_ways
from wakecast.memory.passages import TICK_S

# From casting off until a ship counts as having left, where no passage tells.
USUAL_CASTING_OFF_S = 200.0
# The random numbers of each sample.
_ORDER, _TIME, _WAY, _PACE, _SCATTER_AHEAD, _SCATTER_ABEAM, _SCATTER_SIZE = range(7)
_STREAMS = 7

# A ship sails its way up to this many times faster or slower than the ship that it follows.
_MOST_PACE = 1.25
_SOONEST_S = 45.0
_SCATTER_TIME_S = 900.0
# Wandering has a long tail: a ship that lay quite still can swing, or shift along the quay.
_SCATTER_TAIL = 0.5
_LEAST_SCATTER_SHARE = 0.45
_MOST_SCATTER_M = 250.0
# The served path is the most central of this many ways.
_COMPARED_WAYS = 21
_SPREAD_EVENLY = (np.arange(_COMPARED_WAYS) + 0.5) / _COMPARED_WAYS
_SPREAD_OUT_OF_ORDER = np.random.default_rng(0).permutation(_SPREAD_EVENLY)
_CHECKED_SHARES_OF_HORIZON = np.array([0.25, 0.5, 0.75, 1])


@dataclass(frozen=True)
class Leaving(Rows):
    """What each of some stopped ships may do. To leave is to get `LEFT_M` from the last report."""

    hazard_per_s: Floats  # [case, bin]
    scatter_m: Floats
    berths: Berths
    horizon_s: float

    def probability(self, leads_s: Floats) -> Floats:
        """The probability of having left by each lead: [case, lead]."""
        return probability_by(self.hazard_per_s, leads_s)

    def probability_within(self, lead_s: Floats) -> Floats:
        """The probability of having left by each case's own lead."""
        return -np.expm1(-(self.hazard_per_s * time_in_bins_s(lead_s)).sum(axis=1))

    def quantiles_s(self, shares: Floats, probability: Floats) -> Floats:
        """[case, share]: quantiles of the time of leaving, among the earliest `probability` of outcomes."""
        return np.column_stack([quantile_s(self.hazard_per_s, share * probability) for share in shares])

    @property
    def median_s(self) -> Floats:
        """When each ship will have left, if it leaves within the horizon."""
        return quantile_s(self.hazard_per_s, self._within_horizon / 2)

    @property
    def _within_horizon(self) -> Floats:
        return self.probability(np.array([self.horizon_s]))[:, 0]

    def path_m(self, leads_s: Floats) -> Floats:
        """The path to serve: [case, lead, 2].

        It is zero for a ship that probably stays for the whole horizon, or whose direction nothing tells.
        Any other takes its most central way, and has left at the moment when that becomes probable.
        """
        path_m = np.zeros((len(self), len(leads_s), 2), np.float32)
        leavers = np.flatnonzero(self._within_horizon > 0.5)
        if not len(leavers):
            return path_m
        path_m[leavers] = self[leavers]._central_path_m(leads_s)
        return path_m

    def _central_path_m(self, leads_s: Floats) -> Floats:
        """Of some ways, each sailed at the median time, the one that lies nearest to all that may happen."""
        checked_s = self.horizon_s * _CHECKED_SHARES_OF_HORIZON
        case = np.repeat(np.arange(len(self)), _COMPARED_WAYS)
        uniform = np.tile(_SPREAD_EVENLY, len(self))
        ways = choose_ways(self.berths, case, uniform, _ticks_needed(np.append(leads_s, self.horizon_s)))

        def sailed_m(quantile: Floats, at_s: Floats) -> Floats:
            left_s = quantile_s(self.hazard_per_s[case], quantile)
            flat_m = _sail(ways, ways.of_draw, left_s, np.ones(len(case)), at_s)
            return flat_m.reshape(len(self), _COMPARED_WAYS, len(at_s), 2)

        median = np.full(len(case), 0.5)
        # The times come in another order than the ways, so that the two are independent.
        outcomes_m = sailed_m(np.tile(_SPREAD_OUT_OF_ORDER, len(self)), checked_s)
        error_m = length(sailed_m(median, checked_s)[:, :, None] - outcomes_m[:, None]).sum(axis=(2, 3))
        is_guided = ways.is_guided.reshape(error_m.shape)
        central = np.argmin(np.where(is_guided, error_m, np.inf), axis=1)
        path_m = sailed_m(median, leads_s)[np.arange(len(self)), central]
        path_m[~is_guided.any(axis=1)] = 0
        return path_m

    def draw(self, count: int, leads_s: Floats, seeds: Ints) -> Floats:
        """Equally likely paths, as `Distribution.draw` describes.

        The times of leaving are stratified: the share of paths that have left is true to one in `count`.
        """
        uniform = uniforms(seeds, count, _STREAMS)
        paths_m = self._wander(uniform, leads_s)

        stratum = np.argsort(uniform[_ORDER], axis=1)
        quantile = (stratum + uniform[_TIME][:, :1]) / count
        latest_s = leads_s.max(initial=0) + MOST_TICKS_TO_LEAVE * TICK_S
        case, sample = np.nonzero(quantile < self.probability(np.array([latest_s])))
        if len(case):
            left_s = quantile_s(self.hazard_per_s[case], quantile[case, sample])
            ways = choose_ways(self.berths, case, uniform[_WAY, case, sample], _ticks_needed(leads_s))
            pace = _MOST_PACE ** (2 * uniform[_PACE, case, sample] - 1)
            sailed_m = _sail(ways, ways.of_draw, left_s, pace, leads_s)
            # The wandering fades as the ship leaves, so that it has left at the very time that was drawn.
            wandering = np.clip(1 - leads_s / left_s[:, None], 0, 1) ** 0.25
            paths_m[case, sample] = sailed_m + paths_m[case, sample] * wandering[..., None]
        return paths_m

    def _wander(self, uniform: Floats, leads_s: Floats) -> Floats:
        """The paths of ships that stay: each settles on a point near the last report."""
        size_m = _LEAST_SCATTER_SHARE * self.scatter_m[:, None] * uniform[_SCATTER_SIZE] ** -_SCATTER_TAIL
        end_m = ndtri(np.stack([uniform[_SCATTER_AHEAD], uniform[_SCATTER_ABEAM]], -1)) * size_m[..., None]
        end_m = np.clip(end_m, -_MOST_SCATTER_M, _MOST_SCATTER_M).astype(np.float32)
        growth = np.sqrt(-np.expm1(-leads_s / _SCATTER_TIME_S)).astype(np.float32)
        return end_m[:, :, None] * growth[:, None]


def _ticks_needed(leads_s: Floats) -> int:
    return MOST_TICKS_TO_LEAVE + int(_MOST_PACE * leads_s.max(initial=0) / TICK_S) + 2


def _sail(ways: Ways, way: Ints, left_s: Floats, pace: Floats, leads_s: Floats) -> Floats:
    """Sail each way so that the ship has left at its time: [draw, lead, 2]."""
    left_s = np.maximum(left_s, _SOONEST_S)[:, None]
    ticks_to_leave = ways.ticks_to_leave[way][:, None]
    # A ship that leaves sooner than its way allows gets clear faster.
    tick_before_s = np.minimum(TICK_S, left_s / ticks_to_leave)
    tick_s = np.where(leads_s < left_s, tick_before_s, TICK_S / pace[:, None])
    tick = np.maximum(ticks_to_leave + (leads_s - left_s) / tick_s, 0)
    before = tick.astype(np.intp)
    from_m = ways.path_m[way[:, None], before]
    to_m = ways.path_m[way[:, None], before + 1]
    return from_m + (tick - before)[..., None] * (to_m - from_m)
