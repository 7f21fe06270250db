"""Ships that have left a lane, and are outside both the water that they were expected in and used water.

The distance counts against an allowance, which is small where the forecast's paths keep to used water and
the lane ahead is narrow. The constants were fitted to departures that were put into training traffic.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from wakecast.alerts.check import Check
from wakecast.alerts.expected_water import expected_water
from wakecast.alerts.findings import either, scored, tenths, whole
from wakecast.alerts.protocol import Rule
from wakecast.alerts.scene import Scene
from wakecast.alerts.surroundings import FAR_M, from_passages_m, is_on_used_water, lane_width_m
from wakecast.core.arrays import Floats, Ints, Rows, expand_ranges, length
from wakecast.core.history import UNDER_WAY
from wakecast.core.schema import SHIP_TYPES, numbers, ship_type
from wakecast.tracks.tracks import Tracks
from wakecast.tracks.windows import Cases, rows_before

# A ship is compared with its last few forecasts. They are made by the clock, so that many checks share each.
_FORECASTS = 4
_FORECAST_EVERY_S = 300.0
_LEAST_FORECASTS_PER_HORIZON = 3

# Only a ship that was in a lane, and is now this far from every passage, needs a forecast.
_WIDEST_LANE_M = 300.0
_LEAST_OFF_M = 250.0
# Once a ship is clearly off its route, further metres count for little.
_CLEARLY_OFF_M = 700.0
_FURTHER_POWER = 0.1
# A ship that is much nearer to used water than to its forecast has probably taken another route.
_OTHER_ROUTE_POWER = 0.25

_ALLOWANCE_M = 450.0
_NARROWEST_LANE_M = 30.0
_LEAST_UNUSED_SHARE = 0.03
_UNUSED_POWER = 0.75

# A ship that was slow lately is manoeuvring, and fast craft and some types roam. None is bound to a route.
_STEADY_S = 600.0
_MANOEUVRING_KN = 2.0
_ON_PASSAGE_KN = 6.0
_FAST_KN = 10.0
_ROAMING_TYPES = [SHIP_TYPES.index(name) for name in ("fishing", "pleasure")]
_ROAMING_WEIGHT = 0.5
# A ship slows down to turn into a side channel or a dock. It counts by the share of its speed that it kept.
_LEAST_KEPT_SHARE = 0.4
_FULL_KEPT_SHARE = 0.9


@dataclass(frozen=True)
class Departures(Rows):
    """Each compares a ship at a cut-off with one earlier forecast."""

    cases: Cases
    earlier: Ints  # the report from which the forecast was made
    outside_m: Floats
    from_used_m: Floats
    score: Floats


class DepartureRule(Rule):
    kind = "departure"
    title = "Off its route"
    linger_s = 600.0

    def find(self, check: Check) -> pl.DataFrame:
        tracks = check.scene.tracks
        found = find_departures(check.scene, check.fresh[tracks.moving[check.fresh.row]])
        lead_s = tracks.time_s[found.cases.row] - tracks.time_s[found.earlier]
        reason = pl.format(
            "It is {} km off the routes forecast {} min ago, and {}{} km from water that ships use.",
            tenths(found.outside_m / 1000),
            whole(lead_s / 60),
            either(found.from_used_m >= FAR_M, "over "),
            tenths(found.from_used_m / 1000),
        )
        return scored(check.scene, found.cases, found.score, reason)


def find_departures(scene: Scene, cases: Cases) -> Departures:
    tracks = scene.tracks
    cases, earlier = _in_a_lane_before(scene, cases)
    from_used_m = from_passages_m(scene, tracks.xyz[cases.row], tracks.time_s[earlier])
    is_off = from_used_m >= _LEAST_OFF_M
    cases = cases[is_off]
    earlier = earlier[is_off]
    from_used_m = from_used_m[is_off]

    expected = expected_water(scene, cases.row, earlier)
    off_m = np.minimum(expected.outside_m, from_used_m)
    tapered_m = np.minimum(off_m, _CLEARLY_OFF_M * (off_m / _CLEARLY_OFF_M) ** _FURTHER_POWER)
    allowance_m = _ALLOWANCE_M * np.sqrt(1 + expected.lane_m / _NARROWEST_LANE_M)
    allowance_m *= (_LEAST_UNUSED_SHARE + expected.unused_share) ** _UNUSED_POWER
    score = tapered_m / allowance_m * _route_keeping(tracks, earlier)
    score = score * _speed_kept(tracks, cases.row, earlier)
    score /= np.maximum(expected.outside_m / from_used_m, 1) ** _OTHER_ROUTE_POWER
    return Departures(cases, earlier, expected.outside_m, from_used_m, score)


def _in_a_lane_before(scene: Scene, cases: Cases) -> tuple[Cases, Ints]:
    """The cases that may have left a lane, once for each earlier report to forecast from; and those rows."""
    tracks = scene.tracks
    horizon_s = scene.model.timing.horizon_s
    every_s = min(_FORECAST_EVERY_S, horizon_s / _LEAST_FORECASTS_PER_HORIZON)

    # Most ships are on water that was in use before any of these forecasts.
    oldest_s = tracks.time_s[cases.row] - (_FORECASTS + 1) * every_s
    cases = cases[~is_on_used_water(scene, tracks.xyz[cases.row], oldest_s)]

    steps_back = np.tile(np.arange(1, _FORECASTS + 1), len(cases))
    cases = cases[np.arange(len(cases)).repeat(_FORECASTS)]
    now_s = tracks.time_s[cases.row]
    earlier = rows_before(tracks, cases.row, now_s % every_s + steps_back * every_s)
    lead_s = now_s - tracks.time_s[earlier]
    can_forecast = (lead_s >= every_s) & (lead_s <= horizon_s) & (tracks.state[earlier] == UNDER_WAY)
    cases = cases[can_forecast]
    earlier = earlier[can_forecast]

    rows, row_of_case = np.unique(earlier, return_inverse=True)
    in_lane = lane_width_m(scene, tracks.xyz[rows], tracks.time_s[rows], _WIDEST_LANE_M) < _WIDEST_LANE_M
    return cases[in_lane[row_of_case]], earlier[in_lane[row_of_case]]


def _route_keeping(tracks: Tracks, rows: Ints) -> Floats:
    """How strictly each ship can be expected to keep to a route, up to 1."""
    reports = tracks.reports[rows]
    before = tracks.reports[rows_before(tracks, rows, _STEADY_S)]
    slower_kn = np.nan_to_num(np.minimum(numbers(reports, "sog"), numbers(before, "sog")))
    roams = np.isin(ship_type(numbers(reports, "vessel_type")), _ROAMING_TYPES)
    by_speed = slower_kn.clip(_MANOEUVRING_KN, _ON_PASSAGE_KN) / _ON_PASSAGE_KN
    by_speed /= np.sqrt(np.maximum(numbers(reports, "sog") / _FAST_KN, 1))
    return np.where(roams, _ROAMING_WEIGHT * by_speed, by_speed)


def _speed_kept(tracks: Tracks, rows: Ints, earlier: Ints) -> Floats:
    """1 for a ship that has not slowed down at any time since the earlier report."""
    case, between = expand_ranges(earlier, rows - earlier + 1)
    first_m_s = length(tracks.velocity_m_s[earlier])
    slowest_m_s = first_m_s.copy()
    np.minimum.at(slowest_m_s, case, length(tracks.velocity_m_s[between]))
    return (slowest_m_s / first_m_s).clip(_LEAST_KEPT_SHARE, _FULL_KEPT_SHARE) / _FULL_KEPT_SHARE
