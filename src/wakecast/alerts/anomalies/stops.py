"""Ships that stop where they were expected to sail on, and ships that drift."""

import numpy as np
import polars as pl

from wakecast.alerts.alerts import STOP
from wakecast.alerts.anomalies.hindsight import earlier, look_back
from wakecast.alerts.anomalies.wording import found, tenths, whole
from wakecast.alerts.scene import Scene
from wakecast.alerts.surroundings import from_berths_m, from_routes_m, from_ships_m
from wakecast.core.arrays import length
from wakecast.core.geodesy import KNOT_M_S, angle_deg, compass_axes, wrap_180
from wakecast.core.history import UNDER_WAY
from wakecast.core.schema import numbers
from wakecast.tracks.windows import Cases, rows_before

_LEAD_S = 600.0
_LEAST_DOUBT_M = 200.0
_SHARE_OF_ELLIPSE = 0.25
# A stop counts for less within these distances of a ship at rest, and of a place where one has lain.
_BERTH_M, _OLD_BERTH_M = 300.0, 200.0
# It counts half where the second nearest passage is this far away.
_PASSAGES_OF_A_FAIRWAY = 2
_FAIRWAY_M = 150.0
_OPEN_WATER_M = 1000.0

_DRIFT_S = 1800.0
_SWING_M = 200.0
_ANCHORAGE_M = 1000.0
_FASTEST_DRIFT_KN = 2.5
_SIDEWAYS_DEG = 45.0

_NOT_UNDER_COMMAND = 2
_HELPLESS_FACTOR = 5.0
_BREAKDOWN_SCORE = 10.0


def stops(scene: Scene, cases: Cases, at_rest: Cases) -> pl.DataFrame:
    """How far short of the forecast, for its doubt. It counts most in a fairway where no ship has stopped."""
    tracks = scene.tracks
    cases, then = earlier(scene, cases[tracks.state[cases.row] != UNDER_WAY], _LEAD_S)
    seen, last = look_back(scene, cases.row, then), tracks.reports[cases.row]
    xyz, known_s = tracks.xyz[cases.row], tracks.time_s[then]
    score = seen.short_m / (_SHARE_OF_ELLIPSE * seen.along_m + _LEAST_DOUBT_M)
    score /= 1 + np.nan_to_num(numbers(last, "sog")) ** 2
    score *= np.minimum(from_ships_m(scene, cases, at_rest) / _BERTH_M, 1)
    score *= from_berths_m(scene, xyz, known_s, _OLD_BERTH_M) / _OLD_BERTH_M
    score /= 1 + from_routes_m(scene, xyz, known_s, _PASSAGES_OF_A_FAIRWAY, _OPEN_WATER_M) / _FAIRWAY_M
    before = tracks.reports[then]
    broke_down = (numbers(last, "status") == _NOT_UNDER_COMMAND) & (
        numbers(before, "status") != _NOT_UNDER_COMMAND
    )
    score = np.maximum(score, _BREAKDOWN_SCORE * (broke_down & (seen.short_m > _BERTH_M)))
    reason = pl.format(
        "It has all but stopped, {} km short of its forecast: {} min ago it was making {} kn{}.",
        tenths(seen.short_m / 1000),
        whole(seen.lead_s / 60),
        tenths(numbers(before, "sog")),
        pl.Series(["", ", and now it reports that it is not under command"])[broke_down.astype(int)],
    )
    return found(scene, STOP, cases, score, reason)


def drifts(scene: Scene, cases: Cases, at_rest: Cases) -> pl.DataFrame:
    """Carried one way while it points another, or says that it is helpless, further than it could swing."""
    tracks = scene.tracks
    cases = cases[tracks.state[cases.row] != UNDER_WAY]
    then = rows_before(tracks, cases.row, _DRIFT_S)
    moved_xyz = tracks.xyz[cases.row] - tracks.xyz[then]
    far = length(moved_xyz) > _SWING_M
    cases, then, moved_xyz = cases[far], then[far], moved_xyz[far]

    halfway, last = rows_before(tracks, cases.row, _DRIFT_S / 2), tracks.reports[cases.row]
    moved_m = np.einsum("cij,cj->ci", compass_axes(numbers(last, "lat"), numbers(last, "lon")), moved_xyz)
    elapsed_s = tracks.time_s[cases.row] - tracks.time_s[then]
    speed_kn = length(moved_m) / elapsed_s / KNOT_M_S
    slow = (
        (tracks.state[[then, halfway]] != UNDER_WAY).all(axis=0)
        & (speed_kn < _FASTEST_DRIFT_KN)
        & (elapsed_s >= _DRIFT_S / 2)
    )
    headings_deg = np.stack([numbers(tracks.reports[rows], "heading") for rows in (then, halfway, cases.row)])
    sideways = (np.abs(wrap_180(headings_deg - angle_deg(moved_m))) > _SIDEWAYS_DEG).all(axis=0)
    alone = np.minimum(from_ships_m(scene, cases, at_rest) / _ANCHORAGE_M, 1)
    helpless = numbers(last, "status") == _NOT_UNDER_COMMAND
    score = (
        slow
        * np.minimum(length(moved_m) / _SWING_M, 3)
        * np.where(helpless, _HELPLESS_FACTOR, sideways * alone)
    )
    reason = pl.format(
        "It is drifting towards {}° at {} kn, {}.",
        whole(angle_deg(moved_m)).str.zfill(3),
        tenths(speed_kn),
        pl.Series(["which is not the way that it heads", "and reports that it is not under command"])[
            helpless.astype(int)
        ],
    )
    return found(scene, STOP, cases, score, reason)
