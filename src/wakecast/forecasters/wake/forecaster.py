"""`wake`: shows the network a ship and the passages before it, and trusts it as far as validation does."""

import dataclasses
import functools
from typing import NamedTuple

import numpy as np

from wakecast.core import interpolation
from wakecast.core.arrays import Arrays, Floats
from wakecast.core.attention import AttentionWeights
from wakecast.core.distribution import Distribution
from wakecast.core.forecast import Branches, Forecast
from wakecast.core.history import Examples, History
from wakecast.core.timing import Timing
from wakecast.forecasters.architecture import Architecture
from wakecast.forecasters.protocol import Forecaster, Needs
from wakecast.forecasters.wake.attention import passage_attention
from wakecast.forecasters.wake.features import input_sizes, network_inputs
from wakecast.forecasters.wake.forks import find_branches, is_between_routes
from wakecast.forecasters.wake.layers import LayerSize, blank_weights, layer_sizes
from wakecast.forecasters.wake.mixture.features import describe
from wakecast.forecasters.wake.mixture.median import towards_median_m
from wakecast.forecasters.wake.mixture.served import sailable_paths_m
from wakecast.forecasters.wake.mixture.weighed import Weighed
from wakecast.forecasters.wake.network import WakeNetwork
from wakecast.forecasters.wake.settings import STORED_TIMING, WakeSettings, matching_for, network_timing_for
from wakecast.forecasters.wake.trust import beats_dead_reckoning, trusted_share
from wakecast.forecasters.wake.weights import Weights, base_weights
from wakecast.memory.precedents import Matching
from wakecast.memory.recall import support_of
from wakecast.parallel.compiled import in_threads
from wakecast.training.run import Run

_SMALLEST_HALF_AXIS_M = 2.0
# With less trust than this, the forecast is mostly dead reckoning, and no passage replaces it.
_LEAST_TRUST_TO_REPLACE = 0.5
# So few that their arrays stay in the processor's cache.
_CASES_AT_ONCE = 256


class _Paths(NamedTuple):
    """What the networks make of some cases, at the nodes."""

    departure_m: Floats  # from dead reckoning, before trust
    trusted_m: Floats
    served_m: Floats
    ellipse: Floats
    branch_probability: Floats
    branch_m: Floats
    passage_weight: Floats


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
        # False where the mixture was trained around another path network than this one.
        self.seeks_median = True

    @functools.cached_property
    def weights(self) -> Weights:
        return base_weights()

    @property
    def sizes(self) -> dict[str, LayerSize]:
        timing = self.network_timing
        return layer_sizes(input_sizes(timing), len(timing.nodes_s), self.settings.width)

    @property
    def needs(self) -> Needs:
        return Needs(self.settings.passages, self.matching, timing=self.network_timing)

    def forecast(self, history: History) -> Forecast:
        assert history.precedents is not None
        paths = self._paths(history)
        straight_m = history.dead_reckoning_m(self.timing.leads_s)[:, None]
        straight_at_nodes_m = history.dead_reckoning_m(self.network_timing.nodes_s)[:, None]

        def at_steps(paths_m: Floats) -> Floats:
            return straight_m + self._through_nodes @ (paths_m - straight_at_nodes_m)

        forecast = Forecast(
            path_m=at_steps(paths.trusted_m[:, None])[:, 0],
            spread_m=self._spread_m(paths.ellipse),
            branches=Branches(paths.branch_probability, at_steps(paths.branch_m).astype(np.float32)),
            support=support_of(history.precedents, self.trust[-1] * paths.passage_weight),
        )
        return forecast.moved_to(at_steps(paths.served_m[:, None])[:, 0])

    def distribution(self, history: History) -> Distribution | None:
        if not self.weights.mixture:
            return None
        inputs = network_inputs(history)
        outputs = WakeNetwork(self.weights.path)(inputs)
        return Weighed.of(self.weights.mixture, *describe(history, inputs, outputs)).mixture()

    def attention(self, history: History) -> list[AttentionWeights]:
        assert history.precedents is not None
        return [passage_attention(history.precedents, self.trust[-1] * self._paths(history).passage_weight)]

    def extended(self, timing: Timing) -> Wake | None:
        if not self.pretrained:
            return None  # only the base weights have seen other horizons
        longer = Wake(timing, self.settings)
        longer.weights = self.weights
        longer.seeks_median = self.seeks_median
        nodes_s = self.network_timing.nodes_s
        trust = np.broadcast_to(self.trust[:, 0], nodes_s.shape)
        longer.trust = np.interp(longer.network_timing.nodes_s, nodes_s, trust).astype(np.float32)[:, None]
        return longer

    def fit(self, training: Examples, validation: Examples, run: Run) -> None:
        if len(training):
            # PyTorch is optional, and takes longer to load than a small forecast takes to make.
            from wakecast.forecasters.wake.tuning import tuned

            base = self.weights if self.pretrained else None
            self.weights = tuned(base, self.sizes, self.settings, training, validation, run)
        self.trust = self._fit_trust(validation)

    def architecture(self) -> Architecture:
        parameters = sum(part.size for part in self.weights.arrays().values())
        dimensions = {"width": self.settings.width, "passages": self.settings.passages}
        return Architecture("ship", None, parameters, dimensions)

    def state(self) -> Arrays:
        return self.weights.arrays() | {
            "trust": self.trust,
            "seeks_median": np.array([self.seeks_median]),
            "matching": np.array(self.matching),
            STORED_TIMING: np.array(dataclasses.astuple(self.network_timing)),
        }

    def restore(self, state: Arrays) -> None:
        state = dict(state)
        self.trust = state.pop("trust").astype(np.float32).reshape(-1, 1)
        self.seeks_median = bool(state.pop("seeks_median").item())
        self.network_timing = Timing(*state.pop(STORED_TIMING).tolist())
        self.matching = Matching(*state.pop("matching").tolist())
        self.weights = Weights.of(state)
        if any(state[name].shape != blank.shape for name, blank in blank_weights(self.sizes).items()):
            raise ValueError("its weights do not fit its settings")

    def _paths(self, history: History) -> _Paths:
        parts = in_threads(lambda rows: self._some_paths(history[rows]), len(history), _CASES_AT_ONCE)
        return _Paths(*map(np.concatenate, zip(*parts, strict=True)))

    def _some_paths(self, history: History) -> _Paths:
        assert history.precedents is not None
        found = history.precedents
        nodes_s = self.network_timing.nodes_s
        inputs = network_inputs(history)
        outputs = WakeNetwork(self.weights.path)(inputs)
        straight_m = history.dead_reckoning_m(nodes_s)
        departure_m = outputs.departure * nodes_s[:, None]
        odds = np.zeros_like(outputs.passage_share)
        weighed = None
        if self.weights.mixture:
            weighed = Weighed.of(self.weights.mixture, *describe(history, inputs, outputs))
            odds = weighed.passage_odds
            if self.seeks_median:
                departure_m = towards_median_m(weighed, straight_m + departure_m) - straight_m

        trusted_m = straight_m + self.trust * departure_m
        served_m = trusted_m
        if weighed and self.trust[-1, 0] >= _LEAST_TRUST_TO_REPLACE:
            sailable_m = sailable_paths_m(weighed, trusted_m, is_between_routes(trusted_m, found, odds))
            served_m = np.where(self.trust > 0, sailable_m, trusted_m)
        branches = find_branches(served_m, found, odds, nodes_s)
        # At a fork, what counts is which way each passage says that the ship will go.
        is_fork = branches.probability[:, :1] > 0
        return _Paths(
            departure_m=departure_m,
            trusted_m=trusted_m,
            served_m=served_m,
            ellipse=outputs.ellipse,
            branch_probability=branches.probability,
            branch_m=branches.path_m,
            passage_weight=np.where(is_fork, odds, outputs.passage_share),
        )

    def _fit_trust(self, validation: Examples) -> Floats:
        timing = self.network_timing
        history = validation.history
        needed_m = validation.truth_m[:, timing.node_steps] - history.dead_reckoning_m(timing.nodes_s)
        departure_m = self._paths(history).departure_m
        # Each node stands for the time since the one before.
        span_s = np.diff(timing.nodes_s, prepend=0)[:, None]
        share = trusted_share(departure_m * span_s, needed_m * span_s, validation.voyage, self.pretrained)
        gains = beats_dead_reckoning(share * departure_m, needed_m)
        return np.where(gains, share, 0).astype(np.float32)[:, None]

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
