"""Ships far from every route that was forecast for them, and far from where ships sail.

The distance is measured in widths of the lane that the ship was in. A lane is narrow where the forecast's
ellipse is narrow, and where several ships have kept to one line, both where this ship was and where it was
due. In a lane that few ships use, a turn is no surprise.
"""

import numpy as np
import polars as pl

from wakecast.alerts.check import Check
from wakecast.alerts.findings import either, scored, tenths, whole
from wakecast.alerts.forecast_errors import forecast_errors, under_way_before
from wakecast.alerts.protocol import Rule
from wakecast.alerts.scene import Scene
from wakecast.alerts.surroundings import FAR_M, from_passages_m
from wakecast.core.arrays import Floats
from wakecast.tracks.windows import Cases

_LEADS_S = (600.0, 1200.0)
_PASSAGES_OF_A_LANE = 3
_NARROWEST_LANE_M = 20.0
_WIDEST_LANE_M = 600.0
_SHARE_OF_ELLIPSE = 0.15
_LEAST_OFF_M = 150.0
# Once a ship is clearly off its route, further metres count half.
_CLEARLY_OFF_M = 1200.0


class DepartureRule(Rule):
    kind = "departure"
    title = "Off its route"
    linger_s = 600.0

    def find(self, check: Check) -> pl.DataFrame:
        moving = check.fresh[check.scene.tracks.moving[check.fresh.row]]
        return pl.concat(self._departed_since(check.scene, moving, lead_s) for lead_s in _LEADS_S)

    def _departed_since(self, scene: Scene, cases: Cases, lead_s: float) -> pl.DataFrame:
        tracks = scene.tracks
        cases, earlier = under_way_before(scene, cases, lead_s)
        from_used_m = from_passages_m(scene, tracks.xyz[cases.row], tracks.time_s[earlier])

        # Most ships are on a well-used line, and need no closer look.
        is_off = from_used_m >= _LEAST_OFF_M
        cases = cases[is_off]
        earlier = earlier[is_off]
        from_used_m = from_used_m[is_off]

        # Passages that were known this early do not include the ship's own.
        known_s = tracks.time_s[earlier] - lead_s
        lane_m = _NARROWEST_LANE_M + _lane_width_m(scene, tracks.xyz[earlier], known_s)

        # A ship that cannot reach the level, whatever its forecast, needs none.
        can_alert = _tapered(from_used_m) >= self.level * lane_m
        cases = cases[can_alert]
        from_used_m = from_used_m[can_alert]
        errors = forecast_errors(scene, cases.row, earlier[can_alert])
        lane_m = lane_m[can_alert] + _lane_width_m(scene, errors.due_xyz, known_s[can_alert])

        off_m = np.minimum(errors.off_route_m, from_used_m)
        score = _tapered(off_m) / (lane_m + _SHARE_OF_ELLIPSE * errors.across_m)
        reason = pl.format(
            "It is {} km off the route that was forecast {} min ago, and {}{} km from water that ships use.",
            tenths(errors.off_route_m / 1000),
            whole(errors.lead_s / 60),
            either(from_used_m >= FAR_M, "over "),
            tenths(from_used_m / 1000),
        )
        return scored(scene, cases, score, reason)


def _lane_width_m(scene: Scene, xyz: Floats, known_s: Floats) -> Floats:
    return from_passages_m(scene, xyz, known_s, rank=_PASSAGES_OF_A_LANE, max_m=_WIDEST_LANE_M)


def _tapered(off_m: Floats) -> Floats:
    return np.minimum(off_m, (off_m + _CLEARLY_OFF_M) / 2)
