"""`wake`: shows the network a ship and the passages before it, and trusts it as far as validation does."""

from __future__ import annotations

import dataclasses
import functools
import logging
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wakecast.core import interpolation
from wakecast.core.arrays import Arrays, Floats
from wakecast.core.forecast import Forecast
from wakecast.core.history import Examples, History
from wakecast.core.timing import MAX_NODES, Timing
from wakecast.forecasters.protocol import Forecaster, Needs
from wakecast.forecasters.settings import bounded
from wakecast.forecasters.wake.features import describe, input_sizes, lessons
from wakecast.forecasters.wake.forks import find_routes
from wakecast.forecasters.wake.reasoning import Answer, Reasoner, blank_weights, layer_sizes
from wakecast.forecasters.wake.trust import beats_a_ruler, earned_trust
from wakecast.io.files.tensor_file import TensorFormat
from wakecast.memory.precedents import Matching
from wakecast.memory.recall import support_of
from wakecast.parallel.compiled import in_threads
from wakecast.training.recipe import Recipe
from wakecast.training.run import Run

log = logging.getLogger(__name__)

BASE_FILE, BASE_FORMAT = Path(__file__).parents[2] / "data" / "base.safetensors", TensorFormat("base", 1)

_TUNING_EPOCHS, _EPOCHS_FROM_SCRATCH = 8, 12
_FLOOR_M = 2.0
# So few that their arrays stay in the processor's cache.
_CASES_AT_ONCE = 256


@dataclass(frozen=True)
class WakeSettings:
    passages: int = bounded(12, 1, 64, tune=(6, 24))
    base: bool = True  # start from the shipped weights, which only fit the default width
    width: int = bounded(192, 6, 2048)
    dropout: float = bounded(0.05, 0, 0.9, tune=(0, 0.3))
    learning_rate: float = bounded(3e-3, 1e-6, 1, tune=(5e-4, 1e-2))
    weight_decay: float = bounded(0.05, 0, 10, tune=(0.01, 1))

    @property
    def from_base(self) -> bool:
        return self.base and self.width == WakeSettings.width


def sight_for(timing: Timing) -> Timing:
    """Whole minutes, all its knots and half an hour of history, so that one network suits any timing."""
    return Timing(horizon_s=60.0 * max(math.ceil(timing.horizon_s / 60), MAX_NODES))


def matching_for(timing: Timing) -> Matching:
    """Looser than for a plain mean, since the network can correct a passage's offset and speed."""
    return Matching(
        # The further ahead, the more a passage's direction counts, and the less its exact line.
        position_m=300.0 * math.sqrt(max(timing.horizon_s / 1800, 1)),
        velocity_m_s=3.5,
        four_minutes_ago_m=300.0,
        twelve_minutes_ago_m=1000.0,
        other_ship=1.5,
        other_type=1.0,
        backwards=2.5,
        unseen_future=2.0,
        worst=18.0,
    )


class Wake(Forecaster):
    Settings = WakeSettings
    learns = pretrained = True

    settings: WakeSettings

    def __init__(self, timing: Timing, settings: WakeSettings) -> None:
        super().__init__(timing, settings)
        self.sight, self.matching = sight_for(timing), matching_for(timing)
        self.pretrained, self.needs_training = settings.from_base, not settings.from_base
        # By knot, the share of the departure from dead reckoning that is served.
        self.trust = np.ones((1, 1), np.float32)

    @functools.cached_property
    def weights(self) -> Arrays:
        return BASE_FORMAT.read(BASE_FILE)[1]

    @property
    def sizes(self) -> dict[str, tuple[int, int]]:
        return layer_sizes(input_sizes(self.sight), len(self.sight.nodes_s), self.settings.width)

    @property
    def needs(self) -> Needs:
        return Needs(self.settings.passages, self.matching, timing=self.sight)

    def forecast(self, history: History) -> Forecast:
        assert history.precedents is not None
        found, nodes_s = history.precedents, self.sight.nodes_s
        departure_m, ellipse, leaning, odds = self._ask(history)
        straight_m = history.dead_reckoning_m(self.timing.leads_s)[:, None]
        straight_at_knots_m = history.dead_reckoning_m(nodes_s)

        def at_steps(paths_m: Floats) -> Floats:
            return straight_m + self._through_nodes @ (paths_m - straight_at_knots_m[:, None])

        hedged_m = straight_at_knots_m + self.trust * departure_m
        served_m, branches = find_routes(hedged_m, found, odds, nodes_s)
        # At a fork, what counts is which way each passage says that the ship will go.
        weights = np.where(branches.probability[:, :1] > 0, odds[:, :-1], leaning)
        return Forecast(
            at_steps(hedged_m[:, None])[:, 0],
            self._spread_m(ellipse),
            dataclasses.replace(branches, path_m=at_steps(branches.path_m).astype(np.float32)),
            support_of(found, self.trust[-1] * weights),
        ).moved_to(at_steps(served_m[:, None])[:, 0])

    def fit(self, training: Examples, validation: Examples, run: Run) -> None:
        if len(training):
            self._learn(lessons(training), lessons(validation), run)
        steps, history = self.sight.node_steps, validation.history
        missed_m = validation.truth_m[:, steps] - history.dead_reckoning_m(self.sight.nodes_s)
        span_s = np.diff(self.sight.nodes_s, prepend=0)[:, None]
        departure_m = self._ask(history).departure
        share = earned_trust(departure_m * span_s, missed_m * span_s, validation.voyage, self.pretrained)
        self.trust = (share * beats_a_ruler(share * departure_m, missed_m)[:, None]).astype(np.float32)

    def _learn(self, training: Arrays, validation: Arrays, run: Run) -> None:
        # Imported here because PyTorch takes longer to load than a small forecast takes to make.
        from wakecast.forecasters.wake.network import WakeNetwork
        from wakecast.training.loop import load_weights, train_network, weights_of

        settings, network = self.settings, WakeNetwork(self.sizes, self.settings.dropout, run.seed)
        if self.pretrained:
            load_weights(network, self.weights)
        else:
            network.note_inputs(training)
        epochs = _TUNING_EPOCHS if self.pretrained else _EPOCHS_FROM_SCRATCH
        recipe = Recipe(epochs, learning_rate=settings.learning_rate, weight_decay=settings.weight_decay)
        if not train_network(network, training, validation, recipe, run) and self.pretrained and run.progress:
            log.info("Tuning did no better on the validation part, so the base weights are kept")
        self.weights = weights_of(network)

    def state(self) -> Arrays:
        return self.weights | {
            "trust": self.trust,
            "matching": np.array(self.matching),
            "sight": np.array(dataclasses.astuple(self.sight)),
        }

    def restore(self, state: Arrays) -> None:
        state = dict(state)
        self.trust = state.pop("trust").astype(np.float32).reshape(-1, 1)
        self.sight = Timing(*state.pop("sight").tolist())
        self.matching = Matching(*state.pop("matching").tolist())
        self.weights = state
        if any(state[name].shape != blank.shape for name, blank in blank_weights(self.sizes).items()):
            raise ValueError("its weights do not fit its settings")

    @functools.cached_property
    def _through_nodes(self) -> Floats:
        return self.sight.through_nodes_at(self.timing.leads_s)

    @functools.cached_property
    def _between_nodes(self) -> Floats:
        return interpolation.weights(self.sight.nodes_s, self.timing.leads_s, "linear")

    def _spread_m(self, ellipse: Floats) -> Floats:
        log_ahead, log_abeam, shear = np.moveaxis(self._between_nodes @ ellipse, -1, 0)
        ahead_m, abeam_m = np.exp([log_ahead, log_abeam]) * self.timing.leads_s + _FLOOR_M
        return np.stack([ahead_m, np.zeros_like(shear), shear * ahead_m, abeam_m], -1).reshape(
            *shear.shape, 2, 2
        )

    def _ask(self, history: History) -> Answer:
        """With the departure in metres."""
        reasoner = Reasoner.in_numpy(self.weights)
        answers = in_threads(
            lambda rows: reasoner.answer(describe(history[rows])), len(history), _CASES_AT_ONCE
        )
        departure, *rest = map(np.concatenate, zip(*answers, strict=True))
        return Answer(departure * self.sight.nodes_s[:, None].astype(np.float32), *rest)
