"""Draws whole paths from the mixture.

A path keeps one line and one pace. It also keeps one quantile along the line and one across it, so a ship
that is early at first is early throughout.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wakecast.core.arrays import Floats, Ints, Rows, batches
from wakecast.core.history import History
from wakecast.forecasters.wake.mixture.features import CHECKED_NODES
from wakecast.forecasters.wake.mixture.lines import STRAIGHT, Lines, point_on
from wakecast.memory.used_water import on_used_water
from wakecast.parallel.compiled import compiled, inlined

# Paths are chosen from more candidates, so that those on used water can be favoured.
_CANDIDATES_PER_PATH = 3
_LEAST_CANDIDATES = 192
_CANDIDATES_AT_ONCE = 200_000
# The factors that are tried, for each checked node at which a path is off used water.
_PENALTIES = np.geomspace(0.02, 1, 16)

# Steps of a sequence that fills the unit square evenly.
_ALONG_STEP = 0.7548776662466927
_ACROSS_STEP = 0.5698402909980532
_RAREST_QUANTILE = 0.002

# No path is faster than the larger of these: a limit from the ship's speed, and one from its component's.
_OWN_SPEED_FACTOR = 1.5
_SPEED_SLACK_M_S = 5.0
_COMPONENT_SPEED_FACTOR = 1.3


class Shapes(NamedTuple):
    """The components in metres: [case, line, pace, node]."""

    along_m: Floats
    along_scale_m: Floats
    across_m: Floats
    across_scale_m: Floats


class _Choices(NamedTuple):
    """[case, path]"""

    component: Ints  # line * paces + pace
    along: Floats  # standard logistic numbers
    across: Floats


@dataclass(frozen=True)
class Mixture(Rows):
    """The `Distribution` of `wake`."""

    weight: Floats  # [case, line, pace]
    shapes: Floats  # [case, field of Shapes, line, pace, node]
    unused_share: Floats  # the probability of being off used water, over the checked nodes
    lines: Lines
    history: History

    def draw(self, count: int, leads_s: Floats, seeds: Ints) -> Floats:
        candidates = max(_CANDIDATES_PER_PATH * count, _LEAST_CANDIDATES)
        paths_m = np.empty((len(self), count, len(leads_s), 2), np.float32)
        for rows in batches(len(self), 1 + _CANDIDATES_AT_ONCE // candidates):
            part = self[rows]
            paths_m[rows] = part._positions_m(part._choose(count, candidates, seeds[rows]), leads_s)
        return paths_m

    def _choose(self, count: int, candidates: int, seeds: Ints) -> _Choices:
        found = self.history.precedents
        assert found is not None
        seeds = (np.asarray(seeds) % 2**32).astype(np.int64)
        cumulative = self.weight.reshape(len(self), -1).cumsum(axis=1, dtype=np.float64)
        choices = _Choices(*_candidates(cumulative, candidates, seeds))
        checked_m = self._positions_m(choices, self.history.timing.nodes_s[CHECKED_NODES])
        is_used = on_used_water(
            found.memories, self.history.frames, found.cutoff_s, checked_m.reshape(len(self), -1, 2)
        )
        misses = np.count_nonzero(~is_used.reshape(checked_m.shape[:3]), axis=2)
        kept = _resample(misses, _penalty(misses, self.unused_share, candidates / count), count, seeds)
        return _Choices._make(np.take_along_axis(part, kept, axis=1) for part in choices)

    def _positions_m(self, choices: _Choices, leads_s: Floats) -> Floats:
        times_s = np.r_[0.0, self.history.timing.nodes_s]
        return _sail(
            np.ascontiguousarray(self.lines.vertices),
            np.ascontiguousarray(self.lines.start_across_m),
            np.ascontiguousarray(self.shapes),
            np.ascontiguousarray(self.history.speed_m_s),
            choices,
            times_s,
            np.array(leads_s, np.float64),
            np.searchsorted(times_s[1:-1], leads_s),
        )


def _penalty(misses: Ints, unused_share: Floats, most_weight: float) -> Floats:
    """Per case, the factor for each miss that brings the share of misses down to what the network expects.

    No candidate may get over `most_weight` times the mean weight, or it would be drawn twice.
    """
    counts = np.arange(len(CHECKED_NODES) + 1)
    histogram = (misses[..., None] == counts).mean(axis=1)  # [case, count]
    weights = histogram[:, None] * _PENALTIES[:, None] ** counts  # [case, penalty, count]
    mean_weight = weights.sum(axis=2)
    share = weights @ counts / mean_weight / len(CHECKED_NODES)
    top_weight = _PENALTIES ** misses.min(axis=1, keepdims=True)
    is_mild_enough = (share >= unused_share[:, None]) & (top_weight <= most_weight * mean_weight)
    is_mild_enough[:, -1] = True
    return _PENALTIES[is_mild_enough.argmax(axis=1)]


@inlined
def _logistic(quantile: float) -> float:
    quantile = _RAREST_QUANTILE + (1 - 2 * _RAREST_QUANTILE) * (quantile % 1)
    return np.log(quantile / (1 - quantile))


@compiled
def _candidates(cumulative: Floats, count: int, seeds: Ints) -> tuple[Ints, Floats, Floats]:
    """Spread evenly, from a random start: each component gets its share, and its quantiles fill it."""
    component = np.empty((len(seeds), count), np.int64)
    along = np.empty((len(seeds), count), np.float32)
    across = np.empty((len(seeds), count), np.float32)
    for case in range(len(seeds)):
        np.random.seed(seeds[case])  # noqa: NPY002 - in Numba, this is a state of the thread's own
        start = (np.random.random(), np.random.random(), np.random.random())  # noqa: NPY002
        current = 0
        for path in range(count):
            while cumulative[case, current] < cumulative[case, -1] * (path + start[0]) / count:
                current += 1
            component[case, path] = current
            along[case, path] = _logistic(start[1] + path * _ALONG_STEP)
            across[case, path] = _logistic(start[2] + path * _ACROSS_STEP)
    return component, along, across


@compiled
def _resample(misses: Ints, penalty: Floats, count: int, seeds: Ints) -> Ints:
    """Systematic resampling by weight. The order is random, so that two ships' samples are independent."""
    kept = np.empty((len(misses), count), np.int64)
    cumulative = np.empty(misses.shape[1])
    for case in range(len(misses)):
        np.random.seed(seeds[case] ^ 1)  # noqa: NPY002
        start = np.random.random()  # noqa: NPY002
        total = 0.0
        for candidate in range(len(cumulative)):
            total += penalty[case] ** np.float64(misses[case, candidate])
            cumulative[candidate] = total
        current = 0
        for path in range(count):
            while cumulative[current] < total * (path + start) / count:
                current += 1
            # Fisher and Yates's shuffle, from the inside out.
            other = np.random.randint(path + 1)  # noqa: NPY002
            kept[case, path] = kept[case, other]
            kept[case, other] = current
    return kept


@compiled
def _sail(
    vertices: Floats,
    start_across_m: Floats,
    shapes: Floats,
    speed_m_s: Floats,
    choices: _Choices,
    times_s: Floats,
    leads_s: Floats,
    before: Ints,
) -> Floats:
    """The positions [case, path, lead, 2]. `times_s` are zero and the nodes; one is `before` each lead."""
    component, along_quantile, across_quantile = choices
    paces = shapes.shape[3]
    positions_m = np.empty((*component.shape, len(leads_s), 2), np.float32)
    along_m = np.zeros(len(times_s))
    across_m = np.zeros(len(times_s))
    for case in range(len(component)):
        centre_along_m, along_scale_m, centre_across_m, across_scale_m = shapes[case]
        own_limit_m_s = _OWN_SPEED_FACTOR * speed_m_s[case] + _SPEED_SLACK_M_S
        for path in range(component.shape[1]):
            line = component[case, path] // paces
            pace = component[case, path] % paces
            across_m[0] = start_across_m[case, line]
            last_centre_m = 0.0
            for node in range(len(times_s) - 1):
                centre_m = centre_along_m[line, pace, node]
                most_m = max(
                    own_limit_m_s * (times_s[node + 1] - times_s[node]),
                    _COMPONENT_SPEED_FACTOR * abs(centre_m - last_centre_m),
                )
                last_centre_m = centre_m
                # Only on the straight line, which stands for "none of these", may a ship turn back.
                least_m = -most_m if line == STRAIGHT else 0.0
                if line != STRAIGHT and along_quantile[case, path] > 0:
                    least_m = -np.inf
                to_m = centre_m + along_quantile[case, path] * along_scale_m[line, pace, node]
                along_m[node + 1] = along_m[node] + min(max(to_m - along_m[node], least_m), most_m)
                to_m = (
                    centre_across_m[line, pace, node]
                    + across_quantile[case, path] * across_scale_m[line, pace, node]
                )
                across_m[node + 1] = across_m[node] + min(max(to_m - across_m[node], -most_m), most_m)
            if line != STRAIGHT:
                # A ship that is early does not overshoot its berth. It gets there sooner.
                for node in range(len(times_s) - 2, 0, -1):
                    along_m[node] = max(min(along_m[node], along_m[node + 1]), 0.0)
            for lead in range(len(leads_s)):
                node = before[lead]
                share = (leads_s[lead] - times_s[node]) / (times_s[node + 1] - times_s[node])
                x, y = point_on(
                    vertices[case, line],
                    along_m[node] + share * (along_m[node + 1] - along_m[node]),
                    across_m[node] + share * (across_m[node + 1] - across_m[node]),
                )
                positions_m[case, path, lead, 0] = x
                positions_m[case, path, lead, 1] = y
    return positions_m
