"""The network that weighs passages.

For the departure d from dead reckoning, at every knot at once:

    d = gate * sum over passages p and replays r of w[p, r] * (future[p, r] + pull * offset[p]) + correction

The weights w are a softmax that may shift smoothly with the lead. `pull` draws the ship from its own
position towards the passage's line, and `gate` closes when no passage is worth following.
"""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor, nn

from wakecast.core import interpolation
from wakecast.core.forecast import COVERAGE
from wakecast.core.history import REPLAYS
from wakecast.core.timing import Timing
from wakecast.forecasters.trainer import Batch, Network

_MIRRORED = ("ship_vectors", "optional_vectors", "passage_vectors", "offsets", "futures", "truth")
_ABSENT = -1e4
# Shares of training cases that lose these inputs, so that the network copes where they are missing.
_HIDE_MEMORY, _HIDE_PASSAGE, _HIDE_OPTIONAL = 0.05, 0.1, 0.3
_SPREAD_WEIGHT, _ELLIPSE_LIMIT = 0.03, 6.0
_BENDS = 4


class WakeNetwork(Network):
    ship_seen: Tensor
    passage_seen: Tensor
    lateness: Tensor
    lead_weights: Tensor
    smooth: Tensor

    def __init__(
        self, ship_inputs: int, passage_inputs: int, timing: Timing, width: int, dropout: float
    ) -> None:
        super().__init__()
        ship_inputs += 1  # whether the case is mirrored
        knots, narrow = len(timing.knots_s), width // 3
        # A few values, joined by a spline, stand for all knots: separate ones make zigzags when data is thin.
        bends = min(_BENDS, knots)
        smooth = interpolation.weights(
            np.arange(bends, dtype=float), np.linspace(0, bends - 1, knots), "cubic"
        )
        fixed = {
            "lateness": timing.knots_s / timing.horizon_s,
            "lead_weights": timing.knot_weights,
            "smooth": smooth,
        }
        for name, values in fixed.items():
            self.register_buffer(name, torch.tensor(values, dtype=torch.float32), persistent=False)
        # An input that training never saw has meaningless weights, so it is kept at zero.
        self.register_buffer("ship_seen", torch.zeros(ship_inputs))
        self.register_buffer("passage_seen", torch.zeros(passage_inputs))
        self.ship = _layers(ship_inputs, width, dropout)
        self.passage = nn.Linear(passage_inputs, narrow)
        self.ship_to_passage = nn.Linear(width, narrow)
        self.passage_again = nn.Linear(narrow, narrow)
        self.notice = nn.Linear(narrow, 1)
        self.overview = nn.Sequential(nn.Linear(width + narrow, width), nn.SiLU(), nn.Dropout(dropout))
        self.overview_to_passage = nn.Linear(width, narrow)
        self.passage_last = nn.Linear(narrow, narrow)
        self.vote = nn.Linear(narrow, 2 * len(REPLAYS))
        self.decide = _layers(2 * width + narrow + 3 * knots, width, dropout)
        self.output = nn.Linear(width, 7 * bends)
        for layer in (self.notice, self.vote, self.output):
            nn.init.zeros_(layer.weight)
            nn.init.zeros_(layer.bias)

    def note_inputs(self, batch: Batch) -> None:
        ship, passages = _inputs(batch)
        self.ship_seen = torch.maximum(self.ship_seen, ship.ne(0).any(0))
        self.ship_seen[-1] = 1  # the mirror flag, which is set only during training
        self.passage_seen = torch.maximum(self.passage_seen, passages.ne(0).flatten(0, 1).any(0))

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The departure [case, knot, 2], and the ellipse: log half-widths ahead and abeam, and a shear."""
        ship, passages = _inputs(batch)
        present, futures = batch["present"], batch["futures"]
        cases, count, replays, knots, _ = futures.shape
        prior = _ABSENT * (1 - present) - batch["mismatch"] / 2
        any_present = present.amax(1, keepdim=True)

        ship = self.ship(ship * self.ship_seen)
        passages = (self.passage(passages * self.passage_seen) + self.ship_to_passage(ship)[:, None]).relu()
        passages = self.passage_again(passages).relu()
        # Each passage is judged again in the light of all, so that agreement can count.
        noticed = (self.notice(passages).squeeze(-1) + prior).softmax(1) * any_present
        overview = self.overview(torch.cat([ship, (noticed[..., None] * passages).sum(1)], -1))
        passages = (
            passages + (self.passage_last(passages) + self.overview_to_passage(overview)[:, None]).relu()
        )

        votes = (self.vote(passages) + prior[..., None]).reshape(cases, count * replays, 2)
        early_late = votes.transpose(1, 2).softmax(-1) * any_present[..., None]
        lateness = self.lateness[:, None]
        early, late = (
            (early_late @ futures.reshape(cases, count * replays, -1)).view(cases, 2, knots, 2).unbind(1)
        )
        followed = early + lateness * (late - early)
        weights = early_late[:, 1].reshape(cases, count, replays)
        with torch.no_grad():
            apart = (futures - followed[:, None, None]).abs_().view(cases, count * replays, -1)
            discord = (weights.reshape(cases, 1, -1) @ apart).view(cases, knots, 2).sum(-1)
        weights = weights.sum(-1, keepdim=True)

        evidence = [
            (weights * passages).sum(1),
            (followed.flatten(1) * 2).asinh() / 2,
            (discord * 4).asinh() / 2,
        ]
        decided = self.decide(torch.cat([ship, overview, *evidence], -1))
        gate, pull, correction, ellipse = (self.smooth @ self.output(decided).view(cases, -1, 7)).split(
            [1, 1, 2, 3], -1
        )
        offset = (weights * batch["offsets"]).sum(1, keepdim=True) / lateness
        # Fine near zero for a tanker, and yet in reach of a ferry's about-turn.
        correction = correction * (1 + correction.abs()) / 3
        departure = gate.sigmoid() * (followed + (pull - 2 + 3 * lateness).sigmoid() * offset) + correction
        return departure, ellipse.clamp(-_ELLIPSE_LIMIT, _ELLIPSE_LIMIT)

    def loss(self, batch: Batch) -> Tensor:
        batch = self._varied(batch)
        departure, ellipse = self(batch)
        miss = batch["truth"] - departure
        return (
            self._mean(miss.norm(dim=-1), batch)
            + _SPREAD_WEIGHT * (_pinball(ellipse, miss.detach()) * batch["known"]).mean()
        )

    def score(self, batch: Batch) -> Tensor:
        return self._mean((batch["truth"] - self(batch)[0]).norm(dim=-1), batch)

    def _mean(self, error_m_s: Tensor, batch: Batch) -> Tensor:
        return ((error_m_s * batch["known"]) @ self.lead_weights).mean()

    def _varied(self, batch: Batch) -> Batch:
        """The batch with some cases mirrored port to starboard, and some inputs hidden."""
        present = batch["present"]
        draws = torch.rand(len(present), 3, device=present.device)
        side = torch.where(draws[:, 0] < 0.5, -1.0, 1.0)
        flip = torch.stack([torch.ones_like(side), side], -1)
        varied = batch | {"mirrored": (1 - side[:, None]) / 2}
        for name in _MIRRORED:
            flat = batch[name].flatten(1)
            varied[name] = (flat * flip.repeat(1, flat.shape[1] // 2)).view_as(batch[name])
        varied["present"] = (
            present * (draws[:, 1:2] > _HIDE_MEMORY) * (torch.rand_like(present) > _HIDE_PASSAGE)
        )
        varied["optional_facts"] = batch["optional_facts"] * (draws[:, 2:] > _HIDE_OPTIONAL)
        varied["optional_vectors"] = varied["optional_vectors"] * (draws[:, 2:, None] > _HIDE_OPTIONAL)
        return varied


def _layers(inputs: int, width: int, dropout: float) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, width), nn.SiLU(), nn.Dropout(dropout), nn.Linear(width, width), nn.SiLU()
    )


def _inputs(batch: Batch) -> tuple[Tensor, Tensor]:
    ship = [
        batch[name].flatten(1)
        for name in ("ship_vectors", "ship_facts", "optional_vectors", "optional_facts")
    ]
    # Ships keep to starboard, so the network is told which cases are mirror images.
    ship.append(batch.get("mirrored", torch.zeros_like(batch["present"][:, :1])))
    return torch.cat(ship, -1), torch.cat([batch["passage_vectors"].flatten(2), batch["passage_facts"]], -1)


def _pinball(ellipse: Tensor, miss: Tensor) -> Tensor:
    """Least for the smallest ellipse that the miss leaves one time in ten: a quantile loss on log reach."""
    log_ahead, log_abeam, shear = ellipse.unbind(-1)
    ahead = miss[..., 0] * (-log_ahead).exp()
    abeam = (miss[..., 1] - shear * miss[..., 0]) * (-log_abeam).exp()
    log_reach = (ahead**2 + abeam**2 + 1e-6).log() / 2
    return (log_ahead + log_abeam) / 2 + log_reach.relu() / (1 - COVERAGE)
