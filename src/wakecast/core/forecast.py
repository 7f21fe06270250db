"""A forecast in the ship's frame."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from wakecast.core.arrays import Bools, Floats, Ints, Rows
from wakecast.core.history import SPEED_UNKNOWN, STOPPED, History

COVERAGE = 0.9

# The stated default: each half-axis grows by a share of the distance sailed, and by a drift.
_FLOOR_M = 15.0
_SHARE_OF_RUN = np.array([0.45, 0.35])
_DRIFT_M_S = 0.3
_STOPPED_DRIFT_M_S = 0.03
_UNKNOWN_SPEED_M_S = 8.0


@dataclass(frozen=True)
class Branches(Rows):
    """Other routes that a ship may take, likeliest first. The forecast has the rest of the probability."""

    probability: Floats  # [case, branch]; zero where there is none
    path_m: Floats  # [case, branch, step, 2]


@dataclass(frozen=True)
class Support(Rows):
    """The past passages that a forecast leaned on most. Shapes start [case, passage]."""

    weight: Floats  # its share in the forecast; zero where there is none
    path_m: Floats  # [.., point, 2], from where it came closest to the ship
    mmsi: Ints
    age_s: Floats
    backwards: Bools


@dataclass(frozen=True)
class Forecast(Rows):
    path_m: Floats  # [case, step, 2]
    spread_m: Floats  # [case, step, 2, 2]: maps the unit circle to the 90% ellipse around the path
    branches: Branches | None = None
    support: Support | None = None

    @classmethod
    def along(cls, history: History, path_m: Floats) -> Forecast:
        """Paths with the default ellipses, which training then sizes."""
        return cls(path_m, default_spread_m(history))

    def moved_to(self, path_m: Floats) -> Forecast:
        """With other paths, and ellipses grown to hold the old ones."""
        return replace(
            self, path_m=path_m, spread_m=self.spread_m * (1 + self.reach(path_m))[..., None, None]
        )

    def reach(self, truth_m: Floats) -> Floats:
        """How far out the truth lies, in ellipses: at most 1 is inside."""
        (a, b), (c, d) = np.moveaxis(self.spread_m, (-2, -1), (0, 1))
        ahead, starboard = np.moveaxis(truth_m - self.path_m, -1, 0)
        return np.hypot(d * ahead - b * starboard, a * starboard - c * ahead) / np.abs(a * d - b * c)

    def ellipses(self) -> tuple[Floats, Floats, Floats]:
        """The major and minor half-axes in metres, and the major one's angle off the bow in radians."""
        (a, b), (c, d) = np.moveaxis(self.spread_m.astype(np.float64), (-2, -1), (0, 1))
        along, across, joint = a * a + b * b, c * c + d * d, a * c + b * d
        major_m = np.sqrt((along + across) / 2 + np.hypot((along - across) / 2, joint))
        minor_m = np.minimum(np.abs(a * d - b * c) / major_m, major_m)
        return major_m, minor_m, np.arctan2(2 * joint, along - across) / 2


def default_spread_m(history: History, leads_s: Floats | None = None) -> Floats:
    """Ellipses for a forecaster that has no opinion of its own."""
    growth_m_s = history.speed_m_s[:, None] * _SHARE_OF_RUN + _DRIFT_M_S
    growth_m_s[history.state == STOPPED] = _STOPPED_DRIFT_M_S
    growth_m_s[history.state == SPEED_UNKNOWN] = _UNKNOWN_SPEED_M_S
    leads_s = history.timing.leads_s if leads_s is None else leads_s
    half_axes_m = _FLOOR_M + growth_m_s[:, None] * leads_s[:, None]
    return half_axes_m[..., None] * np.eye(2)
