"""Ships that go unheard for much longer than they have lately, while others around them are still heard.

Ships also fall silent when they berth, or sail out of a receiver's range. So the score is highest for
a ship that was sure to sail on, into water from which ships have been heard.
"""

import numpy as np
import polars as pl

from wakecast.alerts.check import Check
from wakecast.alerts.findings import least_useful_score, scored, tenths, whole
from wakecast.alerts.protocol import Rule
from wakecast.alerts.scene import Scene
from wakecast.alerts.surroundings import from_passages_m, from_ships_m
from wakecast.core.arrays import Floats, Ints, length
from wakecast.core.history import UNDER_WAY
from wakecast.tracks.windows import Cases, longest_gap_s

_SILENT_AFTER_S = 180.0
_LEAST_TRACKED_S = 600.0

# A silence is measured in the ship's longest gap between reports in this time before it.
_GAP_WINDOW_S = 1200.0
_SHORTEST_GAP_S = 75.0
_LEAST_GAPS = 3

# A ship was sure to sail on if its forecast keeps this share of its speed, and is long for its ellipse.
_LEAD_S = 600.0
_LEAST_SHARE_OF_SPEED = 0.7
_LEAST_UNCERTAINTY_M = 100.0
_MAX_CONFIDENCE = 3.0

# This many neighbours must still be heard within this distance.
_NEIGHBOURS = 2
_RECEIVER_RANGE_M = 20_000.0
# Each of these distances halves the score: to those neighbours, and from the forecast to used water.
_NEIGHBOUR_SCALE_M = 2000.0
_USED_WATER_SCALE_M = 100.0


class SilenceRule(Rule):
    kind = "silence"
    title = "Gone silent"

    def find(self, check: Check) -> pl.DataFrame:
        scene = check.scene
        is_silent = check.age_s(check.present) > _SILENT_AFTER_S
        cases = _tracked_under_way(scene, check.due(check.present[is_silent]))
        usual_gap_s = np.maximum(longest_gap_s(scene.tracks, cases.row, _GAP_WINDOW_S), _SHORTEST_GAP_S)
        gaps = check.age_s(cases) / usual_gap_s
        is_unusual = gaps > _LEAST_GAPS
        cases = cases[is_unusual]

        heard = check.present[~is_silent]
        neighbour_m = from_ships_m(scene, cases, heard, rank=_NEIGHBOURS, max_m=_RECEIVER_RANGE_M)
        score = gaps[is_unusual] / (1 + neighbour_m / _NEIGHBOUR_SCALE_M)
        can_alert = (neighbour_m < _RECEIVER_RANGE_M) & (score * _MAX_CONFIDENCE >= least_useful_score(self))
        cases = cases[can_alert]
        neighbour_m = neighbour_m[can_alert]

        rows, row_of_case = np.unique(cases.row, return_inverse=True)
        score = score[can_alert] * _expectation_to_be_heard(scene, rows)[row_of_case]
        reason = pl.format(
            "It has not been heard for {} min while under way, though ships within {} km of it still are.",
            whole(check.age_s(cases) / 60),
            tenths(np.ceil(neighbour_m / 100) / 10),
        )
        return scored(scene, cases, score, reason)


def _tracked_under_way(scene: Scene, cases: Cases) -> Cases:
    tracks = scene.tracks
    tracked_s = tracks.time_s[cases.row] - tracks.time_s[tracks.first_row(cases.row)]
    return cases[(tracks.state[cases.row] == UNDER_WAY) & (tracked_s >= _LEAST_TRACKED_S)]


def _expectation_to_be_heard(scene: Scene, rows: Ints) -> Floats:
    """High where the forecast from a last report is sure that the ship sails on, into used water."""
    last_heard_s = scene.tracks.time_s[rows]
    history, forecast = scene.forecast(Cases(rows, last_heard_s))
    leads_s = history.timing.leads_s
    step = int(np.abs(leads_s - _LEAD_S).argmin())

    run_m = length(forecast.path_m[:, step])
    sails_on = run_m > _LEAST_SHARE_OF_SPEED * history.speed_m_s * leads_s[step]
    uncertainty_m = length(forecast.spread_m[:, step, 0]) + _LEAST_UNCERTAINTY_M
    confidence = np.where(sails_on, np.minimum(run_m / uncertainty_m, _MAX_CONFIDENCE), 0)

    due_xyz = history.frames.unproject(forecast.path_m[:, [step]])[:, 0]
    coverage = 1 / (1 + from_passages_m(scene, due_xyz, last_heard_s) / _USED_WATER_SCALE_M)
    return confidence * coverage
