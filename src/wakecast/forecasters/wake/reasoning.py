"""How the network gets from its inputs to an answer. It is trained in PyTorch, and forecasts in NumPy alone.

It makes two estimates of the departure from dead reckoning, at every knot at once, and blends them. One
averages where the passages were at each moment, which suits a ferry that keeps a timetable:

    gate * sum over passages p and replays r of w[p, r] * (future[p, r] + pull * offset[p]) + correction

The other averages the lines that they took, and moves the ship along that line at a speed of its own
choosing, which keeps it in a winding channel however the speed changes. `pull` draws the ship from its own
position towards the passages' line, and the gates close when no passage is worth following.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from wakecast.core import interpolation
from wakecast.core.arrays import Arrays, Floats
from wakecast.memory.precedents import BEYOND, REPLAYS, STEADY

Array: TypeAlias = Any  # of either library
Inputs: TypeAlias = Mapping[str, Array]

_SHIP_INPUTS = ("ship_vectors", "ship_facts", "optional_vectors", "optional_facts", "mirrored", "horizon")
_ABSENT, _ELLIPSE_LIMIT = -1e4, 6.0
# A passage counts for this much where its future has not been seen, and is only carried straight on.
_UNSEEN_WEIGHT = 0.03
_BENDS = 4


class Answer(NamedTuple):
    departure: Array  # [case, knot, 2]
    ellipse: Array  # [case, knot, 3]: log half-widths ahead and abeam, and a shear
    leaning: Array  # [case, passage]: each one's share in the forecast
    odds: Array  # [case, passage + 1]: that the ship takes each one's route, or none of them


def layer_sizes(inputs: tuple[int, int], knots: int, width: int) -> dict[str, tuple[int, int]]:
    """The numbers of inputs and outputs of each linear layer."""
    (ship_inputs, passage_inputs), narrow, bends = inputs, width // 3, min(_BENDS, knots)
    return {
        "ship": (ship_inputs, width),
        "ship_again": (width, width),
        "passage": (passage_inputs, narrow),
        "ship_to_passage": (width, narrow),
        "passage_again": (narrow, narrow),
        "notice": (narrow, 1),
        "overview": (width + narrow, width),
        "overview_to_passage": (width, narrow),
        "passage_last": (narrow, narrow),
        "vote": (narrow, 2 * len(REPLAYS)),
        "route_vote": (narrow, 2),
        "decide": (2 * width + narrow + 6 * knots + 2 * len(BEYOND), width),
        "decide_again": (width, width),
        "output": (width, 7 * bends),
        "steer": (width, 5 * bends),
        "none": (width, 1),
    }


def blank_weights(sizes: Mapping[str, tuple[int, int]]) -> Arrays:
    """An input that training never saw has meaningless weights, so `*_seen` keep it at zero."""
    shapes: dict[str, tuple[int, ...]] = {f"{name}_seen": (sizes[name][0],) for name in ("ship", "passage")}
    for name, (inputs, outputs) in sizes.items():
        shapes |= {f"{name}.weight": (outputs, inputs), f"{name}.bias": (outputs,)}
    return {name: np.zeros(shape, np.float32) for name, shape in shapes.items()}


@dataclass(frozen=True)
class Reasoner:
    """The weights, with the few operations that the two libraries spell differently."""

    weights: Mapping[str, Array]
    xp: Any  # numpy or torch
    linear: Callable[[Array, Array, Array], Array]
    relu: Callable[[Array], Array]
    silu: Callable[[Array], Array]
    sigmoid: Callable[[Array], Array]
    softmax: Callable[[Array, int], Array]
    constant: Callable[[Array], Array]  # from a NumPy array, or a result that is not to be learned through
    dropout: Callable[[Array], Array]

    @classmethod
    def in_numpy(cls, weights: Arrays) -> Reasoner:
        def linear(inputs: Floats, weight: Floats, bias: Floats) -> Floats:
            outputs = inputs.reshape(-1, weight.shape[1]) @ weight.T
            outputs += bias
            return outputs.reshape(*inputs.shape[:-1], len(bias))

        def sigmoid(values: Floats) -> Floats:
            return 1 / (1 + np.exp(np.minimum(-values, 80)))

        def softmax(values: Floats, axis: int) -> Floats:
            raised = np.exp(values - values.max(axis, keepdims=True))
            return raised / raised.sum(axis, keepdims=True)

        return cls(
            weights,
            np,
            linear,
            lambda x: np.maximum(x, 0, out=x),
            lambda x: x * sigmoid(x),
            sigmoid,
            softmax,
            np.asarray,
            np.asarray,
        )

    def answer(self, batch: Inputs) -> Answer:
        xp = self.xp
        present = batch["present"]
        futures = batch["futures"]
        lateness = batch["lateness"][..., None]
        cases, count, replays, knots, _ = futures.shape
        prior = (_ABSENT * (1 - present) - batch["mismatch"] / 2)[..., None]
        any_present = xp.amax(present, 1)[:, None, None]
        ship, overview, passages = self._read(batch, prior, any_present)

        votes = (self._layer("vote", passages) + prior).reshape(cases, count * replays, 2)
        early_late = self.softmax(votes.mT, -1) * any_present

        def voted(replayed: Array, size: int) -> Array:
            both = (early_late @ replayed.reshape(cases, count * replays, knots * size)).reshape(
                cases, 2, knots, size
            )
            return both[:, 0] + lateness * (both[:, 1] - both[:, 0])

        followed, surge = voted(futures, 2), voted(batch["surges"], 1)
        apart = abs(
            futures.reshape(cases, count * replays, 2 * knots) - _flat(self.constant(followed))[:, None]
        )
        discord = (self.constant(early_late[:, 1:]) @ apart).reshape(cases, knots, 2).sum(-1)
        weights = early_late[:, 1].reshape(cases, count, replays).sum(-1)[..., None]
        route_votes = self._layer("route_vote", passages) + prior
        route_weights = self.softmax(route_votes[..., :1], 1) * any_present
        nodes, route = self._route(batch, route_weights)

        measures = xp.concatenate([_flat(part) for part in (followed, 2 * discord, surge, route)], -1)
        evidence = [ship, overview, (weights.mT @ passages)[:, 0], xp.asinh(2 * measures) / 2]
        decided = self._two_layers("decide", xp.concatenate(evidence, -1))
        output, steer = self._at_knots("output", decided, knots), self._at_knots("steer", decided, knots)
        gate, blend, route_gate = map(self.sigmoid, (output[..., :1], steer[..., :1], steer[..., 1:2] + 1))
        pull = self.sigmoid(output[..., 1:2] - 2 + 3 * lateness) / lateness

        by_time = gate * (followed + pull * (weights.mT @ batch["offsets"])) + _widened(output[..., 2:4])
        faster = _widened(steer[..., 3:4]) + self.sigmoid(steer[..., 2:3]) * surge
        progress = lateness * (1 + faster / batch["speed"][:, None, None].clip(min=0.1))
        bend = self._along(nodes, route * nodes[..., None], progress) / lateness
        by_route = xp.concatenate([faster, _widened(steer[..., 4:])], -1) + route_gate * (
            bend + pull * (route_weights.mT @ batch["offsets"])
        )

        time_share, route_share = ((1 - blend) * gate).mean(1), (blend * route_gate).mean(1)
        leaning = time_share * weights[..., 0] + route_share * route_weights[..., 0]
        return Answer(
            by_time + blend * (by_route - by_time),
            output[..., 4:].clip(-_ELLIPSE_LIMIT, _ELLIPSE_LIMIT),
            leaning,
            self.softmax(xp.concatenate([route_votes[..., 1], self._layer("none", decided) - 3], -1), -1),
        )

    def inputs(self, batch: Inputs) -> tuple[Array, Array]:
        """Of the ship, and of each passage."""
        # Ships keep to starboard, so the network is told which training cases are mirror images.
        batch = {"mirrored": 0 * batch["horizon"], **batch}
        vectors = batch["passage_vectors"]
        vectors = vectors.reshape(*vectors.shape[:2], 2 * vectors.shape[2])
        ship = self.xp.concatenate([_flat(batch[name]) for name in _SHIP_INPUTS], -1)
        return ship, self.xp.concatenate([vectors, batch["passage_facts"]], -1)

    def _read(self, batch: Inputs, prior: Array, any_present: Array) -> tuple[Array, Array, Array]:
        """What the network makes of the ship, of the whole scene, and of each passage."""
        ship, passages = self.inputs(batch)
        ship = self._two_layers("ship", ship * self.weights["ship_seen"])
        passages = self._layer("passage", passages * self.weights["passage_seen"])
        passages = self.relu(
            self._layer("passage_again", self.relu(passages + self._layer("ship_to_passage", ship)[:, None]))
        )
        # Each passage is judged again in the light of all, so that agreement can count.
        noticed = self.softmax(self._layer("notice", passages) + prior, 1) * any_present
        overview = self.xp.concatenate([ship, (noticed.mT @ passages)[:, 0]], -1)
        overview = self.dropout(self.silu(self._layer("overview", overview)))
        again = self._layer("passage_last", passages) + self._layer("overview_to_passage", overview)[:, None]
        return ship, overview, passages + self.relu(again)

    def _route(self, batch: Inputs, weights: Array) -> tuple[Array, Array]:
        """Leads, in horizons, and the mean of the steady replays there. Where one ends, the rest carry on."""
        xp, lateness = self.xp, batch["lateness"]
        nodes = xp.concatenate([lateness, lateness[:, -1:] * self.constant(np.array(BEYOND, np.float32))], -1)
        weights = xp.where(
            batch["seen"][..., None] >= nodes[:, None].clip(max=1), weights, _UNSEEN_WEIGHT * weights
        )
        routes = xp.concatenate([batch["futures"][:, :, STEADY], batch["beyond"]], 2)
        summed = xp.stack([(weights * routes[..., axis]).sum(1) for axis in range(2)], -1)
        return nodes, summed / (weights.sum(1)[..., None] + 1e-9)

    def _along(self, nodes: Array, values: Array, at: Array) -> Array:
        """Joins `values` [case, node, 2] by straight lines from zero, and reads them `at` [case, knot, 1]."""
        nodes_before, values_before = (
            self.xp.concatenate([0 * part[:, :1], part[:, :-1]], 1) for part in (nodes, values)
        )
        return ((at - nodes_before[:, None]) / (nodes - nodes_before)[:, None]).clip(0, 1) @ (
            values - values_before
        )

    def _at_knots(self, name: str, decided: Array, knots: int) -> Array:
        smooth, bends = self.constant(_smooth(knots)), self._layer(name, decided)
        return smooth @ bends.reshape(len(bends), smooth.shape[1], bends.shape[1] // smooth.shape[1])

    def _two_layers(self, name: str, inputs: Array) -> Array:
        return self.silu(self._layer(f"{name}_again", self.dropout(self.silu(self._layer(name, inputs)))))

    def _layer(self, name: str, inputs: Array) -> Array:
        return self.linear(inputs, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])


@functools.cache
def _smooth(knots: int) -> Floats:
    """A few values, joined by a spline, stand for all knots: separate ones make zigzags when data is thin."""
    bends = min(_BENDS, knots)
    return interpolation.weights(
        np.arange(bends, dtype=float), np.linspace(0, bends - 1, knots), "cubic"
    ).astype(np.float32)


def _widened(correction: Array) -> Array:
    """Fine near zero for a tanker, and yet in reach of a ferry's about-turn."""
    return correction * (1 + abs(correction)) / 3


def _flat(values: Array) -> Array:
    return values.reshape(len(values), math.prod(values.shape[1:]))
