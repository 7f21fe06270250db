"""Ships that go unheard for much longer than they have lately, while others around them are still heard.

Ships also fall silent when they berth, or sail out of a receiver's reach. So the score is highest for
one that was sure to sail on, into water from which ships have been heard.
"""

import numpy as np
import polars as pl

from wakecast.alerts.alerts import SILENCE
from wakecast.alerts.anomalies.wording import found, tenths, whole
from wakecast.alerts.scene import Scene
from wakecast.alerts.surroundings import from_routes_m, from_ships_m
from wakecast.core.arrays import length
from wakecast.core.history import UNDER_WAY
from wakecast.tracks.windows import Cases, longest_gap_s

_LATELY_S = 1200.0
_LEAST_TRACKED_S = 600.0
_SHORTEST_GAP_S = 75.0
_LEAST_GAPS = 3
_LEAD_S = 600.0
_LEAST_PACE = 0.7
_LEAST_DOUBT_M = 100.0
_SUREST = 3.0
_WITNESSES, _EARSHOT_M = 2, 20_000.0
# The distances, to the witnesses and from the forecast to used water, that halve the score.
_WITNESS_M, _HEARD_WATER_M = 2000.0, 100.0


def silences(scene: Scene, cases: Cases, heard: Cases) -> pl.DataFrame:
    tracks = scene.tracks
    tracked_s = tracks.time_s[cases.row] - tracks.time_s[tracks.first_row(cases.row)]
    cases = cases[(tracks.state[cases.row] == UNDER_WAY) & (tracked_s >= _LEAST_TRACKED_S)]
    gaps = (cases.cutoff_s - tracks.time_s[cases.row]) / np.maximum(
        longest_gap_s(tracks, cases.row, _LATELY_S), _SHORTEST_GAP_S
    )
    cases, gaps = cases[gaps > _LEAST_GAPS], gaps[gaps > _LEAST_GAPS]

    rows, own = np.unique(cases.row, return_inverse=True)
    history, forecast = scene.forecast(Cases(rows, tracks.time_s[rows]))
    step = int(np.abs(history.timing.leads_s - _LEAD_S).argmin())
    run_m = length(forecast.path_m[:, step])
    due_xyz = history.frames.unproject(forecast.path_m[:, [step]])[:, 0]
    sails_on = run_m > _LEAST_PACE * history.speed_m_s * history.timing.leads_s[step]
    sureness = sails_on * np.minimum(
        run_m / (length(forecast.spread_m[:, step, 0]) + _LEAST_DOUBT_M), _SUREST
    )
    in_reach = 1 / (1 + from_routes_m(scene, due_xyz, tracks.time_s[rows]) / _HEARD_WATER_M)

    witness_m = from_ships_m(scene, cases, heard, _WITNESSES, _EARSHOT_M)
    score = gaps * (sureness * in_reach)[own] * (witness_m < _EARSHOT_M) / (1 + witness_m / _WITNESS_M)
    reason = pl.format(
        "It has not been heard for {} min while under way, though ships within {} km of it still are.",
        whole((cases.cutoff_s - tracks.time_s[cases.row]) / 60),
        tenths(np.ceil(witness_m / 100) / 10),
    )
    return found(scene, SILENCE, cases, score, reason)
