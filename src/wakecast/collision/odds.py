"""How likely two ships are to pass within a distance.

Each ship's sampled paths are paired with the other's. But a forecast knows nothing of the other ship, and
real ships give way. So a network, trained on how ships really passed, corrects the share of close pairings.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit

from wakecast.collision import features
from wakecast.collision.clearance import Approaches
from wakecast.collision.forecast_paths import SAMPLES, sampled_xyz, ticks_between
from wakecast.collision.meetings import Meetings, direction, faster_first, is_making_way
from wakecast.collision.network import HABIT_DISTANCES_M, HABIT_KINDS, HABITS, base_odds, log_odds
from wakecast.collision.pairs import closest, find_pairs
from wakecast.collision.room import Room
from wakecast.core.arrays import Arrays, Bools, Floats, Ints, Rows, length, squash
from wakecast.core.errors import SettingError
from wakecast.core.interpolation import weights
from wakecast.parallel.compiled import compiled
from wakecast.tracks.tracks import Tracks
from wakecast.tracks.windows import Cases

if TYPE_CHECKING:
    from wakecast.pipeline.predictor import Predictor

MAX_WITHIN_M = 20_000.0

# Sample `n` of one ship is paired with the samples `n + shift` of the other.
_SHIFTS = (0, 11, 21)
_PAIRINGS = SAMPLES * len(_SHIFTS)
_QUANTILES = np.array([0, 0.05, 0.15, 0.3, 0.5, 0.7, 0.9])
# The network sees the share of pairings within these multiples of the distance.
_MULTIPLES = np.array([0.35, 0.6, 0.8, 1.0, 1.25, 1.7, 3.0])
# The pairing that stands for a close pass, by its rank among all.
_TELLING_RANK = _PAIRINGS // 4

# On traffic that it has not learned from, the network is a little too sure. This scales its log odds.
_CAUTION = 0.85

_RISK_MULTIPLE = 1.5
_RISK_MARGIN_M = 60.0
# No sampled path that matters is faster than this factor and this gain allow.
_MAX_SPEED_FACTOR = 1.3
_MAX_SPEED_GAIN_M_S = 2.5

# Ships travel together if they are this near, and either move alike or were as near five minutes ago.
_TOGETHER_M = 400.0
_ALIKE_M_S = 0.75
_EARLIER_S = 300.0


@dataclass(frozen=True)
class Pairings(Rows):
    """How close the sampled paths of each pair come, within a window of time."""

    meetings: Meetings
    least_m: Floats  # [pair, pairing], between the reported positions
    telling: Approaches  # one of the closer pairings
    room: Room
    context: Floats  # the inputs that do not depend on the distance asked about
    weights: Arrays  # of the network

    def inputs(self, within_m: Floats) -> Floats:
        """Those of the network `odds`, for each pair's distance."""
        limits_m = within_m[:, None] * _MULTIPLES
        count = np.count_nonzero(self.least_m[:, None] < limits_m[..., None], axis=2)
        quantiles_m = np.sort(self.least_m)[:, (_QUANTILES * _PAIRINGS).astype(np.intp)]
        return features.as_inputs(
            [
                np.log((count + 0.5) / (_PAIRINGS - count + 0.5)),
                np.log(within_m),
                np.log((quantiles_m + 5) / within_m[:, None]),
                np.log((self.meetings.apart_m + 5) / within_m),
                self.context,
            ]
        )

    def habits(self, within_m: Floats) -> Floats:
        """[pair, habit]: how far each local habit applies. Each is for a kind of pair and a distance."""
        velocity_m_s = self.telling.velocity_m_s
        are_opposed = (velocity_m_s[:, 0] * velocity_m_s[:, 1].conj()).real < 0
        kind = 2 * self.meetings.hulls.is_large.sum(axis=1) + are_opposed
        by_distance = weights(np.log(HABIT_DISTANCES_M), np.log(within_m), "linear")
        return (np.eye(HABIT_KINDS)[kind, :, None] * by_distance[:, None]).reshape(len(self), HABITS)

    def probability(self, within_m: Floats) -> Floats:
        said = log_odds(self.weights, self.inputs(within_m)) + self.habits(within_m) @ self.weights["habits"]
        return expit(_CAUTION * said)


def check_distance(within_m: float) -> None:
    if not 0 < within_m <= MAX_WITHIN_M:
        raise SettingError(f"the distance must be above 0 and at most {MAX_WITHIN_M:,.0f} m, not {within_m}")


def at_risk_m(within_m: float) -> float:
    """A pair has some risk if one of its pairings comes this near."""
    return _RISK_MULTIPLE * within_m + _RISK_MARGIN_M


def pairings_at_risk(
    predictor: Predictor, ships: Cases, within_m: float, start_s: float, end_s: float
) -> Pairings:
    """The pairs that may pass within the distance. `ships` are all ships, sorted by cut-off."""
    tracks = predictor.builder.tracks
    risky_m = at_risk_m(within_m)
    near = ships[_in_reach_of_another(tracks, ships, risky_m, end_s)]
    ticks_s = ticks_between(start_s, end_s)
    xyz = sampled_xyz(predictor, near, ticks_s)
    middle_xyz = xyz.mean(axis=1, dtype=np.float64).astype(np.float32)
    radius_m = length(xyz - middle_xyz[:, None]).max(axis=1) + risky_m / 2
    pairs = find_pairs(middle_xyz, radius_m, near.cutoff_s, is_making_way(tracks, near.row))
    pairs = faster_first(tracks, near, pairs)
    least_m = _least_distances(xyz, pairs)

    at_risk = np.flatnonzero(least_m.min(axis=1) < risky_m)
    meetings = Meetings.of_pairs(tracks, near, pairs[at_risk])
    apart = ~_travel_together(tracks, meetings)
    kept = at_risk[apart]
    return _pairings(predictor, ships, meetings[apart], xyz, pairs[kept], least_m[kept], ticks_s)


def close_pass_probability(predictor: Predictor, ships: Cases, meetings: Meetings, end_s: float) -> Floats:
    """That the hulls of each pair pass within its `close_m`, from now to `end_s`."""
    ticks_s = ticks_between(0.0, end_s)
    xyz = sampled_xyz(predictor, Cases(meetings.row.ravel(), np.repeat(meetings.cutoff_s, 2)), ticks_s)
    pairs = np.arange(2 * len(meetings)).reshape(-1, 2)
    pair, pairing = np.divmod(np.arange(len(meetings) * _PAIRINGS), _PAIRINGS)
    passes = _approaches(meetings[pair], xyz, pairs[pair], pairing, ticks_s)
    clearance_m = passes.clearance_m.reshape(-1, _PAIRINGS)
    # The network knows distances between antennas. What the hulls usually take of that is added back.
    hulls_m = np.median(passes.antennas_m.reshape(-1, _PAIRINGS) - clearance_m, axis=1).clip(min=0)
    least_m = np.maximum(clearance_m + hulls_m[:, None], 0)
    pairings = _pairings(predictor, ships, meetings, xyz, pairs, least_m, ticks_s)
    return pairings.probability(meetings.close_m + hulls_m)


def _pairings(
    predictor: Predictor,
    ships: Cases,
    meetings: Meetings,
    xyz: Floats,
    pairs: Ints,
    least_m: Floats,
    ticks_s: Floats,
) -> Pairings:
    start_s = ticks_s[0]
    end_s = ticks_s[-1]
    telling = _approaches(meetings, xyz, pairs, np.argsort(least_m)[:, _TELLING_RANK], ticks_s)
    holding_on = meetings.holding_on(start_s, end_s)
    room = Room.at(predictor.builder, ships, meetings, telling.place_m, np.median(least_m, axis=1))
    course = direction(telling.velocity_m_s)
    context = features.as_inputs(
        [
            np.tile(squash(np.array([start_s, end_s]), 60.0), (len(meetings), 1)),
            squash(telling.time_s, 30.0),
            squash(telling.time_s - start_s, 30.0),
            squash(end_s - telling.time_s, 30.0),
            squash(np.abs(telling.velocity_m_s), 1.0),
            (course[:, 0] * course[:, 1].conj()).real,
            squash(holding_on.antennas_m, 20.0),
            squash(holding_on.time_s, 30.0),
            *features.of_ships(meetings),
            *features.of_sides(meetings),
            *features.of_room(room),
        ]
    )
    return Pairings(meetings, least_m, telling, room, context, predictor.model.passing or base_odds())


def _approaches(meetings: Meetings, xyz: Floats, pairs: Ints, pairing: Ints, ticks_s: Floats) -> Approaches:
    """Of one pairing for each pair."""
    sample, shift = np.divmod(pairing, len(_SHIFTS))
    samples = np.column_stack([sample, (sample + np.array(_SHIFTS)[shift]) % SAMPLES])
    return meetings.along(ticks_s, meetings.in_plane(xyz[pairs, samples]))


@compiled
def _least_distances(xyz: Floats, pairs: Ints) -> Floats:
    least_m = np.empty((len(pairs), _PAIRINGS), np.float32)
    for pair in range(len(pairs)):
        one = xyz[pairs[pair, 0]]
        other = xyz[pairs[pair, 1]]
        for pairing in range(_PAIRINGS):
            sample, shift = divmod(pairing, len(_SHIFTS))
            least_m[pair, pairing], _ = closest(one[sample], other[(sample + _SHIFTS[shift]) % SAMPLES])
    return least_m


def _in_reach_of_another(tracks: Tracks, ships: Cases, within_m: float, end_s: float) -> Ints:
    moves = is_making_way(tracks, ships.row)
    top_speed_m_s = _MAX_SPEED_FACTOR * length(tracks.velocity_m_s[ships.row]) + _MAX_SPEED_GAIN_M_S
    reach_m = np.where(moves, top_speed_m_s, 0) * (ships.cutoff_s + end_s - tracks.time_s[ships.row])
    # Each ship counts as standing still for two ticks, with its reach as its radius.
    xyz = np.stack([tracks.xyz[ships.row]] * 2, axis=1)
    radius_m = np.stack([reach_m + within_m / 2] * 2, axis=1)
    return np.unique(find_pairs(xyz, radius_m, ships.cutoff_s, moves))


def _travel_together(tracks: Tracks, meetings: Meetings) -> Bools:
    """A tow, an escort, or the echo of a ship under another number."""
    earlier = meetings.as_known_earlier(tracks, _EARLIER_S)
    have_a_past = (earlier.age_s >= _EARLIER_S / 2).all(axis=1)
    # Where the ships were at one moment, though they reported at different ones.
    earlier_m = earlier.position_m - earlier.age_s.mean(axis=1, keepdims=True) * earlier.velocity_m_s
    were_near = have_a_past & (np.abs(earlier_m[:, 1] - earlier_m[:, 0]) < _TOGETHER_M)
    return (meetings.apart_m < _TOGETHER_M) & ((meetings.closing_m_s < _ALIKE_M_S) | were_near)
