"""The network of `wake`, from its inputs to its outputs. It learns in PyTorch, and forecasts in NumPy alone.

Every path here is a *departure*: the difference from dead reckoning, divided by the lead, in m/s. The network
makes two estimates of it, at all nodes at once, and blends them.

- **By time.** Where the passages were at each moment. This suits a ferry that keeps a timetable.
- **By line.** The line that the passages took, sailed at a speed that the network chooses. This keeps a ship
  in a winding channel, however its speed changes.

`lateness` is a node's lead as a share of the horizon.
"""

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wakecast.core import interpolation
from wakecast.core.arrays import Floats
from wakecast.core.backend import NUMPY, Array, Backend
from wakecast.forecasters.wake import layers
from wakecast.memory.precedents import BEYOND, STEADY

type Inputs = Mapping[str, Array]

_SHIP_INPUTS = ("ship_vectors", "ship_facts", "optional_vectors", "optional_facts", "mirrored", "horizon")

# Where the logits start, before anything is learned:
_ABSENT_LOGIT = -1e4
_LOGIT_PER_MISMATCH = -0.5
_NO_PASSAGE_LOGIT = -3.0
_LINE_GATE_LOGIT = 1.0  # mostly open
_PULL_LOGIT = -2.0  # a ship keeps its own offset at first,
_PULL_LOGIT_PER_LATENESS = 3.0  # and has mostly joined the passages' line by the horizon

_ELLIPSE_LIMIT = 6.0
_SLOWEST_M_S = 0.1
# A passage counts for this much where its future has not been seen, and is only carried straight on.
_UNSEEN_WEIGHT = 0.03
_CORRECTION_UNIT = 3.0


class Outputs(NamedTuple):
    departure: Array  # [case, node, 2]
    ellipse: Array  # [case, node, 3]: log half-widths ahead and abeam, and a shear
    passage_share: Array  # [case, passage]: each one's share in the forecast
    odds: Array  # [case, passage + 1]: that the ship takes each one's route, or none of them


class _Encoding(NamedTuple):
    ship: Array  # [case, width]
    overview: Array  # [case, width]: of the ship and all its passages
    passages: Array  # [case, passage, passage width]
    prior: Array  # [case, passage, 1]: a logit from the search's mismatch
    has_passage: Array  # [case, 1, 1]


class _MeanReplay(NamedTuple):
    departure: Array  # [case, node, 2]
    speed_change: Array  # [case, node, 1]
    spread: Array  # [case, node]: how far the replays are from their mean
    weights: Array  # [case, passage, 1], at the horizon


class _MeanLine(NamedTuple):
    lateness: Array  # [case, point]: of the nodes, and of the points beyond the horizon
    departure: Array  # [case, point, 2], at the ship's present speed
    weights: Array  # [case, passage, 1]


@dataclass(frozen=True)
class WakeNetwork:
    weights: Mapping[str, Array]
    backend: Backend = NUMPY

    def __call__(self, batch: Inputs) -> Outputs:
        sigmoid = self.backend.sigmoid
        lateness = batch["lateness"][..., None]
        encoding = self._encode(batch)
        route_votes = self._layer("route_vote", encoding.passages) + encoding.prior
        replay = self._mean_replay(batch, encoding)
        line = self._mean_line(batch, self._attention(route_votes[..., layers.LINE_VOTE], encoding))

        decision = self._decide(encoding, replay, line)
        output = self._at_nodes("output", decision, lateness.shape[1])
        steer = self._at_nodes("steer", decision, lateness.shape[1])
        # The gates close when no passage is worth following.
        time_gate = sigmoid(output[..., layers.TIME_GATE])
        line_gate = sigmoid(steer[..., layers.LINE_GATE] + _LINE_GATE_LOGIT)
        # The share of the passages' sideways offset that the ship has made up. Offsets are given per
        # horizon, so dividing by lateness makes them departures.
        pull_logit = output[..., layers.PULL] + _PULL_LOGIT + _PULL_LOGIT_PER_LATENESS * lateness
        pull = sigmoid(pull_logit) / lateness

        # by time = gate * (mean replay + pull * mean offset) + correction
        followed = replay.departure + pull * (replay.weights.mT @ batch["offsets"])
        by_time = time_gate * followed + _correction(output[..., layers.CORRECTION])

        # by line = (change of speed, sideways correction) + gate * (bend of the line + pull * mean offset)
        speed_change = (
            _correction(steer[..., layers.SPEED_CORRECTION])
            + sigmoid(steer[..., layers.SPEED_GATE]) * replay.speed_change
        )
        pace = 1 + speed_change / batch["speed"][:, None, None].clip(min=_SLOWEST_M_S)
        bend = self._read_line(line, lateness * pace) / lateness
        sideways = _correction(steer[..., layers.SIDEWAYS_CORRECTION])
        straight = self.backend.xp.concatenate([speed_change, sideways], -1)
        by_line = straight + line_gate * (bend + pull * (line.weights.mT @ batch["offsets"]))

        blend = sigmoid(steer[..., layers.BLEND])
        time_share = ((1 - blend) * time_gate).mean(1)
        line_share = (blend * line_gate).mean(1)
        no_passage = self._layer("none", decision) + _NO_PASSAGE_LOGIT
        odds_logits = self.backend.xp.concatenate([route_votes[..., layers.ODDS_VOTE], no_passage], -1)
        return Outputs(
            departure=by_time + blend * (by_line - by_time),
            ellipse=output[..., layers.ELLIPSE].clip(-_ELLIPSE_LIMIT, _ELLIPSE_LIMIT),
            passage_share=time_share * replay.weights[..., 0] + line_share * line.weights[..., 0],
            odds=self.backend.softmax(odds_logits, -1),
        )

    def input_vectors(self, batch: Inputs) -> tuple[Array, Array]:
        """All inputs of the ship in one vector, and those of each passage in another."""
        xp = self.backend.xp
        # Ships keep to starboard, so the network is told which training cases are mirror images.
        batch = {"mirrored": xp.zeros_like(batch["horizon"]), **batch}
        ship = xp.concatenate([_flat(batch[name]) for name in _SHIP_INPUTS], -1)
        cases, passages, vectors, _ = batch["passage_vectors"].shape
        flat_vectors = batch["passage_vectors"].reshape(cases, passages, 2 * vectors)
        return ship, xp.concatenate([flat_vectors, batch["passage_facts"]], -1)

    def _encode(self, batch: Inputs) -> _Encoding:
        """Encodes the ship, then each passage given the ship, then each passage again given all."""
        ops = self.backend
        present = batch["present"]
        prior = (_ABSENT_LOGIT * (1 - present) + _LOGIT_PER_MISMATCH * batch["mismatch"])[..., None]
        has_passage = ops.xp.amax(present, 1)[:, None, None]

        ship, passages = self.input_vectors(batch)
        ship = self._two_layers("ship", ship * self.weights["ship_seen"])
        passages = self._layer("passage", passages * self.weights["passage_seen"])
        passages = ops.relu(passages + self._layer("ship_to_passage", ship)[:, None])
        passages = ops.relu(self._layer("passage_again", passages))

        # The second look lets agreement between passages count.
        attention = ops.softmax(self._layer("notice", passages) + prior, 1) * has_passage
        overview = ops.xp.concatenate([ship, (attention.mT @ passages)[:, 0]], -1)
        overview = ops.dropout(ops.silu(self._layer("overview", overview)))
        update = self._layer("passage_last", passages) + self._layer("overview_to_passage", overview)[:, None]
        return _Encoding(ship, overview, passages + ops.relu(update), prior, has_passage)

    def _attention(self, logits: Array, encoding: _Encoding) -> Array:
        return self.backend.softmax(logits, 1) * encoding.has_passage

    def _mean_replay(self, batch: Inputs, encoding: _Encoding) -> _MeanReplay:
        """The weighted mean of every replay of every passage.

        There is one set of weights for the start and one for the horizon:
        mean = early mean + lateness * (late mean - early mean).
        """
        constant = self.backend.constant
        cases, passages, replays, nodes, _ = batch["futures"].shape
        lateness = batch["lateness"][..., None]
        votes = self._layer("vote", encoding.passages) + encoding.prior
        votes = votes.reshape(cases, passages * replays, layers.VOTE_CHANNELS)
        weights = self.backend.softmax(votes.mT, -1) * encoding.has_passage

        def mean_of(values: Array, size: int) -> Array:
            means = weights @ values.reshape(cases, passages * replays, nodes * size)
            means = means.reshape(cases, layers.VOTE_CHANNELS, nodes, size)
            return means[:, layers.EARLY] + lateness * (means[:, layers.LATE] - means[:, layers.EARLY])

        departure = mean_of(batch["futures"], 2)
        late_weights = weights[:, layers.LATE]
        futures = batch["futures"].reshape(cases, passages * replays, 2 * nodes)
        deviations = abs(futures - _flat(constant(departure))[:, None])
        return _MeanReplay(
            departure=departure,
            speed_change=mean_of(batch["speed_changes"], 1),
            spread=(constant(late_weights)[:, None] @ deviations).reshape(cases, nodes, 2).sum(-1),
            weights=late_weights.reshape(cases, passages, replays).sum(-1)[..., None],
        )

    def _mean_line(self, batch: Inputs, weights: Array) -> _MeanLine:
        """The weighted mean of the steady replays. Where one passage ends, the others carry the line on."""
        xp = self.backend.xp
        beyond = batch["lateness"][:, -1:] * self.backend.constant(np.array(BEYOND, np.float32))
        lateness = xp.concatenate([batch["lateness"], beyond], -1)
        was_seen = batch["seen"][..., None] >= lateness[:, None].clip(max=1)
        point_weights = xp.where(was_seen, weights, _UNSEEN_WEIGHT * weights)
        lines = xp.concatenate([batch["futures"][:, :, STEADY], batch["beyond"]], 2)
        total = xp.stack([(point_weights * lines[..., axis]).sum(1) for axis in range(2)], -1)
        return _MeanLine(lateness, total / (point_weights.sum(1)[..., None] + 1e-9), weights)

    def _decide(self, encoding: _Encoding, replay: _MeanReplay, line: _MeanLine) -> Array:
        """The vector from which all outputs are read: [case, width]."""
        xp = self.backend.xp
        measures = [replay.departure, 2 * replay.spread, replay.speed_change, line.departure]
        measures_m_s = xp.concatenate([_flat(part) for part in measures], -1)
        squashed = xp.asinh(2 * measures_m_s) / 2
        mean_passage = (replay.weights.mT @ encoding.passages)[:, 0]
        evidence = xp.concatenate([encoding.ship, encoding.overview, mean_passage, squashed], -1)
        return self._two_layers("decide", evidence)

    def _read_line(self, line: _MeanLine, progress: Array) -> Array:
        """How far the line is from dead reckoning's after `progress` [case, node, 1], both in horizons.

        It is a linear interpolation, written as the sum of each leg times the share of it that is behind.
        """
        xp = self.backend.xp

        def previous(values: Array) -> Array:
            return xp.concatenate([xp.zeros_like(values[:, :1]), values[:, :-1]], 1)

        points = line.departure * line.lateness[..., None]
        leg_starts = previous(line.lateness)
        share_behind = (progress - leg_starts[:, None]) / (line.lateness - leg_starts)[:, None]
        return share_behind.clip(0, 1) @ (points - previous(points))

    def _at_nodes(self, name: str, decision: Array, nodes: int) -> Array:
        """A layer's channels, from its control points to every node: [case, node, channel]."""
        spline = self.backend.constant(control_spline(nodes))
        control_points = spline.shape[1]
        values = self._layer(name, decision)
        return spline @ values.reshape(len(values), control_points, values.shape[1] // control_points)

    def _two_layers(self, name: str, inputs: Array) -> Array:
        hidden = self.backend.dropout(self.backend.silu(self._layer(name, inputs)))
        return self.backend.silu(self._layer(f"{name}_again", hidden))

    def _layer(self, name: str, inputs: Array) -> Array:
        return self.backend.linear(inputs, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])


@functools.cache
def control_spline(nodes: int) -> Floats:
    """The matrix [node, control point] of a cubic spline."""
    count = min(layers.CONTROL_POINTS, nodes)
    matrix = interpolation.weights(np.arange(count, dtype=float), np.linspace(0, count - 1, nodes), "cubic")
    return matrix.astype(np.float32)


def _correction(channel: Array) -> Array:
    """In m/s. It is fine near zero for a tanker, and yet can reach a ferry's about-turn."""
    return channel * (1 + abs(channel)) / _CORRECTION_UNIT


def _flat(values: Array) -> Array:
    return values.reshape(len(values), math.prod(values.shape[1:]))
