"""The forecaster around a paper's network. A model adds only its settings and its layers."""

import dataclasses
import math
import sys
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from torch import nn

from wakecast.core.arrays import Arrays, Floats, Ints, run_bounds
from wakecast.core.attention import AttentionWeights
from wakecast.core.forecast import Forecast, default_spread_m
from wakecast.core.history import Examples, History
from wakecast.core.timing import Timing
from wakecast.forecasters.architecture import PAPER, SMALL, Architecture
from wakecast.forecasters.papers.shared import ship_frame
from wakecast.forecasters.papers.shared.attention import network_attention
from wakecast.forecasters.papers.shared.frame import POSITION_CHANNELS, Frame, Sizes, Window
from wakecast.forecasters.papers.shared.gaussian import GAUSSIAN_CHANNELS
from wakecast.forecasters.papers.shared.network import FramedNetwork
from wakecast.forecasters.papers.shared.paper_frame import PaperFrame
from wakecast.forecasters.papers.shared.rolling import roll
from wakecast.forecasters.papers.shared.settings import PLAIN_ADAM, Paper, SequenceSettings
from wakecast.forecasters.papers.shared.ship_frame import ShipFrame, path_of
from wakecast.forecasters.papers.shared.sizes import at_size, dimensions_of, size_of
from wakecast.forecasters.protocol import Forecaster, Needs
from wakecast.training.loop import Training
from wakecast.training.network import load_weights, seeded, weights_of
from wakecast.training.recipe import PLATEAU, Recipe
from wakecast.training.run import Run

_VISIT_S = 3600.0
_MAX_PERIODS = 2**24  # per voyage; lets one number stand for a voyage and a period of it


class SequenceForecaster(Forecaster):
    """A subclass names its `Layers`, its `paper` and, if it has more than the shared ones, its `Settings`."""

    Settings: ClassVar[type[Any]] = SequenceSettings
    Layers: ClassVar[type[nn.Module]]  # made from sizes and settings; maps `Inputs` to [case, steps, outputs]
    paper: ClassVar[Paper] = Paper(Timing(), {})
    gaussian: ClassVar[bool] = False  # whether the layers give a Gaussian for each position
    presets: ClassVar[Mapping[str, tuple[str, ...]]] = {"size": (SMALL, PAPER)}
    learns = True
    needs_training = True

    network: FramedNetwork

    @classmethod
    def defaults(cls, given: Mapping[str, object]) -> tuple[Timing, dict[str, object]]:
        timing, settings = Timing(), {}
        if given.get("frame") == "paper":
            timing, settings = cls.paper.timing, {**PLAIN_ADAM, **cls.paper.settings}
        if given.get("size") in cls.presets.get("size", ()):
            settings = at_size(given["size"], settings, cls.Settings(), cls.paper.settings)
        return timing, settings

    @property
    def needs(self) -> Needs:
        return Needs(fixes=True, cleaning=self.settings.cleaning)

    @property
    def network_timing(self) -> Timing:
        """The timing of one call of the network. A rolling forecast makes several calls."""
        if not self.settings.roll:
            return self.timing
        horizon_s = min(self.settings.roll * self.timing.step_s, self.timing.horizon_s)
        return dataclasses.replace(self.timing, horizon_s=horizon_s)

    def forecast(self, history: History) -> Forecast:
        fixes, spread_m = self.forecast_fixes(history)
        if spread_m is None:
            spread_m = default_spread_m(history)
        return Forecast(path_of(fixes, history.frames), spread_m)

    def attention(self, history: History) -> list[AttentionWeights]:
        return network_attention(self.network, history, self.network_timing)

    def forecast_fixes(self, history: History) -> tuple[Floats, Floats | None]:
        """The forecast as [case, step, field], and the ellipses of its Gaussians if it has any."""
        return roll(self.network, window_of(history), self.timing)

    def fit(self, training: Examples, validation: Examples, run: Run) -> None:
        self.training_on(training, validation, run).complete()

    def training_on(self, training: Examples, validation: Examples, run: Run) -> Training:
        """Make a new `network`, and the run that will train it."""
        groups = None
        if self.settings.windows == "random":
            groups = self._tile_bounds(training)
        elif self.settings.windows == "fixed":
            first_of_each_tile = self._tile_bounds(training)[:-1]
            training = training[first_of_each_tile]
        self.fit_frame(training, run.seed)
        return self.training_on_windows(self._with_truth(training), self._with_truth(validation), run, groups)

    def fit_frame(self, training: Examples, seed: int) -> None:
        """Make a new `network`, whose frame has the scales or places of these cases."""
        self.network = self._new_network(seed)
        hour = (training.history.issued_s // _VISIT_S).astype(np.int64)
        visit = training.voyage * _MAX_PERIODS + hour
        self.network.frame.fit(*self._with_truth(training), visit)

    def training_on_windows(
        self,
        training: tuple[Window, Floats],
        validation: tuple[Window, Floats],
        run: Run,
        groups: Ints | None = None,
    ) -> Training:
        """The run that will train `network`. With `groups`, a pass takes one window of each."""
        training_arrays = self.network.encode(*training)
        validation_arrays = self.network.encode(*validation)
        with seeded(run.seed):
            self.choose_starting_weights(training_arrays)
        return Training(self.network, training_arrays, validation_arrays, self._recipe(), run, groups)

    def choose_starting_weights(self, training: Arrays) -> None:
        """The layers start from random weights, unless a model has a better way."""

    def architecture(self) -> Architecture:
        size = size_of(self.settings, self.paper.settings)
        parameters = sum(part.numel() for part in self.network.parameters())
        dimensions = dimensions_of(self.settings, self.paper.settings)
        return Architecture(self.settings.frame, size, parameters, dimensions)

    def state(self) -> Arrays:
        return weights_of(self.network)

    def restore(self, state: Arrays) -> None:
        self.network = self._new_network(seed=0)
        load_weights(self.network, state)

    def network_in(self, frame: Frame, seed: int) -> FramedNetwork:
        """New, untrained layers in a frame."""
        with seeded(seed):
            layers = self.Layers(frame.sizes, self.settings)
        return FramedNetwork(frame, layers, self.settings.teacher_forcing).eval()

    def _new_network(self, seed: int) -> FramedNetwork:
        with seeded(seed):
            frame = self._paper_frame() if self.settings.frame == "paper" else self._ship_frame()
        return self.network_in(frame, seed)

    def _paper_frame(self) -> PaperFrame:
        sizes = self._sizes(
            inputs=self.settings.features_in,
            position_inputs=POSITION_CHANNELS,
            steps=len(self.network_timing.leads_s),
            means=min(self.settings.features_out, self.settings.features_in),
        )
        return PaperFrame(sizes, self.settings.standardise)

    def _ship_frame(self) -> ShipFrame:
        sizes = self._sizes(
            inputs=ship_frame.INPUTS,
            position_inputs=ship_frame.POSITION_INPUTS,
            steps=len(self.network_timing.nodes_s),
            means=POSITION_CHANNELS,
        )
        return ShipFrame(sizes, self.network_timing)

    def _sizes(self, *, means: int, **others: int) -> Sizes:
        outputs = means + GAUSSIAN_CHANNELS if self.gaussian else means
        return Sizes(window=len(self.timing.lags_s) - 1, means=means, outputs=outputs, **others)

    def _recipe(self) -> Recipe:
        settings = self.settings
        recipe = Recipe(
            epochs=settings.max_epochs,
            batch_size=settings.batch_size,
            learning_rate=settings.learning_rate,
            max_gradient_norm=settings.max_gradient_norm or math.inf,
            max_gradient_value=settings.max_gradient_value or math.inf,
            schedule=settings.schedule,
            epoch_batches=settings.epoch_batches,
            optimiser=settings.optimiser,
        )
        if settings.frame == "paper":
            # The papers use no weight decay, averaging or early stopping. The best epoch is still kept.
            # A plateau is found on averaged weights, since the last step's score is too noisy.
            average = settings.schedule == PLATEAU
            recipe = dataclasses.replace(recipe, weight_decay=0, average=average, patience=sys.maxsize)
        if settings.patience_batches:
            recipe = dataclasses.replace(recipe, patience=1, patience_batches=settings.patience_batches)
        return recipe

    def _with_truth(self, examples: Examples) -> tuple[Window, Floats]:
        assert examples.true_fixes is not None
        steps = len(self.network_timing.leads_s)
        return window_of(examples.history), examples.true_fixes[:, :steps]

    def _tile_bounds(self, examples: Examples) -> Ints:
        """Cut each voyage into tiles as long as a window with its future, and give their bounds in cases."""
        time_s = examples.history.issued_s
        voyage_bounds = run_bounds(examples.voyage)
        voyage_start_s = np.repeat(time_s[voyage_bounds[:-1]], np.diff(voyage_bounds))
        tile = (time_s - voyage_start_s) // (self.timing.history_s + self.network_timing.horizon_s)
        return run_bounds(examples.voyage * _MAX_PERIODS + tile)


def window_of(history: History) -> Window:
    assert history.past_fixes is not None
    return Window(history.past_fixes, history.neighbours)
