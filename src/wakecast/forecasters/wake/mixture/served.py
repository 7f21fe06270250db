"""Makes sure that the one path that is served is a path that a ship would sail.

The path with the least mean error is a compromise. Where some ships go on and others stop, it crawls. At a
junction it hooks, or runs between the branches. Such a path is replaced by the component of the mixture that
has the least expected error.
"""

import numpy as np

from wakecast.core.arrays import Bools, Floats, Ints, length
from wakecast.core.history import UNDER_WAY
from wakecast.forecasters.wake.forks import parting_from
from wakecast.forecasters.wake.mixture.lines import OWN, PASSAGES, STRAIGHT
from wakecast.forecasters.wake.mixture.network import AS_SAILED_PACE
from wakecast.forecasters.wake.mixture.weighed import Weighed
from wakecast.memory.precedents import AS_SAILED, STEADY
from wakecast.parallel.compiled import compiled

# A path crawls if it is slow, but not at rest, for this share of the horizon.
_CRAWLING_SHARE = 0.25
_SLOW_SHARE = 0.6
_AT_REST_M_S = 0.3
# A path hooks if it turns by this much between two legs.
_HOOK_DEG = 50.0
# Either is a fault unless this share of the passages, by weight, does nearly as much of it.
_LEAST_SHARE_ALIKE = 0.3
_NEARLY = 0.7

# A run is in a valley if it is clearly short, and the density of runs there is under this share of the
# peaks on both sides.
_SHORT_SHARE = 0.8
_VALLEY_SHARE = 0.6
# The density is blurred by this share of dead reckoning's run, and read at so many points.
_BLUR_SHARE = 0.04
_GRID_POINTS = 25
_GRID_REACH = 1.2

# Lighter components are neither served nor counted.
_LEAST_WEIGHT = 0.004
_LEAST_WEIGHT_SERVED = 0.02
_COMPARED_NODES = [5, 7, 9, 11]


def sailable_paths_m(weighed: Weighed, forecast_m: Floats, is_between_routes: Bools) -> Floats:
    """The paths to serve, at the nodes."""
    in_valley, ends_in_valley = _find_valleys(weighed, forecast_m)
    is_odd = is_between_routes | ends_in_valley | _is_unlike_passages(weighed, forecast_m)
    rows = np.flatnonzero(is_odd)
    served_m = forecast_m.copy()
    if not len(rows):
        return served_m

    history = weighed.scene.history
    nodes_s = history.timing.nodes_s
    weight = weighed.weight[rows]
    centres_m = weighed.centres_m(rows)
    # A passage as it was sailed is a real path, whatever it does.
    is_real = np.zeros(weight.shape, bool)
    is_real[:, PASSAGES, AS_SAILED_PACE] = True
    is_plain = _crawling_share(centres_m, history.speed_m_s[rows], nodes_s) < _CRAWLING_SHARE
    may_serve = (weight >= _LEAST_WEIGHT_SERVED) & ~in_valley[rows] & (is_real | is_plain)
    may_serve[:, STRAIGHT] = False
    # The forecast's own line has the fault, unless there is no other to go by.
    may_serve[may_serve[:, PASSAGES].any(axis=(1, 2)), OWN] = False

    centres_m = centres_m.reshape(len(rows), -1, len(nodes_s), 2)
    best = np.full(len(rows), -1)
    _choose_least_expected_error(
        np.ascontiguousarray(centres_m[:, :, _COMPARED_NODES]),
        weight.reshape(len(rows), -1),
        may_serve.reshape(len(rows), -1),
        best,
    )
    found = best >= 0
    served_m[rows[found]] = parting_from(forecast_m[rows[found]], centres_m[found, best[found]], nodes_s)
    return served_m


def _find_valleys(weighed: Weighed, forecast_m: Floats) -> tuple[Bools, Bools]:
    """Whether each component [case, line, pace] ends in a valley of the runs, and whether the path does."""
    history = weighed.scene.history
    steady_run_m = (history.speed_m_s * history.timing.horizon_s).astype(np.float32)
    shapes = weighed.shapes
    run_share = shapes.along_m[..., -1].reshape(len(history), -1) / steady_run_m[:, None]
    scale_share = shapes.along_scale_m[..., -1].reshape(len(history), -1) / steady_run_m[:, None]
    density = np.zeros((len(history), _GRID_POINTS), np.float32)
    _add_run_density(weighed.weight.reshape(len(history), -1), run_share, scale_share, density)

    peak_below = np.maximum.accumulate(density, axis=1)
    peak_above = np.maximum.accumulate(density[:, ::-1], axis=1)[:, ::-1]
    is_short = np.linspace(0, _GRID_REACH, _GRID_POINTS) < _SHORT_SHARE
    is_valley = is_short & (density < _VALLEY_SHARE * np.minimum(peak_below, peak_above))

    def read(shares: Floats) -> Bools:
        point = (shares / _GRID_REACH * (_GRID_POINTS - 1)).round().clip(0, _GRID_POINTS - 1)
        return np.take_along_axis(is_valley, point.astype(np.intp), axis=1)

    forecast_run_m = length(np.diff(forecast_m, axis=1, prepend=0)).sum(axis=1, keepdims=True)
    forecast_share = forecast_run_m / steady_run_m[:, None]
    return read(run_share).reshape(weighed.weight.shape), read(forecast_share)[:, 0]


def _is_unlike_passages(weighed: Weighed, forecast_m: Floats) -> Bools:
    """Whether each forecast crawls or hooks where most passages did not."""
    history = weighed.scene.history
    assert history.precedents is not None
    nodes_s = history.timing.nodes_s
    crawling = _crawling_share(forecast_m, history.speed_m_s, nodes_s)
    turn_deg = _sharpest_turn_deg(forecast_m, nodes_s)
    crawls = crawling >= _CRAWLING_SHARE
    hooks = turn_deg >= _HOOK_DEG
    rows = np.flatnonzero((crawls | hooks) & (history.state == UNDER_WAY))

    replays_m = history.precedents.future_m[rows]
    their_crawling = _crawling_share(replays_m[:, :, AS_SAILED], history.speed_m_s[rows], nodes_s)
    their_turn_deg = _sharpest_turn_deg(replays_m[:, :, [AS_SAILED, STEADY]], nodes_s).max(axis=2)
    weight = weighed.weight[rows, PASSAGES].sum(axis=2)

    def is_rare(own: Floats, theirs: Floats) -> Bools:
        alike = np.where(theirs >= _NEARLY * own[rows, None], weight, 0).sum(axis=1)
        return alike < _LEAST_SHARE_ALIKE * weight.sum(axis=1)

    is_unlike = np.zeros(len(history), bool)
    is_unlike[rows] = crawls[rows] & is_rare(crawling, their_crawling)
    is_unlike[rows] |= hooks[rows] & is_rare(turn_deg, their_turn_deg)
    return is_unlike


def _legs_m_s(paths_m: Floats, nodes_s: Floats) -> Floats:
    return np.diff(paths_m, axis=-2, prepend=0) / np.diff(nodes_s, prepend=0)[:, None]


def _crawling_share(paths_m: Floats, speed_m_s: Floats, nodes_s: Floats) -> Floats:
    """The share of the horizon for which paths [case, .., node, 2] are much slower than their ship is now."""
    legs_m_s = length(_legs_m_s(paths_m, nodes_s))
    slow_m_s = _SLOW_SHARE * speed_m_s.reshape(-1, *[1] * (legs_m_s.ndim - 1))
    crawls = (legs_m_s > _AT_REST_M_S) & (legs_m_s < slow_m_s)
    return crawls @ np.diff(nodes_s, prepend=0) / nodes_s[-1]


def _sharpest_turn_deg(paths_m: Floats, nodes_s: Floats) -> Floats:
    """Between any two successive legs of paths [.., node, 2]. Legs at rest have no direction."""
    legs_m_s = _legs_m_s(paths_m, nodes_s)
    speed_m_s = np.maximum(length(legs_m_s), 1e-6)
    direction = legs_m_s / speed_m_s[..., None]
    cosine = np.einsum("...i,...i->...", direction[..., 1:, :], direction[..., :-1, :])
    both_move = np.minimum(speed_m_s[..., 1:], speed_m_s[..., :-1]) > _AT_REST_M_S
    return np.degrees(np.arccos(np.where(both_move, cosine, 1).min(axis=-1).clip(-1, 1)))


@compiled
def _add_run_density(weight: Floats, run: Floats, scale: Floats, density: Floats) -> None:
    """Add components [case, component] to `density` [case, grid point]. Runs below zero count as zero."""
    for case in range(len(weight)):
        for component in range(weight.shape[1]):
            if weight[case, component] < _LEAST_WEIGHT:
                continue
            blurred = np.sqrt(scale[case, component] ** 2 + _BLUR_SHARE**2)
            for point in range(_GRID_POINTS):
                z = (point * _GRID_REACH / (_GRID_POINTS - 1) - max(run[case, component], 0)) / blurred
                tail = np.exp(-abs(z))
                density[case, point] += weight[case, component] * tail / (1 + tail) ** 2 / blurred


@compiled
def _choose_least_expected_error(centres_m: Floats, weight: Floats, may_serve: Bools, best: Ints) -> None:
    """Set each case's `best` to the component that is nearest to all the others, if any may be served."""
    for case in range(len(weight)):
        least_m = np.inf
        for candidate in range(weight.shape[1]):
            if not may_serve[case, candidate]:
                continue
            expected_m = 0.0
            for other in range(weight.shape[1]):
                if weight[case, other] < _LEAST_WEIGHT:
                    continue
                for node in range(centres_m.shape[2]):
                    ahead_m = centres_m[case, candidate, node, 0] - centres_m[case, other, node, 0]
                    abeam_m = centres_m[case, candidate, node, 1] - centres_m[case, other, node, 1]
                    expected_m += weight[case, other] * np.sqrt(ahead_m**2 + abeam_m**2)
            if expected_m < least_m:
                least_m = expected_m
                best[case] = candidate
