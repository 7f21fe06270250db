"""Puts what the model of leaving expects into the forecasts of stopped ships."""

from dataclasses import dataclass, replace

import numpy as np

from wakecast.core.arrays import Bools, Floats, length
from wakecast.core.forecast import COVERAGE, Forecast
from wakecast.core.history import STOPPED, History
from wakecast.core.seeds import case_seeds
from wakecast.leaving.distribution import Leaving

# A ship is off its berth for about this long before it counts as having left.
_CASTING_OFF_S = 180.0
# The second furthest of 19 draws is further than a new draw nine times in ten.
_DRAWS = 19
_COVERING_RANK = 17


def may_be_away(leaving: Leaving, leads_s: Floats) -> Bools:
    """[case, lead]: whether leaving is so likely that an ellipse around the berth cannot hold the ship."""
    return leaving.probability(leads_s + _CASTING_OFF_S) > 1 - COVERAGE


@dataclass(frozen=True)
class StoppedForecast:
    """What the table says of the stopped ships among some cases."""

    leave_probability: Floats
    leave_s: Floats
    # Most ships are sure enough to stay that they keep their plain forecast. These three are for the others.
    may_leave: Bools
    path_m: Floats
    radius_m: Floats

    @classmethod
    def of(cls, history: History, leaving: Leaving) -> StoppedForecast:
        """Both have a row for each stopped ship."""
        leads_s = history.timing.leads_s
        may_leave = may_be_away(leaving, leads_s[-1:])[:, 0]
        path_m = leaving[may_leave].path_m(leads_s)
        radius_m: Floats = np.zeros(path_m.shape[:2])
        if may_leave.any():
            radius_m = _covering_radius_m(history[may_leave], leaving[may_leave], path_m)
        return cls(leaving.probability(leads_s[-1:])[:, 0], leaving.median_s, may_leave, path_m, radius_m)

    def put_into(self, history: History, forecast: Forecast) -> Forecast:
        """Both have a row for each case, stopped or not."""
        stopped = np.flatnonzero(history.state == STOPPED)
        leave_probability = np.full(len(history), np.nan)
        leave_probability[stopped] = self.leave_probability
        leave_s = np.full(len(history), np.nan)
        leave_s[stopped] = self.leave_s

        rows = stopped[self.may_leave]
        path_m = forecast.path_m.copy()
        path_m[rows] = self.path_m
        spread_m = forecast.spread_m.copy()
        spread_m[rows] = np.maximum(spread_m[rows], self.radius_m[..., None, None] * np.eye(2))
        return replace(
            forecast, path_m=path_m, spread_m=spread_m, leave_probability=leave_probability, leave_s=leave_s
        )


def _covering_radius_m(history: History, leaving: Leaving, path_m: Floats) -> Floats:
    """[case, step]: how far from the served path nine in ten of the drawn paths are."""
    timing = history.timing
    drawn_m = leaving.draw(_DRAWS, timing.nodes_s, case_seeds(0, history.mmsi, history.issued_s))
    apart_m = length(drawn_m - path_m[:, None, timing.node_steps])
    return np.sort(apart_m, axis=1)[:, _COVERING_RANK] @ timing.between_nodes.T
