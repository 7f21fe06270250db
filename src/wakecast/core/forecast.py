"""A forecast in the ship's frame."""

from dataclasses import dataclass, replace

import numpy as np

from wakecast.core.arrays import Bools, Floats, Ints, Rows
from wakecast.core.history import SPEED_UNKNOWN, STOPPED, History

COVERAGE = 0.9

# The default ellipse: each half-axis grows by a share of the distance sailed, and by a drift.
_FLOOR_M = 15.0
_SHARE_OF_RUN = np.array([0.45, 0.35])  # ahead, and to starboard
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
    """The past passages that a forecast is mostly based on. Shapes start [case, passage]."""

    weight: Floats  # its share in the forecast; zero where there is none
    path_m: Floats  # [.., point, 2], from where it came closest to the ship
    mmsi: Ints
    age_s: Floats
    backwards: Bools


@dataclass(frozen=True)
class Forecast(Rows):
    """What a forecaster returns: for each case, a path with a 90% ellipse at each step.

    Positions are metres from the ship's last report: first ahead, then to starboard.

    Attributes:
        path_m: The most likely path, as `[case, step, 2]`.
        spread_m: Matrices `[case, step, 2, 2]` that map the unit circle to the ellipse around each point.
        branches: Other routes that the ship may take, if the forecaster finds any.
        support: The past passages that the forecast is based on, if the forecaster uses any.
        leave_probability: For each stopped ship, the probability that it leaves within the horizon. It is
            NaN for other ships. A forecaster does not set it.
        leave_s: When each stopped ship will have left, after its last report, if it does leave by then.
        arrival_s: When each ship gets to its known destination, as `[case, 3]`: at the earliest, most likely,
            and at the latest. It is NaN for a ship that is there. A forecaster does not set it.

    Example:
        >>> def dead_reckoning(history):
        ...     path_m = history.dead_reckoning_m(history.timing.leads_s)
        ...     return wakecast.Forecast.along(history, path_m)
    """

    path_m: Floats
    spread_m: Floats
    branches: Branches | None = None
    support: Support | None = None
    leave_probability: Floats | None = None
    leave_s: Floats | None = None
    arrival_s: Floats | None = None

    @classmethod
    def along(cls, history: History, path_m: Floats) -> Forecast:
        """Give paths the default ellipses. Training then adjusts their size.

        Args:
            history: The cases that are forecast.
            path_m: Their paths, as `[case, step, 2]`.

        Returns:
            The forecast.
        """
        return cls(path_m, default_spread_m(history))

    def moved_to(self, path_m: Floats) -> Forecast:
        """Replace the paths, and grow each ellipse so that it still holds the old one.

        Args:
            path_m: The new paths, as `[case, step, 2]`.

        Returns:
            A new forecast.
        """
        growth = 1 + self.reach(path_m)
        return replace(self, path_m=path_m, spread_m=self.spread_m * growth[..., None, None])

    def reach(self, truth_m: Floats) -> Floats:
        """Measure how far positions are from the path, in units of the ellipse.

        Args:
            truth_m: The positions, as `[case, step, 2]`.

        Returns:
            The distances, as `[case, step]`. A position at 1 or less is inside its ellipse.
        """
        # The inverse of each matrix [[a, b], [c, d]] is written out, which is faster than a solver.
        (a, b), (c, d) = np.moveaxis(self.spread_m, (-2, -1), (0, 1))
        determinant = a * d - b * c
        ahead_m, starboard_m = np.moveaxis(truth_m - self.path_m, -1, 0)
        return np.hypot(d * ahead_m - b * starboard_m, a * starboard_m - c * ahead_m) / np.abs(determinant)

    def ellipses(self) -> tuple[Floats, Floats, Floats]:
        """Describe the ellipses by their axes.

        Returns:
            The major and the minor half-axis in metres, and the angle of the major axis off the bow in
                radians. Each is `[case, step]`.
        """
        (a, b), (c, d) = np.moveaxis(self.spread_m.astype(np.float64), (-2, -1), (0, 1))
        # The half-axes are the roots of the eigenvalues of the matrix times its transpose.
        along_m2 = a * a + b * b
        across_m2 = c * c + d * d
        joint_m2 = a * c + b * d
        major_m = np.sqrt((along_m2 + across_m2) / 2 + np.hypot((along_m2 - across_m2) / 2, joint_m2))
        minor_m = np.minimum(np.abs(a * d - b * c) / major_m, major_m)
        angle_rad = np.arctan2(2 * joint_m2, along_m2 - across_m2) / 2
        return major_m, minor_m, angle_rad


def default_spread_m(history: History, leads_s: Floats | None = None) -> Floats:
    """Ellipses for a forecaster that does not estimate its own uncertainty."""
    growth_m_s = history.speed_m_s[:, None] * _SHARE_OF_RUN + _DRIFT_M_S
    growth_m_s[history.state == STOPPED] = _STOPPED_DRIFT_M_S
    growth_m_s[history.state == SPEED_UNKNOWN] = _UNKNOWN_SPEED_M_S
    leads_s = history.timing.leads_s if leads_s is None else leads_s
    half_axes_m = _FLOOR_M + growth_m_s[:, None] * leads_s[:, None]
    return half_axes_m[..., None] * np.eye(2)


def widened(spread_m: Floats, radius_m: Floats) -> Floats:
    """The ellipses, with an independent error of this radius added."""
    circles_m2 = radius_m[..., None, None] ** 2 * np.eye(2)
    return np.linalg.cholesky(spread_m @ spread_m.swapaxes(-1, -2) + circles_m2)
