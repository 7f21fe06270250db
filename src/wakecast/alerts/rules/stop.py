"""Ships that stop where they were expected to sail on, and ships that drift."""

import numpy as np
import polars as pl

from wakecast.alerts.check import Check
from wakecast.alerts.findings import either, least_useful_score, scored, tenths, whole
from wakecast.alerts.forecast_errors import forecast_errors, under_way_before
from wakecast.alerts.protocol import Rule
from wakecast.alerts.surroundings import from_berths_m, from_passages_m, from_ships_m
from wakecast.core.arrays import Bools, Floats, Ints, length
from wakecast.core.geodesy import KNOT_M_S, angle_deg, compass_axes, wrap_180
from wakecast.core.history import UNDER_WAY
from wakecast.core.schema import numbers
from wakecast.tracks.tracks import Tracks
from wakecast.tracks.windows import Cases, rows_before

LEAD_S = 600.0
_LEAST_UNCERTAINTY_M = 200.0
_SHARE_OF_ELLIPSE = 0.25
# A ship that is forecast to gain more than this has an ellipse that more than makes up for it.
_MAX_SPEED_GAIN_KN = 2.0
# A stop counts for less this near to a ship at rest, or to a place where a ship has stopped before.
_BERTH_M = 300.0
_OLD_BERTH_M = 200.0
# It counts half where the second nearest passage is `_FAIRWAY_M` away.
_PASSAGES_OF_A_FAIRWAY = 2
_FAIRWAY_M = 150.0
_OPEN_WATER_M = 1000.0

_DRIFT_S = 1800.0
_SWING_M = 200.0  # how far a ship at anchor can move
_MAX_SWINGS = 3  # a longer drift scores no higher
_ANCHORAGE_M = 1000.0
_FASTEST_DRIFT_KN = 2.5
_SIDEWAYS_DEG = 45.0

_NOT_UNDER_COMMAND = 2  # an AIS navigational status
_NOT_UNDER_COMMAND_FACTOR = 5.0
_BREAKDOWN_SCORE = 10.0


class StopRule(Rule):
    kind = "stop"
    title = "Stopped or drifting"
    linger_s = 1800.0

    def find(self, check: Check) -> pl.DataFrame:
        slow = check.fresh[check.scene.tracks.state[check.fresh.row] != UNDER_WAY]
        return pl.concat([_stops(check, slow, least_useful_score(self)), _drifts(check, slow)])


def _stops(check: Check, cases: Cases, least_score: float) -> pl.DataFrame:
    """Scores how far short of its forecast a ship is. A fairway where no ship has stopped counts most."""
    scene = check.scene
    tracks = scene.tracks
    cases, earlier = under_way_before(scene, cases, LEAD_S)
    now = tracks.reports[cases.row]
    before = tracks.reports[earlier]
    lead_s = tracks.time_s[cases.row] - tracks.time_s[earlier]
    broke_down = _is_not_under_command(now) & ~_is_not_under_command(before)
    longest_run_m = (numbers(before, "sog") + _MAX_SPEED_GAIN_KN) * KNOT_M_S * lead_s
    most_short_m = longest_run_m - length(tracks.xyz[cases.row] - tracks.xyz[earlier])

    # Most ships stop where others do. Once one cannot reach the level, it needs no closer look.
    weight = 1 / (1 + np.nan_to_num(numbers(now, "sog")) ** 2)
    chosen = np.ones(len(cases), bool)
    for place_weight in (_away_from_berths, _in_a_fairway, _away_from_ships_at_rest):
        weight[chosen] *= place_weight(check, cases[chosen], tracks.time_s[earlier[chosen]])
        chosen = broke_down | (weight * most_short_m / _LEAST_UNCERTAINTY_M >= least_score)
    errors = forecast_errors(scene, cases.row[chosen], earlier[chosen])

    score = weight[chosen] * errors.short_m / (_SHARE_OF_ELLIPSE * errors.along_m + _LEAST_UNCERTAINTY_M)
    breakdown_score = np.where(broke_down[chosen] & (errors.short_m > _BERTH_M), _BREAKDOWN_SCORE, 0)
    reason = pl.format(
        "It has all but stopped, {} km short of its forecast: {} min ago it was making {} kn{}.",
        tenths(errors.short_m / 1000),
        whole(lead_s[chosen] / 60),
        tenths(numbers(before, "sog")[chosen]),
        either(broke_down[chosen], ", and now it reports that it is not under command"),
    )
    return scored(scene, cases[chosen], np.maximum(score, breakdown_score), reason)


def _away_from_berths(check: Check, cases: Cases, known_s: Floats) -> Floats:
    xyz = check.scene.tracks.xyz[cases.row]
    return from_berths_m(check.scene, xyz, known_s, _OLD_BERTH_M) / _OLD_BERTH_M


def _in_a_fairway(check: Check, cases: Cases, known_s: Floats) -> Floats:
    xyz = check.scene.tracks.xyz[cases.row]
    from_m = from_passages_m(check.scene, xyz, known_s, rank=_PASSAGES_OF_A_FAIRWAY, max_m=_OPEN_WATER_M)
    return 1 / (1 + from_m / _FAIRWAY_M)


def _away_from_ships_at_rest(check: Check, cases: Cases, _known_s: Floats) -> Floats:
    return from_ships_m(check.scene, cases, check.at_rest, max_m=_BERTH_M) / _BERTH_M


def _drifts(check: Check, cases: Cases) -> pl.DataFrame:
    """Scores ships that move further than they could swing at anchor: sideways, or not under command."""
    scene = check.scene
    tracks = scene.tracks
    start = rows_before(tracks, cases.row, _DRIFT_S)
    has_moved = length(tracks.xyz[cases.row] - tracks.xyz[start]) > _SWING_M
    cases = cases[has_moved]
    start = start[has_moved]
    halfway = rows_before(tracks, cases.row, _DRIFT_S / 2)

    now = tracks.reports[cases.row]
    axes = compass_axes(numbers(now, "lat"), numbers(now, "lon"))
    moved_m = np.einsum("cij,cj->ci", axes, tracks.xyz[cases.row] - tracks.xyz[start])
    elapsed_s = tracks.time_s[cases.row] - tracks.time_s[start]
    speed_kn = length(moved_m) / elapsed_s / KNOT_M_S
    direction_deg = angle_deg(moved_m)
    never_under_way = (tracks.state[[start, halfway]] != UNDER_WAY).all(axis=0)
    is_slow = never_under_way & (speed_kn < _FASTEST_DRIFT_KN) & (elapsed_s >= _DRIFT_S / 2)

    is_sideways = _heads_elsewhere(tracks, [start, halfway, cases.row], direction_deg)
    adrift = is_slow & is_sideways
    isolation = np.zeros(len(cases))
    isolation[adrift] = from_ships_m(scene, cases[adrift], check.at_rest, max_m=_ANCHORAGE_M) / _ANCHORAGE_M
    not_under_command = _is_not_under_command(now)
    weight = np.where(not_under_command, _NOT_UNDER_COMMAND_FACTOR, isolation)
    swings = np.minimum(length(moved_m) / _SWING_M, _MAX_SWINGS)
    reason = pl.format(
        "It is drifting towards {}° at {} kn, {}.",
        whole(direction_deg).str.zfill(3),
        tenths(speed_kn),
        either(
            not_under_command,
            "and reports that it is not under command",
            "which is not the way that it heads",
        ),
    )
    return scored(scene, cases, np.where(is_slow, swings * weight, 0), reason)


def _heads_elsewhere(tracks: Tracks, moments: list[Ints], direction_deg: Floats) -> Bools:
    """Whether each ship's heading differs from its direction of movement at all of these reports."""
    headings_deg = np.stack([numbers(tracks.reports[rows], "heading") for rows in moments])
    least_angle_deg = np.abs(wrap_180(headings_deg - direction_deg)).min(axis=0)
    return least_angle_deg > _SIDEWAYS_DEG


def _is_not_under_command(reports: pl.DataFrame) -> Bools:
    return numbers(reports, "status") == _NOT_UNDER_COMMAND
