"""Turns the network's outputs into what users are told of each ship and place."""

from dataclasses import dataclass

import numpy as np

from wakecast.arriving.features import Evidence, from_log_time_s
from wakecast.arriving.network import Outputs
from wakecast.core.arrays import Bools, Floats, Ints, Rows, run_bounds
from wakecast.core.backend import NUMPY
from wakecast.core.forecast import COVERAGE
from wakecast.memory.passages import TICK_S
from wakecast.parallel.compiled import compiled

_QUANTILES = np.array([(1 - COVERAGE) / 2, 0.5, (1 + COVERAGE) / 2])
_HALVINGS = 14
_LEAST_SHARE = 1e-3


@dataclass(frozen=True)
class Estimates(Rows):
    """A row per ship and place. Times count from the ship's last report, given that it arrives in time."""

    case: Ints
    place: Ints
    is_there: Bools  # then the probability and the times are those of leaving
    probability: Floats
    earliest_s: Floats
    median_s: Floats
    latest_s: Floats
    route_m: Floats
    stay_s: Floats  # in an area; infinite if the ship will probably not be seen to leave it

    @classmethod
    def none(cls) -> Estimates:
        no_numbers = np.zeros(0, np.int64)
        return cls(no_numbers, no_numbers, np.zeros(0, bool), *np.zeros((6, 0)))


def estimates_of(evidence: Evidence, outputs: Outputs, least_probability: float) -> Estimates:
    pairs = evidence.pairs
    probability = NUMPY.sigmoid(outputs.logit).astype(np.float64)
    is_kept = (probability >= least_probability) | pairs.is_there
    pair = evidence.inputs["approach_pair"]
    counts = is_kept[pair] & (outputs.share >= _LEAST_SHARE)
    bounds = run_bounds(pair[counts])
    window = evidence.inputs["window"][is_kept]
    log_times = _quantiles(
        outputs.weight[counts], outputs.log_time[counts], outputs.scale[counts], bounds, window
    )
    earliest_s, median_s, latest_s = from_log_time_s(log_times).T

    approaches = evidence.approaches
    share = outputs.share[counts]
    stay_s = TICK_S * (approaches.leave_tick - approaches.tick)[counts]
    # Only a trip that enters says how long the stay is.
    share_of_entries = share * np.where(approaches.arrives[counts], 1, _LEAST_SHARE)
    return Estimates(
        case=pairs.case[is_kept],
        place=pairs.place[is_kept],
        is_there=pairs.is_there[is_kept],
        probability=probability[is_kept],
        earliest_s=earliest_s,
        median_s=median_s,
        latest_s=latest_s,
        route_m=_weighted_medians(
            (approaches.run_m + approaches.miss_m * _follows(evidence))[counts], share, bounds
        ),
        stay_s=_weighted_medians(stay_s, share_of_entries, bounds),
    )


def _follows(evidence: Evidence) -> Bools:
    """Whether each approach follows a passage. The run of a straight one already ends at the place."""
    return evidence.inputs["approach_trip"] > 0


def _weighted_medians(values: Floats, weights: Floats, bounds: Ints) -> Floats:
    group = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
    order = np.lexsort((values, group))
    cumulative = np.r_[0.0, np.cumsum(weights[order], dtype=np.float64)]
    halfway = (cumulative[bounds[:-1]] + cumulative[bounds[1:]]) / 2
    return values[order][np.searchsorted(cumulative[1:], halfway)].astype(np.float64)


@compiled
def _quantiles(weight: Floats, centre: Floats, scale: Floats, bounds: Ints, window: Floats) -> Floats:
    """[pair, quantile] of a mixture of logistic distributions that is cut off at both ends of its window."""

    def below(pair: int, value: float) -> float:
        total = 0.0
        for part in range(bounds[pair], bounds[pair + 1]):
            total += weight[part] / (1 + np.exp((centre[part] - value) / scale[part]))
        return total

    found = np.empty((len(window), len(_QUANTILES)))
    for pair in range(len(window)):
        low = np.float64(window[pair, 0])
        before = below(pair, low)
        inside = below(pair, np.float64(window[pair, 1])) - before
        for index, quantile in enumerate(_QUANTILES):
            high = np.float64(window[pair, 1])
            for _ in range(_HALVINGS):
                middle = (low + high) / 2
                if below(pair, middle) <= before + quantile * inside:
                    low = middle
                else:
                    high = middle
            found[pair, index] = low
    return found
