"""Puts collisions into real traffic. One ship is altered, and the ship that it hits sails as it really did.

- `holds on`: it keeps its speed and, within a few degrees, its course, where really it kept clear.
- `turns`: it turns towards the other ship, and then sails straight.
- `drifts`: it sails its real track, but ever further to one side.
- `comes from afar`: another ship's real track in open water is turned and moved to end at the other ship.
"""

from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.spatial import KDTree

from wakecast.collision.clearance import Motion, closest_approaches
from wakecast.collision.hulls import Hulls
from wakecast.collision.meetings import Meetings, as_points, direction
from wakecast.collision.sailed import sailed_motion
from wakecast.core.arrays import Bools, Floats, Ints, Points, expand_ranges, length
from wakecast.core.geodesy import KNOT_M_S, Frames, wrap_360
from wakecast.core.schema import COLUMNS, numbers, time_column
from wakecast.tracks.tracks import Tracks
from wakecast.tracks.windows import Cases, cases_at, regular_cutoffs_s, rows_before

STYLES = ("holds on", "turns", "drifts", "comes from afar")
HOLDS_ON, TURNS, DRIFTS, FROM_AFAR = range(len(STYLES))

_TICKS_S = np.arange(0.0, 601.0, 5.0)
_SOONEST_S = 150.0
_LOOK_EVERY_S = 420.0
_LEAST_M_S = 4 * KNOT_M_S
_LEAST_CLOSING_M_S = 3 * KNOT_M_S
_PARTNERS = 6
_PARTNER_M = 6000.0
_SHARE_AT_REST = 0.2
# How often each style is chosen where several are possible.
_STYLE_ODDS = np.array([6.0, 1.0, 3.0])

_HOLDING_RAD = np.radians(4)
_HOLDING_SPEED_SHARE = 0.03
_TURNING_RAD = np.radians(60)
_TURNING_SPEED_SHARE = 0.08
_TURN_TAKES_S = (20.0, 90.0)
_MOST_DRIFT_M = 500.0
_MOST_DRIFT_SHARE = 0.25  # of the speed

OPEN_WATER_M = 2000.0  # no other ship is nearer
_AFAR_S = 2100.0
_SHARE_FROM_AFAR = 0.3  # of the chances, which are many
# An altered ship is silent for this long after its collision, and no ship has two within the longer time.
_SILENT_S = 1500.0
_APART_S = 4200.0
_FIRST_MADE_UP_MMSI = 100_000_000


class Collisions(NamedTuple):
    mmsi: Ints  # [collision, ship]; the altered ship first
    style: Ints
    start_s: Floats  # when the altered ship began to differ from its real self
    end_s: Floats  # when its middle meets the other's hull


def inject(tracks: Tracks, random: np.random.Generator) -> tuple[pl.DataFrame, Collisions]:
    """The reports with collisions in them, and what these are."""
    ships = cases_at(tracks, regular_cutoffs_s(*tracks.period, _LOOK_EVERY_S), 240.0)
    is_fit = length(tracks.velocity_m_s[ships.row]) >= _LEAST_M_S
    is_fit &= tracks.time_s[ships.row] - tracks.time_s[tracks.first_row(ships.row)] >= 300
    is_fit &= tracks.remaining_s(ships.row) >= _TICKS_S[-1] + 240
    # The fourth coordinate keeps the cut-offs apart.
    points = np.column_stack([tracks.xyz[ships.row], ships.cutoff_s * _PARTNER_M])
    nearest_m, _ = KDTree(points).query(points[is_fit], k=[2], distance_upper_bound=OPEN_WATER_M)
    alone = ships[is_fit][np.isinf(nearest_m[:, 0])]

    meetings = _partners(tracks, ships, points, is_fit, random)
    changed, near = _altered(tracks, meetings, random)
    moved, afar = _from_afar(tracks, alone, near, random)

    replaced = np.zeros(len(tracks), bool)
    for mmsi, start_s, end_s in zip(near.mmsi[:, 0], near.start_s, near.end_s, strict=True):
        rows = _rows_of_ship(tracks, mmsi)
        replaced[rows] |= (tracks.time_s[rows] > start_s) & (tracks.time_s[rows] < end_s + _SILENT_S)
    reports = pl.concat([tracks.reports.filter(~replaced), changed, moved])
    collisions = Collisions._make(map(np.concatenate, zip(near, afar, strict=True)))
    return reports[[name for name in COLUMNS if name in reports.columns]], collisions


def contact_s(tracks: Tracks, collisions: Collisions) -> Floats:
    """When the hulls first touch in the altered traffic. It is NaN if cleaning took a ship's track away."""
    meetings = Meetings.of(tracks, rows_at(tracks, collisions), collisions.end_s)
    ticks_s = np.arange(-240.0, 1.0, 5.0)
    motion = sailed_motion(tracks, meetings, ticks_s)
    touches = [
        closest_approaches(
            Motion(ticks_s[leg : leg + 2], motion.position_m[..., leg : leg + 2], motion.bow[..., [leg]]),
            meetings.hulls,
        ).clearance_m
        <= 0
        for leg in range(len(ticks_s) - 1)
    ]
    first_s = collisions.end_s + ticks_s[np.argmax(touches, axis=0)]
    return np.where(np.any(touches, axis=0), first_s, np.nan)


def rows_at(tracks: Tracks, collisions: Collisions) -> Ints:
    """[collision, ship]: the reports nearest in time."""
    pairs = zip(collisions.mmsi, collisions.end_s, strict=True)
    return np.array([[_row_at(tracks, mmsi, end_s) for mmsi in pair] for pair, end_s in pairs])


def _rows_of_ship(tracks: Tracks, mmsi: int) -> Ints:
    first_rows = tracks.bounds[:-1]
    own = np.flatnonzero(tracks.mmsi[first_rows] == mmsi)
    return expand_ranges(first_rows[own], np.diff(tracks.bounds)[own])[1]


def _row_at(tracks: Tracks, mmsi: int, time_s: float) -> int:
    rows = _rows_of_ship(tracks, mmsi)
    return int(rows[np.abs(tracks.time_s[rows] - time_s).argmin()])


def _partners(
    tracks: Tracks, ships: Cases, points: Floats, is_fit: Bools, random: np.random.Generator
) -> Meetings:
    """Each fit ship with its nearest moving ships, and now and then with those at rest."""
    strikers = np.flatnonzero(is_fit)
    is_heard = tracks.remaining_s(ships.row) >= _TICKS_S[-1] + 240
    found = []
    for moves in (True, False):
        targets = np.flatnonzero(is_heard & (tracks.moving[ships.row] == moves))
        asking = strikers if moves else strikers[random.random(len(strikers)) < _SHARE_AT_REST / 2]
        _, nearest = KDTree(points[targets]).query(points[asking], _PARTNERS, distance_upper_bound=_PARTNER_M)
        striker, rank = np.nonzero(nearest < len(targets))
        found.append(np.column_stack([asking[striker], targets[nearest[striker, rank]]]))
    rows = ships.row[np.concatenate(found)]
    rows = rows[tracks.mmsi[rows[:, 0]] != tracks.mmsi[rows[:, 1]]]
    return Meetings.of(tracks, rows, tracks.time_s[rows[:, 0]])


def _aim_m(hulls: Hulls, motion: Motion, random: np.random.Generator) -> Points:
    """[pair, tick]: a point of the second ship's hull."""
    along_m = hulls.ahead_m[:, 1] + random.uniform(-0.4, 0.4, len(hulls)) * hulls.length_m[:, 1]
    across_m = hulls.starboard_m[:, 1] + random.uniform(-0.5, 0.5, len(hulls)) * hulls.beam_m[:, 1]
    return motion.position_m[:, 1, 1:] + motion.bow[:, 1] * (along_m + 1j * across_m)[:, None]


def _altered(
    tracks: Tracks, meetings: Meetings, random: np.random.Generator
) -> tuple[pl.DataFrame, Collisions]:
    motion = sailed_motion(tracks, meetings, _TICKS_S)
    aim_m = _aim_m(meetings.hulls, motion, random)
    times_s = _TICKS_S[1:]
    own_m_s = meetings.velocity_m_s[:, :1]
    velocity_m_s = np.diff(motion.position_m) / np.diff(_TICKS_S)

    needed = aim_m / times_s / own_m_s
    turn_rad = np.abs(np.angle(needed))
    speed_share = np.abs(np.abs(needed) - 1)
    closes = np.abs(needed * own_m_s - velocity_m_s[:, 1]) >= _LEAST_CLOSING_M_S
    drift_m = aim_m - motion.position_m[:, 0, 1:]
    is_real_cpa = np.abs(drift_m) == np.abs(drift_m).min(axis=1, keepdims=True)
    may_drift = np.abs(drift_m) < np.minimum(_MOST_DRIFT_M, _MOST_DRIFT_SHARE * np.abs(own_m_s) * times_s)
    may_drift &= is_real_cpa & (np.abs(np.diff(velocity_m_s, axis=1)[:, 0]) >= _LEAST_CLOSING_M_S)
    may_drift &= np.abs(velocity_m_s[:, 0]) >= _LEAST_M_S
    possible = np.stack(
        [
            closes & (turn_rad < _HOLDING_RAD) & (speed_share < _HOLDING_SPEED_SHARE),
            closes & (turn_rad < _TURNING_RAD) & (speed_share < _TURNING_SPEED_SHARE),
            may_drift,
        ],
        axis=1,
    )
    possible &= (times_s >= _SOONEST_S) & (times_s < times_s[-1])

    # A random race, which the likelier styles win more often. No ship is in two collisions at once.
    pair, style = np.nonzero(possible.any(axis=2))
    order = np.argsort(random.exponential(1 / _STYLE_ODDS[style]))
    mmsi = tracks.mmsi[meetings.row]
    chosen = order[_one_at_a_time(mmsi[pair[order]], meetings.cutoff_s[pair[order]])]
    pair = pair[chosen]
    style = style[chosen]
    tick = (possible[pair, style] * random.random((len(pair), len(times_s)))).argmax(axis=1)

    first = meetings.row[pair, 0]
    start_s = tracks.time_s[first]
    takes_s = times_s[tick]
    collision, rows = expand_ranges(first + 1, np.minimum(tracks.last_row(first) - first, 400))
    # It is heard once more after the collision, so that its track reaches that moment.
    during = tracks.time_s[rows - 1] < (start_s + takes_s)[collision]
    collision = collision[during]
    rows = rows[during]
    plane = meetings.plane[pair[collision]]
    since_s = tracks.time_s[rows] - start_s[collision]

    turn_s = random.uniform(*_TURN_TAKES_S, len(pair))
    own_m_s = own_m_s[pair, 0]
    change_m_s = (aim_m[pair, tick] - own_m_s * takes_s) / (takes_s - turn_s / 2)
    turned, turned_s = _ramp(since_s, turn_s[collision])
    straight_m = own_m_s[collision] * since_s + change_m_s[collision] * turned_s
    straight_m_s = own_m_s[collision] + change_m_s[collision] * turned
    # No helmsman steers a perfect line.
    yaw_rad = random.exponential(0.012, len(pair))[collision] * random.normal(size=len(rows))
    straight_m_s *= np.exp(1j * yaw_rad) * (1 + random.normal(0, 0.008, len(rows)))
    straight_m += random.normal(0, 2, len(rows)) + 1j * random.normal(0, 2, len(rows))

    build_up_s = random.uniform(0.2, 1.0, len(pair)) * takes_s
    drift_m_s = drift_m[pair, tick] / (takes_s - build_up_s / 2)
    built_up, drifted_s = _ramp(since_s, build_up_s[collision])
    real_m = as_points(plane.project(tracks.xyz[rows, None]))[:, 0]
    drifts = style[collision] == DRIFTS
    position_m = np.where(drifts, real_m + drift_m_s[collision] * drifted_s, straight_m)
    real_m_s = as_points(tracks.velocity_m_s[rows])
    new_m_s = np.where(drifts, real_m_s + drift_m_s[collision] * built_up, straight_m_s)
    reports = _placed(tracks, rows, plane, position_m, new_m_s)
    return reports, Collisions(mmsi[pair], style, start_s, start_s + takes_s)


def _from_afar(
    tracks: Tracks, alone: Cases, near: Collisions, random: np.random.Generator
) -> tuple[pl.DataFrame, Collisions]:
    """`alone` are ships under way in open water. Each may be hit, and may lend its track."""
    lenders = alone.row[tracks.time_s[alone.row] - tracks.time_s[tracks.first_row(alone.row)] >= _AFAR_S]
    target = random.permutation(alone.row) if len(lenders) else lenders
    mmsi = np.concatenate([near.mmsi, np.repeat(tracks.mmsi[target, None], 2, axis=1)])
    is_free = _one_at_a_time(mmsi, np.r_[near.start_s, tracks.time_s[target]])[len(near.mmsi) :]
    target = target[is_free & (random.random(len(target)) < _SHARE_FROM_AFAR)]
    last = random.choice(lenders, len(target))
    turn = np.exp(2j * np.pi * random.random(len(target)))
    closing_m_s = np.abs(turn * as_points(tracks.velocity_m_s[last]) - as_points(tracks.velocity_m_s[target]))
    target, last, turn = (part[closing_m_s >= _LEAST_CLOSING_M_S] for part in (target, last, turn))

    def north_up(rows: Ints) -> Frames:
        return Frames.at(
            numbers(tracks.reports, "lat")[rows], numbers(tracks.reports, "lon")[rows], 0.0 * rows
        )

    first = rows_before(tracks, last, _AFAR_S)
    collision, rows = expand_ranges(first, last + 2 - first)
    # The two ships do not report in the same second.
    late_s = random.uniform(0, 60, len(target))
    end_s = tracks.time_s[target] + late_s
    hit = Meetings.of(tracks, np.column_stack([target, target]), end_s)
    aim_m = _aim_m(hit.hulls, sailed_motion(tracks, hit, np.array([-5.0, 0.0])), random)[:, 0]
    lent_m = as_points(north_up(last[collision]).project(tracks.xyz[rows, None]))[:, 0]
    position_m = turn[collision] * lent_m + aim_m[collision]
    velocity_m_s = turn[collision] * as_points(tracks.velocity_m_s[rows])
    new_mmsi = _FIRST_MADE_UP_MMSI + np.arange(len(target))
    reports = _placed(tracks, rows, hit.plane[collision], position_m, velocity_m_s).with_columns(
        time_column(tracks.time_s[rows] + (end_s - tracks.time_s[last])[collision]), mmsi=new_mmsi[collision]
    )
    mmsi = np.column_stack([new_mmsi, tracks.mmsi[target]])
    return reports, Collisions(mmsi, np.full(len(target), FROM_AFAR), end_s - _TICKS_S[-1], end_s)


def _one_at_a_time(mmsi: Ints, time_s: Floats) -> Bools:
    """First come, first served: which of these pairs find both of their ships free."""
    busy_s: dict[int, list[float]] = {}
    is_free = np.zeros(len(mmsi), bool)
    for number, (pair, at_s) in enumerate(zip(mmsi.tolist(), time_s.tolist(), strict=True)):
        if all(abs(at_s - other_s) > _APART_S for ship in pair for other_s in busy_s.get(ship, ())):
            is_free[number] = True
            for ship in pair:
                busy_s.setdefault(ship, []).append(at_s)
    return is_free


def _ramp(since_s: Floats, takes_s: Floats) -> tuple[Floats, Floats]:
    """A share that rises evenly from 0 to 1 in `takes_s`, and its integral over time."""
    share = np.minimum(since_s / takes_s, 1)
    return share, share**2 * takes_s / 2 + np.maximum(since_s - takes_s, 0)


def _placed(
    tracks: Tracks, rows: Ints, plane: Frames, position_m: Points, velocity_m_s: Points
) -> pl.DataFrame:
    """These reports with another position and motion. The heading turns as the course does."""
    lat, lon = plane.locate(np.stack([position_m.real, position_m.imag], axis=-1)[:, None])
    reports = tracks.reports[rows].with_columns(
        lat=lat[:, 0],
        lon=lon[:, 0],
        sog=(np.abs(velocity_m_s) / KNOT_M_S).round(1),
        cog=wrap_360(np.angle(velocity_m_s, deg=True).round(1)),
    )
    if "heading" not in reports.columns:
        return reports
    turn = direction(velocity_m_s) * as_points(tracks.velocity_m_s[rows]).conj()
    heading_deg = wrap_360((numbers(reports, "heading") + np.angle(turn, deg=True)).round())
    return reports.with_columns(pl.Series("heading", heading_deg).fill_nan(None))
