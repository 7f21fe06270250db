"""The paths that a ship may have taken through a gap, and the features by which they are weighed."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wakecast.core.arrays import Bools, Floats, Points
from wakecast.core.schema import SHIP_TYPES
from wakecast.filling import visits, warping
from wakecast.filling.gaps import END, START, Gaps
from wakecast.filling.logbook import Logbook
from wakecast.filling.matches import JOINS, SPANS, find_matches
from wakecast.filling.visits import Queries
from wakecast.filling.water import Water
from wakecast.memory.passages import Passages
from wakecast.parallel.compiled import compiled_sums

# Paths are compared at the nodes that cut a gap into this many parts.
PARTS = 8
# Curves that leave each end at the ship's velocity: how strongly, and for about how many seconds.
# The first is the cubic Hermite spline.
_CURVES = ((1.0, np.inf), (2.0, np.inf), (1.0, 1800.0), (1.0, 400.0), (0.0, np.inf))

_MATCH_TIMINGS = len(warping.MATCH_TIMINGS)
_ROUTE_TIMINGS = len(warping.ROUTE_TIMINGS)
# Each candidate's kind: a span or a join with its timing, the route or the line with its timing, or a curve.
_KIND = np.r_[
    np.tile(np.arange(_MATCH_TIMINGS), SPANS),
    np.tile(np.arange(_MATCH_TIMINGS), JOINS) + _MATCH_TIMINGS,
    np.arange(2 * _ROUTE_TIMINGS + len(_CURVES)) + 2 * _MATCH_TIMINGS,
]
ROUTE = (SPANS + JOINS) * _MATCH_TIMINGS  # the first candidate that follows the route

_DAY_S = 86_400.0
_FEATURED_TYPES = [
    SHIP_TYPES.index(name) for name in ("cargo", "tanker", "passenger", "tug or tow", "fishing")
]


@dataclass(frozen=True)
class Chart:
    """All that is known of where ships sail."""

    log: Logbook
    water: Water

    @classmethod
    def of(cls, memory: Passages) -> Chart:
        log = Logbook.of(memory)
        return cls(log, Water.of(memory, log))


class Candidates(NamedTuple):
    """[gap, candidate, ...]"""

    paths_m: Points
    exists: Bools
    aground: Floats  # the share of its compared nodes
    apart_m: Floats  # the mean distance to each other candidate
    features: Floats


def compared(paths_m: Points) -> Points:
    stride = (paths_m.shape[-1] - 1) // PARTS
    return paths_m[..., stride:-1:stride]


def find_candidates(chart: Chart, gaps: Gaps, nodes: int) -> Candidates:
    queries = Queries.of(gaps)
    count = len(gaps)
    matches = find_matches(chart.log, queries)
    is_found = np.isfinite(matches[..., START, visits.COST])
    matched_m = np.zeros((*is_found.shape, _MATCH_TIMINGS, nodes), complex)
    match_measures = np.zeros((*is_found.shape, warping.MEASURES))
    warping.fit_matches(chart.log, queries, matches, matched_m, match_measures)

    route_nodes, route_bounds = chart.water.routes(queries.end_xyz, gaps.most_m_s * gaps.duration_s)
    routed_m = np.zeros((2, count, _ROUTE_TIMINGS, nodes), complex)
    route_measures = np.zeros((2, count, warping.MEASURES))
    for index, bounds in enumerate((route_bounds, np.zeros_like(route_bounds))):
        router_xyz = chart.water.router.xyz
        warping.fit_routes(router_xyz, route_nodes, bounds, queries, routed_m[index], route_measures[index])

    paths_m = np.hstack([matched_m.reshape(count, -1, nodes), *routed_m, _curves_m(gaps, nodes)])
    paths_m = paths_m.astype(np.complex64)
    exists = np.ones(paths_m.shape[:2], bool)
    exists[:, :ROUTE] = is_found.repeat(_MATCH_TIMINGS, axis=1)
    exists[:, ROUTE : ROUTE + _ROUTE_TIMINGS] = np.diff(route_bounds)[:, None] > 0
    measures = np.hstack(
        [
            match_measures.repeat(_MATCH_TIMINGS, axis=1),
            route_measures.swapaxes(0, 1).repeat(_ROUTE_TIMINGS, axis=1),
            np.zeros((count, len(_CURVES), warping.MEASURES)),
        ]
    )
    measures[:, -len(_CURVES) :, warping.OWN_S] = gaps.duration_s[:, None]

    points_m = np.ascontiguousarray(compared(paths_m))
    aground = chart.water.is_aground(gaps.frames, points_m).mean(axis=-1)
    unused = chart.water.is_unused(gaps.frames, points_m).mean(axis=-1)
    of_matches = _match_features(chart.log, gaps, matches, is_found).repeat(_MATCH_TIMINGS, axis=1)
    parts = [
        np.stack([aground, unused, *_way_features(gaps, paths_m, measures)], axis=-1),
        np.pad(of_matches, ((0, 0), (0, len(_KIND) - ROUTE), (0, 0))),
        np.tile(np.eye(_KIND.max() + 1)[_KIND], (count, 1, 1)),
        gap_features(gaps)[:, None].repeat(len(_KIND), axis=1),
    ]
    features = np.concatenate(parts, axis=-1, dtype=np.float32)
    return Candidates(paths_m, exists, aground, _apart_m(points_m), features)


def _curves_m(gaps: Gaps, nodes: int) -> Points:
    share = np.linspace(0, 1, nodes)
    since_s = gaps.duration_s[:, None, None] * share
    strength, memory_s = np.array(_CURVES).T[..., None]
    pull_s = strength * since_s * (1 - share) ** 2 * np.exp(-since_s / memory_s)
    across_m = gaps.end_m[:, END, None]
    start_m_s, end_m_s = (gaps.inward_m_s - across_m / gaps.duration_s[:, None] * [1, -1]).T[..., None, None]
    return across_m[..., None] * share + start_m_s * pull_s + end_m_s * pull_s[..., ::-1]


def gap_features(gaps: Gaps) -> Floats:
    across_m_s = gaps.end_m[:, END] / gaps.duration_s
    forward_m_s = gaps.inward_m_s * [1, -1]
    context_m_s = gaps.context_m / np.maximum(gaps.context_s, 1)
    columns = [
        np.log(gaps.duration_s / 3600),
        np.log(gaps.distance_m / gaps.reach_m + 0.02),
        np.log(gaps.cruising_m_s),
        np.log(abs(across_m_s) / gaps.cruising_m_s + 0.02),
        *np.log1p(abs(gaps.inward_m_s)).T,
        *np.log(abs(forward_m_s - across_m_s[:, None]) / (abs(across_m_s[:, None]) + 1) + 0.03).T,
        *(np.log1p(abs(gaps.inward_m_s - context_m_s)) * (gaps.context_s > 0)).T,
        *(gaps.context_s > 0).T,
        *(gaps.ship_type == kind for kind in _FEATURED_TYPES),
    ]
    return np.column_stack(columns)


def _way_features(gaps: Gaps, paths_m: Points, measures: Floats) -> list[Floats]:
    duration_s = gaps.duration_s[:, None]
    reach_m = gaps.reach_m[:, None]
    legs_m_s = np.diff(paths_m) * ((paths_m.shape[-1] - 1) / duration_s[..., None]).astype(np.float32)
    speed_m_s = abs(legs_m_s)
    mean_m_s = speed_m_s.mean(axis=-1)
    time_ratio = np.log((measures[..., warping.OWN_S] + 60) / (duration_s + 60))
    return [
        time_ratio.clip(-3, 3),
        np.log(abs(time_ratio) + 0.02),
        measures[..., warping.WAITED_S] / (measures[..., warping.OWN_S] + 60),
        np.log(measures[..., warping.BRIDGE_M] / reach_m + 0.01),
        measures[..., warping.UNHEARD_S] / duration_s,
        np.log((mean_m_s * duration_s + 100) / (gaps.distance_m[:, None] + 100)),
        np.log((mean_m_s + 0.3) / (abs(gaps.inward_m_s).mean(axis=1, keepdims=True) + 0.3)),
        np.log(speed_m_s.max(axis=-1) / gaps.cruising_m_s[:, None] + 0.05),
        (speed_m_s < 0.5).mean(axis=-1),
        np.log(abs(legs_m_s[..., 0] - gaps.inward_m_s[:, START, None]) + 0.2),
        np.log(abs(legs_m_s[..., -1] + gaps.inward_m_s[:, END, None]) + 0.2),
    ]


def _match_features(log: Logbook, gaps: Gaps, matches: Floats, is_found: Bools) -> Floats:
    """[gap, match, feature]: how like this ship each one was, at both ends."""
    gap = np.nonzero(is_found)[0]
    found = matches[is_found]
    point = found[..., visits.POINT].round().astype(np.int64)
    chain = log.chain[point]
    since_s = gaps.time_s[gap] - log.time_s[point]
    # A ferry keeps to its timetable.
    off_timetable_s = abs((since_s + _DAY_S / 2) % _DAY_S - _DAY_S / 2)
    with np.errstate(divide="ignore", invalid="ignore"):
        length_ratio = abs(np.log(log.length_m[chain] / gaps.length_m[gap, None]))
    at_each_end = [
        np.log(found[..., visits.APART] / 100 + 0.2),
        np.log(found[..., visits.APART] / gaps.reach_m[gap, None] + 0.003),
        np.log(found[..., visits.VELOCITY_MISS] + 0.05),
        np.log(found[..., visits.CONTEXT_MISS] + 0.05),
        np.log((found[..., visits.SPEED] + 0.5) / (abs(gaps.inward_m_s[gap]) + 0.5)),
        found[..., visits.REVERSED],
        log.mmsi[chain] == gaps.mmsi[gap, None],
        log.ship_type[chain] == gaps.ship_type[gap, None],
        length_ratio < 0.2,
        np.exp(-off_timetable_s / 600),
    ]
    features = np.zeros((*is_found.shape, 2 * len(at_each_end)))
    features[is_found] = np.hstack(at_each_end)
    return features


@compiled_sums
def _apart_m(points_m: Points) -> Floats:
    gaps, count, nodes = points_m.shape
    apart_m = np.zeros((gaps, count, count), np.float32)
    for gap in range(gaps):
        for one in range(count):
            for other in range(one):
                total_m = 0.0
                for node in range(nodes):
                    miss_m = points_m[gap, one, node] - points_m[gap, other, node]
                    total_m += np.sqrt(miss_m.real**2 + miss_m.imag**2)
                apart_m[gap, one, other] = apart_m[gap, other, one] = total_m / nodes
    return apart_m
