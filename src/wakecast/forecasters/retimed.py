"""Serves any forecaster at another horizon or step than its own."""

from dataclasses import replace

import numpy as np

from wakecast.core.arrays import Floats
from wakecast.core.distribution import Distribution
from wakecast.core.forecast import Forecast, widened
from wakecast.core.history import History
from wakecast.core.interpolation import weights
from wakecast.core.timing import Timing
from wakecast.forecasters.architecture import Architecture
from wakecast.forecasters.protocol import Forecaster, Needs

# Before the first step, ellipses grow as this power of the lead: much of the error is that of the position.
_EARLY_GROWTH = 0.5
# Past the horizon, a ship may be off in any direction by this share of what it can have sailed since.
_SHARE_OF_UNSEEN_RUN = 0.7
# The last velocity is the mean over this share of the horizon, as a single step may be noisy.
_LAST_SHARE = 0.1


def retimed(forecaster: Forecaster, timing: Timing) -> Forecaster:
    """The forecaster at this timing. It runs anew only to see further, and only if it can."""
    if timing.horizon_s > forecaster.timing.horizon_s:
        return forecaster.extended(timing) or ReadOff(forecaster, timing)
    return ReadOff(forecaster, timing)


class ReadOff(Forecaster):
    """Reads another forecaster's answer at other leads. Past its horizon, ships keep their last velocity."""

    def __init__(self, source: Forecaster, timing: Timing) -> None:
        super().__init__(timing, source.settings)
        self.source = source
        self.pretrained = source.pretrained
        self._path_weights = _path_weights(source.timing, timing.leads_s)
        self._spread_weights = _spread_weights(source.timing, timing.leads_s)

    @property
    def needs(self) -> Needs:
        needs = self.source.needs
        return replace(needs, timing=needs.timing or self.source.timing)

    def forecast(self, history: History) -> Forecast:
        own = self.source.forecast(history)
        branches = own.branches
        if branches is not None:
            branches = replace(branches, path_m=self._path_weights @ branches.path_m)
        path_m = self._path_weights @ own.path_m
        spread_m = np.einsum("ls,csij->clij", self._spread_weights, own.spread_m, optimize=True)
        beyond_s = self.timing.leads_s - self.source.timing.horizon_s
        beyond = beyond_s > 0
        unseen_run_m = history.speed_m_s[:, None] * beyond_s[beyond]
        spread_m[:, beyond] = widened(spread_m[:, beyond], _SHARE_OF_UNSEEN_RUN * unseen_run_m)
        return replace(own, path_m=path_m, spread_m=spread_m, branches=branches)

    def architecture(self) -> Architecture | None:
        return self.source.architecture()

    def distribution(self, history: History) -> Distribution | None:
        if self.timing.horizon_s > self.source.timing.horizon_s:
            return None
        return self.source.distribution(history)


def _path_weights(own: Timing, leads_s: Floats) -> Floats:
    """The matrix [lead, own step] that draws a path from the last report through the own steps, and on."""
    times_s = np.r_[0.0, own.leads_s]
    last_span_s = _LAST_SHARE * own.horizon_s
    before, end = weights(times_s, np.array([own.horizon_s - last_span_s, own.horizon_s]), "linear")
    beyond_s = np.maximum(leads_s - own.horizon_s, 0)[:, None]
    matrix = weights(times_s, leads_s, "quadratic") + beyond_s * (end - before) / last_span_s
    return matrix[:, 1:]


def _spread_weights(own: Timing, leads_s: Floats) -> Floats:
    early = np.minimum(leads_s / own.step_s, 1) ** _EARLY_GROWTH
    late = np.maximum(leads_s / own.horizon_s, 1)
    return weights(own.leads_s, leads_s, "linear") * (early * late)[:, None]
