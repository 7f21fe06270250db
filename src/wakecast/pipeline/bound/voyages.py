"""The distribution of ships bound for a place. A draw takes a way, and gets there at a drawn time."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import logit, ndtri

from wakecast.core.arrays import Bools, Floats, Ints, Rows, length
from wakecast.core.forecast import COVERAGE, Forecast
from wakecast.core.history import History
from wakecast.core.interpolation import weights
from wakecast.core.seeds import case_seeds, uniforms
from wakecast.longrange.bundle import central_bundle
from wakecast.memory.passages import TICK_S
from wakecast.pipeline.bound.ways import Ways

# The random numbers of each draw.
_WAY, _TIME, _DELAY, _PACE, _STRAY_AHEAD, _STRAY_ABEAM, _STRAY_SIZE = range(7)
_STREAMS = 7
_DRAWS = 200
_QUANTILES = [(1 - COVERAGE) / 2, 0.5, (1 + COVERAGE) / 2]
# `Voyages.delays_s` holds these quantiles.
DELAY_SHARES = np.linspace(0.01, 0.99, 33)

# A ship keeps its present pace for about this long, and then takes that which gets it there in time.
_PACE_MEMORY_S = 900.0
_PACE_SCALE = 0.08
_MOST_HURRY = 1.5
_MOST_SLOWNESS = 4.0
_TIME_SCALE_FROM_BERTH = 0.12
_LEAST_STRAY_M = 15.0
_STRAY_TAIL = 0.3
_LEAST_SPREAD_M = 15.0
# Ways count towards the central path within this share of their mean distance from the most central.
_BUNDLE_SHARE = 0.5

# The model knows the next minutes better than the ways do. It is trusted for about this long, and while it
# is nearer to them than about this share of the distance sailed.
_TRUST_S = 5400.0
_AGREEMENT_SHARE = 0.4
_AGREEMENT_M = 250.0


class _Plans(NamedTuple):
    """[case, draw]"""

    way: Ints
    delay_s: Floats
    sailing_s: Floats
    first_pace: Floats


@dataclass(frozen=True)
class Voyages(Rows):
    """A `Distribution`."""

    ways: Ways
    moving: Bools
    delays_s: Floats  # [case, quantile]: until the ship sets out
    end_stray_m: Floats  # how far from the end of its way it may get there
    history: History
    shift_m: Floats  # [case, step, 2]: moves every path towards the model's own

    def draw(self, count: int, leads_s: Floats, seeds: Ints) -> Floats:
        uniform = uniforms(seeds, count, _STREAMS)
        plans = self._drawn_plans(uniform)
        paths_m = self._sail(plans, leads_s)
        paths_m += self._strayed_m(plans, paths_m, uniform)
        by_lead = weights(np.r_[0.0, self.history.timing.leads_s], leads_s, "linear")[:, 1:]
        return (paths_m + (by_lead @ self.shift_m)[:, None]).astype(np.float32)

    def leaning_to(self, path_m: Floats) -> Voyages:
        """The same, but nearer to the model's own paths for as long as those lead the same way."""
        leads_s = self.history.timing.leads_s
        central_m, arrival_s = self._central()
        apart_m = path_m - central_m
        disagreement = length(apart_m) / (_AGREEMENT_M + _AGREEMENT_SHARE * length(central_m))
        trust = np.exp(-leads_s / _TRUST_S - np.maximum.accumulate(disagreement, axis=1) ** 2)
        trust *= np.clip(1 - (leads_s / arrival_s[:, None]) ** 4, 0, 1) * self.moving[:, None]
        return replace(self, shift_m=trust[..., None] * apart_m)

    def forecast(self) -> Forecast:
        """The central path, with the ellipses that hold nine draws in ten."""
        history = self.history
        leads_s = history.timing.leads_s
        seeds = case_seeds(0, history.mmsi, history.issued_s)
        path_m = self._central()[0] + self.shift_m
        plans = self._drawn_plans(uniforms(seeds, _DRAWS, _STREAMS))
        leaves = (self.delays_s <= leads_s[-1]).mean(axis=1)
        leave_s = [
            np.interp(share / 2, DELAY_SHARES, own) for share, own in zip(leaves, self.delays_s, strict=True)
        ]
        return Forecast(
            path_m=path_m,
            spread_m=_covering_ellipses(self.draw(_DRAWS, leads_s, seeds) - path_m[:, None]),
            leave_probability=np.where(self.moving, np.nan, leaves),
            leave_s=np.where(self.moving, np.nan, leave_s),
            arrival_s=np.quantile(plans.delay_s + plans.sailing_s, _QUANTILES, axis=1).T,
        )

    def _central(self) -> tuple[Floats, Floats]:
        """The mean of the ways that lie near the most central one, and when that mean gets there."""
        share = self.ways.share
        every_way = np.broadcast_to(np.arange(share.shape[1]), share.shape)
        plans = self._plans(every_way, np.full((_STREAMS, *share.shape), 0.5))
        timing = self.history.timing
        paths_m = self._sail(plans, timing.leads_s)
        _, closeness = central_bundle(paths_m[:, :, timing.node_steps], share, share > 0, _BUNDLE_SHARE)
        weight = share * closeness
        weight /= weight.sum(axis=1, keepdims=True)
        arrival_s = (weight * (plans.delay_s + plans.sailing_s)).sum(axis=1)
        return np.einsum("cw,cwsi->csi", weight, paths_m), arrival_s

    def _drawn_plans(self, uniform: Floats) -> _Plans:
        cumulative = np.cumsum(self.ways.share, axis=1)
        way = (cumulative[:, None] < uniform[_WAY][..., None] * cumulative[:, None, -1:]).sum(axis=-1)
        return self._plans(way, uniform)

    def _plans(self, way: Ints, uniform: Floats) -> _Plans:
        ways = self.ways
        index = (np.arange(len(self))[:, None], way)
        moving = self.moving[:, None]
        # What the network says of a stopped ship's time is mostly its wait, which is drawn apart.
        usual = np.where(moving, ways.log_slowness[index], 0)
        scale = np.where(moving, ways.time_scale[index], _TIME_SCALE_FROM_BERTH)
        time_share = uniform[_TIME] * np.where(moving, ways.in_time[index], 1)
        log_slowness = np.clip(
            usual + scale * logit(time_share), usual - np.log(_MOST_HURRY), usual + np.log(_MOST_SLOWNESS)
        )
        first_pace = np.where(moving, ways.first_pace[index], 1) * np.exp(_PACE_SCALE * logit(uniform[_PACE]))
        rank = uniform[_DELAY] * (len(DELAY_SHARES) - 1)
        below = rank.astype(np.intp)
        sooner_s = self.delays_s[index[0], below]
        delay_s = sooner_s + (rank - below) * (self.delays_s[index[0], below + 1] - sooner_s)
        return _Plans(way, delay_s, ways.sailed_s[index] * np.exp(log_slowness), first_pace)

    def _sail(self, plans: _Plans, leads_s: Floats) -> Floats:
        """[case, draw, lead, 2]"""
        case = np.arange(len(self))[:, None, None]
        way = plans.way[..., None]
        delay_s = plans.delay_s[..., None]
        sailing_s = plans.sailing_s[..., None]
        first_pace = plans.first_pace[..., None]
        sailed_s = self.ways.sailed_s[case, way]
        memory_s = np.minimum(_PACE_MEMORY_S, sailing_s / 3)

        def at_first_pace_s(time_s: Floats) -> Floats:
            return -memory_s * np.expm1(-time_s / memory_s)

        # The later pace stays above zero, so no ship sails backwards.
        first_pace = np.minimum(first_pace, 0.9 * sailed_s / at_first_pace_s(sailing_s))
        later_s = sailing_s - at_first_pace_s(sailing_s)
        later_pace = (sailed_s - first_pace * at_first_pace_s(sailing_s)) / later_s
        under_way_s = np.maximum(leads_s - delay_s, 0)
        way_s = later_pace * under_way_s + (first_pace - later_pace) * at_first_pace_s(under_way_s)

        path_m = self.ways.path_m
        tick = np.minimum(way_s / TICK_S, path_m.shape[2] - 1)
        before = np.minimum(tick.astype(np.intp), path_m.shape[2] - 2)
        from_m = path_m[case, way, before]
        return from_m + (tick - before)[..., None] * (path_m[case, way, before + 1] - from_m)

    def _strayed_m(self, plans: _Plans, paths_m: Floats, uniform: Floats) -> Floats:
        """A ship is furthest from its way when it is far from both ends."""
        index = (np.arange(len(self))[:, None], plans.way)
        straying = self.ways.straying[index][..., None]
        to_go_m = length(paths_m - self.ways.end_m[index][:, :, None])
        stray_m = np.minimum(straying * length(paths_m), straying * to_go_m + self.end_stray_m[:, None, None])
        normal = ndtri(np.stack([uniform[_STRAY_AHEAD], uniform[_STRAY_ABEAM]], axis=-1))
        direction = normal * (2 * uniform[_STRAY_SIZE][..., None]) ** -_STRAY_TAIL
        return (stray_m + _LEAST_STRAY_M)[..., None] * direction[:, :, None]


def _covering_ellipses(errors_m: Floats) -> Floats:
    """From [case, draw, step, 2] to [case, step, 2, 2]."""
    # A few far draws should not set the shape.
    size_m = length(errors_m)
    usual_m = np.quantile(size_m, COVERAGE, axis=1, keepdims=True)
    capped_m = errors_m * np.minimum(usual_m / (size_m + 1e-9), 1)[..., None]
    covariance_m2 = np.einsum("cdsi,cdsj->csij", capped_m, capped_m) / errors_m.shape[1]
    shape_m = np.linalg.cholesky(covariance_m2 + _LEAST_SPREAD_M**2 * np.eye(2))
    reach = length(np.einsum("csij,cdsj->cdsi", np.linalg.inv(shape_m), errors_m))
    return shape_m * np.quantile(reach, COVERAGE, axis=1)[..., None, None]
