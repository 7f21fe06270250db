"""What happens if nobody acts, and whether that is a danger or the normal way of passing there.

Three steps each pass fewer pairs on. A sweep finds the ships whose courses come near each other. A small
network screens them by their motion. A second network scores the rest, knowing also their routes and their
room; routes are forecast only where they could make the score count. Both networks were trained to tell real
meetings from collisions that were put into the same traffic.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from wakecast.collision import features
from wakecast.collision.clearance import Approaches
from wakecast.collision.colregs import HEAD_ON, meeting_kinds
from wakecast.collision.forecast_paths import route_xyz, ticks_between
from wakecast.collision.hulls import Hulls
from wakecast.collision.meetings import Meetings, faster_first, is_making_way
from wakecast.collision.network import base_weights, log_odds
from wakecast.collision.pairs import find_pairs
from wakecast.collision.room import Room, from_passages_m
from wakecast.core.arrays import Bools, Floats, Ints, Rows, length, squash
from wakecast.core.geodesy import KNOT_M_S, compass_axes, to_lat_lon
from wakecast.core.schema import SHIP_TYPES
from wakecast.tracks.tracks import Tracks
from wakecast.tracks.windows import Cases

if TYPE_CHECKING:
    from wakecast.pipeline.predictor import Predictor

# The sweep gives each ship this radius: a share of its length, and one of its run for the first minutes.
_RADIUS_M = 20.0
_RADIUS_SHARE_OF_LENGTH = 0.75
_RADIUS_SHARE_OF_RUN = 0.2
_RADIUS_GROWS_S = 150.0

_LEAST_CLOSING_M_S = 1.5 * KNOT_M_S
_LEAST_TCPA_S = 5.0
_ALIKE_M = 10.0
_ACT_BY_S = 240.0
_PART_BY_S = 120.0
# However rare a wider pass is at its place, it is no danger.
_WIDEST_CLOSE_MULTIPLE = 2.0
_BERTHED_M_S = 2 * KNOT_M_S
_USED_M = 150.0
_PLAIN_CLOSING_M_S = 4 * KNOT_M_S
# These come alongside other ships as their job.
_WORKING_TYPES = [SHIP_TYPES.index(name) for name in ("tug or tow", "service")]
_SCORE_AT_EVEN_ODDS = 4.0
# Of 11,000 pairs in US waters, with collisions put in, no pair that counted gained more than a factor of 1.4.
_MOST_GAIN_FROM_ROUTES = 2.5
_MAX_SCREENED = 2000  # at one cut-off; those with the highest odds are kept


@dataclass(frozen=True)
class Converging(Rows):
    """Pairs whose present courses bring them near each other."""

    meetings: Meetings
    holding_on: Approaches

    @classmethod
    def found_among(cls, tracks: Tracks, ships: Cases, ahead_s: float) -> Converging:
        pairs = faster_first(tracks, ships, _sweep(tracks, ships, ahead_s))
        meetings = Meetings.of_pairs(tracks, ships, pairs)
        meetings = meetings[meetings.closing_m_s >= _LEAST_CLOSING_M_S]
        holding_on = meetings.holding_on(0.0, ahead_s)
        cpa_is_ahead = (holding_on.time_s >= _LEAST_TCPA_S) & (holding_on.time_s < ahead_s)
        return cls(meetings, holding_on)[cpa_is_ahead]

    @property
    def must_act(self) -> Bools:
        """Pairs that will soon pass close at speed, and have no job alongside each other."""
        meetings = self.meetings
        is_close = self.holding_on.clearance_m < meetings.close_m
        is_soon = self.holding_on.time_s <= _ACT_BY_S
        is_working = np.isin(meetings.hulls.ship_type, _WORKING_TYPES).any(axis=1)
        return is_close & is_soon & (meetings.closing_m_s >= _PLAIN_CLOSING_M_S) & ~is_working

    def screened(self) -> Converging:
        """Those that are worth a forecast."""
        logits = log_odds(base_weights("screen"), self.inputs())
        passed = np.flatnonzero((logits > 0) | self.must_act)
        cutoff_s = self.meetings.cutoff_s[passed]
        order = np.lexsort([-logits[passed], cutoff_s])
        rank = np.arange(len(order)) - np.searchsorted(cutoff_s[order], cutoff_s[order])
        return self[passed[order[rank < _MAX_SCREENED]]]

    def inputs(self) -> Floats:
        """Those of the network `screen`."""
        meetings = self.meetings
        return features.as_inputs(
            [
                *features.of_approach(meetings, self.holding_on),
                *features.of_ships(meetings),
                *features.of_hulls(meetings),
                *features.of_sides(meetings),
            ]
        )


@dataclass(frozen=True)
class Encounters(Converging):
    """Pairs that converge, with their closest approach along their routes and with their room."""

    on_route: Approaches
    room: Room
    on_used_route: Bools  # either ship is
    motion: Floats  # the inputs of the network `screen`
    context: Floats  # the inputs of the network `danger` that need no forecast

    @classmethod
    def of(
        cls, predictor: Predictor, ships: Cases, pairs: Converging, ahead_s: float, least_score: float = 0.0
    ) -> Encounters:
        """Pairs that are no plain danger, and stay far below `least_score` on any route, are left out."""
        builder = predictor.builder
        meetings = pairs.meetings
        holding_on = pairs.holding_on
        room = Room.at(builder, ships, meetings, holding_on.place_m, holding_on.antennas_m)
        both_xyz = builder.tracks.xyz[meetings.row.ravel()]
        off_track_m = from_passages_m(builder, both_xyz, np.repeat(meetings.cutoff_s, 2), ranks=2)
        off_track_m = off_track_m.reshape(len(meetings), 2, 2)
        context = features.as_inputs(
            [
                *features.of_the_past(builder.tracks, meetings),
                *features.of_room(room),
                squash(off_track_m.reshape(len(meetings), 4), 20.0),
            ]
        )
        on_used_route = off_track_m[..., -1].min(axis=1) < _USED_M
        straight = cls(meetings, holding_on, holding_on, room, on_used_route, pairs.inputs(), context)
        kept = straight[(straight._score_bound() >= least_score) | straight._has_no_excuse]
        return replace(kept, on_route=route_approaches(predictor, kept.meetings, 0.0, ahead_s))

    @property
    def evidence(self) -> Floats:
        """The inputs of the network `danger`."""
        meetings = self.meetings
        on_route = self.on_route
        return features.as_inputs(
            [
                self.motion,
                *features.of_approach(meetings, on_route),
                squash(np.abs(on_route.velocity_m_s) - meetings.speed_m_s, 0.3),
                squash(np.abs(np.angle(on_route.velocity_m_s * meetings.velocity_m_s.conj())), 0.05),
                self.context,
            ]
        )

    def score(self) -> Floats:
        """Grows with the odds that the meeting is a collision course and no normal one."""
        # That network knows only pairs that pass the screen.
        is_known = log_odds(base_weights("screen"), self.motion) > 0
        comes_near = self.if_nobody_acts.clearance_m < _WIDEST_CLOSE_MULTIPLE * self.meetings.close_m
        return np.where(is_known & comes_near & ~self._may_still_part, self.highest_score(), 0)

    def highest_score(self) -> Floats:
        """The `score`, if no rule sets it to zero."""
        logits = log_odds(base_weights("danger"), self.evidence).astype(np.float64)
        return _SCORE_AT_EVEN_ODDS * np.exp(logits / 2)

    @property
    def are_alone(self) -> Bools:
        return (self.room.moving_ships + self.room.resting_ships)[:, -1] == 0

    def _score_bound(self) -> Floats:
        """A generous bound, before the routes are known: they may keep this miss, or hit amidships."""
        overlap_m = self.meetings.hulls.beam_m.mean(axis=1)
        hit = replace(self.holding_on, clearance_m=-overlap_m, antennas_m=np.zeros(len(self)))
        worse = np.maximum(self.highest_score(), replace(self, on_route=hit).highest_score())
        return _MOST_GAIN_FROM_ROUTES * worse

    @property
    def _may_still_part(self) -> Bools:
        """Large ships that meet in a channel keep to its deep middle, and part only at the last."""
        meetings = self.meetings
        in_channel = self.room.in_channel
        is_head_on = meeting_kinds(meetings.velocity_m_s, in_channel) == HEAD_ON
        is_early = self.holding_on.time_s + meetings.age_s.mean(axis=1) > _PART_BY_S
        return in_channel & is_head_on & meetings.hulls.is_large.all(axis=1) & is_early

    @property
    def is_plain_danger(self) -> Bools:
        """Ships that must act, and have all the room to do so. No learned habit excuses those."""
        # Only a route that ships have sailed is trusted to lead them clear.
        are_led_clear = self.on_used_route & (self.on_route.clearance_m >= self.meetings.close_m)
        return self._has_no_excuse & ~are_led_clear

    @property
    def _has_no_excuse(self) -> Bools:
        """A plain danger, unless their routes lead the ships clear."""
        room = self.room
        is_usual = room.passes_around[:, -1] > 0
        is_berthing = (self.meetings.speed_m_s[:, 1] < _BERTHED_M_S) & (room.passages_m[:, 0] < _USED_M)
        return self.must_act & self.are_alone & ~(is_usual | is_berthing)

    @property
    def if_nobody_acts(self) -> Approaches:
        """The closer of the two: a ship may follow its route, or fail to."""
        is_route = self.on_route.clearance_m < self.holding_on.clearance_m - _ALIKE_M
        both = Approaches.joined([self.holding_on, self.on_route])
        return both[np.arange(len(self)) + len(self) * is_route]


def route_approaches(predictor: Predictor, meetings: Meetings, start_s: float, end_s: float) -> Approaches:
    """The closest approach if both ships sail their likeliest path."""
    ticks_s = ticks_between(start_s, end_s)
    both = Cases(meetings.row.ravel(), np.repeat(meetings.cutoff_s, 2))
    xyz = route_xyz(predictor, both, ticks_s).reshape(len(meetings), 2, len(ticks_s), 3)
    return meetings.along(ticks_s, meetings.in_plane(xyz))


def _sweep(tracks: Tracks, ships: Cases, ahead_s: float) -> Ints:
    moves = is_making_way(tracks, ships.row)
    ticks_s = np.array([0.0, min(_RADIUS_GROWS_S, ahead_s / 2), ahead_s])
    hulls = Hulls.of(tracks.reports, ships.row)
    radius_m = _RADIUS_M + _RADIUS_SHARE_OF_LENGTH * hulls.length_m + np.abs(hulls.ahead_m)
    radius_m = np.repeat(radius_m[:, None], len(ticks_s), axis=1)
    xyz = np.repeat(tracks.xyz[ships.row, None].astype(np.float32), len(ticks_s), axis=1)

    movers = ships[moves]
    age_s = (movers.cutoff_s - tracks.time_s[movers.row])[:, None]
    axes = compass_axes(*to_lat_lon(tracks.xyz[movers.row]))
    velocity_m_s = tracks.velocity_m_s[movers.row, None] @ axes
    xyz[moves] += (age_s + ticks_s)[..., None] * velocity_m_s
    radius_m[moves] += _RADIUS_SHARE_OF_RUN * length(velocity_m_s) * np.minimum(age_s + ticks_s, ticks_s[1])
    return find_pairs(xyz, radius_m, ships.cutoff_s, moves)
