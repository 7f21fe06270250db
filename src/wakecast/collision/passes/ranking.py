"""How serious a pass was: against the passes around it, by speed and size, and by what followed."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from wakecast.collision.colregs import HEAD_ON, meeting_kinds
from wakecast.collision.hulls import LARGE_M
from wakecast.collision.meetings import direction
from wakecast.collision.passes.aftermath import Signs
from wakecast.collision.passes.company import HARBOUR_CRAFT
from wakecast.collision.passes.measuring import Passes
from wakecast.collision.passes.routine import Routine
from wakecast.core.arrays import Bools, Floats, Ints, Rows
from wakecast.core.geodesy import KNOT_M_S
from wakecast.core.schema import SHIP_TYPES
from wakecast.tracks.tracks import Tracks

# A pass is compared with the nearest ones. Another size or angle counts as so much more distance.
_COMPARED = 20
_LEAST_COMPARED = 5
_AROUND_M = 5000.0
_PER_DOUBLING_OF_LENGTH_M = 2000.0
_OPPOSITE_COURSES_M = 3000.0

_NARROWEST_CHANNEL_M = 100.0
_WIDEST_CHANNEL_M = 700.0
# With nothing to compare with, ships are expected to keep this many times the clearance that is close, or
# half of the lane if that is less.
_EXPECTED_OF_CLOSE = 2.0
_WEIGHT_OF_EXPECTED = 2.0  # in passes
_BRISK_M_S = 10 * KNOT_M_S
_MOST_STAKE = 1.5
_WEIGHT_BY_TYPE = np.array([HARBOUR_CRAFT.get(name, 1.0) for name in SHIP_TYPES])
# Where ships meet all day, the narrowest of those meetings is still seamanship.
_HALVINGS_FOR_CHANNEL_MEETING = 1.0
# A normal pass is no nearer than all but this share of those around it.
_TIGHT_SHARE = 0.1
_LEAST_SCORE = 0.05
_SCORE_PER_SIGN = 10.0


@dataclass(frozen=True)
class Ranking(Rows):
    usual_m: Floats  # the median clearance of like passes nearby; NaN if there are too few
    kind: Ints  # index into `KINDS`
    signs: Signs
    score: Floats  # zero for a pass that is normal there


def rank(tracks: Tracks, routine: Routine, passes: Passes, signs: Signs, chosen: Bools) -> Ranking:
    """Of the chosen passes. All of them show what is usual."""
    others_m = _clearances_nearby_m(passes, chosen)
    passes = passes[chosen]
    signs = signs[chosen]
    count = np.isfinite(others_m).sum(axis=1)
    has_usual = count >= _LEAST_COMPARED
    faster_m_s = passes.velocity_m_s[np.arange(len(passes)), np.abs(passes.velocity_m_s).argmax(axis=1)]
    lane_m = routine.lane_width_m(passes.xyz, direction(faster_m_s), tracks.mmsi[passes.row])
    # Where ships often pass each other this near, the water is confined too.
    in_channel = has_usual | (lane_m < _WIDEST_CHANNEL_M)
    kind = meeting_kinds(passes.velocity_m_s, in_channel)

    expected_m = np.minimum(_EXPECTED_OF_CLOSE * passes.close_m, np.maximum(lane_m, _NARROWEST_CHANNEL_M) / 2)
    tight_m = np.minimum(_quantile(others_m, count, _TIGHT_SHARE) + passes.uncertainty_m / 2, expected_m)
    trust = count / (count + _WEIGHT_OF_EXPECTED)
    normal_m = expected_m * (tight_m / expected_m) ** trust
    # Doubt counts against a pass, so that bad data does not come first.
    halvings = np.log2(normal_m / (passes.clearance_m + passes.uncertainty_m))
    # Water that too few ships have shown to be wide may be a channel too.
    may_be_channel = in_channel | np.isinf(lane_m)
    is_channel_meeting = may_be_channel & (kind == HEAD_ON) & (passes.clearance_m > 0)
    halvings -= _HALVINGS_FOR_CHANNEL_MEETING * is_channel_meeting
    score = np.maximum(halvings, 0) * _stakes(passes)
    sign_count = 1 + signs.fell_silent.any(axis=1)
    score += _SCORE_PER_SIGN * sign_count * signs.of_collision
    return Ranking(
        usual_m=np.where(has_usual, _quantile(others_m, count, 0.5), np.nan),
        kind=kind,
        signs=signs,
        score=np.where(score >= _LEAST_SCORE, score, 0),
    )


def _clearances_nearby_m(passes: Passes, chosen: Bools) -> Floats:
    """[chosen pass, other pass], from the least up, and infinite where there are no more."""
    course = direction(passes.velocity_m_s)
    has_stopped_ship = (course == 0).any(axis=1)
    features_m = np.column_stack(
        [
            passes.xyz,
            _PER_DOUBLING_OF_LENGTH_M * np.log2(np.sort(passes.hulls.length_m, axis=1)),
            _OPPOSITE_COURSES_M / 2 * (course[:, 0] * course[:, 1].conj()).real,
            _AROUND_M * has_stopped_ship,
        ]
    )
    _, nearest = KDTree(features_m).query(features_m[chosen], _COMPARED + 1, distance_upper_bound=_AROUND_M)
    # The nearest is the pass itself.
    return np.sort(np.append(passes.clearance_m, np.inf)[nearest[:, 1:]], axis=1)


def _quantile(sorted_m: Floats, count: Ints, share: float) -> Floats:
    return sorted_m[np.arange(len(count)), (share * count).astype(np.intp)]


def _stakes(passes: Passes) -> Floats:
    """One for a ship of 100 m that closes at 10 knots."""
    speed = np.minimum(passes.closing_m_s / _BRISK_M_S, _MOST_STAKE)
    size = np.minimum(np.sqrt(passes.hulls.length_m.max(axis=1) / LARGE_M), _MOST_STAKE)
    return speed * size * _WEIGHT_BY_TYPE[passes.hulls.ship_type].min(axis=1)
