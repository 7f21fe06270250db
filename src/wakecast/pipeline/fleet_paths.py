"""The sampled paths of ships in any state, each from the distribution that suits it."""

from dataclasses import dataclass

import numpy as np
import shapely

from wakecast.core.arrays import Bools, Floats
from wakecast.core.distribution import Distribution
from wakecast.core.forecast import Forecast
from wakecast.core.history import STOPPED, History
from wakecast.core.seeds import case_seeds
from wakecast.leaving.distribution import Leaving
from wakecast.pipeline.ellipse_paths import EllipsePaths
from wakecast.pipeline.stopped import may_be_away


@dataclass(frozen=True)
class FleetPaths:
    """The distribution of some cases. Keep it to ask several questions, as making it runs the model."""

    history: History
    forecast: Forecast  # the ellipses of the ships that have neither of the next two
    of_moving: Distribution | None  # the forecaster's own
    of_stopped: Leaving | None

    def draw(self, count: int, leads_s: Floats, seed: int) -> Floats:
        """Equally likely paths [case, count, lead, 2], in each ship's frame."""
        history = self.history
        seeds = case_seeds(seed, history.mmsi, history.issued_s)
        drawn_m = np.empty((len(history), count, len(leads_s), 2), np.float32)
        from_ellipses = np.ones(len(history), bool)
        for own, rows in ((self.of_moving, history.moving), (self.of_stopped, history.state == STOPPED)):
            if own is not None:
                drawn_m[rows] = own.draw(count, leads_s, seeds[rows])
                from_ellipses[rows] = False
        ellipses = EllipsePaths(self.forecast[from_ellipses], history.timing, history.moving[from_ellipses])
        drawn_m[from_ellipses] = ellipses.draw(count, leads_s, seeds[from_ellipses])
        return drawn_m

    def is_elliptic(self, leads_s: Floats) -> Bools:
        """[case, lead]: whether the calibrated ellipse already is the 90% region."""
        elliptic = np.ones((len(self.history), len(leads_s)), bool)
        if self.of_moving is not None:
            elliptic[self.history.moving] = False
        if self.of_stopped is not None:
            elliptic[self.history.state == STOPPED] = ~may_be_away(self.of_stopped, leads_s)
        if self.forecast.branches is not None:
            elliptic[(self.forecast.branches.probability > 0).any(axis=1)] = False
        return elliptic

    def afloat_part(self, case: int, region_m: shapely.Geometry) -> shapely.Geometry:
        """The part of one case's region that is known not to be land."""
        return region_m
