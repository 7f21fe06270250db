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
from wakecast.forecasters.wake.features import input_sizes, network_inputs, training_arrays
from wakecast.forecasters.wake.forks import find_routes
from wakecast.forecasters.wake.layers import LayerSize, blank_weights, layer_sizes
from wakecast.forecasters.wake.network import Outputs, WakeNetwork
from wakecast.forecasters.wake.trust import beats_dead_reckoning, trusted_share
from wakecast.io.files.tensor_file import TensorFormat
from wakecast.memory.precedents import Matching
from wakecast.memory.recall import support_of
from wakecast.parallel.compiled import in_threads
from wakecast.training.recipe import Recipe
from wakecast.training.run import Run

log = logging.getLogger(__name__)

BASE_FILE = Path(__file__).parents[2] / "data" / "base.safetensors"
BASE_FORMAT = TensorFormat("base", 1)

_TUNING_EPOCHS = 8
_EPOCHS_FROM_SCRATCH = 12
_SMALLEST_HALF_AXIS_M = 2.0
_USUAL_HORIZON_S = 1800.0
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


def network_timing_for(timing: Timing) -> Timing:
    """Whole minutes, all its nodes and half an hour of history, so that one network suits any timing."""
    minutes = max(math.ceil(timing.horizon_s / 60), MAX_NODES)
    return Timing(horizon_s=60.0 * minutes)


def matching_for(timing: Timing) -> Matching:
    """Looser than for a plain mean, since the network can correct a passage's offset and speed."""
    return Matching(
        # The further ahead, the more a passage's direction counts, and the less its exact line.
        position_m=300.0 * math.sqrt(max(timing.horizon_s / _USUAL_HORIZON_S, 1)),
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
    learns = True
    learns_with_torch = True

    settings: WakeSettings

    def __init__(self, timing: Timing, settings: WakeSettings) -> None:
        super().__init__(timing, settings)
        self.network_timing = network_timing_for(timing)
        self.matching = matching_for(timing)
        self.pretrained = settings.from_base
        self.needs_training = not settings.from_base
        # By node, the share of the departure from dead reckoning that is served.
        self.trust = np.ones((1, 1), np.float32)

    @functools.cached_property
    def weights(self) -> Arrays:
        _, weights = BASE_FORMAT.read(BASE_FILE)
        return weights

    @property
    def sizes(self) -> dict[str, LayerSize]:
        timing = self.network_timing
        return layer_sizes(input_sizes(timing), len(timing.nodes_s), self.settings.width)

    @property
    def needs(self) -> Needs:
        return Needs(self.settings.passages, self.matching, timing=self.network_timing)

    def forecast(self, history: History) -> Forecast:
        assert history.precedents is not None
        found = history.precedents
        nodes_s = self.network_timing.nodes_s
        outputs = self._run_network(history)
        straight_m = history.dead_reckoning_m(self.timing.leads_s)[:, None]
        straight_at_nodes_m = history.dead_reckoning_m(nodes_s)

        def at_steps(paths_m: Floats) -> Floats:
            return straight_m + self._through_nodes @ (paths_m - straight_at_nodes_m[:, None])

        trusted_m = straight_at_nodes_m + self.trust * self._in_metres(outputs.departure)
        passage_odds = outputs.odds[:, :-1]
        served_m, branches = find_routes(trusted_m, found, passage_odds, nodes_s)
        # At a fork, what counts is which way each passage says that the ship will go.
        is_fork = branches.probability[:, :1] > 0
        weights = np.where(is_fork, passage_odds, outputs.passage_share)
        forecast = Forecast(
            path_m=at_steps(trusted_m[:, None])[:, 0],
            spread_m=self._spread_m(outputs.ellipse),
            branches=dataclasses.replace(branches, path_m=at_steps(branches.path_m).astype(np.float32)),
            support=support_of(found, self.trust[-1] * weights),
        )
        return forecast.moved_to(at_steps(served_m[:, None])[:, 0])

    def extended(self, timing: Timing) -> Wake | None:
        if not self.pretrained:
            return None  # only the base weights have seen other horizons
        longer = Wake(timing, self.settings)
        longer.weights = self.weights
        nodes_s = self.network_timing.nodes_s
        trust = np.broadcast_to(self.trust[:, 0], nodes_s.shape)
        longer.trust = np.interp(longer.network_timing.nodes_s, nodes_s, trust).astype(np.float32)[:, None]
        return longer

    def fit(self, training: Examples, validation: Examples, run: Run) -> None:
        if len(training):
            self._train_network(training_arrays(training), training_arrays(validation), run)
        self.trust = self._fit_trust(validation)

    def state(self) -> Arrays:
        return self.weights | {
            "trust": self.trust,
            "matching": np.array(self.matching),
            "sight": np.array(dataclasses.astuple(self.network_timing)),
        }

    def restore(self, state: Arrays) -> None:
        state = dict(state)
        self.trust = state.pop("trust").astype(np.float32).reshape(-1, 1)
        self.network_timing = Timing(*state.pop("sight").tolist())
        self.matching = Matching(*state.pop("matching").tolist())
        self.weights = state
        if any(state[name].shape != blank.shape for name, blank in blank_weights(self.sizes).items()):
            raise ValueError("its weights do not fit its settings")

    def _train_network(self, training: Arrays, validation: Arrays, run: Run) -> None:
        # PyTorch is optional, and takes longer to load than a small forecast takes to make.
        from wakecast.forecasters.wake.loss import TrainableWake
        from wakecast.training.loop import load_weights, train_network, weights_of

        settings = self.settings
        network = TrainableWake(self.sizes, settings.dropout, run.seed)
        if self.pretrained:
            load_weights(network, self.weights)
        else:
            network.note_inputs(training)
        epochs = _TUNING_EPOCHS if self.pretrained else _EPOCHS_FROM_SCRATCH
        recipe = Recipe(epochs, learning_rate=settings.learning_rate, weight_decay=settings.weight_decay)
        improved = train_network(network, training, validation, recipe, run)
        if self.pretrained and run.progress and not improved:
            log.info("Tuning did no better on the validation part, so the base weights are kept")
        self.weights = weights_of(network)

    def _fit_trust(self, validation: Examples) -> Floats:
        timing = self.network_timing
        history = validation.history
        needed_m = validation.truth_m[:, timing.node_steps] - history.dead_reckoning_m(timing.nodes_s)
        departure_m = self._in_metres(self._run_network(history).departure)
        # Each node stands for the time since the one before.
        span_s = np.diff(timing.nodes_s, prepend=0)[:, None]
        share = trusted_share(departure_m * span_s, needed_m * span_s, validation.voyage, self.pretrained)
        gains = beats_dead_reckoning(share * departure_m, needed_m)
        return np.where(gains, share, 0).astype(np.float32)[:, None]

    def _run_network(self, history: History) -> Outputs:
        network = WakeNetwork(self.weights)
        parts = in_threads(lambda rows: network(network_inputs(history[rows])), len(history), _CASES_AT_ONCE)
        return Outputs(*map(np.concatenate, zip(*parts, strict=True)))

    def _in_metres(self, departure_m_s: Floats) -> Floats:
        return departure_m_s * self.network_timing.nodes_s[:, None].astype(np.float32)

    def _spread_m(self, ellipse: Floats) -> Floats:
        log_ahead, log_abeam, shear = np.moveaxis(self._between_nodes @ ellipse, -1, 0)
        ahead_m, abeam_m = np.exp([log_ahead, log_abeam]) * self.timing.leads_s + _SMALLEST_HALF_AXIS_M
        matrices = np.stack([ahead_m, np.zeros_like(shear), shear * ahead_m, abeam_m], -1)
        return matrices.reshape(*shear.shape, 2, 2)

    @functools.cached_property
    def _through_nodes(self) -> Floats:
        return self.network_timing.through_nodes_at(self.timing.leads_s)

    @functools.cached_property
    def _between_nodes(self) -> Floats:
        return interpolation.weights(self.network_timing.nodes_s, self.timing.leads_s, "linear")
